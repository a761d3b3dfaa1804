//! Counts the tokens of text, messages, tools and images for a model, and says where a count is
//! only an estimate. What to do when there are too many is the compiler's business.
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
mod counter;
mod counts;
mod encoder;
mod image;
mod open;
mod tools;

pub use bpe::Bpe;
pub use counter::{Counter, Estimated, NegativeOverhead, Overhead, count_messages};
pub use counts::CountCache;
pub use encoder::Encoder;
pub use open::{ModelFiles, OpenModel, OpenModelError, Templated};
