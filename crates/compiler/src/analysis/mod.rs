//! Tools that work on a prompt without running it: checks, comparison, size and source editing.

mod check;
mod compare;
mod size;
mod source;

pub use self::check::check;
pub use self::compare::{Aspect, Effect, compare};
pub use self::source::{PromptSource, as_template};
