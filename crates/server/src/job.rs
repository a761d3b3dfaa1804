//! Runs the work of an admitted request.
//!
//! Work starts on a blocking thread, where it may parse, compile and use the database. As soon as it has to
//! wait for a model, it moves to the async runtime, so a slow response holds no thread.

use std::sync::Arc;

use cuecard::{CancellationToken, Code, Engine, Options, poll_blocking};
use cuecard_api::{Caller, operations};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};
use tracing::Instrument as _;

use crate::App;
use crate::admission::{AdmittedRequest, MEMORY_LABEL};
use crate::error::ApiError;

/// Work in progress. Dropping the job cancels it.
pub(crate) struct Job<T> {
    result: oneshot::Receiver<Result<T, ApiError>>,
    cancel: CancellationToken,
    pub(crate) deadline: Instant,
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

impl AdmittedRequest {
    /// Starts synchronous `work` on the request body.
    pub(crate) fn start<T: Send + 'static>(
        self,
        work: impl FnOnce(&Engine, Vec<u8>, Caller) -> Result<T, ApiError> + Send + 'static,
    ) -> Job<T> {
        self.start_async(|app, body, caller| async move { work(&app.engine, body, caller) })
    }

    /// Starts `work` on the request body, with the API key's scopes and limits, and its name as the author. It may block
    /// until its first `await`.
    pub(crate) fn start_async<T, F>(
        self,
        work: impl FnOnce(Arc<App>, Vec<u8>, Caller) -> F + Send + 'static,
    ) -> Job<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, ApiError>> + Send,
    {
        let Self { key, body, app, deadline, permit, memory } = self;
        let cancel = CancellationToken::new();
        let options = Options {
            grants: key.scopes.clone(),
            cancel: Some(cancel.clone()),
            access: Some(app.engine.as_ref().registry().access(key.clone())),
            ..Options::default()
        };
        let caller =
            Caller { options, author: Some(key.name.clone()), key: Some(key), ..Caller::default() };
        let (sender, result) = oneshot::channel();
        let task = async move {
            let outcome = match memory.acquire(operations::estimate_memory(&body), MEMORY_LABEL) {
                Ok(()) => work(app, body, caller).await,
                Err(error) => Err(error.into()),
            };
            memory.release();
            drop(permit);
            // Sending fails only if the client has disconnected.
            drop(sender.send(outcome));
        };
        let mut task = Box::pin(task.in_current_span());
        tokio::task::spawn_blocking(move || {
            if poll_blocking(task.as_mut()).is_pending() {
                tokio::spawn(task);
            }
        });
        Job { result, cancel, deadline }
    }
}

impl<T> Job<T> {
    /// Waits for the result until the request's deadline.
    pub(crate) async fn finish(&mut self) -> Result<T, ApiError> {
        match timeout_at(self.deadline, &mut self.result).await {
            Ok(Ok(result)) => result,
            Ok(Err(_)) => Err(ApiError::internal()),
            Err(_) => Err(ApiError::new(
                Code::Cancelled,
                "the request took longer than the server's time limit",
            )),
        }
    }
}
