//! Usage totals, which are updated in the transaction that stores their calls.
//!
//! Totals are kept per hour and per day (*rollups*), each for three sets of fields. A report reads the smallest rollup
//! that can answer it, so its time depends on the number of groups and not on the number of calls.

mod facts;
mod totals;

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::{Value, json};

pub(crate) use self::facts::CallFacts;
pub use self::facts::{DRAFT_VERSION, UsageGroup};
pub use self::totals::UsageTotals;
use crate::error::database_error;
use crate::schema::USAGE;
use crate::transaction::{OnConflict, values};
use crate::{Lock, Result, Transaction};

/// The length of an hour in milliseconds.
pub const HOUR: i64 = 3_600_000;

/// The length of a day in milliseconds. Days start at midnight UTC.
pub const DAY: i64 = 24 * HOUR;

/// The fields of a [`UsageGroup`] that a rollup tells apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UsageFields {
    /// The prompt, its version and the model.
    Prompt,
    /// The API key.
    Key,
    /// All four.
    All,
}

impl UsageFields {
    /// Returns the name of the rollup with these fields and periods of `length`.
    fn rollup(self, length: i64) -> String {
        let fields = match self {
            Self::Prompt => "prompt",
            Self::Key => "key",
            Self::All => "all",
        };
        format!("{} {fields}", if length == DAY { "day" } else { "hour" })
    }

    /// Returns the prompt, the version, the model and the key of `group`, with those that are not kept left empty.
    fn of(self, group: &UsageGroup) -> [&str; 4] {
        let UsageGroup { prompt, version, model, key, .. } = group;
        match self {
            Self::Prompt => [prompt, version, model, ""],
            Self::Key => ["", "", "", key],
            Self::All => [prompt, version, model, key],
        }
    }
}

/// Returns the part of `times` that is made of whole periods of `length`, if there is one.
fn whole_periods(times: &Range<i64>, length: i64) -> Option<Range<i64>> {
    let start = times.start + (-times.start).rem_euclid(length);
    Some(start..times.end - times.end.rem_euclid(length)).filter(|whole| !whole.is_empty())
}

fn decode<T: serde::de::DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json)
        .map_err(|error| database_error(format!("a usage total is damaged: {error}")))
}

impl Transaction {
    /// Adds `calls` to every rollup.
    pub(crate) fn add_usage(&mut self, calls: &[CallFacts]) -> Result<()> {
        let mut groups = BTreeMap::<_, UsageTotals>::new();
        for CallFacts { group, totals, .. } in calls {
            for length in [HOUR, DAY] {
                for fields in [UsageFields::Prompt, UsageFields::Key, UsageFields::All] {
                    let start = group.at - group.at.rem_euclid(length);
                    groups
                        .entry((fields.rollup(length), start, fields.of(group)))
                        .or_default()
                        .add(totals);
                }
            }
        }
        if groups.is_empty() {
            return Ok(());
        }
        self.lock(Lock::Totals)?;
        let ids = Vec::from_iter(groups.keys().map(|group| json!(group).to_string()));
        let stored = self.query_in::<(String, String)>(
            "SELECT id, detail FROM cuecard_usage WHERE id",
            &[],
            &ids,
        )?;
        let stored = BTreeMap::from_iter(stored);
        let mut rows = Vec::with_capacity(ids.len());
        for (id, ((rollup, start, _), mut totals)) in ids.into_iter().zip(groups) {
            // A damaged total is replaced, since failing here would stop all calls from being recorded.
            if let Some(Ok(earlier)) = stored.get(&id).map(|detail| decode(detail)) {
                totals.add(&earlier);
            }
            rows.push(values![
                id,
                rollup,
                start,
                serde_json::to_string(&totals).map_err(database_error)?
            ]);
        }
        self.insert(&USAGE, &rows, OnConflict::Replace)
    }

    /// Calls `on_totals` with totals that together cover the calls in `times`, each for a period of at most
    /// `max_length`. Their groups have at least the given `fields`.
    ///
    /// A part of an hour is read from the calls themselves, and so lacks any that have been deleted.
    pub fn usage(
        &mut self,
        times: Range<i64>,
        max_length: i64,
        fields: UsageFields,
        on_totals: &mut dyn FnMut(UsageGroup, &UsageTotals),
    ) -> Result<()> {
        if times.is_empty() {
            return Ok(());
        }
        let lengths = [DAY, HOUR].into_iter().filter(|length| *length <= max_length);
        let longest =
            lengths.filter_map(|length| Some((length, whole_periods(&times, length)?))).next();
        let Some((length, whole)) = longest else {
            let sql = "SELECT id, detail, prompt FROM cuecard_calls WHERE at >= $1 AND at < $2";
            return self.for_each_text_row(
                sql,
                &values![times.start, times.end],
                |[id, detail, prompt]| {
                    let CallFacts { group, totals, .. } = CallFacts::read(id, prompt, detail);
                    on_totals(group, &totals);
                    Ok(())
                },
            );
        };
        let sql =
            "SELECT id, detail FROM cuecard_usage WHERE rollup = $1 AND start >= $2 AND start < $3";
        self.for_each_text_row(
            sql,
            &values![fields.rollup(length), whole.start, whole.end],
            |[id, detail]| {
                let (_, at, [prompt, version, model, key]): (String, i64, [String; 4]) =
                    decode(id)?;
                on_totals(UsageGroup { at, prompt, version, model, key }, &decode(detail)?);
                Ok(())
            },
        )?;
        self.usage(times.start..whole.start, length - 1, fields, on_totals)?;
        self.usage(whole.end..times.end, length - 1, fields, on_totals)
    }

    /// Runs `sql`, which selects `N` columns of text, and calls `on_row` for each row.
    fn for_each_text_row<const N: usize>(
        &mut self,
        sql: &str,
        arguments: &[Value],
        mut on_row: impl FnMut([&str; N]) -> Result<()>,
    ) -> Result<()> {
        self.for_each_row(sql, arguments, |row| {
            let text = |index: usize| row.0.get(index).and_then(Value::as_str).unwrap_or_default();
            on_row(std::array::from_fn(text))
        })
    }
}
