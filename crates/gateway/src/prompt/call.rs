//! Runs a prompt for a client, with the leniency that clients of a model API expect.

use cuecard_compiler::{Inputs, MAX_TOKENS_FIELDS};
use cuecard_core::{Code, Content, Diagnostic, Severity};
use cuecard_registry::Served;
use cuecard_runtime::{
    Options, Reply, Run, RunError, RunResult, Runtime, TextCallback, all_items_fit,
};
use serde::de::IgnoredAny;

/// A prompt with the inputs and options that were taken from a client's request.
pub(super) struct ChatCall {
    /// The prompt, with the variant chosen for this user if it is in an A/B test.
    pub(super) served: Served,
    pub(super) inputs: Inputs,
    pub(super) options: Options,
    /// Whether the prompt is the built-in one for a provider's model, rather than a published one.
    pub(super) is_built_in: bool,
}

impl ChatCall {
    /// Runs the call. If `on_text` is given, the response's text is streamed to it.
    ///
    /// A truncated or filtered response is not an error. JSON is returned without a Markdown code fence, which
    /// would break the client's parser.
    pub(super) async fn run(
        &self,
        runtime: &Runtime,
        mut on_text: Option<&mut TextCallback<'_>>,
    ) -> RunResult<Reply> {
        let prompt = &self.served.prompt;
        let is_streamed = on_text.is_some();
        // JSON is streamed only if it starts with a bracket, so this is `None` until its first character arrives.
        let mut may_stream = if prompt.json_output().is_some() { None } else { Some(true) };
        let mut streamed_bytes = 0;
        let mut sink = |text: &str| {
            if may_stream.is_none()
                && let Some(first) = text.trim_start().chars().next()
            {
                may_stream = Some("{[".contains(first));
            }
            if may_stream == Some(true)
                && let Some(on_text) = &mut on_text
            {
                streamed_bytes += text.len();
                on_text(text);
            }
        };
        let sets_max_tokens =
            self.options.parameters.keys().any(|name| MAX_TOKENS_FIELDS.contains(&name.as_str()));
        let has_soft_reserve = self.is_built_in && !sets_max_tokens;
        let run = Run::new(runtime, prompt, &self.inputs, &self.options)
            .with_soft_reserve(has_soft_reserve);
        let mut response = run
            .run_one(is_streamed.then_some(&mut sink))
            .await
            .or_else(|failed| self.recover_response(failed))?;
        if self.is_built_in && !all_items_fit(&response.compiled) {
            let message = "the conversation does not fit the context window, so its oldest turns were not sent";
            response.warnings.push(Diagnostic::warning(Code::HistoryTrimmed, message));
        }
        if let Some(output) = &response.output
            && serde_json::from_str::<IgnoredAny>(&response.text).is_err()
        {
            response.text = output.to_string();
            response.message.content = Some(Content::Text(response.text.clone()));
        }
        let has_unsent_text = streamed_bytes == 0 && !response.text.is_empty();
        if has_unsent_text && let Some(on_text) = on_text {
            on_text(&response.text);
        }
        Ok(response)
    }

    /// Returns the response of a failed run with a warning, if the client is expected to handle the problem.
    /// An application that uses the gateway already handles empty responses and invalid tool calls itself.
    fn recover_response(&self, mut failed: Box<RunError>) -> RunResult<Reply> {
        let error = failed.error.first().clone();
        let is_recoverable = match error.code {
            Code::ReplyLength | Code::ReplyRefusal => !failed.in_step,
            Code::ReplyEmpty | Code::ReplyToolCall => self.is_built_in,
            _ => false,
        };
        if is_recoverable && let Some(mut response) = failed.reply.take() {
            response.warnings.push(Diagnostic { severity: Severity::Warning, ..error });
            return Ok(response);
        }
        Err(failed)
    }
}
