//! Does the model calls for the search: evaluates drafts, requests rewrites, and turns cases into few-shot examples.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cuecard_compiler::{Inputs, Prompt, Retrieved, as_template};
use cuecard_core::conversation::Message;
use cuecard_core::{Code, Diagnostic, Error, ErrorKind, Role, truncate_text};
use cuecard_eval::{Draft, Example, Optimizer, Outcome, accept_rewrite, protected_passages};
use cuecard_guard::{Channel, Level};
use cuecard_runtime::{Redactor, Result};
use serde_json::{Map, Value, json};

use super::source::EditablePrompt;
use crate::client::CachingClient;
use crate::eval::{Case, Session, Target};

/// The most failures shown to the rewriter. With more, it overfits to the cases.
const MAX_FAILURES: usize = 6;
const MAX_FAILURE_BYTES: usize = 800;

/// A longer example adds more cost to every later call than it is likely to be worth.
const MAX_EXAMPLE_BYTES: usize = 2000;
/// The most text other than its inputs that a compiled turn may have and still be used as an example.
const MAX_TEMPLATE_BYTES: usize = 300;

/// Implements [`Optimizer`] for the search by calling models through an eval session.
pub(super) struct SearchRunner<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) source: &'a EditablePrompt,
    /// The original prompt on its model.
    pub(super) start: &'a Target,
    /// The model that rewrites the prompt.
    pub(super) rewriter: String,
    pub(super) problems: &'a [String],
    /// The call limit for the search, which leaves enough of the budget for the held-out run.
    pub(super) max_calls: usize,
    /// The number of calls that one attempt makes.
    pub(super) calls_per_attempt: usize,
    /// The number of rewrites requested. It is part of the cache key, so each request gets a new rewrite.
    pub(super) rewrites: u32,
    /// The prompt without its repeated safety rules. Examples imitate this prompt's last turn.
    pub(super) example_prompt: Prompt,
}

impl SearchRunner<'_> {
    /// Returns a target that runs `prompt` with the original prompt's model and options.
    pub(super) fn target(&self, reference: &str, prompt: Prompt) -> Target {
        Target {
            reference: reference.to_owned(),
            prompt: Arc::new(prompt),
            model: self.start.model.clone(),
            options: self.start.options.clone(),
        }
    }

    fn has_budget_for(&self, calls: usize) -> bool {
        self.session.client_state.calls.load(Relaxed) + calls <= self.max_calls
    }

    fn inputs(&self, case: &Case) -> Result<Inputs, Diagnostic> {
        self.session.suite.inputs_for(&case.inputs, &self.source.prompt)
    }

    /// Describes a failed case for the rewriter. All personal data is masked, since the rewriter may belong to
    /// another provider and may copy the data into the prompt.
    fn describe_failure(&self, (index, outcome): &(usize, Outcome)) -> Result<Retrieved> {
        let case = self.session.suite.case(*index)?;
        let redactor = Redactor::new(self.session.evaluator.runtime(), &self.source.prompt, &[])
            .mask_all_kinds();
        let inputs = redactor.json(self.inputs(&case)?.to_json().into()).to_string();
        let [inputs, response, reasons] = [
            inputs,
            redactor.text(&outcome.response_text()),
            redactor.text(&outcome.reasons().join("; ")),
        ]
        .map(|text| truncate_text(&text, MAX_FAILURE_BYTES));
        Ok(Retrieved::new(
            "failures",
            format!(
                "The model was given: {inputs}\nIt replied: {response}\nThat failed: {reasons}"
            ),
        ))
    }

    /// Builds the user turn of an example from the `inputs` that differ from the `shared` ones. Uses the compiled
    /// request's last turn if it contains all of them and little else, and otherwise lists them by name.
    fn example_user_turn(&self, inputs: &Inputs, shared: &Map<String, Value>) -> Option<String> {
        let distinct: Vec<_> = inputs
            .to_json()
            .into_iter()
            .filter(|(name, value)| shared.get(name) != Some(value))
            .collect();
        let texts = distinct
            .iter()
            .map(|(name, value)| Some((name, value.as_str()?)))
            .collect::<Option<Vec<_>>>()
            .filter(|texts| !texts.is_empty())?;
        let compiled = self
            .session
            .evaluator
            .runtime()
            .compile(&self.example_prompt, inputs, &self.start.options)
            .ok()?;
        let last_turn = compiled
            .request
            .messages()
            .last()
            .filter(|last_turn| last_turn.role == Role::User)
            .into_iter()
            .flat_map(Message::texts)
            .collect::<String>();
        let contains_all_inputs = last_turn.len() <= MAX_EXAMPLE_BYTES
            && texts.iter().all(|(_, text)| last_turn.contains(text));
        // A much longer turn includes instructions or documents, which would be repeated in every example.
        let input_bytes: usize = texts.iter().map(|(_, text)| text.len()).sum();
        Some(if contains_all_inputs && last_turn.len() <= input_bytes + MAX_TEMPLATE_BYTES {
            last_turn
        } else {
            texts
                .iter()
                .map(|(name, text)| format!("{name}: {text}"))
                .collect::<Vec<_>>()
                .join("\n")
        })
    }
}

