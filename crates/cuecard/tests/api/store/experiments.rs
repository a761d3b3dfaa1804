//! A/B tests: assignment, feedback, reports and stopping.

use cuecard::experiment::{
    Allocation, Combine, Conclusion, Direction, Experiment, Observation, Report,
};
use cuecard::registry::PRODUCTION;

use super::{Project, audit_info, error_code};

/// Assigns new units in `t1`, records one list of `values` in each arm, and returns the report.
fn observe(project: &Project, values: [Vec<f64>; 2]) -> Report {
    let start = project
        .engine
        .report("t1")
        .unwrap()
        .arms
        .iter()
        .map(|arm| arm.assigned as usize)
        .sum::<usize>();
    let count = 3 * values[0].len().max(values[1].len());
    let units: Vec<_> = (start..start + count).map(|number| format!("u{number}")).collect();
    let arms = project
        .engine
        .assign_all("t1", &units.iter().map(String::as_str).collect::<Vec<_>>())
        .unwrap();
    let mut values = values.map(Vec::into_iter);
    let feedback = units.iter().zip(arms).filter_map(|(unit, assigned)| {
        Some(Observation::new(unit, values[usize::from(assigned.arm == "b")].next()?))
    });
    project.engine.record("t1", &Vec::from_iter(feedback)).unwrap();
    project.engine.report("t1").unwrap()
}

/// Returns `total` observations, of which the first `successes` are 1 and the rest 0.
fn successes(successes: usize, total: usize) -> Vec<f64> {
    (0..total).map(|unit| f64::from(unit < successes)).collect()
}

#[test]
fn a_unit_gets_its_arm_by_its_hash_in_every_process() {
    let project = &Project::new();
    project.start_experiment(|_| ());
    for engine in [&project.engine, &project.other_engine("")] {
        let assigned = ["s1", "s2", "s3", "s4"].map(|unit| engine.assign("t1", unit).unwrap());
        assert_eq!(assigned.each_ref().map(|assignment| &*assignment.arm), ["a", "b", "a", "a"]);
        assert_eq!(assigned[1].prompt, "p@2");
    }
    assert_eq!(project.engine.report("t1").unwrap().arms[0].assigned, 3);
}

#[test]
fn weights_move_the_split() {
    let project = &Project::new();
    project.start_experiment(|plan| plan.set_weights(&[("a", 28.0), ("b", 72.0)]).unwrap());
    assert_eq!(["s1", "s3"].map(|unit| project.engine.assign("t1", unit).unwrap().arm), ["a", "b"]);
}

#[test]
fn there_is_no_winner_below_100_units_an_arm() {
    let project = &Project::new();
    project.start_experiment(|_| ());
    let early = observe(project, [successes(0, 100), successes(99, 99)]);
    assert_eq!(
        (early.winner, early.verdict, early.units_needed),
        (None, Conclusion::TooFewUnits, Some(1))
    );
    assert!(
        early.summary.contains("each arm needs feedback from 100 units, and `b` has it from 99")
    );
    assert_eq!(observe(project, [vec![], vec![1.0; 1]]).winner.as_deref(), Some("b"));
}

#[test]
fn a_fixed_horizon_test_finds_a_winner_and_ignores_later_feedback() {
    let project = &Project::new();
    project.start_experiment(|plan| plan.design.horizon = Some(100));
    let report = observe(project, [successes(50, 100), successes(65, 100)]);
    assert_eq!(format!("{:.4}", report.arms[1].against_control.unwrap().z), "2.1598");
    assert_eq!(report.summary, "`b` wins: its mean `score` is 30.0% better than that of `a`.");
    assert_eq!(observe(project, [successes(50, 50), successes(0, 50)]), report);
}

#[test]
fn the_always_valid_interval_is_wider() {
    let project = &Project::new();
    project.start_experiment(|_| ());
    let early = observe(project, [successes(50, 100), successes(65, 100)]);
    assert_eq!(
        (early.winner, early.verdict, early.split_as_designed),
        (None, Conclusion::NotYetKnown, Some(true))
    );
    assert!(early.units_needed.unwrap() > 100);
    let later = observe(project, [successes(950, 1900), successes(1035, 1900)]);
    let difference = later.arms[1].against_control.unwrap().difference;
    assert_eq!(format!("{:.6}", difference.high - difference.estimate), "0.047964");
}

