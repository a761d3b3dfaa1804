//! Usage reports: calls, errors, tokens, cost and latency, in groups.

use std::collections::BTreeMap;

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::Result;
use cuecard_store::{DAY, HOUR, UsageFields, UsageGroup, UsageTotals};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::search::{checked, checked_prompt};
use crate::state::Registry;
use crate::store;

/// A field that a usage report can be grouped by. Hours and days are in UTC.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GroupBy {
    /// The hour in which a call ended.
    Hour,
    /// The day on which a call ended.
    Day,
    /// The prompt's name.
    Prompt,
    /// The prompt's version, which implies its name.
    Version,
    /// The model that got a call's last request.
    Model,
    /// The name of the API key.
    Key,
}

/// Which calls a usage report covers, and how it groups them.
#[derive(Debug, Clone, Copy, Default)]
pub struct UsageQuery<'a> {
    /// The fields to group by. Without any, the report has at most one row.
    pub group_by: &'a [GroupBy],
    /// Covers only calls that ended at or after this time.
    pub from: Option<Timestamp>,
    /// Covers only calls that ended before this time.
    pub to: Option<Timestamp>,
    /// Covers only calls to the prompt with this name.
    pub prompt: Option<&'a str>,
    /// Covers only calls to this version.
    pub version: Option<&'a str>,
    /// Covers only calls to this model.
    pub model: Option<&'a str>,
    /// Covers only calls made with the API key of this name.
    pub key: Option<&'a str>,
}

/// One group of calls. It has only the group fields that were asked for, each of which is null if its calls have none.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct UsageRow {
    /// The start of the hour, such as `2027-01-31T09:00:00Z`.
    pub hour: Option<String>,
    /// The day, such as `2027-01-31`.
    pub day: Option<String>,
    /// The prompt's name.
    pub prompt: Option<String>,
    /// The prompt's version, or `draft` for a prompt that was not published.
    #[serde(default, deserialize_with = "present")]
    pub version: Option<Option<String>>,
    /// The model.
    #[serde(default, deserialize_with = "present")]
    pub model: Option<Option<String>>,
    /// The name of the API key.
    #[serde(default, deserialize_with = "present")]
    pub key: Option<Option<String>>,
    /// The number of calls.
    pub calls: u64,
    /// How many of them failed.
    pub errors: u64,
    /// The input tokens, including cached ones.
    pub prompt_tokens: u64,
    /// The output tokens.
    pub completion_tokens: u64,
    /// The input tokens that were read from the provider's cache.
    pub cached_tokens: u64,
    /// The cost in US dollars of the calls that have a price. It is null if none has one.
    #[serialize_always]
    pub cost: Option<f64>,
    /// The number of calls whose cost is unknown, and is not in `cost`.
    pub unpriced_calls: u64,
    /// The median latency in milliseconds, to within 2%.
    #[serialize_always]
    pub latency_p50_ms: Option<f64>,
    /// The 95th percentile of the latency in milliseconds, to within 2%.
    #[serialize_always]
    pub latency_p95_ms: Option<f64>,
    /// The share of calls from which something was cut to fit the token budget, from 0 to 1.
    pub trimmed_share: f64,
    /// The number of guard findings.
    pub guard_findings: u64,
}

/// Reads a field that is present, even if it is null.
fn present<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

