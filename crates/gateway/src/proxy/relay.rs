//! Passes a provider's response on to a client of the same protocol.

use cuecard_core::Diagnostic;
use cuecard_guard::MaskTable;
use cuecard_providers::{ProviderError, ResponseReader};
use cuecard_wire::Frame;

use super::record::CallRecord;
use super::review::Review;
use super::send::{Answer, AnswerBody, Events};
use crate::client::{ClientApi, Finished, ResponseSink};
use crate::headers;
use crate::json::{Fields, append_field};
use crate::report::REPORT_FIELD;
use crate::restore::{StreamRestorer, restore_body};

/// Passes on one response.
pub(super) struct Relay<'a, 'r> {
    pub(super) api: ClientApi,
    /// Whether to leave out a stream's usage chunk, which the client did not ask for.
    pub(super) hides_usage: bool,
    pub(super) masks: Option<&'a MaskTable>,
    /// Reads along, to learn the usage, the content and whether the response is complete.
    pub(super) reader: ResponseReader<'a>,
    pub(super) review: Option<Review<'a>>,
    pub(super) record: &'a mut CallRecord<'r>,
    pub(super) sink: &'a dyn ResponseSink,
}

/// Returns the provider's ID for the response, from its body or its first event.
fn response_id(json: &str) -> Option<String> {
    let fields = Fields::of(json);
    let nested = fields.get("response").or(fields.get("message")).map(Fields::of);
    Some(nested.unwrap_or(fields).text("id").into_owned()).filter(|id| !id.is_empty())
}

/// Returns whether `json` is a chunk of a chat completion that has usage and no choices.
fn is_usage_chunk(json: &str) -> bool {
    let fields = Fields::of(json);
    let has_choices = fields.get("choices").is_some_and(|choices| choices.contains('{'));
    !has_choices && fields.get("usage").is_some_and(|usage| usage != "null")
}

impl Relay<'_, '_> {
    pub(super) async fn run(mut self, answer: Answer) -> Result<Finished, ProviderError> {
        let is_whole = matches!(answer.body, AnswerBody::Whole(_));
        self.sink.set_headers(headers::for_client(&answer.headers, is_whole));
        match answer.body {
            AnswerBody::Whole(body) => {
                let is_success = answer.failure.is_none() && self.read_body(&body);
                if let Err(error) = self.record_findings() {
                    return Ok(self.record.reject(&error, self.api));
                }
                let body = self.filter_links(body);
                let mut body = self.masks.map(|masks| restore_body(masks, &body)).unwrap_or(body);
                if is_success && self.api == ClientApi::Chat {
                    append_field(&mut body, REPORT_FIELD, &self.record.report());
                }
                self.finish_record();
                Ok(Finished::Body(answer.status, body))
            }
            AnswerBody::Events(events) => self.relay_stream(events).await,
        }
    }

    /// Reads the body of a response with a successful status, and returns whether it is what the API specifies.
    fn read_body(&mut self, body: &str) -> bool {
        if self.api == ClientApi::CountTokens {
            return true;
        }
        let result = self.reader.read_body(body);
        let is_reported_failure = self.note_failure(&result);
        if !is_reported_failure {
            self.record.set_response_id(|| response_id(body));
            self.record.update_usage(&self.reader);
            self.sink.set_headers(headers::cost(self.record.cost()));
        }
        result.is_ok()
    }

    /// Records an error that the provider reported in its response, and returns whether there was one. A response that
    /// cuecard merely cannot parse is not a failure, since the client may understand it.
    fn note_failure(&mut self, result: &Result<(), ProviderError>) -> bool {
        let reported = result.as_ref().err().filter(|failure| failure.status.is_some());
        reported.inspect(|failure| self.record.set_failure(failure)).is_some()
    }

    async fn relay_stream(mut self, mut events: Events) -> Result<Finished, ProviderError> {
        let sink = self.sink;
        sink.start_stream();
        let mut restorer = StreamRestorer::new(self.masks);
        // The chunk with a chat completion's `finish_reason` waits for the next one, which has the usage for its report.
        let mut finish_chunk = None;
        let mut has_failed = false;
        let last_frame = loop {
            let frame = match events.next().await {
                Ok(Some(frame)) => frame,
                other => break other,
            };
            let had_stopped = self.reader.has_stopped();
            let result = self.reader.read_frame(frame.name.as_deref(), &frame.data);
            has_failed |= self.note_failure(&result);
            self.record.set_response_id(|| response_id(&frame.data));
            self.record.update_usage(&self.reader);
            if self.reader.has_ended() {
                break Ok(Some(frame));
            }
            if had_stopped
                && let Err(error) = self.send_finish_chunk(finish_chunk.take(), &mut restorer)
            {
                return Ok(self.record.reject(&error, self.api));
            }
            if self.api == ClientApi::Chat && self.reader.has_stopped() && !had_stopped {
                finish_chunk = Some(frame);
            } else if !(self.hides_usage && is_usage_chunk(&frame.data)) {
                self.send(frame, &mut restorer);
            }
        };
        if let Err(error) = self.send_finish_chunk(finish_chunk, &mut restorer) {
            return Ok(self.record.reject(&error, self.api));
        }
        for frame in self.review.iter_mut().flat_map(Review::flush) {
            restorer.push(frame, |frame| sink.send(frame));
        }
        restorer.flush(|frame| sink.send(frame));
        let last_frame = last_frame?;
        if last_frame.is_none() && !has_failed && !self.reader.is_complete() {
            return Err(events.rest.interruption());
        }
        let last_frame =
            last_frame.map(|frame| Frame { data: self.filter_links(frame.data), ..frame });
        // A client may disconnect or send feedback as soon as it has the last event, so the record comes first.
        self.finish_record();
        if let Some(frame) = last_frame {
            restorer.push(frame, |frame| sink.send(frame));
            restorer.flush(|frame| sink.send(frame));
        }
        events.rest.finish();
        Ok(Finished::Stream)
    }

    /// Passes `frame` on, unless the review or the restorer has to wait for more.
    fn send(&mut self, frame: Frame, restorer: &mut StreamRestorer<'_>) {
        let sink = self.sink;
        let mut send = |frame| restorer.push(frame, |frame| sink.send(frame));
        match &mut self.review {
            Some(review) => review.push(frame, &self.reader).into_iter().for_each(send),
            None => send(frame),
        }
    }

    /// Checks the response, which has stopped, and sends the `chunk` that reports on it. Fails if it is blocked.
    fn send_finish_chunk(
        &mut self,
        chunk: Option<Frame>,
        restorer: &mut StreamRestorer<'_>,
    ) -> Result<(), Diagnostic> {
        self.record_findings()?;
        if let Some(mut chunk) = chunk {
            append_field(&mut chunk.data, REPORT_FIELD, &self.record.report());
            self.send(chunk, restorer);
        }
        Ok(())
    }

    /// Records the response's untrusted arguments and links. Fails if the policy blocks one.
    fn record_findings(&mut self) -> Result<(), Diagnostic> {
        self.review.as_mut().map_or(Ok(()), |review| review.record(&self.reader, self.record))
    }

    /// Removes links from the complete texts in `json`, if the policy asks for that.
    fn filter_links(&self, json: String) -> String {
        match &self.review {
            Some(review) => review.filter_body(json),
            None => json,
        }
    }

    fn finish_record(self) {
        if self.record.records_text() && self.reader.output_size() > 0 {
            self.record.set_reply(&self.reader.finish().message);
        }
        self.record.finish(None);
    }
}
