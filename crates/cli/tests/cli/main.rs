//! The `cuecard` command, run as a user runs it.

// So that clippy takes the helpers for test code too.
#![cfg(test)]

mod cases;
mod commands;
mod evals;
mod running;
mod store;

use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Makes placeholders the same on every machine.
const MASK_KEY: &str = "a key for tests";

fn repository_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The exit code and output of a finished command.
struct CommandOutput {
    code: i32,
    stdout: String,
    stderr: String,
}

impl CommandOutput {
    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Formats the exit code and both streams, for a snapshot.
    fn transcript(&self) -> String {
        format!("exit {}\n--- stdout\n{}--- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}

/// Replaces the IDs, times and temporary directories in `text`, which differ from run to run.
fn redact(text: &str) -> String {
    let redactions = [
        (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "CALL"),
        (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "YYYY-MM-DD hh:mm:ss"),
        (r"\S+/\.cuecard/", ".cuecard/"),
    ];
    redactions.into_iter().fold(text.to_owned(), |text, (pattern, replacement)| {
        regex::Regex::new(pattern).unwrap().replace_all(&text, replacement).into_owned()
    })
}

/// Builds a `cuecard` command that runs in `dir`, isolated from the user's environment.
fn command(dir: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cuecard"));
    command.current_dir(dir).args(arguments.split_whitespace());
    command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
    command.env_remove("CUECARD_STORE").env("CUECARD_AUTHOR", "tests");
    command.env("CUECARD_MASK_KEY", MASK_KEY);
    // No test may reach a real provider, or use a real key.
    for (name, _) in std::env::vars()
        .filter(|(name, _)| name.ends_with("_API_KEY") || name.ends_with("_BASE_URL"))
    {
        command.env_remove(name);
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn run_with_stdin(command: &mut Command, stdin: &[u8]) -> CommandOutput {
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(stdin).unwrap();
    let output = child.wait_with_output().unwrap();
    CommandOutput {
        code: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

fn run(dir: &Path, arguments: &str) -> CommandOutput {
    run_with_stdin(&mut command(dir, arguments), b"")
}

/// Creates a temporary directory that holds `files`, each of which is a path and its text.
fn temp_dir_with<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    dir
}
