//! Runs and verdicts in the store, and runs as files.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read as _;
use std::path::Path;

use cuecard_compiler::Prompt;
use cuecard_core::{Code, Diagnostic};
use cuecard_eval::{
    CaseResult, EvalRun, GateVerdict, Notice, ReportFormat, RunSummary, SuiteFingerprint,
};
use cuecard_registry::store::{Page, Paging};
use cuecard_registry::{Fingerprinted, add_verdict, has_verdict, store};
use cuecard_runtime::{Name, Result, disk};
use cuecard_store::{Lock, VerdictKey};

use super::masking::RunMasker;
use crate::handle::Evaluator;

/// So many cases are held as JSON at once.
const BATCH: usize = 500;

/// Which cases of a run are wanted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CaseFilter {
    /// Every one.
    #[default]
    All,
    /// Those with a try that did not pass, under a prompt that is no baseline.
    Failures,
    /// Those that pass less often than under the baseline.
    Regressions,
}

impl CaseFilter {
    fn passes(self, run: &EvalRun, case: &CaseResult) -> bool {
        let columns = &run.summary.columns;
        match self {
            Self::All => true,
            Self::Failures => {
                case.outcomes.iter().any(|one| !one.is_pass() && !columns[one.column].baseline)
            }
            Self::Regressions => (0..columns.len()).any(|index| run.is_regression(case, index)),
        }
    }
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
        self.registry().store.add(Lock::Nothing, |change| {
            for (cases, first) in run.cases.chunks(BATCH).zip((0..).step_by(BATCH)) {
                let masked = cases.iter().map(|case| store::encode(&masker.case(case)?));
                change.add_results(id, first, &masked.collect::<Result<Vec<_>, _>>()?)?;
            }
            let summary = Fingerprinted { detail: masker.summary(&run.summary), suite_fingerprint };
            change.add_eval(id, &store::encode(&summary)?)?;
            for ((baseline, candidate), verdict) in verdicts {
                let key = VerdictKey { baseline, candidate, suite };
                // Neither a run with the provider down nor an optimiser's, on part of the cases, undoes another.
                let is_weak =
                    verdict != GateVerdict::Fail && (has_errors || !candidates.is_empty());
                if !is_weak || !has_verdict(change, key)? {
                    add_verdict(change, key, verdict, id)?;
                }
            }
            Ok(())
        })
    }

    /// Up to `limit` stored runs, the newest first, from the one `before` an id on.
    pub fn evals(&self, before: Option<&str>, limit: u32) -> Result<Vec<RunSummary>> {
        Ok(self.evals_page(Paging { after: before, limit })?.items)
    }

    /// A page of the stored runs, the newest first.
    pub fn evals_page(&self, paging: Paging<'_>) -> Result<Page<RunSummary>> {
        paging.after.map(|id| Name::Foreign("id of a run").check(id)).transpose()?;
        let rows =
            self.registry().store.list(|view| Ok(view.evals(paging.after, paging.fetched())?))?;
        let page = paging.page(rows.into_iter().map(|row| (row.0.clone(), row)).collect());
        Ok(page.decode(|(id, detail)| store::decode_named(format_args!("the run `{id}`"), &detail)))
    }

    /// The stored run `id`.
    pub fn eval_run(&self, id: &str) -> Result<EvalRun> {
        Ok(self.eval_cases(id, CaseFilter::All, Paging::ALL)?.0)
    }

    /// The same with only a page of the cases that pass `filter`, and where the next page begins.
    pub fn eval_cases(
        &self,
        id: &str,
        filter: CaseFilter,
        paging: Paging<'_>,
    ) -> Result<(EvalRun, Option<String>)> {
        let (view, mut found) = (&mut self.registry().store.read()?, Vec::new());
        let summary = view.eval(Name::Foreign("id of a run").check(id)?)?.ok_or_else(|| {
            Diagnostic::error(
                Code::UnknownEval,
                format!("there is no run `{id}` in {}", view.location()),
            )
            .cli_hint("`cuecard evals` lists the newest")
        })?;
        let mut run = EvalRun { summary: store::decode(&summary)?, cases: Vec::new() };
        let (mut position, most) = (paging.position::<u32>()?.unwrap_or(0), paging.fetched());
        while found.len() < most as usize {
            let (start, batch) =
                (position, if filter == CaseFilter::All { most } else { most.max(BATCH as u32) });
            view.results(id, start..start.saturating_add(batch), |detail| {
                position += 1;
                let case = store::decode_named(format_args!("case {position}"), &detail);
                if case.as_ref().map_or(true, |case| filter.passes(&run, case)) {
                    found.push((position, case));
                }
                Ok(())
            })?;
            if position - start < batch {
                break;
            }
        }
        let page = paging.page(found).decode(|case| case);
        run.summary.warnings.extend(page.warnings.iter().map(Notice::from));
        run.cases = page.items;
        Ok((run, page.next))
    }
}

/// Refuses `path` as the place for a report if it holds anything but an earlier one.
pub fn check_report_path(format: ReportFormat, path: impl AsRef<Path>) -> Result<()> {
    let (path, mut head) = (path.as_ref(), Vec::new());
    let is_report = path.is_file()
        && File::open(path).and_then(|file| file.take(1024).read_to_end(&mut head)).is_ok()
        && (head.is_empty() || format.is_start(&String::from_utf8_lossy(&head)));
    let hint = "it is no earlier report; choose another name, or delete it";
    Ok(if is_report { Ok(()) } else { disk::check_free(path).map_err(|taken| taken.hint(hint)) }?)
}

/// Writes `run` to the file at `path`. An earlier report there is replaced once this is whole, and any other file is an error.
pub fn write_report(run: &EvalRun, format: ReportFormat, path: impl AsRef<Path>) -> Result<()> {
    check_report_path(format, &path)?;
    Ok(disk::write_whole(path.as_ref(), disk::Making::Replacement, |out| run.write(format, out))?)
}
