//! The external services that checks use: embeddings, an LLM judge, and the user's own code.

use cuecard_compiler::{Inputs, Retrieved};
use cuecard_core::{Class, Code, Diagnostic, cosine};
use cuecard_eval::{CheckOutcome, Custom, ModelResponse, Services};
use cuecard_runtime::{Redactor, Reply};
use serde_json::json;

use super::case::Case;
use super::program::run_program;
use super::session::{Session, Target};
use super::verdict::extract_verdict;
use crate::client::CachingClient;

/// Provides [`Services`] to the checks of one attempt.
pub(super) struct CheckServices<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) target: &'a Target,
    pub(super) case: &'a Case,
    pub(crate) inputs: &'a Inputs,
    /// Every response of the attempt, including those of chained steps.
    pub(super) responses: &'a [&'a Reply],
    /// The response that is being graded.
    pub(super) response: ModelResponse<'a>,
}

impl CheckServices<'_> {
    /// Masked values have been restored in the response, so they must be masked again before another model sees it.
    fn redactor(&self) -> Redactor<'_> {
        Redactor::new(self.session.evaluator.runtime(), &self.target.prompt, self.responses)
    }
}

impl Services for CheckServices<'_> {
    fn similarity(&self, expected: &str, text: &str) -> Result<f64, Diagnostic> {
        let redactor = self.redactor();
        let environment = self.session.evaluator.runtime().environment(&self.target.options, None);
        match &environment.vectors(&[redactor.text(expected), redactor.text(text)])?[..] {
            [expected, text] => cosine(expected, text),
            _ => Err(no_embeddings()),
        }
    }

    fn judge(
        &self,
        rubric: &str,
        text: &str,
        model: Option<&str>,
    ) -> Result<CheckOutcome, Diagnostic> {
        let redactor = self.redactor();
        let case_inputs = redactor.json(self.inputs.to_json().into());
        let graded = if text.is_empty() { "(no text)".to_owned() } else { redactor.text(text) };
        let fields = case_inputs.as_object().into_iter().flatten();
        let inputs = Inputs::new()
            .set("rubric", redactor.text(rubric))
            .chunks(
                "case",
                fields.map(|(name, value)| {
                    Retrieved::new(
                        name,
                        value.as_str().map_or_else(|| value.to_string(), str::to_owned),
                    )
                }),
            )
            .chunks("reply", [Retrieved::new("the reply", graded.as_str())]);
        let Session { judge_prompt, judge, client_state, .. } = self.session;
        let ask = |client| {
            let reply = self.session.run_builtin_prompt(
                judge_prompt,
                &inputs,
                model.unwrap_or(judge),
                &client,
            );
            extract_verdict(&reply.map_err(|failed| failed.error.first().clone())?, &graded)
        };
        // A response without a verdict is cached too, so retry once without the cache, which replaces it.
        let verdict = match ask(CachingClient::new(client_state, 0)) {
            Err(cause)
                if cause.code.class() == Class::Response || cause.code == Code::NoVerdict =>
            {
                ask(CachingClient::new(client_state, 0).bypassing_cache())
            }
            first => first,
        };
        CheckOutcome::try_from(&verdict.map_err(|cause| Diagnostic {
            message: format!("the judge gave no verdict: {}", cause.message),
            ..cause
        })?)
    }

    fn custom(&self, custom: &Custom, text: &str) -> Result<CheckOutcome, Diagnostic> {
        let ModelResponse { json, tool_calls, citations, latency_ms, cost, .. } = self.response;
        let input = json!({
            "id": self.case.id,
            "inputs": self.case.inputs.to_json(),
            "expected": self.case.metadata.get("expected"),
            "metadata": self.case.metadata,
            "output": text,
            "json": json,
            "tool_calls": tool_calls,
            "citations": citations,
            "latency_ms": latency_ms,
            "cost": cost,
            "prompt": self.target.reference,
            "model": self.target.model,
        });
        let (name, output) = match custom {
            Custom::Function(name) => {
                let function =
                    self.session.options.functions.get(name).ok_or_else(|| no_function(name))?;
                (name, function(&input).map_err(|error| error.to_string()))
            }
            Custom::Program(command_line) => {
                self.session
                    .evaluator
                    .runtime()
                    .settings()
                    .check_path_access(command_line[0].as_ref())?;
                (
                    &command_line[0],
                    run_program(
                        command_line,
                        &self.session.suite.dir,
                        &input,
                        &self.target.options,
                    ),
                )
            }
        };
        CheckOutcome::try_from(&output.map_err(|reason| {
            Diagnostic::error(Code::CheckFailed, format!("`{name}` gave no verdict: {reason}"))
        })?)
    }
}

pub(super) fn no_embeddings() -> Diagnostic {
    Diagnostic::error(Code::InvalidCheck, "`similar` needs a model that gives embeddings")
        .hint("set `embeddings: {model: …}` in cuecard.yaml")
}

pub(super) fn no_function(name: &str) -> Diagnostic {
    Diagnostic::error(Code::InvalidCheck, format!("no function `{name}` was given"))
        .hint("a `function` comes from Rust or Python; elsewhere, use a `program`")
}
