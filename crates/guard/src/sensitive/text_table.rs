//! Tables inside a text, as in Markdown or a tool's CSV. There too the column decides.

use super::label::{Label, names_sensitive_data};
use super::named::{apply, judge};
use crate::kind::{Hit, Kind};

/// A longer line or cell is prose, and no header.
const HEADER_BYTES: usize = 1000;
const NAME_BYTES: usize = 40;

/// A name may hold a year. A cell with more digits is data.
const NAME_DIGITS: usize = 4;

/// Follows the tables of a text line by line.
#[derive(Default)]
pub struct TextTables<'a> {
    /// The header of the table that the last line was in.
    open: Option<Header<'a>>,
}

struct Header<'a> {
    /// The header's line and the next one, which together show that a table starts.
    lines: [&'a str; 2],
    separator: char,
    /// Each column's label, where that says anything.
    labels: Vec<Option<Label>>,
}

impl<'a> TextTables<'a> {
    /// Moves past `line`, which `next` follows, and says whether it is a row of a table.
    pub fn pass(&mut self, line: &'a str, next: Option<&'a str>) -> bool {
        if self.open.as_ref().is_some_and(|header| line.contains(header.separator)) {
            return true;
        }
        self.open = next.and_then(|next| {
            let (separator, labels) = header(line, next)?;
            Some(Header { lines: [line, next], separator, labels })
        });
        false
    }

    fn telling_header(&self) -> Option<&Header<'a>> {
        self.open.as_ref().filter(|header| header.labels.iter().any(Option::is_some))
    }

    /// The first two lines of the table that the last line was in, if its columns say anything about their
    /// cells. A later part of the table is judged rightly with these in front of it.
    pub fn opening(&self) -> Option<[&'a str; 2]> {
        Some(self.telling_header()?.lines)
    }
}

pub(super) fn reconsider(text: &str, hits: &mut Vec<Hit>) {
    let mut verdicts = Vec::new();
    let mut tables = TextTables::default();
    let mut lines = text.split('\n').peekable();
    while let Some(line) = lines.next() {
        if !tables.pass(line, lines.peek().copied()) {
            continue;
        }
        let Some(Header { separator, labels, .. }) = tables.telling_header() else { continue };
        if line.matches(*separator).count() + 1 != labels.len() {
            continue;
        }
        for (cell, label) in line.split(*separator).zip(labels) {
            let value = cell.trim().trim_matches(['"', '`']);
            let start = value.as_ptr().addr() - text.as_ptr().addr();
            let verdict = label
                .as_ref()
                .filter(|_| !value.starts_with(['-', ':']))
                .and_then(|label| judge(value, label, std::iter::empty()));
            verdicts.extend(verdict.map(|verdict| (start..start + value.len(), verdict)));
        }
    }
    apply(verdicts, hits);
}

fn header(line: &str, next: &str) -> Option<(char, Vec<Option<Label>>)> {
    let line = Some(line.trim_end_matches('\r'))
        .filter(|line| line.len() <= HEADER_BYTES && next.len() > 2)?;
    let separator =
        ['|', '\t', ';', ','].into_iter().find(|&separator| line.contains(separator))?;
    // Code and prose have a space after a comma, or end on one.
    let is_name = |name: &str| {
        name.len() <= NAME_BYTES
            && name.bytes().filter(u8::is_ascii_digit).count() <= NAME_DIGITS
            && !name.contains(['=', '{', ':'])
            && (separator == '|' || !name.starts_with(' '))
    };
    let is_table = line.split(separator).all(is_name)
        && (separator == '|' || !line.ends_with(separator))
        && line.matches(separator).count() == next.matches(separator).count();
    let label = |name| {
        let label = Label::before(name);
        (names_sensitive_data(name) || label.denies(&Kind::Card)).then_some(label)
    };
    is_table.then(|| (separator, line.split(separator).map(label).collect()))
}
