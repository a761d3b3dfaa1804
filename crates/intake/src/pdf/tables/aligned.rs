//! Finds the tables whose columns are only shown by the alignment of their text.
//!
//! The search starts from a typical line, and adds the lines above and below that fit its columns.
//! The result is a table only if it has a header, because lists, indexes and forms are aligned too.

use std::ops::Range;

use super::bounds::table_range;
use super::columns::{Columns, most_typical_first};
use super::evidence::{
    are_drawn_apart, has_prose_column, is_code_sample, is_convincing, is_form, is_list,
};
use super::growth::{grow, split_at_headers};
use super::header::HeaderFinder;
use super::leaders::{self, Cleaned};
use super::{Frame, MAX_COLUMNS, PageTable};
use crate::pdf::fragments::Fragment;
use crate::pdf::lines::{self, Line};
use crate::pdf::rules::{Extent, Rules};

/// A range of lines, and the table in it. There are two tables if they are side by side.
pub(in crate::pdf) type Found = (Range<usize>, Vec<PageTable>);

/// Returns the tables in those `lines` that are within `body`, from top to bottom.
pub(in crate::pdf) fn find(lines: &[Line], rules: &Rules, body: Extent) -> Vec<Found> {
    let Some(Cleaned { lines, indexes, rules }) = leaders::clean(lines, rules, body) else {
        return Vec::new();
    };
    let mut found: Vec<Found> = Vec::new();
    let mut is_tried = vec![false; lines.len()];
    for seed in most_typical_first(&lines) {
        if is_tried[seed] {
            continue;
        }
        let free = free_range(&found, seed, lines.len());
        let mut columns = Columns::default();
        columns.add(&lines[seed].fragments);
        let end = seed + 1 + grow(&mut columns, &lines[seed], lines[seed + 1..free.end].iter());
        let start = seed - grow(&mut columns, &lines[seed], lines[free.start..seed].iter().rev());
        is_tried[start..end].fill(true);
        if end - start < 2 || columns.len() > MAX_COLUMNS {
            continue;
        }
        for part in split_at_headers(&lines, start..end, &columns) {
            let free = free_range(&found, part.start, lines.len());
            if let Some((range, tables)) = read(&lines, part, free, &rules) {
                is_tried[range.clone()].fill(true);
                found.push((range, tables));
            }
        }
    }
    found.sort_by_key(|(range, _)| range.start);
    let original = |range: Range<usize>| indexes[range.start]..indexes[range.end - 1] + 1;
    found.into_iter().map(|(range, tables)| (original(range), tables)).collect()
}

/// Returns the lines around `index` that are in no table yet, out of `count` lines.
fn free_range(found: &[Found], index: usize, count: usize) -> Range<usize> {
    let taken = || found.iter().map(|(range, _)| range);
    let start = taken().map(|range| range.end).filter(|&end| end <= index).max();
    let end = taken().map(|range| range.start).filter(|&start| start > index).min();
    start.unwrap_or(0)..end.unwrap_or(count)
}

/// Returns the tables among all the `fragments` of a page that were drawn one row at a time, and
/// removes their text. Columns of prose are drawn one after the other.
pub(in crate::pdf) fn take_tables_drawn_by_row(
    fragments: &mut Vec<Fragment>,
    rules: &Rules,
    body: Extent,
) -> Vec<PageTable> {
    let lines = lines::group(std::mem::take(fragments), &[]);
    let mut found = find(&lines, rules, body);
    found.retain(|(_, tables)| matches!(&tables[..], [table] if is_drawn_by_row(table)));
    let is_in_table = |index: usize| found.iter().any(|(range, _)| range.contains(&index));
    let others = lines.into_iter().enumerate().filter(|(index, _)| !is_in_table(*index));
    fragments.extend(others.flat_map(|(_, line)| line.fragments));
    found.into_iter().flat_map(|(_, tables)| tables).collect()
}

fn is_drawn_by_row(table: &PageTable) -> bool {
    let is_interleaved = |column: usize| {
        let [left, right] = table.sides(column);
        !are_drawn_apart(&left, &right)
    };
    // A few programs draw two columns of prose line by line.
    let continues_sentence = |text: &str| text.len() > 30 && text.starts_with(char::is_lowercase);
    let prose_rows =
        table.rows.iter().filter(|row| row.cells.iter().any(|cell| continues_sentence(&cell.text)));
    (1..table.column_count()).all(is_interleaved)
        && (table.column_count() > 2 || 3 * prose_rows.count() < table.rows.len())
}

/// Reads the lines in `range` as a table. It may extend to other lines within `free`.
fn read(page: &[Line], range: Range<usize>, free: Range<usize>, rules: &Rules) -> Option<Found> {
    let mut columns = Columns::of(&page[range.clone()]);
    let (first_line, others) = page[range.clone()].split_at(1);
    columns.join_offset_headings(first_line, others);
    if columns.len() < 2 {
        return None;
    }
    let frame = Frame { columns: &columns, rules, is_ruled: false };
    let range = table_range(page, range, free, frame)?;
    let lines = &page[range.clone()];
    let Some(gutter) = gutter_between_tables(lines, &columns) else {
        return Some((range, vec![build(lines, page, frame)?]));
    };
    let build_side = |is_left: bool| {
        let fragments = lines.iter().flat_map(|line| &line.fragments);
        let side = lines::group(
            fragments.filter(|fragment| (fragment.left < gutter) == is_left).cloned().collect(),
            &[],
        );
        build(&side, page, Frame { columns: &Columns::of(&side), ..frame })
    };
    Some((range, vec![build_side(true)?, build_side(false)?]))
}

/// Returns the position between two tables that are side by side in `lines`, if there are two. Each
/// was drawn row by row, and apart from the other.
fn gutter_between_tables(lines: &[Line], columns: &Columns) -> Option<f32> {
    let is_drawn_apart_at = |column: usize| {
        let [left, right] = columns.sides(lines, column);
        are_drawn_apart(&left, &right)
    };
    let column = (2..columns.len() - 1).find(|&column| is_drawn_apart_at(column))?;
    (!is_drawn_apart_at(column - 1) && !is_drawn_apart_at(column + 1))
        .then(|| columns.0[column].start - 1.0)
}

/// Builds a table from `lines`, which are a part of `page`, unless they are something else.
fn build(lines: &[Line], page: &[Line], frame: Frame<'_>) -> Option<PageTable> {
    if lines.len() < 2 || frame.columns.len() < 2 {
        return None;
    }
    let finder = HeaderFinder::new(lines, frame);
    let header_lines = finder.count();
    let (header, body) = lines.split_at(header_lines);
    let is_underlined = frame.is_separated(header.last()?, &body[0]);
    let has_own_font = finder.has_own_font(header_lines);
    let mut columns = Columns::of(body);
    columns.match_header(header, body);
    let may_be_code = !is_underlined || body.len() <= 3;
    if columns.len() < 2
        || (may_be_code && is_code_sample(lines, page))
        || is_form(lines, header_lines, &columns, has_own_font)
        || is_list(header, body)
    {
        return None;
    }
    let table = PageTable::new(lines.to_vec(), header_lines, Frame { columns: &columns, ..frame });
    (is_convincing(&table, body, is_underlined, has_own_font) && !has_prose_column(&table))
        .then_some(table)
}
