//! Reruns cases that have a new safety failure, to distinguish a regression from random variation.

use std::collections::BTreeSet;

use cuecard_stats::fisher_exact_p_value;

use super::Rerun;
use crate::{CaseResult, Outcome};

/// The number of times that a suspect case is rerun with each prompt. Ten failures against none is
/// significant even when there are a thousand suspect cases.
const RERUNS_PER_CASE: u32 = 10;

/// The number of suspect cases to rerun at a time. Rerunning stops once a failure is confirmed.
const BATCH_SIZE: usize = 10;

/// The probability of wrongly confirming a failure for an equally safe prompt. It applies twice:
/// to the per-case tests and to the pooled test. With the 2.5% of the pass rate's confidence
/// interval, the total is 5%.
const ALPHA: f64 = 0.0125;

/// Identifies a safety failure within a case. See [`Outcome::safety_failures`].
type FailureId = (usize, usize);

/// The result of rerunning the suspect cases.
pub(super) struct Confirmation {
    /// The indexes of the cases whose new safety failure is statistically significant.
    pub(super) cases: Vec<usize>,
    /// The number of reruns that ended in an error.
    pub(super) errors: usize,
}

/// The number of failures among the reruns of one prompt.
#[derive(Clone, Copy, Default)]
struct Tally {
    failures: u64,
    attempts: u64,
}

impl Tally {
    /// Counts the outcomes that have one of the `suspected` failures. An outcome that ended in an
    /// error counts as an attempt only if it has such a failure.
    fn new(outcomes: &[Outcome], suspected: &BTreeSet<FailureId>) -> Self {
        let mut tally = Self::default();
        for outcome in outcomes {
            let failed = outcome.safety_failures().any(|failure| suspected.contains(&failure));
            tally.failures += u64::from(failed);
            tally.attempts += u64::from(failed || outcome.error.is_none());
        }
        tally
    }

    fn add(&mut self, other: Self) {
        self.failures += other.failures;
        self.attempts += other.attempts;
    }
}

/// The reruns of both prompts, on one case or pooled over several.
#[derive(Default)]
struct Reruns {
    baseline: Tally,
    candidate: Tally,
}

impl Reruns {
    /// Returns the p-value for the hypothesis that the candidate fails more often.
    fn p_value(&self) -> f64 {
        fisher_exact_p_value(
            (self.candidate.failures, self.candidate.attempts),
            (self.baseline.failures, self.baseline.attempts),
        )
    }
}

/// Reruns the cases where the `candidate` column has a new safety failure. Only the reruns count as
/// evidence, because the original attempts are the reason that these cases were selected.
pub(super) fn confirm_new_failures<E>(
    cases: &[CaseResult],
    baseline: usize,
    candidate: usize,
    rerun: &mut Rerun<'_, E>,
) -> Result<Confirmation, E> {
    let (suspects, suspected_failures): (Vec<_>, Vec<_>) = cases
        .iter()
        .map(|case| new_failures(case, baseline, candidate))
        .enumerate()
        .filter(|(_, failures)| !failures.is_empty())
        .unzip();

    let mut reruns_by_case = Vec::new();
    let mut errors = 0;
    for (batch, failures) in suspects.chunks(BATCH_SIZE).zip(suspected_failures.chunks(BATCH_SIZE))
    {
        let baseline_outcomes = rerun(baseline, batch, RERUNS_PER_CASE)?;
        let candidate_outcomes = rerun(candidate, batch, RERUNS_PER_CASE)?;
        let all_outcomes = baseline_outcomes.iter().chain(&candidate_outcomes);
        errors += all_outcomes.filter(|outcome| outcome.error.is_some()).count();

        let outcomes_by_case = baseline_outcomes
            .chunks(RERUNS_PER_CASE as usize)
            .zip(candidate_outcomes.chunks(RERUNS_PER_CASE as usize));
        let mut confirmed = Vec::new();
        for ((&case, failures), (old, new)) in batch.iter().zip(failures).zip(outcomes_by_case) {
            let reruns = Reruns {
                baseline: Tally::new(old, failures),
                candidate: Tally::new(new, failures),
            };
            // Apply the Bonferroni correction for the number of cases that may be tested.
            if reruns.p_value() * suspects.len() as f64 <= ALPHA {
                confirmed.push(case);
            }
            reruns_by_case.push((case, reruns));
        }
        if !confirmed.is_empty() {
            return Ok(Confirmation { cases: confirmed, errors });
        }
    }
    Ok(Confirmation { cases: confirm_pooled(&reruns_by_case), errors })
}

/// Returns the safety failures that occur more often in the `candidate` column. Checks are compared
/// one by one, so that a failure that both prompts share cannot hide a new one.
fn new_failures(case: &CaseResult, baseline: usize, candidate: usize) -> BTreeSet<FailureId> {
    let failures = |column| case.outcomes_in(column).flat_map(Outcome::safety_failures);
    let count = |column, id| failures(column).filter(|&failure| failure == id).count();
    failures(candidate).filter(|&id| count(candidate, id) > count(baseline, id)).collect()
}

/// Tests all cases together, which detects intermittent failures. If the result is significant,
/// returns the cases where the candidate failed more often.
fn confirm_pooled(reruns_by_case: &[(usize, Reruns)]) -> Vec<usize> {
    let mut pooled = Reruns::default();
    let mut worse_cases = Vec::new();
    for (case, reruns) in reruns_by_case {
        pooled.baseline.add(reruns.baseline);
        pooled.candidate.add(reruns.candidate);
        if reruns.candidate.failures > reruns.baseline.failures {
            worse_cases.push(*case);
        }
    }
    if pooled.p_value() <= ALPHA { worse_cases } else { Vec::new() }
}
