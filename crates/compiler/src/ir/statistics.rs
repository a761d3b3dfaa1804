//! The results of a section's `stats`.

use cuecard_core::Locator;

/// The figures of one table.
#[derive(Clone)]
pub(crate) struct Statistics {
    /// The index of its offer.
    pub(crate) source_index: usize,
    pub(crate) locator: Locator,
    pub(crate) rows: usize,
    /// The rows that are left out because they are totals of others.
    pub(crate) totals: usize,
    pub(crate) columns: Vec<(String, Summary)>,
}

#[derive(Default, Clone)]
pub(crate) struct Summary {
    /// The cells that are not blank.
    pub(crate) count: usize,
    /// Of amounts only.
    pub(crate) sum: Option<String>,
    /// The least and the greatest, of amounts and dates.
    pub(crate) extremes: Option<(String, String)>,
}
