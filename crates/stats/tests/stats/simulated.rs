//! `cargo test -p cuecard-stats -- --nocapture` prints the figures of `docs/experiments.md`.

use std::collections::VecDeque;

use cuecard_stats::{Allocation, Arm, Conclusion, Design};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt as _, SeedableRng as _};

use crate::arm;

const BANDIT_RATES: [f64; 5] = [0.50, 0.55, 0.60, 0.45, 0.52];

/// Analyzes the results after every 100 units per arm, up to `max_units`. Returns the first arm with a
/// significant result, and the units per arm at that point.
fn run_until_significant(
    design: &Design,
    rates: &[f64],
    max_units: u64,
    seed: u64,
) -> (Option<usize>, u64) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut arms = vec![arm(0, 0); rates.len()];
    for units in (100..=max_units).step_by(100) {
        for (arm, &rate) in arms.iter_mut().zip(rates) {
            for _ in 0..100 {
                arm.moments.add(f64::from(rng.random_bool(rate)));
            }
            arm.assigned = units;
        }
        let analysis = design.analyse(&arms);
        // With several arms, an interval that leaves out 0 is a false claim too.
        let mut claims = analysis.comparisons.iter().map(|comparison| {
            comparison.is_some_and(|comparison| {
                comparison.difference.low * comparison.difference.high > 0.0
            })
        });
        if let Some(winner) = analysis.winner.or_else(|| claims.position(|claim| claim)) {
            return (Some(winner), units);
        }
    }
    (None, max_units)
}

#[test]
fn equal_arms_rarely_have_a_winner_under_repeated_checking() {
    for rates in [&[0.5; 2][..], &[0.02; 2], &[0.5; 5], &[0.02; 5]] {
        let false_winners = (0..1000)
            .filter(|&seed| {
                run_until_significant(&Design::default(), rates, 10_000, seed).0.is_some()
            })
            .count();
        println!("false winners among {rates:?}: {}%", false_winners as f64 / 10.0);
        assert!(false_winners <= 50);
    }
}

#[test]
fn a_small_arm_does_not_win_by_not_having_seen_a_rare_event() {
    let has_false_winner = |&seed: &u64| {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut arms = [Arm { weight: 9.0, ..arm(0, 0) }, Arm { weight: 1.0, ..arm(0, 0) }];
        (0..200).any(|_| {
            for arm in &mut arms {
                arm.assigned += 10 * arm.weight as u64;
                for _ in arm.moments.count..arm.assigned {
                    arm.moments.add(f64::from(rng.random_bool(0.02)));
                }
            }
            Design::default().analyse(&arms).winner.is_some()
        })
    };
    let false_winners = (0..1000).filter(has_false_winner).count();
    println!("false winners at 2%, split 90 to 10: {}%", false_winners as f64 / 10.0);
    assert!(false_winners <= 50);
}

#[test]
fn a_five_point_difference_is_detected_within_2000_units_per_arm() {
    let runs: Vec<_> = (0..2000)
        .map(|seed| run_until_significant(&Design::default(), &[0.50, 0.55], 50_000, seed))
        .collect();
    let mean = runs.iter().map(|(_, units)| units).sum::<u64>() / 2000;
    println!("units an arm to find 0.55 against 0.50: {mean}");
    assert!(mean <= 2000 && runs.iter().all(|(winner, _)| *winner == Some(1)));
}

/// Assigns 10,000 units, and calls `on_checkpoint` after every 100. The fraction `feedback_rate` of them
/// give feedback, which arrives `delay` units later.
fn simulate(
    design: &Design,
    rates: &[f64],
    (delay, feedback_rate): (usize, f64),
    seed: u64,
    mut on_checkpoint: impl FnMut(&[Arm]),
) -> Vec<Arm> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut arms = vec![arm(0, 0); rates.len()];
    let experiment = seed.to_string();
    let mut pending = VecDeque::new();
    for unit in 1..=10_000 {
        let index = design.assign(&experiment, &unit.to_string(), &arms);
        arms[index].assigned += 1;
        pending.push_back(
            rng.random_bool(feedback_rate).then(|| (index, rng.random_bool(rates[index]))),
        );
        if pending.len() > delay
            && let Some((index, is_success)) = pending.pop_front().flatten()
        {
            arms[index].moments.add(f64::from(is_success));
        }
        if unit % 100 == 0 {
            on_checkpoint(&arms);
        }
    }
    arms
}

