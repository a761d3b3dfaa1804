//! What the checks of one reply need from outside: embeddings, a judge, and the user's own code.

use std::io::{
    Read as _, Seek as _, Write as _, {self},
};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use cuecard_compiler::{Inputs, Retrieved};
use cuecard_core::{Class, Code, Diagnostic, cosine, truncate_text};
use cuecard_eval::{Answer, CheckOutcome, Custom, Services};
use cuecard_runtime::{Options, Redactor, Reply};
use serde_json::{Value, json};

use super::case::Case;
use super::session::{Session, Subject};
use super::verdict::own_verdict;
use crate::tap::Tap;

/// A program that takes longer is taken to hang.
const PROGRAM_TIME: Duration = Duration::from_secs(60);

/// More than any verdict, or the end of any traceback that is worth showing.
const PROGRAM_BYTES: u64 = 1 << 20;

pub(super) struct Helpers<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) subject: &'a Subject,
    pub(super) case: &'a Case,
    pub inputs: &'a Inputs,
    pub(super) replies: &'a [&'a Reply],
    pub(super) answer: Answer<'a>,
}

impl Helpers<'_> {
    /// A reply has had its masked values put back, and no other model is to see those.
    fn redactor(&self) -> Redactor<'_> {
        Redactor::new(self.session.evaluator.runtime(), &self.subject.prompt, self.replies)
    }
}

impl Services for Helpers<'_> {
    fn similarity(&self, expected: &str, text: &str) -> Result<f64, Diagnostic> {
        let (redactor, host) =
            (self.redactor(), self.session.evaluator.runtime().host(&self.subject.options, None));
        match &host.vectors(&[redactor.text(expected), redactor.text(text)])?[..] {
            [expected, text] => cosine(expected, text),
            _ => Err(no_embeddings()),
        }
    }

    fn judge(
        &self,
        rubric: &str,
        text: &str,
        model: Option<&str>,
    ) -> Result<CheckOutcome, Diagnostic> {
        let redactor = self.redactor();
        let given = redactor.json(self.inputs.to_json().into());
        let graded = if text.is_empty() { "(no text)".to_owned() } else { redactor.text(text) };
        let fields = given.as_object().into_iter().flatten();
        let inputs = Inputs::new()
            .set("rubric", redactor.text(rubric))
            .chunks(
                "case",
                fields.map(|(name, value)| {
                    Retrieved::new(
                        name,
                        value.as_str().map_or_else(|| value.to_string(), str::to_owned),
                    )
                }),
            )
            .chunks("reply", [Retrieved::new("the reply", graded.as_str())]);
        let Session { judge_prompt, judge, board, .. } = self.session;
        let ask = |tap| {
            let reply = self.session.ask(judge_prompt, &inputs, model.unwrap_or(judge), &tap);
            own_verdict(&reply.map_err(|failed| failed.error.first().clone())?, &graded)
        };
        // The cache keeps a reply with no verdict too, until another takes its place.
        let verdict = match ask(Tap::new(board, 0)) {
            Err(cause)
                if cause.code.class() == Class::Response || cause.code == Code::NoVerdict =>
            {
                ask(Tap::new(board, 0).fresh())
            }
            first => first,
        };
        CheckOutcome::try_from(&verdict.map_err(|cause| Diagnostic {
            message: format!("the judge gave no verdict: {}", cause.message),
            ..cause
        })?)
    }

    fn custom(&self, custom: &Custom, text: &str) -> Result<CheckOutcome, Diagnostic> {
        let Answer { json, tool_calls, citations, latency_ms, cost, .. } = self.answer;
        let given = json!({
            "id": self.case.id, "inputs": self.case.inputs.to_json(), "expected": self.case.metadata.get("expected"),
            "metadata": self.case.metadata, "output": text, "json": json, "tool_calls": tool_calls, "citations": citations,
            "latency_ms": latency_ms, "cost": cost, "prompt": self.subject.reference, "model": self.subject.model,
        });
        let (name, said) = match custom {
            Custom::Function(name) => {
                let function =
                    self.session.options.functions.get(name).ok_or_else(|| no_function(name))?;
                (name, function(&given).map_err(|error| error.to_string()))
            }
            Custom::Program(words) => {
                self.session.evaluator.runtime().settings().reading(words[0].as_ref())?;
                (
                    &words[0],
                    program(words, &self.session.suite.folder, &given, &self.subject.options),
                )
            }
        };
        CheckOutcome::try_from(&said.map_err(|why| {
            Diagnostic::error(Code::CheckFailed, format!("`{name}` gave no verdict: {why}"))
        })?)
    }
}

pub(super) fn no_embeddings() -> Diagnostic {
    Diagnostic::error(Code::InvalidCheck, "`similar` needs a model that gives embeddings")
        .hint("set `embeddings: {model: …}` in cuecard.yaml")
}

pub(super) fn no_function(name: &str) -> Diagnostic {
    Diagnostic::error(Code::InvalidCheck, format!("no function `{name}` was given"))
        .hint("a `function` comes from Rust or Python; elsewhere, use a `program`")
}

/// The verdict that it prints. One that prints none passes by exit code 0, and fails by 1 unless it has
/// written to standard error, as a script that crashed has.
fn program(
    words: &[String],
    folder: &Path,
    given: &Value,
    options: &Options,
) -> Result<Value, String> {
    let (status, stdout, stderr) =
        execute(words, folder, given, options).map_err(|error| error.to_string())?;
    let last_words = || truncate_text(stderr.lines().last().unwrap_or_default(), 300);
    match (status.code(), stdout.trim()) {
        (Some(0), "") => Ok(true.into()),
        (Some(0), said) => serde_json::from_str(&said.to_lowercase())
            .ok()
            .filter(Value::is_boolean)
            .map_or_else(|| serde_json::from_str(said), Ok)
            .map_err(|_| format!("it printed `{}`, which is not JSON", truncate_text(said, 80))),
        (Some(1), said) if stderr.trim().is_empty() => {
            Ok(json!({"pass": false, "reason": Some(said).filter(|said| !said.is_empty())}))
        }
        _ => Err(format!("it ended with {status}: {}", last_words())),
    }
}

/// Through files, which unlike pipes never fill up. No shell reads the command.
fn execute(
    words: &[String],
    folder: &Path,
    given: &Value,
    options: &Options,
) -> io::Result<(ExitStatus, String, String)> {
    let [mut stdin, stdout, stderr] =
        [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
    stdin.write_all(given.to_string().as_bytes()).and_then(|()| stdin.rewind())?;
    let folder = std::path::absolute(Path::new(".").join(folder))?;
    let program = if words[0].contains(['/', '\\']) {
        folder.join(&words[0])
    } else {
        words[0].clone().into()
    };
    let mut child = Command::new(program)
        .args(&words[1..])
        .current_dir(folder)
        .stdin(stdin)
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .spawn()?;
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if start.elapsed() > PROGRAM_TIME
            || options.cancel.as_ref().is_some_and(|cancel| cancel.is_cancelled())
        {
            child.kill().and_then(|()| child.wait())?;
            return Err(io::Error::other(format!(
                "it was stopped after {} s",
                start.elapsed().as_secs()
            )));
        }
        std::thread::sleep(
            (start.elapsed() / 16).clamp(Duration::from_micros(200), Duration::from_millis(50)),
        );
    };
    let read = |mut file: std::fs::File| {
        let mut bytes = Vec::new();
        file.rewind()
            .and_then(|()| file.take(PROGRAM_BYTES).read_to_end(&mut bytes))
            .map(|_| String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok((status, read(stdout)?, read(stderr)?))
}
