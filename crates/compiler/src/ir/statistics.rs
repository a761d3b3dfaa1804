//! The results of a section's `stats`.

use cuecard_core::Locator;

/// The statistics of one table.
#[derive(Clone)]
pub(crate) struct Statistics {
    /// The index of the table's source in the selection.
    pub(crate) source_index: usize,
    pub(crate) locator: Locator,
    pub(crate) rows: usize,
    /// The number of rows that were excluded because they are totals of other rows.
    pub(crate) totals: usize,
    pub(crate) columns: Vec<(String, Summary)>,
}

/// The statistics of one column.
#[derive(Default, Clone)]
pub(crate) struct Summary {
    /// The number of non-blank cells.
    pub(crate) count: usize,
    /// The sum, if the column contains amounts.
    pub(crate) sum: Option<String>,
    /// The minimum and maximum, if the column contains amounts or dates.
    pub(crate) extremes: Option<(String, String)>,
}
