//! Calls a chat model with retries, and reads its response as a single body or as server-sent events.

use std::ops::ControlFlow;
use std::time::Duration;

use bytes::Bytes;
use reqwest::Url;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::time::Instant;

use crate::network::Network;
use crate::reader::ResponseReader;
use crate::retry::Attempts;
use crate::{
    Completion, Endpoint, EventStream, Operation, ProviderError, ProviderErrorKind, transport,
};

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
    /// The request is on its way, and from now on may be billed.
    Sending,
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
        let url = self.operation_url(Operation::Chat { is_streamed: chat.is_streamed }, chat.model);
        let body = Bytes::from(chat.body);
        let endpoint = self.clone();
        // The channel is unbounded so that the network task never has to wait for the listener.
        let (sender, mut receiver) = unbounded_channel();
        drop(sender.send(ChatEvent::Sending));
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

    /// Makes one attempt.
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
        if EventStream::is_stream(&response) {
            return read_events(EventStream::new(self, response), reader, sender).await;
        }
        let body = self.with_timeout(start, transport::read_text(response)).await?;
        reader.read_body(&body)
    }
}

/// Reads a stream into `reader`, and sends each new part of the text to `sender`.
async fn read_events(
    mut events: EventStream,
    reader: &mut ResponseReader<'_>,
    sender: &UnboundedSender<ChatEvent>,
) -> Result<(), ProviderError> {
    let mut last_progress = Instant::now();
    while !reader.has_ended() {
        let Some(frame) = events.next_since(last_progress).await? else { break };
        let previous_size = reader.output_size();
        reader.read_frame(frame.name.as_deref(), &frame.data)?;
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
        return Err(events.interruption());
    }
    events.finish();
    Ok(())
}
