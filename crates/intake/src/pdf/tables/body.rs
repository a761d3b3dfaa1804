//! Builds the cells below a table's header, including merged cells.

use super::Frame;
use super::columns::Span;
use super::row_groups::{extend_centered_labels, mark_summary_lines};
use super::rows::{self, Entry, PlacedLine};
use super::values::{is_amount, is_value, is_words};
use crate::inline::finish_markup;
use crate::pdf::fragments::Fragment;
use crate::pdf::lines::Line;
use crate::pdf::rules::{Extent, Rule, coverage, within};
use crate::pdf::words::{push_reordered, push_wrapped};

/// A row of a table.
#[derive(Debug, Default)]
pub(in crate::pdf) struct Row {
    pub(in crate::pdf) cells: Vec<Cell>,
    /// Whether a value may be in the wrong column.
    pub(in crate::pdf) is_uncertain: bool,
    /// Whether it is a line below the data, such as the tax on an invoice.
    pub(in crate::pdf) is_summary: bool,
}

#[derive(Debug)]
pub(in crate::pdf) struct Cell {
    pub(in crate::pdf) span: Span,
    /// The number of rows that the cell spans, starting with its own.
    pub(in crate::pdf) rows: usize,
    pub(in crate::pdf) text: String,
}

impl Row {
    /// Adds a line of text to the cell in `span`.
    fn push(&mut self, span: Span, text: &str) {
        let position =
            self.cells.iter().position(|cell| cell.span.first == span.first).unwrap_or_else(|| {
                self.cells.push(Cell { span, rows: 1, text: String::new() });
                self.cells.len() - 1
            });
        push_cell_line(&mut self.cells[position].text, text);
    }

    /// Returns whether this row, which starts a page, is the end of the `last` row on the page before.
    pub(in crate::pdf) fn is_remainder_of(&self, last: &Self) -> bool {
        let continues_sentence = |cell: &Cell| {
            let mut above = last.cells.iter().filter(|above| above.span.first == cell.span.first);
            cell.text.starts_with(char::is_lowercase)
                && above.any(|above| above.text.starts_with(char::is_uppercase))
        };
        self.cells
            .iter()
            .all(|cell| is_words(&cell.text) && (cell.span.first > 0 || continues_sentence(cell)))
    }

    pub(in crate::pdf) fn append(&mut self, remainder: &Self) {
        for cell in &remainder.cells {
            self.push(cell.span, &cell.text);
        }
    }
}

/// Appends `line` to the text of a cell. A line break between two digits is kept, so that two
/// numbers are not read as one.
pub(super) fn push_cell_line(text: &mut String, line: &str) {
    let mut logical = String::new();
    push_reordered(&mut logical, line);
    if text.is_empty() {
        *text = logical;
    } else if is_value(text) && is_value(line) && text.ends_with(|c: char| c.is_ascii_digit()) {
        text.extend(["\n", &logical]);
    } else if is_split_token(text, line) {
        text.push_str(line);
    } else {
        push_wrapped(text, &logical);
    }
}

/// Returns whether `line` is the rest of a long key or code at the end of `text`. It must be whole
/// for the guard to find it.
fn is_split_token(text: &str, line: &str) -> bool {
    const MIN_TOKEN_BYTES: usize = 16;
    let is_code = |word: &str| {
        word.bytes().all(|byte| byte.is_ascii_graphic())
            && word.contains(|c: char| c.is_ascii_digit())
            && word.contains(char::is_alphabetic)
    };
    let last_word = text.rsplit(' ').next().unwrap_or_default();
    last_word.len() >= MIN_TOKEN_BYTES && is_code(last_word) && is_code(line)
}

