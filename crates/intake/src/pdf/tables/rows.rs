//! Groups the lines of a table into rows, since a cell may wrap onto several lines.
//!
//! Rules separate the rows if there are enough of them. Otherwise the evidence is the spacing of the
//! lines, the amounts (a row has one in each column), and whether the text reads as a continuation.

use super::columns::{Columns, Span};
use super::values::{is_value, is_words};
use crate::inline::is_unspaced_script;
use crate::pdf::content::MIDDLE_HEIGHT;
use crate::pdf::fragments::Fragment;

/// Lines closer than this many ems overlap, as when a cell is centered beside one that wraps.
const OVERLAPPING_LINES: f32 = 0.85;

/// The lines of a cell are usually closer than this many ems, and always closer than the maximum.
const USUAL_LINE_DISTANCE: f32 = 1.45;
const MAX_LINE_DISTANCE: f32 = 2.0;

/// A line is tightly spaced if it is at least this many ems closer than a new row would be.
const MIN_ROW_PADDING: f32 = 0.12;

/// A line is compared with at most this many earlier lines of its row.
const MAX_COMPARED_LINES: usize = 30;

/// A fragment and the columns that it is in.
pub(super) struct Entry {
    pub(super) fragment: Fragment,
    pub(super) span: Span,
    /// Whether it has a value that may belong to another column.
    pub(super) is_uncertain: bool,
}

/// A line whose fragments are assigned to columns.
pub(super) struct PlacedLine {
    pub(super) entries: Vec<Entry>,
    pub(super) y: f32,
    pub(super) size: f32,
}

impl PlacedLine {
    pub(super) fn middle(&self) -> f32 {
        self.y - MIDDLE_HEIGHT * self.size
    }

    /// Returns the fragment that starts in `column`.
    pub(super) fn at(&self, column: usize) -> Option<&Fragment> {
        self.entries.iter().find(|entry| entry.span.first == column).map(|entry| &entry.fragment)
    }

    fn first_drawn(&self) -> u32 {
        self.entries.iter().map(|entry| entry.fragment.order).min().unwrap_or(0)
    }

    fn last_drawn(&self) -> u32 {
        self.entries.iter().map(|entry| entry.fragment.order).max().unwrap_or(0)
    }

    /// Returns the distance to the line `below`, in ems.
    fn distance(&self, below: &Self) -> f32 {
        (below.y - self.y) / self.size.max(below.size)
    }
}

/// Returns the lines of each row. `boundaries` has the positions of the rules between `lines`.
pub(super) fn group<'a>(
    lines: &'a [PlacedLine],
    boundaries: &[f32],
    columns: &Columns,
) -> Vec<&'a [PlacedLine]> {
    let style = RowStyle::of(lines, columns);
    let band = |line: &PlacedLine| boundaries.partition_point(|&y| y < line.middle());
    let bands: Vec<&[PlacedLine]> = lines.chunk_by(|a, b| band(a) == band(b)).collect();
    let records: Vec<usize> = bands.iter().map(|band| style.records(band)).collect();
    let single_bands = records.iter().filter(|&&count| count < 2).count();
    let has_spaced_rows = |band: &&[PlacedLine]| {
        band.windows(2).any(|pair| {
            pair[0].distance(&pair[1]) > 1.9
                && pair[1].entries.len() == columns.len()
                && style.is_record(&pair[0], &pair[1])
        })
    };
    let has_row_rules = bands.len() > 1
        && if style.has_amounts() {
            3 * single_bands > 2 * bands.len()
        } else {
            bands.len() > 3
                || (records.iter().all(|&count| count < 4) && !bands.iter().any(has_spaced_rows))
        };
    let mut rows = Vec::new();
    for (band, records) in bands.into_iter().zip(records) {
        if has_row_rules && (records < 3 || !style.has_amounts()) {
            rows.push(band);
            continue;
        }
        let mut start = 0;
        for index in 1..=band.len() {
            let row = &band[start.max(index.saturating_sub(MAX_COMPARED_LINES))..index];
            if index == band.len() || !style.continues_row(row, &band[index], band.get(index + 1)) {
                rows.push(&band[start..index]);
                start = index;
            }
        }
    }
    rows
}

