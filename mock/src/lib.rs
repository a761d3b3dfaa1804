//! A model provider on loopback that answers from a script, for tests and benchmarks. It writes HTTP by
//! hand, so that it can do what a server library will not: stall, split a character, or hang up.
//!
//! ```
//! use cuecard_mock::{Answer, Mock, Wire};
//!
//! let server = Mock::start([Answer::status(503, "loading"), Wire::Anthropic.reply("Hello.")]);
//! assert!(server.url().starts_with("http://127.0.0.1:"));
//! assert!(server.requests().is_empty());
//! ```

mod answer;
mod server;
mod wire;

pub use answer::Answer;
pub use server::{Mock, Received};
pub use wire::{Said, Wire};