/// Returns the rows that `lines` form.
pub(super) fn read(lines: &[Line], frame: Frame<'_>) -> Vec<Row> {
    let mut placed: Vec<PlacedLine> =
        (0..lines.len()).map(|index| place(lines, index, frame)).collect();
    let boundaries = row_boundaries(lines, frame);
    let tall_cells =
        if frame.is_ruled { take_tall_cells(&mut placed, &boundaries, frame) } else { Vec::new() };
    placed.retain(|line| !line.entries.is_empty());
    let groups = rows::group(&placed, &boundaries, frame.columns);
    let mut rows: Vec<Row> = groups.iter().map(|lines| row(lines, frame)).collect();
    if !frame.is_ruled {
        extend_centered_labels(&mut rows, &groups);
    }
    mark_summary_lines(&mut rows);
    for cell in tall_cells {
        let first = groups.partition_point(|lines| lines[0].middle() < cell.height.start);
        let end = groups.partition_point(|lines| lines[0].middle() < cell.height.end);
        let Some(row) = rows.get_mut(first.min(groups.len().saturating_sub(1))) else { continue };
        let before = row.cells.len();
        for entry in &cell.entries {
            row.push(entry.span, &entry.fragment.text);
        }
        row.cells[before..].iter_mut().for_each(|cell| cell.rows = (end - first).max(1));
    }
    for cell in rows.iter_mut().flat_map(|row| &mut row.cells) {
        cell.text = finish_markup(std::mem::take(&mut cell.text));
    }
    rows
}

fn row(lines: &[PlacedLine], frame: Frame<'_>) -> Row {
    let mut row = Row::default();
    for entry in lines.iter().flat_map(|line| &line.entries) {
        row.push(entry.span, &entry.fragment.text);
        row.is_uncertain |= entry.is_uncertain;
    }
    // Without rules, text that runs into the next column is only too long for its own.
    if !frame.is_ruled {
        row.cells.iter_mut().for_each(|cell| cell.span.last = cell.span.first);
    }
    row.cells.sort_by_key(|cell| cell.span.first);
    for index in 1..row.cells.len() {
        let next = row.cells[index].span.first;
        let span = &mut row.cells[index - 1].span;
        span.last = span.last.min(next - 1);
    }
    row
}

/// Assigns the fragments of the line at `index` to columns.
fn place(lines: &[Line], index: usize, frame: Frame<'_>) -> PlacedLine {
    let line = &lines[index];
    let mut entries: Vec<Entry> = Vec::with_capacity(line.len());
    for fragment in frame.columns.split_at_gutters(line).into_owned() {
        let own = frame.columns.span_of(fragment.extent());
        let is_centered = |span: &Span| {
            (frame.columns.extent_of(*span).center() - fragment.extent().center()).abs()
                < fragment.size
        };
        let merged = merged_span(&fragment, lines, index, frame)
            .filter(|span| !own.is_single() || is_centered(span));
        let span = merged.unwrap_or(own);
        let ends_in_value = fragment.text.rsplit(' ').next().is_some_and(is_amount);
        let is_uncertain = merged.is_none() && !own.is_single() && ends_in_value && line.len() > 1;
        match entries.last_mut() {
            Some(open) if open.span.first == span.first => {
                open.is_uncertain |=
                    is_value(&open.fragment.text) && is_value(&fragment.text) && !frame.is_ruled;
                open.fragment.append(&fragment);
            }
            _ => entries.push(Entry { fragment, span, is_uncertain }),
        }
    }
    PlacedLine { entries, y: line.y, size: line.size }
}

/// Returns the columns of the merged cell that has `fragment`, which is on the line at `index`.
/// That is the case if the vertical rules on either side of it are several columns apart.
pub(super) fn merged_span(
    fragment: &Fragment,
    lines: &[Line],
    index: usize,
    frame: Frame<'_>,
) -> Option<Span> {
    if !frame.is_ruled {
        return None;
    }
    let vertical = &frame.rules.vertical;
    let center = fragment.extent().center();
    let (left, right) = vertical.split_at(vertical.partition_point(|rule| rule.position < center));
    let is_beside = |rule: &&Rule| rule.extent.contains(fragment.middle());
    let left = left.iter().rev().find(is_beside).map_or(f32::MIN, |rule| rule.position);
    let right = right.iter().find(is_beside).map_or(f32::MAX, |rule| rule.position);
    let cell = Extent::new(left, right);
    let span = frame.columns.inside(cell).filter(|span| !span.is_single())?;
    // If a line of the cell has several fragments, its columns are only missing their rules.
    let has_columns = |other: &Line| {
        let [above, below] =
            if other.y < lines[index].y { [other, &lines[index]] } else { [&lines[index], other] };
        other.fragments.iter().filter(|fragment| cell.contains(fragment.extent().center())).count()
            > 1
            && frame.rule_coverage(above, below, frame.columns.extent_of(span)) < 0.5
    };
    let nearby = &lines[index.saturating_sub(2)..lines.len().min(index + 3)];
    (!nearby.iter().any(has_columns)).then_some(span)
}