/// What the lines of a table show about how its rows are laid out.
struct RowStyle<'a> {
    columns: &'a Columns,
    /// The first column that has text. It holds the row labels.
    label_column: usize,
    /// For each column after that, whether it holds numbers.
    is_amount_column: Vec<bool>,
    /// For each column, whether its first cell starts in lower case, so that others may too.
    is_lower_case: Vec<bool>,
    /// The usual distance from the last line of a row to the first line of the next, in ems.
    row_distance: f32,
    /// Whether the lines within a row are closer together than rows are.
    has_padding: bool,
    /// Whether amounts are on the last line of their row, and not on the first.
    is_bottom_aligned: bool,
    /// Whether each row was drawn before the next, and not each column.
    is_drawn_by_row: bool,
}

impl<'a> RowStyle<'a> {
    fn of(lines: &[PlacedLine], columns: &'a Columns) -> Self {
        let label_column = lines.iter().map(|line| line.entries[0].span.first).min().unwrap_or(0);
        // For each column, this counts the values minus twice the words.
        let mut numeric = vec![0; columns.len()];
        for line in lines {
            for Entry { fragment, span, .. } in &line.entries {
                let is_against = is_words(&fragment.text) && line.entries.len() > 1;
                numeric[span.first] +=
                    i32::from(is_value(&fragment.text)) - 2 * i32::from(is_against);
            }
        }
        let starts_in_lower_case = |column: usize| {
            lines
                .iter()
                .find_map(|line| line.at(column))
                .is_some_and(|first| first.text.starts_with(char::is_lowercase))
        };
        let mut drawn: Vec<&Entry> = lines.iter().flat_map(|line| &line.entries).collect();
        drawn.sort_by_key(|entry| entry.fragment.order);
        let column_runs = drawn.chunk_by(|a, b| a.span.first == b.span.first).count();
        let mut style = Self {
            columns,
            label_column,
            is_amount_column: numeric
                .iter()
                .enumerate()
                .map(|(column, &balance)| column > label_column && balance > 0)
                .collect(),
            is_lower_case: (0..columns.len()).map(starts_in_lower_case).collect(),
            row_distance: 0.0,
            has_padding: false,
            is_bottom_aligned: false,
            is_drawn_by_row: column_runs > columns.len(),
        };
        let pairs = || lines.windows(2).map(|pair| (&pair[0], &pair[1]));
        // Between the starts of two rows, the largest distance is the one between the rows.
        let starts_row = |line: &PlacedLine| match line.at(label_column) {
            _ if style.has_amounts() => style.has_amount(line),
            label => label.is_some_and(|label| {
                style.is_lower_case[label_column] || !label.text.starts_with(char::is_lowercase)
            }),
        };
        let starts: Vec<usize> =
            (0..lines.len()).filter(|&index| starts_row(&lines[index])).collect();
        let between = |pair: &[usize]| lines[pair[0]..=pair[1]].windows(2);
        let largest_distance = |pair: &[usize]| {
            between(pair).map(|pair| pair[0].distance(&pair[1])).fold(0.0, f32::max)
        };
        let mut distances: Vec<f32> = starts.windows(2).map(largest_distance).collect();
        distances.sort_by(f32::total_cmp);
        style.row_distance = distances.get(distances.len() / 3).copied().unwrap_or(0.0);
        style.has_padding = pairs().any(|(above, line)| {
            above.distance(line) > OVERLAPPING_LINES && style.is_tight(above, line)
        });
        let starts_without_amount = |(above, line): (&PlacedLine, &PlacedLine)| {
            style.has_label(above)
                && above.entries.len() > 1
                && !style.has_amount(above)
                && !style.has_label(line)
        };
        let starts_with_amount = |(above, line): (&PlacedLine, &PlacedLine)| {
            style.has_label(above)
                && style.has_amount(above)
                && !style.has_amount(line)
                && !style.has_label(line)
        };
        style.is_bottom_aligned = style.has_amounts()
            && lines.last().is_some_and(|last| style.has_amount(last))
            && pairs().filter(|pair| starts_without_amount(*pair)).count()
                >= pairs().filter(|pair| starts_with_amount(*pair)).count().max(1);
        style
    }

