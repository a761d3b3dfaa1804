//! A chunk as the guard must see it: a row cell by cell under its columns' names, and a part of something
//! longer together with what lies on each side of the cut.

use std::borrow::Cow;

use cuecard_core::{Item, Row, Source, join_cells, with_cut_marks};
use cuecard_guard::{CONTEXT, Channel, ScanInput, names_sensitive_data};

use super::context::in_context;
use super::{InputScanner, ScanResult};
use crate::index::Parsed;

/// The chunk at `index` of a source.
#[derive(Clone, Copy)]
pub(crate) struct ChunkRef<'a> {
    pub(crate) parsed: &'a Parsed,
    pub(crate) index: usize,
}

impl ChunkRef<'_> {
    /// Whether a column's name alone may make the cells of `source` sensitive.
    pub(crate) fn has_sensitive_columns(source: &Source) -> bool {
        source.tables().flat_map(|table| &table.columns).any(|name| names_sensitive_data(name))
    }

    /// The first `bytes` of its `text`, as they may be sent.
    pub(crate) fn sanitize<'t>(
        self,
        text: &'t str,
        bytes: usize,
        is_telling: bool,
        scanner: &InputScanner<'_>,
        scan_result: &mut ScanResult,
    ) -> Cow<'t, str> {
        let Item::Row(row) = self.parsed.source.item(self.index) else {
            let (whole, start) = in_context(self.parsed, self.index, text);
            let mut own = ScanResult::default();
            let sent = scanner.sanitize(&part_of(&whole, start, bytes), None, &mut own);
            scan_result.merge(own.shifted_back(start));
            return if sent == text[..bytes] {
                text[..bytes].into()
            } else {
                sent.into_owned().into()
            };
        };
        // Nearly every row holds nothing, and one scan of its line shows that.
        let mut line = ScanResult::default();
        scanner.sanitize(&document(text), None, &mut line);
        if line.is_empty() && !is_telling && !scanner.has_patterns() && !row.is_split() {
            return text.into();
        }
        let mut own = ScanResult::default();
        let sanitized = cells(row).map(|subject| {
            let column = scanner.redact(&document(subject.names[0]));
            with_cut_marks(
                subject.text,
                &subject.shown,
                scanner.sanitize(&subject, Some(&column), &mut own),
            )
        });
        let sent = join_cells(sanitized);
        // An order may run over several cells.
        let is_spread = !own.has_injection() && line.has_injection();
        let sent = if is_spread && !line.is_suspect {
            scanner.guard_context.locale.removed().to_owned()
        } else {
            sent
        };
        if is_spread {
            own.merge(line.injections_only());
        }
        scan_result.merge(own);
        sent.into()
    }

    /// `text`, which is all or one cell of it, with sensitive data masked.
    pub(crate) fn redact(self, text: &str, scanner: &InputScanner<'_>) -> String {
        match self.parsed.source.item(self.index) {
            Item::Row(row) if let Some(cell) = cells(row).find(|cell| cell.text == text) => {
                scanner.redact(&ScanInput { shown: 0..text.len(), ..cell }).into_owned()
            }
            Item::Row(row)
                if let Some((cell, _)) =
                    cells(row).zip(row.shown()).find(|(_, shown)| shown == text) =>
            {
                scanner.redact(&cell).into_owned()
            }
            item if item.text() == text => {
                let (whole, start) = in_context(self.parsed, self.index, text);
                scanner.redact(&part_of(&whole, start, text.len())).into_owned()
            }
            _ => scanner.redact(&document(text)).into_owned(),
        }
    }
}

/// So many `bytes` of `whole` from `start` on. All that stands before them is read too.
fn part_of(whole: &str, start: usize, bytes: usize) -> ScanInput<'_> {
    ScanInput { shown: start..start + bytes, context: start.max(CONTEXT), ..document(whole) }
}

fn document(text: &str) -> ScanInput<'_> {
    ScanInput::new(text, Channel::Document)
}

fn cells(row: Row<'_>) -> impl Iterator<Item = ScanInput<'_>> {
    row.shown_ranges().enumerate().map(move |(column, (cell, shown))| {
        let name = row.table().columns.get(column).map_or("", String::as_str);
        ScanInput { shown, names: [name, ""], row: Some(row), ..document(cell) }
    })
}
