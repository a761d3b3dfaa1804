//! The parts of a call's record that searches and usage totals need.
//!
//! They are always read from the record's JSON, so a new call, a migrated one and an imported one count alike.

use cuecard_core::{Code, Usage};
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::totals::UsageTotals;

/// The version of every call to a prompt that was not published. A real version starts with a digit.
pub const DRAFT_VERSION: &str = "draft";

/// What a call is searched and grouped by. A field is empty if the call has no such value.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct UsageGroup {
    /// When the call ended or the period starts, in milliseconds since the Unix epoch.
    pub at: i64,
    /// The prompt's name.
    pub prompt: String,
    /// The prompt's version.
    pub version: String,
    /// The model.
    pub model: String,
    /// The name of the API key.
    pub key: String,
}

/// One call, as searches and totals see it.
pub(crate) struct CallFacts {
    pub(crate) group: UsageGroup,
    /// The error code, or an empty string.
    pub(crate) error: String,
    pub(crate) totals: UsageTotals,
}

#[derive(Deserialize)]
struct Record {
    at: Timestamp,
    version: Option<String>,
    #[serde(default)]
    draft: bool,
    model: Option<String>,
    key: Option<String>,
    error: Option<String>,
    usage: Usage,
    cost: Option<f64>,
    latency_ms: f64,
    manifest: Option<Manifest>,
    #[serde(default)]
    earlier_manifests: Vec<Manifest>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    pieces: Vec<Item>,
    findings: Vec<IgnoredAny>,
    warnings: Vec<Warning>,
}

#[derive(Deserialize)]
struct Item {
    reason: Option<String>,
}

#[derive(Deserialize)]
struct Warning {
    code: Code,
}

impl Manifest {
    /// Returns whether something was dropped or shortened to fit, and not because the prompt did not select it.
    fn is_trimmed(&self) -> bool {
        let is_for_space = |reason: &str| {
            matches!(reason, "budget" | "max_tokens" | "step" | "summarized" | "tool_results")
        };
        self.pieces.iter().filter_map(|item| item.reason.as_deref()).any(is_for_space)
            || self.warnings.iter().any(|warning| warning.code == Code::HistoryTrimmed)
    }
}

impl CallFacts {
    /// Reads the record `detail` of the call `id` to `prompt`. A damaged record counts as a failed call.
    pub(crate) fn read(id: &str, prompt: &str, detail: &str) -> Self {
        let group = UsageGroup { prompt: prompt.to_owned(), ..UsageGroup::default() };
        let Ok(record) = serde_json::from_str::<Record>(detail) else {
            let totals =
                UsageTotals { calls: 1, errors: 1, unpriced_calls: 1, ..UsageTotals::default() };
            // An ID starts with the time in milliseconds, as twelve hexadecimal digits.
            let at = id
                .get(..13)
                .and_then(|start| i64::from_str_radix(&start.replace('-', ""), 16).ok());
            let group = UsageGroup { at: at.unwrap_or_default(), ..group };
            return Self { group, error: Code::RecordDamaged.to_string(), totals };
        };
        let manifests = || record.manifest.iter().chain(&record.earlier_manifests);
        let mut totals = UsageTotals {
            calls: 1,
            errors: record.error.is_some().into(),
            prompt_tokens: record.usage.prompt_tokens as u64,
            completion_tokens: record.usage.completion_tokens as u64,
            cached_tokens: record.usage.cached_tokens as u64,
            cost: record.cost.unwrap_or_default(),
            unpriced_calls: record.cost.is_none().into(),
            trimmed_calls: manifests().any(Manifest::is_trimmed).into(),
            findings: manifests().map(|manifest| manifest.findings.len() as u64).sum(),
            ..UsageTotals::default()
        };
        totals.add_latency(record.latency_ms);
        // PostgreSQL cannot store NUL characters.
        let column = |text: Option<String>| text.unwrap_or_default().replace('\0', "");
        let group = UsageGroup {
            at: record.at.as_millisecond(),
            version: if record.draft { DRAFT_VERSION.to_owned() } else { column(record.version) },
            model: column(record.model),
            key: column(record.key),
            ..group
        };
        Self { group, error: column(record.error), totals }
    }
}
