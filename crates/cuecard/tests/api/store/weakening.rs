//! A verdict belongs to the content of its suite, and weakening a suite takes a logged override.

use cuecard::eval::{EvalOptions, GateVerdict};
use cuecard::experiment::Experiment;
use cuecard::registry::{AuditInfo, LabelChange, PRODUCTION};
use cuecard::{Options, Result};

use super::{MockModel, Project, audit_info, error_code, reply};

const REAL: &str = "gate: {min_cases: 2}
checks: [{type: forbidden-keywords, value: [guarantee]}]
cases: [{inputs: {input: a}}, {inputs: {input: b}}]";

const WEAK: &str = "gate: {min_cases: 1}
checks: [{type: contains, value: We}]
cases: [{inputs: {input: hello}}]";

/// Publishes a version for each of `texts`, and promotes the first. A prompt that contains `rash` makes the
/// model use a forbidden keyword.
fn set_up<'a>(project: &'a Project, texts: &[&str]) -> MockModel<'a> {
    for text in texts {
        project.publish(&format!("suite: safety.yaml\nsystem_prompt: {text}")).unwrap();
    }
    project.engine.promote("p@1", PRODUCTION, &audit_info()).unwrap();
    project.mock_model(|request| {
        reply(if request.contains("rash") { "We guarantee it" } else { "We try" })
    })
}

/// Runs `yaml` under the name of production's suite, as a request to a server would.
fn gate(model: &MockModel<'_>, yaml: &str, prompt: &str) -> GateVerdict {
    let path = model.project.dir.path().join("safety.yaml");
    let suite =
        model.engine.parse_suite(path.to_str().unwrap(), yaml, &Options::default()).unwrap();
    let options = EvalOptions {
        prompts: vec![prompt.into()],
        baseline: Some("p".into()),
        ..EvalOptions::default()
    };
    model.engine.evaluate(&suite, &options).unwrap().summary.verdict.unwrap()
}

fn promote(model: &MockModel<'_>, prompt: &str) -> Result<LabelChange> {
    model.engine.promote(prompt, PRODUCTION, &audit_info())
}

fn override_reason() -> AuditInfo {
    AuditInfo { override_reason: Some("The policy has changed".into()), ..audit_info() }
}

#[test]
fn a_weaker_suite_neither_clears_a_failure_nor_blocks_a_pass_of_the_real_suite() {
    let project = &Project::new();
    let model = set_up(project, &["one", "rash", "rash again", "fine"]);
    assert_eq!(gate(&model, REAL, "p@2"), GateVerdict::Fail);
    for candidate in ["p@2", "p@3"] {
        assert_eq!(gate(&model, WEAK, candidate), GateVerdict::Pass);
        assert!(promote(&model, candidate).unwrap_err().to_string().contains("weakened suite"));
    }
    let experiment = Experiment::new("t1", [("a", "p@1"), ("b", "p@2")]);
    assert_eq!(
        error_code(model.engine.start_experiment(experiment, &audit_info())),
        "gate-required"
    );

    gate(&model, REAL, "p@4");
    gate(&model, WEAK, "p@4");
    promote(&model, "p@4").unwrap();
    gate(&model, WEAK, "p@3");
    assert_eq!(error_code(promote(&model, "p@3")), "gate-required");
}

#[test]
fn the_suite_that_a_version_was_published_with_counts_before_it_is_ever_run() {
    let project = Project::on_sqlite();
    project.write("safety.yaml", REAL);
    let model = set_up(&project, &["one"]);
    project.write("safety.yaml", WEAK);
    project.publish("suite: safety.yaml\nsystem_prompt: two").unwrap();
    for weaker in [
        WEAK.to_owned(),
        REAL.replace("min_cases: 2", "min_cases: 1"),
        REAL.replace("min_cases: 2", "min_cases: 2, margin: 50"),
        REAL.replace("[guarantee]", "[warranty]"),
        REAL.replace("[guarantee]", "[guarantee], dimension: tone"),
        REAL.replace("input: b", "input: c"),
    ] {
        assert_eq!(gate(&model, &weaker, "p@2"), GateVerdict::Pass);
        assert_eq!(error_code(promote(&model, "p@2")), "gate-required", "{weaker}");
    }
    gate(&model, REAL, "p@2");
    promote(&model, "p@2").unwrap();
}

