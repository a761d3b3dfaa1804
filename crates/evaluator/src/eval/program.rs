//! Runs the command of a `program` check, and parses the verdict that it prints.

use std::io::{self, Read as _, Seek as _, Write as _};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use cuecard_core::truncate_text;
use cuecard_runtime::Options;
use serde_json::{Value, json};

/// A program that runs for longer is assumed to hang.
const PROGRAM_TIMEOUT: Duration = Duration::from_secs(60);

/// The most output read from a program. It is more than any verdict or useful traceback needs.
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

/// Runs a `program` check and returns the verdict that it prints. If it prints none, exit code 0 is a pass. Exit
/// code 1 is a failure, unless the program wrote to standard error, as a crashed script does.
pub(super) fn run_program(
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

/// Runs a command without a shell, and returns its exit status, standard output and standard error. The
/// streams are temporary files, which cannot fill up as pipes can.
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
