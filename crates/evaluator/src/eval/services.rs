//! The external services that checks use: embeddings, an LLM judge, and the user's own code.

use std::io::{self, Read as _, Seek as _, Write as _};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use cuecard_compiler::{Inputs, Retrieved};
use cuecard_core::{Class, Code, Diagnostic, cosine, truncate_text};
use cuecard_eval::{CheckOutcome, Custom, ModelResponse, Services};
use cuecard_runtime::{Options, Redactor, Reply};
use serde_json::{Value, json};

use super::case::Case;
use super::session::{Session, Target};
use super::verdict::extract_verdict;
use crate::client::EvalClient;

/// A program that runs for longer is assumed to hang.
const PROGRAM_TIMEOUT: Duration = Duration::from_secs(60);

/// The most output read from a program. It is more than any verdict or useful traceback needs.
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

/// Provides [`Services`] to the checks of one attempt.
pub(super) struct CheckServices<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) target: &'a Target,
    pub(super) case: &'a Case,
    pub(crate) inputs: &'a Inputs,
    /// Every response of the attempt, including those of chained steps.
    pub(super) responses: &'a [&'a Reply],
    /// The response that is being graded.
    pub(super) response: ModelResponse<'a>,
}

impl CheckServices<'_> {
    /// Masked values have been restored in the response, so they must be masked again before another model sees it.
    fn redactor(&self) -> Redactor<'_> {
        Redactor::new(self.session.evaluator.runtime(), &self.target.prompt, self.responses)
    }
}

impl Services for CheckServices<'_> {
    fn similarity(&self, expected: &str, text: &str) -> Result<f64, Diagnostic> {
        let redactor = self.redactor();
        let environment = self.session.evaluator.runtime().environment(&self.target.options, None);
        match &environment.vectors(&[redactor.text(expected), redactor.text(text)])?[..] {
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
        let case_inputs = redactor.json(self.inputs.to_json().into());
        let graded = if text.is_empty() { "(no text)".to_owned() } else { redactor.text(text) };
        let fields = case_inputs.as_object().into_iter().flatten();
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
        let Session { judge_prompt, judge, client_state, .. } = self.session;
        let ask = |client| {
            let reply = self.session.run_builtin_prompt(
                judge_prompt,
                &inputs,
                model.unwrap_or(judge),
                &client,
            );
            extract_verdict(&reply.map_err(|failed| failed.error.first().clone())?, &graded)
        };
        // A response without a verdict is cached too, so retry once without the cache, which replaces it.
        let verdict = match ask(EvalClient::new(client_state, 0)) {
            Err(cause)
                if cause.code.class() == Class::Response || cause.code == Code::NoVerdict =>
            {
                ask(EvalClient::new(client_state, 0).bypassing_cache())
            }
            first => first,
        };
        CheckOutcome::try_from(&verdict.map_err(|cause| Diagnostic {
            message: format!("the judge gave no verdict: {}", cause.message),
            ..cause
        })?)
    }

    fn custom(&self, custom: &Custom, text: &str) -> Result<CheckOutcome, Diagnostic> {
        let ModelResponse { json, tool_calls, citations, latency_ms, cost, .. } = self.response;
        let input = json!({
            "id": self.case.id,
            "inputs": self.case.inputs.to_json(),
            "expected": self.case.metadata.get("expected"),
            "metadata": self.case.metadata,
            "output": text,
            "json": json,
            "tool_calls": tool_calls,
            "citations": citations,
            "latency_ms": latency_ms,
            "cost": cost,
            "prompt": self.target.reference,
            "model": self.target.model,
        });
        let (name, output) = match custom {
            Custom::Function(name) => {
                let function =
                    self.session.options.functions.get(name).ok_or_else(|| no_function(name))?;
                (name, function(&input).map_err(|error| error.to_string()))
            }
            Custom::Program(command_line) => {
                self.session
                    .evaluator
                    .runtime()
                    .settings()
                    .check_path_access(command_line[0].as_ref())?;
                (
                    &command_line[0],
                    run_program(
                        command_line,
                        &self.session.suite.dir,
                        &input,
                        &self.target.options,
                    ),
                )
            }
        };
        CheckOutcome::try_from(&output.map_err(|reason| {
            Diagnostic::error(Code::CheckFailed, format!("`{name}` gave no verdict: {reason}"))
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

/// Runs a `program` check and returns the verdict that it prints. If it prints none, exit code 0 is a pass. Exit
/// code 1 is a failure, unless the program wrote to standard error, as a crashed script does.
fn run_program(
    command_line: &[String],
    dir: &Path,
    input: &Value,
    options: &Options,
) -> Result<Value, String> {
    let (status, stdout, stderr) =
        execute(command_line, dir, input, options).map_err(|error| error.to_string())?;
    let last_error_line = || truncate_text(stderr.lines().last().unwrap_or_default(), 300);
    match (status.code(), stdout.trim()) {
        (Some(0), "") => Ok(true.into()),
        // Python prints `True` and `False`, so a boolean may be in any letter case.
        (Some(0), output) => match output.to_lowercase().parse::<bool>() {
            Ok(passed) => Ok(passed.into()),
            Err(_) => serde_json::from_str(output).map_err(|_| {
                format!("it printed `{}`, which is not JSON", truncate_text(output, 80))
            }),
        },
        (Some(1), output) if stderr.trim().is_empty() => {
            Ok(json!({"pass": false, "reason": (!output.is_empty()).then_some(output)}))
        }
        _ => Err(format!("it ended with {status}: {}", last_error_line())),
    }
}

/// Runs a command without a shell. Its streams are temporary files, which cannot fill up as pipes can.
fn execute(
    command_line: &[String],
    dir: &Path,
    input: &Value,
    options: &Options,
) -> io::Result<(ExitStatus, String, String)> {
    let [mut stdin, stdout, stderr] =
        [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
    stdin.write_all(input.to_string().as_bytes()).and_then(|()| stdin.rewind())?;
    let dir = std::path::absolute(Path::new(".").join(dir))?;
    let program = if command_line[0].contains(['/', '\\']) {
        dir.join(&command_line[0])
    } else {
        command_line[0].clone().into()
    };
    let mut child = Command::new(program)
        .args(&command_line[1..])
        .current_dir(dir)
        .stdin(stdin)
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .spawn()?;
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if start.elapsed() > PROGRAM_TIMEOUT
            || options.cancel.as_ref().is_some_and(|cancel| cancel.is_cancelled())
        {
            child.kill().and_then(|()| child.wait())?;
            return Err(io::Error::other(format!(
                "it was stopped after {} s",
                start.elapsed().as_secs()
            )));
        }
        // Poll often at first, since most programs finish quickly.
        let delay =
            (start.elapsed() / 16).clamp(Duration::from_micros(200), Duration::from_millis(50));
        std::thread::sleep(delay);
    };
    let read = |mut file: std::fs::File| {
        let mut bytes = Vec::new();
        file.rewind()
            .and_then(|()| file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes))
            .map(|_| String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok((status, read(stdout)?, read(stderr)?))
}
