//! Splits a sheet into regions: tables that are stacked or side by side, and notes at the bottom.
//!
//! A blank row or column is not enough to separate tables, because people also use them for spacing
//! within one table.

use super::Cell;
use super::region::Region;
use crate::table::{is_name_like, is_number_like, is_year};

/// The maximum number of rows that a title and export details occupy above a table.
const TITLE_ROWS: usize = 12;

pub(super) fn into_regions<'a>(sheet: &Region<'a>) -> Vec<Region<'a>> {
    stacked(sheet).into_iter().flat_map(side_by_side).collect()
}

fn is_wide(row: &[Cell]) -> bool {
    row.len() > 1
}

/// Splits `sheet` into vertically stacked tables, followed by one region for each row of notes.
fn stacked<'a>(sheet: &Region<'a>) -> Vec<Region<'a>> {
    let rows = &sheet.rows;
    let mut starts = vec![0];
    // The most recent row with several cells.
    let mut wide = None;
    // The first row after that one which follows a blank row.
    let mut gap = None;
    for (index, row) in rows.iter().enumerate() {
        if gap.is_none() && sheet.follows_gap(index) {
            gap = Some(index);
        }
        if !is_wide(row) {
            continue;
        }
        if let Some(above) = wide
            && let Some(gap) = gap
            && is_new_header(sheet, index, above, gap < index)
            && is_table(sheet, starts[starts.len() - 1]..gap)
        {
            starts.push(gap);
        }
        wide = Some(index);
        gap = None;
    }
    let notes_start = wide.and(gap).unwrap_or(rows.len());
    let region = |rows: &[&'a [Cell]]| Region { grid: sheet.grid, rows: rows.to_vec() };
    starts.push(notes_start);
    let tables = starts.windows(2).map(|pair| region(&rows[pair[0]..pair[1]]));
    // Each row of notes gets its own region, because a single row is never read as a table.
    tables.chain(rows[notes_start..].chunks(1).map(region)).collect()
}

/// Returns whether the row at `index` is the header of a new table, rather than a continuation of
/// the table that contains the row at `above`.
fn is_new_header(sheet: &Region<'_>, index: usize, above: usize, has_title: bool) -> bool {
    let row = sheet.rows[index];
    let above = sheet.rows[above];
    let Some(&below) = sheet.rows.get(index + 1) else { return false };
    if sheet.follows_gap(index + 1) {
        return false;
    }
    let extent = |row: &[Cell]| (row[0].column, row[row.len() - 1].column);
    let changes_extent = extent(row) != extent(above) && extent(row) == extent(below);
    let is_words = |row| !sheet.texts(row).any(is_number_like);
    let is_years = sheet.texts(row).skip(1).all(is_year) && !sheet.texts(below).any(is_year);
    if !is_words(row) {
        return is_years && (has_title || changes_extent || row.len() > 2);
    }
    if sheet.is_bold(row) && !sheet.is_bold(above) && !sheet.is_bold(below) {
        return true;
    }
    if sheet.has_names_above_numbers(index) {
        return row.len() + 1 >= below.len();
    }
    // Check whether this row and the next have words where the row above has numbers.
    let numeric_cells =
        || above.iter().filter(|cell| is_number_like(sheet.text_at(above, cell.column)));
    let has_words_below =
        |cell: &Cell| [row, below].iter().all(|row| is_name_like(sheet.text_at(row, cell.column)));
    (changes_extent && has_title)
        || (!is_words(above)
            && (changes_extent || has_title || numeric_cells().all(has_words_below)))
}

/// Returns whether `rows` form a table, rather than details above one such as `Account: 4471`.
fn is_table(sheet: &Region<'_>, rows: std::ops::Range<usize>) -> bool {
    let mut wide = rows.clone().filter(|&index| is_wide(sheet.rows[index]));
    let Some(header) = wide.next() else { return false };
    if wide.next().is_none() {
        return false;
    }
    let is_label = sheet.texts(sheet.rows[header]).any(|text| text.ends_with([':', '：']));
    rows.len() > TITLE_ROWS
        || (!is_label
            && (sheet.has_names_above_numbers(header)
                || sheet.is_bold(sheet.rows[header])
                || sheet.rows[header].len() > 2))
}

/// Splits `region` into tables that are next to each other.
fn side_by_side(mut region: Region<'_>) -> Vec<Region<'_>> {
    let mut found = Vec::new();
    let columns = region.columns();
    // Each table has at least two columns, and a blank column before it.
    let mut groups = columns.chunk_by(|a, b| a + 1 == *b).filter(|group| group.len() > 1).skip(1);
    for group in groups.by_ref().take(TITLE_ROWS) {
        let halves = region
            .rows
            .iter()
            .map(|row| row.split_at(row.partition_point(|cell| cell.column < group[0])));
        let (left, right): (Vec<_>, Vec<_>) = halves.unzip();
        let [left, right] = [left, right].map(|mut rows| {
            rows.retain(|row| !row.is_empty());
            Region { grid: region.grid, rows }
        });
        if are_separate_tables(&left, &right, group[0]) {
            found.push(left);
            region = right;
        }
    }
    found.push(region);
    found
}

/// Returns whether `right`, which starts in `column`, is a separate table from `left`. It must have
/// its own row labels and span different rows.
fn are_separate_tables(left: &Region<'_>, right: &Region<'_>, column: u32) -> bool {
    let lines = |region: &Region<'_>| {
        region.rows.iter().filter(|row| is_wide(row)).map(|row| row[0].row).collect::<Vec<_>>()
    };
    let left_lines = lines(left);
    let right_lines = lines(right);
    let is_label = |row: &&&[Cell]| right.text_at(row, column).contains(char::is_alphabetic);
    let has_labels = right.rows.iter().filter(is_label).count() * 4 > right.rows.len() * 3;
    let has_numbers = right.rows.iter().any(|row| right.texts(row).any(is_number_like));
    left_lines.len() > 1
        && right_lines.len() > 1
        && has_labels
        && has_numbers
        && (left_lines.first(), left_lines.last()) != (right_lines.first(), right_lines.last())
}
