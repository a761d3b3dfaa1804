//! Some rows of a grid, and how they make a table: which is the header, and what the columns are called.

use std::collections::BTreeSet;

use cuecard_core::{Diagnostic, Table};

use super::{Area, Cell, Grid, is_amount};
use crate::job::Job;
use crate::table::{self, Body, Record, RowLayout, SAMPLE, is_figure, is_year};

pub(super) struct Band<'a> {
    pub(super) grid: &'a Grid,
    /// Each has a cell at least.
    pub(super) rows: Vec<&'a [Cell]>,
}

impl<'a> Band<'a> {
    pub(super) fn new(grid: &'a Grid, cells: &'a [Cell]) -> Self {
        Self { grid, rows: cells.chunk_by(|a, b| a.row == b.row).collect() }
    }

    /// The number of the row at `index` among the rows that are read, from 1.
    pub(super) fn line(&self, index: usize) -> usize {
        self.rows[index][0].row as usize + 1
    }

    /// The number that a spreadsheet shows for the row at `index`. Hidden rows count too.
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

    /// The columns in which it has something.
    pub(super) fn columns(&self) -> Vec<u32> {
        columns_of(&self.rows)
    }

    /// What `row` has in each of `columns`.
    fn spread(&self, row: &[Cell], columns: &[u32]) -> Vec<&'a str> {
        columns.iter().map(|&column| self.text_at(row, column)).collect()
    }

    /// The like for the data row at `index`, with a value that is merged over several columns in each.
    /// A label that opens the row, and an amount, stand once.
    pub(super) fn values(&self, index: usize, columns: &[u32]) -> Vec<&'a str> {
        let row = self.rows[index];
        let mut values = self.spread(row, columns);
        for area in self.merges(index).filter(|area| area.left > row[0].column) {
            let (text, position) = (self.text_at(row, area.left), |column| {
                columns.partition_point(|&one| one <= column)
            });
            if let Some(others) = values
                .get_mut(position(area.left)..position(area.right))
                .filter(|_| !is_amount(text) && text.len() <= Table::SHORT_CELL)
            {
                others.fill(text);
            }
        }
        values
    }

    pub(super) fn is_bold(&self, row: &[Cell]) -> bool {
        row.iter().all(|cell| cell.is_bold)
    }

    /// Whether the rows from `index` on are labels with their values, as at the head of an invoice.
    fn is_form(&self, index: usize) -> bool {
        let rows = &self.rows[index..];
        let is_labelled = |row: &&[Cell]| self.grid.text(&row[0]).ends_with([':', '：']);
        let mut first =
            self.texts(rows[0]).enumerate().filter(|(_, text)| is_figure(text) && !is_year(text));
        let is_pairs = rows[0].len() > 2
            && rows.len() < 12
            && first.next().is_some_and(|(position, _)| position % 2 == 1)
            && first.all(|(position, _)| position % 2 == 1);
        rows.iter().all(is_labelled)
            || (is_pairs && rows.iter().all(|row| !self.texts(row).step_by(2).any(is_figure)))
    }

    /// The merged cells that start in the row at `index`.
    fn merges(&self, index: usize) -> impl Iterator<Item = &'a Area> {
        let (all, top) = (&self.grid.merges, self.rows[index][0].row);
        let from = &all[all.partition_point(|area| area.top < top)..];
        let cells = self.rows[index];
        let is_here =
            move |area: &&Area| cells.binary_search_by_key(&area.left, |cell| cell.column).is_ok();
        from.iter().take_while(move |area| area.top == top).filter(is_here)
    }

    /// Whether the row at `index` names groups of columns, whose own names are right below it.
    fn is_groups(&self, index: usize) -> bool {
        let Some(below) = self.rows.get(index + 1) else { return false };
        let row = self.rows[index];
        let is_title = row.len() == 1 && row[0].column <= below[0].column;
        let is_over_several = |area: &Area| {
            below.iter().filter(|cell| (area.left..=area.right).contains(&cell.column)).count() > 1
        };
        !is_title && below[0].row == row[0].row + 1 && self.merges(index).any(is_over_several)
    }

    /// The last row of a header that starts at `index`. Below a merged name there may be more names or
    /// already data; it is names if another column's name stands in only one of the two rows, or both.
    fn header_end(&self, mut index: usize) -> usize {
        while index + 2 < self.rows.len() && self.is_groups(index) {
            let (row, below) = (self.rows[index], self.rows[index + 1]);
            let is_grouped = |cell: &Cell| {
                self.merges(index).any(|area| (area.left..=area.right).contains(&cell.column))
            };
            let is_split = self.merges(index).any(|area| area.bottom > area.top)
                || below
                    .iter()
                    .any(|cell| !is_grouped(cell) && self.text_at(row, cell.column).is_empty())
                || below.iter().all(is_grouped);
            if !is_split && !self.names_figures(index + 1) {
                break;
            }
            index += 1;
        }
        index
    }

    /// Whether the row at `index` is all words, and one of them stands over a figure.
    pub(super) fn names_figures(&self, index: usize) -> bool {
        let is_over_figure = |cell: &Cell| {
            let below =
                self.rows.get(index + 1).map_or("", |below| self.text_at(below, cell.column));
            table::is_name(self.grid.text(cell)) && is_figure(below)
        };
        !self.texts(self.rows[index]).any(is_figure) && self.rows[index].iter().any(is_over_figure)
    }

    /// The header of a document's table: the last of its `marked` rows, else the first row with
    /// several cells unless that holds data.
    pub(super) fn document_header(&self, marked: Option<usize>) -> Option<usize> {
        let first = self.rows.iter().position(|row| row.len() > 1)?;
        let header = match marked {
            Some(rows) => self
                .rows
                .partition_point(|row| (row[0].row as usize) < rows)
                .checked_sub(1)?
                .max(first),
            None if self.texts(self.rows[first]).any(|text| is_figure(text) && !is_year(text)) => {
                return None;
            }
            None if self.is_form(first) => return None,
            None => first,
        };
        Some(self.header_end(header)).filter(|header| header + 1 < self.rows.len())
    }

    /// The header of a sheet's table, as it would be found in the same table saved as CSV. None if
    /// no row is below it.
    pub(super) fn sheet_header(&self, line: Option<usize>) -> Option<usize> {
        let index = |line| (0..self.rows.len()).find(|&index| self.line(index) >= line);
        let header = match line {
            Some(line) => (0..self.rows.len()).find(|&index| self.sheet_line(index) >= line)?,
            None if self.rows.len() < 2 => return None,
            None => self.header_end(
                index(table::header_line(&self.sample())).filter(|&found| !self.is_form(found))?,
            ),
        };
        Some(header).filter(|header| header + 1 < self.rows.len())
    }

    /// The first rows as records that start where the table does, wherever that is on the sheet.
    fn sample(&self) -> Vec<Record<'a>> {
        let rows = &self.rows[..self.rows.len().min(SAMPLE)];
        let columns = columns_of(&rows[rows.len() / 2..]);
        let record = |(index, row): (usize, &&'a [Cell])| {
            let is_inside = row.iter().all(|cell| columns.binary_search(&cell.column).is_ok());
            let cells =
                if is_inside { self.spread(row, &columns) } else { self.texts(row).collect() };
            let line = self.line(index);
            Record { line, last_line: line, cells: cells.into_iter().map(Into::into).collect() }
        };
        rows.iter().enumerate().map(record).collect()
    }

    /// The name that the row at `index` gives to `column`, in a cell of its own or a merged one.
    fn name(&self, index: usize, column: u32) -> &'a str {
        let over = self.merges(index).find(|area| (area.left..=area.right).contains(&column));
        self.text_at(self.rows[index], over.map_or(column, |area| area.left))
    }

    /// The table with that `header`, and the names that it had to number.
    pub(super) fn table(
        &self,
        header: Option<usize>,
        has_lines: bool,
        job: &mut Job,
    ) -> Result<(Table, Vec<String>), Diagnostic> {
        let body = header.map_or(0, |header| header + 1);
        let last_name = header.unwrap_or(0);
        let first_name = (0..last_name).rev().take_while(|&above| self.is_groups(above)).last();
        let first_name = first_name.unwrap_or(last_name);
        let columns = columns_of(&self.rows[first_name..]);
        let name = |&column: &u32| {
            let levels = (first_name..body).map(|index| self.name(index, column));
            let mut levels: Vec<&str> = levels.filter(|name| !name.is_empty()).collect();
            levels.dedup();
            levels.join(" ").split_whitespace().collect::<Vec<_>>().join(" ")
        };
        let names: Vec<String> = columns.iter().map(name).collect();

        // A document's rows may differ in their number of cells. A sheet's do not.
        let cells_in = |index: usize| {
            let counted = self.grid.cells_per_row.get(self.rows[index][0].row as usize);
            counted.map_or(columns.len(), |&cells| cells as usize)
        };
        let mut rows = Body::new(&names, cells_in(last_name));
        let mut aggregate_cells = Vec::new();
        for index in body..self.rows.len() {
            let cells = self.values(index, &columns);
            job.spend(cells.iter().map(|cell| size_of::<u32>() + cell.len()).sum())?;
            let line = if has_lines { self.sheet_line(index) } else { 0 };
            let follows_gap = self.follows_gap(index);
            rows.push(&cells, RowLayout { line, cells: cells_in(index), follows_gap });
            for cell in self.rows[index].iter().filter(|cell| cell.is_aggregate) {
                let position = columns.partition_point(|&column| column < cell.column);
                aggregate_cells.push((rows.len() - 1, rows.column_of(position)));
            }
        }
        // Cells that are pushed to the right do not jump over a blank column.
        let named = names.iter().rposition(|name| !name.is_empty()).unwrap_or(0);
        let adjacent = columns[named..].windows(2).take_while(|pair| pair[0] + 1 == pair[1]);
        let mut table = rows.finish(named + 1 + adjacent.count());
        aggregate_cells.sort_unstable();
        table.aggregate_cells = aggregate_cells;
        let title = |row: &&'a [Cell]| self.texts(row).map(str::to_owned).collect();
        table.title = self.rows[..first_name].iter().map(title).collect();
        let repeats;
        (table.columns, repeats) = table::unique_names(&names, names.len());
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
