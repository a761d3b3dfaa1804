//! Formats the chunks of one source for the model.
//!
//! ```text
//! <data document="orders.csv">
//! order_id,customer,amount
//! [orders.csv#row:1742] A-1742,C-0417,89.90
//! </data>
//! (1 of 300 rows shown; do not count or total them.)
//! ```

use std::cell::OnceCell;
use std::sync::Arc;

use cuecard_core::{
    Item, Locator, OMISSION_MARKER, PreparedImage, Role, SourceBlock, is_line_break,
};
use cuecard_guard::{Channel, ScanInput};

use crate::guard::{BudgetContext, ChunkRef, InputScanner, ScanResult};
use crate::index::FilteredSource;
use crate::ir::{ChunkKind, Delimiter, Delimiting, Reason, Statistics, Summary, escape_name};
use crate::shorten::{longest_prefix, shrink_until_it_fits};

/// If a text contains a delimiter tag itself, the tags around it get a 16-digit hash. This is the most tokens
/// that the hash adds to a pair of tags, and they count towards that text.
const HASHED_TAG_TOKENS: usize = 36;

/// A chunk in the form in which it is sent.
pub(super) struct FormattedChunk {
    pub(super) content: ChunkContent,
    pub(super) tokens: usize,
    pub(super) truncation: Option<Reason>,
    pub(super) scan_result: ScanResult,
}

/// What a chunk adds to the request.
pub(super) enum ChunkContent {
    /// The chunk's label and text.
    Text(String),
    /// An image. It is only resized and encoded once it is certain to be sent.
    Image { label: String, size: (u32, u32), prepared: Option<PreparedImage> },
    /// The messages that the section's per-record template, `each`, has rendered.
    Turns(Vec<(Role, String)>, Delimiting),
}

/// Sanitizes, labels and counts the chunks of one source.
pub(super) struct SourceFormatter<'a> {
    context: BudgetContext<'a>,
    pub(super) scanner: InputScanner<'a>,
    pub(super) filtered: &'a FilteredSource,
    pub(super) chunk_kind: ChunkKind,
    is_delimited: bool,
    /// Whether the model is told about omitted chunks and unreadable pages.
    has_notes: bool,
    /// The number of this source's chunks that have been added.
    pub(super) included: usize,
    /// Counted when a chunk of the source is first considered for the request.
    tokens: OnceCell<FramingTokens>,
    /// The source's sanitized name, and the findings in it.
    name: OnceCell<(String, ScanResult)>,
    has_sensitive_columns: OnceCell<bool>,
}

/// The token counts of the text that surrounds a source's chunks.
#[derive(Clone, Copy)]
struct FramingTokens {
    delimiters: usize,
    /// The notes when only some chunks are sent.
    partial_notes: usize,
    /// The notes when every chunk is sent.
    complete_notes: usize,
}

impl<'a> SourceFormatter<'a> {
    pub(super) fn new(
        filtered: &'a FilteredSource,
        context: BudgetContext<'a>,
        scanner: InputScanner<'a>,
        is_delimited: bool,
        has_notes: bool,
    ) -> Self {
        let source = filtered.source();
        let is_row = |&chunk: &u32| match source.item(chunk as usize) {
            Item::Json(value) => value.is_record,
            Item::Row(row) => !row.is_continued() && row.kind().is_record(),
            _ => false,
        };
        let is_data =
            |block: &SourceBlock| matches!(block, SourceBlock::Table(_) | SourceBlock::Json(_));
        let chunk_kind = match source.blocks() {
            [SourceBlock::Table(table)]
                if table.len() == table.chunks() && table.has_only_records() =>
            {
                ChunkKind::Rows
            }
            blocks if !blocks.iter().any(is_data) => ChunkKind::Prose,
            _ if filtered.eligible.iter().all(is_row) => ChunkKind::Rows,
            _ => ChunkKind::Values,
        };
        Self {
            context,
            scanner,
            filtered,
            chunk_kind,
            is_delimited,
            has_notes,
            included: 0,
            tokens: OnceCell::new(),
            name: OnceCell::new(),
            has_sensitive_columns: OnceCell::new(),
        }
    }

    /// Returns the number of chunks that match the section's `where` filter.
    pub(super) fn eligible(&self) -> usize {
        self.filtered.eligible.len()
    }

    fn framing_tokens(&self) -> FramingTokens {
        *self.tokens.get_or_init(|| {
            let delimiter = self
                .delimiter("")
                .map(|delimiter| format!("{}\n{}\n\n", delimiter.open, delimiter.close));
            // Use the largest counts, so that the notes have the maximum number of digits.
            let note_tokens = |shown| self.context.counter.text(&self.notes(shown).join("\n"));
            FramingTokens {
                delimiters: self.context.counter.text(&delimiter.unwrap_or_default()),
                partial_notes: note_tokens(self.eligible() - 1),
                complete_notes: note_tokens(self.eligible()),
            }
        })
    }

    pub(super) fn delimiter_tokens(&self) -> usize {
        self.framing_tokens().delimiters
    }

