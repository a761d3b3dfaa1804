//! Files as people save them give the right chunks, or an error that names the cause.

// So that clippy takes the helpers for test code too.
#![cfg(test)]

mod images;
mod json;
mod tables;
mod text;

use std::io::Write as _;
use std::path::PathBuf;

use cuecard_core::{Diagnostic, Limits, Source};
use cuecard_intake::{File, Grain};

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Source, Diagnostic> {
    cuecard_intake::read(&File::new(name, bytes.as_ref()), Grain::Size, &Limits::default())
}

/// Each chunk as `locator text`.
fn chunks(source: &Source) -> Vec<String> {
    source.chunks().map(|chunk| format!("{} {}", chunk.locator, chunk.text)).collect()
}

/// The files of a public suite with the given extension; none, with a notice, without the data.
fn suite(folder: &str, extension: &str) -> Option<Vec<PathBuf>> {
    let Some(data) = std::env::var_os("CUECARD_TEST_DATA") else {
        // Not `eprintln!`, which the harness hides for a test that passes.
        writeln!(std::io::stderr(), "skipped: set CUECARD_TEST_DATA to run {folder}").unwrap();
        return None;
    };
    let entries = std::fs::read_dir(PathBuf::from(data).join("formats").join(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    Some(paths.filter(|path| path.extension().is_some_and(|e| e == extension)).collect())
}

fn read_path(path: &std::path::Path) -> Result<Source, Diagnostic> {
    read(path.file_name().unwrap().to_str().unwrap(), std::fs::read(path).unwrap())
}

fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
