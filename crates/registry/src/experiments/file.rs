//! Imports feedback from a table or a JSON Lines file whose rows have a `unit`, a `value` and an optional `key`.

use std::collections::{BTreeMap, HashMap};

use cuecard_compiler::Attachment;
use cuecard_core::{Code, Diagnostic, Digest, format_count, is_same_column, truncate_text};
use cuecard_runtime::{Options, Record, Result};
use cuecard_store::Lock;
use serde_json::json;

use super::observe::LocatedObservation;
use super::{Observation, ObservationCounts};
use crate::model::{StoredExperiment, check_id};
use crate::state::Registry;

impl Registry {
    /// Records feedback from a table or a JSON Lines file, as [`Self::record`] does from memory.
    ///
    /// Each row has a `unit`, a `value` (or a field named after the metric) and an optional `key`. A row without
    /// a key is identified by its cells. Loading the same file again, or a longer export with timestamps,
    /// therefore counts only the new rows.
    pub fn record_file(
        &self,
        id: &str,
        file: &Attachment,
        options: &Options,
    ) -> Result<ObservationCounts> {
        let id = check_id(id)?;
        let records = self.runtime().records(file, options)?;
        self.store.write(Lock::Experiment(id), |tx| {
            let mut experiment = StoredExperiment::load(tx, id)?;
            let mut skipped = 0;
            let metric = experiment.plan.metric.clone();
            let mut keys = RowKeys::default();
            let parse_row = |record: Result<Record, Diagnostic>| {
                let parsed = record.and_then(|record| {
                    parse_observation(&record, &metric, || keys.derive(&record))
                });
                skipped += usize::from(parsed == Ok(None));
                parsed.transpose()
            };
            let rows = records.positions().map(|position| records.get(position));
            let counts = experiment.record_stream(tx, rows.filter_map(parse_row))?;
            if counts.recorded > 0 && counts.repeated > 0 && keys.has_row_without_time {
                return Err(ambiguous_rows_error(counts.repeated, file).into());
            }
            if counts.recorded + counts.repeated == 0 {
                let message = format!("no row of {} has a value for `{metric}`", file.file_name());
                return Err(Diagnostic::error(Code::InvalidFeedback, message).into());
            }
            Ok(ObservationCounts { skipped, ..counts })
        })
    }
}

fn ambiguous_rows_error(count: usize, file: &Attachment) -> Diagnostic {
    let message = format!(
        "{} rows of {} are the same as earlier ones, and with no key or time they may be repeats or new feedback; nothing was recorded",
        format_count(count),
        file.file_name()
    );
    Diagnostic::error(Code::FeedbackConflict, message)
        .hint("remove the rows that were already loaded, or give the new rows a `key`")
}

/// Derives idempotency keys for the rows of one file that have no `key`.
#[derive(Default)]
struct RowKeys {
    /// The number of rows seen with each digest.
    occurrences: HashMap<String, u32>,
    /// Whether any row had no time of day, which makes a duplicate indistinguishable from new, equal feedback.
    has_row_without_time: bool,
}

impl RowKeys {
    /// Returns a key made of the digest of the row's cells and the row's number among identical rows.
    fn derive(&mut self, record: &Record) -> String {
        let cells: BTreeMap<_, _> =
            record.fields.iter().map(|(name, cell)| (name.trim().to_lowercase(), cell)).collect();
        let is_time = |bytes: &[u8]| matches!(bytes, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']);
        let mut other_cells =
            cells.iter().filter(|(name, _)| *name != "unit").filter_map(|(_, cell)| cell.as_str());
        self.has_row_without_time |=
            !other_cells.any(|cell| cell.as_bytes().windows(4).any(is_time));
        let digest = Digest::of(json!(cells).to_string());
        let count = self.occurrences.entry(digest.clone()).or_insert(0);
        *count += 1;
        format!("{digest}:{count}")
    }
}

/// Parses one row. Returns `None` if the row is for another metric or has no value, as in an export that lists
/// units which gave no rating.
fn parse_observation(
    record: &Record,
    metric: &str,
    derive_key: impl FnOnce() -> String,
) -> Result<Option<LocatedObservation>, Diagnostic> {
    let row_error = |problem: String| {
        Diagnostic::error(
            Code::InvalidFeedback,
            format!("{}: {problem}; nothing was recorded", record.location),
        )
    };
    let missing_column = |name: &str| {
        row_error(format!("there is no `{name}` among {}", record.field_names()))
            .hint(format!("name the columns `unit`, `value` or `{metric}`, and optionally `key`"))
    };
    let value = match record.text(metric).or_else(|| record.text("value")) {
        Some(value) => value,
        // A JSON line may omit the value, but a table must have the column.
        None if record.json.is_some() => String::new(),
        None => return Err(missing_column("value")),
    };
    let unit = record.text("unit").ok_or_else(|| missing_column("unit"))?;
    if value.is_empty() || record.text("metric").is_some_and(|name| !is_same_column(&name, metric))
    {
        return Ok(None);
    }
    let value = parse_number(&value).ok_or_else(|| {
        row_error(format!("`{}` is not a plain number", truncate_text(&value, 40)))
            .hint("write it as 1234.5")
    })?;
    let key = record.text("key").filter(|key| !key.is_empty()).unwrap_or_else(derive_key);
    let observation = Observation { unit, value, key: Some(key) };
    Ok(Some(LocatedObservation { observation, location: Some(record.location.clone()) }))
}

/// Parses a number or a yes/no word. A comma is read as a decimal separator, but the number is rejected if the
/// comma could also be a thousands separator.
fn parse_number(text: &str) -> Option<f64> {
    let is_ambiguous =
        |(whole, rest): (&str, &str)| rest.len() == 3 && whole.trim_start_matches('-') != "0";
    match text.to_lowercase().as_str() {
        "true" | "yes" | "是" => Some(1.0),
        "false" | "no" | "否" => Some(0.0),
        text if text.split_once(',').is_some_and(is_ambiguous) => None,
        text => text.replace(',', ".").parse().ok(),
    }
}
