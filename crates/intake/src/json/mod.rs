//! JSON and JSON Lines.
//!
//! A document is never turned into values and printed again, which would round its numbers and lose
//! repeated keys. `serde_json` checks it and finds its members, and chunks are cut from its text.

mod compact;
mod split;

use cuecard_core::{Diagnostic, Locator, Passage};
use serde_json::value::RawValue;

use self::compact::compact;
use crate::Grain;
use crate::job::Job;
use crate::text::push_parts;

/// A record is kept whole up to this size, five chunks' worth: a part of one lacks its id.
const RECORD_BYTES: usize = 8000;

pub(crate) fn document(
    text: &str,
    grain: Grain<'_>,
    job: &mut Job,
) -> Result<Vec<Passage>, Diagnostic> {
    let mut passages = Vec::new();
    split::split(&checked(text, 1, job)?, "$", grain, &mut passages).map_err(|split::Unclear(path)| {
        let message = format!(
            "{}: it is unclear what a row is, since both `{path}` and the objects in a list inside it \
             have a key that `where` tests",
            job.file
        );
        Diagnostic::error("where-failed", message).hint("give the rows as a JSON list, or as JSON Lines")
    })?;
    Ok(passages)
}

pub(crate) fn lines(
    text: &str,
    grain: Grain<'_>,
    job: &mut Job,
) -> Result<Vec<Passage>, Diagnostic> {
    let mut passages = Vec::new();
    let records = text.lines().zip(1..).filter(|(record, _)| !record.trim().is_empty());
    for ((record, line), row) in records.zip(1..) {
        let json = checked(record, line, job)?;
        push_record(&mut passages, Locator::Row(row), Some(line), &json, grain);
    }
    Ok(passages)
}

/// Adds a value that stands for a row. It stays whole if a filter will test it, however long.
fn push_record(
    out: &mut Vec<Passage>,
    locator: Locator,
    line: Option<usize>,
    json: &str,
    grain: Grain<'_>,
) {
    if json.starts_with('{') && (grain != Grain::Size || json.len() <= RECORD_BYTES) {
        out.push(Passage { line, text: json.to_owned(), is_record: true, ..Passage::at(locator) });
    } else {
        push_value(out, locator, line, json);
    }
}

/// Adds any other value, in parts if it is long.
fn push_value(out: &mut Vec<Passage>, locator: Locator, line: Option<usize>, json: &str) {
    push_parts(out, Passage { line, ..Passage::at(locator) }, json);
}

/// The compact form of `text`, which starts on `line` of its file, if it is one JSON value.
fn checked(text: &str, line: usize, job: &mut Job) -> Result<String, Diagnostic> {
    serde_json::from_str::<&RawValue>(text).map_err(|error| {
        let full = error.to_string();
        let cause = full.split(" at line ").next().unwrap_or(&full);
        let (row, column) = (error.line().saturating_sub(1), error.column().saturating_sub(1));
        let faulty = text.lines().nth(row).unwrap_or_default();
        let near: String = faulty[faulty.floor_char_boundary(column.saturating_sub(1))..].chars().take(12).collect();
        let near = if near.is_empty() { near } else { format!(", near `{}`", near.trim()) };
        job.refusal("json-syntax", line + row, column + 1, &format!("not JSON: {cause}{near}")).hint(
            "JSON allows no code fence, comment, NaN, single quote or trailing comma; a file ends \
             in .jsonl if it has one value on each line, and in .json if it is one value",
        )
    })?;
    let Some(compacted) = compact(text, job.limits.nesting) else {
        let what = format!("nesting is over the limit of {} levels", job.limits.nesting);
        return Err(job
            .refusal("nesting-too-deep", line, 1, &what)
            .hint("flatten it, or raise `limits.nesting` in cuecard.yaml"));
    };
    // One warning a file: JSON Lines would repeat it for every record.
    if let Some(key) = compacted.repeated_key.filter(|_| job.warnings.is_empty()) {
        job.warn("duplicate-key", format!("the key {key} is repeated; every value is kept"));
    }
    Ok(compacted.text)
}
