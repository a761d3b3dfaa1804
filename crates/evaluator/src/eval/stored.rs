//! Stores eval runs and their verdicts, and reads them back.

use std::collections::BTreeMap;

use cuecard_compiler::Prompt;
use cuecard_core::{Audience, Code, Diagnostic};
use cuecard_eval::{CaseResult, EvalRun, GateVerdict, Notice, RunSummary, SuiteFingerprint};
use cuecard_registry::store::{Page, Paging};
use cuecard_registry::{Fingerprinted, add_verdict, has_verdict, store};
use cuecard_runtime::{Name, Result};
use cuecard_store::{Lock, VerdictKey};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::masking::RunMasker;
use crate::evaluator::Evaluator;

/// The most cases held in memory as JSON at once.
const BATCH_SIZE: usize = 500;

/// Selects which cases of a run to return.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CaseFilter {
    /// All cases.
    #[default]
    All,
    /// Cases with an attempt that did not pass, on a prompt other than the baseline.
    Failures,
    /// Cases that pass less often than on the baseline.
    Regressions,
}

impl CaseFilter {
    fn matches_case(self, run: &EvalRun, case: &CaseResult) -> bool {
        let columns = &run.summary.columns;
        match self {
            Self::All => true,
            Self::Failures => case
                .outcomes
                .iter()
                .any(|outcome| !outcome.is_pass() && !columns[outcome.column].baseline),
            Self::Regressions => (0..columns.len()).any(|index| run.is_regression(case, index)),
        }
    }
}

/// Serializes `summary` for the store, and marks each warning whose hint applies only to the command line.
fn encode_summary(summary: &Fingerprinted<RunSummary>) -> String {
    let mut stored = json!(summary);
    for (index, warning) in summary.detail.warnings.iter().enumerate() {
        if warning.audience != Audience::Any {
            stored["warnings"][index]["audience"] = json!(warning.audience);
        }
    }
    stored.to_string()
}

impl Evaluator {
    /// Stores `run`, masked under the policies of all its `prompts`, and each verdict that is binding.
    pub(super) fn store_run(
        &self,
        run: &EvalRun,
        prompts: &[&Prompt],
        suite_fingerprint: Option<SuiteFingerprint>,
    ) -> Result<()> {
        let RunSummary { id, suite, columns, candidates, .. } = &run.summary;
        let has_errors =
            run.cases.iter().flat_map(|case| &case.outcomes).any(|outcome| outcome.error.is_some());
        // A prompt that names no model may have been run on several, and must pass on all.
        let mut verdicts = BTreeMap::new();
        let gated = columns.iter().filter_map(|column| Some((column, column.gate.as_ref()?)));
        for (column, gate) in gated.filter(|(_, gate)| gate.binding) {
            let worst = verdicts
                .entry((&columns[gate.baseline].checksum, &column.checksum))
                .or_insert(gate.verdict);
            *worst = gate.verdict.max(*worst);
        }
        let mut masker = RunMasker::new(self, prompts);
        self.registry().store().write_or_create(Lock::Nothing, |tx| {
            for (cases, first) in run.cases.chunks(BATCH_SIZE).zip((0..).step_by(BATCH_SIZE)) {
                let masked = cases.iter().map(|case| store::encode(&masker.mask_case(case)?));
                tx.add_results(id, first, &masked.collect::<Result<Vec<_>, _>>()?)?;
            }
            let summary =
                Fingerprinted { detail: masker.mask_summary(&run.summary), suite_fingerprint };
            tx.add_eval(id, &encode_summary(&summary))?;
            for ((baseline, candidate), verdict) in verdicts {
                let key = VerdictKey { baseline, candidate, suite };
                // A run with errors, or an optimiser's run on a subset of cases, replaces a verdict only with a failure.
                let is_partial_evidence =
                    verdict != GateVerdict::Fail && (has_errors || !candidates.is_empty());
                if !is_partial_evidence || !has_verdict(tx, key)? {
                    add_verdict(tx, key, verdict, id)?;
                }
            }
            Ok(())
        })
    }

