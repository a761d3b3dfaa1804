//! Runs and verdicts in the store, and runs as files.

use std::collections::BTreeMap;
use std::path::Path;

use cuecard_compiler::Prompt;
use cuecard_core::Diagnostic;
use cuecard_eval::{CaseResult, EvalRun, GateVerdict, Outcome, ReportFormat, RunSummary};
use cuecard_store::{Lock, VerdictKey};

use crate::redact::Redactor;
use crate::registry::Name;
use crate::{Engine, Result, disk, store};

/// So many cases are held as JSON at once.
const BATCH: usize = 500;

impl Engine {
    /// Stores `run`, masked as a call of `prompt` is, and the verdict of each column that is `binding`.
    pub(super) fn store_run(&self, run: &EvalRun, binding: &[bool], prompt: &Prompt) -> Result<()> {
        let RunSummary { id, suite, columns, candidates, .. } = &run.summary;
        let has_errors =
            run.cases.iter().flat_map(|case| &case.outcomes).any(|outcome| outcome.error.is_some());
        // A prompt that names no model may have been run on several, and must pass on all.
        let mut verdicts = BTreeMap::new();
        for (column, gate) in columns.iter().zip(binding).filter_map(|(column, is_binding)| {
            Some((column, column.gate.as_ref().filter(|_| *is_binding)?))
        }) {
            let worst = verdicts
                .entry((&columns[gate.baseline].checksum, &column.checksum))
                .or_insert(gate.verdict);
            *worst = gate.verdict.max(*worst);
        }
        let masked = |CaseResult { id, inputs, outcomes }: &CaseResult| {
            let inputs = Redactor::new(self, prompt, &[])
                .of_everything()
                .json(store::decode(&inputs.json())?);
            let kept = |own: &Outcome| Outcome {
                column: own.column,
                ..own.masked.as_deref().unwrap_or(own).clone()
            };
            store::encode(&CaseResult {
                id: id.clone(),
                inputs: inputs.into(),
                outcomes: outcomes.iter().map(kept).collect(),
            })
        };
        self.store.add(Lock::Nothing, |change| {
            change.add_eval(id, &store::encode(&run.summary)?)?;
            for (cases, first) in run.cases.chunks(BATCH).zip((0..).step_by(BATCH)) {
                change.add_results(
                    id,
                    first,
                    &cases.iter().map(masked).collect::<Result<Vec<_>, _>>()?,
                )?;
            }
            for ((baseline, candidate), verdict) in verdicts {
                let key = VerdictKey { baseline, candidate, suite };
                // Neither a run with the provider down nor an optimiser's, on part of the cases, undoes another.
                let is_weak =
                    verdict != GateVerdict::Fail && (has_errors || !candidates.is_empty());
                if !is_weak || change.verdict(key)?.is_none() {
                    change.put_verdict(key, &verdict.to_string(), id)?;
                }
            }
            Ok(())
        })
    }

    /// Up to `limit` stored runs, the newest first, from the one `before` an id on.
    pub fn evals(&self, before: Option<&str>, limit: u32) -> Result<Vec<RunSummary>> {
        before.map(|id| Name::Foreign("id of a run").check(id)).transpose()?;
        self.store.list(|view| {
            view.evals(before, limit)?.iter().map(|detail| Ok(store::decode(detail)?)).collect()
        })
    }

    /// The stored run `id`.
    pub fn eval_run(&self, id: &str) -> Result<EvalRun> {
        self.eval_cases(id, 0..u32::MAX)
    }

    /// The same, with only the cases at `positions`.
    pub fn eval_cases(&self, id: &str, positions: std::ops::Range<u32>) -> Result<EvalRun> {
        let (view, mut cases) = (&mut self.store.read()?, Vec::new());
        let summary = view.eval(Name::Foreign("id of a run").check(id)?)?.ok_or_else(|| {
            Diagnostic::error(
                "unknown-eval",
                format!("there is no run `{id}` in {}", view.location()),
            )
            .hint("`cuecard evals` lists the newest")
        })?;
        view.results(id, positions, |detail| store::decode(&detail).map(|case| cases.push(case)))?;
        Ok(EvalRun { summary: store::decode(&summary)?, cases })
    }
}

/// Writes `run` to the file at `path`, which it replaces only once it is whole.
pub fn write_report(run: &EvalRun, format: ReportFormat, path: impl AsRef<Path>) -> Result<()> {
    Ok(disk::write_whole(path.as_ref(), true, |out| run.write(format, out))?)
}
