//! Points out rows that were read as typed but may not mean what their place suggests.

use cuecard_core::{Table, TotalLabel, listed};

use super::layout::{SAMPLE, is_figure, is_name};
use crate::job::Job;

/// The most rows that one warning lists.
const LISTED: usize = 5;

/// The rows whose number of cells differs from the header's.
#[derive(Default)]
pub(super) struct Ragged {
    count: usize,
    listed: Vec<String>,
}

impl Ragged {
    pub(super) fn add(&mut self, row: usize, line: usize, cells: usize) {
        self.count += 1;
        if self.listed.len() < LISTED {
            self.listed.push(format!("row:{row} (line {line}) has {cells}"));
        }
    }

    pub(super) fn report(&self, columns: usize, job: &mut Job) {
        let more = match self.count - self.listed.len() {
            _ if self.count == 0 => return,
            0 => String::new(),
            more => format!(", and {more} more rows differ"),
        };
        let listed = self.listed.join(", ");
        let what = format!("the header has {columns} cells but {listed}{more}; every cell is kept");
        job.warn("ragged-rows", what);
    }
}

pub(crate) fn report_repeats(repeats: &[String], job: &mut Job) {
    if !repeats.is_empty() {
        job.warn("duplicate-column", format!("columns share a name: {}", listed(repeats)));
    }
}

pub(crate) fn report_header(table: &Table, header_line: usize, job: &mut Job) {
    if !table.title.is_empty() {
        let what = format!(
            "line {header_line} is the header; the text above it is kept as a title (`header_line` overrides this)"
        );
        job.warn("title-rows", what);
    }
    // The columns that hold nothing but figures below the first row.
    let below = || (1..table.len().min(SAMPLE)).map(|index| table.row(index));
    let figures: Vec<usize> = (0..table.columns.len())
        .filter(|&column| {
            table.len() > 1 && below().all(|row| row.cell(column).is_some_and(is_figure))
        })
        .collect();
    let first = table.row(0);
    let in_first = |column: &usize| first.cell(*column).unwrap_or_default();
    // With words all the way down, only a gap below it or a figure in it gives a title away.
    let is_gap = |above: usize, below: usize| below > above + 1;
    let is_set_off = table.len() > 1
        && is_gap(header_line, first.line)
        && !is_gap(first.line, table.row(1).line);
    let may_be_title =
        figures.is_empty() && (is_set_off || table.columns.iter().any(|name| is_figure(name)));
    if !figures.is_empty() && figures.iter().all(|&column| is_figure(&table.columns[column])) {
        let what = format!(
            "line {header_line} is read as the header but looks like data; if it is, add a header"
        );
        job.warn("header-like-data", what);
    } else if (may_be_title || figures.iter().map(in_first).any(is_name))
        && !first.cells().any(is_figure)
    {
        let what = format!(
            "row:1 (line {}) is read as data but looks like units or the real header; if it is the \
             header, set `header_line`",
            first.line
        );
        job.warn("row-like-header", what);
    }
}

pub(crate) fn report_total(table: &Table, job: &mut Job) {
    let last = table.row(table.len() - 1);
    let label = last.cells().find(|cell| !cell.is_empty());
    if table.len() > 1 && label.and_then(TotalLabel::of) == Some(TotalLabel::Plain) {
        let (row, line) = (table.len(), last.line);
        job.warn("total-row", format!("row:{row} (line {line}) is a total; it is read as data"));
    }
}
