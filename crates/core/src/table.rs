//! A table of text cells.
//!
//! All cells lie end to end in one string. A table of a million rows is then three allocations and
//! not ten million, and takes little more memory than its file.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::{Locator, is_line_break};

/// Stands for text that was left out. It is the same in every language, and short enough for any cap.
pub const CUT: &str = "[…]";

/// Named columns, and rows whose cells are text exactly as it was typed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Table {
    /// Where it is, unless it is the whole file.
    pub place: Option<Locator>,
    /// The headings that it lies under, outermost first.
    pub headings: Vec<Arc<str>>,
    /// The rows above the header, each as its cells that hold something.
    pub title: Vec<Vec<String>>,
    /// The names of the columns in file order, each unique.
    pub columns: Vec<String>,
    /// Whether its file has semicolons between cells, as where a comma may mark decimals.
    pub has_semicolons: bool,
    /// The row and column indexes, in order, of the cells whose formula aggregates their own column.
    pub aggregate_cells: Vec<(usize, usize)>,
    text: String,
    cell_ends: Vec<u32>,
    rows: Vec<RowEntry>,
    has_other_rows: bool,
    /// The parts of the rows that are split, in order.
    parts: Vec<PartEntry>,
}

/// What a row below the header is, as far as the layout of the table shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum RowKind {
    /// Data, with each cell under its column.
    #[default]
    Data,
    /// A note or a summary line below the data.
    Footer,
    /// The header again, as on each page of a report or in two exports that were joined.
    RepeatedHeader,
    /// It looks like a different header, so the rows below it may have different columns.
    OtherHeader,
    /// Data with fewer cells than the other rows.
    TooFewCells,
    /// Data with more cells than the other rows. The extra cells are blank.
    ExtraBlankCells,
    /// Data with text past the end of the header.
    TooManyCells,
    /// Data with text in a last column that has no name, and that other rows leave blank.
    UnnamedCell,
}

impl RowKind {
    /// Whether the row is a record, as opposed to a header or a footer.
    pub fn is_record(self) -> bool {
        !matches!(self, Self::Footer | Self::RepeatedHeader)
    }

    /// Why cells may not be under the right columns from this row on, if there is any doubt.
    pub fn misalignment(self) -> Option<&'static str> {
        match self {
            Self::Data | Self::Footer | Self::RepeatedHeader => None,
            Self::OtherHeader => Some("the row looks like a second header with different columns"),
            Self::TooFewCells => Some("the row has fewer cells than the header"),
            Self::ExtraBlankCells | Self::TooManyCells => {
                Some("the row has more cells than the header")
            }
            Self::UnnamedCell => Some("the row has text after the last named column"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct RowEntry {
    line: u32,
    cells_end: u32,
    kind: RowKind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct PartEntry {
    chunk: usize,
    row: usize,
    number: usize,
    /// The stretch of the table's text in which this part shows the long cells.
    window: Range<usize>,
}

impl Table {
    /// Makes space for so many more `rows` and `cells`, with `bytes` of text in all.
    pub fn reserve(&mut self, rows: usize, cells: usize, bytes: usize) {
        self.rows.reserve(rows);
        self.cell_ends.reserve(cells);
        self.text.reserve(bytes);
    }

    /// The most bytes that a table's text may have, since offsets are 32 bits wide.
    pub const MAX_BYTES: u64 = u32::MAX as u64;

    /// A cell of up to this many bytes is whole in every part of its row, so that each part still
    /// has the row's id, date and amount.
    pub const SHORT_CELL: usize = 200;

    /// Adds a row that starts on `line` of its file, or on 0 where there are no lines.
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
        self.has_other_rows |= !kind.is_record();
    }

    /// Whether every row is a record, so that there is no footer and no repeated header.
    pub fn has_only_records(&self) -> bool {
        !self.has_other_rows
    }

    /// Makes the last row several chunks, which end at these offsets into its cells laid end to end.
    pub fn split_last(&mut self, ends: impl IntoIterator<Item = usize>) {
        let (first, row) = (self.chunks() - 1, self.len() - 1);
        let base = self.cell_start(self.row(row).cells.0);
        let mut start = base;
        for (index, end) in ends.into_iter().enumerate() {
            let window = std::mem::replace(&mut start, base + end)..base + end;
            self.parts.push(PartEntry { chunk: first + index, row, number: index + 1, window });
        }
    }

    fn cell_start(&self, cell: usize) -> usize {
        cell.checked_sub(1).map_or(0, |before| self.cell_ends[before] as usize)
    }

    /// The number of data rows.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there is no data row.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The number of chunks: one for each row, or for each part of a row that is split.
    pub fn chunks(&self) -> usize {
        self.len() + self.parts.last().map_or(0, |part| part.chunk - part.row)
    }

    /// The whole row at `index`, from 0.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn row(&self, index: usize) -> Row<'_> {
        let entry = self.rows[index];
        let first = index.checked_sub(1).map_or(0, |before| self.rows[before].cells_end as usize);
        let (cells, line) = ((first, entry.cells_end as usize), entry.line as usize);
        Row { table: self, cells, part: None, index, line }
    }

    pub(crate) fn chunk(&self, index: usize) -> Row<'_> {
        match self.parts[..self.parts.partition_point(|part| part.chunk <= index)].last() {
            Some(part) if part.chunk == index => Row { part: Some(part), ..self.row(part.row) },
            Some(part) => self.row(index - (part.chunk - part.row)),
            None => self.row(index),
        }
    }

    /// The header as the model sees it.
    pub fn header(&self) -> String {
        join_cells(&self.columns)
    }

    pub(crate) fn weight(&self) -> usize {
        let names = self.columns.iter().chain(self.title.iter().flatten());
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
    /// Its first cell among all of the table's, and the one after its last.
    cells: (usize, usize),
    part: Option<&'a PartEntry>,
    /// Its position among the table's rows, from 0.
    pub index: usize,
    /// The line of the file that it starts on.
    pub line: usize,
}

impl<'a> Row<'a> {
    /// The number of its cells.
    pub fn cell_count(self) -> usize {
        self.cells.1 - self.cells.0
    }

    /// Its table.
    pub fn table(self) -> &'a Table {
        self.table
    }

    /// Where it is.
    pub fn locator(self) -> Locator {
        let row = Locator::Row(self.index + 1);
        let row = self.table.place.clone().map_or(row.clone(), |place| place.join(row));
        self.part.map_or(row.clone(), |part| row.join(Locator::Part(part.number)))
    }

    /// Whether it is a part of a row.
    pub fn is_split(self) -> bool {
        self.part.is_some()
    }

    /// Whether it is a part of a row, and not the first.
    pub fn is_continued(self) -> bool {
        self.earlier_parts() > 0
    }

    /// How many parts of its row come before it.
    pub fn earlier_parts(self) -> usize {
        self.part.map_or(0, |part| part.number - 1)
    }

    /// All of the row that it is a part of.
    pub fn whole(self) -> Self {
        Self { part: None, ..self }
    }

    fn span(self, column: usize) -> Option<Range<usize>> {
        let cell = Some(self.cells.0 + column).filter(|&cell| cell < self.cells.1)?;
        Some(self.table.cell_start(cell)..self.table.cell_ends[cell] as usize)
    }

    /// The whole cell in `column`, unless the row stops short of it.
    pub fn cell(self, column: usize) -> Option<&'a str> {
        Some(&self.table.text[self.span(column)?])
    }

