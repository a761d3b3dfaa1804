//! Runs a chat completion, and gives its reply as OpenAI's clients expect it.

use cuecard_compiler::{CAP_FIELDS, Inputs};
use cuecard_core::{Code, Content, Diagnostic, Severity};
use cuecard_evaluator::Evaluator;
use cuecard_registry::Served;
use cuecard_runtime::{Options, Reply, Run, RunError, RunResult, Sink, is_whole};
use serde::de::IgnoredAny;

/// All that is needed to run a `ChatRequest`.
#[non_exhaustive]
pub struct ChatCall {
    /// The id that its record will have.
    pub id: String,
    /// The prompt, with the unit's arm.
    pub served: Served,
    pub inputs: Inputs,
    pub options: Options,
    /// Whether it is for a provider's own model.
    pub(super) is_gateway: bool,
}

impl ChatCall {
    /// Its reply, whose text goes to `on_text` as it comes, if that is given.
    ///
    /// One that is cut off or filtered is a reply and no error. JSON comes without a fence around it, which
    /// would fail the client's parser.
    pub async fn run(
        &self,
        evaluator: &impl AsRef<Evaluator>,
        mut on_text: Option<&mut Sink<'_>>,
    ) -> RunResult<Reply> {
        let (prompt, is_streamed) = (&self.served.prompt, on_text.is_some());
        let (mut is_let_out, mut given) = (prompt.json_output().is_none().then_some(true), 0);
        let mut sink = |text: &str| {
            let first = text.trim_start().chars().next();
            is_let_out = is_let_out.or(first.map(|first| "{[".contains(first)));
            if let (Some(true), Some(on_text)) = (is_let_out, &mut on_text) {
                given += text.len();
                on_text(text);
            }
        };
        let is_capped =
            self.options.parameters.keys().any(|name| CAP_FIELDS.contains(&name.as_str()));
        let has_soft_reserve = self.is_gateway && !is_capped;
        let run = Run {
            has_soft_reserve,
            ..Run::new(evaluator.as_ref().runtime(), prompt, &self.inputs, &self.options)
        };
        let mut reply = run
            .one(is_streamed.then_some(&mut sink))
            .await
            .or_else(|failed| self.excused(failed))?;
        if self.is_gateway && !is_whole(&reply.compiled) {
            let message = "the conversation does not fit the context window, so its oldest turns were not sent";
            reply.warnings.push(Diagnostic::warning(Code::HistoryTrimmed, message));
        }
        if let Some(output) = reply
            .output
            .as_ref()
            .filter(|_| serde_json::from_str::<IgnoredAny>(&reply.text).is_err())
        {
            reply.text = output.to_string();
            reply.message.content = Some(Content::Text(reply.text.clone()));
        }
        on_text
            .filter(|_| given == 0 && !reply.text.is_empty())
            .into_iter()
            .for_each(|on_text| on_text(&reply.text));
        Ok(reply)
    }

    /// An application that has only changed its base URL has its own ways with an empty reply or a wrong call.
    fn excused(&self, mut failed: Box<RunError>) -> RunResult<Reply> {
        let fault = failed.error.first().clone();
        let is_excused = match fault.code {
            Code::ReplyLength | Code::ReplyRefusal => !failed.in_step,
            Code::ReplyEmpty | Code::ReplyToolCall => self.is_gateway,
            _ => false,
        };
        let mut reply = failed.reply.take_if(|_| is_excused).ok_or(failed)?;
        reply.warnings.push(Diagnostic { severity: Severity::Warning, ..fault });
        Ok(reply)
    }
}
