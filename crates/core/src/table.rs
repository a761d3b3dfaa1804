//! A table of text cells.
//!
//! All cells lie end to end in one string. A table of a million rows is then three allocations and
//! not ten million, and takes little more memory than its file.

/// Named columns, and rows whose cells are text exactly as it was typed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Table {
    /// The rows above the header, each as its cells that hold something.
    pub title: Vec<Vec<String>>,
    /// The names of the columns in file order, each unique.
    pub columns: Vec<String>,
    text: String,
    cell_ends: Vec<u32>,
    rows: Vec<RowEntry>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct RowEntry {
    line: u32,
    cells_end: u32,
}

impl Table {
    /// The most bytes that a table's file may have, since offsets are 32 bits wide.
    pub const MAX_BYTES: u64 = u32::MAX as u64;

    /// Adds a row that starts on `line` of its file.
    pub fn push<'a>(&mut self, line: usize, cells: impl IntoIterator<Item = &'a str>) {
        for cell in cells {
            self.text.push_str(cell);
            self.cell_ends.push(self.text.len() as u32);
        }
        self.rows.push(RowEntry { line: line as u32, cells_end: self.cell_ends.len() as u32 });
    }

    /// The number of data rows.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there is no data row.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The row at `index`, from 0.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn row(&self, index: usize) -> Row<'_> {
        let entry = self.rows[index];
        let first = index.checked_sub(1).map_or(0, |before| self.rows[before].cells_end as usize);
        Row { table: self, first, end: entry.cells_end as usize, line: entry.line as usize }
    }

    /// The header as the model sees it.
    pub fn header(&self) -> String {
        join(self.columns.iter().map(String::as_str))
    }
}

/// One data row of a [`Table`].
#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    table: &'a Table,
    first: usize,
    end: usize,
    /// The line of the file that it starts on.
    pub line: usize,
}

impl<'a> Row<'a> {
    /// The cell in `column`, unless the row stops short of it.
    pub fn cell(self, column: usize) -> Option<&'a str> {
        let index = self.first + column;
        let ends = &self.table.cell_ends[..self.end];
        let end = *ends.get(index)? as usize;
        let start = index.checked_sub(1).map_or(0, |before| ends[before] as usize);
        Some(&self.table.text[start..end])
    }

    /// The cells in column order.
    pub fn cells(self) -> impl Iterator<Item = &'a str> {
        (0..).map_while(move |column| self.cell(column))
    }

    /// The row as the model sees it.
    pub fn text(self) -> String {
        join(self.cells())
    }
}

/// Whether a reader could take `c` for the end of a line.
pub fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Whether two names of a column differ only in letter case and separators, as `Order ID` and
/// `order_id` do.
pub fn is_same_column(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| !matches!(c, ' ' | '_' | '-')).flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}

/// Puts cells on one line with commas between them. A cell that could pass for several cells or
/// several rows becomes a JSON string: CSV's own quoting would keep a line break, and with it a way
/// to forge a row.
fn join<'a>(cells: impl Iterator<Item = &'a str>) -> String {
    let mut line = String::new();
    for (index, cell) in cells.enumerate() {
        if index > 0 {
            line.push(',');
        }
        if cell.starts_with('"') || cell.contains(|c| c == ',' || is_line_break(c)) {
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