    /// Returns the tokens of the source's notes when `shown` chunks are sent.
    pub(super) fn note_tokens(&self, shown: usize) -> usize {
        if shown == 0 {
            0
        } else if shown < self.eligible() {
            self.framing_tokens().partial_notes
        } else {
            self.framing_tokens().complete_notes
        }
    }

    /// Returns the notes that tell the model about omitted chunks and unreadable pages.
    pub(super) fn notes(&self, shown: usize) -> Vec<String> {
        if !self.has_notes {
            return Vec::new();
        }
        let locale = self.context.locale;
        let unread = self.filtered.source().unread_pages.len();
        let partial = (shown < self.eligible())
            .then(|| locale.partial_source(self.chunk_kind, shown, self.eligible()));
        let notes = partial.into_iter().chain((unread > 0).then(|| locale.unread_pages(unread)));
        notes.collect()
    }

    fn sanitize(&self, text: &str, field: &str, scan_result: &mut ScanResult) -> String {
        let is_name = matches!(field, "name" | "locator");
        let scan_input = ScanInput { is_name, ..ScanInput::new(text, Channel::Document) };
        self.scanner.sanitize(&scan_input, Some(field), scan_result).into_owned()
    }

    /// Returns the source's sanitized name and the findings in it. The first call scans it.
    pub(super) fn name(&self) -> &(String, ScanResult) {
        self.name.get_or_init(|| {
            let mut scan_result = ScanResult::default();
            (self.sanitize(&self.filtered.source().name, "name", &mut scan_result), scan_result)
        })
    }

    /// Returns the label that precedes a chunk: its citation, its headings, and a warning if it
    /// contains a suspected prompt injection.
    fn label(
        &self,
        locator: &Locator,
        headings: &[Arc<str>],
        scan_result: &mut ScanResult,
    ) -> String {
        let (name, name_result) = self.name();
        let mut location = locator.to_string();
        if locator.contains_source_text() {
            location = self.sanitize(&location, "locator", scan_result);
        }
        // Sheet names, and chunk positions from an external retriever, can contain anything, like file names. Escape only
        // when necessary, so that a JSON path keeps its quotes.
        let location = if location.contains(|c| c == '<' || is_line_break(c)) {
            escape_name(&location)
        } else {
            location.as_str().into()
        };
        let mut label = format!("[{}#{location}]", escape_name(name));
        if !headings.is_empty() {
            label.extend([" ", &self.sanitize(&headings.join(" > "), "headings", scan_result)]);
        }
        scan_result.is_suspect |= name_result.is_suspect;
        if scan_result.is_suspect && self.is_delimited {
            label.extend([" ", &self.context.locale.suspect_note()]);
        }
        label
    }

    /// Formats the whole chunk. Returns `None` if it exceeds `limit` tokens. An image is sent at
    /// `size`.
    pub(super) fn whole(
        &self,
        chunk: u32,
        size: Option<(u32, u32)>,
        limit: usize,
    ) -> Option<FormattedChunk> {
        let item = self.filtered.source().item(chunk as usize);
        let Item::Image(_) = item else {
            let text = item.text();
            if !self.context.could_fit(&text, limit) {
                return None;
            }
            return self.format_prefix(chunk, &text, text.len(), limit);
        };
        let size = size?;
        let mut scan_result = ScanResult::default();
        let image_tokens = self.context.counter.image(size.0, size.1);
        let label = self.label(&item.locator(), &[], &mut scan_result) + "\n";
        let (label, tokens) =
            self.escape_and_count(&label, limit.checked_sub(image_tokens)?, &mut scan_result)?;
        Some(FormattedChunk {
            content: ChunkContent::Image { label, size, prepared: None },
            tokens: tokens + image_tokens,
            truncation: None,
            scan_result,
        })
    }

    /// Formats as much of the chunk as fits in `limit` tokens. Only prose and code are truncated,
    /// because part of a row or record would show wrong values.
    pub(super) fn truncated(
        &self,
        chunk: u32,
        limit: usize,
        reason: Reason,
    ) -> Option<FormattedChunk> {
        let item = self.filtered.source().item(chunk as usize);
        if !matches!(item, Item::Passage(_) | Item::Excerpt(_)) {
            return None;
        }
        let text = item.text();
        let label = self.label(&item.locator(), item.headings(), &mut ScanResult::default());
        shrink_until_it_fits(|spare_tokens| {
            let target = limit.checked_sub(spare_tokens)?;
            let fits = |bytes| {
                self.escape_and_count(
                    &format!("{label}\n{}{OMISSION_MARKER}\n", &text[..bytes]),
                    target,
                    &mut ScanResult::default(),
                )
                .is_some()
            };
            let line =
                self.format_prefix(chunk, &text, longest_prefix(&text, fits)?, usize::MAX)?;
            let excess = line.tokens.saturating_sub(limit);
            Some((FormattedChunk { truncation: Some(reason), ..line }, excess))
        })
    }

