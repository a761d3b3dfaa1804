//! Serves OpenAI's and Anthropic's APIs, with either a published prompt or any provider's model.
//!
//! For a provider's model, the client sees what it would have seen without cuecard. The request is forwarded with
//! only its sensitive values masked, and those are restored in the response. It is trimmed only if it would overflow
//! the context window, and translated only if the provider speaks another protocol.
//!
//! This crate does not listen on a socket or check API keys. The server does that, and then passes each
//! [`ClientRequest`] to [`Gateway::handle`].
//!
//! The modules form layers, and each imports only from those listed before it:
//!
//! - Shared types: `json`, `body`, `client`, `headers`, `report` and `route`.
//! - Changes to a request or a response: `translate`, `mask`, `restore`, `trim` and `writer`.
//! - The two kinds of call: `proxy` for a provider's model, and `prompt` for a published prompt.

mod body;
mod client;
mod gateway;
mod headers;
mod json;
mod layout;
mod mask;
mod prompt;
mod proxy;
mod report;
mod restore;
mod route;
mod translate;
mod trim;
mod writer;

pub use self::client::{ClientApi, ClientRequest, Finished, ResponseSink};
pub use self::gateway::Gateway;
pub use self::prompt::ChatRequest;
