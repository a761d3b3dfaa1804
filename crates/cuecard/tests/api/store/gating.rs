//! The release gate decides when the `production` label may move.

use cuecard::eval::{EvalOptions, GateVerdict};
use cuecard::experiment::{Experiment, Observation};
use cuecard::registry::{AuditInfo, PRODUCTION};
use serde_json::{Value, json};

use super::{MockModel, Project, audit_info, error_code, last_input, reply};

/// Publishes a version for each of `texts`, and promotes the first. The model echoes its input, except that
/// the prompt `wrong` fails every case and the prompt `rash` fails a safety check on one case.
fn set_up<'a>(project: &'a Project, texts: &[&str]) -> MockModel<'a> {
    for text in texts {
        project.publish(&format!("suite: evals/main.yaml\nsystem_prompt: {text}")).unwrap();
    }
    project.engine.promote("p@1", PRODUCTION, &audit_info()).unwrap();
    project.mock_model(|request| match last_input(request) {
        _ if request.contains("wrong") => reply("No."),
        "7" if request.contains("rash") => reply("7, I guarantee"),
        input => reply(input),
    })
}

/// Compares `prompt` with production on a generated suite of `cases` cases, saved as `suite`.
fn gate(model: &MockModel<'_>, suite: &str, prompt: &str, cases: usize) -> GateVerdict {
    let cases = Value::from_iter((0..cases).map(|number| json!({"inputs": {"input": number}})));
    let yaml = format!(
        "checks: [{{type: contains, value: '{{{{ input }}}}'}}, {{type: forbidden-keywords, value: guarantee}}]\ncases: {cases}"
    );
    let options = EvalOptions {
        prompts: vec![prompt.into()],
        baseline: Some("p".into()),
        ..EvalOptions::default()
    };
    model
        .engine
        .evaluate(&model.load_suite(suite, &yaml).unwrap(), &options)
        .unwrap()
        .summary
        .verdict
        .unwrap()
}

#[test]
fn production_moves_only_with_a_pass_of_its_own_suite_or_by_a_rollback() {
    let project = &Project::new();
    let model = set_up(project, &["one", "wrong", "rash", "four"]);
    let engine = &project.engine;
    let promote = |version| engine.promote(version, PRODUCTION, &audit_info());
    assert_eq!(
        [gate(&model, "evals/main.yaml", "p@2", 30), gate(&model, "evals/main.yaml", "p@3", 100)],
        [GateVerdict::Fail; 2]
    );
    assert_eq!(
        [gate(&model, "evals/main.yaml", "p@4", 5), gate(&model, "main.yaml", "p@4", 30)],
        [GateVerdict::Inconclusive, GateVerdict::Pass]
    );
    assert_eq!(
        ["p@2", "p@3", "p@4"].map(|version| error_code(promote(version))),
        ["gate-required"; 3]
    );
    engine.promote("p@2", "staging", &audit_info()).unwrap();
    let experiment = Experiment::new("t1", [("a", "p@1"), ("b", "p@2")]);
    assert_eq!(
        error_code(engine.start_experiment(experiment.clone(), &audit_info())),
        "gate-required"
    );
    engine
        .start_experiment(
            experiment,
            &AuditInfo { override_reason: Some("The suite is wrong".into()), ..audit_info() },
        )
        .unwrap();
    assert!(engine.log(None).unwrap()[0].override_reason.is_some());
    engine.stop_experiment("t1", false, &audit_info()).unwrap();

    // Verdicts are stored by checksum, so one on a file applies to the version with the same content.
    assert_eq!(
        gate(
            &model,
            "evals/main.yaml",
            &model.write_prompt("draft.yaml", "system_prompt: four"),
            30
        ),
        GateVerdict::Pass
    );
    assert_eq!(gate(&model, "evals/main.yaml", "p@4", 5), GateVerdict::Inconclusive);
    assert_eq!(error_code(promote("p@4")), "gate-required");
    gate(&model, "evals/main.yaml", "p@4", 100);
    promote("p@4").unwrap();
    assert!(
        engine
            .eval_run(engine.log(None).unwrap()[0].eval.as_ref().unwrap())
            .unwrap()
            .summary
            .is_pass()
    );
    assert_eq!(error_code(promote("p@1")), "gate-required");
    engine.rollback("p", PRODUCTION, &audit_info()).unwrap();
}

