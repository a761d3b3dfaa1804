//! Feedback from a file: a table or JSON Lines with a `unit`, a `value` and perhaps a `key`.

use std::collections::{BTreeMap, HashMap};

use cuecard_compiler::Attachment;
use cuecard_core::{Code, Diagnostic, Digest, format_count, is_same_column, truncate_text};
use cuecard_runtime::{Options, Record, Result};
use cuecard_store::Lock;
use serde_json::json;

use super::observe::Sourced;
use super::{Observation, Recorded, StoredExperiment, check_id};
use crate::handle::Registry;

impl Registry {
    /// The like of [`Self::record`], from a table or JSON Lines. Each row has a `unit`, a `value` or a field
    /// with the metric's name, and perhaps a `key`. A row without one is known by its cells,
    /// so loading a file again, or an export with times that has grown, counts only what is new.
    pub fn record_file(&self, id: &str, file: &Attachment, options: &Options) -> Result<Recorded> {
        let (id, records) = (check_id(id)?, self.runtime().records(file, options)?);
        self.store.change(Lock::Experiment(id), |change| {
            let (mut trial, mut skipped) = (StoredExperiment::load(change, id)?, 0);
            let metric = trial.plan.metric.clone();
            let mut keys = Keys::default();
            let read = |record: Result<Record, Diagnostic>| {
                let found = record.and_then(|record| observation(&record, &metric, || keys.of(&record)));
                skipped += usize::from(found == Ok(None));
                found.transpose()
            };
            let done = trial.observe(
                change,
                records.positions().map(|position| records.get(position)).filter_map(read),
)?;
            if done.recorded > 0 && done.repeated > 0 && keys.is_any_timeless {
                let message = format!("{} rows of {} are the same as earlier ones, and with no key or time they may be repeats or new feedback; nothing was recorded", format_count(done.repeated), file.file_name());
                Err(Diagnostic::error(Code::FeedbackConflict, message).hint("take out the rows that were loaded before, or give new ones a `key`"))?;
            }
            if done.recorded + done.repeated == 0 {
                let message = format!("no row of {} has a value for `{metric}`", file.file_name());
                Err(Diagnostic::error(Code::InvalidFeedback, message))?;
            }
            Ok(Recorded { skipped, ..done })
        })
    }
}

/// Gives keys to the rows of one file that have none.
#[derive(Default)]
struct Keys {
    /// How many rows have had each digest.
    alike: HashMap<String, u32>,
    /// Whether one had no time of day, and so nothing to tell it from the same feedback given again.
    is_any_timeless: bool,
}

impl Keys {
    /// The digest of the cells of `record`, and its number among those that are alike.
    fn of(&mut self, record: &Record) -> String {
        let cells = BTreeMap::from_iter(
            record.fields.iter().map(|(name, cell)| (name.trim().to_lowercase(), cell)),
        );
        let is_clock =
            |bytes: &[u8]| matches!(bytes, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']);
        let mut others =
            cells.iter().filter(|(name, _)| *name != "unit").filter_map(|(_, cell)| cell.as_str());
        self.is_any_timeless |= !others.any(|cell| cell.as_bytes().windows(4).any(is_clock));
        let digest = Digest::of(json!(cells).to_string());
        let number = *self.alike.entry(digest.clone()).and_modify(|count| *count += 1).or_insert(1);
        format!("{digest}:{number}")
    }
}

/// None for a row of another metric; and for one with no value, as an export has for a unit that gave no rating.
fn observation(
    record: &Record,
    metric: &str,
    own_key: impl FnOnce() -> String,
) -> Result<Option<Sourced>, Diagnostic> {
    let mistake = |what: String| {
        Diagnostic::error(
            Code::InvalidFeedback,
            format!("{}: {what}; nothing was recorded", record.place),
        )
    };
    let lacks = |name: &str| {
        mistake(format!("there is no `{name}` among {}", record.names()))
            .hint(format!("name the columns `unit`, `value` or `{metric}`, and perhaps `key`"))
    };
    // A line of JSON may just leave it out.
    let value = [metric, "value"]
        .into_iter()
        .find_map(|name| record.text(name))
        .or_else(|| record.json.as_ref().map(|_| String::new()));
    let value = value.ok_or_else(|| lacks("value"))?;
    let unit = record.text("unit").ok_or_else(|| lacks("unit"))?;
    if value.is_empty() || record.text("metric").is_some_and(|own| !is_same_column(&own, metric)) {
        return Ok(None);
    }
    let value = number(&value).ok_or_else(|| {
        mistake(format!("`{}` is not a plain number", truncate_text(&value, 40)))
            .hint("write it as 1234.5")
    })?;
    let key = record.text("key").filter(|key| !key.is_empty()).unwrap_or_else(own_key);
    Ok(Some((Observation { unit, value, key: Some(key) }, Some(record.place.clone()))))
}

/// A comma is a decimal separator, unless it could as well group thousands.
fn number(text: &str) -> Option<f64> {
    let may_group =
        |(whole, rest): (&str, &str)| rest.len() == 3 && whole.trim_start_matches('-') != "0";
    match text.to_lowercase().as_str() {
        "true" | "yes" | "是" => Some(1.0),
        "false" | "no" | "否" => Some(0.0),
        text if text.split_once(',').is_some_and(may_group) => None,
        text => text.replace(',', ".").parse().ok(),
    }
}
