//! Sends a request's body to a provider and reads what comes back, whole or as a stream, trying again
//! by that provider's rules. Writing the body is the compiler's job, and judging the reply its caller's.
//!
//! Its futures run on any executor, and dropping one closes its connection. No key is ever part of a
//! value that it returns.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use cuecard_core::Api;
//! use cuecard_mock::{Mock, Wire};
//! use cuecard_providers::{Chat, Endpoint, block_on};
//!
//! let server = Mock::start([Wire::OpenAi.reply("Jupiter.")]);
//! let endpoint = Endpoint::new("local", Api::Compatible, &server.url())?;
//! let body = br#"{"messages": [{"role": "user", "content": "Which planet is largest?"}]}"#;
//! let chat = Chat { model: "any", body: body.to_vec(), is_streamed: false };
//!
//! let completion = block_on(endpoint.chat(chat, &mut |_| ControlFlow::Continue(())))?;
//! assert_eq!(completion.message.texts().next(), Some("Jupiter."));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chat;
mod embed;
mod endpoint;
mod failure;
mod hub;
mod network;
mod refusal;
mod retry;
mod transport;
mod wire;

pub use chat::{Chat, Completion, Event, Listener};
pub use endpoint::Endpoint;
pub use failure::{Cause, Failure, Overflow};
pub use network::block_on;
pub use secrecy::SecretString;
