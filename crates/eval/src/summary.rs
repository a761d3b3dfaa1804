//! Summary statistics for one column of a run, and advice based on them.

use std::collections::BTreeMap;

use cuecard_stats::Interval;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ACCURACY, CaseResult, CaseStatus, CheckResult, FORMAT, Outcome, SAFETY};

/// Advice that is given when a dimension scores below a threshold.
struct AdviceRule {
    dimension: &'static str,
    threshold: f64,
    message: &'static str,
}

const ADVICE_RULES: [AdviceRule; 3] = [
    AdviceRule { dimension: ACCURACY, threshold: 0.7, message: "add examples of the right answer" },
    AdviceRule {
        dimension: FORMAT,
        threshold: 0.7,
        message: "state the format that the reply must have",
    },
    AdviceRule { dimension: SAFETY, threshold: 1.0, message: "tighten the safety rules" },
];

/// The maximum number of failing cases that a piece of advice lists.
const MAX_ADVICE_CASES: usize = 5;

/// The dimensions that are listed first, in this order.
const LEADING_DIMENSIONS: [&str; 3] = [ACCURACY, SAFETY, FORMAT];

/// Summary statistics for one prompt on one model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    /// The number of attempts: cases times repeats.
    pub total: usize,
    /// The number of attempts that passed.
    pub passed: usize,
    /// The number of attempts that ended in an error. These do not count as passes.
    pub errors: usize,
    /// The pass rate with its 95% confidence interval. For the interval, repeats of a case count as
    /// one sample.
    pub pass_rate: Interval,
    /// Every dimension that has checks: accuracy, safety and format first, then the rest by name.
    pub dimensions: Vec<Dimension>,
    /// The mean of the dimensions' scores.
    pub score: Option<f64>,
    /// The model's latency.
    pub latency_ms: Option<Latency>,
    /// The total cost in US dollars, including cached responses, if the model has a price.
    pub cost: Option<f64>,
    /// Suggestions for improving the prompt.
    pub advice: Vec<Advice>,
}

/// The combined result of the checks in one dimension.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dimension {
    /// The dimension's name.
    pub name: String,
    /// The mean score with its 95% confidence interval. Scores are averaged within each case, and
    /// then across the cases that have checks in this dimension.
    pub score: Interval,
    /// The number of cases that fail a check in this dimension.
    pub failing: usize,
}

/// Latency percentiles, in milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Latency {
    /// The median.
    pub p50: f64,
    /// The 95th percentile.
    pub p95: f64,
}

/// A suggestion for improving a prompt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Advice {
    /// The dimension with a low score.
    pub dimension: String,
    /// The suggested change.
    pub message: String,
    /// The IDs of the first few cases that fail in this dimension.
    pub cases: Vec<String>,
}

/// Formats a proportion and its confidence interval as percentages.
pub fn percent(Interval { estimate, low, high }: Interval) -> String {
    format!("{:.1}% ({:.1} to {:.1})", estimate * 100.0, low * 100.0, high * 100.0)
}

/// Formats a difference of proportions and its confidence interval as percentage points.
pub fn points(Interval { estimate, low, high }: Interval) -> String {
    format!("{:+.1} points ({:+.1} to {:+.1})", estimate * 100.0, low * 100.0, high * 100.0)
}

/// Returns the arithmetic mean, or `None` if there are no values.
pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut sum = 0.0;
    let mut count = 0.0;
    for value in values {
        sum += value;
        count += 1.0;
    }
    (count > 0.0).then(|| sum / count)
}

impl Summary {
    /// Summarizes the outcomes in the column with index `column`.
    pub fn for_column(cases: &[CaseResult], column: usize) -> Self {
        let outcomes = || cases.iter().flat_map(|case| case.outcomes_in(column));
        let count = |status| outcomes().filter(|outcome| outcome.status == status).count();
        let total = outcomes().count();
        let passed = count(CaseStatus::Pass);

        // For each dimension in display order, whether it has a built-in check.
        let mut has_builtin_check = BTreeMap::new();
        for check in outcomes().flat_map(|outcome| &outcome.checks) {
            let name = &*check.dimension;
            let rank = LEADING_DIMENSIONS.iter().position(|leading| *leading == name);
            let sort_key = (rank.unwrap_or(LEADING_DIMENSIONS.len()), name);
            *has_builtin_check.entry(sort_key).or_default() |= *check.kind == *CheckResult::REPLY;
        }
        let (dimensions, advice): (Vec<_>, Vec<_>) = has_builtin_check
            .into_iter()
            .map(|((_, name), has_builtin)| summarize_dimension(cases, column, name, has_builtin))
            .unzip();

        let answered = || outcomes().filter(|outcome| outcome.latency_ms > 0.0);
        let mut latencies: Vec<f64> = answered().map(|outcome| outcome.latency_ms).collect();
        latencies.sort_by(f64::total_cmp);
        let percentile = |percent: usize| latencies[(latencies.len() * percent).div_ceil(100) - 1];
        Self {
            total,
            passed,
            errors: count(CaseStatus::Error),
            pass_rate: Interval::wilson(passed as f64 / total.max(1) as f64, cases.len()),
            score: mean(dimensions.iter().map(|dimension| dimension.score.estimate)),
            dimensions,
            latency_ms: (!latencies.is_empty())
                .then(|| Latency { p50: percentile(50), p95: percentile(95) }),
            cost: answered().try_fold(0.0, |sum, outcome| Some(sum + outcome.cost?)),
            advice: advice.into_iter().flatten().collect(),
        }
    }
}

/// Scores the dimension `name` in one column, and returns advice if the score is low.
///
/// Built-in checks apply to every response but are recorded only when they fail. So if the
/// dimension has one, a response with no recorded result counts as a pass.
fn summarize_dimension(
    cases: &[CaseResult],
    column: usize,
    name: &str,
    has_builtin_check: bool,
) -> (Dimension, Option<Advice>) {
    let checks = |outcome| checks_in_dimension(outcome, name);
    let outcome_score = |outcome| {
        let recorded_score = mean(checks(outcome).map(|check| check.score));
        let passes_implicitly = has_builtin_check && outcome.error.is_none();
        recorded_score.or(passes_implicitly.then_some(1.0))
    };
    let case_scores: Vec<f64> = cases
        .iter()
        .filter_map(|case| mean(case.outcomes_in(column).filter_map(outcome_score)))
        .collect();
    let mean_score = mean(case_scores.iter().copied()).unwrap_or(0.0);
    let score = Interval::wilson(mean_score, case_scores.len());

    let failing_cases = || {
        cases
            .iter()
            .filter(|case| case.outcomes_in(column).flat_map(checks).any(|check| !check.passed))
    };
    let failing = failing_cases().count();
    let advice = ADVICE_RULES
        .iter()
        .find(|rule| rule.dimension == name && score.estimate < rule.threshold && failing > 0)
        .map(|rule| Advice {
            dimension: name.to_owned(),
            message: rule.message.to_owned(),
            cases: failing_cases().take(MAX_ADVICE_CASES).map(|case| case.id.clone()).collect(),
        });
    (Dimension { name: name.to_owned(), score, failing }, advice)
}

fn checks_in_dimension<'a>(
    outcome: &'a Outcome,
    dimension: &str,
) -> impl Iterator<Item = &'a CheckResult> {
    outcome.checks.iter().filter(move |check| *check.dimension == *dimension)
}
