//! Writes eval reports to files, without overwriting anything other than an earlier report.

use std::fs::File;
use std::io::Read as _;
use std::path::Path;

use cuecard_eval::{EvalRun, ReportFormat};
use cuecard_runtime::{Result, disk};

/// Fails if `path` exists and is not an earlier report in the same format.
pub fn check_report_path(format: ReportFormat, path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    let mut head = Vec::new();
    let is_report = path.is_file()
        && File::open(path).and_then(|file| file.take(1024).read_to_end(&mut head)).is_ok()
        && (head.is_empty() || format.matches_header(&String::from_utf8_lossy(&head)));
    if !is_report {
        let hint = "it is not an earlier report; choose another name, or delete it";
        disk::ensure_absent(path).map_err(|error| error.hint(hint))?;
    }
    Ok(())
}

/// Writes `run` to `path`. An earlier report there is replaced atomically, and any other file is an error.
pub fn write_report(run: &EvalRun, format: ReportFormat, path: impl AsRef<Path>) -> Result<()> {
    check_report_path(format, &path)?;
    Ok(disk::write_atomic(path.as_ref(), disk::WriteMode::Replacement, |out| {
        run.write(format, out)
    })?)
}
