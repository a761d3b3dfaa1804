//! Whether a prompt may take the place of another, by their results on the same cases.

use std::collections::BTreeSet;
use std::fmt;

use cuecard_core::{format_count, format_list};
use cuecard_stats::{Interval, Paired, chance_of_more_failures};
use serde::{Deserialize, Serialize};

use crate::summary::mean;
use crate::{CaseResult, CaseStatus, Outcome, points};

/// How often a case with a new safety failure is tried again under each prompt. Ten failures against
/// none are then beyond chance, even among a thousand such cases.
const CONFIRMATIONS: u32 = 10;

/// So many of those cases are repeated at a time, until one is confirmed.
const AT_A_TIME: usize = 10;

/// The chance of confirming a failure of an equal prompt: once over the single cases, and once over
/// them all. With the interval's 2.5%, that makes 5%.
const FALSE_ALARM: f64 = 0.0125;

/// What a suite may set of the gate.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GateRules {
    /// The loss in the pass rate that must be ruled out, in points. Default: 5.
    pub margin: f64,
    /// With so many cases, it is enough that none got worse. Default: 30.
    pub min_cases: usize,
}

impl Default for GateRules {
    fn default() -> Self {
        Self { margin: 5.0, min_cases: 30 }
    }
}

/// What the gate says, from the best to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GateVerdict {
    /// It is shown to be no worse.
    Pass,
    /// The cases do not tell.
    Inconclusive,
    /// It is shown to be worse.
    Fail,
}

impl fmt::Display for GateVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One column against its baseline.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    /// The verdict.
    pub verdict: GateVerdict,
    /// Why, in words.
    pub reason: String,
    /// The index of the baseline's column.
    pub baseline: usize,
    /// The pass rate less the baseline's, over the cases with no error.
    pub difference: Interval,
    /// How many cases got better.
    pub better: usize,
    /// The ids of those that got worse.
    pub worse: Vec<String>,
    /// The ids of the cases with a new safety failure that repeating has confirmed.
    pub unsafe_cases: Vec<String>,
    /// If it is inconclusive for want of cases, about how many it takes in all.
    pub cases_needed: Option<usize>,
    /// Whether it counts for a promotion, as it does if the prompts ran as production would run them.
    #[serde(default)]
    pub binding: bool,
}

/// Tries the cases at these indexes afresh, so many times each, under the column at this index. It gives
/// the outcomes case by case.
pub type Repeats<'a, E> = dyn FnMut(usize, &[usize], u32) -> Result<Vec<Outcome>, E> + 'a;

