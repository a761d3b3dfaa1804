//! Writes a batch's entries as JSON Lines or CSV, and reads those of an earlier run.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead as _, BufReader};
use std::ops::Range;
use std::path::Path;

use cuecard_compiler::Prompt;
use cuecard_core::{Code, Diagnostic};
use cuecard_eval::{BYTE_ORDER_MARK, csv_writer, is_formula};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::entry::Entry;
use super::rows::parse_fingerprint;

/// The CSV columns that follow the row's own and the response's. `fingerprint` is last, so a torn line has none.
const LAST_COLUMNS: [&str; 7] =
    ["cost", "prompt_tokens", "completion_tokens", "call_id", "warnings", "error", "fingerprint"];

/// How an entry starts in JSON Lines.
const ROW_KEY: &str = r#"{"row":"#;

pub(super) enum Format {
    JsonLines,
    Csv {
        input_columns: Vec<String>,
        /// The top-level fields of the prompt's output format, which get a column each.
        output_fields: Vec<String>,
        has_tools: bool,
    },
}

/// Called with the fingerprint and the position of each entry that has a result.
type OnResult<'a> = &'a mut dyn FnMut(u64, Range<u64>);

fn csv_line(cells: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut line = Vec::new();
    csv_writer(&mut line).write_record(cells).expect("a vector can be written to");
    line
}

/// Prefixes a formula with an apostrophe. Unlike in an eval's report, numbers and dates are left as they are, because
/// programs read this file too.
fn escape_cell(text: &str) -> Cow<'_, str> {
    let is_number = text.ends_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok();
    if is_formula(text) && !is_number { format!("'{text}").into() } else { text.into() }
}

fn cell(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => escape_cell(text).into_owned(),
        Some(other) => other.to_string(),
    }
}

fn not_an_output() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "it is not the output of a batch")
}

impl Format {
    /// Chooses the format by the extension of `path`.
    pub(super) fn new(
        path: &Path,
        input_columns: Vec<String>,
        prompt: &Prompt,
    ) -> Result<Self, Diagnostic> {
        let schema = prompt.json_output().flatten().filter(|_| !prompt.is_split());
        let fields =
            schema.and_then(|schema| schema["properties"].as_object()).into_iter().flatten();
        match path
            .extension()
            .and_then(|extension| extension.to_str())
            .map(str::to_lowercase)
            .as_deref()
        {
            Some("jsonl" | "ndjson") => Ok(Self::JsonLines),
            Some("csv") => Ok(Self::Csv {
                input_columns,
                output_fields: fields.map(|(name, _)| name.clone()).collect(),
                has_tools: prompt.may_send_tools(),
            }),
            _ => Err(Diagnostic::error(
                Code::InvalidBatch,
                format!("the output {} must end in .jsonl or .csv", path.display()),
            )),
        }
    }

    /// Returns the names of the CSV columns. A row's column that has the name of another gets the prefix `inputs.`.
    fn columns(&self) -> Vec<String> {
        let Self::Csv { input_columns, output_fields, has_tools } = self else { return Vec::new() };
        let mut columns = Vec::from(["row", "text", "output"].map(str::to_owned));
        columns.extend(output_fields.iter().map(|field| format!("output.{field}")));
        columns.extend(has_tools.then(|| "tool_calls".to_owned()));
        columns.extend(LAST_COLUMNS.map(str::to_owned));
        let unique = |name: &String| {
            if columns.contains(name) {
                format!("inputs.{name}")
            } else {
                escape_cell(name).into_owned()
            }
        };
        let inputs = Vec::from_iter(input_columns.iter().map(unique));
        columns.splice(1..1, inputs);
        columns
    }

    /// Returns what a file starts with.
    pub(super) fn header(&self) -> Vec<u8> {
        match self {
            Self::JsonLines => Vec::new(),
            Self::Csv { .. } => [BYTE_ORDER_MARK.as_bytes(), &csv_line(self.columns())].concat(),
        }
    }

