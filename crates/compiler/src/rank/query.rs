//! The query that a section is ranked by.

use std::borrow::Cow;
use std::sync::Arc;

use cuecard_core::conversation::Message;
use cuecard_core::{Diagnostic, Role};
use cuecard_guard::{Channel, ScanInput};

use crate::env::Environment;
use crate::guard::{GuardContext, InputScanner};
use crate::load::section::{SectionKind, SectionPlan};
use crate::template::BoundValue;

/// The values of `rank_by`, `rank_fields` and `min_score` in one call.
pub(crate) struct Query<'a> {
    /// The texts of each input.
    pub(super) inputs: Vec<Vec<Cow<'a, str>>>,
    /// The texts to embed, unless there is a `vector`.
    question: Vec<Cow<'a, str>>,
    pub(super) vector: Option<&'a Arc<[f32]>>,
    pub(super) fields: &'a [String],
    pub(super) min_score: Option<f32>,
    /// Masks the question before it is sent to the embedding model.
    question_scanner: InputScanner<'a>,
    /// Masks the section's items before they are sent to the embedding model.
    pub(super) item_scanner: InputScanner<'a>,
}

/// Returns the texts of the last `count` turns that the user wrote, newest first.
fn latest_user_texts(history: &[Message], count: usize) -> impl Iterator<Item = Cow<'_, str>> {
    let turns = history.iter().rev().filter(|turn| turn.role == Role::User).take(count);
    turns.flat_map(Message::texts).map(Cow::from)
}

impl<'a> Query<'a> {
    /// Builds the query of `plan` from the values of the call's inputs.
    pub(crate) fn new(
        plan: &'a SectionPlan,
        bound: &'a [BoundValue<'_>],
        guard_context: &'a GuardContext<'a>,
    ) -> Self {
        let inputs = || plan.rank_by.iter().map(|&input| &bound[input]);
        let is_history = |input: &&BoundValue<'_>| matches!(input, BoundValue::Messages(_));
        let mut question: Vec<_> =
            inputs().filter(|input| !is_history(input)).flat_map(BoundValue::texts).collect();
        let has_question = question.iter().any(|text| !text.trim().is_empty());
        let texts = |input: &'a BoundValue<'_>| match (input, &plan.kind) {
            // All of a history would match every one of its own turns.
            (BoundValue::Messages(history), SectionKind::History(_)) => {
                latest_user_texts(history, usize::from(!has_question)).collect()
            }
            // The latest turn may only confirm the request before it.
            (BoundValue::Messages(history), SectionKind::Tools { .. }) => {
                latest_user_texts(history, 2).collect()
            }
            _ => input.texts(),
        };
        if !has_question {
            // Only the latest turn is embedded, since a whole conversation would dilute its question.
            for input in inputs() {
                match input {
                    BoundValue::Messages(history) if plan.files().is_none() => {
                        question.extend(latest_user_texts(history, 1));
                    }
                    _ => question.extend(input.texts().pop()),
                }
            }
        }
        Self {
            inputs: inputs().map(texts).collect(),
            question,
            vector: inputs().find_map(|input| {
                if let BoundValue::Vector(vector) = input { Some(vector) } else { None }
            }),
            fields: plan.files().map_or(&[], |files| &files.rank_fields),
            min_score: plan.min_score,
            question_scanner: guard_context.scanner_for(&plan.rank_by),
            item_scanner: guard_context.scanner_for(plan.source_input().as_slice()),
        }
    }

    pub(crate) fn without_min_score(self) -> Self {
        Self { min_score: None, ..self }
    }

    pub(crate) fn has_min_score(&self) -> bool {
        self.min_score.is_some()
    }

    /// Returns whether there is nothing to rank by.
    pub(super) fn is_empty(&self) -> bool {
        self.inputs.iter().flatten().all(|text| text.trim().is_empty()) && self.vector.is_none()
    }

    /// Returns the caller's query vector, or else embeds the question with its sensitive data masked.
    pub(super) fn embedding(
        &self,
        environment: &dyn Environment,
    ) -> Result<Option<Arc<[f32]>>, Diagnostic> {
        if let Some(vector) = self.vector {
            return Ok(Some(vector.clone()));
        }
        if !environment.can_embed() {
            return Ok(None);
        }
        let redact = |text| self.question_scanner.redact(&ScanInput::new(text, Channel::User));
        let masked: Vec<_> = self.question.iter().map(|text| redact(text)).collect();
        let question = masked.join("\n");
        if question.trim().is_empty() {
            return Ok(None);
        }
        Ok(environment.embed(&[question])?.pop())
    }
}
