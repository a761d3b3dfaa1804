//! Finds the tables that have a grid of horizontal and vertical rules.

use super::columns::Columns;
use super::evidence::{is_form, names_numbers};
use super::header::HeaderFinder;
use super::values::{has_amount, is_currency_sign, is_value};
use super::{Frame, MAX_COLUMNS, PageTable, grids};
use crate::pdf::fragments::Fragment;
use crate::pdf::lines::{self, Line, is_marker, is_ruled};
use crate::pdf::rules::{Extent, Rules};

/// Returns the ruled tables among `fragments`, and removes their text from `fragments`.
pub(in crate::pdf) fn take_tables(fragments: &mut Vec<Fragment>, rules: &Rules) -> Vec<PageTable> {
    let mut tables = Vec::new();
    for grid in grids::find(rules) {
        for mut height in grid.sections(fragments) {
            let mut table = read(fragments, &grid, height);
            // The header may be above the grid.
            if let Some(headless) = table.as_ref().filter(|table| table.header.is_empty()) {
                let taller = Extent::new(height.start - 1.8 * headless.lines[0].size, height.end);
                if let Some(with_header) = read(fragments, &grid, taller).filter(names_most_columns)
                {
                    table = Some(with_header);
                    height = taller;
                }
            }
            if let Some(table) =
                table.filter(|table| !extends_outside(table, fragments, grid.width, height))
            {
                fragments.retain(|fragment| !fragment.is_inside(grid.width, height));
                tables.push(table);
            }
        }
    }
    tables
}

fn names_most_columns(table: &PageTable) -> bool {
    !table.header.is_empty() && 3 * table.lines[0].len() >= 2 * table.column_count()
}

/// Returns the width and height of each ruled table among `fragments`.
pub(in crate::pdf) fn table_areas(fragments: &[Fragment], rules: &Rules) -> Vec<(Extent, Extent)> {
    let mut areas = Vec::new();
    for grid in grids::find(rules) {
        let is_table = |height: &Extent| read(fragments, &grid, *height).is_some();
        areas.extend(
            grid.sections(fragments)
                .into_iter()
                .filter(is_table)
                .map(|height| (grid.width, height)),
        );
    }
    areas
}

/// Reads the part of `grid` within `height` as a table, unless it is something else.
fn read(fragments: &[Fragment], grid: &grids::Grid, height: Extent) -> Option<PageTable> {
    let vertical = &grid.rules.vertical;
    let inside = fragments.iter().filter(|fragment| fragment.is_inside(grid.width, height));
    let cells = inside.flat_map(|fragment| lines::split_at_rules(fragment, vertical));
    let mut lines = lines::group(cells.collect(), vertical);
    if lines.len() < 2 {
        return None;
    }
    for line in &mut lines {
        line.join_where(|open, next| {
            (is_currency_sign(&open.text) || is_bullet(&open.text))
                && !is_ruled(Extent::new(open.right, next.left), next, vertical)
        });
    }
    let columns = columns(&lines, grid, height);
    if !(2..=MAX_COLUMNS).contains(&columns.len()) {
        return None;
    }
    let frame = Frame { columns: &columns, rules: &grid.rules, is_ruled: true };
    let finder = HeaderFinder::new(&lines, frame);
    let header_lines = finder.count();
    let has_own_font = finder.has_own_font(header_lines);
    let is_regular = grid.is_regular(height);
    if is_form(&lines, header_lines, &columns, has_own_font)
        || is_frame_around_form(&lines, header_lines, &columns, is_regular)
    {
        return None;
    }
    let table = PageTable::new(lines, header_lines, frame);
    is_convincing(&table, is_regular, has_own_font).then_some(table)
}

/// Returns whether `lines` are a form followed by a table, in one frame. The table is then better
/// found from its alignment.
fn is_frame_around_form(
    lines: &[Line],
    header_lines: usize,
    columns: &Columns,
    is_regular: bool,
) -> bool {
    const MAX_IRREGULAR_HEADER_LINES: usize = 6;
    let (header, body) = lines.split_at(header_lines);
    let is_other_header = |pair: &[Line]| {
        pair[0].len() > 2
            && !has_amount(&pair[0])
            && has_amount(&pair[1])
            && names_numbers(&pair[0], &pair[1], columns)
    };
    if is_regular {
        let starts_with_title = body[0].len() == 1;
        return starts_with_title
            && body.windows(2).take_while(|pair| !has_amount(&pair[0])).any(is_other_header);
    }
    header_lines > MAX_IRREGULAR_HEADER_LINES
        || header.iter().filter(|line| has_amount(line)).count() > 1
        || body.windows(2).any(is_other_header)
}

