//! Feedback that cannot count in an experiment gets a warning.

use cuecard::calls::{Feedback, FeedbackTarget};
use cuecard::registry::{PRODUCTION, Served};
use cuecard::{Engine, Inputs, Options, block_on};

use super::{MockModel, Project, audit_info, reply};

/// Starts the experiment `t1` on `p`, beside a prompt `other` that has none.
fn start(project: &Project) -> MockModel<'_> {
    project.start_experiment(|_| ());
    project.engine.promote("p@1", PRODUCTION, &audit_info()).unwrap();
    project.publish("name: other\nsections: [{text: Hello}]").unwrap();
    project.mock_model(|_| reply("Done."))
}

/// Runs the prompt, and returns the id of the call.
fn run(engine: &Engine, served: Served) -> String {
    let options = Options { record: Some(served.attribution), ..Options::default() };
    block_on(engine.run(&served.prompt, &Inputs::new(), &options)).unwrap().id.unwrap()
}

fn call(engine: &Engine, reference: &str, unit: Option<&str>) -> String {
    run(engine, engine.serve(reference, unit).unwrap())
}

fn warnings(engine: &Engine, target: FeedbackTarget<'_>) -> Vec<&'static str> {
    let feedback = Feedback { value: 1.0, key: Some("key".into()), ..Feedback::default() };
    let receipt = engine.feedback(target, &feedback).unwrap();
    receipt.warnings.iter().map(|warning| warning.code.as_str()).collect()
}

#[test]
fn feedback_on_a_call_without_an_arm_warns() {
    let project = &Project::new();
    let model = start(project);
    let engine = &model.engine;
    // While the store is unavailable, a call has its unit and no stored assignment.
    let unassigned = Served::new(engine.resolve("p").unwrap(), Some("u2")).unwrap();
    for id in [call(engine, "p", None), call(engine, "p@2", Some("u1")), run(engine, unassigned)] {
        assert_eq!(warnings(engine, FeedbackTarget::Call(&id)), ["experiment-missed"]);
        // A retry gets the warning too, since the first response may have been lost.
        assert_eq!(warnings(engine, FeedbackTarget::Call(&id)), ["experiment-missed"]);
    }
    assert_eq!(warnings(engine, FeedbackTarget::Unit("u1")), ["experiment-missed"]);
    assert!(engine.report("t1").unwrap().arms.iter().all(|arm| arm.units == 0));
}

#[test]
fn feedback_that_counts_or_is_on_another_prompt_does_not_warn() {
    let project = &Project::new();
    let model = start(project);
    let engine = &model.engine;
    for (reference, unit) in [("p", "u1"), ("other@1", "u2")] {
        let id = call(engine, reference, Some(unit));
        assert!(warnings(engine, FeedbackTarget::Call(&id)).is_empty());
        assert!(warnings(engine, FeedbackTarget::Unit(unit)).is_empty());
    }
    engine.stop_experiment("t1", false, &audit_info()).unwrap();
    assert!(warnings(engine, FeedbackTarget::Call(&call(engine, "p", None))).is_empty());
}

#[test]
fn feedback_that_arrives_before_the_record_warns_unless_it_counts() {
    let project = &Project::new();
    let model = start(project);
    for (unit, expected) in [(None, vec!["experiment-missed"]), (Some("u1"), vec![])] {
        let mut served = model.engine.serve("p", unit).unwrap();
        let id = cuecard_registry::reserve_call_id(&mut served.attribution);
        assert_eq!(warnings(&project.other_engine(""), FeedbackTarget::Call(id)), expected);
    }
}
