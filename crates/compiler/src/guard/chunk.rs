//! Scans a chunk with the context that the guard needs. A row is scanned cell by cell with its
//! column names, and part of a longer text is scanned with the text on either side.

use std::borrow::Cow;

use cuecard_core::{Item, Row, Source, join_cells, with_omission_markers};
use cuecard_guard::{Channel, SCAN_CONTEXT_BYTES, ScanInput, is_sensitive_field_name};

use super::context::with_surrounding_text;
use super::{InputScanner, ScanResult};
use crate::index::IndexedSource;

/// The chunk at `index` of a source.
#[derive(Clone, Copy)]
pub(crate) struct ChunkRef<'a> {
    pub(crate) indexed: &'a IndexedSource,
    pub(crate) index: usize,
}

impl ChunkRef<'_> {
    /// Returns whether any column name in `source` marks its cells as sensitive.
    pub(crate) fn has_sensitive_columns(source: &Source) -> bool {
        source.tables().flat_map(|table| &table.columns).any(|name| is_sensitive_field_name(name))
    }

    /// Sanitizes the first `bytes` of the chunk's `text`.
    pub(crate) fn sanitize<'t>(
        self,
        text: &'t str,
        bytes: usize,
        has_sensitive_columns: bool,
        scanner: &InputScanner<'_>,
        scan_result: &mut ScanResult,
    ) -> Cow<'t, str> {
        let Item::Row(row) = self.indexed.source.item(self.index) else {
            let (whole, start) = with_surrounding_text(self.indexed, self.index, text);
            let mut chunk_result = ScanResult::default();
            let sent = scanner.sanitize(&part_of(&whole, start, bytes), None, &mut chunk_result);
            scan_result.merge(chunk_result.shifted_back(start));
            return if sent == text[..bytes] {
                text[..bytes].into()
            } else {
                sent.into_owned().into()
            };
        };
        // Most rows have no findings, which a single scan of the whole line confirms.
        let mut line_result = ScanResult::default();
        scanner.sanitize(&document(text), None, &mut line_result);
        if line_result.is_empty()
            && !has_sensitive_columns
            && !scanner.has_patterns()
            && !row.is_split()
&& !row.cells().take(row.cell_count().saturating_sub(1)).any(is_secret_name)
            // The line shows a line break as `\n`, which would hide a number that wraps in its cell.
            && !text.contains("\\n")
        {
            return text.into();
        }
        let mut chunk_result = ScanResult::default();
        let sanitized = cells(row).map(|scan_input| {
            let column = scanner.redact(&document(scan_input.names[0]));
            with_omission_markers(
                scan_input.text,
                &scan_input.shown,
                scanner.sanitize(&scan_input, Some(&column), &mut chunk_result),
            )
        });
        let sent = join_cells(sanitized);
        // An injected instruction may span several cells.
        let spans_cells = !chunk_result.has_injection() && line_result.has_injection();
        let sent = if spans_cells && !line_result.is_suspect {
            scanner.guard_context.locale.removed().to_owned()
        } else {
            sent
        };
        if spans_cells {
            chunk_result.merge(line_result.injections_only());
        }
        scan_result.merge(chunk_result);
        sent.into()
    }

    /// Masks the sensitive data in `text`, which is the whole chunk or one of its cells.
    pub(crate) fn redact(self, text: &str, scanner: &InputScanner<'_>) -> String {
        match self.indexed.source.item(self.index) {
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
                let (whole, start) = with_surrounding_text(self.indexed, self.index, text);
                scanner.redact(&part_of(&whole, start, text.len())).into_owned()
            }
            _ => scanner.redact(&document(text)).into_owned(),
        }
    }
}

/// Returns a scan input for `bytes` bytes of `whole` from `start`. Everything before them is
/// context.
fn part_of(whole: &str, start: usize, bytes: usize) -> ScanInput<'_> {
    ScanInput {
        shown: start..start + bytes,
        context: start.max(SCAN_CONTEXT_BYTES),
        ..document(whole)
    }
}

/// Returns whether `cell` may name a secret in the next cell, as `api_key` does in a table of settings.
fn is_secret_name(cell: &str) -> bool {
    (3..=40).contains(&cell.len())
        && cell.starts_with(char::is_alphabetic)
        && is_sensitive_field_name(cell)
}

fn document(text: &str) -> ScanInput<'_> {
    ScanInput::new(text, Channel::Document)
}

/// Returns a scan input for each cell of `row`, labeled with its column name.
fn cells(row: Row<'_>) -> impl Iterator<Item = ScanInput<'_>> {
    row.shown_ranges().enumerate().map(move |(column, (cell, shown))| {
        let name = row.table().columns.get(column).map_or("", String::as_str);
        ScanInput { shown, names: [name, ""], row: Some(row), ..document(cell) }
    })
}
