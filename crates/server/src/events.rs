//! Work whose response may be a stream of server-sent events.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse as _, Response};
use cuecard::Engine;
use cuecard::operations::Caller;
use futures_util::{StreamExt as _, stream};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::timeout_at;

use crate::admission::{Admitted, Job};
use crate::observe::Noted;
use crate::refusal::ApiError;
use crate::rest;

pub(crate) fn event(data: &Value) -> String {
    format!("data: {data}\n\n")
}

/// What work sends its events through.
#[derive(Clone)]
pub(crate) struct Events {
    /// A reply is bounded by its cap, so a slow reader can cost no more than that.
    sender: mpsc::UnboundedSender<String>,
    call: Arc<OnceLock<String>>,
}

impl Events {
    pub(crate) fn send(&self, data: &Value) {
        // A client that has left has called the work off.
        drop(self.sender.send(event(data)));
    }

    /// Names the call that the response is for. It must come before the first event.
    pub(crate) fn name_call(&self, id: &str) {
        self.call.get_or_init(|| id.to_owned());
    }
}

impl Admitted {
    /// The response of `work`. If that sends any event, it is a stream that ends with what `work` gives; else
    /// that is its JSON. So until the first event, a failure can still have its own status.
    pub(crate) async fn respond(
        self,
        work: impl FnOnce(&Engine, Vec<u8>, Caller, Events) -> Result<String, ApiError> + Send + 'static,
    ) -> Result<Response, ApiError> {
        let ((sender, mut sent), call) =
            (mpsc::unbounded_channel(), Arc::<OnceLock<String>>::default());
        let events = Events { sender, call: call.clone() };
        let mut job = self.start(|engine, body, caller| work(engine, body, caller, events));
        let mut response = match timeout_at(job.deadline, sent.recv()).await {
            Ok(Some(first)) => streamed(first, sent, job),
            _ => rest::json(job.finish().await?),
        };
        let id = call.get().and_then(|id| id.parse().ok());
        response
            .headers_mut()
            .extend(id.map(|id| (header::HeaderName::from_static("x-request-id"), id)));
        response.extensions_mut().insert(Noted { call: call.get().cloned(), ..Noted::default() });
        Ok(response)
    }
}

/// A stream that fails ends with an error in place of its end, so that no client takes a part for the whole.
fn streamed(first: String, sent: mpsc::UnboundedReceiver<String>, job: Job<String>) -> Response {
    let rest = stream::unfold(Some((sent, job)), async |state| {
        let (mut sent, mut job) = state?;
        match timeout_at(job.deadline, sent.recv()).await {
            Ok(Some(text)) => Some((text, Some((sent, job)))),
            _ => Some((job.finish().await.unwrap_or_else(|refusal| event(&refusal.body())), None)),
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
