//! Finds the roles of rows that no rule shows: labels that span several rows, and the summary lines
//! below an invoice's items.

use super::body::Row;
use super::rows::PlacedLine;
use super::values::{is_value, is_words};

/// Extends each label in the first column over the rows that it is centered beside. `lines` has the
/// lines of each of `rows`.
///
/// Such labels show in that the first row has none. If they do not divide the rows evenly, the rows
/// without a label are marked as uncertain.
pub(super) fn extend_centered_labels(rows: &mut [Row], lines: &[&[PlacedLine]]) {
    let has_label = |row: &Row| row.cells[0].span.first == 0;
    let labelled: Vec<usize> = (0..rows.len()).filter(|&index| has_label(&rows[index])).collect();
    let is_sparse = 2 * labelled.len() <= rows.len()
        && labelled.iter().all(|&index| rows[index].cells[0].rows == 1);
    let middle = |ys: &mut dyn Iterator<Item = f32>| {
        ys.next().map(|first| first.midpoint(ys.last().unwrap_or(first)))
    };
    let label_y = |index: usize| {
        middle(&mut lines[index].iter().filter_map(|line| line.at(0)).map(|label| label.y))
    };
    let row_y = |index: usize| {
        middle(
            &mut lines[index]
                .iter()
                .filter(|line| line.entries.iter().any(|entry| entry.span.first > 0))
                .map(|line| line.y),
        )
    };
    let Some(&first) = labelled.first().filter(|_| is_sparse) else { return };
    let wraps_in_first_row =
        first == 0 && lines[0][0].at(0).is_some() && lines[0][0].entries.len() > 1;
    if wraps_in_first_row
        || label_y(first)
            .zip(row_y(0))
            .is_none_or(|(label, row)| label - row < 0.3 * lines[0][0].size)
    {
        return;
    }
    let mut groups = Vec::new();
    let mut start = 0;
    for &index in &labelled {
        let last_y = label_y(index)
            .zip((start..rows.len()).find_map(row_y))
            .map(|(label, top)| 2.0 * label - top);
        let is_last = |&other: &usize| {
            last_y
                .zip(row_y(other))
                .is_some_and(|(last, y)| (last - y).abs() < 0.6 * lines[other][0].size)
        };
        let Some(last) = (index..rows.len()).find(is_last).filter(|_| start <= index) else {
            break;
        };
        groups.push((start..last + 1, index));
        start = last + 1;
    }
    if start < rows.len() || groups.len() < labelled.len() {
        // A statement that shows each date once may start with an undated opening balance.
        let is_grouped = labelled.iter().all(|&index| is_words(&rows[index].cells[0].text));
        rows.iter_mut()
            .filter(|row| !has_label(row))
            .for_each(|row| row.is_uncertain |= is_grouped);
        return;
    }
    for (group, index) in groups {
        if rows[index].cells.len() > 1 {
            let mut label = rows[index].cells.remove(0);
            label.rows = group.len();
            rows[group.start].cells.insert(0, label);
        }
    }
}

/// Marks the last rows as summary lines if each has its label in a column of numbers, as `Tax` does
/// below an invoice's unit prices.
pub(super) fn mark_summary_lines(rows: &mut [Row]) {
    let is_numeric = |rows: &[Row], column: usize| {
        let mut cells =
            rows.iter().flat_map(|row| &row.cells).filter(|cell| cell.span.first == column);
        cells.next().is_some_and(|first| is_value(&first.text))
    };
    for index in (1..rows.len()).rev() {
        let (above, [row, ..]) = rows.split_at_mut(index) else { break };
        let [label, amount] = &row.cells[..] else { break };
        if label.span.first == 0
            || !is_words(&label.text)
            || !is_value(&amount.text)
            || !is_numeric(above, label.span.last)
        {
            break;
        }
        row.is_summary = true;
    }
}
