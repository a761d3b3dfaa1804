//! Times the Rust API for the Python benchmark harness. It reads one job from the JSON file that is its argument,
//! and prints the results as JSON.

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

/// The work to do. The fields that are present decide which kind of job it is.
#[derive(Deserialize)]
#[serde(untagged)]
enum Job {
    /// Acts as the mock provider that [`Job::Run`] and other libraries are timed against.
    Serve {
        /// The number of words in each response.
        #[serde(rename = "pieces")]
        word_count: usize,
    },
    /// Compiles each call, sends it and checks its response.
    Run { settings: String, prompt: String, calls: Vec<Call>, is_streamed: bool },
    /// Compiles each call. Without a prompt, it counts the tokens of each call's question instead.
    Compile {
        prompt: Option<String>,
        calls: Vec<Call>,
        /// Whether the first call's files are bound to the prompt, and so are read only once.
        #[serde(default)]
        is_bound: bool,
        /// The directory of an open-weight model whose tokenizer is used instead of GPT-4o's.
        tokenizer: Option<String>,
    },
    /// Times one feature on each file.
    Feature { feature: String, files: Vec<String> },
    /// Parses each file from memory. A photo or a scan is also prepared for GPT-4o.
    Read { paths: Vec<String> },
    /// Scans each text as a document.
    Scan { texts: Vec<String> },
    /// Fills the store that the environment names, and times each kind of operation on it.
    Store { prompts: Vec<String>, observations: usize },
    /// Returns the text that is sent for each question about the files in a directory. Nothing is timed.
    Retrieve {
        prompt: String,
        #[serde(rename = "folder")]
        dir: String,
        questions: Vec<String>,
    },
}

/// The inputs of one call to a customer support prompt.
#[derive(Deserialize)]
struct Call {
    question: String,
    history: Vec<Message>,
    /// The text of a Markdown file. If it is empty, the call has no files.
    policy: String,
    /// The text of a CSV file.
    orders: String,
}

/// The duration of one call.
#[derive(Serialize)]
struct Timing {
    seconds: f64,
    /// The size of the call's result, which shows that the work was done. Depending on the job, it counts tokens,
    /// chunks, findings or bytes.
    #[serde(rename = "tokens")]
    result_size: usize,
}

/// Times `work`, which returns the size of its result.
fn time(work: impl FnOnce() -> cuecard::Result<usize>) -> cuecard::Result<Timing> {
    let start = Instant::now();
    let result_size = work()?;
    Ok(Timing { seconds: start.elapsed().as_secs_f64(), result_size })
}

type BenchResult<T> = Result<T, Box<dyn Error>>;

/// Does a [`Job::Compile`].
fn time_compiles(
    prompt: Option<String>,
    calls: Vec<Call>,
    is_bound: bool,
    tokenizer: Option<&str>,
) -> BenchResult<Vec<Timing>> {
    let options =
        &Options::for_model(if tokenizer.is_some() { "local/open" } else { "openai/gpt-4o" });
    let models = json!({"models": {"local/open": {"window": 1_000_000, "tokenizer": tokenizer}}});
    let engine = Engine::new(Settings::parse(&models.to_string())?);
    let prompt = prompt.map(|yaml| engine.parse("job.yaml", &yaml).map(Arc::new)).transpose()?;
    let mut timings = Vec::new();
    let mut bound = None;
    for Call { question, history, policy, orders } in calls {
        let Some(prompt) = &prompt else {
            timings.push(time(|| Ok(engine.count(&question, options)?.tokens))?);
            continue;
        };
        let mut inputs = Inputs::new().set("question", question);
        if !policy.is_empty() && bound.is_none() {
            inputs = inputs
                .files("policy", [Attachment::bytes("policy.md", policy.into_bytes())])
                .files("orders", [Attachment::bytes("orders.csv", orders.into_bytes())]);
            if is_bound {
                bound = Some(engine.bind(prompt.clone(), inputs.clone(), options)?);
            }
        }
        timings.push(time(|| {
            // Setting the history converts its messages, which is part of the work.
            inputs = std::mem::take(&mut inputs).messages("history", history);
            let compiled = match &bound {
                Some(bound) => bound.compile(&inputs, options),
                None => engine.compile(prompt, &inputs, options),
            };
            Ok(black_box(compiled?).manifest.tokens.used)
        })?);
    }
    Ok(timings)
}

/// Times one file of a [`Job::Read`].
fn time_read(path: &str, options: &Options) -> BenchResult<Timing> {
    // Use a new engine, so that the file is not in any cache.
    let engine = Engine::default();
    let file = Attachment::bytes(path, std::fs::read(path)?);
    let prompt = engine.parse("job.yaml", "inputs: {photo: files}\nsections: [{from: photo}]")?;
    Ok(time(|| {
        if path.ends_with(".jpg") || path.ends_with("scan.pdf") {
            let inputs = Inputs::new().files("photo", [file]);
            Ok(engine.compile(&prompt, &inputs, options)?.manifest.tokens.used)
        } else {
            Ok(engine.inspect(&file, options)?.source.map_or(0, |source| source.len()))
        }
    })?)
}

/// Does a [`Job::Scan`]. Each result is the number of findings that would change a request.
fn time_scans(texts: &[String]) -> cuecard::Result<Vec<Timing>> {
    let engine = Engine::default();
    let changes_request = |ScanFinding { finding, .. }: &&ScanFinding| {
        finding.level >= Level::High || finding.action >= Action::Mask
    };
    let count_findings = |text: &str| {
        engine.scan(text, Channel::Document).findings.iter().filter(changes_request).count()
    };
    texts.iter().map(|text| time(|| Ok(count_findings(text)))).collect()
}

/// Does a [`Job::Retrieve`].
fn retrieve(
    prompt: &str,
    dir: String,
    questions: Vec<String>,
    options: &Options,
) -> BenchResult<Vec<String>> {
    let engine = Engine::default();
    let book = Inputs::new().files("book", [Attachment::path(dir)]);
    let bound = engine.bind(engine.parse("job.yaml", prompt)?, book, options)?;
    let request_text = |question| {
        let request = bound.compile(&Inputs::new().set("question", question), options)?.request;
        Ok(request.messages().iter().flat_map(|message| message.texts()).collect())
    };
    questions.into_iter().map(request_text).collect()
}

fn main() -> BenchResult<()> {
    let path = std::env::args().nth(1).ok_or("usage: cuecard-benchmarks JOB.json")?;
    let options = Options::for_model("openai/gpt-4o");
    let results = match serde_json::from_slice(&std::fs::read(path)?)? {
        Job::Serve { word_count } => return running::serve(word_count),
        Job::Run { settings, prompt, calls, is_streamed } => {
            json!(running::run(&settings, &prompt, calls, is_streamed)?)
        }
        Job::Compile { prompt, calls, is_bound, tokenizer } => {
            json!(time_compiles(prompt, calls, is_bound, tokenizer.as_deref())?)
        }
        Job::Store { prompts, observations } => json!(storing::run(&prompts, observations)?),
        Job::Feature { feature, files } => json!(features::run(&feature, &files)?),
        Job::Read { paths } => {
            json!(
                paths
                    .iter()
                    .map(|path| time_read(path, &options))
                    .collect::<BenchResult<Vec<_>>>()?
            )
        }
        Job::Scan { texts } => json!(time_scans(&texts)?),
        Job::Retrieve { prompt, dir, questions } => {
            json!(retrieve(&prompt, dir, questions, &options)?)
        }
    };
    serde_json::to_writer(std::io::stdout().lock(), &results)?;
    Ok(std::io::stdout().flush()?)
}
