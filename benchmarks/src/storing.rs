//! Times the registry and an experiment, on the store that `CUECARD_STORE` names.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::Instant;

use cuecard::experiment::{Experiment, Observation};
use cuecard::registry::{AuditInfo, PRODUCTION, PromptFiles};
use cuecard::{Engine, Inputs, Options, Result};

/// How many compiles are timed.
const COMPILE_COUNT: usize = 1000;
/// How many calls [`mean_seconds`] makes. They take long enough to include the cache's refreshes from the store,
/// which happen twice a second.
const FAST_CALL_COUNT: usize = 1_000_000;

/// Calls `work` with each index below `count`, and returns the median duration in seconds.
fn median_seconds<T>(count: usize, mut work: impl FnMut(usize) -> Result<T>) -> Result<f64> {
    let time = |index| {
        let start = Instant::now();
        black_box(work(index)?);
        Ok(start.elapsed().as_secs_f64())
    };
    let mut seconds = (0..count).map(time).collect::<Result<Vec<_>>>()?;
    seconds.sort_by(f64::total_cmp);
    Ok(seconds[count / 2])
}

/// Returns the mean duration of `work` in seconds. It is for calls that are too short to time one by one.
fn mean_seconds<T>(mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    for _ in 0..FAST_CALL_COUNT {
        black_box(work()?);
    }
    Ok(start.elapsed().as_secs_f64() / FAST_CALL_COUNT as f64)
}

/// Returns the name of each operation with its duration in seconds.
///
/// `prompts` are published as versions of the prompt `p`. The A/B test `small` is used for single operations, and
/// `large` for batches of `observation_count` units.
pub(crate) fn run(
    prompts: &[String],
    observation_count: usize,
) -> Result<Vec<(&'static str, f64)>> {
    let engine = Engine::default();
    let count = prompts.len();
    let audit = AuditInfo { author: Some("benchmarks".into()), ..AuditInfo::default() };
    let files = |name: &str, yaml: &str| PromptFiles {
        main: name.into(),
        files: BTreeMap::from([(name.into(), yaml.into())]),
    };
    let version = |index: usize| format!("p@{}", index + 1);
    let publish =
        |index: usize| engine.publish_files(files("p.yaml", &prompts[index]), &[], &audit);
    let promote = |index| engine.promote(&version(index), PRODUCTION, &audit);
    let mut times = vec![
        ("publish", median_seconds(count, publish)?),
        ("promote", median_seconds(count, promote)?),
        ("unseen", median_seconds(count, |index| engine.resolve(&version(index)))?),
        ("cached", mean_seconds(|| engine.resolve("p"))?),
    ];

    let small_prompt = engine
        .parse("small.yaml", "sections: [{role: system, text: Be brief.}, {text: '{{ q }}'}]")?;
    let inputs = Inputs::new().set("q", "Where is my parcel?");
    let options = Options::for_model("openai/gpt-4o");
    let compile = |_| engine.compile(&small_prompt, &inputs, &options);
    times.push(("compile", median_seconds(COMPILE_COUNT, compile)?));

    for id in ["small", "large"] {
        engine.start_experiment(Experiment::new(id, [("a", "p@1"), ("b", "p@2")]), &audit)?;
    }
    let units: Vec<_> = (0..observation_count).map(|number| format!("u{number}")).collect();
    let observations: Vec<_> = units
        .iter()
        .zip(0..)
        .map(|(unit, number)| Observation::new(unit, f64::from(number % 3 == 0)))
        .collect();
    let assign = |index: usize| engine.assign("small", &units[index]);
    let record = |index: usize| engine.record("small", &observations[index..=index]);
    let assign_all =
        |_| engine.assign_all("large", &Vec::from_iter(units.iter().map(String::as_str)));
    times.extend([
        ("assign", median_seconds(count, assign)?),
        // The same units again, which now have a variant.
        ("assigned", median_seconds(count, assign)?),
        ("record", median_seconds(count, record)?),
        ("assign all", median_seconds(1, assign_all)?),
        ("record all", median_seconds(1, |_| engine.record("large", &observations))?),
        ("report", median_seconds(count, |_| engine.report("large"))?),
    ]);
    Ok(times)
}
