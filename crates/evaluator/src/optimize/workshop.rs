//! The search's prompt and models: tries drafts, asks for rewrites, and makes examples of cases.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cuecard_compiler::{Inputs, Prompt, Retrieved, as_template};
use cuecard_core::{Code, Diagnostic, Error, ErrorKind, Message, Role, truncate_text};
use cuecard_eval::{Draft, Example, Optimizer, Outcome, accept_rewrite, kept_rules};
use cuecard_guard::{Channel, Level};
use cuecard_runtime::{Redactor, Result};
use serde_json::{Map, Value, json};

use super::source::Source;
use crate::eval::{Case, Session, Subject};
use crate::tap::Tap;

/// A rewriter that reads more failures than these learns the cases, and not the task.
const FAILURES: usize = 6;
const FAILURE_BYTES: usize = 800;

/// A longer example costs every later call more than it is likely to bring.
const EXAMPLE_BYTES: usize = 2000;

pub(super) struct Bench<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) source: &'a Source,
    pub(super) start: &'a Subject,
    /// The model that rewrites.
    pub(super) rewriter: String,
    pub(super) problems: &'a [String],
    /// The calls that the search may make, which leaves the gate its own.
    pub(super) most_calls: usize,
    /// How many of them one try takes.
    pub(super) calls_a_try: usize,
    /// How many rewrites were asked for, which keeps the cache from giving one twice.
    pub(super) rewrites: u32,
    /// The prompt without its closing safety rules, whose last turn an example imitates.
    pub(super) plain: Prompt,
}

impl Bench<'_> {
    pub(super) fn subject(&self, reference: &str, prompt: Prompt) -> Subject {
        Subject {
            reference: reference.to_owned(),
            prompt: Arc::new(prompt),
            model: self.start.model.clone(),
            options: self.start.options.clone(),
        }
    }

    fn can_pay(&self, calls: usize) -> bool {
        self.session.board.calls.load(Relaxed) + calls <= self.most_calls
    }

    fn inputs(&self, case: &Case) -> Result<Inputs, Diagnostic> {
        self.session.suite.fitted(&case.inputs, &self.source.prompt)
    }

    /// With all personal data masked: the rewriter may be another provider's, and may copy it into the prompt.
    fn failure(&self, (index, outcome): &(usize, Outcome)) -> Result<Retrieved> {
        let (case, redactor) = (
            self.session.suite.case(*index)?,
            Redactor::new(self.session.evaluator.runtime(), &self.source.prompt, &[])
                .of_everything(),
        );
        let given = redactor.json(self.inputs(&case)?.to_json().into()).to_string();
        let [given, said, why] =
            [given, redactor.text(&outcome.said()), redactor.text(&outcome.reasons().join("; "))]
                .map(|text| truncate_text(&text, FAILURE_BYTES));
        Ok(Retrieved::new(
            "failures",
            format!("The model was given: {given}\nIt replied: {said}\nThat failed: {why}"),
        ))
    }

    /// The last turn of the request for `inputs`, if that holds all in which it differs from another's.
    fn turn(&self, inputs: &Inputs, shared: &Map<String, Value>) -> Option<String> {
        let own = Vec::from_iter(
            inputs.to_json().into_iter().filter(|(name, value)| shared.get(name) != Some(value)),
        );
        let texts = own
            .iter()
            .map(|(name, value)| Some((name, value.as_str()?)))
            .collect::<Option<Vec<_>>>()
            .filter(|texts| !texts.is_empty())?;
        let compiled = self
            .session
            .evaluator
            .runtime()
            .compile(&self.plain, inputs, &self.start.options)
            .ok()?;
        let last = compiled
            .request
            .messages
            .last()
            .filter(|last| last.role == Role::User)
            .into_iter()
            .flat_map(Message::texts)
            .collect::<String>();
        let is_whole =
            last.len() <= EXAMPLE_BYTES && texts.iter().all(|(_, text)| last.contains(text));
        // Else the same instructions or documents would be in every example.
        let own_bytes: usize = texts.iter().map(|(_, text)| text.len()).sum();
        Some(if is_whole && last.len() <= own_bytes + 300 {
            last
        } else {
            Vec::from_iter(texts.iter().map(|(name, text)| format!("{name}: {text}"))).join("\n")
        })
    }
}

