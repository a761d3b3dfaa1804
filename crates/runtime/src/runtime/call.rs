//! Describes one call of a prompt, and the two hooks through which other crates take part in it.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use cuecard_compiler::{Compiled, Inherited, Inputs, Prompt};
use cuecard_core::Diagnostic;
use cuecard_providers::{ChatEvent, ChatRequest, Completion, Endpoint, ProviderError};
use futures_util::future::BoxFuture;

use super::Runtime;
use crate::Result;
use crate::cache::PinnedFiles;
use crate::config::{Attribution, Options};
use crate::files::Snapshot;
use crate::response::{Reply, RunError, UsageSummary};

/// A prompt together with everything needed to run it.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// The runtime that runs it.
    pub runtime: &'a Runtime,
    /// The prompt.
    pub prompt: &'a Prompt,
    /// The prompt's inputs.
    pub inputs: &'a Inputs,
    /// The options for this call.
    pub options: &'a Options,
    /// The already parsed files, if the prompt is bound.
    pub(crate) pins: Option<&'a Arc<PinnedFiles>>,
    /// What this prompt inherits from the rest of its chain, such as masked values.
    pub(crate) inherited: Option<&'a Inherited>,
    /// A client that sends the requests instead of the provider's. It adds caching or rate limiting.
    pub(crate) client: Option<&'a dyn ModelClient>,
    /// The files that the call has read, which the steps of its chain share.
    pub(crate) snapshot: Option<&'a Arc<Snapshot>>,
    /// Whether the output reserve shrinks to let a whole conversation fit the context window.
    pub(crate) has_soft_reserve: bool,
}

impl<'a> Run<'a> {
    /// Creates a standalone run that calls the provider directly.
    pub fn new(
        runtime: &'a Runtime,
        prompt: &'a Prompt,
        inputs: &'a Inputs,
        options: &'a Options,
    ) -> Self {
        Self {
            runtime,
            prompt,
            inputs,
            options,
            pins: None,
            inherited: None,
            client: None,
            snapshot: None,
            has_soft_reserve: false,
        }
    }

    /// Sends the run's requests through `client`.
    #[must_use]
    pub fn with_client(self, client: &'a dyn ModelClient) -> Self {
        Self { client: Some(client), ..self }
    }

    /// Sets whether the output reserve shrinks to let a whole conversation fit the context window.
    #[must_use]
    pub fn with_soft_reserve(self, has_soft_reserve: bool) -> Self {
        Self { has_soft_reserve, ..self }
    }
}

/// A layer, such as a response cache, that sits between a run and the provider.
pub trait ModelClient: Sync {
    /// Gets the response to `chat`. The outer error comes from this layer, and the inner one from the provider.
    fn chat<'a>(
        &'a self,
        endpoint: &'a Endpoint,
        chat: ChatRequest<'a>,
        listener: &'a mut (dyn FnMut(ChatEvent) -> ControlFlow<()> + Send),
    ) -> BoxFuture<'a, Result<Result<Completion, ProviderError>, Diagnostic>>;

    /// Learns that the response to `chat` has failed a check, so that a cache can forget it.
    fn reject(&self, endpoint: &Endpoint, chat: &ChatRequest<'_>);
}

/// Stores the records of calls. The runtime has no database of its own.
pub trait CallSink: std::fmt::Debug + Send + Sync {
    /// Records `run`, and returns the ID of its record.
    fn record(
        &self,
        run: Run<'_>,
        attribution: &Attribution,
        outcome: &RunOutcome<'_>,
    ) -> Result<String>;

    /// Whether records are waiting in memory because the last write failed.
    fn has_failed_write(&self) -> bool;
}

/// How a run ended.
pub struct RunOutcome<'a> {
    /// All responses in order, including those to the steps of a chain.
    pub replies: Vec<&'a Reply>,
    /// The run's token usage and cost.
    pub usage_summary: UsageSummary,
    /// The error, if the run failed.
    pub failure: Option<&'a RunError>,
    /// The time from the start of the run to its end.
    pub latency: Duration,
}

impl RunOutcome<'_> {
    /// Returns the last request that was sent, if it got no response.
    pub fn unanswered(&self) -> Option<&Compiled> {
        self.failure?.unanswered.as_deref()
    }

    /// Iterates over every request of the run, in order.
    pub fn requests(&self) -> impl Iterator<Item = &Compiled> {
        self.replies.iter().map(|reply| &reply.compiled).chain(self.unanswered())
    }
}
