//! Finds tables inside a text, such as Markdown or a tool's CSV output, and refines hits using
//! their column names.

use super::fields::{apply_verdicts, classify_by_label};
use super::label::{Label, is_sensitive_field_name};
use crate::kind::{Hit, Kind};

/// The maximum lengths of a header line and of a column name. Anything longer is prose.
const MAX_HEADER_BYTES: usize = 1000;
const MAX_NAME_BYTES: usize = 40;

/// The maximum number of digits in a column name, which allows for a year. A cell with more digits
/// is data.
const MAX_NAME_DIGITS: usize = 4;

/// Tracks the tables in a text, one line at a time.
#[derive(Default)]
pub struct TableTracker<'a> {
    /// The header of the table that the previous line belongs to.
    current: Option<Header<'a>>,
}

/// The header of a table inside a text.
struct Header<'a> {
    /// The header line and the line after it, which together show that a table starts.
    lines: [&'a str; 2],
    separator: char,
    /// The label of each column, or `None` if its name implies nothing about its cells.
    labels: Vec<Option<Label>>,
}

impl<'a> TableTracker<'a> {
    /// Advances past `line` and returns whether it is a table row. `next` is the line after it.
    pub fn advance(&mut self, line: &'a str, next: Option<&'a str>) -> bool {
        if self.current.as_ref().is_some_and(|header| line.contains(header.separator)) {
            return true;
        }
        self.current = next.and_then(|next| parse_header(line, next));
        false
    }

    /// Returns the current header, if any of its column names affects how cells are classified.
    fn informative_header(&self) -> Option<&Header<'a>> {
        self.current.as_ref().filter(|header| header.labels.iter().any(Option::is_some))
    }

    /// Returns the first two lines of the current table, if its column names affect how its cells
    /// are classified. Prepend them to a later part of the table to scan that part correctly.
    pub fn first_lines(&self) -> Option<[&'a str; 2]> {
        Some(self.informative_header()?.lines)
    }
}

/// Adds and removes `hits` in the tables of `text`, according to the column that each value is in.
pub(super) fn refine_by_column(text: &str, hits: &mut Vec<Hit>) {
    let mut verdicts = Vec::new();
    let mut tables = TableTracker::default();
    let mut lines = text.split('\n').peekable();
    while let Some(line) = lines.next() {
        if !tables.advance(line, lines.peek().copied()) {
            continue;
        }
        let Some(Header { separator, labels, .. }) = tables.informative_header() else { continue };
        if line.matches(*separator).count() + 1 != labels.len() {
            continue;
        }
        for (cell, label) in line.split(*separator).zip(labels) {
            let value = cell.trim().trim_matches(['"', '`']);
            if let Some(label) = label
                && !value.starts_with(['-', ':'])
                && let Some(verdict) = classify_by_label(value, label, std::iter::empty())
            {
                let start = value.as_ptr().addr() - text.as_ptr().addr();
                verdicts.push((start..start + value.len(), verdict));
            }
        }
    }
    apply_verdicts(verdicts, hits);
}

/// Parses `first` as a table header, if it looks like one and `next` has as many columns.
fn parse_header<'a>(first: &'a str, next: &'a str) -> Option<Header<'a>> {
    let line = first.trim_end_matches('\r');
    if line.len() > MAX_HEADER_BYTES || next.len() <= 2 {
        return None;
    }
    let separator =
        ['|', '\t', ';', ','].into_iter().find(|&separator| line.contains(separator))?;
    // Unlike CSV, code and prose have a space after a comma or end with a comma.
    let is_name = |name: &str| {
        name.len() <= MAX_NAME_BYTES
            && name.bytes().filter(u8::is_ascii_digit).count() <= MAX_NAME_DIGITS
            && !name.contains(['=', '{', ':'])
            && (separator == '|' || !name.starts_with(' '))
    };
    let is_table = line.split(separator).all(is_name)
        && (separator == '|' || !line.ends_with(separator))
        && line.matches(separator).count() == next.matches(separator).count();
    let label = |name| {
        let label = Label::before(name);
        (is_sensitive_field_name(name) || label.rules_out(&Kind::Card)).then_some(label)
    };
    is_table.then(|| Header {
        lines: [first, next],
        separator,
        labels: line.split(separator).map(label).collect(),
    })
}