impl Optimizer for SearchRunner<'_> {
    type Error = Error;

    fn evaluate_draft(&mut self, draft: &Draft, cases: &[usize]) -> Result<Option<Vec<Outcome>>> {
        if !self.has_budget_for(cases.len() * self.calls_per_attempt) {
            return Ok(None);
        }
        let target = self.target("a candidate", self.source.load(draft)?);
        let outcomes = self.session.run_attempts(&[&target], cases, 0..1)?;
        let errors = || outcomes.iter().filter_map(|outcome| outcome.error.as_deref());
        // If every case errors, the search learns nothing and any later candidate would look better. However, a
        // candidate that merely exceeds the token budget is just a bad candidate.
        let is_fatal = errors().count() == cases.len()
            && (*draft == self.source.original_draft()
                || errors().all(|error| error.is_from_provider()));
        if errors().any(|error| error.code == Code::BudgetSpent.as_str()) {
            return Ok(None);
        }
        if is_fatal && let Some(first) = errors().next() {
            let code = if first.is_from_provider() {
                Code::ProviderUnavailable
            } else {
                Code::InvalidSuite
            };
            let error =
                Diagnostic::error(code, format!("every case ended in an error: {}", first.message));
            return Err(Diagnostic { hint: first.hint.clone(), ..error }.into());
        }
        Ok(Some(outcomes))
    }

    fn rewrite(
        &mut self,
        draft: &Draft,
        index: usize,
        failures: &[(usize, Outcome)],
    ) -> Result<Result<String, String>> {
        if !self.has_budget_for(1) {
            return Ok(Err("the budget ran out".into()));
        }
        let old = &draft.texts[index];
        let prompt = self.source.load(&Draft { examples: Vec::new(), ..draft.clone() })?;
        let format = prompt.json_output().map(|schema| {
            format!("The reply must be JSON. {}", schema.map(Value::to_string).unwrap_or_default())
        });
        let rest = prompt
            .template_sources()
            .into_iter()
            .filter(|text| text.trim() != old.trim())
            .map(str::to_owned)
            .chain(format);
        let inputs = Inputs::new()
            .set("text", old.trim())
            .set("rest", rest.collect::<Vec<_>>())
            .set("rules", protected_passages(old))
            .set("problems", json!(self.problems))
            .chunks(
                "failures",
                failures
                    .iter()
                    .take(MAX_FAILURES)
                    .map(|failure| self.describe_failure(failure))
                    .collect::<Result<Vec<_>>>()?,
            );
        let meta_prompt = self
            .session
            .evaluator
            .runtime()
            .parse("rewriter.yaml", include_str!("rewriter.yaml"))?;
        self.rewrites += 1;
        let reply = match self.session.run_builtin_prompt(
            &meta_prompt,
            &inputs,
            &self.rewriter,
            &CachingClient::new(&self.session.client_state, self.rewrites),
        ) {
            Ok(reply) => reply,
            Err(failed) if failed.error.kind() == ErrorKind::Failed => return Err(failed.error),
            Err(failed) => return Ok(Err(failed.error.first().message.clone())),
        };
        Ok(accept_rewrite(old, &reply.text).and_then(|text| {
            let mut draft = draft.clone();
            draft.texts[index].clone_from(&text);
            self.source.load(&draft).map_err(|error| error.first().message.clone())?;
            // A failing case may contain a prompt injection, which the rewrite would turn into trusted text.
            let is_suspect = |text: &str| {
                self.session.evaluator.runtime().scan(text, Channel::User).level == Level::Critical
            };
            if is_suspect(&text) && !is_suspect(old) {
                Err("it holds a forged turn".into())
            } else {
                Ok(text)
            }
        }))
    }

    fn example(&mut self, index: usize, passing_response: Option<&str>) -> Option<Example> {
        let suite = self.session.suite;
        let evaluator = self.session.evaluator;
        let case = suite.case(index).ok()?;
        // Inputs that another case shares, such as a policy, are left out of the example.
        let other = suite.case((index + 1) % suite.len()).ok()?;
        let is_usable = |answer: &String| {
            self.source.prompt.json_output().is_none()
                || serde_json::from_str::<Map<String, Value>>(answer).is_ok()
        };
        let assistant = case
            .expected_response()
            .filter(is_usable)
            .or(passing_response.map(str::to_owned))
            .filter(|answer| !answer.trim().is_empty())?;
        let inputs = self.inputs(&case).ok()?;
        let user = self.example_user_turn(&inputs, &self.inputs(&other).ok()?.to_json())?;
        // An example becomes trusted text, which is never scanned or masked again.
        let redactor =
            Redactor::new(evaluator.runtime(), &self.source.prompt, &[]).mask_all_kinds();
        let content = json!([inputs.to_json(), assistant]);
        let is_harmless = |text: &str| {
            evaluator.runtime().scan(text, Channel::User).findings.is_empty()
                && !text.contains("<|")
        };
        let has_sensitive_data = redactor.json(content.clone()) != content;
        let input_texts = content[0].as_object()?.values().filter_map(Value::as_str);
        let is_clean =
            !has_sensitive_data && input_texts.chain([assistant.as_str()]).all(is_harmless);
        let example =
            Example { user: as_template(&user)?, assistant: as_template(assistant.trim())? };
        (is_clean && user.len() + assistant.len() <= MAX_EXAMPLE_BYTES).then_some(example)
    }
}
