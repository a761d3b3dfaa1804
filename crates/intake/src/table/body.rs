//! Collects and classifies the rows below a header, for every format that has tables.
//!
//! `where` is used for access control, so it must know which rows may have cells in the wrong
//! columns. `stats` must know which rows are not data.

use cuecard_core::{Row, RowKind, Table, column_key};
use foldhash::{HashMap, HashSet};

use super::layout::{is_data_value, is_name_like, is_number_like};
use super::push_row;

/// The maximum number of rows in a footer.
const FOOTER_ROWS: usize = 30;

/// Words that data rows use in place of a missing number. They are never column names.
const MISSING_VALUE_WORDS: [&str; 14] = [
    "pending",
    "tbd",
    "tba",
    "tbc",
    "unknown",
    "draft",
    "cancelled",
    "missing",
    "-",
    "待定",
    "未知",
    "缺考",
    "暂无",
    "无",
];

/// A table whose rows are still being read.
pub(crate) struct Body {
    table: Table,
    header: Header,
    /// Set if the current rows follow a repeated header whose columns are in a different order. For
    /// each column of the first header, this gives the position of its cell in those rows.
    order: Option<Vec<usize>>,
    /// The number of cells, blank ones included, in the header that the current rows follow.
    header_cells: usize,
    shapes: Vec<Shape>,
    /// The rows that contain a column's name in a different column, keyed by the column where the
    /// name appears and the column that it names.
    moved_names: HashMap<(usize, usize), Vec<usize>>,
}

/// How a row was laid out in its file.
#[derive(Clone, Copy)]
pub(crate) struct RowLayout {
    /// The line that it starts on, or 0 where the format has no lines.
    pub(crate) line: usize,
    /// The number of its cells, blank ones included.
    pub(crate) cells: usize,
    /// Whether there is a blank line above it.
    pub(crate) follows_gap: bool,
}

#[derive(Clone, Copy)]
struct Shape {
    /// The row's cell count minus its header's cell count.
    surplus: i32,
    follows_gap: bool,
}

impl Body {
    /// Starts a table with the column `names`. `header_cells` is the header's cell count in the
    /// file.
    pub(crate) fn new(names: &[impl AsRef<str>], header_cells: usize) -> Self {
        let header = Header::new(names);
        Self {
            table: Table::default(),
            header,
            order: None,
            header_cells,
            shapes: Vec::new(),
            moved_names: HashMap::default(),
        }
    }

    /// Reserves capacity for the rows in `text`, to avoid copying as the table grows.
    pub(super) fn reserve(&mut self, text: &str) {
        // A row takes at least two bytes, and each of its cells at least one.
        let rows = memchr::memchr_iter(b'\n', text.as_bytes()).count().min(text.len() / 2);
        self.table.reserve(
            rows,
            rows.saturating_mul(self.header_cells).min(text.len()),
            text.len(),
        );
        self.shapes.reserve(rows);
    }

    /// Returns the number of rows so far.
    #[cfg(any(feature = "office", feature = "html", feature = "pdf"))]
    pub(crate) fn len(&self) -> usize {
        self.table.len()
    }

    /// Adds a row. If a repeated header reordered the columns, restores the original order.
    pub(crate) fn push(&mut self, cells: &[impl AsRef<str>], layout: RowLayout) {
        let mut names = Vec::new();
        for (column, cell) in cells.iter().enumerate() {
            if let Some(name) = self.header.position(cell.as_ref()) {
                names.push((column, name));
            }
        }
        let header_match =
            if names.len() > 1 { self.header.recognise(cells) } else { HeaderMatch::Data };
        if matches!(header_match, HeaderMatch::Data) {
            for (column, name) in names {
                let column = self.column_of(column);
                if column != name {
                    self.moved_names.entry((column, name)).or_default().push(self.table.len());
                }
            }
        }
        let kind = match header_match {
            HeaderMatch::Data => RowKind::Data,
            HeaderMatch::Similar => RowKind::OtherHeader,
            HeaderMatch::Same(order) => {
                self.order = if order.is_sorted() { None } else { Some(order) };
                self.header_cells = layout.cells;
                RowKind::RepeatedHeader
            }
        };
        match &self.order {
            None => push_row(&mut self.table, layout.line, cells),
            Some(order) => {
                let cell = |position: usize| cells.get(position).map_or("", AsRef::as_ref);
                let positions = order.iter().copied().chain(order.len()..cells.len());
                let reordered: Vec<_> = positions.map(cell).collect();
                push_row(&mut self.table, layout.line, &reordered);
            }
        }
        self.table.set_kind(self.table.len() - 1, kind);
        let surplus = layout.cells as i32 - self.header_cells as i32;
        self.shapes.push(Shape { surplus, follows_gap: layout.follows_gap });
    }

    /// Returns the table column for the cell at `position` in the most recently added row.
    pub(crate) fn column_of(&self, position: usize) -> usize {
        let moved =
            self.order.as_ref().and_then(|order| order.iter().position(|&at| at == position));
        moved.unwrap_or(position)
    }

