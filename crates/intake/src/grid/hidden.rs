//! Removes the hidden rows and columns of a sheet, and closes the gaps that they leave.
//!
//! A gap would look like a blank row or column, which is what separates the tables in a sheet.

use std::ops::Range;

use foldhash::HashSet;

use super::{Area, Grid};
use crate::table::{SAMPLE_ROWS, is_data_value};

/// A set of hidden rows, or of hidden columns.
#[derive(Default)]
pub(crate) struct Hidden {
    /// Disjoint ranges in order, each with the number of hidden indexes before it.
    ranges: Vec<(Range<u32>, u32)>,
}

impl FromIterator<Range<u32>> for Hidden {
    fn from_iter<I: IntoIterator<Item = Range<u32>>>(ranges: I) -> Self {
        let mut sorted: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        sorted.sort_by_key(|range| range.start);
        let mut ranges: Vec<(Range<u32>, u32)> = Vec::new();
        for range in sorted {
            match ranges.last_mut() {
                Some((last, _)) if range.start <= last.end => last.end = last.end.max(range.end),
                Some(&mut (ref last, before)) => {
                    let before = before + (last.end - last.start);
                    ranges.push((range, before));
                }
                None => ranges.push((range, 0)),
            }
        }
        Self { ranges }
    }
}

impl Hidden {
    /// Returns the last range that starts at or before `index`.
    fn nearest(&self, index: u32) -> Option<&(Range<u32>, u32)> {
        self.ranges[..self.ranges.partition_point(|(range, _)| range.start <= index)].last()
    }

    pub(crate) fn contains(&self, index: u32) -> bool {
        self.nearest(index).is_some_and(|(range, _)| range.contains(&index))
    }

    /// Returns the number of visible indexes before `index`.
    fn visible_before(&self, index: u32) -> u32 {
        let hidden =
            |(range, before): &(Range<u32>, u32)| before + index.min(range.end) - range.start;
        index - self.nearest(index).map_or(0, hidden)
    }

    /// Returns the index that the visible row at `position` had before hidden rows were removed.
    pub(super) fn original(&self, position: u32) -> u32 {
        let passed =
            self.ranges.partition_point(|(range, before)| range.start - before <= position);
        let hidden = |(range, before): &(Range<u32>, u32)| before + (range.end - range.start);
        position + self.ranges[..passed].last().map_or(0, hidden)
    }

    /// Maps the range `first..=last` to visible positions, or returns `None` if all of it is
    /// hidden.
    fn shrink(&self, first: u32, last: u32) -> Option<(u32, u32)> {
        let start = self.visible_before(first);
        let end = self.visible_before(last.saturating_add(1));
        (start < end).then(|| (start, end - 1))
    }
}

impl Grid {
    /// Returns the column and text of each cell in `row`. Cells must have been set in row order.
    pub(crate) fn texts_in_row(&self, row: u32) -> impl Iterator<Item = (u32, &str)> {
        let cells = &self.cells[self.cells.partition_point(|cell| cell.row < row)..];
        cells
            .iter()
            .take_while(move |cell| cell.row == row)
            .map(|cell| (cell.column, self.text(cell)))
    }

    /// Returns the texts of the widest row near the top, which is most likely the header.
    pub(crate) fn header_names(&self) -> HashSet<&str> {
        let rows = self.cells.chunk_by(|a, b| a.row == b.row).take(SAMPLE_ROWS);
        let widest = rows.min_by_key(|row| std::cmp::Reverse(row.len())).unwrap_or_default();
        widest.iter().map(|cell| self.text(cell)).collect()
    }

    /// Returns whether `row` contains several of `names`, and no numbers other than years.
    pub(crate) fn is_header_with(&self, row: u32, names: &HashSet<&str>) -> bool {
        let texts = || self.texts_in_row(row).map(|(_, text)| text);
        texts().filter(|text| names.contains(text)).count() > 1 && !texts().any(is_data_value)
    }

    /// Removes `rows` and `columns`, and returns how many of each were not empty.
    pub(crate) fn remove_hidden(&mut self, rows: Hidden, columns: &Hidden) -> (usize, usize) {
        if rows.ranges.is_empty() && columns.ranges.is_empty() {
            return (0, 0);
        }
        // A merged cell shows its text as long as any part of it is visible.
        let mut visible_merges = HashSet::default();
        self.merges.retain_mut(|area| {
            let shrunk =
                rows.shrink(area.top, area.bottom).zip(columns.shrink(area.left, area.right));
            let Some(((top, bottom), (left, right))) = shrunk else { return false };
            visible_merges.insert((area.top, area.left));
            *area = Area { top, left, bottom, right };
            true
        });
        let mut removed_rows = HashSet::default();
        let mut removed_columns = HashSet::default();
        self.cells.retain_mut(|cell| {
            if !visible_merges.contains(&(cell.row, cell.column)) {
                if columns.contains(cell.column) {
                    removed_columns.insert(cell.column);
                    return false;
                }
                if rows.contains(cell.row) {
                    removed_rows.insert(cell.row);
                    return false;
                }
            }
            cell.row = rows.visible_before(cell.row);
            cell.column = columns.visible_before(cell.column);
            true
        });
        self.hidden_rows = rows;
        (removed_rows.len(), removed_columns.len())
    }
}
