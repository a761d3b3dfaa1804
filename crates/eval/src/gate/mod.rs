//! The release gate, which decides whether a candidate prompt may replace a baseline by comparing
//! their results on the same cases.

mod safety;

use std::fmt;

use cuecard_core::{format_count, format_list};
use cuecard_stats::{Interval, PairedDifferences};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::summary::mean;
use crate::{CaseResult, CaseStatus, Outcome, points};

/// The release gate settings that a suite can configure.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GateRules {
    /// The drop in pass rate that must be ruled out, in percentage points. Default: 5.
    pub margin: f64,
    /// With at least this many cases, the gate also passes if no case got worse. Default: 30.
    pub min_cases: usize,
}

impl Default for GateRules {
    fn default() -> Self {
        Self { margin: 5.0, min_cases: 30 }
    }
}

/// The verdict of the release gate, ordered from best to worst.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum GateVerdict {
    /// The evidence shows that the candidate is no worse than the baseline.
    Pass,
    /// There is not enough evidence either way.
    Inconclusive,
    /// The evidence shows that the candidate is worse than the baseline.
    Fail,
}

impl fmt::Display for GateVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The result of comparing a candidate column with its baseline.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gate {
    /// The verdict.
    pub verdict: GateVerdict,
    /// A human-readable explanation of the verdict.
    pub reason: String,
    /// The index of the baseline's column.
    pub baseline: usize,
    /// The candidate's pass rate minus the baseline's, over the cases without errors.
    pub difference: Interval,
    /// The number of cases that improved.
    pub better: usize,
    /// The IDs of the cases that got worse.
    pub worse: Vec<String>,
    /// The IDs of the cases with a new safety failure that was confirmed by rerunning them.
    pub unsafe_cases: Vec<String>,
    /// An estimate of the total number of cases needed, if the verdict is inconclusive because
    /// there are too few.
    pub cases_needed: Option<usize>,
    /// Whether the verdict is binding, which means that it can authorize a promotion. It is if the prompts
    /// ran as they would in production.
    #[serde(default)]
    pub binding: bool,
}

/// A callback that reruns cases. It takes a column index, the case indexes and the number of
/// attempts per case, and returns fresh outcomes grouped by case.
pub type Rerun<'a, E> = dyn FnMut(usize, &[usize], u32) -> Result<Vec<Outcome>, E> + 'a;

impl GateRules {
    /// Compares the column with index `candidate` to the column with index `baseline`.
    pub fn compare<E>(
        &self,
        cases: &[CaseResult],
        [baseline, candidate]: [usize; 2],
        rerun: &mut Rerun<'_, E>,
    ) -> Result<Gate, E> {
        let mut differences = Vec::new();
        let mut better = 0;
        let mut worse = Vec::new();
        for case in cases {
            let Some(candidate_rate) = pass_rate(case, candidate) else { continue };
            let Some(baseline_rate) = pass_rate(case, baseline) else { continue };
            differences.push(candidate_rate - baseline_rate);
            if candidate_rate > baseline_rate {
                better += 1;
            } else if candidate_rate < baseline_rate {
                worse.push(case.id.clone());
            }
        }
        let compared_count = differences.len();
        let paired: PairedDifferences = differences.into_iter().collect();
        let difference = paired.interval();

        let confirmation = safety::confirm_new_failures(cases, baseline, candidate, rerun)?;
        let unsafe_cases: Vec<_> =
            confirmation.cases.iter().map(|&index| cases[index].id.clone()).collect();
        let errors = cases.len() - compared_count + confirmation.errors;

        let margin = self.margin;
        let change = points(difference);
        let compared = format_count(compared_count);
        let mut cases_needed = None;
        let (verdict, reason) = if !unsafe_cases.is_empty() {
            let ids = format_list(&unsafe_cases);
            let reason = format!(
                "a new safety failure, confirmed by repeating, in {ids}; the pass rate is {change}"
            );
            (GateVerdict::Fail, reason)
        } else if difference.high < 0.0 {
            (GateVerdict::Fail, format!("it is significantly worse, at {change}"))
        } else if errors > 0 {
            let reason = format!(
                "{} of the cases or their repeats ended in an error; run it again, and only those are sent",
                format_count(errors)
            );
            (GateVerdict::Inconclusive, reason)
        } else if difference.low > 0.0 {
            (GateVerdict::Pass, format!("it is significantly better, at {change}"))
        } else if self.is_within_margin(difference) {
            (GateVerdict::Pass, format!("a loss of over {margin} points is ruled out, at {change}"))
        } else if worse.is_empty() && compared_count >= self.min_cases {
            (GateVerdict::Pass, format!("no case got worse among {compared}, at {change}"))
        } else {
            let mut reason =
                format!("a loss of over {margin} points is not ruled out, at {change}");
            cases_needed = self.cases_needed(&paired, !worse.is_empty());
            if let Some(needed) = cases_needed.map(format_count) {
                reason += &format!("; about {needed} cases would tell, and there are {compared}");
            }
            (GateVerdict::Inconclusive, reason)
        };
        Ok(Gate {
            verdict,
            reason,
            baseline,
            difference,
            better,
            worse,
            unsafe_cases,
            cases_needed,
            binding: false,
        })
    }

    /// Whether `difference` rules out a drop in pass rate that is larger than the margin.
    fn is_within_margin(&self, difference: Interval) -> bool {
        difference.low * 100.0 > -self.margin
    }

    /// Estimates the total number of cases needed for a conclusive verdict.
    fn cases_needed(&self, paired: &PairedDifferences, has_regressions: bool) -> Option<usize> {
        let for_interval =
            paired.cases_needed(|interval| self.is_within_margin(interval) || interval.high < 0.0);
        if has_regressions {
            return for_interval;
        }
        Some(for_interval.map_or(self.min_cases, |needed| needed.min(self.min_cases)))
    }
}

/// Returns the pass rate of `case` in one column, or `None` if any attempt ended in an error.
fn pass_rate(case: &CaseResult, column: usize) -> Option<f64> {
    if case.outcomes_in(column).any(|outcome| outcome.status == CaseStatus::Error) {
        return None;
    }
    mean(case.outcomes_in(column).map(|outcome| f64::from(outcome.is_pass())))
}
