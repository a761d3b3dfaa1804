//! Splits delimited text into records, strictly.
//!
//! The `csv` crate never reports an error. It reads an unclosed quote as one cell that includes all
//! later rows, and `a, "b,c"` as three cells. This parser exists to avoid those silent errors, and
//! a property test checks that it matches `csv` on well-formed files.

use std::borrow::Cow;

/// One record. A blank line is a record of one empty cell.
#[derive(Debug, Default, Clone)]
pub(crate) struct Record<'a> {
    pub(crate) line: usize,
    /// The record's last line, which is after `line` if a quoted cell contains a line break.
    pub(crate) last_line: usize,
    pub(crate) cells: Vec<Cow<'a, str>>,
}

impl Record<'_> {
    /// Returns the non-empty cells.
    pub(super) fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|cell| &**cell).filter(|cell| !cell.is_empty())
    }

    pub(super) fn is_blank(&self) -> bool {
        self.filled().next().is_none()
    }

    /// Returns the number of cells up to and including the last non-empty one.
    pub(super) fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }
}

/// A quoted cell that is not closed correctly, with the line on which it starts.
#[derive(Debug, Clone, Copy)]
pub(super) enum BadQuote {
    Unclosed(usize),
    TextAfter(usize),
}

#[derive(Clone)]
pub(crate) struct Records<'a> {
    /// The text that has not been read.
    pub(crate) rest: &'a str,
    pub(crate) separator: u8,
    /// The line on which `rest` starts.
    pub(crate) line: usize,
}

impl<'a> Records<'a> {
    /// Reads `text`, which starts on `line` of its file.
    pub(crate) fn new(text: &'a str, line: usize, separator: u8) -> Self {
        Self { rest: text, separator, line }
    }

    /// Reads the next record into `record`, and returns whether there was one.
    pub(super) fn read(&mut self, record: &mut Record<'a>) -> Result<bool, BadQuote> {
        record.line = self.line;
        record.cells.clear();
        if self.rest.is_empty() {
            return Ok(false);
        }
        loop {
            record.cells.push(match self.skip_padding(self.rest).strip_prefix('"') {
                Some(inside) => self.quoted(inside)?,
                None => self.bare(),
            });
            if self.rest.as_bytes().first() != Some(&self.separator) {
                break;
            }
            self.rest = &self.rest[1..];
        }
        record.last_line = self.line;
        let line_end = if self.rest.starts_with("\r\n") { 2 } else { self.rest.len().min(1) };
        self.rest = &self.rest[line_end..];
        self.line += 1;
        Ok(true)
    }

    /// Advances to the end, or to the start of a record whose quote is still open there. Returns whether it passed any
    /// record that is not blank.
    pub(crate) fn skip_complete(&mut self) -> bool {
        let mut record = Record::default();
        let mut has_rows = false;
        loop {
            let before = self.clone();
            match self.read(&mut record) {
                Ok(true) => has_rows |= !record.is_blank(),
                Ok(false) => return has_rows,
                Err(BadQuote::Unclosed(_)) => {
                    *self = before;
                    return has_rows;
                }
                // Reading these rows reports the error.
                Err(BadQuote::TextAfter(_)) => {
                    self.rest = "";
                    return true;
                }
            }
        }
    }

    /// Advances past the record that starts on `line`, and returns its text.
    pub(crate) fn text_of_record_at(&mut self, line: usize) -> &'a str {
        let mut record = Record::default();
        loop {
            let start = self.rest;
            if !self.read(&mut record).unwrap_or(false) || record.line >= line {
                return &start[..start.len() - self.rest.len()];
            }
        }
    }

    /// Removes leading spaces and tabs from `text`. Tabs are kept if they are the separator.
    fn skip_padding(&self, text: &'a str) -> &'a str {
        let is_padding = |byte: &u8| *byte == b' ' || (*byte == b'\t' && self.separator != b'\t');
        &text[text.bytes().take_while(is_padding).count()..]
    }

    fn cell_end(&self, text: &str) -> usize {
        memchr::memchr3(self.separator, b'\n', b'\r', text.as_bytes()).unwrap_or(text.len())
    }

    /// Reads an unquoted cell and trims spaces and tabs from it. Some banks add a tab to stop
    /// spreadsheets from rounding an ID.
    fn bare(&mut self) -> Cow<'a, str> {
        let (cell, rest) = self.rest.split_at(self.cell_end(self.rest));
        self.rest = rest;
        // Hardly any cell has padding, and looking at two bytes is faster than decoding two
        // characters.
        let is_padding = |byte: Option<&u8>| matches!(byte, Some(b' ' | b'\t'));
        if is_padding(cell.as_bytes().first()) || is_padding(cell.as_bytes().last()) {
            return cell.trim_matches([' ', '\t']).into();
        }
        cell.into()
    }

    /// Reads a quoted cell. `inside` starts after the opening quote.
    fn quoted(&mut self, inside: &'a str) -> Result<Cow<'a, str>, BadQuote> {
        let mut end = 0;
        let mut has_escaped_quote = false;
        loop {
            end += memchr::memchr(b'"', &inside.as_bytes()[end..])
                .ok_or(BadQuote::Unclosed(self.line))?;
            if !inside[end + 1..].starts_with('"') {
                break;
            }
            has_escaped_quote = true;
            end += 2;
        }
        let cell = &inside[..end];
        let rest = self.skip_padding(&inside[end + 1..]);
        // The carriage return of a CRLF is not a line break of its own.
        let line_ends = memchr::memchr2_iter(b'\n', b'\r', cell.as_bytes());
        let breaks = line_ends.filter(|&at| !cell[at..].starts_with("\r\n")).count();
        match (self.cell_end(rest), breaks) {
            (0, _) => {}
            // A quote that closes on the same line cannot consume other rows, so `"Dune" review` is
            // kept as written, unless a separator inside the quotes makes the cell count ambiguous.
            (_, 0) if !cell.as_bytes().contains(&self.separator) => return Ok(self.bare()),
            _ => return Err(BadQuote::TextAfter(self.line)),
        }
        self.rest = rest;
        self.line += breaks;
        Ok(if has_escaped_quote { cell.replace("\"\"", "\"").into() } else { cell.into() })
    }

    /// Returns the next `count` non-blank records, stopping early at a bad quote.
    pub(super) fn sample(mut self, count: usize) -> Vec<Record<'a>> {
        let mut sample = Vec::new();
        let mut record = Record::default();
        while sample.len() < count && self.read(&mut record).unwrap_or(false) {
            if !record.is_blank() {
                sample.push(record.clone());
            }
        }
        sample
    }
}
