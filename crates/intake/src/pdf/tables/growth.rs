//! Grows a run of lines that share columns, starting from one line.

use std::ops::Range;

use super::columns::Columns;
use super::header::MAX_HEADER_LINES;
use super::values::{has_amount, has_form_label, is_caption, is_value, is_words};
use crate::pdf::lines::Line;

/// Lines that are more than this many ems apart are not in one table.
pub(super) const MAX_ROW_DISTANCE: f32 = 4.6;

/// The most consecutive lines with one fragment, such as those of a wrapped cell, inside a table.
pub(super) const MAX_SINGLE_LINES: usize = 10;

/// A line is set off from the rows if it is this many times as far away as they are from each other.
const SET_OFF_RATIO: f32 = 1.7;

/// A line that is set off still starts a section of the table, up to this many ems away.
const MAX_SECTION_DISTANCE: f32 = 3.4;

/// A fragment that covers this share of the table's width may be a line of prose.
const PROSE_WIDTH: f32 = 0.8;

/// The font sizes in a table differ by less than this factor.
const MAX_SIZE_RATIO: f32 = 1.5;

/// How a line relates to the columns of a table.
#[derive(PartialEq, Eq)]
pub(super) enum Fit {
    /// It has several fragments, each in its own column.
    Row,
    /// It has one fragment, which is in one column.
    Single,
    /// Some of its text runs across a gutter.
    Crossing,
}

pub(super) fn fit(columns: &Columns, line: &Line) -> Fit {
    let fragments = columns.split_at_gutters(line);
    let ranges: Vec<Range<usize>> =
        fragments.iter().map(|fragment| columns.overlapped(fragment.extent())).collect();
    let shares_column = (1..ranges.len()).any(|index| {
        !ranges[index].is_empty()
            && ranges[index] == ranges[index - 1]
            && is_value(&fragments[index].text)
            && is_value(&fragments[index - 1].text)
    });
    let known = ranges.iter().filter(|range| !range.is_empty()).count();
    if ranges.iter().any(|range| range.len() > 1)
        || shares_column
        || (known == 0 && fragments.len() > 1)
    {
        Fit::Crossing
    } else if ranges.iter().all(|range| *range == ranges[0]) {
        Fit::Single
    } else {
        Fit::Row
    }
}

/// Adds the `lines` that follow `seed` to `columns` for as long as they fit, and returns how many
/// that is. The last line that is added is a row.
pub(super) fn grow<'a>(
    columns: &mut Columns,
    seed: &'a Line,
    lines: impl Iterator<Item = &'a Line>,
) -> usize {
    let mut count = 0;
    let mut previous = seed;
    // The number of lines since the last row that cross a gutter.
    let mut crossings = 0;
    let mut row_distance = None::<f32>;
    for (index, line) in lines.enumerate() {
        let distance = previous.distance(line);
        let fit = fit(columns, line);
        crossings += usize::from(fit == Fit::Crossing);
        let is_set_off = row_distance.is_some_and(|usual| distance > SET_OFF_RATIO * usual);
        let is_wide =
            line.len() == 1 && line.extent().length() > PROSE_WIDTH * columns.extent().length();
        let may_start_section = distance <= MAX_SECTION_DISTANCE
            && !is_wide
            && (fit == Fit::Row || columns.has_label(line));
        let is_too_far = distance > MAX_ROW_DISTANCE || (is_set_off && !may_start_section);
        let is_prose =
            crossings > 2 || (is_wide && crossings > 1) || index - count > MAX_SINGLE_LINES;
        let is_title = line.size.max(seed.size) > MAX_SIZE_RATIO * line.size.min(seed.size)
            || (line.len() <= 2 && is_caption(&line.fragments[0].text));
        if is_too_far || is_prose || is_title {
            break;
        }
        if fit == Fit::Row
            || (fit == Fit::Crossing && !is_set_off && is_row_with_long_text(columns, seed, line))
        {
            columns.add(&columns.split_at_gutters(line));
            let follows_row = index == count;
            if follows_row && distance > 0.9 {
                row_distance =
                    Some(row_distance.map_or(distance, |usual| usual.midpoint(distance)));
            }
            count = index + 1;
            crossings = 0;
        }
        previous = line;
    }
    count
}

/// Returns whether `line` is a row like `seed` with its amounts in place, although some of its text
/// crosses a gutter.
fn is_row_with_long_text(columns: &Columns, seed: &Line, line: &Line) -> bool {
    let mut values = line.fragments.iter().filter(|cell| is_value(&cell.text));
    line.len() >= (seed.len() - 1).max(3)
        && has_amount(line)
        && !has_form_label(line)
        && values.all(|cell| columns.overlapped(cell.extent()).len() == 1)
}

/// Splits `range` before each line that is the header of another table with the same layout.
pub(super) fn split_at_headers(
    lines: &[Line],
    range: Range<usize>,
    columns: &Columns,
) -> Vec<Range<usize>> {
    let usage = columns.usage(&lines[range.clone()]);
    let names_numbers = |line: &Line| {
        let is_above_numbers = line.fragments[1..].iter().any(|cell| {
            let column = usage[columns.column_of(cell)];
            column.values > column.words && is_words(&cell.text)
        });
        2 * line.len() > columns.len() && !has_amount(line) && is_above_numbers
    };
    let mut parts = Vec::new();
    let mut start = range.start;
    let mut last_row = None;
    for index in range.clone() {
        if has_amount(&lines[index]) {
            last_row = Some(index);
        } else if let Some(row) = last_row
            && let Some(next) = lines.get(index + 1)
            && names_numbers(&lines[index])
            && starts_table(&lines[start..=row], &lines[row + 1..index], &lines[index], next)
        {
            parts.push(start..row + 1);
            start = index;
            last_row = None;
        }
    }
    parts.push(start..range.end);
    parts
}

/// Returns whether `line`, which has words above numbers, is the header of a new table. It may also
/// be a row with words for values. It follows the lines of `table` and those `between`.
fn starts_table(table: &[Line], between: &[Line], line: &Line, next: &Line) -> bool {
    let last_row = &table[table.len() - 1];
    let is_set_off = last_row.distance(line) > 1.5 * line.distance(next).max(1.2);
    if table.iter().take(MAX_HEADER_LINES).any(|header| header.text() == line.text()) {
        return is_set_off;
    }
    let has_own_font = ![next, last_row].map(Line::last_font).contains(&line.last_font());
    let follows_title = between.iter().any(|other| other.size > 1.08 * last_row.size);
    let follows_form = line.len() > last_row.len() + 1 || has_form_label(last_row);
    has_own_font || follows_title || follows_form || (is_set_off && between.is_empty())
}
