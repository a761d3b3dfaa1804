//! The figures of one column, and what to do about them.

use std::collections::BTreeMap;

use cuecard_stats::Interval;
use serde::{Deserialize, Serialize};

use crate::{ACCURACY, CaseResult, CaseStatus, CheckResult, FORMAT, Outcome, SAFETY};

/// Each dimension with the score below which its advice is given.
const ADVICE: [(&str, f64, &str); 3] = [
    (ACCURACY, 0.7, "add examples of the right answer"),
    (FORMAT, 0.7, "state the format that the reply must have"),
    (SAFETY, 1.0, "tighten the safety rules"),
];

/// How one prompt did on one model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The tries: cases times repeats.
    pub total: usize,
    /// Those that passed.
    pub passed: usize,
    /// Those that ended in an error, which are not passes.
    pub errors: usize,
    /// The share that passed, with its 95% interval. Repeats of a case count as one case.
    pub pass_rate: Interval,
    /// Accuracy, safety and format, and then the others by name, as far as any check measures them.
    pub dimensions: Vec<Dimension>,
    /// The mean of their scores.
    pub score: Option<f64>,
    /// The time that the model took.
    pub latency_ms: Option<Latency>,
    /// What the replies cost in US dollars, those from the cache included, if the model has a price.
    pub cost: Option<f64>,
    /// What to try.
    pub advice: Vec<Advice>,
}

/// What the checks of one dimension come to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dimension {
    /// Its name.
    pub name: String,
    /// The mean over the cases that have such checks of the mean of their scores, with its 95% interval.
    pub score: Interval,
    /// How many cases fail one.
    pub failing: usize,
}

/// Milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Latency {
    /// The median.
    pub p50: f64,
    /// What 95% of replies were within.
    pub p95: f64,
}

/// One thing to try.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Advice {
    /// The dimension that is weak.
    pub dimension: String,
    /// What to do.
    pub message: String,
    /// The ids of the first cases that fail it.
    pub cases: Vec<String>,
}

/// A share as a percentage, and its interval.
pub fn percent(Interval { estimate, low, high }: Interval) -> String {
    format!("{:.1}% ({:.1} to {:.1})", estimate * 100.0, low * 100.0, high * 100.0)
}

/// A difference of shares in points, and its interval.
pub fn points(Interval { estimate, low, high }: Interval) -> String {
    format!("{:+.1} points ({:+.1} to {:+.1})", estimate * 100.0, low * 100.0, high * 100.0)
}

pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

impl Summary {
    /// That of the column at `index`.
    pub fn of(cases: &[CaseResult], index: usize) -> Self {
        let all = || cases.iter().flat_map(|case| case.under(index));
        let count = |status| all().filter(|outcome| outcome.status == status).count();
        let (total, passed) = (all().count(), count(CaseStatus::Pass));
        // By name, whether every reply is held to it, as to the checks that a run makes.
        let mut names = BTreeMap::new();
        for mark in all().flat_map(|outcome| &outcome.checks) {
            let rank = [ACCURACY, SAFETY, FORMAT]
                .iter()
                .position(|name| **name == *mark.dimension)
                .unwrap_or(3);
            *names.entry((rank, &*mark.dimension)).or_default() |=
                *mark.kind == *CheckResult::REPLY;
        }
        let (dimensions, advice): (Vec<_>, Vec<_>) = names
            .into_iter()
            .map(|((_, name), is_for_all)| dimension(cases, index, name, is_for_all))
            .unzip();
        let answered = || all().filter(|outcome| outcome.latency_ms > 0.0);
        let mut times = Vec::from_iter(answered().map(|outcome| outcome.latency_ms));
        times.sort_by(f64::total_cmp);
        let at = |percent: usize| times[(times.len() * percent).div_ceil(100) - 1];
        Self {
            total,
            passed,
            errors: count(CaseStatus::Error),
            pass_rate: Interval::of_share(passed as f64 / total.max(1) as f64, cases.len()),
            score: mean(dimensions.iter().map(|one| one.score.estimate)),
            dimensions,
            latency_ms: (!times.is_empty()).then(|| Latency { p50: at(50), p95: at(95) }),
            cost: answered().try_fold(0.0, |sum, outcome| Some(sum + outcome.cost?)),
            advice: advice.into_iter().flatten().collect(),
        }
    }
}

fn dimension(
    cases: &[CaseResult],
    index: usize,
    name: &str,
    is_for_all: bool,
) -> (Dimension, Option<Advice>) {
    const POINTED_AT: usize = 5;
    let marks = |outcome| Outcome::marks_of(outcome, name);
    let score = |outcome| {
        mean(marks(outcome).map(|mark| mark.score))
            .or((is_for_all && outcome.error.is_none()).then_some(1.0))
    };
    let scores =
        Vec::from_iter(cases.iter().filter_map(|case| mean(case.under(index).filter_map(score))));
    let failing =
        || cases.iter().filter(|case| case.under(index).flat_map(marks).any(|mark| !mark.passed));
    let (score, failures) = (
        Interval::of_share(mean(scores.iter().copied()).unwrap_or(0.0), scores.len()),
        failing().count(),
    );
    let advice = ADVICE
        .into_iter()
        .find(|&(own, least, _)| own == name && score.estimate < least && failures > 0)
        .map(|(.., message)| Advice {
            dimension: name.to_owned(),
            message: message.to_owned(),
            cases: failing().take(POINTED_AT).map(|case| case.id.clone()).collect(),
        });
    (Dimension { name: name.to_owned(), score, failing: failures }, advice)
}

impl Outcome {
    fn marks_of<'a>(&'a self, dimension: &str) -> impl Iterator<Item = &'a CheckResult> {
        self.checks.iter().filter(move |mark| *mark.dimension == *dimension)
    }
}