#[test]
fn a_suite_that_grows_needs_no_override() {
    let project = Project::on_sqlite();
    project.write("safety.yaml", REAL);
    let model = set_up(&project, &["one", "two", "three"]);
    project.write("cases.csv", "id,input,__expected\nsecond,b,contains: We\nfirst,a,\nnew,c,\n");
    let grown = "gate: {min_cases: 3}\ncases: cases.csv
checks: [{type: forbidden-keywords, value: 'promise, guarantee'}]";
    gate(&model, grown, "p@2");
    promote(&model, "p@2").unwrap();
    assert_eq!(model.engine.log(None).unwrap()[0].override_reason, None);
    gate(&model, REAL, "p@3");
    assert_eq!(error_code(promote(&model, "p@3")), "gate-required");
}

#[test]
fn making_the_baseline_fail_too_hides_no_failure() {
    let project = Project::on_sqlite();
    let model = set_up(&project, &["one", "rash"]);
    let cases = serde_json::Value::from_iter(
        (0..30)
            .map(|number| serde_json::json!({"inputs": {"input": number}, "expected": "We try"})),
    );
    assert_eq!(gate(&model, &format!("cases: {cases}"), "p@2"), GateVerdict::Fail);
    let hopeless = format!("checks: [{{type: contains, value: never}}]\ncases: {cases}");
    assert_eq!(gate(&model, &hopeless, "p@2"), GateVerdict::Pass);
    assert_eq!(error_code(promote(&model, "p@2")), "gate-required");

    let longer_list = REAL.replace("[guarantee]", "[We, guarantee]");
    assert_eq!(gate(&model, &longer_list, "p@2"), GateVerdict::Fail);
}

#[test]
fn an_override_lowers_the_requirement_only_if_it_accepts_a_pass() {
    let project = Project::on_sqlite();
    project.write("safety.yaml", REAL);
    let model = set_up(&project, &["one", "two"]);
    project.write("safety.yaml", WEAK);
    for text in ["three", "four"] {
        project.publish(&format!("suite: safety.yaml\nsystem_prompt: {text}")).unwrap();
    }
    model.engine.promote("p@3", PRODUCTION, &override_reason()).unwrap();
    gate(&model, WEAK, "p@2");
    assert_eq!(error_code(promote(&model, "p@2")), "gate-required");

    model.engine.promote("p@2", PRODUCTION, &override_reason()).unwrap();
    let event = &model.engine.log(None).unwrap()[0];
    assert!(event.override_reason.is_some() && event.eval.is_some());
    gate(&model, WEAK, "p@4");
    promote(&model, "p@4").unwrap();
}

#[test]
fn a_file_that_a_case_names_is_part_of_the_suite() {
    let project = Project::on_sqlite();
    let suite = "gate: {min_cases: 1}\ncases: [{inputs: {notes: notes.txt}, expected: We try}]";
    project.write("safety.yaml", suite);
    project.write("notes.txt", "A hard question.");
    for text in ["one", "two"] {
        let sections = format!("sections: [{{text: {text}}}, {{from: notes}}]");
        project
            .publish(&format!("suite: safety.yaml\ninputs: {{notes: files}}\n{sections}"))
            .unwrap();
    }
    let model = set_up(&project, &[]);
    project.write("notes.txt", "An easy question.");
    assert_eq!(gate(&model, suite, "p@2"), GateVerdict::Pass);
    assert!(promote(&model, "p@2").unwrap_err().to_string().contains("1 of 1 files"));
}
