//! Distinguishes rows that were hidden manually from rows hidden by a filter or a collapsed group.
//!
//! Excel's file formats use the same flag for all three.

use std::ops::Range;

use foldhash::HashSet;

use crate::grid::{Grid, Hidden};

/// The visibility information for a sheet's rows.
#[derive(Clone, Default)]
pub(super) struct RowStates {
    /// The hidden rows that are in no group.
    pub(super) hidden: Vec<Range<u32>>,
    /// The rows that are in a group, from the top down.
    grouped: Vec<GroupedRow>,
    pub(super) filters: Vec<Filter>,
}

#[derive(Clone)]
struct GroupedRow {
    row: u32,
    level: u8,
    is_hidden: bool,
}

/// An active filter.
#[derive(Clone)]
pub(super) struct Filter {
    pub(super) rows: Range<u32>,
    /// For each filtered column, the values that are shown. This is `None` unless every criterion
    /// is a list of values.
    pub(super) shown_values: Option<Vec<(u32, HashSet<String>)>>,
}

impl Filter {
    /// Returns whether the filter covers `row` and is not known to show it.
    fn may_hide(&self, row: u32, grid: &Grid) -> bool {
        let shows = |(column, values): &(u32, HashSet<String>)| {
            grid.texts_in_row(row).any(|(at, text)| at == *column && values.contains(text))
        };
        self.rows.contains(&row)
            && !self.shown_values.as_ref().is_some_and(|tests| tests.iter().all(shows))
    }
}

impl RowStates {
    /// Records a row at outline `level`, where 0 means that the row is not in a group.
    pub(super) fn record(&mut self, row: u32, level: u8, is_hidden: bool) {
        if level > 0 {
            self.grouped.push(GroupedRow { row, level, is_hidden });
        } else if is_hidden {
            self.hidden.push(row..row.saturating_add(1));
        }
    }

    /// Returns the rows to omit. A hidden header is kept, because it names the cells below it.
    pub(super) fn manually_hidden(mut self, grid: &Grid) -> Hidden {
        self.hidden.extend(hidden_in_open_groups(&self.grouped));
        if self.hidden.is_empty() {
            return Hidden::default();
        }
        let names = grid.header_names();
        let is_manually_hidden = |rows: &Range<u32>| {
            let is_header = rows.len() == 1 && grid.is_header_with(rows.start, &names);
            !is_header
                && !self
                    .filters
                    .iter()
                    .take(MAX_FILTERS)
                    .any(|filter| filter.may_hide(rows.start, grid))
        };
        self.hidden.iter().filter(|rows| is_manually_hidden(rows)).cloned().collect()
    }
}

/// A sheet has one filter, and one more for each of its tables.
const MAX_FILTERS: usize = 100;

/// The deepest level of an outline.
const MAX_LEVEL: u8 = 7;

/// Returns the hidden `rows` that are not in a collapsed group. A group is collapsed if all its
/// rows are hidden.
fn hidden_in_open_groups(rows: &[GroupedRow]) -> impl Iterator<Item = Range<u32>> {
    let mut collapsed = HashSet::default();
    for level in 1..=MAX_LEVEL {
        let are_in_one_group = |a: &GroupedRow, b: &GroupedRow| {
            a.row.checked_add(1) == Some(b.row) && a.level.min(b.level) >= level
        };
        for group in rows.chunk_by(are_in_one_group) {
            if group.iter().all(|row| row.is_hidden && row.level >= level) {
                collapsed.extend(group.iter().map(|row| row.row));
            }
        }
    }
    let manually_hidden =
        rows.iter().filter(move |row| row.is_hidden && !collapsed.contains(&row.row));
    manually_hidden.map(|row| row.row..row.row.saturating_add(1))
}
