//! Decides how many of a table's first lines are its header.

use super::columns::Usage;
use super::values::{has_amount, is_amount, is_plain_number, is_value, is_words};
use super::{FULL_RULE_COVERAGE, Frame};
use crate::pdf::fragments::Fragment;
use crate::pdf::lines::Line;

/// The most lines that a header has, counting each line of a heading that wraps.
pub(super) const MAX_HEADER_LINES: usize = 12;

/// The lines of a table whose header is not known yet.
pub(super) struct HeaderFinder<'a> {
    lines: &'a [Line],
    frame: Frame<'a>,
    /// How the second half of the lines, which are probably data, use each column.
    usage: Vec<Usage>,
}

impl<'a> HeaderFinder<'a> {
    /// Creates a finder for `lines`, of which there are at least two.
    pub(super) fn new(lines: &'a [Line], frame: Frame<'a>) -> Self {
        Self { lines, frame, usage: frame.columns.usage(&lines[lines.len() / 2..]) }
    }

    /// Returns the number of header lines, which is 0 if the table starts with data.
    pub(super) fn count(&self) -> usize {
        let limit = MAX_HEADER_LINES.min(self.lines.len() - 1);
        let rules: Vec<usize> = (1..=limit).filter(|&index| self.follows_rule(index)).collect();
        let mut count = match rules.first() {
            Some(&first) if !self.has_rows_before(first) => first,
            _ => return self.count_without_rules(limit),
        };
        if !self.starts_with_header(count) {
            return 0;
        }
        for &next in &rules[1..] {
            if !self.has_more_names(count, next) {
                return count;
            }
            count = next;
        }
        // The last row of the header may have no rule below it.
        if count < limit && self.has_more_names(count, count + 1) && self.unnamed_share(count) > 0.0
        {
            count += 1;
        }
        count
    }

    fn follows_rule(&self, index: usize) -> bool {
        let [above, below] = [&self.lines[index - 1], &self.lines[index]];
        let columns = &self.frame.columns.0;
        // A rule under the headings may leave out the column of row labels.
        let data_columns = columns[1].union(columns[columns.len() - 1]);
        self.frame.is_separated(above, below)
            || (self.frame.rule_coverage(above, below, data_columns) > FULL_RULE_COVERAGE
                && has_amount(below)
                && self.has_label(below))
    }

    fn has_label(&self, line: &Line) -> bool {
        self.frame.columns.has_label(line)
    }

    /// Returns whether `line` has a label and names or fills most of the columns.
    fn is_full(&self, line: &Line) -> bool {
        line.len() > 1 && 3 * line.len() >= 2 * self.frame.columns.len()
    }

    /// Returns whether there is data before the line at `end`, so that a rule there is not the
    /// header's.
    fn has_rows_before(&self, end: usize) -> bool {
        let lines = &self.lines[..end];
        let Some(names) = lines.iter().position(|line| self.is_full(line)) else { return false };
        let is_row = |line: &&Line| self.has_label(line) && line.len() > 1;
        let is_data = |line: &Line| {
            line.fragments[1..]
                .iter()
                .any(|cell| is_amount(&cell.text) && is_plain_number(&cell.text))
        };
        let rows = || lines[names + 1..].iter().filter(is_row);
        // Shading that the header shares with the first row has no edge between them.
        let is_complete = names == 0
            && end > 1
            && lines[0].len() == self.frame.columns.len()
            && lines[0].distance(&lines[1]) > 1.55;
        if is_complete && !self.frame.is_ruled && self.has_label(&lines[1]) {
            return true;
        }
        let is_cut_by_grid = self.frame.is_ruled && rows().filter(|line| is_data(line)).count() < 2;
        !is_cut_by_grid && (rows().any(is_data) || rows().count() > 3)
    }

    /// Returns whether the first `count` lines are headings, and not a row of data.
    fn starts_with_header(&self, count: usize) -> bool {
        let lines = &self.lines[..count];
        let cells = || lines.iter().flat_map(|line| &line.fragments);
        let column_of = |cell: &Fragment| self.frame.columns.column_of(cell);
        let above_numbers = || cells().filter(|cell| self.usage[column_of(cell)].is_numeric());
        // A year or a date is a heading above amounts, but it is data above other dates.
        let is_data = |cell: &&Fragment| {
            let mut below = self.lines[count..].iter().take(10).flat_map(|line| &line.fragments);
            let is_amount_below =
                |other: &Fragment| column_of(other) == column_of(cell) && is_amount(&other.text);
            is_amount(&cell.text) || (is_value(&cell.text) && !below.any(is_amount_below))
        };
        let amounts = above_numbers().filter(is_data).count();
        let names = above_numbers().filter(|cell| is_words(&cell.text)).count();
        let has_blank_corner = !lines.iter().any(|line| self.has_label(line))
            && self.lines[count..]
                .iter()
                .filter(|line| has_amount(line))
                .all(|line| self.has_label(line));
        let has_only_rule = !self.frame.is_ruled
            && self.follows_rule(count)
            && !(count + 1..self.lines.len().min(count + 3)).any(|index| self.follows_rule(index));
        // Numbers that name columns, such as sizes or weeks, are in order.
        let numbers: Vec<f32> = above_numbers()
            .filter(|cell| column_of(cell) > 0)
            .filter_map(|cell| cell.text.replace(',', "").parse().ok())
            .collect();
        let is_series = numbers.len() != 1
            && numbers.is_sorted_by(|a, b| a < b)
            && !cells().any(|cell| is_plain_number(&cell.text) && cell.text.contains(['.', ',']));
        amounts == 0
            || names > amounts
            || has_blank_corner
            || has_only_rule
            || (self.has_own_font(count) && is_series)
    }

