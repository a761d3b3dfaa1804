//! Times the Rust API on one job that `run.py` wrote, and prints the seconds of each call as JSON.

use std::error::Error;
use std::hint::black_box;
use std::io::Write as _;
use std::time::Instant;

use cuecard::{Attachment, Engine, Inputs, Message, Options};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Job {
    /// Without a prompt, the job is to count each call's question.
    prompt: Option<String>,
    calls: Vec<Call>,
}

#[derive(Deserialize)]
struct Call {
    question: String,
    history: Vec<Message>,
    policy: String,
    orders: String,
}

#[derive(Serialize)]
struct Timing {
    seconds: f64,
    tokens: usize,
}

fn time(work: impl FnOnce() -> cuecard::Result<usize>) -> cuecard::Result<Timing> {
    let start = Instant::now();
    let tokens = work()?;
    Ok(Timing { seconds: start.elapsed().as_secs_f64(), tokens })
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: cuecard-benchmarks JOB.json")?;
    let job: Job = serde_json::from_slice(&std::fs::read(path)?)?;
    let (engine, options) = (Engine::default(), Options::for_model("openai/gpt-4o"));
    let prompt = job.prompt.map(|yaml| engine.parse("job.yaml", &yaml)).transpose()?;
    let mut timings = Vec::new();
    for Call { question, history, policy, orders } in job.calls {
        let Some(prompt) = &prompt else {
            timings.push(time(|| Ok(engine.count(&question, &options)?.tokens))?);
            continue;
        };
        let mut inputs = Inputs::new().set("question", question).messages("history", history);
        if !policy.is_empty() {
            inputs = inputs
                .files("policy", [Attachment::bytes("policy.md", policy.into_bytes())])
                .files("orders", [Attachment::bytes("orders.csv", orders.into_bytes())]);
        }
        timings.push(time(|| {
            Ok(black_box(engine.compile(prompt, &inputs, &options)?).manifest.tokens.used)
        })?);
    }
    serde_json::to_writer(std::io::stdout().lock(), &timings)?;
    Ok(std::io::stdout().flush()?)
}
