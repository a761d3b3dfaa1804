//! Finds the separate tables of one sheet, as a person would by eye: one below another, side by
//! side, and the notes at the foot.
//!
//! A blank row or column alone parts nothing, since people space out one table with them too.

use super::Cell;
use super::band::Band;
use crate::table::{is_figure, is_name, is_year};

/// The most rows that a title and the details of an export take above a table.
const TITLE_ROWS: usize = 12;

pub(super) fn split<'a>(sheet: &Band<'a>) -> Vec<Band<'a>> {
    stacked(sheet).into_iter().flat_map(side_by_side).collect()
}

fn is_wide(row: &[Cell]) -> bool {
    row.len() > 1
}

fn stacked<'a>(sheet: &Band<'a>) -> Vec<Band<'a>> {
    let rows = &sheet.rows;
    let mut starts = vec![0];
    // The last row with several cells, and the first since then that a blank row sets off.
    let (mut wide, mut gap) = (None, None);
    for (index, row) in rows.iter().enumerate() {
        gap = gap.or(Some(index).filter(|_| sheet.follows_gap(index)));
        if !is_wide(row) {
            continue;
        }
        if let (Some(above), Some(gap)) = (wide, gap)
            && is_new_header(sheet, index, above, gap < index)
            && is_table(sheet, starts[starts.len() - 1]..gap)
        {
            starts.push(gap);
        }
        (wide, gap) = (Some(index), None);
    }
    let notes = gap.filter(|_| wide.is_some());
    let band = |rows: &[&'a [Cell]]| Band { grid: sheet.grid, rows: rows.to_vec() };
    starts.push(notes.unwrap_or(rows.len()));
    let tables = starts.windows(2).map(|pair| band(&rows[pair[0]..pair[1]]));
    // A row alone is never taken for a table.
    tables.chain(rows[notes.unwrap_or(rows.len())..].chunks(1).map(band)).collect()
}

/// Whether the row at `index` heads a new table, and does not go on with the row at `above`.
fn is_new_header(sheet: &Band<'_>, index: usize, above: usize, has_title: bool) -> bool {
    let (row, above) = (sheet.rows[index], sheet.rows[above]);
    let Some(&below) = sheet.rows.get(index + 1).filter(|_| !sheet.follows_gap(index + 1)) else {
        return false;
    };
    let extent = |row: &[Cell]| (row[0].column, row[row.len() - 1].column);
    let moves = extent(row) != extent(above) && extent(row) == extent(below);
    let is_words = |row| !sheet.texts(row).any(is_figure);
    let is_years = sheet.texts(row).skip(1).all(is_year) && !sheet.texts(below).any(is_year);
    match is_words(row) {
        true if sheet.is_bold(row) && !sheet.is_bold(above) && !sheet.is_bold(below) => true,
        true if sheet.names_figures(index) => row.len() + 1 >= below.len(),
        true => {
            // Where the rows above have figures, this row and the next have words.
            let figures =
                || above.iter().filter(|cell| is_figure(sheet.text_at(above, cell.column)));
            let is_worded = |cell: &Cell| {
                [row, below].iter().all(|row| is_name(sheet.text_at(row, cell.column)))
            };
            (moves && has_title)
                || (!is_words(above) && (moves || has_title || figures().all(is_worded)))
        }
        false => is_years && (has_title || moves || row.len() > 2),
    }
}

/// Whether these rows are a table, and not the details above one, such as `Account: 4471`.
fn is_table(sheet: &Band<'_>, rows: std::ops::Range<usize>) -> bool {
    let mut wide = rows.clone().filter(|&index| is_wide(sheet.rows[index]));
    let (Some(header), Some(_)) = (wide.next(), wide.next()) else { return false };
    let is_label = sheet.texts(sheet.rows[header]).any(|text| text.ends_with([':', '：']));
    rows.len() > TITLE_ROWS
        || (!is_label
            && (sheet.names_figures(header)
                || sheet.is_bold(sheet.rows[header])
                || sheet.rows[header].len() > 2))
}

fn side_by_side(mut band: Band<'_>) -> Vec<Band<'_>> {
    let mut found = Vec::new();
    let columns = band.columns();
    // Each table has two columns at least, and a blank one before it.
    let mut groups = columns.chunk_by(|a, b| a + 1 == *b).filter(|group| group.len() > 1).skip(1);
    for group in groups.by_ref().take(TITLE_ROWS) {
        let halves = band
            .rows
            .iter()
            .map(|row| row.split_at(row.partition_point(|cell| cell.column < group[0])));
        let (left, right): (Vec<_>, Vec<_>) = halves.unzip();
        let [left, right] = [left, right].map(|mut rows| {
            rows.retain(|row| !row.is_empty());
            Band { grid: band.grid, rows }
        });
        if are_apart(&left, &right, group[0]) {
            found.push(left);
            band = right;
        }
    }
    found.push(band);
    found
}

/// Whether `right`, which starts in `column`, has labels of its own and other rows than `left`.
fn are_apart(left: &Band<'_>, right: &Band<'_>, column: u32) -> bool {
    let lines = |band: &Band<'_>| {
        band.rows.iter().filter(|row| is_wide(row)).map(|row| row[0].row).collect::<Vec<_>>()
    };
    let (these, those) = (lines(left), lines(right));
    let is_label = |row: &&&[Cell]| right.text_at(row, column).contains(char::is_alphabetic);
    let has_labels = right.rows.iter().filter(is_label).count() * 4 > right.rows.len() * 3;
    let has_figures = right.rows.iter().any(|row| right.texts(row).any(is_figure));
    these.len() > 1
        && those.len() > 1
        && has_labels
        && has_figures
        && (these.first(), these.last()) != (those.first(), those.last())
}
