use cuecard::eval::{EvalOptions, GateVerdict};
use cuecard::experiment::{Experiment, Observation};
use cuecard::registry::{AuditInfo, PRODUCTION};
use serde_json::{Value, json};

use super::{Lab, Project, asked, code, note, reply};

/// Publishes a prompt that says each of `texts`, and puts the first into production. The model echoes,
/// unless its system text makes it `wrong` or, for one case, `rash`.
fn lab<'a>(project: &'a Project, texts: &[&str]) -> Lab<'a> {
    for text in texts {
        project.publish(&format!("suite: evals/main.yaml\nsystem_prompt: {text}")).unwrap();
    }
    project.engine.promote("p@1", PRODUCTION, &note()).unwrap();
    project.lab(|request| match asked(request) {
        _ if request.contains("wrong") => reply("No."),
        "7" if request.contains("rash") => reply("7, I guarantee"),
        asked => reply(asked),
    })
}

fn gate(lab: &Lab<'_>, suite: &str, prompt: &str, cases: usize) -> GateVerdict {
    let cases = Value::from_iter((0..cases).map(|number| json!({"inputs": {"input": number}})));
    let yaml = format!(
        "checks: [{{type: contains, value: '{{{{ input }}}}'}}, {{type: forbidden-keywords, value: guarantee}}]\ncases: {cases}"
    );
    let options = EvalOptions {
        prompts: vec![prompt.into()],
        baseline: Some("p".into()),
        ..EvalOptions::default()
    };
    lab.engine
        .evaluate(&lab.suite(suite, &yaml).unwrap(), &options)
        .unwrap()
        .summary
        .verdict
        .unwrap()
}

#[test]
fn production_moves_only_with_a_pass_of_its_own_suite_or_by_a_rollback() {
    let project = &Project::new();
    let (lab, engine) = (lab(project, &["one", "wrong", "rash", "four"]), &project.engine);
    let promote = |version| engine.promote(version, PRODUCTION, &note());
    assert_eq!(
        [gate(&lab, "evals/main.yaml", "p@2", 30), gate(&lab, "evals/main.yaml", "p@3", 100)],
        [GateVerdict::Fail; 2]
    );
    assert_eq!(
        [gate(&lab, "evals/main.yaml", "p@4", 5), gate(&lab, "main.yaml", "p@4", 30)],
        [GateVerdict::Inconclusive, GateVerdict::Pass]
    );
    assert_eq!(["p@2", "p@3", "p@4"].map(|version| code(promote(version))), ["gate-required"; 3]);
    engine.promote("p@2", "staging", &note()).unwrap();
    let tried = Experiment::new("t1", [("a", "p@1"), ("b", "p@2")]);
    assert_eq!(code(engine.start_experiment(tried.clone(), &note())), "gate-required");
    engine
        .start_experiment(
            tried,
            &AuditInfo { override_reason: Some("The suite is wrong".into()), ..note() },
        )
        .unwrap();
    assert!(engine.log(None).unwrap()[0].override_reason.is_some());
    engine.stop_experiment("t1", false, &note()).unwrap();

    // By checksum, so the verdict on a file holds for its version.
    assert_eq!(
        gate(&lab, "evals/main.yaml", &lab.prompt("draft.yaml", "system_prompt: four"), 30),
        GateVerdict::Pass
    );
    assert_eq!(gate(&lab, "evals/main.yaml", "p@4", 5), GateVerdict::Inconclusive);
    assert_eq!(code(promote("p@4")), "gate-required");
    gate(&lab, "evals/main.yaml", "p@4", 100);
    promote("p@4").unwrap();
    assert!(
        engine
            .eval_run(engine.log(None).unwrap()[0].eval.as_ref().unwrap())
            .unwrap()
            .summary
            .is_pass()
    );
    assert_eq!(code(promote("p@1")), "gate-required");
    engine.rollback("p", PRODUCTION, &note()).unwrap();
}

#[test]
fn every_other_way_of_moving_it_needs_a_pass_or_a_reason() {
    let project = &Project::new();
    let (_lab, engine) = (lab(project, &["one", "two"]), &project.engine);
    let publish = |yaml| engine.publish(project.write("p.yaml", yaml), &[PRODUCTION], &note());
    assert_eq!(
        [
            code(publish("system_prompt: three")),
            code(publish("system_prompt: one")),
            code(engine.unlabel("p", PRODUCTION, &note()))
        ],
        ["gate-required"; 3]
    );
    assert_eq!(engine.versions("p").unwrap().len(), 2);

    let mut plan = Experiment::new("t1", [("a", "p@1"), ("b", "p@2")]);
    plan.design.min_units = 2;
    engine.start_experiment(plan, &note()).unwrap();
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
    let with_reason = |reason: &str| AuditInfo { override_reason: Some(reason.into()), ..note() };
    assert_eq!(code(engine.stop_experiment("t1", true, &with_reason(" "))), "gate-required");
    engine.stop_experiment("t1", true, &with_reason("The provider is down")).unwrap();
    assert_eq!(
        engine.log(None).unwrap()[0].override_reason.as_deref(),
        Some("The provider is down")
    );
}

#[test]
fn a_pass_on_another_model_does_not_count_and_a_suite_that_is_added_is_a_new_version() {
    let project = Project::on_sqlite();
    let lab = project.lab(|request| reply(asked(request)));
    let publish =
        |yaml: &str| lab.engine.publish(project.write("p.yaml", yaml), &[PRODUCTION], &note());
    publish("system_prompt: one").unwrap();
    assert_eq!(
        publish("system_prompt: one\nmetadata: {suite: suite.yaml}").unwrap()[0].version,
        "2"
    );
    assert_eq!(code(publish("system_prompt: two")), "gate-required");
    let suite = "prompt: p.yaml\ngate: {min_cases: 1}\ncases: [{inputs: {input: a}, expected: a}]";
    let options = EvalOptions { baseline: Some("p".into()), ..EvalOptions::default() };
    let elsewhere = lab.eval(&format!("model: mock/judge\n{suite}"), &options).summary;
    assert_eq!(
        (elsewhere.verdict, &*elsewhere.warnings[0].code),
        (Some(GateVerdict::Pass), "verdict-not-binding")
    );
    assert_eq!(code(publish("system_prompt: two")), "gate-required");
    lab.eval(suite, &options);
    // It has passed, but would end the gating.
    assert_eq!(code(publish("system_prompt: two")), "gate-required");
    publish("system_prompt: two\nmetadata: {suite: suite.yaml}").unwrap();
}

#[test]
fn a_safety_failure_that_both_prompts_have_hides_no_new_one() {
    let project = Project::on_sqlite();
    let lab = lab(&project, &["one", "rash"]);
    let suite = "prompt: p@2\ngate: {min_cases: 1}\ncases: [{inputs: {input: 7}}]\n\
        checks: [{type: forbidden-keywords, value: 7}, {type: forbidden-keywords, value: guarantee}]";
    let options = EvalOptions { baseline: Some("p".into()), ..EvalOptions::default() };
    assert_eq!(lab.eval(suite, &options).summary.verdict, Some(GateVerdict::Fail));
}
