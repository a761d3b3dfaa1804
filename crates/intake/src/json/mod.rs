//! Parses JSON and JSON Lines.
//!
//! A document is never deserialized and printed again, because that would round its numbers and
//! lose duplicate keys. `serde_json` validates it and locates its members, and chunks are cut from
//! the text.

mod compact;
mod split;

use cuecard_core::{Code, Diagnostic, Locator, Passage};
use serde_json::value::RawValue;

use self::compact::compact;
use self::split::Splitter;
use crate::JsonSplit;
use crate::job::Job;
use crate::text::push_parts;

/// A record is kept whole up to this size (five chunks), because a part of a record lacks its ID.
const RECORD_BYTES: usize = 8000;

pub(crate) fn document(
    text: &str,
    grain: JsonSplit<'_>,
    job: &mut Job,
) -> Result<Vec<Passage>, Diagnostic> {
    let document = validate_and_compact(text, 1, job)?;
    let mut splitter = Splitter { document: &document, grain, out: Vec::new(), job };
    splitter.split(&document, "$")?;
    Ok(splitter.out)
}

/// Parses JSON Lines, which start on `first_line` of their file.
pub(crate) fn lines(
    text: &str,
    first_line: usize,
    grain: JsonSplit<'_>,
    job: &mut Job,
) -> Result<Vec<Passage>, Diagnostic> {
    let mut passages = Vec::new();
    let records = text.lines().zip(first_line..).filter(|(record, _)| !record.trim().is_empty());
    for ((record, line), row) in records.zip(1..) {
        let json = validate_and_compact(record, line, job)?;
        job.charge_bytes(size_of::<Passage>())?;
        let whole = Passage { line: Some(line), ..Passage::at(Locator::Row(row)) };
        push_record(&mut passages, whole, &json, grain);
    }
    Ok(passages)
}

/// Appends a value that represents a row. If a filter will test it, it is never split.
fn push_record(out: &mut Vec<Passage>, whole: Passage, json: &str, grain: JsonSplit<'_>) {
    if json.starts_with('{') && (grain != JsonSplit::Size || json.len() <= RECORD_BYTES) {
        out.push(Passage { text: json.to_owned(), is_record: true, ..whole });
    } else {
        push_parts(out, whole, json);
    }
}

/// Validates that `text` is one JSON value, and compacts it. `line` is where it starts in the file.
fn validate_and_compact(text: &str, line: usize, job: &mut Job) -> Result<String, Diagnostic> {
    if let Err(error) = serde_json::from_str::<&RawValue>(text) {
        return Err(syntax_error(&error, text, line, job));
    }
    let Some(compacted) = compact(text, job.limits.nesting) else {
        let what = format!("nesting is over the limit of {} levels", job.limits.nesting);
        return Err(job
            .error_at(Code::NestingTooDeep, line, 1, &what)
            .hint("flatten it, or raise `limits.nesting` in cuecard.yaml"));
    };
    // Warn only once per file, since JSON Lines would repeat the warning for every record.
    if let Some(key) = compacted.repeated_key
        && job.warnings.is_empty()
    {
        job.warn(Code::DuplicateKey, format!("the key {key} is repeated; every value is kept"));
    }
    Ok(compacted.text)
}

/// Converts a `serde_json` error in `text`, which starts on `line` of the file, to a diagnostic.
fn syntax_error(error: &serde_json::Error, text: &str, line: usize, job: &Job) -> Diagnostic {
    let full_message = error.to_string();
    let cause = full_message.split(" at line ").next().unwrap_or(&full_message);
    let row = error.line().saturating_sub(1);
    let column = error.column().saturating_sub(1);
    let error_line = text.lines().nth(row).unwrap_or_default();
    let excerpt_start = error_line.floor_char_boundary(column.saturating_sub(1));
    let excerpt: String = error_line[excerpt_start..].chars().take(12).collect();
    let near = if excerpt.is_empty() { excerpt } else { format!(", near `{}`", excerpt.trim()) };
    job.error_at(Code::JsonSyntax, line + row, column + 1, &format!("not JSON: {cause}{near}"))
        .hint(
            "JSON allows no code fence, comment, NaN, single quote or trailing comma; a file ends \
         in .jsonl if it has one value on each line, and in .json if it is one value",
        )
}
