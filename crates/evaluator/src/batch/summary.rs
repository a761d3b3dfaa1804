//! The totals of a batch.

use super::rows::Survey;
use cuecard_core::Usage;
use cuecard_eval::Notice;
use cuecard_runtime::Estimate;
use serde::Serialize;

use super::entry::Entry;

/// The output file has every error, and the summary only the first few.
const MAX_LISTED_ERRORS: usize = 5;

/// The outcome of a batch.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct BatchSummary {
    /// The number of rows in the file.
    pub rows: usize,
    /// The rows that got a result in this run.
    pub succeeded: usize,
    /// The rows that failed or, in a dry run, that would fail.
    pub failed: usize,
    /// The rows that had a result from an earlier run.
    pub skipped: usize,
    /// The rows that were not sent, because the batch stopped or was a dry run.
    pub unsent: usize,
    /// The tokens that this run used.
    pub usage: Usage,
    /// What this run cost in US dollars, if every model has a price.
    pub cost: Option<f64>,
    /// In a dry run, what the unsent rows would take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Estimate>,
    /// The first few rows that failed.
    pub errors: Vec<RowError>,
    /// The first warning with each code.
    pub warnings: Vec<Notice>,
    /// Why the batch stopped before its last row, if it did.
    pub stopped: Option<Notice>,
}

/// Why one row failed.
#[derive(Debug, Clone, Serialize)]
pub struct RowError {
    /// The row's position, starting from 1.
    pub row: usize,
    /// The error.
    #[serde(flatten)]
    pub error: Notice,
}

impl BatchSummary {
    pub(super) fn new(survey: &Survey) -> Self {
        let warnings = survey.warnings.iter().map(Into::into).collect();
        Self {
            rows: survey.rows,
            unsent: survey.rows,
            cost: Some(0.0),
            warnings,
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, entry: Entry) {
        self.add_usage(&entry);
        self.unsent -= 1;
        for warning in entry.warnings {
            self.warn(warning);
        }
        let Some(error) = entry.error else { return self.succeeded += 1 };
        self.failed += 1;
        let position = self.errors.partition_point(|earlier| earlier.row < entry.row);
        self.errors.insert(position, RowError { row: entry.row, error });
        self.errors.truncate(MAX_LISTED_ERRORS);
    }

    pub(super) fn add_usage(&mut self, entry: &Entry) {
        self.usage = self.usage + entry.usage;
        self.cost = self.cost.zip(entry.cost).map(|(sum, cost)| sum + cost);
    }

    pub(super) fn skip(&mut self) {
        self.unsent -= 1;
        self.skipped += 1;
    }

    pub(super) fn warn(&mut self, warning: Notice) {
        if self.warnings.iter().all(|earlier| earlier.code != warning.code) {
            self.warnings.push(warning);
        }
    }
}
