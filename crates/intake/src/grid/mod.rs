//! A grid of cells, some of which may be merged. It represents a sheet or a table in a document.
//!
//! Only non-empty cells are stored, so a value in a sheet's last column costs no more than one in
//! its first.

mod hidden;
mod region;
mod split;

use cuecard_core::{Code, Diagnostic, Locator, Passage, SourceBlock, Table, format_list};
use foldhash::HashMap;

pub(crate) use self::hidden::Hidden;
use self::region::Region;
use crate::job::Job;
use crate::table::{is_number_like, warnings};
use crate::text::push_parts;

/// A rectangle of cells. Rows and columns count from 0, and both ends are included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Area {
    pub(crate) top: u32,
    pub(crate) left: u32,
    pub(crate) bottom: u32,
    pub(crate) right: u32,
}

impl Area {
    pub(crate) fn spanning(top: u32, left: u32, rows: u32, columns: u32) -> Self {
        let last = |first: u32, count: u32| first.saturating_add(count.saturating_sub(1));
        Self { top, left, bottom: last(top, rows), right: last(left, columns) }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Cell {
    row: u32,
    column: u32,
    /// The start of the cell's text in [`Grid::text`].
    start: u32,
    end: u32,
    pub(crate) is_bold: bool,
    /// Whether its formula aggregates other cells of its column, as `=SUM(B2:B9)` in B10 does.
    pub(crate) is_aggregate: bool,
}

#[derive(Default)]
pub(crate) struct Grid {
    /// The text of all cells, concatenated.
    text: String,
    cells: Vec<Cell>,
    merges: Vec<Area>,
    /// In a document's table, the number of columns that each row's cells cover, blank cells
    /// included.
    cells_per_row: Vec<u32>,
    /// The rows that were removed from a sheet.
    hidden_rows: Hidden,
}

impl Grid {
    /// The memory that a cell uses in addition to its text.
    pub(crate) const CELL_BYTES: usize = size_of::<Cell>();

    /// Builds the grid for a document's table from the area and text of each cell.
    pub(crate) fn from_cells(cells: impl Iterator<Item = (Area, String)>) -> Self {
        let mut grid = Self::default();
        // For each row, how many more columns are covered than in the row above.
        let mut changes: Vec<i64> = Vec::new();
        for (area, text) in cells {
            grid.set(area.top, area.left, &text);
            grid.merge(area);
            let width = i64::from(area.right - area.left) + 1;
            let below = area.bottom as usize + 1;
            changes.resize(changes.len().max(below + 1), 0);
            changes[area.top as usize] += width;
            changes[below] -= width;
        }
        let mut covered = 0;
        for change in changes {
            covered += change;
            grid.cells_per_row.push(covered as u32);
        }
        grid
    }

    /// Sets a cell, and returns it unless its text is blank.
    pub(crate) fn set(&mut self, row: u32, column: u32, text: &str) -> Option<&mut Cell> {
        if text.trim().is_empty() {
            return None;
        }
        let start = self.text.len() as u32;
        self.text.push_str(text);
        let end = self.text.len() as u32;
        self.cells.push(Cell { row, column, start, end, is_bold: false, is_aggregate: false });
        self.cells.last_mut()
    }

    /// Returns the number of cells set so far, which is also the position of the next cell.
    pub(crate) fn len(&self) -> usize {
        self.cells.len()
    }

    /// Appends `more` to the text of the cell at `position`.
    pub(crate) fn append(&mut self, position: usize, more: &str) {
        let cell = &mut self.cells[position];
        let start = self.text.len() as u32;
        self.text.extend_from_within(cell.start as usize..cell.end as usize);
        self.text.push_str(more);
        cell.start = start;
        cell.end = self.text.len() as u32;
    }

    pub(crate) fn merge(&mut self, area: Area) {
        if area.bottom > area.top || area.right > area.left {
            self.merges.push(area);
        }
    }

    fn text(&self, cell: &Cell) -> &str {
        &self.text[cell.start as usize..cell.end as usize]
    }

    /// Sorts the cells, and repeats each merged cell in every row that it spans, so that a row can
    /// be read and filtered by itself.
    ///
    /// Amounts are not repeated, because they would be summed several times. A whole number that
    /// starts its row, or follows only merged cells, is treated as an ID or a year and is repeated.
    fn expand_merged_cells(&mut self) {
        let position = |cell: &Cell| (cell.row, cell.column);
        self.cells.sort_by_key(position);
        self.merges.sort_unstable();
        if self.merges.is_empty() {
            return;
        }
        let rows: Vec<u32> =
            self.cells.chunk_by(|a, b| a.row == b.row).map(|row| row[0].row).collect();
        // Overlapping merged cells occur only in damaged files. Skipping them bounds the number of
        // copies.
        let mut covered = HashMap::<u32, u32>::default();
        let mut repeats = Vec::new();
        for area in &self.merges {
            let Ok(index) = self.cells.binary_search_by_key(&(area.top, area.left), position)
            else {
                continue;
            };
            let cell = self.cells[index];
            let is_merged = |left: &Cell| {
                covered.get(&left.column).is_some_and(|&bottom| bottom >= area.bottom)
            };
            let is_key = match index.checked_sub(1).map(|before| &self.cells[before]) {
                Some(left) if left.row == cell.row => is_merged(left) && is_id(self.text(&cell)),
                _ => true,
            };
            let is_new = covered.get(&area.left).is_none_or(|&bottom| bottom < area.top);
            if is_new && (is_key || !is_amount(self.text(&cell))) {
                covered.insert(area.left, area.bottom);
                let below = &rows[rows.partition_point(|&row| row <= area.top)..];
                let spanned = below.iter().take_while(|&&row| row <= area.bottom);
                repeats.extend(spanned.map(|&row| Cell { row, is_bold: false, ..cell }));
            }
        }
        self.cells.extend(repeats);
        self.cells.sort_by_key(position);
        self.cells.dedup_by_key(|cell| position(cell));
    }

    /// Formats the rows as lines of text, for a table that is inside a cell or on a slide.
    pub(crate) fn into_lines(mut self) -> String {
        self.expand_merged_cells();
        let region = Region::new(&self, &self.cells);
        let columns = region.columns();
        let line = |index| region.values(index, &columns).join(" | ").replace('\n', "; ");
        (0..region.rows.len()).map(line).collect::<Vec<_>>().join("\n")
    }

    /// Converts a document's grid into a table. `header_rows` is the size of its header, if known.
    pub(crate) fn into_table(
        mut self,
        header_rows: Option<usize>,
        job: &mut Job,
    ) -> Result<Table, Diagnostic> {
        self.expand_merged_cells();
        let region = Region::new(&self, &self.cells);
        let names =
            region.document_header(header_rows).map_or(0..0, |last| region.names_ending_at(last));
        Ok(region.table(names, false, job)?.0)
    }

    /// Converts the grid into a table whose first `header_rows` rows are all column names.
    #[cfg(feature = "pdf")]
    pub(crate) fn into_table_with_header(
        mut self,
        header_rows: usize,
        job: &mut Job,
    ) -> Result<Table, Diagnostic> {
        self.expand_merged_cells();
        let region = Region::new(&self, &self.cells);
        let mut table = region.table(0..header_rows, false, job)?.0;
        table.header_rows = region.printed_rows(0..header_rows, &region.columns());
        Ok(table)
    }

    /// Converts the sheet at `place` into tables and passages. If `header_line` is set, the whole
    /// sheet is read as one table.
    pub(crate) fn into_blocks(
        mut self,
        place: &Locator,
        header_line: Option<usize>,
        job: &mut Job,
    ) -> Result<Vec<SourceBlock>, Diagnostic> {
        self.expand_merged_cells();
        let whole = Region::new(&self, &self.cells);
        let sheet_regions =
            if header_line.is_some() { vec![whole] } else { split::into_regions(&whole) };
        let mut blocks = Vec::new();
        let mut header_lines = Vec::new();
        for region in sheet_regions {
            let Some(header) = region.sheet_header(header_line) else {
                blocks.push(SourceBlock::Passages(text_passages(&region, place)));
                continue;
            };
            let place = match header_lines.len() {
                0 => place.clone(),
                before => place.clone().join(Locator::Table(before + 1)),
            };
            let (mut table, repeats) = region.table(region.names_ending_at(header), true, job)?;
            let line = region.sheet_line(header);
            job.within = Some(place.clone());
            warnings::report_repeats(&repeats, job);
            if header_line.is_none() {
                warnings::report_header(&table, line, job);
            }
            warnings::report_rows(&table, job);
            header_lines.push(line);
            table.locator = Some(place);
            blocks.push(SourceBlock::Table(table));
        }
        job.within = Some(place.clone());
        if header_lines.len() > 1 {
            let tables = header_lines.len();
            let lines = format_list(&header_lines);
            let what = format!(
                "it is read as {tables} tables, with headers on lines {lines} (`header_line` makes it one)"
            );
            job.warn(Code::SeveralTables, what);
        }
        job.within = None;
        Ok(blocks)
    }
}

/// Converts rows that are not part of a table, such as notes below one, into passages.
fn text_passages(region: &Region<'_>, place: &Locator) -> Vec<Passage> {
    let mut passages = Vec::new();
    for (index, row) in region.rows.iter().enumerate() {
        let line = region.sheet_line(index);
        let locator = place.clone().join(Locator::Lines(line, line));
        let whole = Passage { line: Some(line), ..Passage::at(locator) };
        push_parts(&mut passages, whole, &region.texts(row).collect::<Vec<_>>().join(" | "));
    }
    passages
}

/// Whether `text` is a number, and not a date, a time, a code or a rate.
fn is_amount(text: &str) -> bool {
    is_number_like(text) && !text.trim_start_matches('-').contains(['-', '/', ':', '%'])
}

fn is_id(text: &str) -> bool {
    text.len() > 3 && text.bytes().all(|byte| byte.is_ascii_digit()) && !text.ends_with("00")
}
