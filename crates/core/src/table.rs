//! A table of text cells.
//!
//! All cells are concatenated in one string. A table with a million rows therefore needs three
//! allocations instead of ten million, and uses little more memory than its file.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::{Locator, is_line_break};

/// The marker for omitted text. It is language-neutral and short enough to fit any token limit.
pub const OMISSION_MARKER: &str = "[…]";

/// A table with named columns, whose cells keep their original text.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Table {
    /// The position in the source, or `None` if the table is the whole file.
    pub locator: Option<Locator>,
    /// For each later page that the table continues on, the index of its first row there and the
    /// position of that part.
    pub continuations: Vec<(usize, Locator)>,
    /// Whether more rows seem to follow in text that could not be read as part of the table.
    pub is_incomplete: bool,
    /// The enclosing headings, outermost first.
    pub headings: Vec<Arc<str>>,
    /// The rows above the header, each as a list of its non-empty cells.
    pub title: Vec<Vec<String>>,
    /// The rows of the header as they are printed, each with one text per column. A merged cell is
    /// repeated in every column and row that it spans. Outside a PDF, this is empty unless the header
    /// has several rows.
    pub header_rows: Vec<Vec<String>>,
    /// The names of the columns in file order, each unique.
    pub columns: Vec<String>,
    /// Whether the file separates cells with semicolons, which suggests that a comma may be a decimal separator.
    pub has_semicolons: bool,
    /// The sorted (row, column) indexes of the cells whose formula aggregates their own column.
    pub aggregate_cells: Vec<(usize, usize)>,
    /// The text of all cells, concatenated row by row.
    text: String,
    /// The offset in `text` at which each cell ends.
    cell_ends: Vec<u32>,
    rows: Vec<RowEntry>,
    has_non_record_rows: bool,
    /// The parts of the rows that are split, in order.
    parts: Vec<PartEntry>,
}

/// The role of a row below the header, as inferred from the table's layout.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum RowKind {
    /// Data, with each cell under its column.
    #[default]
    Data,
    /// A note or a summary line below the data.
    Footer,
    /// A repeat of the header, as on each page of a report or in two concatenated exports.
    RepeatedHeader,
    /// A row that looks like a different header, so the rows below it may have different columns.
    OtherHeader,
    /// Data with fewer cells than the other rows.
    TooFewCells,
    /// Data with more cells than the other rows. The extra cells are blank.
    ExtraBlankCells,
    /// Data with text past the end of the header.
    TooManyCells,
    /// Data with text in a last column that has no name, and that other rows leave blank.
    UnnamedCell,
    /// Data in a PDF whose position does not show which column it is in.
    Unaligned,
}

impl RowKind {
    /// Whether the row is a record, as opposed to a header or a footer.
    pub fn is_record(self) -> bool {
        !matches!(self, Self::Footer | Self::RepeatedHeader)
    }

    /// Returns the reason that cells may be under the wrong columns from this row on, if there is one.
    pub fn misalignment(self) -> Option<&'static str> {
        match self {
            Self::Data | Self::Footer | Self::RepeatedHeader => None,
            Self::OtherHeader => Some("the row looks like a second header with different columns"),
            Self::TooFewCells => Some("the row has fewer cells than the header"),
            Self::ExtraBlankCells | Self::TooManyCells => {
                Some("the row has more cells than the header")
            }
            Self::UnnamedCell => Some("the row has text after the last named column"),
            Self::Unaligned => Some("the row's text does not line up with the columns"),
        }
    }
}

/// The stored form of a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct RowEntry {
    /// The line of the file on which the row starts, or 0 if the format has no lines.
    line: u32,
    /// The index in `Table::cell_ends` after the row's last cell.
    cells_end: u32,
    kind: RowKind,
}

/// One part of a row that is too long for a single chunk.
#[derive(Debug, Clone, PartialEq, Eq)]
struct PartEntry {
    /// The index of this part among the table's chunks.
    chunk: usize,
    /// The index of the row that was split.
    row: usize,
    /// The position of this part in its row, starting at 1.
    number: usize,
    /// The byte range of the table's text that this part covers. Long cells are clipped to this range.
    text_range: Range<usize>,
}

impl Table {
    /// The maximum size of a table's text, because offsets are 32 bits wide.
    pub const MAX_BYTES: u64 = u32::MAX as u64;

    /// A cell of up to this many bytes is repeated in full in every part of a split row, so that each
    /// part still has the row's ID, date and amount.
    pub const SHORT_CELL_BYTES: usize = 200;

    /// Reserves capacity for additional `rows`, `cells` and `bytes` of text.
    pub fn reserve(&mut self, rows: usize, cells: usize, bytes: usize) {
        self.rows.reserve(rows);
        self.cell_ends.reserve(cells);
        self.text.reserve(bytes);
    }

