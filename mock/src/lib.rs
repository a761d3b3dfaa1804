//! A mock model provider for tests and benchmarks, which listens on loopback and sends scripted
//! responses.
//!
//! It writes HTTP by hand so that it can misbehave in ways that a server library will not: it can
//! stall, split a character across writes, or close the connection early.
//!
//! ```
//! use cuecard_mock::{Mock, MockResponse, WireFormat};
//!
//! let server = Mock::start([MockResponse::status(503, "loading"), WireFormat::Anthropic.reply("Hello.")]);
//! assert!(server.url().starts_with("http://127.0.0.1:"));
//! assert!(server.requests().is_empty());
//! ```

mod response;
mod server;
mod wire;

pub use response::MockResponse;
pub use server::{Mock, ReceivedRequest};
pub use wire::{ModelOutput, WireFormat};
