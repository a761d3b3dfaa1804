//! Lets a caller put its own layer, such as a response cache, between a run and the provider.

use std::ops::ControlFlow;

use cuecard_core::Diagnostic;
use cuecard_providers::{Chat, Completion, Endpoint, Event, Failure};
use futures_util::future::BoxFuture;

/// Sends the requests of a run.
pub trait ModelClient: Sync {
    /// Gets the response to `chat`. The outer error is the layer's own, and the inner one the provider's.
    fn chat<'a>(
        &'a self,
        endpoint: &'a Endpoint,
        chat: Chat<'a>,
        listener: &'a mut (dyn FnMut(Event) -> ControlFlow<()> + Send),
    ) -> BoxFuture<'a, Result<Result<Completion, Failure>, Diagnostic>>;
}