#[test]
fn lower_wins_when_the_metric_says_so() {
    let project = &Project::new();
    project.start_experiment(|plan| {
        plan.design.direction = Direction::Lower;
        plan.design.range = (0.0, 5000.0);
    });
    assert_eq!(observe(project, [vec![105.0; 100], vec![905.0; 100]]).winner.as_deref(), Some("a"));
}

#[test]
fn all_feedback_on_a_unit_is_one_observation() {
    for (combine, mean) in [(Combine::Mean, 0.25), (Combine::Last, 0.0), (Combine::Max, 1.0)] {
        let project = &Project::new();
        project.start_experiment(|plan| plan.combine = combine);
        project.engine.assign("t1", "s1").unwrap();
        for values in successes(25, 100).chunks(20) {
            project
                .engine
                .record(
                    "t1",
                    &values.iter().map(|&value| Observation::new("s1", value)).collect::<Vec<_>>(),
                )
                .unwrap();
        }
        let arm = &project.engine.report("t1").unwrap().arms[0];
        assert!(arm.units == 1 && (arm.mean.unwrap() - mean).abs() < 1e-12);
    }
}

#[test]
fn invalid_feedback_rejects_its_whole_batch() {
    let project = &Project::new();
    project.start_experiment(|_| ());
    project.engine.assign("t1", "s1").unwrap();
    let keyed = |value| Observation { key: Some("k".into()), ..Observation::new("s1", value) };
    for (bad, error) in [
        (Observation::new("s1", f64::NAN), "invalid-feedback"),
        (Observation::new("s1", 1.5), "invalid-feedback"),
        (Observation::new("s9", 1.0), "unknown-unit"),
        (Observation::new("s\0", 1.0), "invalid-name"),
        (keyed(0.0), "feedback-conflict"),
    ] {
        assert_eq!(error_code(project.engine.record("t1", &[keyed(1.0), bad])), error);
    }
    assert_eq!(error_code(project.engine.record("t2", &[keyed(1.0)])), "unknown-experiment");
    let counts = [(); 2]
        .map(|()| project.engine.record("t1", &[keyed(1.0)]).unwrap())
        .map(|counts| (counts.recorded, counts.repeated));
    assert_eq!(counts, [(1, 0), (0, 1)]);
}

#[test]
fn ucb1_tries_each_arm_and_then_the_least_explored() {
    let project = &Project::new();
    project.start_experiment(|plan| plan.design.policy = Allocation::Ucb1);
    let units: Vec<_> = (0..16).map(|number| format!("u{number}")).collect();
    let arms: Vec<_> =
        units.iter().map(|unit| project.engine.assign("t1", unit).unwrap().arm).collect();
    assert_eq!(arms[..4], ["a", "b", "a", "b"]);
    let units_of_a = units.iter().step_by(2).zip(successes(6, 8));
    let feedback: Vec<_> = units_of_a
        .chain(units[1..].iter().step_by(2).zip(successes(1, 2)))
        .map(|(unit, value)| Observation::new(unit, value))
        .collect();
    project.engine.record("t1", &feedback[..9]).unwrap();
    assert_eq!(project.engine.report("t1").unwrap().best, None);
    project.engine.record("t1", &feedback[9..]).unwrap();

    let other = project.other_engine("");
    let report = other.report("t1").unwrap();
    assert_eq!(
        report.arms.iter().map(|arm| format!("{:.4}", arm.score.unwrap())).collect::<Vec<_>>(),
        ["1.5087", "2.0174"]
    );
    assert_eq!(
        (report.best.as_deref(), &*other.assign("t1", "new").unwrap().arm),
        (Some("a"), "b")
    );
    assert_eq!(other.assign("t1", "u0").unwrap().arm, "a");
}

#[test]
fn thompson_sampling_moves_traffic_to_the_better_arm() {
    let project = &Project::new();
    project.start_experiment(|plan| plan.design.policy = Allocation::Thompson);
    let before = observe(project, [successes(10, 50), successes(40, 50)]).arms[1].assigned;
    assert!(observe(project, [vec![], vec![1.0; 20]]).arms[1].assigned - before >= 58);
}