impl UsageQuery<'_> {
    fn groups_by(&self, field: GroupBy) -> bool {
        self.group_by.contains(&field)
            || (field == GroupBy::Prompt && self.group_by.contains(&GroupBy::Version))
    }

    /// Returns the fields that the stored totals must tell apart.
    fn fields(&self) -> UsageFields {
        let needs_key = self.key.is_some() || self.groups_by(GroupBy::Key);
        let needs_prompt = self.prompt.or(self.version).or(self.model).is_some()
            || self.groups_by(GroupBy::Prompt)
            || self.groups_by(GroupBy::Model);
        match (needs_key, needs_prompt) {
            (true, true) => UsageFields::All,
            (true, false) => UsageFields::Key,
            (false, _) => UsageFields::Prompt,
        }
    }

    fn period(&self) -> i64 {
        if self.groups_by(GroupBy::Hour) { HOUR } else { DAY }
    }

    fn matches(&self, group: &UsageGroup) -> bool {
        let filters = [
            (self.prompt, &group.prompt),
            (self.version, &group.version),
            (self.model, &group.model),
            (self.key, &group.key),
        ];
        filters.iter().all(|(wanted, actual)| wanted.is_none_or(|wanted| wanted == *actual))
    }

    /// Returns `group` without the fields that the report is not grouped by.
    fn project(&self, group: UsageGroup) -> UsageGroup {
        let keep = |field, value| if self.groups_by(field) { value } else { String::new() };
        let has_time = self.groups_by(GroupBy::Hour) || self.groups_by(GroupBy::Day);
        UsageGroup {
            at: if has_time { group.at - group.at.rem_euclid(self.period()) } else { 0 },
            prompt: keep(GroupBy::Prompt, group.prompt),
            version: keep(GroupBy::Version, group.version),
            model: keep(GroupBy::Model, group.model),
            key: keep(GroupBy::Key, group.key),
        }
    }

    fn row(&self, group: UsageGroup, totals: &UsageTotals) -> UsageRow {
        let start = store::time(group.at);
        let nullable = |field, value: String| {
            self.groups_by(field).then(|| (!value.is_empty()).then_some(value))
        };
        let percentile = |percent| {
            totals.latency_percentile(percent).map(|latency| (latency * 100.0).round() / 100.0)
        };
        UsageRow {
            hour: self.groups_by(GroupBy::Hour).then(|| start.to_string()),
            day: self.groups_by(GroupBy::Day).then(|| start.strftime("%F").to_string()),
            prompt: self.groups_by(GroupBy::Prompt).then_some(group.prompt),
            version: nullable(GroupBy::Version, group.version),
            model: nullable(GroupBy::Model, group.model),
            key: nullable(GroupBy::Key, group.key),
            calls: totals.calls,
            errors: totals.errors,
            prompt_tokens: totals.prompt_tokens,
            completion_tokens: totals.completion_tokens,
            cached_tokens: totals.cached_tokens,
            cost: (totals.unpriced_calls < totals.calls).then_some(totals.cost),
            unpriced_calls: totals.unpriced_calls,
            latency_p50_ms: percentile(50),
            latency_p95_ms: percentile(95),
            trimmed_share: totals.trimmed_calls as f64 / totals.calls as f64,
            guard_findings: totals.findings,
        }
    }
}

impl Registry {
    /// Returns a row for each group that has calls, in order of time and then of the other fields.
    pub fn usage(&self, query: UsageQuery<'_>) -> Result<Vec<UsageRow>> {
        let model = self.recorded_model(query.model)?;
        let query = UsageQuery {
            prompt: checked_prompt(query.prompt)?,
            version: checked(query.version, "version")?,
            model: model.as_deref(),
            key: checked(query.key, "name of a key")?,
            ..query
        };
        if query.from.zip(query.to).is_some_and(|(from, to)| from > to) {
            return Err(Diagnostic::error(Code::InvalidValue, "`from` is later than `to`").into());
        }
        self.flush()?;
        let from = query.from.map_or(0, Timestamp::as_millisecond);
        // An end that no call has reached yet need not cut an hour in two.
        let to = query
            .to
            .filter(|to| *to <= store::now())
            .map_or(i64::MAX / DAY * DAY, Timestamp::as_millisecond);
        let mut groups = BTreeMap::<UsageGroup, UsageTotals>::new();
        self.store.read_or_default(|tx| {
            Ok(tx.usage(from..to, query.period(), query.fields(), &mut |group, totals| {
                if query.matches(&group) {
                    groups.entry(query.project(group)).or_default().add(totals);
                }
            })?)
        })?;
        Ok(groups.into_iter().map(|(group, totals)| query.row(group, &totals)).collect())
    }
}
