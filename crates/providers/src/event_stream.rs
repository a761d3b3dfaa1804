//! Reads a streamed response as a sequence of events. Providers send server-sent events, except for Bedrock, which
//! wraps the same events in AWS's binary framing.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use aws_smithy_eventstream::smithy::parse_response_headers;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use cuecard_wire::Frame;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt as _, TryStreamExt as _};
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};
use sse_stream::SseByteStream;
use tokio::time::Instant;

use crate::transport::{self, MAX_RESPONSE_BYTES};
use crate::{Endpoint, ProviderError, ProviderErrorKind, api_error};

const SERVER_SENT_EVENTS: &[u8] = b"text/event-stream";
const AWS_EVENTS: &[u8] = b"application/vnd.amazon.eventstream";

/// How many bytes a [`StreamTail`] keeps at least.
const TAIL_BYTES: usize = 8 << 10;

/// How long to keep reading a finished stream, so that its connection can be reused.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// The events of a streamed response. Dropping it closes the connection.
pub struct EventStream {
    endpoint: Endpoint,
    frames: BoxStream<'static, Result<Frame, ProviderError>>,
    tail: StreamTail,
}

fn has_media_type(response: &Response, media_type: &[u8]) -> bool {
    response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(media_type))
}

impl EventStream {
    /// Returns whether `response` is a stream. Its media type decides, because a server may ignore the request's
    /// `stream` field.
    pub(crate) fn is_stream(response: &Response) -> bool {
        has_media_type(response, SERVER_SENT_EVENTS) || has_media_type(response, AWS_EVENTS)
    }

    pub(crate) fn new(endpoint: &Endpoint, response: Response) -> Self {
        let is_aws = has_media_type(&response, AWS_EVENTS);
        let mut received_bytes = 0;
        let tail = StreamTail::default();
        let tail_writer = tail.clone();
        let chunks = response.bytes_stream().map(move |chunk| {
            let chunk = chunk?;
            tail_writer.push(&chunk);
            received_bytes += chunk.len();
            if received_bytes > MAX_RESPONSE_BYTES {
                return Err(transport::too_large());
            }
            Ok(chunk)
        });
        let frames = if is_aws { aws_frames(chunks).boxed() } else { sse_frames(chunks).boxed() };
        Self { endpoint: endpoint.clone(), frames, tail }
    }

    /// Waits for the next event, with the provider's credentials redacted. Returns `None` once the provider has
    /// closed the stream.
    pub async fn next(&mut self) -> Result<Option<Frame>, ProviderError> {
        let frame = self.next_since(Instant::now()).await;
        let mut frame = frame.map_err(|failure| failure.for_endpoint(&self.endpoint))?;
        if let Some(frame) = &mut frame {
            frame.data = self.endpoint.redact_response(std::mem::take(&mut frame.data));
        }
        Ok(frame)
    }

    /// Waits for the next event, until the endpoint's timeout has passed since `last_progress`.
    pub(crate) async fn next_since(
        &mut self,
        last_progress: Instant,
    ) -> Result<Option<Frame>, ProviderError> {
        self.endpoint.with_timeout(last_progress, self.frames.try_next()).await
    }

    /// Returns the error for a stream that closed before its response was complete.
    pub fn interruption(&self) -> ProviderError {
        let tail = self.tail.0.lock().unwrap_or_else(PoisonError::into_inner);
        api_error::from_stream_tail(self.endpoint.api, &tail)
            .unwrap_or_else(|| interrupted("the stream ended before its last event"))
            .for_endpoint(&self.endpoint)
    }

    /// Reads the rest of a complete response in the background, so that the connection can be reused.
    pub fn finish(self) {
        tokio::spawn(tokio::time::timeout(DRAIN_TIMEOUT, self.frames.count()));
    }
}

fn interrupted(cause: impl std::fmt::Display) -> ProviderError {
    ProviderError::new(ProviderErrorKind::Interrupted, cause)
}

fn sse_frames(
    chunks: impl Stream<Item = Result<Bytes, ProviderError>> + Send + 'static,
) -> impl Stream<Item = Result<Frame, ProviderError>> {
    // Some servers omit the blank line after their last event.
    let terminated = chunks.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
    let events = SseByteStream::new(terminated).map_err(|error| match error {
        sse_stream::Error::Body(inner) => {
            inner.downcast().map_or_else(interrupted, |failure| *failure)
        }
        other => interrupted(other),
    });
    events.try_filter_map(|event| {
        let data = event.data.filter(|data| !data.trim().is_empty());
        std::future::ready(Ok(data.map(|data| Frame { name: event.event.map(Into::into), data })))
    })
}

fn aws_frames(
    chunks: impl Stream<Item = Result<Bytes, ProviderError>> + Send + 'static,
) -> impl Stream<Item = Result<Frame, ProviderError>> {
    let mut decoder = MessageFrameDecoder::new();
    let mut buffer = bytes::BytesMut::new();
    let frames_of_chunks = chunks.map(move |chunk| {
        buffer.extend_from_slice(&chunk?);
        let mut frames = Vec::new();
        while let DecodedFrame::Complete(message) =
            decoder.decode_frame(&mut buffer).map_err(interrupted)?
        {
            let headers = parse_response_headers(&message).map_err(interrupted)?;
            frames.push(unwrap_aws_event(headers.smithy_type.as_str(), message.payload()));
        }
        Ok::<_, ProviderError>(stream::iter(frames))
    });
    frames_of_chunks.try_flatten()
}

/// Converts a Bedrock message of the type `kind` to the event that Anthropic's API would have sent.
fn unwrap_aws_event(kind: &str, payload: &[u8]) -> Result<Frame, ProviderError> {
    let payload: Value = serde_json::from_slice(payload).map_err(interrupted)?;
    let data = if let Some(encoded) = payload["bytes"].as_str() {
        String::from_utf8(BASE64_STANDARD.decode(encoded).map_err(interrupted)?)
            .map_err(interrupted)?
    } else {
        let error_type = match kind {
            "throttlingException" => "rate_limit_error",
            "validationException" => "invalid_request_error",
            _ => "api_error",
        };
        let message = payload["message"].as_str().unwrap_or(kind);
        json!({"type": "error", "error": {"type": error_type, "message": message}}).to_string()
    };
    let event: Value = serde_json::from_str(&data).map_err(interrupted)?;
    Ok(Frame { name: event["type"].as_str().map(|name| name.to_owned().into()), data })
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
}
