//! Calls a chat model with retries, and reads its response as a single body or as server-sent events.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use cuecard_core::Api;
use futures_util::{StreamExt as _, stream};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, Url};
use sse_stream::SseByteStream;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::time::Instant;

use crate::network::Network;
use crate::reader::ResponseReader;
use crate::retry::Attempts;
use crate::transport::{self, MAX_RESPONSE_BYTES};
use crate::{Completion, Endpoint, ProviderError, ProviderErrorKind, api_error};

/// How many bytes a [`StreamTail`] keeps at least.
const TAIL_BYTES: usize = 8 << 10;

/// How long to keep reading a finished stream, so that its connection can be reused.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// A chat request.
#[derive(Debug, Clone)]
pub struct ChatRequest<'a> {
    /// The provider's name for the model.
    pub model: &'a str,
    /// The JSON body, in the format of the endpoint's API.
    pub body: Vec<u8>,
    /// Whether the body requests a streamed response.
    pub is_streamed: bool,
}

/// Something that happens during a call.
#[derive(Debug, Clone)]
pub enum ChatEvent {
    /// The next text of a streamed response. The last few bytes may appear only in the [`Completion`].
    Text(String),
    /// An attempt failed, and the next one starts after the given delay.
    Retry(Box<ProviderError>, Duration),
}

/// A callback for each [`ChatEvent`]. If it returns `Break`, the call fails with [`ProviderErrorKind::Cancelled`].
pub type ChatListener<'a> = dyn FnMut(ChatEvent) -> ControlFlow<()> + Send + 'a;

impl Endpoint {
    /// Sends `chat` and returns the complete response, retrying failures that may be temporary.
    pub async fn chat(
        &self,
        chat: ChatRequest<'_>,
        listener: &mut ChatListener<'_>,
    ) -> Result<Completion, ProviderError> {
        let url = self.chat_url(&chat);
        let body = Bytes::from(chat.body);
        let endpoint = self.clone();
        // The channel is unbounded so that the network task never has to wait for the listener.
        let (sender, mut receiver) = unbounded_channel();
        let outcome = Network::spawn(|network| async move {
            let mut attempts = Attempts::new(&endpoint);
            loop {
                let mut reader = ResponseReader::new(&endpoint);
                let mut failure =
                    match endpoint.attempt(network, &url, &body, &mut reader, &sender).await {
                        Ok(()) => return Ok(reader.finish()),
                        Err(failure) => failure,
                    };
                failure.has_output = reader.output_size() > 0;
                failure.partial = failure.has_output.then(|| reader.finish().into());
                let on_retry = |failure: &ProviderError, wait| {
                    drop(sender.send(ChatEvent::Retry(failure.clone().into(), wait)));
                };
                attempts.wait_for_retry(failure, on_retry).await?;
            }
        });
        while let Some(event) = receiver.recv().await {
            let has_output = matches!(event, ChatEvent::Text(_));
            if listener(event).is_break() {
                let mut cancelled =
                    ProviderError::new(ProviderErrorKind::Cancelled, "").for_endpoint(self);
                cancelled.has_output = has_output;
                return Err(cancelled);
            }
        }
        outcome.await
    }

    /// Returns the URL of the chat operation in the endpoint's API.
    fn chat_url(&self, chat: &ChatRequest<'_>) -> Url {
        match self.api {
            Api::Anthropic => self.url(&["v1", "messages"]),
            Api::Gemini if chat.is_streamed => {
                let method = format!("{}:streamGenerateContent", chat.model);
                let mut url = self.url(&["v1beta", "models", &method]);
                url.query_pairs_mut().append_pair("alt", "sse");
                url
            }
            Api::Gemini => {
                self.url(&["v1beta", "models", &format!("{}:generateContent", chat.model)])
            }
            Api::OpenAi | Api::Compatible | Api::DashScope => self.url(&["chat", "completions"]),
        }
    }

    /// Makes one attempt. The response's content type decides how it is read, because a server may ignore
    /// the request's `stream` field.
    async fn attempt(
        &self,
        network: &Network,
        url: &Url,
        body: &Bytes,
        reader: &mut ResponseReader<'_>,
        sender: &UnboundedSender<ChatEvent>,
    ) -> Result<(), ProviderError> {
        let start = Instant::now();
        let response = self.with_timeout(start, self.post(network, url, body)).await?;
        let media_type = response.headers().get(CONTENT_TYPE);
        if media_type.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
            return self.read_events(response, reader, sender).await;
        }
        let body = self.with_timeout(start, transport::read_text(response)).await?;
        reader.read_body(&body)
    }

    /// Reads a stream of server-sent events into `reader`, and sends each new part of the text to `sender`.
    async fn read_events(
        &self,
        response: Response,
        reader: &mut ResponseReader<'_>,
        sender: &UnboundedSender<ChatEvent>,
    ) -> Result<(), ProviderError> {
        let mut received_bytes = 0;
        let tail = StreamTail::default();
        let tail_writer = tail.clone();
        let bounded = response.bytes_stream().map(move |chunk| {
            let chunk = chunk?;
            tail_writer.push(&chunk);
            received_bytes += chunk.len();
            if received_bytes > MAX_RESPONSE_BYTES {
                return Err(transport::too_large());
            }
            Ok(chunk)
        });
        // Some servers omit the blank line after their last event.
        let terminated = bounded.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
        let mut events = Box::pin(SseByteStream::new(terminated));
        let mut last_progress = Instant::now();
        while !reader.has_ended() {
            let next = async { events.next().await.transpose().map_err(stream_failure) };
            let Some(event) = self.with_timeout(last_progress, next).await? else { break };
            let Some(data) = event.data.filter(|data| !data.trim().is_empty()) else { continue };
            let previous_size = reader.output_size();
            reader.read_frame(event.event.as_deref(), &data)?;
            // Pings do not count as progress. Otherwise a stalled model would never time out.
            if reader.output_size() > previous_size {
                last_progress = Instant::now();
            }
            let text = reader.take_text();
            if !text.is_empty() {
                drop(sender.send(ChatEvent::Text(text)));
            }
        }
        if !reader.is_complete() {
            return Err(tail.find_error(self.api).unwrap_or_else(|| {
                ProviderError::new(
                    ProviderErrorKind::Interrupted,
                    "the stream ended before its last event",
                )
            }));
        }
        tokio::spawn(tokio::time::timeout(DRAIN_TIMEOUT, events.count()));
        Ok(())
    }
}

/// The last bytes of a stream, kept to find an error that was not sent as an event. Clones share the same bytes.
#[derive(Clone, Default)]
struct StreamTail(Arc<Mutex<Vec<u8>>>);

impl StreamTail {
    fn push(&self, chunk: &[u8]) {
        let mut tail = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // Let it grow to twice the size first, so that it is not copied for every chunk.
        if tail.len() > 2 * TAIL_BYTES {
            *tail = tail[tail.len() - TAIL_BYTES..].to_vec();
        }
        tail.extend_from_slice(chunk);
    }

    fn find_error(&self, api: Api) -> Option<ProviderError> {
        let tail = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        api_error::from_stream_tail(api, &tail)
    }
}

/// Converts an error from the event parser, unwrapping a [`ProviderError`] that came from the underlying stream.
fn stream_failure(error: sse_stream::Error) -> ProviderError {
    let interrupted =
        |error: &dyn std::error::Error| ProviderError::new(ProviderErrorKind::Interrupted, error);
    match error {
        sse_stream::Error::Body(inner) => {
            inner.downcast().map_or_else(|other| interrupted(&*other), |failure| *failure)
        }
        other => interrupted(&other),
    }
}
