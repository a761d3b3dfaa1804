//! Times the registry and an experiment, on the store that `CUECARD_STORE` names.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::Instant;

use cuecard::experiment::{Experiment, Observation};
use cuecard::registry::{AuditInfo, PRODUCTION, PromptFiles};
use cuecard::{Engine, Inputs, Options, Result};

/// So many calls are timed as one where one is shorter than reading the clock.
const REPEATS: usize = 1000;

/// The median seconds of `work`, which is given each number below `count`.
fn median<T>(count: usize, mut work: impl FnMut(usize) -> Result<T>) -> Result<f64> {
    let time = |index| {
        let start = Instant::now();
        black_box(work(index)?);
        Ok(start.elapsed().as_secs_f64())
    };
    let mut seconds = (0..count).map(time).collect::<Result<Vec<_>>>()?;
    seconds.sort_by(f64::total_cmp);
    Ok(seconds[count / 2])
}

fn repeated<T>(mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    // Many rounds, so that the reads of the store twice a second are in the mean.
    Ok(median(1, |_| {
        (0..1000 * REPEATS).try_for_each(|_| work().map(|done| drop(black_box(done))))
    })? / (1000 * REPEATS) as f64)
}

/// Publishes `prompts` as versions of `p`, and gives the experiment `large` so many `observations`.
pub(crate) fn run(prompts: &[String], observations: usize) -> Result<Vec<(&'static str, f64)>> {
    let (engine, count) = (Engine::default(), prompts.len());
    let note = AuditInfo { author: Some("benchmarks".into()), ..AuditInfo::default() };
    let files = |name: &str, yaml: &str| PromptFiles {
        main: name.into(),
        files: BTreeMap::from([(name.into(), yaml.into())]),
    };
    let mut times = vec![
        (
            "publish",
            median(count, |index| {
                engine.publish_files(files("p.yaml", &prompts[index]), &[], &note)
            })?,
        ),
        (
            "promote",
            median(count, |index| engine.promote(&format!("p@{}", index + 1), PRODUCTION, &note))?,
        ),
        ("unseen", median(count, |index| engine.resolve(&format!("p@{}", index + 1)))?),
        ("cached", repeated(|| engine.resolve("p"))?),
    ];
    let small = engine
        .parse("small.yaml", "sections: [{role: system, text: Be brief.}, {text: '{{ q }}'}]")?;
    let (inputs, options) =
        (Inputs::new().set("q", "Where is my parcel?"), Options::for_model("openai/gpt-4o"));
    times.push(("compile", median(REPEATS, |_| engine.compile(&small, &inputs, &options))?));

    for id in ["small", "large"] {
        engine.start_experiment(Experiment::new(id, [("a", "p@1"), ("b", "p@2")]), &note)?;
    }
    let units = Vec::from_iter((0..observations).map(|number| format!("u{number}")));
    let feedback = Vec::from_iter(
        units
            .iter()
            .zip(0..)
            .map(|(unit, number)| Observation::new(unit, f64::from(number % 3 == 0))),
    );
    times.extend([
        ("assign", median(count, |index| engine.assign("small", &units[index]))?),
        ("assigned", median(count, |index| engine.assign("small", &units[index]))?),
        ("record", median(count, |index| engine.record("small", &feedback[index..=index]))?),
        (
            "assign all",
            median(1, |_| {
                engine.assign_all("large", &Vec::from_iter(units.iter().map(String::as_str)))
            })?,
        ),
        ("record all", median(1, |_| engine.record("large", &feedback))?),
        ("report", median(count, |_| engine.report("large"))?),
    ]);
    Ok(times)
}