    /// The whole cells in column order.
    pub fn cells(self) -> impl Iterator<Item = &'a str> {
        (0..).map_while(move |column| self.cell(column))
    }

    /// The cells that are not blank, without their padding.
    pub fn filled_cells(self) -> impl Iterator<Item = &'a str> {
        self.cells().map(str::trim).filter(|cell| !cell.is_empty())
    }

    /// Whether it is data, and whether its cells are surely under their columns.
    pub fn kind(self) -> RowKind {
        self.table.rows[self.index].kind
    }

    /// Each whole cell, and the stretch of it that this chunk shows.
    pub fn shown_ranges(self) -> impl Iterator<Item = (&'a str, Range<usize>)> {
        (0..).map_while(move |column| self.span(column)).map(move |span| {
            let window = self
                .part
                .filter(|_| span.len() > Table::SHORT_CELL)
                .map_or(&span, |part| &part.window);
            let offset = |at: usize| at.clamp(span.start, span.end) - span.start;
            (&self.table.text[span.clone()], offset(window.start)..offset(window.end))
        })
    }

    /// The cells as this chunk shows them, with a mark for what other parts of the row hold.
    pub fn shown(self) -> impl Iterator<Item = Cow<'a, str>> {
        self.shown_ranges()
            .map(|(cell, range)| with_cut_marks(cell, &range, cell[range.clone()].into()))
    }

    /// The row as the model sees it.
    pub fn text(self) -> String {
        join_cells(self.shown())
    }
}

/// `shown`, which stands for `range` of `whole`, with a mark for the rest on each side that has any.
pub fn with_cut_marks<'a>(whole: &str, range: &Range<usize>, shown: Cow<'a, str>) -> Cow<'a, str> {
    let mark = |is_cut: bool| if is_cut { CUT } else { "" };
    match range.len() {
        all if all == whole.len() => shown,
        0 => CUT.into(),
        _ => [mark(range.start > 0), &shown, mark(range.end < whole.len())].concat().into(),
    }
}

/// Puts cells on one line with commas between them. A cell that could pass for several cells or
/// several rows becomes a JSON string: CSV's own quoting would keep a line break, and with it a way
/// to forge a row.
pub fn join_cells(cells: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    // Room for most rows, so that they are not moved as they grow.
    let mut line = String::with_capacity(128);
    for (index, cell) in cells.into_iter().enumerate() {
        let cell = cell.as_ref();
        if index > 0 {
            line.push(',');
        }
        let is_plain = cell
            .bytes()
            .fold(true, |is_plain, byte| is_plain & (b' '..0x80).contains(&byte) & (byte != b','));
        if cell.starts_with('"') || !is_plain && cell.contains(|c| c == ',' || is_line_break(c)) {
            for c in serde_json::Value::from(cell).to_string().chars() {
                // JSON itself lets Unicode's own line breaks stand.
                if is_line_break(c) {
                    line.push_str(&format!("\\u{:04x}", u32::from(c)));
                } else {
                    line.push(c);
                }
            }
        } else {
            line.push_str(cell);
        }
    }
    line
}

/// `number` rounded to the 15 significant digits that spreadsheets show and compare.
pub fn to_spreadsheet_precision(number: f64) -> f64 {
    format!("{number:.14e}").parse().unwrap_or(number)
}
