//! Runs work whose response is either JSON or a stream of server-sent events.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};

use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse as _, Response};
use cuecard_api::Caller;
use futures_util::{StreamExt as _, stream};
use tokio::sync::mpsc;
use tokio::time::timeout_at;

use crate::App;
use crate::admission::AdmittedRequest;
use crate::error::ApiError;
use crate::job::Job;
use crate::response::{LogFields, json_response};

/// The handle through which work sends server-sent events.
#[derive(Clone)]
pub(crate) struct EventSender {
    /// The channel can be unbounded because the model's output limit bounds what a slow client buffers.
    sender: mpsc::UnboundedSender<String>,
    call_id: Arc<OnceLock<String>>,
}

impl EventSender {
    /// Sends an event with the given data.
    pub(crate) fn send(&self, data: String) {
        // Sending fails only if the client has disconnected, which also cancels the work.
        drop(self.sender.send(data));
    }

    /// Sets the call ID for the response headers and the log. Call this before sending any event.
    pub(crate) fn set_call_id(&self, id: &str) {
        self.call_id.get_or_init(|| id.to_owned());
    }
}

impl AdmittedRequest {
    /// Runs `work` as [`Self::start_async`] does, and builds its response.
    ///
    /// If `work` sends an event, the response is a stream, and the text that it returns is the data of the last
    /// event. Otherwise that text is the JSON body. A failure before the first event can therefore still set the
    /// HTTP status.
    pub(crate) async fn respond<F>(
        self,
        work: impl FnOnce(Arc<App>, Vec<u8>, Caller, EventSender) -> F + Send + 'static,
    ) -> Result<Response, ApiError>
    where
        F: Future<Output = Result<String, ApiError>> + Send,
    {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let call_id = Arc::<OnceLock<String>>::default();
        let events = EventSender { sender, call_id: call_id.clone() };
        let mut job = self.start_async(|app, body, caller| work(app, body, caller, events));
        let mut response = match timeout_at(job.deadline, receiver.recv()).await {
            Ok(Some(first)) => stream_response(first, receiver, job),
            _ => json_response(job.finish().await?),
        };
        if let Some(id) = call_id.get().and_then(|id| id.parse().ok()) {
            response.headers_mut().insert("x-request-id", id);
        }
        response
            .extensions_mut()
            .insert(LogFields { call: call_id.get().cloned(), ..LogFields::default() });
        Ok(response)
    }
}

/// Builds a streaming response. A failed stream ends with an error event, so that no client mistakes it for complete.
fn stream_response(
    first: String,
    receiver: mpsc::UnboundedReceiver<String>,
    job: Job<String>,
) -> Response {
    let rest = stream::unfold(Some((receiver, job)), async |state| {
        let (mut receiver, mut job) = state?;
        match timeout_at(job.deadline, receiver.recv()).await {
            Ok(Some(data)) => Some((data, Some((receiver, job)))),
            // The work has ended or timed out, so its result is the last event.
            _ => {
                let last = job.finish().await.unwrap_or_else(|error| error.body().to_string());
                Some((last, None))
            }
        }
    });
    let events = stream::iter([first])
        .chain(rest)
        .map(|data| Ok::<_, Infallible>(Event::default().data(data)));
    // The header stops nginx from buffering the stream.
    ([("x-accel-buffering", "no")], Sse::new(events)).into_response()
}