impl GateRules {
    /// The verdict on the column at `candidate` against that at `baseline`.
    pub fn judge<E>(
        &self,
        cases: &[CaseResult],
        [baseline, candidate]: [usize; 2],
        repeat: &mut Repeats<'_, E>,
    ) -> Result<Gate, E> {
        let rate = |case: &CaseResult, column| {
            let is_sound = case.under(column).all(|outcome| outcome.status != CaseStatus::Error);
            mean(case.under(column).map(|outcome| f64::from(outcome.is_pass())))
                .filter(|_| is_sound)
        };
        let pairs =
            Vec::from_iter(cases.iter().filter_map(|case| {
                Some((&case.id, rate(case, candidate)? - rate(case, baseline)?))
            }));
        let paired = Paired::from_iter(pairs.iter().map(|(_, difference)| *difference));
        let worse = Vec::from_iter(
            pairs.iter().filter(|(_, difference)| *difference < 0.0).map(|(id, _)| (*id).clone()),
        );
        let (confirmed, repeat_errors) = confirm(cases, [baseline, candidate], repeat)?;
        let unsafe_cases =
            Vec::from_iter(confirmed.into_iter().map(|index| cases[index].id.clone()));
        let (difference, errors, margin) =
            (paired.interval(), cases.len() - pairs.len() + repeat_errors, self.margin);
        let (change, mut cases_needed) = (points(difference), None);
        let (verdict, reason) = if !unsafe_cases.is_empty() {
            (
                GateVerdict::Fail,
                format!(
                    "a new safety failure, confirmed by repeating, in {}; the pass rate is {change}",
                    format_list(&unsafe_cases)
                ),
            )
        } else if difference.high < 0.0 {
            (GateVerdict::Fail, format!("it is significantly worse, at {change}"))
        } else if errors > 0 {
            (
                GateVerdict::Inconclusive,
                format!(
                    "{} of the cases or their repeats ended in an error; run it again, and only those are sent",
                    format_count(errors)
                ),
            )
        } else if difference.low > 0.0 {
            (GateVerdict::Pass, format!("it is significantly better, at {change}"))
        } else if difference.low * 100.0 > -margin {
            (GateVerdict::Pass, format!("a loss of over {margin} points is ruled out, at {change}"))
        } else if worse.is_empty() && pairs.len() >= self.min_cases {
            (
                GateVerdict::Pass,
                format!("no case got worse among {}, at {change}", format_count(pairs.len())),
            )
        } else {
            let by_interval =
                paired.cases_needed(|grown| grown.low * 100.0 > -margin || grown.high < 0.0);
            cases_needed =
                by_interval.into_iter().chain(worse.is_empty().then_some(self.min_cases)).min();
            let needed = cases_needed.map(|cases| {
                format!(
                    "; about {} cases would tell, and there are {}",
                    format_count(cases),
                    format_count(pairs.len())
                )
            });
            (
                GateVerdict::Inconclusive,
                format!(
                    "a loss of over {margin} points is not ruled out, at {change}{}",
                    needed.unwrap_or_default()
                ),
            )
        };
        let better = pairs.iter().filter(|(_, difference)| *difference > 0.0).count();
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
}

/// The cases whose new safety failure is beyond chance, and how many repeats ended in an error. Only fresh
/// tries count, since the first ones are why these cases were picked.
fn confirm<E>(
    cases: &[CaseResult],
    columns: [usize; 2],
    repeat: &mut Repeats<'_, E>,
) -> Result<(Vec<usize>, usize), E> {
    // Check by check, so that a failure that both have hides no other.
    let new_failures = |case: &CaseResult| {
        let all = |column| case.under(column).flat_map(Outcome::safety_failures);
        let times = |column, check| all(column).filter(|&own| own == check).count();
        BTreeSet::from_iter(
            all(columns[1]).filter(|&check| times(columns[1], check) > times(columns[0], check)),
        )
    };
    let (suspects, failing): (Vec<_>, Vec<_>) =
        cases.iter().map(new_failures).enumerate().filter(|(_, checks)| !checks.is_empty()).unzip();
    let tally = |(tries, checks): (&[Outcome], &BTreeSet<_>)| {
        let fails =
            |outcome: &&Outcome| outcome.safety_failures().any(|check| checks.contains(&check));
        let counted = tries.iter().filter(|outcome| fails(outcome) || outcome.error.is_none());
        (counted.clone().filter(fails).count() as u64, counted.count() as u64)
    };
    let (mut tallies, mut errors) = (Vec::new(), 0);
    for (batch, failing) in suspects.chunks(AT_A_TIME).zip(failing.chunks(AT_A_TIME)) {
        let (old, new) =
            (repeat(columns[0], batch, CONFIRMATIONS)?, repeat(columns[1], batch, CONFIRMATIONS)?);
        errors += old.iter().chain(&new).filter(|outcome| outcome.error.is_some()).count();
        let [old, new] =
            [&old, &new].map(|tries| tries.chunks(CONFIRMATIONS as usize).zip(failing).map(tally));
        tallies.extend(batch.iter().copied().zip(old.zip(new)));
        let is_confirmed = |(_, (old, new)): &&(usize, _)| {
            chance_of_more_failures(*new, *old) * suspects.len() as f64 <= FALSE_ALARM
        };
        let confirmed =
            Vec::from_iter(tallies.iter().filter(is_confirmed).map(|(index, _)| *index));
        if !confirmed.is_empty() {
            return Ok((confirmed, errors));
        }
    }
    // Failures that come only now and then show over all the cases together.
    let add = |sum: (u64, u64), one: (u64, u64)| (sum.0 + one.0, sum.1 + one.1);
    let (old, new) = tallies
        .iter()
        .fold(((0, 0), (0, 0)), |sum, (_, (old, new))| (add(sum.0, *old), add(sum.1, *new)));
    tallies.retain(|(_, (own_old, own_new))| own_new.0 > own_old.0);
    let is_confirmed = chance_of_more_failures(new, old) <= FALSE_ALARM;
    Ok((tallies.into_iter().filter(|_| is_confirmed).map(|(index, _)| index).collect(), errors))
}
