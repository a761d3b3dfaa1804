//! Converts a range of grid rows into a table, by finding its header and naming its columns.

use std::collections::BTreeSet;
use std::ops::Range;

use cuecard_core::{Diagnostic, Table};

use super::{Area, Cell, Grid, is_amount};
use crate::job::Job;
use crate::table::{self, Body, Record, RowLayout, SAMPLE_ROWS, is_number_like, is_year};

/// A part of a grid that is treated as one table or one piece of text.
pub(super) struct Region<'a> {
    pub(super) grid: &'a Grid,
    /// The rows of the region. Each has at least one cell.
    pub(super) rows: Vec<&'a [Cell]>,
}

impl<'a> Region<'a> {
    pub(super) fn new(grid: &'a Grid, cells: &'a [Cell]) -> Self {
        Self { grid, rows: cells.chunk_by(|a, b| a.row == b.row).collect() }
    }

    /// Returns the 1-based number of the row at `index`, not counting hidden rows.
    pub(super) fn line(&self, index: usize) -> usize {
        self.rows[index][0].row as usize + 1
    }

    /// Returns the number that a spreadsheet shows for the row at `index`, counting hidden rows.
    pub(super) fn sheet_line(&self, index: usize) -> usize {
        self.grid.hidden_rows.original(self.rows[index][0].row) as usize + 1
    }

    /// Whether there is a blank row above the row at `index`.
    pub(super) fn follows_gap(&self, index: usize) -> bool {
        index > 0 && self.line(index) > self.line(index - 1) + 1
    }

    pub(super) fn texts(&self, row: &'a [Cell]) -> impl Iterator<Item = &'a str> {
        row.iter().map(|cell| self.grid.text(cell))
    }

    pub(super) fn text_at(&self, row: &[Cell], column: u32) -> &'a str {
        let found = row.binary_search_by_key(&column, |cell| cell.column);
        found.map_or("", |index| self.grid.text(&row[index]))
    }

    /// Returns the columns that have at least one non-empty cell.
    pub(super) fn columns(&self) -> Vec<u32> {
        columns_of(&self.rows)
    }