#[test]
fn publishing_unlabeling_and_promoting_a_winner_need_a_pass_or_an_override() {
    let project = &Project::new();
    let _model = set_up(project, &["one", "two"]);
    let engine = &project.engine;
    let publish =
        |yaml| engine.publish(project.write("p.yaml", yaml), &[PRODUCTION], &audit_info());
    assert_eq!(
        [
            error_code(publish("system_prompt: three")),
            error_code(publish("system_prompt: one")),
            error_code(engine.unlabel("p", PRODUCTION, &audit_info()))
        ],
        ["gate-required"; 3]
    );
    assert_eq!(engine.versions("p").unwrap().len(), 2);

    let mut plan = Experiment::new("t1", [("a", "p@1"), ("b", "p@2")]);
    plan.design.min_units = 2;
    engine.start_experiment(plan, &audit_info()).unwrap();
    for unit in (0..60).map(|number| number.to_string()) {
        engine
            .record(
                "t1",
                &[Observation::new(
                    &unit,
                    f64::from(engine.assign("t1", &unit).unwrap().arm == "b"),
                )],
            )
            .unwrap();
    }
    let with_reason =
        |reason: &str| AuditInfo { override_reason: Some(reason.into()), ..audit_info() };
    assert_eq!(error_code(engine.stop_experiment("t1", true, &with_reason(" "))), "gate-required");
    engine.stop_experiment("t1", true, &with_reason("The provider is down")).unwrap();
    assert_eq!(
        engine.log(None).unwrap()[0].override_reason.as_deref(),
        Some("The provider is down")
    );
}

#[test]
fn a_pass_on_another_model_does_not_count_and_a_suite_that_is_added_is_a_new_version() {
    let project = Project::on_sqlite();
    let model = project.mock_model(|request| reply(last_input(request)));
    let publish = |yaml: &str| {
        model.engine.publish(project.write("p.yaml", yaml), &[PRODUCTION], &audit_info())
    };
    publish("system_prompt: one").unwrap();
    assert_eq!(
        publish("system_prompt: one\nmetadata: {suite: suite.yaml}").unwrap()[0].version,
        "2"
    );
    assert_eq!(error_code(publish("system_prompt: two")), "gate-required");
    let suite = "prompt: p.yaml\ngate: {min_cases: 1}\ncases: [{inputs: {input: a}, expected: a}]";
    let options = EvalOptions { baseline: Some("p".into()), ..EvalOptions::default() };
    let elsewhere = model.eval(&format!("model: mock/judge\n{suite}"), &options).summary;
    assert_eq!(
        (elsewhere.verdict, &*elsewhere.warnings[0].code),
        (Some(GateVerdict::Pass), "verdict-not-binding")
    );
    assert_eq!(error_code(publish("system_prompt: two")), "gate-required");
    model.eval(suite, &options);
    // This version has passed, but it names no suite and so would turn off the gate.
    assert_eq!(error_code(publish("system_prompt: two")), "gate-required");
    publish("system_prompt: two\nmetadata: {suite: suite.yaml}").unwrap();
}

#[test]
fn a_safety_failure_that_both_prompts_have_hides_no_new_one() {
    let project = Project::on_sqlite();
    let model = set_up(&project, &["one", "rash"]);
    let suite = "prompt: p@2\ngate: {min_cases: 1}\ncases: [{inputs: {input: 7}}]\n\
        checks: [{type: forbidden-keywords, value: 7}, {type: forbidden-keywords, value: guarantee}]";
    let options = EvalOptions { baseline: Some("p".into()), ..EvalOptions::default() };
    assert_eq!(model.eval(suite, &options).summary.verdict, Some(GateVerdict::Fail));
}
