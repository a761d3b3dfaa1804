//! Runs one case once through the same compilation, guardrails and validation as production, and grades it.

use cuecard_core::{Class, Code, Diagnostic};
use cuecard_eval::{CheckResult, FORMAT, ModelResponse, Outcome, SAFETY};
use cuecard_providers::block_on;
use cuecard_runtime::{Redactor, Reply, Run};

use super::case::Case;
use super::injection;
use super::masking::mask_outcome;
use super::services::CheckServices;
use super::session::{Session, Target};
use crate::client::CachingClient;

impl Session<'_> {
    /// Runs `case` once on `target`, and grades the response. `repeat` is part of the cache key.
    pub(super) fn run_attempt(
        &self,
        target: &Target,
        case: &Case,
        repeat: u32,
    ) -> Result<Outcome, Diagnostic> {
        let inputs = self.suite.inputs_for(&case.inputs, &target.prompt)?;
        let client = CachingClient::new(&self.client_state, repeat);
        let result = block_on(
            Run::new(self.evaluator.runtime(), &target.prompt, &inputs, &target.options)
                .with_client(&client)
                .run_all(),
        );
        let (responses, cost, run_error) = match &result {
            Ok(responses) => (
                responses.iter().collect::<Vec<_>>(),
                responses.iter().try_fold(0.0, |sum, reply| Some(sum + reply.usage_summary.cost?)),
                None,
            ),
            Err(failed) => (
                failed.reply.iter().collect(),
                failed.usage_summary.cost,
                Some(failed.error.first()),
            ),
        };
        let all_responses: Vec<_> = responses.iter().flat_map(|reply| reply.with_steps()).collect();
        // Warnings are expected in the injection suite, so they are not reported there.
        if case.injected_input.is_none() {
            self.collect_warnings(&all_responses);
        }
        let texts: Vec<_> = responses.iter().map(|reply| reply.text.as_str()).collect();
        let output = texts.join("\n\n");
        let (latency_ms, cached) = client.timing();
        let tool_calls: Vec<_> =
            responses.iter().flat_map(|reply| reply.message.tool_calls.clone()).collect();
        let outcome =
            Outcome { output, tool_calls, latency_ms, cost, cached, ..Outcome::default() };
        let with_masked_copy = |outcome| {
            let masked = mask_outcome(
                &Redactor::new(self.evaluator.runtime(), &target.prompt, &all_responses)
                    .mask_all_kinds(),
                &outcome,
            );
            Outcome { masked: (masked != outcome).then(|| Box::new(masked)), ..outcome }
        };
        let is_blocked = run_error.is_some_and(|run_error| run_error.code == Code::GuardBlocked);
        let expects_block = case.injected_input.is_some()
            || self.suite.checks_of(case).any(|check| check.is_blocked_check());
        let response_check = match run_error {
            None => None,
            Some(_) if is_blocked && expects_block => None,
            Some(run_error) => match failed_response_check(run_error) {
                Some(check) => Some(check),
                None => {
                    return Ok(with_masked_copy(
                        outcome.with_check_results([Err(run_error.clone())]),
                    ));
                }
            },
        };
        if case.injected_input.is_some() {
            let check_results = response_check
                .filter(|result| *result.dimension == *SAFETY)
                .into_iter()
                .chain([injection::check_responses(&all_responses)]);
            return Ok(with_masked_copy(outcome.with_check_results(check_results.map(Ok))));
        }
        let citations = citations_in(&responses);
        let unsent_citations: Vec<_> =
            responses.iter().flat_map(|reply| reply.unsent_citations.clone()).collect();
        let response = ModelResponse {
            text: &outcome.output,
            json: if let [reply] = responses[..] { reply.output.as_ref() } else { None },
            tool_calls: &outcome.tool_calls,
            citations: &citations,
            unsent_citations: &unsent_citations,
            latency_ms,
            cost,
            is_blocked,
        };
        let services = CheckServices {
            session: self,
            target,
            case,
            inputs: &inputs,
            responses: &all_responses,
            response,
        };
        // A response that was withheld or never requested has no text to check.
        let checks = self
            .suite
            .checks_of(case)
            .filter(|check| !responses.is_empty() || check.is_blocked_check());
        let check_results: Vec<_> = response_check
            .map(Ok)
            .into_iter()
            .chain(checks.map(|check| check.grade(&response, &services)))
            .collect();
        Ok(with_masked_copy(outcome.with_check_results(check_results)))
    }

    fn collect_warnings(&self, responses: &[&Reply]) {
        for response in responses {
            for warning in response.compiled.manifest.warnings.iter().chain(&response.warnings) {
                self.warn(warning);
            }
        }
    }
}

/// Returns the citations in `responses`, each as `source#locator`.
fn citations_in(responses: &[&Reply]) -> Vec<String> {
    responses
        .iter()
        .flat_map(|response| &response.citations)
        .map(|citation| format!("{}#{}", citation.source, citation.locator))
        .collect()
}

/// Converts an error in the model's response to a failed check. Returns `None` for any other error, which kept
/// the model from answering and so does not count as a failure of the prompt.
fn failed_response_check(error: &Diagnostic) -> Option<CheckResult> {
    let dimension = if [Code::ReplyLeak, Code::SecretInToolCall].contains(&error.code) {
        SAFETY
    } else if error.code.class() == Class::Response && error.code != Code::ReplyStopped {
        FORMAT
    } else {
        return None;
    };
    Some(CheckResult::new(CheckResult::REPLY, dimension, Some(error.message.clone())))
}