    /// Classifies every row and returns the table. Cells may overflow past the last named column as
    /// far as column `spill_end`. Text beyond that is a note beside the table.
    pub(crate) fn finish(mut self, spill_end: usize) -> Table {
        let end = self.footer_start();
        for index in end..self.table.len() {
            self.table.set_kind(index, RowKind::Footer);
        }
        let is_data = |index: &usize| self.table.row(*index).kind() == RowKind::Data;
        let named = self.header.width;
        let has_text_in = |index: usize, from: usize, to: usize| {
            let row = self.table.row(index);
            (from..to).map_while(|column| row.cell(column)).any(|cell| !cell.trim().is_empty())
        };
        // Every row may end in a separator that the header lacks, or the other way round.
        let surpluses = || (0..end).filter(is_data).map(|index| self.shapes[index].surplus);
        let least = named as i32 - self.header_cells as i32;
        let expected_surplus = if surpluses().any(|surplus| surplus == 0) {
            0
        } else {
            surpluses().find(|&surplus| surplus >= least).unwrap_or(0)
        };
        let is_spilled = |index: usize| named > 0 && has_text_in(index, named, spill_end);
        let has_nameless_column = (0..end).filter(is_data).all(is_spilled);

        let reordered = self.reordered_headers(end);
        let kind_of = |index: usize| match self.shapes[index].surplus {
            1.. if has_text_in(index, self.header_cells, usize::MAX) => RowKind::TooManyCells,
            surplus if surplus < expected_surplus => RowKind::TooFewCells,
            surplus if surplus > expected_surplus => RowKind::ExtraBlankCells,
            _ if !has_nameless_column && is_spilled(index) => RowKind::UnnamedCell,
            _ if reordered.contains(&index) || self.is_renamed_header(index, end) => {
                RowKind::OtherHeader
            }
            _ => RowKind::Data,
        };
        let kinds = (0..end).filter(is_data).map(|index| (index, kind_of(index)));
        let unusual: Vec<_> = kinds.filter(|(_, kind)| *kind != RowKind::Data).collect();
        for (index, kind) in unusual {
            self.table.set_kind(index, kind);
        }
        self.table
    }

    /// Returns the rows before `end` that have a column's name in a different column, and no sign
    /// of being data. A word that differing rows have there is a value, like `customer` in a column
    /// of roles.
    fn reordered_headers(&self, end: usize) -> HashSet<usize> {
        let could_be_header = |&index: &usize| {
            let row = self.table.row(index);
            index + 1 < end && row.filled_cells().count() > 1 && !row.cells().any(is_data_value)
        };
        let are_headers = |rows: &&Vec<usize>| {
            let are_equal = |pair: &[usize]| {
                self.table.row(pair[0]).cells().eq(self.table.row(pair[1]).cells())
            };
            rows.iter().all(could_be_header) && rows.windows(2).all(are_equal)
        };
        self.moved_names.values().filter(are_headers).flatten().copied().collect()
    }

    /// Returns whether the row at `index` has only words, and is between rows that have digits.
    fn is_renamed_header(&self, index: usize, end: usize) -> bool {
        let row = self.table.row(index);
        if index == 0 || index + 1 == end || row.cells().any(has_digit) {
            return false;
        }
        let above = self.table.row(index - 1);
        let below = self.table.row(index + 1);
        let with_digits = |row: Row<'_>| row.cells().filter(|cell| has_digit(cell)).count();
        let is_heading = |cell: &str| is_name_like(cell) && cell.contains(char::is_alphabetic);
        // A blank line above the row, or a column name in it, is additional evidence of a header.
        let has_evidence = self.shapes[index].follows_gap
            || row.cells().any(|cell| self.header.position(cell).is_some());
        let needed = if has_evidence { 1 } else { 2 };
        let is_missing_value = |cell: &str| {
            MISSING_VALUE_WORDS.iter().any(|word| word.eq_ignore_ascii_case(cell.trim()))
        };
        let repeats = |other: Row<'_>| {
            row.cells().zip(other.cells()).any(|(cell, other)| !cell.is_empty() && cell == other)
        };
        with_digits(above) >= needed
            && with_digits(below) >= needed
            && !(row.cells().any(is_missing_value) || repeats(above) || repeats(below))
            && row.cells().take(self.header.width).all(is_heading)
    }

    /// Returns the index of the footer's first row, or the row count if there is no footer.
    fn footer_start(&self) -> usize {
        let rows = self.table.len();
        if self.header.width < 2 {
            return rows;
        }
        let starts_footer = |&start: &usize| {
            let last_record = self.table.row(start - 1);
            // Some exports have a blank line after every record, so that does not indicate a
            // footer.
            let is_set_off = self.shapes[start].follows_gap && !self.shapes[start - 1].follows_gap;
            last_record.filled_cells().count() > 1
                && (start..rows).all(|index| self.is_footer_row(index, last_record, is_set_off))
        };
        (rows.saturating_sub(FOOTER_ROWS).max(1)..rows).find(starts_footer).unwrap_or(rows)
    }

    fn is_footer_row(&self, index: usize, last_record: Row<'_>, is_set_off: bool) -> bool {
        let row = self.table.row(index);
        let filled = row.filled_cells().count();
        let opening = row.filled_cells().next().unwrap_or_default();
        let is_short = self.shapes[index].surplus < self.shapes[last_record.index].surplus;
        // The records start with a date or a number, and this row with words.
        let has_label = last_record.cell(0).is_some_and(is_number_like)
            && row.cell(0).is_some_and(|cell| cell.contains(char::is_alphabetic));
        // The commas of a sentence split it into cells.
        let is_prose = has_label
            && !row.cells().any(is_number_like)
            && (is_short || is_set_off && is_sentence(opening));
        let is_rule = filled == 1 && opening.len() > 4 && !opening.contains(char::is_alphanumeric);
        if is_prose || is_rule {
            true
        } else if is_set_off {
            let is_sparse = filled < last_record.filled_cells().count();
            filled == 1 && !is_number_like(opening)
                || has_label && is_sparse
                || is_short && opening.ends_with([':', '：'])
        } else {
            filled == 1 && (has_label || is_short && self.header.width > 2 && is_sentence(opening))
        }
    }
}