/// Returns whether a ruled table has enough evidence that it is one. The bars of a chart and the
/// boxes of a diagram make irregular grids that are mostly empty.
fn is_convincing(table: &PageTable, is_regular: bool, has_own_font: bool) -> bool {
    const MAX_PLAIN_NAME_CHARS: usize = 40;
    let columns = table.column_count();
    let full_rows = table.rows.iter().filter(|row| row.cells.len() > 1).count();
    let Some(names) = table.header.last() else {
        let filled: usize = table.rows.iter().map(|row| row.cells.len()).sum();
        return is_regular
            && columns > 2
            && full_rows > 1
            && 2 * filled > table.rows.len() * columns;
    };
    let named = names.iter().filter(|name| !name.is_empty()).count();
    // The columns of row labels often have no heading.
    let label_columns = names.iter().take(2).take_while(|name| name.is_empty()).count().max(1);
    let is_named = named + label_columns >= columns || (is_regular && 3 * named >= 2 * columns);
    let is_glossary =
        columns == 2 && !has_own_font && names[1].chars().count() > MAX_PLAIN_NAME_CHARS;
    let min_rows = match (named > 1, is_regular, has_own_font) {
        (true, true, _) => 1,
        (true, false, true) => 2,
        _ => 3,
    };
    table.has_plausible_names()
        && is_named
        && !is_glossary
        && full_rows >= min_rows
        && 3 * full_rows >= table.rows.len()
}

fn is_bullet(text: &str) -> bool {
    is_marker(text)
        && !is_value(text)
        && !text.starts_with(['-', '–', '—', ':', '.', '*', '†', '‡', '%', '#'])
}

/// Returns the columns between the vertical rules. A column with no text of its own is only a
/// margin, and a column with aligned gaps is several columns.
fn columns(lines: &[Line], grid: &grids::Grid, height: Extent) -> Columns {
    let edges = grid.column_edges(height);
    let mut columns = Columns(edges.windows(2).map(|pair| Extent::new(pair[0], pair[1])).collect());
    let usage = columns.usage(lines);
    let first_used = usage.iter().position(|column| column.cells > 0).unwrap_or(0);
    columns.merge_where(|left| left < first_used || usage[left + 1].cells == 0);
    Columns(columns.0.iter().flat_map(|&column| split_column(column, lines)).collect())
}

/// Splits a ruled `column` at the gutters that most of its lines have.
fn split_column(column: Extent, lines: &[Line]) -> Vec<Extent> {
    let is_in_column = |fragment: &&Fragment| column.contains(fragment.extent().center());
    let counts = || lines.iter().map(|line| line.fragments.iter().filter(is_in_column).count());
    let with_gaps = counts().filter(|&count| count > 1).count();
    if with_gaps < 3 || 2 * with_gaps <= counts().filter(|&count| count > 0).count() {
        return vec![column];
    }
    let part = |line: &Line| Line {
        fragments: line.fragments.iter().filter(is_in_column).cloned().collect(),
        ..*line
    };
    let parts: Vec<Line> = lines.iter().map(part).filter(|line| line.len() > 1).collect();
    let mut inner = Columns::of(&parts);
    let usage = inner.usage(&parts);
    inner.merge_where(|left| {
        let right = usage[left + 1];
        right.cells < 2 || 4 * right.crossings > right.shared_lines.max(1)
    });
    let gutters = inner.0.windows(2).map(|pair| pair[0].end.midpoint(pair[1].start));
    let edges: Vec<f32> = [column.start].into_iter().chain(gutters).chain([column.end]).collect();
    edges.windows(2).map(|pair| Extent::new(pair[0], pair[1])).collect()
}

/// Returns whether the grid covers only a part of the table, such as its header or its numbers.
fn extends_outside(
    table: &PageTable,
    fragments: &[Fragment],
    width: Extent,
    height: Extent,
) -> bool {
    const MAX_LABEL_EMS: f32 = 20.0;
    let is_label = |fragment: &&Fragment| {
        let is_on_line = |line: &Line| (line.y - fragment.y).abs() < 0.1 * line.size;
        height.contains(fragment.middle())
            && (width.start - MAX_LABEL_EMS * fragment.size..width.start).contains(&fragment.right)
            && fragment.ems() < MAX_LABEL_EMS
            && table.lines.iter().any(is_on_line)
    };
    if 5 * fragments.iter().filter(is_label).count() >= 4 * table.rows.len().max(3) {
        return true;
    }
    let below = Extent::new(height.end, height.end + 1.6 * table.lines[0].size);
    let next_line = lines::group(
        fragments.iter().filter(|fragment| fragment.is_inside(width, below)).cloned().collect(),
        &[],
    );
    !table.lines.iter().any(has_amount)
        && next_line.first().is_some_and(|line| table.resembles_row(line))
}
