//! Validates a response. The checks run in order of severity: leaks, untrusted links and arguments, the stop reason,
//! tool calls, the output format, and citations.

use cuecard_compiler::{Compiled, Inputs, Manifest, Prompt, Verdict};
use cuecard_core::{
    ChatMessage, Code, Content, Diagnostic, Stop, ToolCall, format_count, format_list,
    truncate_text,
};
use cuecard_guard::{
    LeakCheck, LeakKind, LinkFilter, ProvenanceCheck, ProvenancePolicy, TextFormat, UntrustedValue,
};
use cuecard_providers::Completion;
use cuecard_wire::ToolChoice;
use serde_json::Value;

use super::citations::{self, Citation};
use super::provenance;
use crate::cache::Cache;
use crate::config::Toolbox;
use crate::json::{self, Schema, output_schema};

/// How much of a model's text an error message may quote.
const QUOTED_BYTES: usize = 200;

/// Checks the responses to one request.
pub(crate) struct ResponseChecker<'a> {
    pub(super) prompt: &'a Prompt,
    pub(crate) compiled: &'a Compiled,
    pub(super) leaks: LeakCheck,
    pub(super) provenance: ProvenanceCheck<'a>,
    /// The functions of the tool loop, if there is one.
    toolbox: Option<&'a Toolbox>,
    /// Warnings about the request that the caller should see with every response.
    warnings: Vec<Diagnostic>,
    output_schema: Option<Schema>,
    /// The argument schema of each tool in the request, in the same order.
    tool_schemas: Vec<Option<Schema>>,
}

/// A response with its masked values restored, and the results of its checks. The undocumented fields become
/// those of [`Reply`](super::Reply).
pub(crate) struct CheckedResponse {
    pub(crate) text: String,
    pub(crate) message: ChatMessage,
    pub(crate) output: Option<Value>,
    pub(crate) citations: Vec<Citation>,
    pub(crate) unsent_citations: Vec<String>,
    pub(crate) warnings: Vec<Diagnostic>,
    /// Why the response cannot be used, if a check failed.
    pub(crate) error: Option<Diagnostic>,
    /// If the output format check failed, the description to send to the model in a repair request.
    pub(crate) violation: Option<String>,
    /// The result of checking each tool call.
    pub(crate) call_checks: Vec<CallCheck>,
    /// The untrusted links and arguments.
    pub(crate) findings: Vec<UntrustedValue>,
}

/// The result of checking one tool call.
pub(crate) struct CallCheck {
    /// What is wrong with the call, if anything. In a tool loop, the model is told and may try again.
    pub(crate) problem: Option<String>,
    /// The arguments that came only from untrusted text.
    pub(crate) untrusted: Vec<UntrustedValue>,
}

impl CheckedResponse {
    /// Marks the response as not being in the output format.
    pub(crate) fn fail_format(&mut self, problem: String) {
        self.error = Some(Diagnostic::error(
            Code::ReplyFormat,
            format!("the reply is not in the output format: {problem}"),
        ));
        self.output = None;
        self.violation = Some(problem);
    }
}

impl<'a> ResponseChecker<'a> {
    /// Compiles the schemas. Call this before sending the request, so that an invalid schema costs no tokens.
    pub(crate) fn new(
        prompt: &'a Prompt,
        inputs: &'a Inputs,
        toolbox: Option<&'a Toolbox>,
        compiled: &'a Compiled,
        policy: &'a ProvenancePolicy,
        cache: &Cache,
    ) -> Result<Self, Diagnostic> {
        let output_schema = output_schema(prompt, cache)?;
        let tool_schemas = compiled.request.tools().map(|tool| {
            tool.parameters()
                .map(|schema| Schema::new(schema, &format!("the tool `{}`", tool.name()), cache))
                .transpose()
        });
        let tool_schemas = tool_schemas.collect::<Result<_, _>>()?;
        Ok(Self {
            prompt,
            compiled,
            leaks: compiled.leak_check(),
            provenance: provenance::check_for(prompt, inputs, toolbox, compiled, policy),
            toolbox,
            warnings: provenance::check_marks(policy.sensitive_tools(), prompt, compiled)?,
            output_schema,
            tool_schemas,
        })
    }

