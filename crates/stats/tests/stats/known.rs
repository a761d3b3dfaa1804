//! Results that can be compared with known values.

use cuecard_stats::{Allocation, Arm, Conclusion, Design, Direction, Moments, bucket, ucb1_scores};

use crate::arm;

fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value - expected).abs() < tolerance, "{value} is not {expected}");
}

#[test]
fn units_hash_to_known_buckets_that_are_divided_by_weight() {
    let units = ["s1", "s2", "s3", "s4"];
    assert_eq!(units.map(|unit| bucket("t1", unit)), [2799, 5541, 2930, 4272]);
    let assigned = |weights: &[f64]| {
        let arms: Vec<_> = weights.iter().map(|&weight| Arm { weight, ..arm(0, 0) }).collect();
        units.map(|unit| Design::default().assign("t1", unit, &arms))
    };
    assert_eq!(assigned(&[1.0, 1.0]), [0, 1, 0, 0]);
    assert_eq!(assigned(&[0.28, 0.1472, 0.5728]), [0, 2, 1, 2]);
}

#[test]
fn a_fixed_horizon_test_finds_a_winner_before_the_confidence_sequence_does() {
    let arms = [arm(50, 100), arm(65, 100)];
    let fixed = Design { horizon: Some(100), ..Design::default() }.analyse(&arms);
    assert_near(fixed.comparisons[1].unwrap().z, 2.1598, 5e-5);
    assert_near(fixed.comparisons[1].unwrap().lift.unwrap().estimate, 0.3, 1e-9);
    assert_eq!(fixed.winner, Some(1));
    assert_eq!(Design::default().analyse(&arms).verdict, Conclusion::NotYetKnown);
}

#[test]
fn the_confidence_sequence_has_its_published_width_and_more_arms_widen_it() {
    let half_width = |arms: &[Arm]| {
        let difference = Design::default().analyse(arms).comparisons[1].unwrap().difference;
        difference.high - difference.estimate
    };
    let arms = [arm(1000, 2000), arm(1100, 2000), arm(1000, 2000)];
    assert_near(half_width(&arms[..2]), 0.047964, 5e-7);
    assert!(half_width(&arms) > 0.053);
}

#[test]
fn arms_with_zero_variance_can_be_compared() {
    assert_eq!(Design::default().analyse(&[arm(0, 100), arm(100, 100)]).winner, Some(1));
    assert_eq!(
        Design::default().analyse(&[arm(0, 99), arm(100, 100)]).verdict,
        Conclusion::TooFewUnits
    );
    let identical = Design::default().analyse(&[arm(0, 100), arm(0, 100)]);
    assert!(identical.winner.is_none() && identical.comparisons[1].unwrap().difference.high > 0.03);

    let constant = |value| Arm { moments: [value; 100].into_iter().collect(), ..arm(0, 100) };
    let latency =
        Design { direction: Direction::Lower, range: (0.0, 60_000.0), ..Design::default() };
    assert_eq!(latency.analyse(&[constant(905.0), constant(105.0)]).winner, Some(1));
}

#[test]
fn a_winner_beats_every_arm_and_not_only_the_first() {
    assert_eq!(
        Design::default().analyse(&[arm(100, 1000), arm(600, 1000), arm(590, 1000)]).winner,
        None
    );
}

#[test]
fn the_number_of_units_still_needed_is_estimated() {
    let needed = Design::default().analyse(&[arm(250, 500), arm(275, 500)]).units_needed.unwrap();
    let units = 500 + needed / 2;
    assert!((1800..2000).contains(&units), "{units}");
    assert_eq!(Design::default().analyse(&[arm(250, 500), arm(250, 500)]).units_needed, None);
    assert_eq!(Design::default().analyse(&[arm(0, 0), arm(1, 3)]).units_needed, Some(197));
}

#[test]
fn a_sample_ratio_mismatch_gives_no_winner() {
    let analysis = Design::default().analyse(&[arm(0, 5000), arm(5500, 5500)]);
    assert_eq!((analysis.verdict, analysis.winner), (Conclusion::SplitMismatch, None));
    let uneven_feedback =
        Design::default().analyse(&[arm(500, 1000), Arm { assigned: 1000, ..arm(300, 600) }]);
    assert_eq!(
        (uneven_feedback.is_split_as_designed, uneven_feedback.is_feedback_even),
        (Some(true), false)
    );
}

#[test]
fn ucb1_assigns_the_less_explored_arm_and_reports_the_better_one() {
    let design = Design { policy: Allocation::Ucb1, ..Design::default() };
    let arms = [arm(6, 8), arm(1, 2)];
    let scores = ucb1_scores(&design, &arms);
    assert_near(scores[0], 1.5087, 5e-5);
    assert_near(scores[1], 2.0174, 5e-5);
    assert_eq!((design.assign("t", "u", &arms), design.analyse(&arms).best), (1, Some(0)));
    assert_eq!(design.analyse(&[arm(6, 7), arm(1, 2)]).best, None);
    assert_eq!(
        design.assign("t", "u", &[arm(8, 8), Arm { assigned: 1, ..arm(0, 0) }, arm(0, 0)]),
        2
    );
}

#[test]
fn a_replaced_value_gives_the_moments_of_the_new_values() {
    let mut moments: Moments = [1e9 + 1.0, 1e9 + 2.0, 1e9 + 9.0].into_iter().collect();
    moments.replace(1e9 + 9.0, 1e9 + 3.0);
    assert_near(moments.mean, 1e9 + 2.0, 1e-6);
    assert_near(moments.squares, 2.0, 1e-4);
}

#[test]
fn an_arm_below_the_minimum_keeps_its_share_of_a_split_and_no_more() {
    for policy in [Allocation::Thompson, Allocation::Ucb1] {
        let design = Design { policy, ..Design::default() };
        let assigned =
            |arms: &[Arm]| ["s1", "s2", "s3", "s4"].map(|unit| design.assign("t1", unit, arms));
        assert_eq!(assigned(&[arm(10, 99), arm(900, 1000)]), [0, 1, 0, 0]);
        assert_eq!(assigned(&[arm(10, 100), arm(900, 1000)]), [1; 4]);
    }
}
