//! Counts the tokens of text, messages, tools and images for a model, and reports which counts are
//! only estimates. The compiler decides what to do when a request exceeds its token budget.
//!
//! ```
//! use cuecard_tokens::{Bpe, Encoder, count_messages};
//!
//! assert_eq!(Bpe::o200k_base().count("Stop at <|endoftext|> please."), 11);
//!
//! let words = |text: &str| text.split_whitespace().count();
//! assert_eq!(count_messages(["hello model", "short"], &words, Some(2)), Ok(7));
//! ```

mod bpe;
mod count_cache;
mod counter;
mod encoder;
mod estimator;
mod image;
mod open;
mod overhead;
mod tools;

pub use bpe::Bpe;
pub use count_cache::CountCache;
pub use counter::{Counter, Estimated, TemplateCount};
pub use encoder::Encoder;
pub use open::{ModelFiles, OpenModel, OpenModelError};
pub use overhead::{NegativeOverhead, Overhead, count_messages};
