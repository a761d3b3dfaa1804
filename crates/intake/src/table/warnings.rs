//! Warns about table rows that may be misinterpreted, such as ragged rows, extra headers and
//! totals.

use cuecard_core::{Code, Row, RowKind, Table, TotalLabel, format_list};

use super::layout::{SAMPLE_ROWS, is_name_like, is_number_like};
use crate::job::Job;

/// The most rows that one warning lists.
const MAX_LISTED_ROWS: usize = 5;

fn rows(table: &Table) -> impl Iterator<Item = Row<'_>> {
    (0..table.len()).map(|index| table.row(index))
}

fn position(row: Row<'_>) -> String {
    format!("row:{} (line {})", row.index + 1, row.line)
}

/// Warns of the records whose number of cells differs from the header's `columns`.
pub(super) fn report_ragged(table: &Table, columns: usize, job: &mut Job) {
    let is_ragged = |row: &Row<'_>| {
        matches!(row.kind(), RowKind::TooFewCells | RowKind::TooManyCells | RowKind::UnnamedCell)
    };
    let mut ragged = rows(table).filter(is_ragged);
    let describe = |row: Row<'_>| format!("{} has {}", position(row), row.cells().count());
    let listed: Vec<String> = ragged.by_ref().take(MAX_LISTED_ROWS).map(describe).collect();
    if listed.is_empty() {
        return;
    }
    let more = match ragged.count() {
        0 => String::new(),
        more => format!(", and {more} more rows differ"),
    };
    let listed = listed.join(", ");
    let what = format!("the header has {columns} cells but {listed}{more}; every cell is kept");
    job.warn(Code::RaggedRows, what);
}

pub(crate) fn report_repeats(repeats: &[String], job: &mut Job) {
    if !repeats.is_empty() {
        job.warn(Code::DuplicateColumn, format!("columns share a name: {}", format_list(repeats)));
    }
}

pub(crate) fn report_header(table: &Table, header_line: usize, job: &mut Job) {
    if !table.title.is_empty() {
        let what = format!(
            "line {header_line} is the header; the text above it is kept as a title (`header_line` overrides this)"
        );
        job.warn(Code::TitleRows, what);
    }
    // Find the columns that have only numbers below the first row.
    let below = || (1..table.len().min(SAMPLE_ROWS)).map(|index| table.row(index));
    let numeric_columns: Vec<usize> = (0..table.columns.len())
        .filter(|&column| {
            table.len() > 1 && below().all(|row| row.cell(column).is_some_and(is_number_like))
        })
        .collect();
    let first = table.row(0);
    let in_first = |column: &usize| first.cell(*column).unwrap_or_default();
    // If every column is text, the only signs of a title are a blank line below it or a number in
    // it.
    let is_gap = |above: usize, below: usize| below > above + 1;
    let is_set_off = table.len() > 1
        && is_gap(header_line, first.line)
        && !is_gap(first.line, table.row(1).line);
    let may_be_title = numeric_columns.is_empty()
        && (is_set_off || table.columns.iter().any(|name| is_number_like(name)));
    if !numeric_columns.is_empty()
        && numeric_columns.iter().all(|&column| is_number_like(&table.columns[column]))
    {
        let what = format!(
            "line {header_line} is read as the header but looks like data; if it is, add a header"
        );
        job.warn(Code::HeaderLikeData, what);
    } else if (may_be_title || numeric_columns.iter().map(in_first).any(is_name_like))
        && !first.cells().any(is_number_like)
    {
        let what = format!(
            "row:1 (line {}) is read as data but looks like units or the real header; if it is the \
             header, set `header_line`",
            first.line
        );
        job.warn(Code::RowLikeHeader, what);
    }
}

/// Warns of the rows that are not ordinary records: further headers, a footer and a total.
pub(crate) fn report_rows(table: &Table, job: &mut Job) {
    for (kind, code, what) in [
        (
            RowKind::RepeatedHeader,
            Code::SecondHeader,
            "repeats the header; the cells below it are matched to the columns by name",
        ),
        (
            RowKind::OtherHeader,
            Code::SecondHeader,
            "looks like a second header with different columns; it is read as data",
        ),
        (RowKind::Footer, Code::FooterRows, "starts a footer, which `where` and `stats` leave out"),
    ] {
        if let Some(row) = rows(table).find(|row| row.kind() == kind) {
            job.warn(code, format!("{} {what}", position(row)));
        }
    }
    let last = table.row(table.len() - 1);
    let label = last.filled_cells().next().and_then(TotalLabel::of);
    if table.len() > 1 && last.kind().is_record() && label == Some(TotalLabel::Plain) {
        job.warn(Code::TotalRow, format!("{} is a total; it is read as data", position(last)));
    }
}
