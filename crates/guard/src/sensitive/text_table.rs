//! Tables inside a text, as in Markdown or a tool's CSV. There too the column decides.

use super::label::{Label, names_sensitive_data};
use super::named::{apply, judge};
use crate::kind::{Hit, Kind};

/// A longer line or cell is prose, and no header.
const HEADER_BYTES: usize = 1000;
const NAME_BYTES: usize = 40;

/// A name may hold a year. A cell with more digits is data.
const NAME_DIGITS: usize = 4;

pub(super) fn reconsider(text: &str, hits: &mut Vec<Hit>) {
    let mut verdicts = Vec::new();
    // The separator and each column's label, where that says anything.
    let mut table: Option<(char, Vec<Option<Label>>)> = None;
    let mut lines = text.split('\n').peekable();
    while let Some(line) = lines.next() {
        let Some((separator, labels)) =
            table.as_ref().filter(|(separator, _)| line.contains(*separator))
        else {
            table = lines.peek().and_then(|next| header(line, next));
            continue;
        };
        if labels.iter().all(Option::is_none)
            || line.matches(*separator).count() + 1 != labels.len()
        {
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