    /// Returns whether the last column of the first `count` lines has a different font from the
    /// data.
    pub(super) fn has_own_font(&self, count: usize) -> bool {
        let Some(names) = self.lines[..count].iter().max_by_key(|line| line.len()) else {
            return false;
        };
        let rows = || self.lines[count..].iter().filter(|line| line.len() > 1);
        2 * rows().filter(|line| line.last_font() == names.last_font()).count() < rows().count()
    }

    /// Returns the share of the data columns that have no name of their own in the first `count`
    /// lines.
    fn unnamed_share(&self, count: usize) -> f32 {
        let named = self.frame.columns.usage(&self.lines[..count]);
        let has_numbers = self.usage[1..].iter().any(|column| column.is_numeric());
        let data_columns =
            || (1..named.len()).filter(|&column| !has_numbers || self.usage[column].is_numeric());
        data_columns().filter(|&column| named[column].cells == 0).count() as f32
            / data_columns().count() as f32
    }

    /// Returns whether the lines from `start` to `end` continue the header above them.
    fn has_more_names(&self, start: usize, end: usize) -> bool {
        let lines = &self.lines[start..end];
        if lines.iter().all(|line| line.len() == 1 && self.has_label(line)) {
            return false;
        }
        let has_label = lines.iter().any(|line| self.has_label(line));
        let had_label = self.lines[..start].iter().any(|line| self.has_label(line));
        // If the column of labels is ruled off and has text on both sides, this is the first row.
        let is_ruled_off =
            self.frame.rule_coverage(&self.lines[start - 1], &lines[0], self.frame.columns.0[0])
                > 0.9;
        if has_label && had_label && is_ruled_off && self.unnamed_share(start) < 0.6 {
            return false;
        }
        let cells = || lines.iter().flat_map(|line| &line.fragments);
        let is_above_numbers = |extent| {
            let column = self.frame.columns.span_of(extent).first;
            column > 0 && self.usage[column].is_numeric()
        };
        let names =
            cells().filter(|cell| is_words(&cell.text) && is_above_numbers(cell.extent())).count();
        let amounts = cells().filter(|cell| is_amount(&cell.text)).count();
        let values = cells().filter(|cell| is_value(&cell.text)).count();
        let next_row = self.lines[end..].iter().find(|line| line.len() > 1);
        let is_above_labels = !has_label && next_row.is_some_and(|line| self.has_label(line));
        let unnamed_share = self.unnamed_share(start);
        if unnamed_share > 0.0 {
            let is_first_label = has_label && !had_label;
            (amounts == 0 && (names > 0 || is_first_label && values > 0))
                || names > amounts
                || (is_above_labels && (amounts == 0 || unnamed_share >= 0.5))
                || (amounts == 0 && self.has_own_font(end) && !self.has_own_font(start))
        } else {
            // This is a row of units.
            amounts == 0
                && names + values > 0
                && is_above_labels
                && lines.iter().any(|line| line.len() > 1)
        }
    }

    fn count_without_rules(&self, limit: usize) -> usize {
        if !self.starts_with_header(1) {
            return 0;
        }
        let mut count = 1;
        while count < limit && (self.has_more_names(count, count + 1) || self.wraps_headings(count))
        {
            count += 1;
        }
        count
    }

    /// Returns whether the line at `index` has the rest of the headings above it.
    fn wraps_headings(&self, index: usize) -> bool {
        let [above, line] = [&self.lines[index - 1], &self.lines[index]];
        let had_label = self.lines[..index].iter().any(|line| self.has_label(line));
        let starts_lower =
            line.fragments[0].text.starts_with(|c: char| c.is_lowercase() || c == '(');
        let has_header_font =
            line.fragments[0].font == above.fragments[0].font && self.has_own_font(index + 1);
        let is_above_numbers = line.fragments.iter().any(|cell| {
            let column = self.frame.columns.column_of(cell);
            column > 0
                && self.usage[column].is_numeric()
                && !is_amount(&cell.text)
                && cell.text.len() > 1
        });
        let is_section_label = line.len() == 1 && self.has_label(line) && !starts_lower;
        let is_same_row = above.is_interleaved_with(line)
            && !self.lines[index..].windows(2).all(|pair| pair[0].is_interleaved_with(&pair[1]));
        above.distance(line) < 1.65
            && !line.fragments.iter().any(|cell| is_amount(&cell.text))
            && (is_same_row || !is_section_label)
            && (is_same_row
                || has_header_font
                || (is_above_numbers && (!self.has_label(line) || !had_label || starts_lower)))
    }
}