    /// Formats the first `bytes` of the chunk's `text` with its label.
    fn format_prefix(
        &self,
        chunk: u32,
        text: &str,
        bytes: usize,
        limit: usize,
    ) -> Option<FormattedChunk> {
        let source = self.filtered.source();
        let index = chunk as usize;
        let mut scan_result = ScanResult::default();
        let has_sensitive_columns =
            *self.has_sensitive_columns.get_or_init(|| ChunkRef::has_sensitive_columns(source));
        let sent = ChunkRef { indexed: &self.filtered.indexed, index }.sanitize(
            text,
            bytes,
            has_sensitive_columns,
            &self.scanner,
            &mut scan_result,
        );
        let text = match source.item(index) {
            item @ (Item::Row(_) | Item::Json(_)) => {
                format!("{} {sent}\n", self.label(&item.locator(), &[], &mut scan_result))
            }
            item if bytes < text.len() => format!(
                "{}\n{sent}{OMISSION_MARKER}\n",
                self.label(&item.locator(), item.headings(), &mut scan_result)
            ),
            item => format!(
                "{}\n{}\n",
                self.label(&item.locator(), item.headings(), &mut scan_result),
                sent.trim_end_matches('\n')
            ),
        };
        let (text, tokens) = self.escape_and_count(&text, limit, &mut scan_result)?;
        Some(FormattedChunk {
            content: ChunkContent::Text(text),
            tokens,
            truncation: None,
            scan_result,
        })
    }

    /// Escapes the control tokens in `text` and counts it. Returns `None` if it exceeds `limit`.
    /// A suspected prompt injection gets its own delimiters if its source has none.
    fn escape_and_count(
        &self,
        text: &str,
        limit: usize,
        scan_result: &mut ScanResult,
    ) -> Option<(String, usize)> {
        let mut text =
            self.context.escaper.escape(text, &mut scan_result.escaped_tokens).into_owned();
        if scan_result.is_suspect && !self.is_delimited {
            let name = self.context.escaper.escape(&self.name().0, &mut 0);
            text = Delimiter::suspect(
                "document",
                &name,
                text.trim_end_matches('\n'),
                self.context.locale,
            ) + "\n";
        }
        let extra =
            if self.is_delimited && Delimiter::occurs_in(&text) { HASHED_TAG_TOKENS } else { 0 };
        let tokens = extra + self.context.counter.text_within(&text, limit.checked_sub(extra)?)?;
        Some((text, tokens))
    }

    /// Returns the location, title and header of the block at `position`, with their token count.
    /// They are empty unless the block is a table.
    pub(super) fn table_header(
        &self,
        position: usize,
        limit: usize,
        scan_result: &mut ScanResult,
    ) -> Option<(String, usize)> {
        let SourceBlock::Table(table) = &self.filtered.source().blocks()[position] else {
            return Some(Default::default());
        };
        let title = table
            .title
            .iter()
            .filter(|cells| !self.filtered.hides_title_line(cells))
            .map(|cells| cells.join(", "));
        let lines: String = title.chain([table.header()]).map(|line| line + "\n").collect();
        if !self.context.could_fit(&lines, limit) {
            return None;
        }
        let lines = self.sanitize(&lines, "header", scan_result);
        let above = match &table.locator {
            Some(location) => self.label(location, &table.headings, scan_result) + "\n",
            None if scan_result.is_suspect && self.is_delimited => {
                self.context.locale.suspect_note() + "\n"
            }
            None => String::new(),
        };
        self.escape_and_count(&(above + &lines), limit, scan_result)
    }

    /// Returns the tags to put around `content`, or `None` if the source is not delimited.
    pub(super) fn delimiter(&self, content: &str) -> Option<Delimiter> {
        let name = self.context.escaper.escape(&self.name().0, &mut 0);
        self.is_delimited.then(|| Delimiter::new("document", &name, content))
    }

    /// Formats the statistics of one table, in their own delimiters.
    pub(super) fn statistics(
        &self,
        statistics: &Statistics,
        scan_result: &mut ScanResult,
    ) -> String {
        // The minimum and maximum are cell values. If either would be masked, omit the sum too,
        // since it could reveal the value.
        let mut shown = statistics.clone();
        for (name, Summary { sum, extremes, .. }) in &mut shown.columns {
            let is_masked = |value: &String| {
                self.scanner.redact(&ScanInput {
                    names: [name, ""],
                    ..ScanInput::new(value, Channel::Document)
                }) != *value
            };
            if extremes
                .take_if(|(least, greatest)| is_masked(least) || is_masked(greatest))
                .is_some()
            {
                *sum = None;
            }
        }
        let figures = self.sanitize(&self.context.locale.statistics(&shown), "", scan_result);
        let text = format!("{} {figures}", self.label(&statistics.locator, &[], scan_result));
        let text = self.context.escaper.escape(&text, &mut scan_result.escaped_tokens);
        self.delimiter(&text).map_or_else(
            || text.to_string(),
            |delimiter| format!("{}\n{text}\n{}", delimiter.open, delimiter.close),
        )
    }
}
