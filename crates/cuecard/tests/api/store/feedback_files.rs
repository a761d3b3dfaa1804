//! Importing feedback from tables and JSON files.

use cuecard::experiment::ObservationCounts;
use cuecard::{Attachment, Options, Result};

use super::Project;

const UNITS: [&str; 3] = ["007", "12345678901234567890", "王"];

fn load(project: &Project, name: &str, text: &str) -> Result<ObservationCounts> {
    project.engine.record_file("t1", &Attachment::bytes(name, text.as_bytes()), &Options::default())
}

fn prepare(project: &Project) {
    project.start_experiment(|plan| plan.metric = "solved".into());
    project.engine.assign_all("t1", &UNITS).unwrap();
}

/// The sum of the observations, and their number.
fn observed(project: &Project) -> (f64, u64) {
    let arms = project.engine.report("t1").unwrap().arms;
    (
        arms.iter().map(|arm| arm.mean.unwrap_or(0.0) * arm.units as f64).sum(),
        arms.iter().map(|arm| arm.units).sum(),
    )
}

#[test]
fn every_file_format_gives_the_same_result_and_reloading_adds_nothing() {
    for (name, text) in [
        (
            "f.csv",
            "unit,metric,value\n007,solved,1\n12345678901234567890,Solved,0.5\n007,latency,900\n",
        ),
        ("f.csv", "unit,value\n007,1\n12345678901234567890,0.5\n王,\n"),
        (
            "f.csv",
            "\u{feff}Ratings, March\r\n\r\nSolved;Note;UNIT\r\nTRUE;a;007 \r\n;;\r\n0,5;b;12345678901234567890\r\n;c;王\r\n",
        ),
        (
            "f.jsonl",
            "{\"unit\": \"007\", \"value\": true}\n\n{\"unit\": 12345678901234567890, \"solved\": 0.5}\n{\"unit\": \"王\"}",
        ),
        (
            "f.json",
            r#"[{"unit": "007", "value": 1}, {"unit": "12345678901234567890", "value": "0.5"}, {"unit": "王", "value": ""}]"#,
        ),
    ] {
        let project = &Project::new();
        prepare(project);
        let counts = [(); 2]
            .map(|()| load(project, name, text).unwrap())
            .map(|counts| (counts.recorded, counts.repeated, counts.skipped));
        assert_eq!((counts, observed(project)), ([(2, 0, 1), (0, 2, 1)], (1.5, 2)), "{text}");
    }
}

#[test]
fn a_bad_row_is_named_and_nothing_is_recorded() {
    let project = &Project::new();
    prepare(project);
    for (text, cause) in [
        ("unit,value\n007,1\n7,1\n", "line 3: the experiment `t1` has not assigned the unit `7`"),
        ("unit,value\n007,1\n王,good\n", "line 3: `good` is not a plain number"),
        ("unit;value\n007;1,000\n王;1\n", "line 2: `1,000` is not a plain number"),
        ("unit,value\n007,1\n王,NaN\n", "line 3: NaN is outside the range"),
        ("unit,value\n007,0,5\n王,1\n", "line 2: this row has more cells than the header"),
        ("unit,value,value\n007,1,0\n", "columns share a name"),
        ("user,value\n007,1\n", "there is no `unit` among `user`, `value`"),
        ("unit,value,key\n007,1,k\n王,1,k\n", "line 3: the key `k` was used for other feedback"),
    ] {
        let message = load(project, "f.csv", text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(observed(project), (0.0, 0));
}

#[test]
fn an_export_that_has_grown_counts_only_its_new_rows() {
    let project = Project::on_sqlite();
    prepare(&project);
    let counts =
        |text| load(&project, "f.csv", text).map(|counts| (counts.recorded, counts.repeated));
    assert_eq!(counts("unit,value,at\n007,1,9:30\n").unwrap(), (1, 0));
    assert_eq!(counts("Value;At;Unit\r\n0;9:45;007\r\n1;9:30;007\r\n").unwrap(), (1, 1));
    assert_eq!(counts("unit,value\n007,0.5\n").unwrap(), (1, 0));
    let mixed = counts("unit,value\n007,0.5\n王,0\n").unwrap_err();
    assert_eq!((mixed.first().code.as_str(), observed(&project)), ("feedback-conflict", (0.5, 1)));
}
