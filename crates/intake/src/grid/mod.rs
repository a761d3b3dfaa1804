//! Cells by row and column, some of them merged: a sheet, or a table of a document.
//!
//! Only cells that hold something are kept, so a value in the last column of a sheet costs no more
//! than one in the first.

mod band;
mod hidden;
mod regions;

use cuecard_core::{Block, Code, Diagnostic, Locator, Passage, Table, format_list};
use foldhash::HashMap;

use self::band::Band;
pub(crate) use self::hidden::Hidden;
use crate::job::Job;
use crate::table::{is_figure, oddities};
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
    start: u32,
    end: u32,
    pub(crate) is_bold: bool,
    /// Whether its formula aggregates other cells of its column, as `=SUM(B2:B9)` in B10 does.
    pub(crate) is_aggregate: bool,
}

#[derive(Default)]
pub(crate) struct Grid {
    text: String,
    cells: Vec<Cell>,
    merges: Vec<Area>,
    /// In a document's table, the number of columns that each row's cells cover, blank cells included.
    cells_per_row: Vec<u32>,
    /// The rows that were removed from a sheet.
    hidden_rows: Hidden,
}

impl Grid {
    /// What a cell takes besides its text.
    pub(crate) const CELL_BYTES: usize = size_of::<Cell>();

    /// The table of a document, from the area and the text of each of its cells.
    pub(crate) fn of_cells(cells: impl Iterator<Item = (Area, String)>) -> Self {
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

    /// How many cells have been set, which is the position of the next.
    pub(crate) fn len(&self) -> usize {
        self.cells.len()
    }

    pub(crate) fn append(&mut self, position: usize, more: &str) {
        let (cell, start) = (&mut self.cells[position], self.text.len() as u32);
        self.text.extend_from_within(cell.start as usize..cell.end as usize);
        self.text.push_str(more);
        (cell.start, cell.end) = (start, self.text.len() as u32);
    }

    pub(crate) fn merge(&mut self, area: Area) {
        self.merges.extend((area.bottom > area.top || area.right > area.left).then_some(area));
    }

    fn text(&self, cell: &Cell) -> &str {
        &self.text[cell.start as usize..cell.end as usize]
    }

    /// Puts the cells in order, and repeats a merged cell in each row that it spans, so that a row
    /// can be read and filtered alone. An amount stands once, or it would be added up several times;
    /// a whole number that opens its row, or follows only merged cells, is an id or a year.
    fn settle(&mut self) {
        let position = |cell: &Cell| (cell.row, cell.column);
        self.cells.sort_by_key(position);
        self.merges.sort_unstable();
        if self.merges.is_empty() {
            return;
        }
        let rows: Vec<u32> =
            self.cells.chunk_by(|a, b| a.row == b.row).map(|row| row[0].row).collect();
        // Merged cells do not overlap, which bounds the repeats; a damaged file's may.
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

    /// Its rows as lines of text, for a table that lies inside a cell or on a slide.
    pub(crate) fn into_lines(mut self) -> String {
        self.settle();
        let band = Band::new(&self, &self.cells);
        let columns = band.columns();
        let line = |index| band.values(index, &columns).join(" | ").replace('\n', "; ");
        (0..band.rows.len()).map(line).collect::<Vec<_>>().join("\n")
    }

    /// The table of a document, whose first `header_rows` are its header where that is known.
    pub(crate) fn into_table(
        mut self,
        header_rows: Option<usize>,
        job: &mut Job,
    ) -> Result<Table, Diagnostic> {
        self.settle();
        let band = Band::new(&self, &self.cells);
        Ok(band.table(band.document_header(header_rows), false, job)?.0)
    }

    /// The tables and loose text of the sheet at `place`. `header_line` says that it is one table.
    pub(crate) fn into_blocks(
        mut self,
        place: &Locator,
        header_line: Option<usize>,
        job: &mut Job,
    ) -> Result<Vec<Block>, Diagnostic> {
        self.settle();
        let whole = Band::new(&self, &self.cells);
        let bands = if header_line.is_some() { vec![whole] } else { regions::split(&whole) };
        let (mut blocks, mut header_lines) = (Vec::new(), Vec::new());
        for band in bands {
            let Some(header) = band.sheet_header(header_line) else {
                blocks.push(Block::Passages(loose_text(&band, place)));
                continue;
            };
            let place = match header_lines.len() {
                0 => place.clone(),
                before => place.clone().join(Locator::Table(before + 1)),
            };
            let (mut table, repeats) = band.table(Some(header), true, job)?;
            let line = band.sheet_line(header);
            job.within = Some(place.clone());
            oddities::report_repeats(&repeats, job);
            if header_line.is_none() {
                oddities::report_header(&table, line, job);
            }
            oddities::report_rows(&table, job);
            header_lines.push(line);
            table.place = Some(place);
            blocks.push(Block::Table(table));
        }
        job.within = Some(place.clone());
        if header_lines.len() > 1 {
            let (tables, lines) = (header_lines.len(), format_list(&header_lines));
            let what = format!(
                "it is read as {tables} tables, with headers on lines {lines} (`header_line` makes it one)"
            );
            job.warn(Code::SeveralTables, what);
        }
        job.within = None;
        Ok(blocks)
    }
}

/// Rows that are no table, such as the notes below one.
fn loose_text(band: &Band<'_>, place: &Locator) -> Vec<Passage> {
    let mut passages = Vec::new();
    for (index, row) in band.rows.iter().enumerate() {
        let line = band.sheet_line(index);
        let locator = place.clone().join(Locator::Lines(line, line));
        let whole = Passage { line: Some(line), ..Passage::at(locator) };
        push_parts(&mut passages, whole, &band.texts(row).collect::<Vec<_>>().join(" | "));
    }
    passages
}

/// Whether `text` is a number, and not a date, a time, a code or a rate.
fn is_amount(text: &str) -> bool {
    is_figure(text) && !text.trim_start_matches('-').contains(['-', '/', ':', '%'])
}

fn is_id(text: &str) -> bool {
    text.len() > 3 && text.bytes().all(|byte| byte.is_ascii_digit()) && !text.ends_with("00")
}