    fn has_amounts(&self) -> bool {
        self.is_amount_column.contains(&true)
    }

    fn has_label(&self, line: &PlacedLine) -> bool {
        line.at(self.label_column).is_some()
    }

    fn amounts<'l>(&self, line: &'l PlacedLine) -> impl Iterator<Item = &'l Entry> {
        line.entries.iter().filter(|entry| self.is_amount_column[entry.span.first])
    }

    fn has_amount(&self, line: &PlacedLine) -> bool {
        self.amounts(line).next().is_some()
    }

    fn is_tight(&self, above: &PlacedLine, line: &PlacedLine) -> bool {
        above.distance(line) < (self.row_distance - MIN_ROW_PADDING).min(1.7)
    }

    /// Returns whether `line` has a label and data, and does not continue the line `above`.
    fn is_record(&self, above: &PlacedLine, line: &PlacedLine) -> bool {
        let has_data =
            if self.has_amounts() { self.has_amount(line) } else { line.entries.len() > 1 };
        has_data && self.has_label(line) && !self.continues_text(above, line)
    }

    /// Returns the number of lines in `band` that look like the start of a row.
    fn records(&self, band: &[PlacedLine]) -> usize {
        if !self.has_amounts() {
            return 1 + band.windows(2).filter(|pair| self.is_record(&pair[0], &pair[1])).count();
        }
        // A cell may have two numbers, such as a date and a time, but rows repeat in every column.
        let count = |column: usize| band.iter().filter(|line| line.at(column).is_some()).count();
        let counts =
            || (0..self.columns.len()).filter(|&column| self.is_amount_column[column]).map(count);
        let most = counts().max().unwrap_or(0);
        let is_second_line = |line: &PlacedLine| {
            self.amounts(line).all(|entry| entry.fragment.text.starts_with('('))
        };
        let has_single_amount = counts().any(|count| count == 1);
        let is_one_row = if count(self.label_column) == 1 {
            most == 2 || has_single_amount
        } else {
            most == 2 && (has_single_amount || band[1..].iter().all(is_second_line))
        };
        if is_one_row { 1 } else { most }
    }

    /// Returns whether `line` is in the same row as the lines of `row`.
    fn continues_row(
        &self,
        row: &[PlacedLine],
        line: &PlacedLine,
        next: Option<&PlacedLine>,
    ) -> bool {
        let above = &row[row.len() - 1];
        let distance = above.distance(line);
        let is_filled = |column: usize| row.iter().any(|earlier| earlier.at(column).is_some());
        let repeats_amount = self.amounts(line).any(|entry| is_filled(entry.span.first));
        let is_interleaved = self.is_interleaved(row, line);
        if !repeats_amount
            && (distance < OVERLAPPING_LINES || (is_interleaved && !self.is_full_row(above, line)))
        {
            return true;
        }
        // A line that overlaps the next one is the top of a cell in that line's row.
        if distance >= OVERLAPPING_LINES
            && next.is_some_and(|next| line.distance(next) < OVERLAPPING_LINES)
            && row.iter().any(|earlier| self.has_amount(earlier))
        {
            return false;
        }
        let row_amounts: usize = row.iter().map(|earlier| self.amounts(earlier).count()).sum();
        if row_amounts > 0 && self.has_amount(line) {
            return (is_interleaved || self.is_tight(above, line))
                && self.wraps_identifier(line, row_amounts);
        }
        if self.has_padding {
            let starts_section =
                row_amounts > 0 && self.indentation(line, above).is_some_and(|ems| ems < -0.5);
            return self.is_tight(above, line) && !starts_section;
        }
        if distance > (self.row_distance + MIN_ROW_PADDING).max(USUAL_LINE_DISTANCE) {
            return false;
        }
        if !self.has_label(line) {
            return !(self.is_bottom_aligned && row_amounts > 0);
        }
        // A label that is indented further than both of its neighbors is the rest of a long one.
        let is_indented =
            |other: &PlacedLine| self.indentation(line, other).is_some_and(|ems| ems > 0.3);
        let is_hanging = line.entries.len() == 1
            && row_amounts > 0
            && is_indented(above)
            && next.is_none_or(is_indented);
        is_hanging || self.continues_text(above, line)
    }

    /// Returns whether the drawing order puts `line` in `row`. Most programs draw a table one cell at
    /// a time, so the lines of a row are interleaved.
    fn is_interleaved(&self, row: &[PlacedLine], line: &PlacedLine) -> bool {
        let above = &row[row.len() - 1];
        // The last cell of a row has nothing drawn after it.
        let continues_last_cell = match &line.entries[..] {
            [entry]
                if !self.has_label(line) && !self.has_amount(line) && !self.is_bottom_aligned =>
            {
                above
                    .at(entry.span.first)
                    .is_some_and(|before| before.order + 1 == entry.fragment.order)
            }
            _ => false,
        };
        self.is_drawn_by_row
            && above.distance(line) < MAX_LINE_DISTANCE
            && (continues_last_cell
                || row.iter().any(|earlier| line.first_drawn() < earlier.last_drawn()))
    }

    /// Returns whether `line` starts new text in every column.
    fn is_full_row(&self, above: &PlacedLine, line: &PlacedLine) -> bool {
        self.has_label(above)
            && line.entries.len() == self.columns.len()
            && !self.continues_text(above, line)
    }

    /// Returns whether the numbers of `line` may be the rest of an identifier, or a time after a
    /// date, in a row that already has `row_amounts`.
    fn wraps_identifier(&self, line: &PlacedLine, row_amounts: usize) -> bool {
        !self.has_label(line)
            && self.amounts(line).count() < row_amounts
            && self.amounts(line).all(|entry| !entry.fragment.text.contains(['.', ',']))
    }

    /// Returns how many ems the label of `line` is to the right of the label of `other`.
    fn indentation(&self, line: &PlacedLine, other: &PlacedLine) -> Option<f32> {
        let [label, other] = [line.at(self.label_column)?, other.at(self.label_column)?];
        // Centered and right-aligned labels start anywhere, so only a capital shows an outdent.
        let ems = (label.left - other.left) / label.size;
        (ems > 0.0 || label.text.starts_with(char::is_uppercase)).then_some(ems)
    }

    /// Returns whether the text of `line` reads as a continuation of the line `above`.
    fn continues_text(&self, above: &PlacedLine, line: &PlacedLine) -> bool {
        const CONNECTING_WORDS: [&str; 10] =
            ["and", "or", "of", "the", "for", "to", "in", "with", "from", "by"];
        let continues = |entry: &Entry| {
            let column = entry.span.first;
            let Some(before) = above.at(column) else { return false };
            let text = &entry.fragment.text;
            let fills_column =
                before.ems() > 6.0 && self.columns.0[column].end - before.right < 1.7 * before.size;
            let last_word = before.text.rsplit(' ').next().unwrap_or_default();
            (text.starts_with(char::is_lowercase) && !self.is_lower_case[column])
                || (text.starts_with('(') && text.len() > 4 && !before.text.starts_with('('))
                || (before.text.len() > 2
                    && before.text.ends_with(['-', ',', '/', '&', '，', '、']))
                || CONNECTING_WORDS.contains(&last_word)
                || (fills_column
                    && text.starts_with(is_unspaced_script)
                    && !(self.has_amount(line) && self.has_amount(above)))
        };
        let candidates = if self.has_amount(line) { &line.entries[..1] } else { &line.entries[..] };
        candidates.iter().filter(|entry| !self.is_amount_column[entry.span.first]).any(continues)
    }
}
