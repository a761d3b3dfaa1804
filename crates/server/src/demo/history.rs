//! Simulates a few weeks of a team's work by running the engine: versions, evals, A/B tests and calls.

use std::path::Path;

use cuecard::calls::{Feedback, FeedbackTarget};
use cuecard::eval::EvalOptions;
use cuecard::experiment::{Allocation, Experiment, Observation};
use cuecard::optimize::OptimizeOptions;
use cuecard::registry::{AuditInfo, PRODUCTION};
use cuecard::{Engine, Inputs, Options, Result, block_on};

use super::model::{CLEAR_TASK, REASSURING, tickets};

/// The instruction in the first version of the triage prompt.
const VAGUE_TASK: &str = "Say who should take this ticket.";

/// The number of batches in which an A/B test's feedback is recorded. Each is a point on its chart.
const BATCHES: usize = 60;

/// Builds the audit log entry for a simulated change.
pub(super) fn audit(message: &str) -> AuditInfo {
    AuditInfo {
        author: Some("simulation".into()),
        message: Some(message.into()),
        override_reason: None,
    }
}

/// Adds the history to `engine`, in which the examples in `dir` must already be published.
pub(super) fn simulate(engine: &Engine, dir: &Path) -> Result<()> {
    let suite = engine.load_suite(dir.join("triage/suite.yaml"), &Options::default())?;
    let run_gate = |version: &str, baseline: &str| {
        let prompts = vec![version.to_owned()];
        let baseline = Some(baseline.to_owned());
        engine.evaluate(&suite, &EvalOptions { prompts, baseline, ..EvalOptions::default() })
    };
    let mut optimize_options = OptimizeOptions::default();
    optimize_options.eval.prompts = vec!["triage@1".into()];
    optimize_options.plan.target = 1.0;
    engine.optimize(&suite, dir.join("triage/optimised.yaml"), &optimize_options)?;

    revise(
        engine,
        "triage",
        &[(VAGUE_TASK, CLEAR_TASK)],
        &[],
        "Name the teams, and ask for one word",
    )?;
    run_gate("triage@2", "triage@1")?;
    engine.promote("triage@2", PRODUCTION, &audit("It passes many more cases"))?;
    revise(
        engine,
        "triage",
        &[(CLEAR_TASK, &format!("{CLEAR_TASK} {REASSURING}"))],
        &[],
        "Sound friendlier",
    )?;
    run_gate("triage@3", "triage@2")?;
    let example = format!("{CLEAR_TASK}\n      For example, a double charge is billing.");
    revise(engine, "triage", &[(CLEAR_TASK, &example)], &["staging"], "Give an example")?;
    run_gate("triage@4", "triage@2")?;

    let changes = [
        ("2.3.1", "2.4.0"),
        ("limit: 3", "limit: 5"),
        ("window: 8000", "window: 6000"),
        ("Cite the policy", "Apologise once. Cite the policy"),
    ];
    revise(engine, "support", &changes, &["staging"], "Apologise, and send fewer orders")?;
    simulate_experiment(
        engine,
        "apology",
        Allocation::Thompson,
        [("support@2.3.1", 0.61), ("support@2.4.0", 0.63)],
        900,
    )?;
    simulate_experiment(
        engine,
        "one-example",
        Allocation::Split,
        [("triage@2", 0.70), ("triage@4", 0.77)],
        4200,
    )?;
    simulate_calls(engine, dir)
}

/// Publishes a new version of the production prompt `name`, with the replacements in `changes` applied.
fn revise(
    engine: &Engine,
    name: &str,
    changes: &[(&str, &str)],
    labels: &[&str],
    message: &str,
) -> Result<()> {
    let mut source = engine.show(name)?.files;
    if let Some(text) = source.files.get_mut(&source.main) {
        for (old, new) in changes {
            *text = text.replace(old, new);
        }
    }
    engine.publish_files(source, labels, &audit(message)).map(drop)
}

/// Runs an A/B test on `units` users. Each arm is a prompt and the probability that a user is satisfied.
fn simulate_experiment(
    engine: &Engine,
    id: &str,
    policy: Allocation,
    arms: [(&str, f64); 2],
    units: usize,
) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut experiment = Experiment::new(id, [("a", arms[0].0), ("b", arms[1].0)]);
    experiment.design.policy = policy;
    experiment.metric = "resolved".into();
    engine.start_experiment(experiment, &audit("See what customers think"))?;
    let names: Vec<_> = (0..units).map(|number| format!("simulated-{number}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    for batch in names.chunks(units / BATCHES) {
        let mut observations = Vec::new();
        for (unit, assignment) in batch.iter().zip(engine.assign_all(id, batch)?) {
            let (_, probability) = arms[usize::from(assignment.arm == "b")];
            observations.push(Observation::new(*unit, f64::from(rng.f64() < probability)));
        }
        engine.record(id, &observations)?;
    }
    Ok(())
}

/// Records calls of the triage and support prompts, with feedback on two thirds of them.
fn simulate_calls(engine: &Engine, dir: &Path) -> Result<()> {
    let complaint =
        engine.load_inputs(&*engine.resolve("support")?, dir.join("support/inputs.yaml"))?;
    for (number, (ticket, team)) in tickets().step_by(3).enumerate() {
        let (name, inputs) = if number % 5 == 4 {
            ("support", complaint.clone())
        } else {
            ("triage", Inputs::new().set("ticket", ticket))
        };
        let served = engine.serve(name, Some(&format!("simulated-user-{number}")))?;
        let options = Options { record: Some(served.attribution), ..Options::default() };
        let reply = block_on(engine.run(&served.prompt, &inputs, &options))?;
        let gives_feedback = number % 3 != 1;
        if gives_feedback && let Some(id) = reply.id {
            let is_satisfied = name == "support" || reply.text == team;
            let feedback = Feedback { value: f64::from(is_satisfied), ..Feedback::default() };
            engine.feedback(FeedbackTarget::Call(&id), &feedback)?;
        }
    }
    Ok(())
}