#[test]
fn arms_are_pinned_to_versions_and_a_unit_is_served_its_arm() {
    let project = &Project::new();
    let engine = &project.engine;
    project.publish_versions(&["one", "two"]);
    engine.promote("p@1", PRODUCTION, &audit_info()).unwrap();
    let draft = project.write("draft.yaml", "name: p\nsections: [{text: three}]");
    engine
        .start_experiment(
            Experiment::new("t1", [("a", "p"), ("b", draft.to_str().unwrap())]),
            &audit_info(),
        )
        .unwrap();
    engine.promote("p@2", PRODUCTION, &audit_info()).unwrap();
    let served = |reference, unit| {
        let served = engine.serve(reference, unit).unwrap();
        (
            served.prompt.identity().version.as_deref().unwrap().to_owned(),
            served.warnings.first().map(|warning| warning.code.as_str()),
        )
    };
    assert_eq!([Some("s1"), Some("s2"), None].map(|unit| served("p", unit).0), ["1", "3", "2"]);
    assert_eq!(served("p@2", Some("s1")), ("2".into(), Some("experiment-bypassed")));
    assert_eq!(error_code(engine.archive("p@3", &audit_info())), "version-in-use");

    let second = engine
        .start_experiment(Experiment::new("t2", [("a", "p@2"), ("b", "p@2")]), &audit_info())
        .unwrap();
    assert_eq!(
        second.warnings.iter().map(|warning| warning.code).collect::<Vec<_>>(),
        ["odd-arm", "experiment-waiting"]
    );
}

#[test]
fn stopping_promotes_only_a_winner_and_late_feedback_still_counts() {
    let project = &Project::new();
    let engine = &project.engine;
    project.start_experiment(|_| ());
    engine.assign("t1", "s1").unwrap();
    assert_eq!(error_code(engine.stop_experiment("t1", true, &audit_info())), "no-winner");
    assert_eq!(observe(project, [successes(0, 100), successes(100, 100)]).stopped_at, None);
    engine.stop_experiment("t1", true, &audit_info()).unwrap();

    assert_eq!(engine.log(None).unwrap()[0].message.as_deref(), Some("won the experiment `t1`"));
    let served = engine.serve("p", Some("s1")).unwrap();
    assert_eq!(
        (served.prompt.identity().version.as_deref(), served.attribution.arm),
        (Some("2"), None)
    );
    assert_eq!(error_code(engine.assign("t1", "new")), "experiment-stopped");
    engine.record("t1", &[Observation::new("s1", 0.0)]).unwrap();
    assert_eq!(engine.report("t1").unwrap().arms[0].units, 101);
}

#[test]
fn a_rollback_stops_the_experiment_and_a_winner_never_replaces_a_later_release() {
    let project = &Project::new();
    let engine = &project.engine;
    project.start_experiment(|_| ());
    project.publish_versions(&["three"]);
    observe(project, [successes(0, 100), successes(100, 100)]);
    assert_eq!(
        engine.promote("p@3", PRODUCTION, &audit_info()).unwrap().warnings[0].code,
        "experiment-live"
    );
    assert_eq!(error_code(engine.stop_experiment("t1", true, &audit_info())), "no-winner");
    engine.promote("p@2", PRODUCTION, &audit_info()).unwrap();
    assert_eq!(
        engine.rollback("p", PRODUCTION, &audit_info()).unwrap().warnings[0].code,
        "experiment-stopped"
    );
    assert_eq!(engine.stop_experiment("t1", true, &audit_info()).unwrap().promoted, None);
    assert_eq!(
        engine.serve("p", Some("s2")).unwrap().prompt.identity().version.as_deref(),
        Some("3")
    );
}

#[test]
fn an_invalid_experiment_plan_is_rejected() {
    let project = &Project::new();
    project.start_experiment(|_| ());
    let error = |change: fn(&mut Experiment)| {
        let mut plan = Experiment::new("t2", [("a", "p@1"), ("b", "p@2")]);
        change(&mut plan);
        error_code(project.engine.start_experiment(plan, &audit_info()))
    };
    assert_eq!(error(|plan| plan.arms[1].prompt = "p@3".into()), "unknown-version");
    assert_eq!(error(|plan| plan.id = "t1".into()), "experiment-exists");
    let changes: [fn(&mut Experiment); 6] = [
        |plan| plan.arms.truncate(1),
        |plan| plan.arms[1].name = "a".into(),
        |plan| plan.arms[1].weight = f64::NAN,
        |plan| plan.design.range = (0.0, f64::INFINITY),
        |plan| plan.design.alpha = 0.95,
        |plan| (plan.design.policy, plan.design.horizon) = (Allocation::Thompson, Some(100)),
    ];
    assert_eq!(changes.map(error), ["invalid-experiment"; 6]);
    assert_eq!(project.engine.experiments().unwrap().len(), 1);
}
