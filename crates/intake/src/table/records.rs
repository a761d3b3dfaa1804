//! Splits delimited text into records, strictly.
//!
//! The `csv` crate never fails: it reads an unclosed quote as one cell that swallows the rows after
//! it, and `a, "b,c"` as three cells. Both would be silent misreads, so this reader is our own, and
//! a property test holds it equal to that crate on well-formed files.

use std::borrow::Cow;

/// One record. A blank line is a record of one empty cell.
#[derive(Debug, Default, Clone)]
pub(crate) struct Record<'a> {
    pub(crate) line: usize,
    /// Later than `line` where a quoted cell holds a line break.
    pub(crate) last_line: usize,
    pub(crate) cells: Vec<Cow<'a, str>>,
}

impl Record<'_> {
    /// The cells that hold something.
    pub(super) fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|cell| &**cell).filter(|cell| !cell.is_empty())
    }

    pub(super) fn is_blank(&self) -> bool {
        self.filled().next().is_none()
    }

    /// The number of cells up to the last that holds something.
    pub(super) fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }
}

/// A quoted cell that does not end properly, by the line that it opens on.
#[derive(Debug, Clone, Copy)]
pub(super) enum BadQuote {
    Unclosed(usize),
    TextAfter(usize),
}

#[derive(Clone)]
pub(super) struct Records<'a> {
    rest: &'a str,
    separator: u8,
    line: usize,
}

impl<'a> Records<'a> {
    /// Reads `text`, which starts on `line` of its file.
    pub(super) fn new(text: &'a str, line: usize, separator: u8) -> Self {
        Self { rest: text, separator, line }
    }

    /// Fills `record` with the next one, and says whether there was one.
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
        (self.rest, self.line) = (&self.rest[line_end..], self.line + 1);
        Ok(true)
    }

    /// `text` without the spaces and tabs that pad a cell. A tab is not padding where it is the separator.
    fn skip_padding(&self, text: &'a str) -> &'a str {
        let is_padding = |byte: &u8| *byte == b' ' || (*byte == b'\t' && self.separator != b'\t');
        &text[text.bytes().take_while(is_padding).count()..]
    }

    fn cell_end(&self, text: &str) -> usize {
        memchr::memchr3(self.separator, b'\n', b'\r', text.as_bytes()).unwrap_or(text.len())
    }

    /// A cell without quotes. Spaces and tabs around it are padding: some banks add a tab to stop
    /// spreadsheets from rounding an id.
    fn bare(&mut self) -> Cow<'a, str> {
        let (cell, rest) = self.rest.split_at(self.cell_end(self.rest));
        self.rest = rest;
        // Hardly any cell has padding, and looking at two bytes is faster than decoding two characters.
        let is_padding = |byte: Option<&u8>| matches!(byte, Some(b' ' | b'\t'));
        if is_padding(cell.as_bytes().first()) || is_padding(cell.as_bytes().last()) {
            return cell.trim_matches([' ', '\t']).into();
        }
        cell.into()
    }

    /// A cell in quotes; `inside` starts after the opening one.
    fn quoted(&mut self, inside: &'a str) -> Result<Cow<'a, str>, BadQuote> {
        let mut end = 0;
        loop {
            end += inside[end..].find('"').ok_or(BadQuote::Unclosed(self.line))?;
            if !inside[end + 1..].starts_with('"') {
                break;
            }
            end += 2;
        }
        let (cell, rest) = (&inside[..end], self.skip_padding(&inside[end + 1..]));
        let breaks = cell.matches(['\n', '\r']).count() - cell.matches("\r\n").count();
        match (self.cell_end(rest), breaks) {
            (0, _) => {}
            // A quote that closes on its own line swallows no row: `"Dune" review` is as typed,
            // unless a separator inside it leaves the number of cells in doubt.
            (_, 0) if !cell.as_bytes().contains(&self.separator) => return Ok(self.bare()),
            _ => return Err(BadQuote::TextAfter(self.line)),
        }
        (self.rest, self.line) = (rest, self.line + breaks);
        Ok(if cell.contains('"') { cell.replace("\"\"", "\"").into() } else { cell.into() })
    }

    /// The next `count` records that are not blank, or as many as come before a bad quote.
    pub(super) fn sample(mut self, count: usize) -> Vec<Record<'a>> {
        let (mut sample, mut record) = (Vec::new(), Record::default());
        while sample.len() < count && self.read(&mut record).unwrap_or(false) {
            if !record.is_blank() {
                sample.push(record.clone());
            }
        }
        sample
    }
}