/// Returns the mean number of successes that `policy` loses, compared with always choosing the best arm.
fn regret(policy: Allocation, feedback: (usize, f64)) -> f64 {
    let design = Design { policy, ..Design::default() };
    let arms = (0..200).flat_map(|seed| {
        simulate(&design, &BANDIT_RATES, feedback, seed, |_| ()).into_iter().zip(BANDIT_RATES)
    });
    let regret = arms.map(|(arm, rate)| arm.assigned as f64 * (0.60 - rate)).sum::<f64>() / 200.0;
    println!("regret of {policy:?} with feedback {feedback:?}: {regret:.0}");
    regret
}

#[test]
fn thompson_sampling_has_a_third_of_the_regret_of_ucb1() {
    assert!(regret(Allocation::Thompson, (0, 1.0)) < 308.0 / 3.0);
    assert!(regret(Allocation::Thompson, (200, 0.3)) < 250.0);
    assert!((280.0..340.0).contains(&regret(Allocation::Ucb1, (0, 1.0))));
}

#[test]
fn neither_hashing_nor_a_bandit_makes_false_alarms() {
    for policy in [Allocation::Split, Allocation::Thompson, Allocation::Ucb1] {
        let design = Design { policy, ..Design::default() };
        let is_alarmed = |&seed: &u64| {
            let mut verdicts = Vec::new();
            simulate(&design, &[0.5; 2], (0, 1.0), seed, |arms| {
                verdicts.push(design.analyse(arms).verdict);
            });
            verdicts.contains(&Conclusion::Winner) || verdicts.contains(&Conclusion::SplitMismatch)
        };
        let alarms = (0..400).filter(is_alarmed).count();
        println!("false winners or mismatches under {policy:?}: {}%", alarms as f64 / 4.0);
        assert!(alarms <= 20);
    }
}

/// The first winner of a run, and the number of units by then.
fn first_winner(
    design: &Design,
    rates: &[f64],
    feedback: (usize, f64),
    seed: u64,
) -> Option<(usize, u64)> {
    let mut first = None;
    simulate(design, rates, feedback, seed, |arms| {
        if first.is_none() {
            let units = arms.iter().map(|arm| arm.assigned).sum();
            first = design.analyse(arms).winner.map(|winner| (winner, units));
        }
    });
    first
}

#[test]
fn a_bandit_names_a_clear_winner() {
    for policy in [Allocation::Thompson, Allocation::Ucb1] {
        let design = Design { policy, ..Design::default() };
        for (rates, feedback, most_units) in [
            (&[0.2, 0.8][..], (0, 1.0), 800),
            (&[0.2, 0.8], (200, 0.3), 2500),
            (&[0.2, 0.8, 0.3, 0.1, 0.2], (0, 1.0), 1500),
        ] {
            let mut total_units = 0;
            for seed in 0..50 {
                let (winner, units) = first_winner(&design, rates, feedback, seed).unwrap();
                assert_eq!(winner, 1);
                assert!(units <= most_units, "{policy:?} took {units} units for {rates:?}");
                total_units += units;
            }
            println!(
                "units for {policy:?} to decide {rates:?} with feedback {feedback:?}: {}",
                total_units / 50
            );
        }
    }
}

#[test]
fn a_bandit_seldom_names_a_false_winner_at_other_rates_and_minimums() {
    for policy in [Allocation::Thompson, Allocation::Ucb1] {
        for (rates, min_units) in [(&[0.5; 2][..], 20), (&[0.02; 2], 100)] {
            let design = Design { policy, min_units, ..Design::default() };
            let has_winner = |&seed: &u64| first_winner(&design, rates, (0, 1.0), seed).is_some();
            let false_winners = (0..400).filter(has_winner).count();
            println!(
                "false winners under {policy:?} among {rates:?}, minimum {min_units}: {}%",
                false_winners as f64 / 4.0
            );
            assert!(false_winners <= 20);
        }
    }
}