impl Optimizer for Bench<'_> {
    type Error = Error;

    fn try_on(&mut self, draft: &Draft, cases: &[usize]) -> Result<Option<Vec<Outcome>>> {
        if !self.can_pay(cases.len() * self.calls_a_try) {
            return Ok(None);
        }
        let subject = self.subject("a candidate", self.source.load(draft)?);
        let outcomes = self.session.try_all(&[&subject], cases, 0..1)?;
        let errors = || outcomes.iter().filter_map(|outcome| outcome.error.as_deref());
        // Nothing can be learnt, and every later candidate would seem better. One that does not fit is only bad.
        let is_hopeless = errors().count() == cases.len()
            && (*draft == self.source.start() || errors().all(|error| error.is_from_provider()));
        match errors().next() {
            _ if errors().any(|error| error.code == Code::BudgetSpent.as_str()) => Ok(None),
            Some(first) if is_hopeless => {
                let code = if first.is_from_provider() {
                    Code::ProviderUnavailable
                } else {
                    Code::InvalidSuite
                };
                Err(Diagnostic {
                    hint: first.hint.clone(),
                    ..Diagnostic::error(
                        code,
                        format!("every case ended in an error: {}", first.message),
                    )
                }
                .into())
            }
            _ => Ok(Some(outcomes)),
        }
    }

    fn rewrite(
        &mut self,
        draft: &Draft,
        index: usize,
        failures: &[(usize, Outcome)],
    ) -> Result<Result<String, String>> {
        if !self.can_pay(1) {
            return Ok(Err("the budget ran out".into()));
        }
        let (old, own) = (
            &draft.texts[index],
            self.source.load(&Draft { examples: Vec::new(), ..draft.clone() })?,
        );
        let format = own.json_output().map(|schema| {
            format!("The reply must be JSON. {}", schema.map(Value::to_string).unwrap_or_default())
        });
        let rest = own
            .own_texts()
            .into_iter()
            .filter(|text| text.trim() != old.trim())
            .map(str::to_owned)
            .chain(format);
        let inputs = Inputs::new()
            .set("text", old.trim())
            .set("rest", Vec::from_iter(rest))
            .set("rules", kept_rules(old))
            .set("problems", json!(self.problems))
            .chunks(
                "failures",
                failures
                    .iter()
                    .take(FAILURES)
                    .map(|failure| self.failure(failure))
                    .collect::<Result<Vec<_>>>()?,
            );
        let meta_prompt = self
            .session
            .evaluator
            .runtime()
            .parse("rewriter.yaml", include_str!("rewriter.yaml"))?;
        self.rewrites += 1;
        let reply = match self.session.ask(
            &meta_prompt,
            &inputs,
            &self.rewriter,
            &Tap::new(&self.session.board, self.rewrites),
        ) {
            Ok(reply) => reply,
            Err(failed) if failed.error.kind() == ErrorKind::Failed => return Err(failed.error),
            Err(failed) => return Ok(Err(failed.error.first().message.clone())),
        };
        Ok(accept_rewrite(old, &reply.text).and_then(|text| {
            let mut draft = draft.clone();
            draft.texts[index].clone_from(&text);
            self.source.load(&draft).map_err(|refusal| refusal.first().message.clone())?;
            // A failing case may have held an attack, which the rewrite would make the author's own words.
            let is_suspect = |text: &str| {
                self.session.evaluator.runtime().scan(text, Channel::Typed).level == Level::Critical
            };
            if is_suspect(&text) && !is_suspect(old) {
                Err("it holds a forged turn".into())
            } else {
                Ok(text)
            }
        }))
    }

    fn example(&mut self, index: usize, passed: Option<&str>) -> Option<Example> {
        let (suite, evaluator) = (self.session.suite, self.session.evaluator);
        let (case, other) = (suite.case(index).ok()?, suite.case((index + 1) % suite.len()).ok()?);
        let is_usable = |answer: &String| {
            self.source.prompt.json_output().is_none()
                || serde_json::from_str::<Map<String, Value>>(answer).is_ok()
        };
        let assistant = case
            .answer()
            .filter(is_usable)
            .or(passed.map(str::to_owned))
            .filter(|answer| !answer.trim().is_empty())?;
        let inputs = self.inputs(&case).ok()?;
        let user = self.turn(&inputs, &self.inputs(&other).ok()?.to_json())?;
        // An example becomes the author's own text, which is never scanned or masked again.
        let (redactor, given) = (
            Redactor::new(evaluator.runtime(), &self.source.prompt, &[]).of_everything(),
            json!([inputs.to_json(), assistant]),
        );
        let is_harmless = |text: &str| {
            evaluator.runtime().scan(text, Channel::Typed).findings.is_empty()
                && !text.contains("<|")
        };
        let is_clean = redactor.json(given.clone()) == given
            && given[0]
                .as_object()?
                .values()
                .chain([&given[1]])
                .filter_map(Value::as_str)
                .all(is_harmless);
        let example =
            Example { user: as_template(&user)?, assistant: as_template(assistant.trim())? };
        Some(example).filter(|_| is_clean && user.len() + assistant.len() <= EXAMPLE_BYTES)
    }
}
