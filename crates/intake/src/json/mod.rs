//! JSON and JSON Lines.
//!
//! A document is never turned into values and printed again, which would round its numbers and lose
//! repeated keys. `serde_json` checks it and finds its members, and chunks are cut from its text.

mod compact;
mod split;

use cuecard_core::{Code, Diagnostic, Locator, Passage};
use serde_json::value::RawValue;

use self::compact::compact;
use self::split::Splitter;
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
    let document = checked(text, 1, job)?;
    let mut splitter = Splitter { document: &document, grain, out: Vec::new(), job };
    splitter.split(&document, "$")?;
    Ok(splitter.out)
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
        job.spend(size_of::<Passage>())?;
        let whole = Passage { line: Some(line), ..Passage::at(Locator::Row(row)) };
        push_record(&mut passages, whole, &json, grain);
    }
    Ok(passages)
}

/// Adds a value that stands for a row. It stays whole if a filter will test it, however long.
fn push_record(out: &mut Vec<Passage>, whole: Passage, json: &str, grain: Grain<'_>) {
    if json.starts_with('{') && (grain != Grain::Size || json.len() <= RECORD_BYTES) {
        out.push(Passage { text: json.to_owned(), is_record: true, ..whole });
    } else {
        push_parts(out, whole, json);
    }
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
        job.refusal(Code::JsonSyntax, line + row, column + 1, &format!("not JSON: {cause}{near}")).hint(
            "JSON allows no code fence, comment, NaN, single quote or trailing comma; a file ends \
             in .jsonl if it has one value on each line, and in .json if it is one value",
        )
    })?;
    let Some(compacted) = compact(text, job.limits.nesting) else {
        let what = format!("nesting is over the limit of {} levels", job.limits.nesting);
        return Err(job
            .refusal(Code::NestingTooDeep, line, 1, &what)
            .hint("flatten it, or raise `limits.nesting` in cuecard.yaml"));
    };
    // One warning a file: JSON Lines would repeat it for every record.
    if let Some(key) = compacted.repeated_key.filter(|_| job.warnings.is_empty()) {
        job.warn(Code::DuplicateKey, format!("the key {key} is repeated; every value is kept"));
    }
    Ok(compacted.text)
}
