//! Sends request bodies to model providers and reads their responses, streamed or not, retrying by each
//! provider's rules. The compiler builds the request body, and the caller validates the response.
//!
//! The futures in this crate run on any executor, and dropping one closes its connection. Returned values
//! never contain an API key.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use cuecard_core::Api;
//! use cuecard_mock::{Mock, WireFormat};
//! use cuecard_providers::{ChatRequest, Endpoint, block_on};
//!
//! let server = Mock::start([WireFormat::OpenAi.reply("Jupiter.")]);
//! let endpoint = Endpoint::new("local", Api::Compatible, &server.url())?;
//! let body = br#"{"messages": [{"role": "user", "content": "Which planet is largest?"}]}"#;
//! let chat = ChatRequest { model: "any", body: body.to_vec(), is_streamed: false };
//!
//! let completion = block_on(endpoint.chat(chat, &mut |_| ControlFlow::Continue(())))?;
//! assert_eq!(completion.message.texts().next(), Some("Jupiter."));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod api_error;
mod blocking;
mod chat;
mod completion;
mod credentials;
mod embed;
mod endpoint;
mod error;
mod event_stream;
mod forward;
mod host;
mod hub;
mod network;
mod operation;
mod reader;
mod retry;
mod transport;

pub use blocking::{block_on, may_block, poll_blocking, unblock};
pub use chat::{ChatEvent, ChatListener, ChatRequest};
pub use completion::Completion;
pub use credentials::Cloud;
pub use endpoint::Endpoint;
pub use error::{ContextOverflow, ProviderError, ProviderErrorKind};
pub use event_stream::EventStream;
pub use forward::{ForwardedBody, ForwardedRequest, ForwardedResponse};
pub use host::Host;
pub use network::{sleep, use_current_runtime};
pub use operation::Operation;
pub use reader::ResponseReader;
