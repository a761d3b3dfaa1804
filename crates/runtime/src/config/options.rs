//! Per-call options.

use super::access::Access;
use super::toolbox::Toolbox;
use serde_json::Value;
use std::sync::Arc;
use std::time::Duration;

use cuecard_core::Diagnostic;
use cuecard_core::conversation::Protocol;
use cuecard_tokens::Encoder;
use tokio_util::sync::CancellationToken;

use super::embeddings::Embedder;
use super::recording::Attribution;

/// A callback that receives each warning as it occurs. It may be called from any thread.
pub type WarningListener = dyn Fn(&Diagnostic) + Send + Sync;

/// The progress of long work, such as reading one section's files or running an eval's cases.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Progress {
    /// What is being counted, such as `files` or `cases`.
    pub of: &'static str,
    /// How many are finished.
    pub done: usize,
    /// How many there are in total.
    pub total: usize,
    /// The cost so far in US dollars, if it is being counted.
    pub cost: Option<f64>,
}

/// A check of a response's JSON beyond its schema. An error describes the problem to the model, for a repair.
pub type OutputValidator = dyn Fn(&Value) -> Result<(), String> + Send + Sync;

/// The type that a response must have. It replaces the prompt's `output_format`.
#[derive(Clone)]
pub struct OutputType {
    /// The JSON Schema that the model is given.
    pub schema: Value,
    /// The check of a response that matches the schema.
    pub validate: Arc<OutputValidator>,
}

impl OutputType {
    /// Requires a response that can be deserialized as a `T`.
    pub fn of<T: schemars::JsonSchema + serde::de::DeserializeOwned>() -> Self {
        let validate =
            |value: &Value| T::deserialize(value).map(drop).map_err(|error| error.to_string());
        Self { schema: super::toolbox::schema_of::<T>(), validate: Arc::new(validate) }
    }
}

/// Options for a single call.
#[derive(Clone, Default)]
pub struct Options {
    /// Overrides the model of the prompt and of all its steps, and disables their `fallback` lists.
    pub model: Option<String>,
    /// Overrides the prompt's `fallback`: the models to try in turn if the first fails.
    pub fallback: Vec<String>,
    /// Overrides the protocol that the request is written in, whatever the model's provider.
    pub api: Option<Protocol>,
    /// Overrides the prompt's context window.
    pub window: Option<usize>,
    /// Overrides the number of tokens that the prompt reserves for the response.
    pub reserve: Option<usize>,
    /// Request parameters, such as `temperature`, that override the prompt's. An output token limit also sets
    /// the reserve.
    pub parameters: serde_json::Map<String, Value>,
    /// The scopes that the call is granted, for sections with `requires`.
    pub grants: Vec<String>,
    /// The encoding of text files that name none and have no byte order mark.
    pub encoding: Option<String>,
    /// Counts text in place of the model's tokenizer, with no margin.
    pub encoder: Option<Arc<dyn Encoder>>,
    /// Embeds queries and chunks that have no vector. It overrides `embeddings` in settings.
    pub embedder: Option<Arc<dyn Embedder>>,
    /// The functions that a run lets the model call, until it answers.
    pub tools: Option<Toolbox>,
    /// The type that the response to a run must have.
    pub output: Option<OutputType>,
    /// How many requests of a split are in flight at once. Default: 4.
    pub concurrency: Option<usize>,
    /// Overrides the provider's `timeout`.
    pub timeout: Option<Duration>,
    /// Overrides the provider's `retries`.
    pub retries: Option<u32>,
    /// Cancels any pending network operation, which then fails with the code `cancelled`.
    pub cancel: Option<CancellationToken>,
    /// Records the run in the store with this attribution, unless settings turn recording off.
    pub record: Option<Attribution>,
    /// The limits of the API key that the call is made with. Only a server sets this.
    #[doc(hidden)]
    pub access: Option<Arc<dyn Access>>,
    /// Receives progress updates as files are read or eval cases are run. It may be called from any thread.
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    /// Receives each warning of a run, such as a retry, as soon as it occurs.
    pub on_warning: Option<Arc<WarningListener>>,
}

impl Options {
    /// Creates options that set only the model.
    pub fn for_model(model: impl Into<String>) -> Self {
        Self { model: Some(model.into()), ..Self::default() }
    }

    /// Awaits `work`, or fails if the call is cancelled first.
    #[cfg(feature = "providers")]
    #[doc(hidden)]
    pub async fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<T, Diagnostic> {
        let Some(cancel) = &self.cancel else { return Ok(work.await) };
        cancel.run_until_cancelled(work).await.ok_or_else(cancellation_error)
    }

    /// Tells the listener, if there is one, that `done` of the `total` things named by `of` are finished.
    #[doc(hidden)]
    pub fn report_progress(&self, of: &'static str, done: usize, total: usize) {
        if let Some(on_progress) = &self.progress {
            on_progress(Progress { of, done, total, cost: None });
        }
    }

    /// Applies `check` to the limits of the call's API key, if it has one.
    #[doc(hidden)]
    pub fn check_access(
        &self,
        check: impl FnOnce(&dyn Access) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        self.access.as_deref().map_or(Ok(()), check)
    }

    /// Counts the `cost` of a request towards the budget of the call's API key, if it has one.
    #[doc(hidden)]
    pub fn charge(&self, cost: Option<f64>) {
        if let Some((access, cost)) = self.access.as_ref().zip(cost) {
            access.charge(cost);
        }
    }

    /// Fails if the call has been cancelled.
    pub fn check_cancelled(&self) -> Result<(), Diagnostic> {
        if self.cancel.as_ref().is_some_and(CancellationToken::is_cancelled) {
            Err(cancellation_error())
        } else {
            Ok(())
        }
    }
}

fn cancellation_error() -> Diagnostic {
    Diagnostic::error(cuecard_core::Code::Cancelled, "the call was cancelled")
}
