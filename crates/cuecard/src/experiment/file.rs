//! Feedback from a file: a table or JSON Lines with a `unit`, a `value` and perhaps a `key`.

use cuecard_compiler::Attachment;
use cuecard_core::{Diagnostic, abridged, is_same_column};
use cuecard_store::Lock;

use super::observe::Sourced;
use super::{Observation, Recorded, Trial, check_id};
use crate::records::Record;
use crate::{Engine, Options, Result};

impl Engine {
    /// The like of [`Self::record`], from a table or JSON Lines. Each row has a `unit`, a `value` or a field
    /// with the metric's name, and perhaps a `key`. Loading one file twice changes nothing.
    pub fn record_file(&self, id: &str, file: &Attachment, options: &Options) -> Result<Recorded> {
        let (id, records) = (check_id(id)?, self.records(file, options)?);
        self.store.change(Lock::Experiment(id), |change| {
            let (mut trial, mut skipped) = (Trial::load(change, id)?, 0);
            let metric = trial.plan.metric.clone();
            let read = |(record, index): (Result<Record, Diagnostic>, u64)| {
                let found = record.and_then(|record| {
                    observation(&record, &metric, || format!("{}:{index}", records.version()))
                });
                skipped += usize::from(found == Ok(None));
                found.transpose()
            };
            let done = trial.observe(
                change,
                records.positions().map(|position| records.get(position)).zip(1..).filter_map(read),
            )?;
            if done.recorded + done.repeated == 0 {
                let message = format!("no row of {} has a value for `{metric}`", file.file_name());
                Err(Diagnostic::error("invalid-feedback", message))?;
            }
            Ok(Recorded { skipped, ..done })
        })
    }
}

/// None for a row of another metric; and for one with no value, as an export has for a unit that gave no rating.
fn observation(
    record: &Record,
    metric: &str,
    own_key: impl Fn() -> String,
) -> Result<Option<Sourced>, Diagnostic> {
    let mistake = |what: String| {
        Diagnostic::error(
            "invalid-feedback",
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
        mistake(format!("`{}` is not a plain number", abridged(&value, 40)))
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