    /// Adds a row that starts on `line` of its file. Pass 0 if the format has no lines.
    pub fn push<'a>(&mut self, line: usize, cells: impl IntoIterator<Item = &'a str>) {
        for cell in cells {
            self.text.push_str(cell);
            self.cell_ends.push(self.text.len() as u32);
        }
        let cells_end = self.cell_ends.len() as u32;
        self.rows.push(RowEntry { line: line as u32, cells_end, kind: RowKind::Data });
    }

    /// Sets the kind of the row at `index`. A new row is [`RowKind::Data`].
    pub fn set_kind(&mut self, index: usize, kind: RowKind) {
        self.rows[index].kind = kind;
        self.has_non_record_rows |= !kind.is_record();
    }

    /// Whether every row is a record, so that there is no footer and no repeated header.
    pub fn has_only_records(&self) -> bool {
        !self.has_non_record_rows
    }

    /// Splits the last row into several chunks. `ends` are byte offsets into the row's concatenated cells.
    pub fn split_last(&mut self, ends: impl IntoIterator<Item = usize>) {
        let first_chunk = self.chunks() - 1;
        let row = self.len() - 1;
        let row_start = self.cell_start(self.row(row).first_cell);
        let mut start = row_start;
        for (index, end) in ends.into_iter().enumerate() {
            let text_range = start..row_start + end;
            start = text_range.end;
            self.parts.push(PartEntry {
                chunk: first_chunk + index,
                row,
                number: index + 1,
                text_range,
            });
        }
    }

    /// Returns the offset in `text` of the cell with this index among all the table's cells.
    fn cell_start(&self, cell: usize) -> usize {
        cell.checked_sub(1).map_or(0, |before| self.cell_ends[before] as usize)
    }

    /// Returns the number of rows below the header.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Returns whether there are no rows below the header.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Returns the number of chunks: one per row, or one per part for a split row.
    pub fn chunks(&self) -> usize {
        self.len() + self.parts.last().map_or(0, |part| part.chunk - part.row)
    }

    /// Returns the whole row at the zero-based `index`.
    ///
    /// # Panics
    /// Panics if `index` is out of range.
    pub fn row(&self, index: usize) -> Row<'_> {
        let entry = self.rows[index];
        let first_cell = if index == 0 { 0 } else { self.rows[index - 1].cells_end as usize };
        Row {
            table: self,
            first_cell,
            cells_end: entry.cells_end as usize,
            part: None,
            index,
            line: entry.line as usize,
        }
    }

    /// Returns the chunk at `index`, which is a whole row or one part of a split row.
    pub(crate) fn chunk(&self, index: usize) -> Row<'_> {
        let parts_so_far = self.parts.partition_point(|part| part.chunk <= index);
        match self.parts[..parts_so_far].last() {
            Some(part) if part.chunk == index => Row { part: Some(part), ..self.row(part.row) },
            Some(part) => self.row(index - (part.chunk - part.row)),
            None => self.row(index),
        }
    }

    /// Returns the header as it is shown to the model.
    pub fn header(&self) -> String {
        join_cells(&self.columns)
    }

    /// Returns the approximate heap memory usage in bytes.
    pub(crate) fn memory_bytes(&self) -> usize {
        let names = self.columns.iter().chain(self.title.iter().chain(&self.header_rows).flatten());
        self.text.capacity()
            + self.cell_ends.capacity() * size_of::<u32>()
            + self.rows.capacity() * size_of::<RowEntry>()
            + names.map(|name| size_of::<String>() + name.len()).sum::<usize>()
    }

    pub(crate) fn text_bytes(&self) -> usize {
        self.text.len()
    }
}

/// One data row of a [`Table`], or one part of it.
#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    table: &'a Table,
    /// The index of the row's first cell among all the table's cells.
    first_cell: usize,
    /// The index after the row's last cell.
    cells_end: usize,
    part: Option<&'a PartEntry>,
    /// The zero-based position among the table's rows.
    pub index: usize,
    /// The line of the file on which the row starts.
    pub line: usize,
}

impl<'a> Row<'a> {
    /// Returns the number of cells in the row.
    pub fn cell_count(self) -> usize {
        self.cells_end - self.first_cell
    }

