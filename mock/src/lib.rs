//! A mock model provider for tests and benchmarks, which listens on loopback and sends scripted
//! responses.
//!
//! It writes HTTP by hand so that it can misbehave in ways that a server library will not: it can
//! stall, split a character across writes, or close the connection early.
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