    pub(super) fn line(&self, entry: &Entry) -> Vec<u8> {
        let Self::Csv { input_columns, output_fields, has_tools } = self else {
            let mut line = serde_json::to_vec(entry).expect("an entry is JSON");
            line.push(b'\n');
            return line;
        };
        let answer = entry.answer.as_ref();
        let output = answer.and_then(|answer| answer.output.as_ref());
        let tool_calls = answer.map(|answer| &answer.tool_calls).filter(|calls| !calls.is_empty());
        let mut cells = vec![entry.row.to_string()];
        cells.extend(input_columns.iter().map(|name| cell(entry.inputs.get(name))));
        cells.push(answer.map_or(Cow::from(""), |answer| escape_cell(&answer.text)).into_owned());
        cells.push(cell(output));
        cells.extend(
            output_fields.iter().map(|name| cell(output.and_then(|output| output.get(name)))),
        );
        cells.extend(has_tools.then(|| cell(Some(&json!(tool_calls)))));
        cells.extend([
            entry.cost.map(|cost| format!("{cost:.8}")).unwrap_or_default(),
            entry.usage.prompt_tokens.to_string(),
            entry.usage.completion_tokens.to_string(),
            entry.id.clone().unwrap_or_default(),
            Vec::from_iter(entry.warnings.iter().map(|warning| warning.code.as_str())).join(" "),
            entry
                .error
                .as_ref()
                .map(|error| format!("{}: {}", error.code, error.message))
                .unwrap_or_default(),
            entry.fingerprint.clone(),
        ]);
        csv_line(cells)
    }

    /// Returns an earlier entry's `line` with the number `row`.
    pub(super) fn renumbered(&self, line: &[u8], row: usize) -> Option<Vec<u8>> {
        let start = if matches!(self, Self::JsonLines) { ROW_KEY } else { "" };
        let rest = &line[line.iter().position(|byte| *byte == b',')?..];
        Some([format!("{start}{row}").as_bytes(), rest.trim_ascii_end(), b"\n"].concat())
    }

    /// Finds the results in `file`, without a last one that a killed process left incomplete. Returns whether they can be
    /// copied, which those of a CSV file with other columns cannot. Fails if the file is not a batch's output.
    pub(super) fn find_results(&self, file: &File, on_result: OnResult<'_>) -> io::Result<bool> {
        if matches!(self, Self::JsonLines) {
            return find_json_results(file, on_result).map(|()| true);
        }
        let mut reader = csv::ReaderBuilder::new().flexible(true).from_reader(file);
        let header = reader.byte_headers()?.clone();
        if !header.is_empty()
            && (&header[0] != b"row" || &header[header.len() - 1] != b"fingerprint")
        {
            return Err(not_an_output());
        }
        let mut record = csv::ByteRecord::new();
        let mut start = reader.position().byte();
        while reader.read_byte_record(&mut record)? {
            let from_end = |index| str::from_utf8(record.get(header.len() - index)?).ok();
            let end = reader.position().byte();
            if let (Some(""), Some(fingerprint)) =
                (from_end(2), from_end(1).and_then(parse_fingerprint))
            {
                on_result(fingerprint, start..end);
            }
            start = end;
        }
        Ok(header == self.columns())
    }
}

fn find_json_results(file: &File, on_result: OnResult<'_>) -> io::Result<()> {
    #[derive(Deserialize)]
    struct Fields {
        fingerprint: String,
        error: Option<IgnoredAny>,
    }

    let mut start = 0;
    for line in BufReader::new(file).split(b'\n') {
        let line = line?;
        let text = line.trim_ascii();
        let end = start + line.len() as u64;
        let starts_like_entry =
            text.iter().zip(ROW_KEY.as_bytes()).all(|(byte, expected)| byte == expected);
        match serde_json::from_slice(text) {
            Ok(Fields { fingerprint, error: None }) if starts_like_entry => {
                on_result(parse_fingerprint(&fingerprint).ok_or_else(not_an_output)?, start..end);
            }
            Ok(_) if starts_like_entry => {}
            Err(error) if error.is_eof() && starts_like_entry => {}
            _ => return Err(not_an_output()),
        }
        start = end + 1;
    }
    Ok(())
}
