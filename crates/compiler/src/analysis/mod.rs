//! Tools that work on a prompt without running it: checks, comparison and source editing.

mod check;
mod compare;
mod source;

pub use self::check::check;
pub use self::compare::{Aspect, Effect, compare};
pub use self::source::{PromptSource, as_template};
