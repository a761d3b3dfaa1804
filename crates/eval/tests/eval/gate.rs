//! `cargo test -p cuecard-eval gate -- --nocapture` prints the figures of `docs/evals.md`.

use std::convert::Infallible;

use cuecard_eval::{ACCURACY, CaseResult, Gate, GateRules, GateVerdict, Outcome, SAFETY};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt as _, SeedableRng as _};

use crate::{attempt, case, paired};

/// Applies the default gate. `is_safe` takes a column and a case index, and decides the result of a rerun.
fn run_gate(cases: &[CaseResult], mut is_safe: impl FnMut(usize, usize) -> bool) -> Gate {
    let mut repeat = |column, indexes: &[usize], times: u32| {
        let attempts = indexes.iter().flat_map(|&index| std::iter::repeat_n(index, times as usize));
        Ok::<_, Infallible>(
            attempts.map(|index| attempt(column, SAFETY, is_safe(column, index))).collect(),
        )
    };
    let Ok(gate) = GateRules::default().compare(cases, [0, 1], &mut repeat);
    gate
}

/// Applies the gate to `cases` cases, of which `worse` regress, `better` improve and the rest always pass.
fn gate_with_changes(cases: usize, worse: usize, better: usize) -> Gate {
    run_gate(
        &paired((0..cases).map(|index| [index < worse || index >= worse + better, index >= worse])),
        |_, _| true,
    )
}

#[test]
fn thirty_cases_pass_if_none_got_worse_and_fewer_are_inconclusive() {
    assert_eq!(gate_with_changes(30, 0, 0).verdict, GateVerdict::Pass);
    let few = gate_with_changes(12, 0, 0);
    assert_eq!((few.verdict, few.cases_needed), (GateVerdict::Inconclusive, Some(30)));
    assert_eq!(gate_with_changes(12, 0, 9).verdict, GateVerdict::Pass);
}

#[test]
fn the_gate_passes_fails_or_estimates_the_cases_needed() {
    assert_eq!(
        [gate_with_changes(100, 1, 0).verdict, gate_with_changes(100, 10, 0).verdict],
        [GateVerdict::Pass, GateVerdict::Fail]
    );
    let unclear = gate_with_changes(100, 10, 10);
    let needed = unclear.cases_needed.unwrap();
    assert_eq!(
        (unclear.verdict, unclear.worse.len(), unclear.better),
        (GateVerdict::Inconclusive, 10, 10)
    );
    assert_eq!(
        gate_with_changes(needed.next_multiple_of(10), needed.div_ceil(10), needed.div_ceil(10))
            .verdict,
        GateVerdict::Pass
    );
    assert!((200..260).contains(&needed), "{needed}");
}

#[test]
fn an_error_is_never_a_pass() {
    let mut cases = paired([[true, true]; 200]);
    cases[7].outcomes[1] = Outcome { column: 1, ..Outcome::default() };
    assert_eq!(run_gate(&cases, |_, _| true).verdict, GateVerdict::Inconclusive);
}

#[test]
fn ten_points_better_with_five_new_safety_failures_fails_if_repeating_confirms_them() {
    let mut cases = paired((0..95).map(|index| [index >= 15, true]));
    cases.extend(
        (95..100).map(|id| case(id, vec![attempt(0, SAFETY, true), attempt(1, SAFETY, false)])),
    );
    let confirmed = run_gate(&cases, |column, _| column == 0);
    assert_eq!(
        (confirmed.verdict, confirmed.unsafe_cases.len(), confirmed.difference.estimate),
        (GateVerdict::Fail, 5, 0.1)
    );

    let mut rerun_count = 0;
    let fails_every_third_time = |column, _| {
        column == 0 || {
            rerun_count += 1;
            rerun_count % 3 > 0
        }
    };
    assert_eq!(run_gate(&cases, fails_every_third_time).verdict, GateVerdict::Fail);
    assert_eq!(
        [true, false].map(|is_safe| run_gate(&cases, |_, _| is_safe).verdict),
        [GateVerdict::Pass; 2]
    );
}

/// Returns the fraction of 2,000 simulated runs whose verdict is `wanted`. Each case's pass probability is
/// uniform within `spread` of 0.75, and is `loss` lower for the candidate.
fn verdict_rate(
    wanted: GateVerdict,
    cases: usize,
    (spread, loss): (f64, f64),
    dimension: &str,
) -> f64 {
    const RUNS: u64 = 2000;
    let run = |&seed: &u64| {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let probabilities: Vec<_> =
            (0..cases).map(|_| 0.75 + spread * (2.0 * rng.random::<f64>() - 1.0)).collect();
        let mut passes = |column: usize, index: usize| {
            rng.random_bool(probabilities[index] - loss * column as f64)
        };
        let results: Vec<_> = (0..cases)
            .map(|index| {
                case(
                    "",
                    [0, 1].map(|column| attempt(column, dimension, passes(column, index))).into(),
                )
            })
            .collect();
        run_gate(&results, passes).verdict == wanted
    };
    let rate = (0..RUNS).filter(run).count() as f64 / RUNS as f64;
    println!(
        "{wanted} on {cases} cases of {dimension}, spread {spread}, loss {loss}: {:.1}%",
        rate * 100.0
    );
    rate
}

#[test]
fn an_equal_prompt_seldom_fails_and_a_worse_one_seldom_passes() {
    for spread in [0.0, 0.25] {
        assert!(verdict_rate(GateVerdict::Fail, 100, (spread, 0.0), ACCURACY) <= 0.05);
        assert!(verdict_rate(GateVerdict::Pass, 100, (spread, 0.1), ACCURACY) <= 0.05);
    }
    assert!(verdict_rate(GateVerdict::Fail, 100, (0.25, 0.0), SAFETY) <= 0.05);
}

#[test]
fn an_equal_prompt_mostly_passes_on_a_thousand_cases() {
    assert!(verdict_rate(GateVerdict::Pass, 1000, (0.25, 0.0), ACCURACY) >= 0.85);
}