fn has_digit(cell: &str) -> bool {
    cell.bytes().any(|byte| byte.is_ascii_digit())
}

fn is_sentence(cell: &str) -> bool {
    cell.split_whitespace().count() > 2 || cell.chars().filter(|c| !c.is_ascii()).count() > 4
}

/// How closely a row matches the header.
enum HeaderMatch {
    Data,
    /// The row has several of the header's names.
    Similar,
    /// The row has exactly the header's names. This holds each column's position in the row.
    Same(Vec<usize>),
}

/// The names of a header, in a form that makes it quick to test every cell against them.
struct Header {
    /// The number of columns up to the last that has a name.
    width: usize,
    keys: Vec<String>,
    positions: HashMap<String, usize>,
    /// A fast pre-filter that rules out nearly every data cell. It is indexed by a name's first
    /// byte, and has one bit set for each name's last byte.
    endings: [u128; 129],
}

/// Returns the index and the bit that represent `text` in [`Header::endings`].
#[inline]
fn signature(text: &str) -> Option<(usize, u128)> {
    let bytes = text.as_bytes().trim_ascii();
    // Letters outside ASCII may change with their case.
    let fold = |byte: &u8| if byte.is_ascii() { byte.to_ascii_lowercase() } else { 0x80 };
    Some((fold(bytes.first()?).into(), 1 << (fold(bytes.last()?) % 128)))
}

impl Header {
    fn new(names: &[impl AsRef<str>]) -> Self {
        let names = names.iter().map(AsRef::as_ref);
        let width = names.clone().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let keys: Vec<String> = names.clone().take(width).map(column_key).collect();
        let mut header = Self { width, keys, positions: HashMap::default(), endings: [0; 129] };
        // Skip numeric names such as years, because they also appear in data.
        for (position, name) in
            names.enumerate().filter(|(_, name)| name.contains(char::is_alphabetic))
        {
            header.positions.entry(column_key(name)).or_insert(position);
            if let Some((first, last)) = signature(name) {
                header.endings[first] |= last;
            }
        }
        header
    }

    #[inline]
    fn position(&self, cell: &str) -> Option<usize> {
        let (first, last) = signature(cell)?;
        if self.endings[first] & last == 0 {
            return None;
        }
        self.look_up(cell)
    }

    #[cold]
    fn look_up(&self, cell: &str) -> Option<usize> {
        self.positions.get(&column_key(cell)).copied()
    }

    fn recognise(&self, cells: &[impl AsRef<str>]) -> HeaderMatch {
        let cells = cells.iter().map(AsRef::as_ref);
        let matches = || cells.clone().filter_map(|cell| self.position(cell));
        let mut keys: Vec<String> = cells.clone().map(column_key).collect();
        while keys.last().is_some_and(String::is_empty) {
            keys.pop();
        }
        if keys == self.keys {
            return HeaderMatch::Same((0..self.width).collect());
        }
        let found: HashMap<&String, usize> = keys.iter().zip(0..).collect();
        let order: Option<Vec<usize>> =
            self.keys.iter().map(|key| found.get(key).copied()).collect();
        let is_unique = found.len() == keys.len()
            && self.keys.iter().collect::<HashSet<_>>().len() == self.width;
        if let Some(order) = order
            && is_unique
            && keys.len() == self.width
        {
            return HeaderMatch::Same(order);
        }
        // In a file with no header, the first row is used as one, and later rows may repeat its
        // values.
        let shared = matches().collect::<HashSet<_>>().len();
        let is_headless = self.keys.iter().any(|key| is_data_value(key));
        let has_numbers = cells.clone().any(is_data_value);
        if shared >= 2 && shared * 2 >= self.width.min(keys.len()) && !is_headless && !has_numbers {
            HeaderMatch::Similar
        } else {
            HeaderMatch::Data
        }
    }
}
