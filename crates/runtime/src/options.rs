//! What one call may set besides its inputs.

use std::sync::Arc;
use std::time::Duration;

use cuecard_core::{Code, Diagnostic};
use cuecard_tokens::Encoder;
use tokio_util::sync::CancellationToken;

use crate::embed::Embedder;
use crate::host::Progress;
use crate::recording::Attribution;

/// Is told of a warning as it arises, from any thread.
pub type WarningListener = dyn Fn(&Diagnostic) + Send + Sync;

/// What one call may set besides its inputs.
#[derive(Clone, Default)]
pub struct Options {
    /// Overrides the model of the prompt and of all its steps, and sets their `fallback` aside.
    pub model: Option<String>,
    /// Overrides the prompt's `fallback`: the models to try in turn if the first fails.
    pub fallback: Vec<String>,
    /// Overrides the prompt's window.
    pub window: Option<usize>,
    /// Overrides the prompt's reserve.
    pub reserve: Option<usize>,
    /// Fields of the request, such as `temperature`, over the prompt's. A cap on the reply is its reserve too.
    pub parameters: serde_json::Map<String, serde_json::Value>,
    /// The scopes that the call is granted, for sections with `requires`.
    pub grants: Vec<String>,
    /// The encoding of text files that name none and have no byte order mark.
    pub encoding: Option<String>,
    /// Counts text in place of the model's tokenizer, with no margin.
    pub encoder: Option<Arc<dyn Encoder>>,
    /// Gives vectors for queries and chunks that have none, in place of the `embeddings` in settings.
    pub embedder: Option<Arc<dyn Embedder>>,
    /// Overrides the provider's `timeout`.
    pub timeout: Option<Duration>,
    /// Overrides the provider's `retries`.
    pub retries: Option<u32>,
    /// Calls off whatever waits for the network, which then fails as `cancelled`.
    pub cancel: Option<CancellationToken>,
    /// Has a run recorded in the store, under this unit and arm, unless settings turn that off.
    pub record: Option<Attribution>,
    /// Is told as files are read or cases are tried, from any thread.
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    /// Is told of each warning of a run, such as a retry, without waiting for the reply.
    pub on_warning: Option<Arc<WarningListener>>,
}

impl Options {
    /// Options that name the model and nothing else.
    pub fn for_model(model: impl Into<String>) -> Self {
        Self { model: Some(model.into()), ..Self::default() }
    }

    /// What `work` gives, unless the call is cancelled first.
    pub(crate) async fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<T, Diagnostic> {
        let Some(cancel) = &self.cancel else { return Ok(work.await) };
        cancel
            .run_until_cancelled(work)
            .await
            .ok_or_else(|| Diagnostic::error(Code::Cancelled, "the call was cancelled"))
    }
}
