//! Usage totals and retention, on calls that an earlier release recorded at known times.

use cuecard::calls::{CallFilter, GroupBy, UsageQuery, UsageRow};
use serde_json::json;

use super::Project;

/// The first call's time, 2020-01-01T00:00:00Z, and the seconds between two calls.
const START: i64 = 1_577_836_800;
const STEP: i64 = 1000;
const CALLS: i64 = 300;

fn time(call: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_second(START + call * STEP).unwrap()
}

/// Imports an export of schema 1. Every tenth call has failed, and every third is to a model without a price.
fn project() -> Project {
    let call = |number: i64| {
        let detail = json!({
            "id": format!("{number:04}"), "at": time(number), "name": "p", "version": "1", "checksum": "c",
            "model": if number % 3 == 0 { "own/free" } else { "own/m" },
            "cost": (number % 3 != 0).then_some(0.5),
            "error": (number % 10 == 0).then_some("provider-timeout"),
            "usage": {"prompt_tokens": 10, "completion_tokens": 2}, "latency_ms": number + 1,
            "manifest": {"pieces": [{"reason": if number < 30 { "budget" } else { "where" }}], "findings": [{}]},
        });
        json!({"table": "calls", "row": {"id": detail["id"], "prompt": "p", "unit": "u", "detail": detail.to_string()}})
    };
    let lines = [json!({"cuecard_store": 1})]
        .into_iter()
        .chain((0..CALLS).map(call))
        .chain([json!({"rows": CALLS})]);
    let project = Project::new();
    project
        .engine
        .import(&mut String::from_iter(lines.map(|line| format!("{line}\n"))).as_bytes())
        .unwrap();
    project
}

fn usage(project: &Project, group_by: &[GroupBy]) -> Vec<UsageRow> {
    project.engine.usage(UsageQuery { group_by, ..UsageQuery::default() }).unwrap()
}

#[test]
fn totals_are_exact_and_an_unknown_price_is_not_free() {
    let project = project();
    let total = &usage(&project, &[])[0];
    assert_eq!(
        (total.calls, total.errors, total.prompt_tokens, total.guard_findings),
        (300, 30, 3000, 300)
    );
    assert_eq!((total.cost, total.unpriced_calls, total.trimmed_share), (Some(100.0), 100, 0.1));
    for (actual, expected) in [(total.latency_p50_ms, 150.0), (total.latency_p95_ms, 285.0)] {
        assert!((actual.unwrap() / expected - 1.0).abs() < 0.021, "{actual:?}");
    }
    let by_model = Vec::from_iter(usage(&project, &[GroupBy::Model]).iter().map(|row| row.cost));
    assert_eq!(by_model, [None, Some(100.0)]);
    let by_day = usage(&project, &[GroupBy::Day, GroupBy::Key]);
    assert_eq!(Vec::from_iter(by_day.iter().map(|row| row.calls)), [87, 86, 87, 40]);
    assert_eq!((by_day[1].day.as_deref(), &by_day[1].key), (Some("2020-01-02"), &Some(None)));
}

#[test]
fn any_time_range_covers_exactly_its_calls() {
    let project = project();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let first = rng.i64(0..CALLS);
        let end = rng.i64(first..=CALLS);
        let (from, to) = (Some(time(first)), Some(time(end)));
        let group_by = [*rng.choice(&[GroupBy::Hour, GroupBy::Day, GroupBy::Version]).unwrap()];
        let rows = project.engine.usage(UsageQuery {
            group_by: &group_by,
            from,
            to,
            ..UsageQuery::default()
        });
        let listed =
            project.engine.calls(CallFilter { from, to, limit: 999, ..CallFilter::default() });
        let counted: u64 = rows.unwrap().iter().map(|row| row.calls).sum();
        assert_eq!((counted as i64, listed.unwrap().len() as i64), (end - first, end - first));
    }
}

#[test]
fn old_calls_are_deleted_only_if_the_settings_ask_and_totals_survive_an_export() {
    let project = project();
    let before = usage(&project, &[GroupBy::Hour]);
    assert_eq!(project.engine.prune().unwrap().calls, 0);
    assert_eq!(project.other_engine("retention: {calls_days: 99999}").prune().unwrap().calls, 0);
    assert_eq!(project.other_engine("retention: {calls_days: 30}").prune().unwrap().calls, 300);
    assert_eq!(project.engine.calls(CallFilter::default()).unwrap(), []);

    let mut export = Vec::new();
    project.engine.export(&mut export).unwrap();
    let copy = Project::new();
    copy.engine.import(&mut &export[..]).unwrap();
    assert_eq!(usage(&copy, &[GroupBy::Hour]), before);
}
