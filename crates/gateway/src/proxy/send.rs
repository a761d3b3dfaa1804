//! Sends a request to the provider. If the provider reports an overflow, the request is trimmed and sent again.

use std::collections::VecDeque;
use std::time::Duration;

use cuecard_providers::{
    Endpoint, EventStream, ForwardedBody, ForwardedRequest, ForwardedResponse, Operation,
    ProviderError, ProviderErrorKind, ResponseReader,
};
use cuecard_wire::Frame;
use http::{HeaderMap, StatusCode};
use tokio::task::block_in_place;
use tokio::time::timeout;

use super::outgoing::Outgoing;
use crate::json::Fields;

/// The most times that a changed request is sent again. Providers do not charge for a rejected request.
const MAX_RETRIES: usize = 4;

/// How long the opening events of a stream are held back in case an overflow follows them.
const OPENING_WAIT: Duration = Duration::from_secs(2);

/// Where and how a request is sent.
pub(super) struct Destination<'a> {
    pub(super) endpoint: &'a Endpoint,
    pub(super) operation: Operation,
    /// The provider's name for the model.
    pub(super) model: &'a str,
    pub(super) headers: HeaderMap,
    pub(super) is_beta: bool,
}

/// Which failures may be answered with a changed request.
#[derive(Clone, Copy)]
pub(super) struct Recovery {
    pub(super) may_trim: bool,
    /// Whether to wait for a stream's first output before passing it on. OpenAI's Responses API reports an overflow
    /// only after the stream has started.
    pub(super) checks_stream: bool,
    /// Whether masking may have changed turns that came before a thinking block, which invalidates its signature.
    pub(super) has_masks: bool,
}

/// The provider's final answer.
pub(super) struct Answer {
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) body: AnswerBody,
    /// The failure that the answer reports, if that is known yet.
    pub(super) failure: Option<ProviderError>,
}

pub(super) enum AnswerBody {
    Whole(String),
    Events(Events),
}

/// A stream of events, some of which may have been read ahead.
pub(super) struct Events {
    read_ahead: VecDeque<Frame>,
    pub(super) rest: Box<EventStream>,
}

impl Events {
    pub(super) async fn next(&mut self) -> Result<Option<Frame>, ProviderError> {
        match self.read_ahead.pop_front() {
            Some(frame) => Ok(Some(frame)),
            None => self.rest.next().await,
        }
    }

    /// Reads ahead to the first event that does not merely open the stream, and returns the failure that it reports.
    async fn opening_failure(
        &mut self,
        endpoint: &Endpoint,
    ) -> Result<Option<ProviderError>, ProviderError> {
        while let Some(frame) = self.rest.next().await? {
            let kind = Fields::of(&frame.data).text("type").into_owned();
            let failure =
                ResponseReader::new(endpoint).read_frame(frame.name.as_deref(), &frame.data).err();
            self.read_ahead.push_back(frame);
            if !matches!(
                kind.as_str(),
                "response.created" | "response.queued" | "response.in_progress"
            ) {
                return Ok(failure.filter(|failure| failure.status.is_some()));
            }
        }
        Ok(None)
    }
}

/// Sends `outgoing` until the provider accepts it, or until changing it can no longer help.
pub(super) async fn send(
    destination: &Destination<'_>,
    outgoing: &mut Outgoing<'_>,
    recovery: Recovery,
) -> Result<Answer, ProviderError> {
    let mut retries = 0;
    loop {
        let answer = send_once(destination, outgoing, recovery.checks_stream).await?;
        let Some(failure) = answer.failure.as_ref().filter(|_| retries < MAX_RETRIES) else {
            return Ok(answer);
        };
        let is_changed = match failure.kind {
            ProviderErrorKind::ContextOverflow(overflow) if recovery.may_trim => {
                block_in_place(|| outgoing.trim_after(overflow))
            }
            _ if failure.is_stale_thinking()
                && (recovery.has_masks || outgoing.trimmed().is_some()) =>
            {
                block_in_place(|| outgoing.remove_thinking())
            }
            _ => false,
        };
        if !is_changed {
            return Ok(answer);
        }
        retries += 1;
    }
}

async fn send_once(
    destination: &Destination<'_>,
    outgoing: &Outgoing<'_>,
    checks_stream: bool,
) -> Result<Answer, ProviderError> {
    let Destination { endpoint, operation, model, ref headers, is_beta } = *destination;
    let request =
        ForwardedRequest { operation, model, headers, is_beta, body: outgoing.body.clone() };
    let ForwardedResponse { status, headers, body, mut failure } =
        endpoint.forward(request).await?;
    let body = match body {
        ForwardedBody::Whole(text) => AnswerBody::Whole(text),
        ForwardedBody::Events(rest) => {
            let mut events = Events { read_ahead: VecDeque::new(), rest };
            if checks_stream {
                failure = timeout(OPENING_WAIT, events.opening_failure(endpoint))
                    .await
                    .unwrap_or(Ok(None))?;
            }
            AnswerBody::Events(events)
        }
    };
    Ok(Answer { status, headers, body, failure })
}
