//! The checks that every reply goes through, in the order in which their faults matter.

use cuecard_compiler::{Compiled, Manifest, Prompt, Verdict};
use cuecard_core::{
    Code, Content, Diagnostic, Message, Stop, ToolCall, format_count, format_list, truncate_text,
};
use cuecard_guard::{LeakCheck, LeakKind};
use cuecard_providers::Completion;
use serde_json::Value;

use super::citations::{
    Citation, {self},
};
use super::json::{
    Schema, {self},
};
use crate::cache::Cache;

const QUOTED_BYTES: usize = 200;

/// What the replies to one request are held to.
pub(crate) struct Checks<'a> {
    pub prompt: &'a Prompt,
    pub(super) compiled: &'a Compiled,
    pub(super) leaks: LeakCheck,
    output: Option<Schema>,
    /// For each tool of the request.
    arguments: Vec<Option<Schema>>,
}

/// A reply with its masked values restored, and what the checks found.
pub(crate) struct Judged {
    pub(crate) text: String,
    pub(crate) message: Message,
    pub(crate) output: Option<Value>,
    pub(crate) citations: Vec<Citation>,
    pub(crate) unsent_citations: Vec<String>,
    pub(crate) warnings: Vec<Diagnostic>,
    /// Why it cannot be used.
    pub(crate) fault: Option<Diagnostic>,
    /// If that is its format, what a repair must mend.
    pub(crate) violation: Option<String>,
}

fn output_schema(prompt: &Prompt, cache: &Cache) -> Result<Option<Schema>, Diagnostic> {
    prompt
        .json_output()
        .flatten()
        .map(|schema| Schema::new(schema, "`output_format`", cache))
        .transpose()
}

/// Refuses an output schema that no reply could be checked against.
pub(crate) fn check_schema(prompt: &Prompt, cache: &Cache) -> Result<(), Diagnostic> {
    output_schema(prompt, cache).map(drop)
}

impl<'a> Checks<'a> {
    /// Made before the call, so that a schema which is not valid costs nothing.
    pub fn new(
        prompt: &'a Prompt,
        compiled: &'a Compiled,
        cache: &Cache,
    ) -> Result<Self, Diagnostic> {
        let arguments = compiled.request.tools.iter().map(|tool| {
            let schema = tool.function().get("parameters").filter(|schema| !schema.is_null());
            schema
                .map(|schema| Schema::new(schema, &format!("the tool `{}`", tool.name()), cache))
                .transpose()
        });
        let (output, arguments) =
            (output_schema(prompt, cache)?, arguments.collect::<Result<_, _>>()?);
        Ok(Self { prompt, compiled, leaks: compiled.leak_check(), output, arguments })
    }

    /// Judges `completion`, which may also cite what the `steps` of its chain were sent. One that leaks
    /// is an error, and nothing of it is given.
    pub(crate) fn judge(
        &self,
        completion: &Completion,
        steps: &[&Manifest],
    ) -> Result<Judged, Diagnostic> {
        let (said, written) =
            (&completion.message, completion.message.texts().next().unwrap_or_default());
        let arguments = said.tool_calls.iter().map(|call| call.function.arguments.as_str());
        let leaks = self
            .leaks
            .leaks(&[written].into_iter().chain(arguments).collect::<Vec<_>>().join("\n"));
        let leaks = leaks.into_iter().map(|leak| self.leak(leak.kind));
        let warnings = leaks
            .map(|leak| if leak.is_error() { Err(leak) } else { Ok(leak) })
            .collect::<Result<_, _>>()?;

        let span = if self.prompt.json_output().is_some() {
            json::span(written)
        } else {
            0..written.len()
        };
        let [before, inner, after] = [0..span.start, span.clone(), span.end..written.len()]
            .map(|part| self.compiled.restore_text(&written[part]));
        let text = [&*before, &inner, &after].concat();
        let calls = self
            .compiled
            .restore(&Message { content: None, ..said.clone() })
            .map_err(|error| error.first().clone())?;
        let mut message = Message {
            content: said.content.as_ref().map(|_| Content::Text(text.clone())),
            ..calls
        };
        self.compiled.masks().note(&mut message);
        let (citations, unsent_citations) =
            citations::resolve(written, &[&[&self.compiled.manifest], steps].concat());
        let mut fault =
            self.ending(completion, written).or_else(|| self.calls(said, &message).err());
        let (mut output, mut violation) = (None, None);
        if fault.is_none() && said.tool_calls.is_empty() && self.prompt.json_output().is_some() {
            match parsed(&inner, &written[span], self.output.as_ref()) {
                Ok(value) => output = Some(json::with_exact_numbers(&inner, value)),
                Err(what) => {
                    fault = Some(Diagnostic::error(
                        Code::ReplyFormat,
                        format!("the reply is not in the output format: {what}"),
                    ));
                    violation = Some(what);
                }
            }
        }
        let mut judged = Judged {
            text,
            message,
            output,
            citations,
            unsent_citations,
            warnings,
            fault,
            violation,
        };
        self.weigh_citations(&mut judged);
        Ok(judged)
    }