/// Returns the sorted positions of the rules between rows.
fn row_boundaries(lines: &[Line], frame: Frame<'_>) -> Vec<f32> {
    let Some(height) =
        Extent::around(lines.iter().map(|line| Extent::new(line.middle(), line.middle())))
    else {
        return Vec::new();
    };
    let separates = |segments: &&[Rule]| {
        if frame.is_ruled {
            frame.columns.0.iter().any(|column| coverage(segments, *column) > 0.9)
        } else {
            coverage(segments, frame.columns.extent()) > 0.6
        }
    };
    let positions =
        within(&frame.rules.horizontal, height).chunk_by(|a, b| a.position == b.position);
    positions.filter(separates).map(|segments| segments[0].position).collect()
}

/// A cell that spans several rows.
struct TallCell {
    entries: Vec<Entry>,
    height: Extent,
}

/// Removes the text of the cells that span several rows from `lines`, and returns those cells. Such
/// a cell interrupts the rules at `boundaries`.
fn take_tall_cells(
    lines: &mut [PlacedLine],
    boundaries: &[f32],
    frame: Frame<'_>,
) -> Vec<TallCell> {
    let mut cells = Vec::new();
    for (column, &extent) in frame.columns.0.iter().enumerate() {
        let is_closed = |y: &f32| {
            coverage(within(&frame.rules.horizontal, Extent::new(*y, *y).widened(1.5)), extent)
                > 0.6
        };
        let mut edges: Vec<f32> = boundaries.iter().copied().filter(is_closed).collect();
        if edges.len() == boundaries.len() {
            continue;
        }
        edges.insert(0, f32::MIN);
        edges.push(f32::MAX);
        for height in edges.windows(2).map(|pair| Extent::new(pair[0], pair[1])) {
            let first = lines.partition_point(|line| line.middle() < height.start);
            let end = lines.partition_point(|line| line.middle() < height.end);
            let inside = &mut lines[first..end.max(first)];
            if is_one_tall_cell(inside, column, boundaries) {
                let entries = inside.iter_mut().flat_map(|line| {
                    line.entries.extract_if(.., |entry| entry.span.first == column)
                });
                cells.push(TallCell { entries: entries.collect(), height });
            }
        }
    }
    cells
}

/// Returns whether the text in `column` of `lines` is one cell beside several ruled rows, and not a
/// separate value for each row.
fn is_one_tall_cell(lines: &[PlacedLine], column: usize, boundaries: &[f32]) -> bool {
    let band = |line: &PlacedLine| boundaries.partition_point(|&y| y < line.middle());
    let others =
        || lines.iter().filter(|line| line.entries.iter().any(|entry| entry.span.first != column));
    let mut bands: Vec<usize> = others().map(band).collect();

    bands.dedup();
    let texts: Vec<&Fragment> = lines.iter().filter_map(|line| line.at(column)).collect();
    let is_paragraph = texts.windows(2).all(|pair| pair[1].y - pair[0].y < 1.5 * pair[0].size)
        && (texts.len() < bands.len().max(3)
            || texts.iter().any(|line| line.text.starts_with(char::is_lowercase)))
        && texts.iter().filter(|line| is_amount(&line.text)).count() < 2;
    // Several rows of amounts between two rules mean that the rules do not separate single rows.
    let has_amount =
        |line: &&PlacedLine| line.entries.iter().any(|entry| is_amount(&entry.fragment.text));
    bands.len() > 1
        && lines.iter().filter(has_amount).count() <= 2 * bands.len()
        && !texts.is_empty()
        && is_paragraph
}
