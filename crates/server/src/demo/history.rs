//! Plays some weeks of a team's work through the engine: versions, evals, experiments and calls.

use std::path::Path;

use cuecard::calls::{About, Feedback};
use cuecard::eval::EvalOptions;
use cuecard::experiment::{Allocation, Experiment, Observation};
use cuecard::optimize::OptimizeOptions;
use cuecard::registry::{Note, PRODUCTION};
use cuecard::{Engine, Inputs, Options, Result, block_on};

use super::model::{CLEAR_TASK, REASSURING, tickets};

const VAGUE_TASK: &str = "Say who should take this ticket.";

/// The feedback of an experiment comes in so many batches, each a point on its chart.
const BATCHES: usize = 60;

pub(super) fn note(message: &str) -> Note {
    Note { author: Some("simulation".into()), message: Some(message.into()), overriding: None }
}

pub(super) fn simulate(engine: &Engine, folder: &Path) -> Result<()> {
    let suite = engine.load_suite(folder.join("triage/suite.yaml"), &Options::default())?;
    let gate = |version: &str, baseline: &str| {
        let (prompts, baseline) = (vec![version.to_owned()], Some(baseline.to_owned()));
        engine.evaluate(&suite, &EvalOptions { prompts, baseline, ..EvalOptions::default() })
    };
    let mut search = OptimizeOptions::default();
    (search.eval.prompts, search.plan.target) = (vec!["triage@1".into()], 1.0);
    engine.optimize(&suite, folder.join("triage/optimised.yaml"), &search)?;

    revise(
        engine,
        "triage",
        &[(VAGUE_TASK, CLEAR_TASK)],
        &[],
        "Name the teams, and ask for one word",
    )?;
    gate("triage@2", "triage@1")?;
    engine.promote("triage@2", PRODUCTION, &note("It passes many more cases"))?;
    revise(
        engine,
        "triage",
        &[(CLEAR_TASK, &format!("{CLEAR_TASK} {REASSURING}"))],
        &[],
        "Sound friendlier",
    )?;
    gate("triage@3", "triage@2")?;
    let example = format!("{CLEAR_TASK}\n      For example, a double charge is billing.");
    revise(engine, "triage", &[(CLEAR_TASK, &example)], &["staging"], "Give an example")?;
    gate("triage@4", "triage@2")?;

    let changes = [
        ("2.3.1", "2.4.0"),
        ("limit: 3", "limit: 5"),
        ("window: 8000", "window: 6000"),
        ("Cite the policy", "Apologise once. Cite the policy"),
    ];
    revise(engine, "support", &changes, &["staging"], "Apologise, and send fewer orders")?;
    experiment(
        engine,
        ("apology", Allocation::Thompson),
        [("support@2.3.1", 0.61), ("support@2.4.0", 0.63)],
        900,
    )?;
    experiment(
        engine,
        ("one-example", Allocation::Split),
        [("triage@2", 0.70), ("triage@4", 0.77)],
        4200,
    )?;
    calls(engine, folder)
}

/// Publishes the prompt `name` as it is in production, with `changes` made to its text.
fn revise(
    engine: &Engine,
    name: &str,
    changes: &[(&str, &str)],
    labels: &[&str],
    why: &str,
) -> Result<()> {
    let mut own = engine.show(name)?.files;
    own.files
        .entry(own.main.clone())
        .and_modify(|text| changes.iter().for_each(|(old, new)| *text = text.replace(old, new)));
    engine.publish_files(own, labels, &note(why)).map(drop)
}

/// An experiment on so many `units`, each of which is satisfied with the chance that its arm has.
fn experiment(
    engine: &Engine,
    (id, policy): (&str, Allocation),
    arms: [(&str, f64); 2],
    units: usize,
) -> Result<()> {
    let (mut plan, mut chance) =
        (Experiment::new(id, [("a", arms[0].0), ("b", arms[1].0)]), fastrand::Rng::with_seed(7));
    (plan.design.policy, plan.metric) = (policy, "resolved".into());
    engine.start_experiment(plan, &note("See what customers think"))?;
    let names = Vec::from_iter((0..units).map(|number| format!("simulated-{number}")));
    for batch in Vec::from_iter(names.iter().map(String::as_str)).chunks(units / BATCHES) {
        let observe = |(unit, own): (&&str, cuecard::experiment::Assignment)| {
            Observation::new(*unit, f64::from(chance.f64() < arms[usize::from(own.arm == "b")].1))
        };
        engine.record(
            id,
            &Vec::from_iter(batch.iter().zip(engine.assign_all(id, batch)?).map(observe)),
        )?;
    }
    Ok(())
}

fn calls(engine: &Engine, folder: &Path) -> Result<()> {
    let complaint =
        engine.load_inputs(&*engine.resolve("support")?, folder.join("support/inputs.yaml"))?;
    for (number, (ticket, team)) in tickets().step_by(3).enumerate() {
        let (name, inputs) = if number % 5 == 4 {
            ("support", complaint.clone())
        } else {
            ("triage", Inputs::new().set("ticket", ticket))
        };
        let served = engine.serve(name, Some(&format!("simulated-user-{number}")))?;
        let reply = block_on(engine.run(
            &served.prompt,
            &inputs,
            &Options { record: Some(served.attribution), ..Options::default() },
        ))?;
        if let Some(id) = reply.id.filter(|_| number % 3 != 1) {
            engine.feedback(
                About::Call(&id),
                &Feedback {
                    value: f64::from(name == "support" || reply.text == team),
                    ..Feedback::default()
                },
            )?;
        }
    }
    Ok(())
}
