//! Token counting, with a model's tokenizer or a custom one.
//!
//! ```
//! use cuecard::{Engine, Options};
//!
//! let count = Engine::default().count("hello world", &Options::for_model("openai/gpt-5.4-mini"))?;
//! assert_eq!((count.tokens, count.exact), (2, true));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use cuecard_runtime::Count;
pub use cuecard_tokens::{Bpe, Counter, Encoder, NegativeOverhead, count_messages};
