//! Reads the lines at the top of a page as more rows of a table from the page before.

use super::body::{self, Row};
use super::bounds::is_wrapped_text;
use super::growth::{Fit, MAX_ROW_DISTANCE, MAX_SINGLE_LINES, fit};
use super::values::{has_amount, has_form_label, is_amount, is_words};
use super::{Frame, PageTable, leaders};
use crate::pdf::lines::{Line, split_at_rules};
use crate::pdf::rules::Rules;

impl PageTable {
    /// Returns whether `line` has the font of the header, and not that of the rows.
    fn has_header_font(&self, line: &Line) -> bool {
        let (header, body) = self.lines.split_at(self.header_lines);
        let has_font = |other: &&Line| other.last_font() == line.last_font();
        header.iter().any(|line| has_font(&line))
            && 2 * body.iter().filter(has_font).count() < body.len()
    }

    /// Reads the first of `lines`, which are on the next page, as more rows of this table. Returns
    /// the number of lines that fit its columns, and their rows.
    pub(in crate::pdf) fn read_continuation(
        &self,
        lines: &[Line],
        rules: &Rules,
    ) -> (usize, Vec<Row>) {
        let header = self.header_lines();
        let repeats_header = header.len() <= lines.len()
            && header.iter().zip(lines).all(|(a, b)| a.text() == b.text());
        let (skipped, lines) = lines.split_at(if repeats_header { header.len() } else { 0 });
        // The margins of left and right pages often differ.
        let left_edge =
            |lines: &[Line]| lines.iter().map(|line| line.extent().start).fold(f32::MAX, f32::min);
        let sample = &lines[..lines.len().min(5)];
        for shift in [0.0, left_edge(sample) - left_edge(&self.lines)] {
            let columns = self.columns.shifted(shift);
            let frame = Frame { columns: &columns, rules, is_ruled: self.is_ruled };
            let fitting = fitting_lines(lines, &self.lines, frame);
            if fitting
                .first()
                .is_some_and(|first| has_amount(first) || !self.has_header_font(first))
            {
                return (skipped.len() + fitting.len(), body::read(&fitting, frame));
            }
        }
        (0, Vec::new())
    }
}

/// Returns the first of `lines` that fit the columns of a table from the page before, whose lines
/// are `earlier`.
fn fitting_lines(lines: &[Line], earlier: &[Line], frame: Frame<'_>) -> Vec<Line> {
    let mut fitting: Vec<Line> = Vec::new();
    let mut rows_end = 0;
    let mut cleaned: Vec<Line> = lines.iter().map(leaders::without_leaders).collect();
    leaders::split_touching_cells(&mut cleaned);
    for mut line in cleaned {
        if frame.is_ruled {
            let vertical = &frame.rules.vertical;
            let parts =
                line.fragments.iter().flat_map(|fragment| split_at_rules(fragment, vertical));
            line.fragments = parts.collect();
        }
        let fit = fit(frame.columns, &line);
        let is_near = fitting.last().is_none_or(|above| above.distance(&line) < MAX_ROW_DISTANCE);
        let is_in_columns = frame.columns.split_at_gutters(&line).iter().all(|cell| {
            frame.columns.extent_of(frame.columns.span_of(cell.extent())).overlap(cell.extent())
                > 0.0
        });
        let has_same_size =
            earlier.iter().rev().take(10).any(|other| (other.size - line.size).abs() < 0.6);
        if fit == Fit::Crossing
            || !is_near
            || !is_in_columns
            || !has_same_size
            || fitting.len() - rows_end > MAX_SINGLE_LINES
        {
            break;
        }
        let is_row = fit == Fit::Row
            && !(has_form_label(&line) && line.len() == 2 && frame.columns.len() > 3);
        let is_wrapped = rows_end > 0
            && rows_end == fitting.len()
            && is_wrapped_text(&fitting[rows_end - 1], &line, frame);
        fitting.push(line);
        if is_row || is_wrapped {
            rows_end = fitting.len();
        }
    }
    fitting.truncate(rows_end);
    // Words in a column of numbers are the header of another table.
    let before = frame.columns.usage(&earlier[earlier.len() / 2..]);
    let first_row = fitting.iter().find(|line| line.len() > 1);
    let is_header = first_row.is_some_and(|line| {
        let in_numeric = || {
            line.fragments.iter().filter(|cell| before[frame.columns.column_of(cell)].is_numeric())
        };
        in_numeric().any(|cell| is_words(&cell.text))
            && !in_numeric().any(|cell| is_amount(&cell.text))
    });
    if is_header { Vec::new() } else { fitting }
}