    /// Returns the table that contains the row.
    pub fn table(self) -> &'a Table {
        self.table
    }

    /// Returns the position in the source.
    pub fn locator(self) -> Locator {
        let (first_row, table_locator) = self.page_part();
        let mut locator = Locator::Row(self.index - first_row + 1);
        if let Some(table_locator) = table_locator {
            locator = table_locator.clone().join(locator);
        }
        if let Some(part) = self.part {
            locator = locator.join(Locator::Part(part.number));
        }
        locator
    }

    /// Returns the index of the table's first row on this row's page, and the table's position there.
    fn page_part(self) -> (usize, Option<&'a Locator>) {
        let continuations = &self.table.continuations;
        let started = continuations.partition_point(|(first_row, _)| *first_row <= self.index);
        match continuations[..started].last() {
            Some((first_row, locator)) => (*first_row, Some(locator)),
            None => (0, self.table.locator.as_ref()),
        }
    }

    /// Returns whether this is the table's first chunk on its page.
    pub(crate) fn is_first(self) -> bool {
        self.page_part().0 == self.index && !self.is_continued()
    }

    /// Returns whether this is one part of a split row.
    pub fn is_split(self) -> bool {
        self.part.is_some()
    }

    /// Returns whether this is the second or a later part of a split row.
    pub fn is_continued(self) -> bool {
        self.earlier_parts() > 0
    }

    /// Returns the number of parts of the same row that come before this one.
    pub fn earlier_parts(self) -> usize {
        self.part.map_or(0, |part| part.number - 1)
    }

    /// Returns the whole row that this part belongs to.
    pub fn whole(self) -> Self {
        Self { part: None, ..self }
    }

    /// Returns the byte range in the table's text of the cell in `column`.
    fn cell_range(self, column: usize) -> Option<Range<usize>> {
        let cell = self.first_cell + column;
        if cell >= self.cells_end {
            return None;
        }
        Some(self.table.cell_start(cell)..self.table.cell_ends[cell] as usize)
    }

    /// Returns the full text of the cell in `column`, or `None` if the row is too short.
    pub fn cell(self, column: usize) -> Option<&'a str> {
        Some(&self.table.text[self.cell_range(column)?])
    }

    /// Returns the full text of each cell, in column order.
    pub fn cells(self) -> impl Iterator<Item = &'a str> {
        (0..).map_while(move |column| self.cell(column))
    }

    /// Returns the non-blank cells, trimmed of whitespace.
    pub fn filled_cells(self) -> impl Iterator<Item = &'a str> {
        self.cells().map(str::trim).filter(|cell| !cell.is_empty())
    }

    /// Returns the kind of row, which also shows whether its cells line up with the columns.
    pub fn kind(self) -> RowKind {
        self.table.rows[self.index].kind
    }

    /// Returns the full text of each cell, with the byte range of it that this chunk shows.
    pub fn shown_ranges(self) -> impl Iterator<Item = (&'a str, Range<usize>)> {
        (0..).map_while(move |column| self.cell_range(column)).map(move |cell_range| {
            let text_range = match self.part {
                Some(part) if cell_range.len() > Table::SHORT_CELL_BYTES => &part.text_range,
                _ => &cell_range,
            };
            let offset = |at: usize| at.clamp(cell_range.start, cell_range.end) - cell_range.start;
            (&self.table.text[cell_range.clone()], offset(text_range.start)..offset(text_range.end))
        })
    }

    /// Returns the cells as this chunk shows them, with [`OMISSION_MARKER`] replacing text that is in other parts.
    pub fn shown(self) -> impl Iterator<Item = Cow<'a, str>> {
        self.shown_ranges()
            .map(|(cell, range)| with_omission_markers(cell, &range, cell[range.clone()].into()))
    }

    /// Returns the row as it is shown to the model.
    pub fn text(self) -> String {
        join_cells(self.shown())
    }
}

/// Adds [`OMISSION_MARKER`] on each side of `shown` where text was omitted. `shown` represents `range` of `whole`.
pub fn with_omission_markers<'a>(
    whole: &str,
    range: &Range<usize>,
    shown: Cow<'a, str>,
) -> Cow<'a, str> {
    let marker = |is_cut: bool| if is_cut { OMISSION_MARKER } else { "" };
    if range.len() == whole.len() {
        shown
    } else if range.is_empty() {
        OMISSION_MARKER.into()
    } else {
        [marker(range.start > 0), &shown, marker(range.end < whole.len())].concat().into()
    }
}

/// Joins cells into one comma-separated line. A cell that could be mistaken for several cells or rows is
/// written as a JSON string. CSV quoting would keep line breaks, which would let a cell forge a row.
pub fn join_cells(cells: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    // This capacity fits most rows, which avoids reallocation.
    let mut line = String::with_capacity(128);
    for (index, cell) in cells.into_iter().enumerate() {
        let cell = cell.as_ref();
        if index > 0 {
            line.push(',');
        }
        if needs_quotes(cell) {
            push_json_string(&mut line, cell);
        } else {
            line.push_str(cell);
        }
    }
    line
}

#[inline]
fn needs_quotes(cell: &str) -> bool {
    // Most cells are plain ASCII. This test has no branches, so the compiler can vectorize it.
    let is_plain = cell
        .bytes()
        .fold(true, |is_plain, byte| is_plain & (b' '..0x80).contains(&byte) & (byte != b','));
    cell.starts_with('"') || !is_plain && cell.contains(|c| c == ',' || is_line_break(c))
}

/// Appends `cell` to `line` as a JSON string that contains no line break of any kind.
fn push_json_string(line: &mut String, cell: &str) {
    for c in serde_json::Value::from(cell).to_string().chars() {
        // JSON serialization does not escape Unicode line separators.
        if is_line_break(c) {
            line.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            line.push(c);
        }
    }
}

/// Rounds `number` to the 15 significant digits that spreadsheets show and compare.
pub fn to_spreadsheet_precision(number: f64) -> f64 {
    format!("{number:.14e}").parse().unwrap_or(number)
}
