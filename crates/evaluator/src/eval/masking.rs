//! Masks sensitive data in an eval run before it is stored, using the guardrail policies of all its prompts.

use std::collections::HashMap;

use cuecard_compiler::Prompt;
use cuecard_core::{Diagnostic, format_list};
use cuecard_eval::{
    ACCURACY, Candidate, CaseResult, Column, FORMAT, Notice, Outcome, RunSummary, SAFETY,
};
use cuecard_registry::store;
use cuecard_runtime::Redactor;
use serde_json::Value;

use super::{Case, UniqueIds};
use crate::evaluator::Evaluator;

/// Masks the cases of one run, and then its summary, which refers to them by their ids.
pub(super) struct RunMasker<'a> {
    redactor: Redactor<'a>,
    unique_ids: UniqueIds,
    /// The stored id of each case whose id has changed.
    stored_ids: HashMap<String, String>,
}

impl<'a> RunMasker<'a> {
    pub(crate) fn new(evaluator: &'a Evaluator, prompts: &[&Prompt]) -> Self {
        Self {
            redactor: Redactor::for_prompts(evaluator.runtime(), prompts, &[]).mask_all_kinds(),
            unique_ids: UniqueIds::default(),
            stored_ids: HashMap::new(),
        }
    }

    pub(super) fn mask_case(&mut self, case: &CaseResult) -> Result<CaseResult, Diagnostic> {
        // Mask the inputs first. A value that is recognized only by its field name is then masked everywhere else too.
        let redactor = self.redactor.clone();
        let mut inputs = redactor.json(store::decode(&case.inputs.json())?);
        for (name, value) in inputs.as_object_mut().into_iter().flatten() {
            // The scanner does not treat a number under the key `id` as a card number, but a case's ID may be anything.
            if let Value::String(text) = value
                && Case::is_reserved(name)
            {
                *text = redactor.text(text);
            }
        }
        let outcome = |outcome: &Outcome| Outcome {
            column: outcome.column,
            ..mask_outcome(&redactor, outcome.masked.as_deref().unwrap_or(outcome))
        };
        let outcomes = case.outcomes.iter().map(outcome).collect();
        // Two IDs may get the same placeholder, as two spellings of one address do.
        let id = self.unique_ids.assign(&redactor.text(&case.id));
        if id != case.id {
            self.stored_ids.insert(case.id.clone(), id.clone());
        }
        Ok(CaseResult { id, inputs: inputs.into(), outcomes })
    }

    pub(super) fn mask_summary(&self, summary: &RunSummary) -> RunSummary {
        let mut summary = summary.clone();
        self.mask([&mut summary.suite]);
        for warning in &mut summary.warnings {
            mask_notice(&self.redactor, warning);
        }
        for column in &mut summary.columns {
            self.mask_column(column);
        }
        for Candidate { rejected, draft, .. } in &mut summary.candidates {
            self.mask(rejected.iter_mut().chain(&mut draft.texts));
            for example in &mut draft.examples {
                self.mask([&mut example.user, &mut example.assistant]);
            }
        }
        summary
    }

    fn mask_column(&self, column: &mut Column) {
        self.mask([&mut column.prompt, &mut column.name, &mut column.model]);
        self.mask(&mut column.version);
        self.mask(column.injection.iter_mut().map(|exposure| &mut exposure.input));
        for dimension in &mut column.summary.dimensions {
            dimension.name = mask_dimension(&self.redactor, &dimension.name);
        }
        for advice in &mut column.summary.advice {
            self.replace_ids(&mut advice.cases);
        }
        if let Some(gate) = &mut column.gate {
            let unsafe_cases = format_list(&gate.unsafe_cases);
            self.replace_ids(&mut gate.worse);
            self.replace_ids(&mut gate.unsafe_cases);
            gate.reason = gate.reason.replacen(&unsafe_cases, &format_list(&gate.unsafe_cases), 1);
        }
    }

    fn mask<'t>(&self, texts: impl IntoIterator<Item = &'t mut String>) {
        for text in texts {
            *text = self.redactor.text(text);
        }
    }

    fn replace_ids(&self, ids: &mut [String]) {
        for id in ids {
            if let Some(stored) = self.stored_ids.get(id) {
                id.clone_from(stored);
            }
        }
    }
}

/// Returns `outcome` with its response, reasons and dimensions masked.
pub(crate) fn mask_outcome(redactor: &Redactor<'_>, outcome: &Outcome) -> Outcome {
    let mut masked = Outcome { output: redactor.reply_text(&outcome.output), ..outcome.clone() };
    for call in &mut masked.tool_calls {
        call.function.name = redactor.text(&call.function.name);
        call.function.arguments = redactor.reply_text(&call.function.arguments);
    }
    if let Some(error) = &mut masked.error {
        mask_notice(redactor, error);
    }
    for result in &mut masked.checks {
        result.dimension = mask_dimension(redactor, &result.dimension).into();
        result.reason = result.reason.as_deref().map(|reason| redactor.text(reason).into());
    }
    masked
}

/// Masks the message and the hint of `notice`.
pub(crate) fn mask_notice(redactor: &Redactor<'_>, notice: &mut Notice) {
    notice.message = redactor.text(&notice.message);
    notice.hint = notice.hint.as_deref().map(|hint| redactor.text(hint));
}

/// Masks the name of a dimension. The name was lowercased, so its uppercase form is also tried, for patterns that
/// are case-sensitive.
pub(crate) fn mask_dimension(redactor: &Redactor<'_>, name: &str) -> String {
    if [ACCURACY, SAFETY, FORMAT].contains(&name) {
        return name.to_owned();
    }
    let masked = redactor.text(name);
    let upper_case = masked.to_uppercase();
    let masked_upper_case = redactor.text(&upper_case);
    if masked_upper_case == upper_case { masked } else { masked_upper_case }
}