    /// Returns a filter for the links in a response's text.
    pub(super) fn link_filter(&self) -> LinkFilter<'_> {
        let format =
            if self.prompt.json_output().is_some() { TextFormat::Json } else { TextFormat::Prose };
        LinkFilter::new(&self.provenance, self.prompt.locale().link_removed(), format)
    }

    /// Checks `completion`. It may cite items from its own request or from the requests of the chain's `steps`.
    ///
    /// A leak or a blocked link returns an error, so that none of the response is exposed. Any other failed check is reported in
    /// [`CheckedResponse::error`].
    pub(crate) fn check(
        &self,
        completion: &Completion,
        steps: &[Manifest],
    ) -> Result<CheckedResponse, Diagnostic> {
        let raw_message = &completion.message;
        let raw_text = raw_message.texts().next().unwrap_or_default();
        let mut warnings = self.check_leaks(raw_text, &raw_message.tool_calls)?;
        warnings.extend_from_slice(&self.warnings);
        let expects_json = self.prompt.json_output().is_some();
        let mut link_filter = self.link_filter();
        let raw_text = &*link_filter.push(raw_text, true);
        let links = link_filter.findings().to_vec();
        if let Some(blocked) = links.iter().find(|link| link.is_blocked()) {
            return Err(blocked.to_error());
        }

        let span = if expects_json { json::json_span(raw_text) } else { 0..raw_text.len() };
        // The JSON is restored separately from the text around it, such as a code fence, so that it can be parsed.
        let [before, inner, after] = [0..span.start, span.clone(), span.end..raw_text.len()]
            .map(|part| self.compiled.restore_text(&raw_text[part]));
        let text = [&*before, &inner, &after].concat();
        let without_text = self
            .compiled
            .restore(&ChatMessage { content: None, ..raw_message.clone() })
            .map_err(|error| error.first().clone())?;
        let mut message = ChatMessage {
            content: raw_message.content.as_ref().map(|_| Content::Text(text.clone())),
            ..without_text
        };
        self.compiled.masks().record_restored(&mut message);
        let manifests = Vec::from_iter([&self.compiled.manifest].into_iter().chain(steps));
        let (citations, unsent_citations) = citations::resolve(raw_text, &manifests);
        let calls = raw_message.tool_calls.iter().zip(&message.tool_calls);
        let call_checks = Vec::from_iter(calls.map(|(raw, restored)| CallCheck {
            problem: self.check_tool_call(raw, restored).err(),
            untrusted: self.provenance.check_call(
                &raw.function.name,
                &restored.function.arguments,
                &raw.function.arguments,
            ),
        }));
        let untrusted_arguments = call_checks.iter().flat_map(|check| check.untrusted.clone());
        let findings = Vec::from_iter(links.into_iter().chain(untrusted_arguments));
        let blocked = self.blocked_argument(&message.tool_calls, &call_checks);
        let reported = findings.iter().filter(|finding| Some(*finding) != blocked);
        warnings.extend(reported.map(UntrustedValue::to_warning));
        let call_error = || {
            let (call, problem) = raw_message
                .tool_calls
                .iter()
                .zip(&call_checks)
                .find_map(|(call, check)| Some((call, check.problem.as_ref()?)))?;
            let message = format!(
                "the model calls `{}`{problem}",
                truncate_text(&call.function.name, QUOTED_BYTES)
            );
            (!self.prompt.is_tool_loop()).then(|| Diagnostic::error(Code::ReplyToolCall, message))
        };
        let error = blocked
            .map(UntrustedValue::to_error)
            .or_else(|| self.check_stop_reason(completion, raw_text))
            .or_else(|| self.check_tool_choice(raw_message))
            .or_else(call_error);
        let mut checked = CheckedResponse {
            text,
            message,
            output: None,
            citations,
            unsent_citations,
            warnings,
            error,
            violation: None,
            call_checks,
            findings,
        };
        if checked.error.is_none() && raw_message.tool_calls.is_empty() && expects_json {
            match parse_and_validate(&inner, &raw_text[span], self.output_schema.as_ref()) {
                Ok(value) => checked.output = Some(json::with_exact_numbers(&inner, value)),
                Err(problem) => checked.fail_format(problem),
            }
        }
        self.check_citations(&mut checked);
        Ok(checked)
    }

    /// Returns an argument that the policy blocks, unless the tool loop will ask for approval of its call.
    fn blocked_argument<'c>(
        &self,
        calls: &[ToolCall],
        checks: &'c [CallCheck],
    ) -> Option<&'c UntrustedValue> {
        let asks = |toolbox: &Toolbox| {
            toolbox.approver.is_some()
                && toolbox.answers_all(calls, checks.iter().map(|check| check.problem.is_some()))
        };
        if self.toolbox.is_some_and(asks) {
            return None;
        }
        checks.iter().flat_map(|check| &check.untrusted).find(|value| value.is_blocked())
    }

    /// Checks the text and the tool call arguments for leaks. Returns the allowed leaks as warnings.
    fn check_leaks(
        &self,
        text: &str,
        tool_calls: &[ToolCall],
    ) -> Result<Vec<Diagnostic>, Diagnostic> {
        let arguments = tool_calls.iter().map(|call| call.function.arguments.as_str());
        let parts: Vec<_> = [text].into_iter().chain(arguments).collect();
        let mut warnings = Vec::new();
        for leak in self.leaks.leaks(&parts.join("\n")) {
            let diagnostic = self.leak_diagnostic(leak.kind);
            if diagnostic.is_error() {
                return Err(diagnostic);
            }
            warnings.push(diagnostic);
        }
        Ok(warnings)
    }

    /// Describes a leak of this `kind`. It is an error, unless the prompt allows it.
    pub(super) fn leak_diagnostic(&self, kind: LeakKind) -> Diagnostic {
        let repeats_system_text = "the reply repeats much of the system text";
        match (kind, self.prompt.reply_rules().system_leak) {
            (LeakKind::Secret, _) => {
                Diagnostic::error(Code::ReplyLeak, "the reply contains a secret, and is withheld")
                    .hint("keep secrets out of the system text")
            }
            (LeakKind::SystemPrompt, Verdict::Warn) => {
                Diagnostic::warning(Code::ReplyLeak, repeats_system_text)
            }
            (LeakKind::SystemPrompt, Verdict::Refuse) => {
                let message = format!("{repeats_system_text}, and is withheld");
                let hint = "if that text is there to be quoted, set `reply: {system_leak: warn}` in the prompt";
                Diagnostic::error(Code::ReplyLeak, message).hint(hint)
            }
        }
    }

    /// Returns an error if the response stopped early or is empty.
    fn check_stop_reason(
        &self,
        Completion { message, stop, reason, usage, .. }: &Completion,
        text: &str,
    ) -> Option<Diagnostic> {
        let reason = reason.as_deref().unwrap_or_default();
        let is_blank = text.trim().is_empty();
        Some(match stop {
            Stop::Length => {
                let cap = self
                    .compiled
                    .request
                    .max_output_tokens()
                    .map(|cap| format!(", with a cap of {} tokens", format_count(cap)));
                let has_reasoning = message.provider_data.is_some()
                    || usage.is_some_and(|usage| usage.reasoning_tokens > 0);
                let detail = if is_blank && has_reasoning {
                    "while the model was still reasoning"
                } else {
                    "and is incomplete"
                };
                let message = format!(
                    "the reply was cut off at its length limit (`{reason}`{}) {detail}",
                    cap.unwrap_or_default()
                );
                Diagnostic::error(Code::ReplyLength, message)
                    .hint("raise `reserve`, or ask for a shorter reply")
            }
            Stop::Declined | Stop::Refusal => {
                let detail = if is_blank {
                    format!("`{reason}`")
                } else {
                    truncate_text(text, QUOTED_BYTES)
                };
                Diagnostic::error(
                    Code::ReplyRefusal,
                    format!("the model or the provider's filter refused to answer: {detail}"),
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

    /// Returns an error if the response does not follow `tool_choice`, which some servers ignore.
    fn check_tool_choice(&self, raw: &ChatMessage) -> Option<Diagnostic> {
        let is_called = |name: &str| raw.tool_calls.iter().any(|call| call.function.name == name);
        let violates_choice = match self.compiled.request.tool_choice() {
            Some(ToolChoice::Named(name)) => !is_called(name),
            Some(ToolChoice::Required) => raw.tool_calls.is_empty(),
            Some(ToolChoice::None) => !raw.tool_calls.is_empty(),
            Some(ToolChoice::Auto) | None => false,
        };
        violates_choice.then(|| {
            Diagnostic::error(Code::ReplyToolCall, "the reply does not follow `tool_choice`")
        })
    }

    /// Checks that the call names a tool of the request, and that its arguments match that tool's schema. An error
    /// continues a sentence that ends with the tool's name.
    fn check_tool_call(&self, raw: &ToolCall, restored: &ToolCall) -> Result<(), String> {
        let Some(index) =
            self.compiled.request.tools().position(|tool| tool.name() == raw.function.name)
        else {
            return Err(", which is not among the tools that were sent".to_owned());
        };
        let schema = &self.tool_schemas[index];
        let arguments = &restored.function.arguments;
        match parse_and_validate(arguments, &raw.function.arguments, schema.as_ref()) {
            Ok(Value::Object(_)) => Ok(()),
            Ok(_) => Err(" with arguments that are not an object".to_owned()),
            Err(problem) => Err(format!(" with wrong arguments: {problem}")),
        }
    }

    /// Reports citations of items that were not sent, as a warning or an error according to the prompt.
    fn check_citations(&self, checked: &mut CheckedResponse) {
        if checked.unsent_citations.is_empty() || checked.error.is_some() {
            return;
        }
        let message = format!(
            "the reply cites what was not sent: {}",
            format_list(&checked.unsent_citations)
        );
        match self.prompt.reply_rules().unsent_citation {
            Verdict::Warn => {
                checked.warnings.push(Diagnostic::warning(Code::ReplyCitation, message));
            }
            Verdict::Refuse => {
                checked.error = Some(Diagnostic::error(Code::ReplyCitation, message));
            }
        }
    }
}

/// Parses `restored` as JSON and validates it against `schema`. Without a schema, it must be an object.
///
/// The error describes the problem. It quotes `raw`, the text before masked values were restored.
fn parse_and_validate(restored: &str, raw: &str, schema: Option<&Schema>) -> Result<Value, String> {
    let value: Value =
        serde_json::from_str(restored).map_err(|error| format!("it is not JSON ({error})"))?;
    let violation = match schema {
        Some(schema) => schema.violation(&value, raw),
        None => (!value.is_object()).then(|| "it is not a JSON object".to_owned()),
    };
    violation.map_or(Ok(value), Err)
}