    /// What is said of a leak of this `kind`: an error, unless the prompt allows it.
    pub(super) fn leak(&self, kind: LeakKind) -> Diagnostic {
        let repeats = "the reply repeats much of the system text";
        match (kind, self.prompt.reply_rules().system_leak) {
            (LeakKind::Secret, _) => Diagnostic::error(Code::ReplyLeak, "the reply holds a secret, and is withheld")
                .hint("keep secrets out of the system text"),
            (LeakKind::SystemPrompt, Verdict::Warn) => Diagnostic::warning(Code::ReplyLeak, repeats),
            (LeakKind::SystemPrompt, Verdict::Refuse) => Diagnostic::error(Code::ReplyLeak, format!("{repeats}, and is withheld"))
                .hint("if that text is there to be quoted, set `reply: {system_leak: warn}` in the prompt"),
        }
    }

    /// The fault of a reply that ends early, or says nothing.
    fn ending(
        &self,
        Completion { message, stop, reason, usage }: &Completion,
        written: &str,
    ) -> Option<Diagnostic> {
        let (reason, is_blank) = (reason.as_deref().unwrap_or_default(), written.trim().is_empty());
        Some(match stop {
            Stop::Length => {
                let cap = self
                    .compiled
                    .request
                    .cap()
                    .map(|cap| format!(", with a cap of {} tokens", format_count(cap)));
                let has_thought = message.provider_data.is_some()
                    || usage.is_some_and(|usage| usage.reasoning_tokens > 0);
                let what = if is_blank && has_thought {
                    "while the model was still reasoning"
                } else {
                    "and is incomplete"
                };
                let message = format!(
                    "the reply was cut off at its length limit (`{reason}`{}) {what}",
                    cap.unwrap_or_default()
                );
                Diagnostic::error(Code::ReplyLength, message)
                    .hint("raise `reserve`, or ask for a shorter reply")
            }
            Stop::Declined | Stop::Refusal => {
                let why = if is_blank {
                    format!("`{reason}`")
                } else {
                    truncate_text(written, QUOTED_BYTES)
                };
                Diagnostic::error(
                    Code::ReplyRefusal,
                    format!("the model or the provider's filter refused to answer: {why}"),
                )
            }
            Stop::Other(reason) => Diagnostic::error(
                Code::ReplyStopped,
                format!(
                    "the provider stopped the reply early: {}",
                    truncate_text(reason, QUOTED_BYTES)
                ),
            ),
            Stop::End if is_blank => Diagnostic::error(
                Code::ReplyEmpty,
                "the reply is empty: it has no text and no tool call",
            ),
            Stop::End | Stop::ToolCalls => return None,
        })
    }

    /// Holds the calls to the tools that were offered, and to `tool_choice`, which some servers ignore.
    fn calls(&self, written: &Message, restored: &Message) -> Result<(), Diagnostic> {
        let request = &self.compiled.request;
        let choice =
            request.fields.get("tool_choice").map(|choice| choice.get("type").unwrap_or(choice));
        let is_called =
            |name: &str| written.tool_calls.iter().any(|call| call.function.name == name);
        let disobeyed = match (request.chosen_tool(), choice.and_then(Value::as_str)) {
            (Some(name), _) => !is_called(name),
            (None, Some("required" | "any")) => written.tool_calls.is_empty(),
            (None, mode) => mode == Some("none") && !written.tool_calls.is_empty(),
        };
        if disobeyed {
            return Err(Diagnostic::error(
                Code::ReplyToolCall,
                "the reply does not do as `tool_choice` says",
            ));
        }
        written
            .tool_calls
            .iter()
            .zip(&restored.tool_calls)
            .try_for_each(|(written, restored)| self.call(written, restored))
    }

    fn call(&self, written: &ToolCall, restored: &ToolCall) -> Result<(), Diagnostic> {
        let (name, tools) = (&written.function.name, &self.compiled.request.tools);
        let fault = |what: &str| {
            Diagnostic::error(
                Code::ReplyToolCall,
                format!("the model calls `{}`{what}", truncate_text(name, QUOTED_BYTES)),
            )
        };
        let index = tools.iter().position(|tool| tool.name() == name);
        let schema = &self.arguments
            [index.ok_or_else(|| fault(", which is not among the tools that were sent"))?];
        match parsed(&restored.function.arguments, &written.function.arguments, schema.as_ref()) {
            Ok(Value::Object(_)) => Ok(()),
            Ok(_) => Err(fault(" with arguments that are not an object")),
            Err(what) => Err(fault(&format!(" with wrong arguments: {what}"))),
        }
    }

    fn weigh_citations(&self, judged: &mut Judged) {
        if judged.unsent_citations.is_empty() || judged.fault.is_some() {
            return;
        }
        let message =
            format!("the reply cites what was not sent: {}", format_list(&judged.unsent_citations));
        match self.prompt.reply_rules().unsent_citation {
            Verdict::Warn => {
                judged.warnings.push(Diagnostic::warning(Code::ReplyCitation, message))
            }
            Verdict::Refuse => judged.fault = Some(Diagnostic::error(Code::ReplyCitation, message)),
        }
    }
}

/// The JSON in `restored` if it keeps to `schema`, or without one is an object; else what is wrong with it.
fn parsed(restored: &str, written: &str, schema: Option<&Schema>) -> Result<Value, String> {
    let value: Value =
        serde_json::from_str(restored).map_err(|error| format!("it is not JSON ({error})"))?;
    let violation = match schema {
        Some(schema) => schema.violation(&value, written),
        None => (!value.is_object()).then(|| "it is not a JSON object".to_owned()),
    };
    violation.map_or(Ok(value), Err)
}
