//! Runs work whose response is either JSON or a stream of server-sent events.

use std::convert::Infallible;
use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse as _, Response};
use cuecard::Engine;
use cuecard_api::Caller;
use futures_util::{StreamExt as _, stream};
use tokio::sync::mpsc;
use tokio::time::timeout_at;

use crate::admission::{Admitted, Job};
use crate::error::ApiError;
use crate::response::{LogFields, json_response};

pub(crate) fn event(data: &impl Display) -> String {
    format!("data: {data}\n\n")
}

/// The handle through which work sends server-sent events.
#[derive(Clone)]
pub(crate) struct Events {
    /// The channel can be unbounded because the model's output limit bounds what a slow client buffers.
    sender: mpsc::UnboundedSender<String>,
    call: Arc<OnceLock<String>>,
}

impl Events {
    pub(crate) fn send(&self, data: &impl Display) {
        // Sending fails only if the client has disconnected, which also cancels the work.
        drop(self.sender.send(event(data)));
    }

    /// Sets the call ID for the response headers and the log. Call this before sending any event.
    pub(crate) fn set_call_id(&self, id: &str) {
        self.call.get_or_init(|| id.to_owned());
    }
}

impl Admitted {
    /// Runs `work` and builds its response. If `work` sends an event, the response is a stream that ends with
    /// the text that it returns. Otherwise that text is the JSON body. A failure before the first event can
    /// therefore still set the HTTP status.
    pub(crate) async fn respond(
        self,
        work: impl FnOnce(&Engine, Vec<u8>, Caller, Events) -> Result<String, ApiError> + Send + 'static,
    ) -> Result<Response, ApiError> {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let call = Arc::<OnceLock<String>>::default();
        let events = Events { sender, call: call.clone() };
        let mut job = self.start(|engine, body, caller| work(engine, body, caller, events));
        let mut response = match timeout_at(job.deadline, receiver.recv()).await {
            Ok(Some(first)) => streamed(first, receiver, job),
            _ => json_response(job.finish().await?),
        };
        if let Some(id) = call.get().and_then(|id| id.parse().ok()) {
            response.headers_mut().insert("x-request-id", id);
        }
        response
            .extensions_mut()
            .insert(LogFields { call: call.get().cloned(), ..LogFields::default() });
        Ok(response)
    }
}

/// Builds a streaming response. A failed stream ends with an error event, so that no client mistakes it for complete.
fn streamed(
    first: String,
    receiver: mpsc::UnboundedReceiver<String>,
    job: Job<String>,
) -> Response {
    let rest = stream::unfold(Some((receiver, job)), async |state| {
        let (mut receiver, mut job) = state?;
        match timeout_at(job.deadline, receiver.recv()).await {
            Ok(Some(text)) => Some((text, Some((receiver, job)))),
            _ => Some((job.finish().await.unwrap_or_else(|error| event(&error.body())), None)),
        }
    });
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    (headers, Body::from_stream(stream::iter([first]).chain(rest).map(Ok::<_, Infallible>)))
        .into_response()
}
