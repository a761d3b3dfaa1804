//! Runs work whose response is either a complete body or a stream of server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse as _, Response};
use cuecard_api::Caller;
use cuecard_core::Reservation;
use cuecard_gateway::{ClientApi, Finished};
use cuecard_wire::Frame;
use futures_util::{StreamExt as _, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use crate::App;
use crate::admission::AdmittedRequest;
use crate::error::ApiError;
use crate::job::Job;
use crate::response::{LogFields, json_response};

/// How long a stream may be silent before a comment is sent. Proxies close idle connections after 30 seconds or more.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(5);

/// How long an expected stream waits for its first event, so that an early failure can still set the HTTP status.
const FIRST_EVENT_WAIT: Duration = Duration::from_secs(10);

/// A part of a response that work sends while it runs.
pub(crate) enum Part {
    /// Response headers, which replace any with the same names.
    Headers(HeaderMap),
    /// The response starts as a stream at the first event, or after [`FIRST_EVENT_WAIT`].
    StreamExpected,
    /// The response starts as a stream now.
    StreamStarted,
    Event(Frame),
}

/// The handle through which work sends the parts of its response.
#[derive(Clone)]
pub(crate) struct EventSender {
    /// The channel can be unbounded because the model's output limit bounds what a slow client buffers.
    sender: mpsc::UnboundedSender<Part>,
    memory: Arc<Reservation>,
}

impl EventSender {
    pub(crate) fn send_part(&self, part: Part) {
        // Sending fails only if the client has disconnected, which also cancels the work.
        drop(self.sender.send(part));
    }

    /// Sends an unnamed event with the given data.
    pub(crate) fn send(&self, data: String) {
        self.send_part(Part::Event(Frame { name: None, data }));
    }

    /// Gives back the memory that was reserved for the request's body.
    pub(crate) fn release_memory(&self) {
        self.memory.release();
    }
}

impl AdmittedRequest {
    /// Like [`Self::respond_for`], for the console and the REST API. `work` returns the JSON body, or the data of the last event if it
    /// has sent any.
    pub(crate) async fn respond<F>(
        self,
        work: impl FnOnce(Arc<App>, Vec<u8>, Caller, EventSender) -> F + Send + 'static,
    ) -> Result<Response, ApiError>
    where
        F: Future<Output = Result<String, ApiError>> + Send,
    {
        let response = self.respond_for(ClientApi::Chat, |app, body, caller, events| async move {
            Ok(Finished::Body(StatusCode::OK, work(app, body, caller, events).await?))
        });
        Ok(response.await)
    }

    /// Runs `work` as [`Self::start_async`] does, and builds its response. Errors have the format of `api`.
    pub(crate) async fn respond_for<F>(
        self,
        api: ClientApi,
        work: impl FnOnce(Arc<App>, Vec<u8>, Caller, EventSender) -> F + Send + 'static,
    ) -> Response
    where
        F: Future<Output = Result<Finished, ApiError>> + Send,
    {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let events = EventSender { sender, memory: self.memory.clone() };
        let mut job = self.start_async(|app, body, caller| work(app, body, caller, events));
        let mut headers = HeaderMap::new();
        let mut wait_until = job.deadline;
        let mut response = loop {
            match timeout_at(wait_until, receiver.recv()).await {
                Ok(Some(Part::Headers(more))) => headers.extend(more),
                Ok(Some(Part::StreamExpected)) => {
                    wait_until = wait_until.min(Instant::now() + FIRST_EVENT_WAIT);
                }
                Ok(Some(first)) => break stream_response(api, first, receiver, job),
                Err(_) if wait_until < job.deadline => {
                    break stream_response(api, Part::StreamStarted, receiver, job);
                }
                Ok(None) | Err(_) => {
                    break match job.finish().await {
                        Ok(Finished::Body(status, body)) => {
                            (status, json_response(body)).into_response()
                        }
                        Ok(Finished::Stream) => StatusCode::OK.into_response(),
                        Err(error) => error.into_response_for(api),
                    };
                }
            }
        };
        let call_id = headers.get("x-cuecard-call-id").and_then(|id| id.to_str().ok());
        response.extensions_mut().get_or_insert_default::<LogFields>().call =
            call_id.map(str::to_owned);
        response.headers_mut().extend(headers);
        response
    }
}

/// Builds a streaming response. A failed stream ends with an error event, so that no client mistakes it for complete.
fn stream_response(
    api: ClientApi,
    first: Part,
    receiver: mpsc::UnboundedReceiver<Part>,
    job: Job<Finished>,
) -> Response {
    let rest = stream::unfold(Some((receiver, job)), move |state| async move {
        let (mut receiver, mut job) = state?;
        if let Ok(Some(part)) = timeout_at(job.deadline, receiver.recv()).await {
            return Some((part, Some((receiver, job))));
        }
        // The work has ended or timed out, so its result is the last event.
        let last = match job.finish().await {
            Ok(Finished::Stream) => return None,
            Ok(Finished::Body(status, data)) if status.is_success() => Frame { name: None, data },
            // The stream was started to keep the connection alive, and then the provider answered with an error.
            Ok(Finished::Body(status, data)) => {
                let error = serde_json::from_str(&data)
                    .ok()
                    .filter(|body: &Value| body["error"].is_object());
                api.error_event(
                    error.unwrap_or_else(|| {
                        api.error_body(status, json!({"error": {"message": data}}))
                    }),
                )
            }
            Err(error) => api.error_event(error.body(api)),
        };
        Some((Part::Event(last), None))
    });
    let events = stream::iter([first]).chain(rest).filter_map(async |part| {
        let Part::Event(Frame { name, data }) = part else { return None };
        let event = name.map_or_else(Event::default, |name| Event::default().event(name));
        Some(Ok::<_, Infallible>(event.data(data)))
    });
    let keep_alive = KeepAlive::new().interval(KEEP_ALIVE_INTERVAL).text("keep-alive");
    // The header stops nginx from buffering the stream.
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(keep_alive)).into_response()
}
