//! Converts a provider's response for a client of another protocol.

use cuecard_core::{Code, Diagnostic, Stop};
use cuecard_guard::{LinkFilter, MaskTable};
use cuecard_providers::{Completion, ProviderError, ProviderErrorKind, ResponseReader};
use http::StatusCode;
use serde_json::json;

use super::record::CallRecord;
use super::review::Review;
use super::send::{Answer, AnswerBody, Events};
use crate::client::{ClientApi, Finished, ResponseSink};
use crate::headers;
use crate::restore::TextRestorer;
use crate::translate::FlattenedTools;
use crate::writer::{Ending, ResponseFormat, ResponseWriter};

/// Converts one response.
pub(super) struct Conversion<'a, 'r> {
    pub(super) api: ClientApi,
    pub(super) format: &'a ResponseFormat,
    pub(super) tools: &'a FlattenedTools,
    pub(super) masks: Option<&'a MaskTable>,
    pub(super) reader: ResponseReader<'a>,
    pub(super) review: Option<Review<'a>>,
    pub(super) record: &'a mut CallRecord<'r>,
    pub(super) sink: &'a dyn ResponseSink,
}

/// The text and the reasoning of a response, on their way to the client.
struct Output<'a> {
    writer: ResponseWriter<'a>,
    masks: Option<&'a MaskTable>,
    links: Option<LinkFilter<'a>>,
    text: TextRestorer,
    reasoning: TextRestorer,
    /// How many bytes of the provider's text have been added.
    text_bytes: usize,
}

impl Output<'_> {
    /// Writes the next parts of the reasoning and the text.
    fn write(&mut self, reasoning: &str, text: &str, is_last: bool) {
        self.writer.write_reasoning(&self.reasoning.push(
            self.masks,
            reasoning,
            is_last || !text.is_empty(),
        ));
        let filtered = self.links.as_mut().map(|links| links.push(text, is_last));
        self.writer.write_text(&self.text.push(
            self.masks,
            filtered.as_deref().unwrap_or(text),
            is_last,
        ));
        self.text_bytes += text.len();
    }
}

impl Conversion<'_, '_> {
    pub(super) async fn run(mut self, answer: Answer) -> Result<Finished, ProviderError> {
        self.sink.set_headers(headers::for_client(&answer.headers, false));
        if let Some(failure) = &answer.failure {
            return Ok(self.error_response(answer.status, failure));
        }
        let mut output = Output {
            writer: ResponseWriter::new(self.format, self.record.call_id(), self.sink),
            masks: self.masks,
            links: self.review.as_ref().and_then(Review::link_filter),
            text: TextRestorer::default(),
            reasoning: TextRestorer::default(),
            text_bytes: 0,
        };
        match answer.body {
            AnswerBody::Whole(body) => self.reader.read_body(&body)?,
            AnswerBody::Events(events) => self.read_stream(events, &mut output).await?,
        }
        self.record.update_usage(&self.reader);
        if let Some(review) = &mut self.review
            && let Err(error) = review.record(&self.reader, self.record)
        {
            return Ok(self.record.reject(&error, self.api));
        }
        let reasoning = self.reader.take_reasoning();
        let Completion { mut message, stop, .. } = self.reader.finish();
        self.record.set_reply(&message);
        // The client's protocol has no name for this reason, and would show the response as complete.
        if let Stop::Other(reason) = &stop
            && message.tool_calls.is_empty()
        {
            let error =
                Diagnostic::error(Code::ReplyStopped, format!("the model stopped early: {reason}"));
            return Ok(self.record.reject(&error, self.api));
        }
        self.record.finish(None);
        self.sink.set_headers(headers::cost(self.record.cost()));

        let text: String = message.texts().collect();
        output.write(&reasoning, text.get(output.text_bytes..).unwrap_or_default(), true);
        for text in message.texts_mut() {
            if let Some(mut links) = self.review.as_ref().and_then(Review::link_filter) {
                *text = links.push(text, true);
            }
        }
        if let Some(masks) = self.masks {
            for text in message.texts_mut() {
                *text = masks.restore(text).into_owned();
            }
            for call in &mut message.tool_calls {
                call.function.arguments = masks.restore(&call.function.arguments).into_owned();
            }
        }
        let ending =
            Ending { message, stop, usage: self.record.usage(), report: self.record.report() };
        Ok(output.writer.finish(ending, self.tools))
    }

    async fn read_stream(
        &mut self,
        mut events: Events,
        output: &mut Output<'_>,
    ) -> Result<(), ProviderError> {
        if self.format.is_streamed {
            self.sink.start_stream();
        }
        while !self.reader.has_ended()
            && let Some(frame) = events.next().await?
        {
            self.reader.read_frame(frame.name.as_deref(), &frame.data)?;
            self.record.update_usage(&self.reader);
            output.write(&self.reader.take_reasoning(), &self.reader.take_text(), false);
        }
        if !self.reader.is_complete() {
            return Err(events.rest.interruption());
        }
        events.rest.finish();
        Ok(())
    }

    /// Returns the provider's status and message in the client's format.
    fn error_response(self, status: StatusCode, failure: &ProviderError) -> Finished {
        // A failure at the start of a stream came with a successful status.
        let status =
            failure.status.and_then(|status| StatusCode::from_u16(status).ok()).unwrap_or(status);
        let detail = failure.detail();
        let message = self.masks.map_or(detail.into(), |masks| masks.restore(detail));
        // Clients act on these codes. Claude Code compacts its conversation when it reads this wording.
        let (code, prefix) = match failure.kind {
            ProviderErrorKind::ContextOverflow(_) if self.api == ClientApi::Messages => {
                ("context_length_exceeded", "prompt is too long: ")
            }
            ProviderErrorKind::ContextOverflow(_) => ("context_length_exceeded", ""),
            ProviderErrorKind::Quota => ("insufficient_quota", ""),
            ProviderErrorKind::RateLimit => ("rate_limit_exceeded", ""),
            _ => (Diagnostic::from(failure).code.as_str(), ""),
        };
        self.record.finish(None);
        let body = json!({"error": {"message": format!("{prefix}{message}"), "code": code}});
        Finished::Body(status, self.api.error_body(status, body).to_string())
    }
}