    /// Lists up to `limit` stored runs, newest first. With `before`, lists only runs older than that ID.
    pub fn evals(&self, before: Option<&str>, limit: u32) -> Result<Vec<RunSummary>> {
        Ok(self.evals_page(Paging { after: before, limit })?.items)
    }

    /// Returns one page of the stored runs, newest first.
    pub fn evals_page(&self, paging: Paging<'_>) -> Result<Page<RunSummary>> {
        paging.after.map(|id| Name::Foreign("id of a run").check(id)).transpose()?;
        let rows = self
            .registry()
            .store()
            .read_or_default(|tx| Ok(tx.evals(paging.after, paging.fetch_limit())?))?;
        let page = paging.page(rows.into_iter().map(|row| (row.0.clone(), row)).collect());
        Ok(page.decode(|(id, detail)| store::decode_named(format_args!("the run `{id}`"), &detail)))
    }

    /// Returns the stored run `id` with all its cases.
    pub fn eval_run(&self, id: &str) -> Result<EvalRun> {
        Ok(self.eval_cases(id, CaseFilter::All, Paging::ALL)?.0)
    }

    /// Returns the stored run `id` with one page of the cases that match `filter`, and the next page's cursor.
    pub fn eval_cases(
        &self,
        id: &str,
        filter: CaseFilter,
        paging: Paging<'_>,
    ) -> Result<(EvalRun, Option<String>)> {
        let tx = &mut self.registry().store().read()?;
        let mut matches = Vec::new();
        let summary = tx.eval(Name::Foreign("id of a run").check(id)?)?.ok_or_else(|| {
            Diagnostic::error(
                Code::UnknownEval,
                format!("there is no run `{id}` in {}", tx.location()),
            )
            .cli_hint("`cuecard evals` lists the most recent runs")
        })?;
        let mut run = EvalRun { summary: store::decode(&summary)?, cases: Vec::new() };
        let mut position = paging.position::<u32>()?.unwrap_or(0);
        let limit = paging.fetch_limit();
        while matches.len() < limit as usize {
            let start = position;
            let batch =
                if filter == CaseFilter::All { limit } else { limit.max(BATCH_SIZE as u32) };
            tx.results(id, start..start.saturating_add(batch), |detail| {
                position += 1;
                let case = store::decode_named(format_args!("case {position}"), &detail);
                if case.as_ref().map_or(true, |case| filter.matches_case(&run, case)) {
                    matches.push((position, case));
                }
                Ok(())
            })?;
            if position - start < batch {
                break;
            }
        }
        let page = paging.page(matches).decode(|case| case);
        run.summary.warnings.extend(page.warnings.iter().map(Notice::from));
        run.cases = page.items;
        Ok((run, page.next))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_warning_keeps_the_audience_of_its_hint() {
        let older = json!({
            "id": "r1", "at": "2026-01-01T00:00:00Z", "suite": "suite.yaml", "total": 0, "passed": 0,
            "errors": 0, "columns": [], "calls": 0, "cached_calls": 0,
            "warnings": [{"code": "a-retired-code", "message": "look out", "hint": "edit the suite"}],
        });
        let mut detail: RunSummary = store::decode(&older.to_string()).unwrap();
        let warning = Diagnostic::warning(Code::EvalUnstored, "look out").cli_hint("pass `--json`");
        detail.warnings.push(Notice::from(&warning));

        let stored = encode_summary(&Fingerprinted { detail, suite_fingerprint: None });
        let summary: RunSummary = store::decode(&stored).unwrap();
        let hints: Vec<_> = summary.warnings.iter().map(Notice::general_hint).collect();
        assert_eq!(hints, [Some("edit the suite"), None]);
        assert_eq!(
            json!(summary.warnings[1]),
            json!({"code": "eval-unstored", "message": "look out", "hint": "pass `--json`"})
        );
    }
}
