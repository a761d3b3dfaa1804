//! A call of a model: its attempts, and the reading of a reply that comes whole or in events.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use cuecard_core::{Api, Message, Stop, Usage};
use futures_util::{StreamExt as _, stream};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, Url};
use sse_stream::SseByteStream;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::time::Instant;

use crate::network::Network;
use crate::retry::Attempts;
use crate::transport::{self, MOST_BYTES};
use crate::wire::Assembly;
use crate::{Cause, Endpoint, Failure, refusal};

/// A reply is searched only for keys that no ordinary text holds.
const SHORTEST_KEY: usize = 16;

/// As much of a stream's end as an error that is not sent as an event may take.
const TAIL_BYTES: usize = 8 << 10;

/// How long the end of a finished stream is waited for, so that its connection can be used again.
const LINGER: Duration = Duration::from_secs(1);

/// A request for a reply.
#[derive(Debug, Clone)]
pub struct Chat<'a> {
    /// The name that the provider knows the model by.
    pub model: &'a str,
    /// The JSON body, in the form of the endpoint's API.
    pub body: Vec<u8>,
    /// Whether that asks for a stream.
    pub is_streamed: bool,
}

/// A reply that arrived in full, whatever it says and however it ends.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Completion {
    /// Its text and tool calls, with all that the provider wants back in `provider_data`.
    pub message: Message,
    /// Why it ends.
    pub stop: Stop,
    /// The provider's own name for that.
    pub reason: Option<String>,
    /// What is billed, if the provider says.
    pub usage: Option<Usage>,
}

/// Something that happens during a call.
#[derive(Debug, Clone)]
pub enum Event {
    /// The next piece of the text of a reply that comes as a stream. Its last few bytes may be only in
    /// the [`Completion`].
    Text(String),
    /// An attempt has failed, and the next follows after so long.
    Retry(Box<Failure>, Duration),
}

/// Is told of each [`Event`]. It may break off a reply, which then fails as [`Cause::Stopped`].
pub type Listener<'a> = dyn FnMut(Event) -> ControlFlow<()> + Send + 'a;

impl Endpoint {
    /// Sends `chat`, again if need be, until there is a whole reply or no hope of one.
    pub async fn chat(
        &self,
        chat: Chat<'_>,
        listener: &mut Listener<'_>,
    ) -> Result<Completion, Failure> {
        let (url, body) = (self.chat_url(&chat), Bytes::from(chat.body));
        // Unbounded, so that the network never waits for this thread between two events.
        let (endpoint, (events, mut heard)) = (self.clone(), unbounded_channel());
        let outcome = Network::spawn(|network| async move {
            let mut attempts = Attempts::new(&endpoint);
            loop {
                let mut reply = Assembly::new(endpoint.api);
                let mut failure =
                    match endpoint.attempt(network, (&url, &body), &mut reply, &events).await {
                        Ok(()) => return Ok(reply.finish()),
                        Err(failure) => failure,
                    };
                failure.has_output = reply.size() > 0;
                failure.partial = failure.has_output.then(|| reply.finish().into());
                let announce = |failure: &Failure, wait| {
                    drop(events.send(Event::Retry(failure.clone().into(), wait)));
                };
                attempts.after(failure, announce).await?;
            }
        });
        while let Some(event) = heard.recv().await {
            let has_output = matches!(event, Event::Text(_));
            if listener(event).is_break() {
                let mut stopped = Failure::new(Cause::Stopped, "").at(self);
                stopped.has_output = has_output;
                return Err(stopped);
            }
        }
        outcome.await
    }

    fn chat_url(&self, chat: &Chat<'_>) -> Url {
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

    /// Goes by what comes, and not by what was asked for: a server may ignore `stream`.
    async fn attempt(
        &self,
        network: &Network,
        (url, body): (&Url, &Bytes),
        reply: &mut Assembly,
        told: &UnboundedSender<Event>,
    ) -> Result<(), Failure> {
        let start = Instant::now();
        let response = self.in_time(start, self.post(network, url, body)).await?;
        let media_type = response.headers().get(CONTENT_TYPE);
        if media_type.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
            return self.read_events(response, reply, told).await;
        }
        let body = self.in_time(start, transport::text(response)).await?;
        reply.read_body(&self.scrub(&body, SHORTEST_KEY))
    }

    async fn read_events(
        &self,
        response: Response,
        reply: &mut Assembly,
        told: &UnboundedSender<Event>,
    ) -> Result<(), Failure> {
        let (mut received, mut given, tail) = (0, 0, Arc::new(Mutex::new(Vec::new())));
        let kept = tail.clone();
        let bounded = response.bytes_stream().map(move |chunk| {
            let (chunk, mut tail) = (chunk?, kept.lock().unwrap_or_else(PoisonError::into_inner));
            received += chunk.len();
            if tail.len() > 2 * TAIL_BYTES {
                *tail = tail[tail.len() - TAIL_BYTES..].to_vec();
            }
            tail.extend_from_slice(&chunk);
            if received > MOST_BYTES { Err(transport::too_large()) } else { Ok(chunk) }
        });
        // Some servers leave the blank line off their last event.
        let closed = bounded.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
        let (mut events, mut progress) = (Box::pin(SseByteStream::new(closed)), Instant::now());
        while !reply.is_closed() {
            let next = async { events.next().await.transpose().map_err(broken) };
            let Some(event) = self.in_time(progress, next).await? else { break };
            let Some(data) = event.data.filter(|data| !data.trim().is_empty()) else { continue };
            let size = reply.size();
            reply.read_event(event.event.as_deref(), &self.scrub(&data, SHORTEST_KEY))?;
            // A ping is no progress, or a stalled model would be waited for without end.
            if reply.size() > size {
                progress = Instant::now();
            }
            // A key may come in several events, so what could be the start of one waits for the next.
            let text = reply.text_mut();
            if let Cow::Owned(clean) = self.scrub(&text[given..], SHORTEST_KEY) {
                text.replace_range(given.., &clean);
            }
            let sure = text.len() - self.unsure(&text[given..], SHORTEST_KEY);
            if sure > given {
                drop(
                    told.send(Event::Text(
                        text[std::mem::replace(&mut given, sure)..sure].to_owned(),
                    )),
                );
            }
        }
        if !reply.is_whole() {
            let said = refusal::after_events(
                self.api,
                &tail.lock().unwrap_or_else(PoisonError::into_inner),
            );
            return Err(said.unwrap_or_else(|| {
                Failure::new(Cause::Interrupted, "the stream ended before its last event")
            }));
        }
        tokio::spawn(tokio::time::timeout(LINGER, events.count()));
        Ok(())
    }
}

fn broken(error: sse_stream::Error) -> Failure {
    let interrupted = |error: &dyn std::error::Error| Failure::new(Cause::Interrupted, error);
    match error {
        sse_stream::Error::Body(inner) => {
            inner.downcast().map_or_else(|other| interrupted(&*other), |failure| *failure)
        }
        other => interrupted(&other),
    }
}
