//! Runs the Rust API on one job that the Python beside it wrote, and prints each call's result as JSON.

mod features;
mod running;
mod storing;

use std::error::Error;
use std::hint::black_box;
use std::io::Write as _;
use std::sync::Arc;
use std::time::Instant;

use cuecard::guard::{Action, Channel, Level, ScanFinding};
use cuecard::{Attachment, Engine, Inputs, Message, Options, Settings};
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Deserialize)]
#[serde(untagged)]
enum Job {
    /// The job is to be the provider of the next kind.
    Serve { pieces: usize },
    /// Each call is compiled, sent and checked.
    Run { settings: String, prompt: String, calls: Vec<Call>, is_streamed: bool },
    /// Without a prompt, the job is to count each call's question.
    Calls {
        prompt: Option<String>,
        calls: Vec<Call>,
        #[serde(default)]
        is_bound: bool,
        /// The folder of an open model to count for, in place of GPT-4o.
        tokenizer: Option<String>,
    },
    /// One feature is timed on each file.
    Feature { feature: String, files: Vec<String> },
    /// Each file is read from memory; an image is prepared for GPT-4o as well.
    Read { paths: Vec<String> },
    /// Each text is scanned as a document. Its `tokens` are the findings that would change a request.
    Scan { texts: Vec<String> },
    /// The job is to fill the store that the environment names, and to time each kind of work on it.
    Store { prompts: Vec<String>, observations: usize },
    /// The job is to give the text that is sent for each question.
    Ask { prompt: String, folder: String, questions: Vec<String> },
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

type Outcome<T> = Result<T, Box<dyn Error>>;

fn calls(
    prompt: Option<String>,
    calls: Vec<Call>,
    is_bound: bool,
    tokenizer: Option<&str>,
) -> Outcome<Vec<Timing>> {
    let options =
        &Options::for_model(if tokenizer.is_some() { "local/open" } else { "openai/gpt-4o" });
    let models = json!({"models": {"local/open": {"window": 1_000_000, "tokenizer": tokenizer}}});
    let engine = Engine::new(Settings::parse(&models.to_string())?);
    let prompt = prompt.map(|yaml| engine.parse("job.yaml", &yaml).map(Arc::new)).transpose()?;
    let (mut timings, mut bound) = (Vec::new(), None);
    for Call { question, history, policy, orders } in calls {
        let Some(prompt) = &prompt else {
            timings.push(time(|| Ok(engine.count(&question, options)?.tokens))?);
            continue;
        };
        let mut inputs = Inputs::new().set("question", question).messages("history", history);
        if !policy.is_empty() && bound.is_none() {
            inputs = inputs
                .files("policy", [Attachment::bytes("policy.md", policy.into_bytes())])
                .files("orders", [Attachment::bytes("orders.csv", orders.into_bytes())]);
            bound = is_bound
                .then(|| engine.bind(prompt.clone(), inputs.clone(), options))
                .transpose()?;
        }
        timings.push(time(|| {
            let compiled = match &bound {
                Some(bound) => bound.compile(&inputs, options),
                None => engine.compile(prompt, &inputs, options),
            };
            Ok(black_box(compiled?).manifest.tokens.used)
        })?);
    }
    Ok(timings)
}

fn read(path: &str, options: &Options) -> Outcome<Timing> {
    // An engine of its own, so that no cache has seen the file.
    let (engine, file) = (Engine::default(), Attachment::bytes(path, std::fs::read(path)?));
    let prompt = engine.parse("job.yaml", "inputs: {photo: files}\nsections: [{from: photo}]")?;
    Ok(time(|| match path.ends_with(".jpg") {
        true => Ok(engine
            .compile(&prompt, &Inputs::new().files("photo", [file]), options)?
            .manifest
            .tokens
            .used),
        false => Ok(engine.inspect(&file, options)?.source.map_or(0, |source| source.len())),
    })?)
}

fn ask(
    prompt: &str,
    folder: String,
    questions: Vec<String>,
    options: &Options,
) -> Outcome<Vec<String>> {
    let (engine, fixed) =
        (Engine::default(), Inputs::new().files("book", [Attachment::path(folder)]));
    let bound = engine.bind(engine.parse("job.yaml", prompt)?, fixed, options)?;
    let sent = |question| {
        let request = bound.compile(&Inputs::new().set("question", question), options)?.request;
        Ok(request.messages().iter().flat_map(|message| message.texts()).collect())
    };
    questions.into_iter().map(sent).collect()
}

fn main() -> Outcome<()> {
    let path = std::env::args().nth(1).ok_or("usage: cuecard-benchmarks JOB.json")?;
    let options = Options::for_model("openai/gpt-4o");
    let results = match serde_json::from_slice(&std::fs::read(path)?)? {
        Job::Serve { pieces } => return running::serve(pieces),
        Job::Run { settings, prompt, calls, is_streamed } => {
            json!(running::run(&settings, &prompt, calls, is_streamed)?)
        }
        Job::Calls { prompt, calls: all, is_bound, tokenizer } => {
            json!(calls(prompt, all, is_bound, tokenizer.as_deref())?)
        }
        Job::Store { prompts, observations } => json!(storing::run(&prompts, observations)?),
        Job::Feature { feature, files } => json!(features::run(&feature, &files)?),
        Job::Read { paths } => {
            json!(paths.iter().map(|path| read(path, &options)).collect::<Outcome<Vec<_>>>()?)
        }
        Job::Scan { texts } => {
            let engine = Engine::default();
            let is_felt = |one: &&ScanFinding| {
                one.finding.level >= Level::High || one.finding.action >= Action::Mask
            };
            let scan = |text: &String| {
                time(|| {
                    Ok(engine.scan(text, Channel::Document).findings.iter().filter(is_felt).count())
                })
            };
            json!(texts.iter().map(scan).collect::<cuecard::Result<Vec<_>>>()?)
        }
        Job::Ask { prompt, folder, questions } => json!(ask(&prompt, folder, questions, &options)?),
    };
    serde_json::to_writer(std::io::stdout().lock(), &results)?;
    Ok(std::io::stdout().flush()?)
}
