//! Finds the first and last lines of an aligned table. Its upper header lines and the wrapped end of
//! its last row do not fit its columns as well as its other lines do.

use std::ops::Range;

use super::Frame;
use super::evidence::names_numbers;
use super::header::{HeaderFinder, MAX_HEADER_LINES};
use super::values::{has_amount, has_form_label, is_amount, is_caption, is_plain_number};
use crate::pdf::lines::Line;
use crate::pdf::rules::Extent;

/// The lines of one wrapped cell or caption are at most this many ems apart.
const WRAP_DISTANCE: f32 = 1.45;

/// The most ems between the rows of a header, without and with a rule above it.
const HEADER_ROW_DISTANCE: f32 = 2.2;
const RULED_HEADER_ROW_DISTANCE: f32 = 2.9;

/// Returns the lines of the table that was found in `range`. It may extend to others within `free`.
pub(super) fn table_range(
    lines: &[Line],
    range: Range<usize>,
    free: Range<usize>,
    frame: Frame<'_>,
) -> Option<Range<usize>> {
    let names = names_line(lines, range.clone(), frame)?;
    let above = (free.start..names).rev().take(MAX_HEADER_LINES);
    let upper_lines = above.take_while(|&index| is_upper_header(lines, index, frame)).count();
    // Those lines are not a header if the header would then end before the line of names.
    let is_header = upper_lines == 0
        || has_amount(&lines[names])
        || HeaderFinder::new(&lines[names - upper_lines..range.end], frame).count() > upper_lines;
    let start = if is_header { names - upper_lines } else { names };
    let below = (range.end..free.end)
        .take_while(|&index| is_wrapped_text(&lines[index - 1], &lines[index], frame));
    Some(start..range.end + below.count())
}

/// Returns the index of the line in `range` that probably names the columns.
fn names_line(lines: &[Line], range: Range<usize>, frame: Frame<'_>) -> Option<usize> {
    let most = lines[range.clone()].iter().map(Line::len).max()?;
    let is_full = |&index: &usize| {
        lines[index].len() >= (most * 3 / 5).max(2) && !has_form_label(&lines[index])
    };
    let first = range.clone().find(is_full)?;
    // A form or an address may come before the header, and have the same columns.
    let Some(first_row) = (first..range.end).find(|&index| has_amount(&lines[index])) else {
        return Some(first);
    };
    let starts_anew = |&index: &usize| {
        let [above, line] = [&lines[index - 1], &lines[index]];
        let distance = above.distance(line);
        let is_apart = distance > HEADER_ROW_DISTANCE
            || (!frame.is_separated(above, line) && (above.len() == 1 || distance > WRAP_DISTANCE));
        is_apart && names_numbers(line, &lines[first_row], frame.columns)
    };
    let is_first_row =
        |index: usize| lines[first].len() == frame.columns.len() && index == first + 1;
    Some(
        (first + 1..first_row)
            .rev()
            .filter(|&index| !is_first_row(index))
            .filter(is_full)
            .find(starts_anew)
            .unwrap_or(first),
    )
}

/// Returns whether the line at `index` is a part of the header that continues on the next line.
fn is_upper_header(lines: &[Line], index: usize, frame: Frame<'_>) -> bool {
    let [line, below] = [&lines[index], &lines[index + 1]];
    let table = frame.columns.extent();
    let has_top_rule =
        frame.has_rule_within(Extent::new(line.middle() - 4.0 * line.size, line.middle()));
    let has_label = frame.columns.has_label(line);
    let max_distance = if has_top_rule { RULED_HEADER_ROW_DISTANCE } else { HEADER_ROW_DISTANCE };
    let is_near = line.distance(below) < max_distance
        && (line.size - below.size).abs() < 1.1
        && table.widened(3.0 * line.size).overlap(line.extent()) >= line.extent().length() - 0.1;
    let is_data = has_label
        && line.fragments.iter().any(|cell| is_amount(&cell.text) && is_plain_number(&cell.text));
    let is_other_text = is_data || has_form_label(line) || is_in_caption(&lines[..=index], frame);
    let label_overflows = has_label && frame.columns.span_of(line.fragments[0].extent()).last > 0;
    if !is_near || is_other_text || label_overflows {
        return false;
    }
    let is_above_data = below.len() > 1 && has_amount(below);
    if frame.is_separated(line, below) {
        let names_groups = !has_label && line.len() > 1;
        return names_groups || ((has_top_rule || is_above_data) && (!has_label || line.len() > 1));
    }
    if !has_label {
        let is_centered_title =
            line.len() == 1 && (line.extent().center() - table.center()).abs() < line.size;
        return has_top_rule || !is_centered_title;
    }
    // Two labels are lines of one heading only if they are close.
    let is_above_label = frame.columns.has_label(below) && !is_above_data;
    if is_above_label && line.distance(below) > WRAP_DISTANCE {
        return false;
    }
    line.len() > 1 || has_top_rule || !(is_above_label || is_above_data)
}

/// Returns whether the last of `lines` starts a caption, or continues one.
fn is_in_caption(lines: &[Line], frame: Frame<'_>) -> bool {
    let last = &lines[lines.len() - 1];
    let continues = |pair: &&[Line]| {
        pair[1].len() == 1
            && pair[0].distance(&pair[1]) < WRAP_DISTANCE
            && !frame.is_separated(&pair[0], &pair[1])
            && pair[0].last_font() == pair[1].last_font()
    };
    let earlier = lines.windows(2).rev().take(3).take_while(continues).map(|pair| &pair[0]);
    earlier.chain([last]).any(|line| is_caption(&line.fragments[0].text))
}

/// Returns whether `line` has the rest of a cell in the last row of a table, whose line is `above`.
pub(super) fn is_wrapped_text(above: &Line, line: &Line, frame: Frame<'_>) -> bool {
    let fragment = &line.fragments[0];
    let overlapped = frame.columns.overlapped(fragment.extent());
    let is_ruled_below = || frame.has_rule_within(Extent::new(line.y, line.y + 1.2 * line.size));
    line.len() == 1
        && overlapped.len() == 1
        && above.distance(line) < 2.0
        && !frame.is_separated(above, line)
        && (overlapped.start > 0
            || above.is_interleaved_with(line)
            || above.distance(line) < 0.85
            || fragment.text.starts_with(char::is_lowercase)
            || is_ruled_below())
}