    /// Returns the text of `row` in each of `columns`.
    fn texts_in_columns(&self, row: &[Cell], columns: &[u32]) -> Vec<&'a str> {
        columns.iter().map(|&column| self.text_at(row, column)).collect()
    }

    /// Returns the text of the data row at `index` in each of `columns`.
    ///
    /// A value that is merged across several columns is repeated in each of them, unless it is an
    /// amount or the label that starts the row.
    pub(super) fn values(&self, index: usize, columns: &[u32]) -> Vec<&'a str> {
        let row = self.rows[index];
        let mut values = self.texts_in_columns(row, columns);
        for area in self.merges(index).filter(|area| area.left > row[0].column) {
            let text = self.text_at(row, area.left);
            let position = |column| columns.partition_point(|&other| other <= column);
            if let Some(others) = values.get_mut(position(area.left)..position(area.right))
                && !is_amount(text)
                && text.len() <= Table::SHORT_CELL_BYTES
            {
                others.fill(text);
            }
        }
        values
    }

    pub(super) fn is_bold(&self, row: &[Cell]) -> bool {
        row.iter().all(|cell| cell.is_bold)
    }

    /// Returns whether the rows from `index` on are label-value pairs, as at the top of an invoice.
    fn is_form(&self, index: usize) -> bool {
        let rows = &self.rows[index..];
        let is_labelled = |row: &&[Cell]| self.grid.text(&row[0]).ends_with([':', '：']);
        let mut first = self
            .texts(rows[0])
            .enumerate()
            .filter(|(_, text)| is_number_like(text) && !is_year(text));
        let is_pairs = rows[0].len() > 2
            && rows.len() < 12
            && first.next().is_some_and(|(position, _)| position % 2 == 1)
            && first.all(|(position, _)| position % 2 == 1);
        rows.iter().all(is_labelled)
            || (is_pairs && rows.iter().all(|row| !self.texts(row).step_by(2).any(is_number_like)))
    }

    /// Returns the merged areas that start in the row at `index`.
    fn merges(&self, index: usize) -> impl Iterator<Item = &'a Area> {
        let all = &self.grid.merges;
        let top = self.rows[index][0].row;
        let from = &all[all.partition_point(|area| area.top < top)..];
        let cells = self.rows[index];
        let is_here =
            move |area: &&Area| cells.binary_search_by_key(&area.left, |cell| cell.column).is_ok();
        from.iter().take_while(move |area| area.top == top).filter(is_here)
    }

    /// Returns whether the row at `index` names groups of columns whose names are in the next row.
    fn is_group_header(&self, index: usize) -> bool {
        let Some(below) = self.rows.get(index + 1) else { return false };
        let row = self.rows[index];
        let is_title = row.len() == 1 && row[0].column <= below[0].column;
        let is_over_several = |area: &Area| {
            below.iter().filter(|cell| (area.left..=area.right).contains(&cell.column)).count() > 1
        };
        !is_title && below[0].row == row[0].row + 1 && self.merges(index).any(is_over_several)
    }

    /// Returns the last row of a header that starts at `index`.
    ///
    /// The row below a merged name may hold more names or the first data. It holds names if another
    /// column's name is in only one of the two rows, or is merged across both.
    fn header_end(&self, mut index: usize) -> usize {
        while index + 2 < self.rows.len() && self.is_group_header(index) {
            let row = self.rows[index];
            let below = self.rows[index + 1];
            let is_grouped = |cell: &Cell| {
                self.merges(index).any(|area| (area.left..=area.right).contains(&cell.column))
            };
            let is_split = self.merges(index).any(|area| area.bottom > area.top)
                || below
                    .iter()
                    .any(|cell| !is_grouped(cell) && self.text_at(row, cell.column).is_empty())
                || below.iter().all(is_grouped);
            // Amounts beside a label are the first row of data.
            let has_amounts =
                self.texts(below).skip(1).any(|text| is_amount(text) && !is_year(text));
            let is_data = has_amounts && !is_grouped(&below[0]) && self.is_like_next_row(index + 1);
            if is_data || (!is_split && !self.has_names_above_numbers(index + 1)) {
                break;
            }
            index += 1;
        }
        index
    }

    /// Returns whether the row at `index` has a label of its own and the style of the next row. A
    /// header's label is merged with the cell above it, or has a different style.
    fn is_like_next_row(&self, index: usize) -> bool {
        let [above, row, below] = [index - 1, index, index + 1].map(|index| self.rows[index]);
        self.text_at(above, row[0].column) != self.grid.text(&row[0])
            && (!self.is_bold(row) || self.is_bold(below))
    }

    /// Returns whether the row at `index` has no numbers, and has a name directly above a number.
    pub(super) fn has_names_above_numbers(&self, index: usize) -> bool {
        let is_above_number = |cell: &Cell| {
            let below =
                self.rows.get(index + 1).map_or("", |below| self.text_at(below, cell.column));
            table::is_name_like(self.grid.text(cell)) && is_number_like(below)
        };
        !self.texts(self.rows[index]).any(is_number_like)
            && self.rows[index].iter().any(is_above_number)
    }

    /// Finds the header row of a table in a document. If the document marks header rows, this is
    /// the last of them. Otherwise it is the first row with several cells, unless that row holds
    /// data.
    pub(super) fn document_header(&self, marked: Option<usize>) -> Option<usize> {
        let first = self.rows.iter().position(|row| row.len() > 1)?;
        let header = match marked {
            Some(rows) => self
                .rows
                .partition_point(|row| (row[0].row as usize) < rows)
                .checked_sub(1)?
                .max(first),
            None if self
                .texts(self.rows[first])
                .any(|text| is_number_like(text) && !is_year(text)) =>
            {
                return None;
            }
            None if self.is_form(first) => return None,
            None => first,
        };
        self.header_if_followed_by_rows(self.header_end(header))
    }

    fn header_if_followed_by_rows(&self, header: usize) -> Option<usize> {
        (header + 1 < self.rows.len()).then_some(header)
    }

    /// Finds the header row of a table in a sheet, with the same rules as for CSV. Returns `None`
    /// if no row follows the header.
    pub(super) fn sheet_header(&self, line: Option<usize>) -> Option<usize> {
        let header = match line {
            Some(line) => (0..self.rows.len()).find(|&index| self.sheet_line(index) >= line)?,
            None if self.rows.len() < 2 => return None,
            None => {
                let detected_line = table::header_line(&self.sample());
                let start =
                    (0..self.rows.len()).find(|&index| self.line(index) >= detected_line)?;
                if self.is_form(start) {
                    return None;
                }
                self.header_end(start)
            }
        };
        self.header_if_followed_by_rows(header)
    }

    /// Returns the first rows as CSV records, starting at the table's first column.
    fn sample(&self) -> Vec<Record<'a>> {
        let rows = &self.rows[..self.rows.len().min(SAMPLE_ROWS)];
        let columns = columns_of(&rows[rows.len() / 2..]);
        let record = |(index, row): (usize, &&'a [Cell])| {
            let is_inside = row.iter().all(|cell| columns.binary_search(&cell.column).is_ok());
            let cells = if is_inside {
                self.texts_in_columns(row, &columns)
            } else {
                self.texts(row).collect()
            };
            let line = self.line(index);
            Record { line, last_line: line, cells: cells.into_iter().map(Into::into).collect() }
        };
        rows.iter().enumerate().map(record).collect()
    }

    /// Returns the name that the row at `index` gives to `column`, in a single or a merged cell.
    fn name(&self, index: usize, column: u32) -> &'a str {
        let over = self.merges(index).find(|area| (area.left..=area.right).contains(&column));
        self.text_at(self.rows[index], over.map_or(column, |area| area.left))
    }

    /// Returns the rows of the header whose last row is `last`.
    pub(super) fn names_ending_at(&self, last: usize) -> Range<usize> {
        let first = (0..last).rev().take_while(|&above| self.is_group_header(above)).last();
        first.unwrap_or(last)..last + 1
    }

    /// Returns the text that each of the header's `rows` shows above each of `columns`.
    pub(super) fn printed_rows(&self, rows: Range<usize>, columns: &[u32]) -> Vec<Vec<String>> {
        rows.map(|index| {
            columns.iter().map(|&column| self.name(index, column).to_owned()).collect()
        })
        .collect()
    }

    /// Builds the table whose column names are in the rows `header`. Also returns a description of
    /// each duplicate column name that was renamed.
    pub(super) fn table(
        &self,
        header: Range<usize>,
        has_lines: bool,
        job: &mut Job,
    ) -> Result<(Table, Vec<String>), Diagnostic> {
        let Range { start: first_name, end: body } = header;
        let last_name = body.saturating_sub(1);
        let columns = columns_of(&self.rows[first_name..]);
        let name = |&column: &u32| {
            let levels = (first_name..body).map(|index| self.name(index, column));
            let mut levels: Vec<&str> = levels.filter(|name| !name.is_empty()).collect();
            levels.dedup();
            levels.join(" ").split_whitespace().collect::<Vec<_>>().join(" ")
        };
        let names: Vec<String> = columns.iter().map(name).collect();

        // Rows in a document may have different numbers of cells, but rows in a sheet cannot.
        let cells_in = |index: usize| {
            let counted = self.grid.cells_per_row.get(self.rows[index][0].row as usize);
            counted.map_or(columns.len(), |&cells| cells as usize)
        };
        let mut rows = Body::new(&names, cells_in(last_name));
        let mut aggregate_cells = Vec::new();
        for index in body..self.rows.len() {
            let cells = self.values(index, &columns);
            job.charge_bytes(cells.iter().map(|cell| size_of::<u32>() + cell.len()).sum())?;
            let line = if has_lines { self.sheet_line(index) } else { 0 };
            let follows_gap = self.follows_gap(index);
            rows.push(&cells, RowLayout { line, cells: cells_in(index), follows_gap });
            for cell in self.rows[index].iter().filter(|cell| cell.is_aggregate) {
                let position = columns.partition_point(|&column| column < cell.column);
                aggregate_cells.push((rows.len() - 1, rows.column_of(position)));
            }
        }
        // Cells that overflow to the right of the header never skip a blank column.
        let named = names.iter().rposition(|name| !name.is_empty()).unwrap_or(0);
        let adjacent = columns[named..].windows(2).take_while(|pair| pair[0] + 1 == pair[1]);
        let mut table = rows.finish(named + 1 + adjacent.count());
        aggregate_cells.sort_unstable();
        table.aggregate_cells = aggregate_cells;
        let title = |row: &&'a [Cell]| self.texts(row).map(str::to_owned).collect();
        table.title = self.rows[..first_name].iter().map(title).collect();
        if header.len() > 1 {
            table.header_rows = self.printed_rows(header, &columns);
        }
        let (column_names, repeats) = table::unique_names(&names, names.len());
        table.columns = column_names;
        Ok((table, repeats))
    }
}

fn columns_of(rows: &[&[Cell]]) -> Vec<u32> {
    let mut columns = BTreeSet::new();
    let mut previous: &[Cell] = &[];
    for row in rows {
        // Most rows fill the same columns as the one above.
        if !row.iter().map(|cell| cell.column).eq(previous.iter().map(|cell| cell.column)) {
            columns.extend(row.iter().map(|cell| cell.column));
        }
        previous = row;
    }
    columns.into_iter().collect()
}
