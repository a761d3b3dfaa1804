//! How one source's chunks are shown to the model.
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

use cuecard_core::{Block, CUT, Item, Locator, Picture, Role, is_line_break};
use cuecard_guard::{Channel, ScanInput};

use crate::guard::{BudgetContext, ChunkRef, InputScanner, ScanResult};
use crate::index::FilteredSource;
use crate::ir::{Delimiter, Delimiting, Reason, Statistics, Summary, Unit, escape_name};
use crate::shorten::{longest_prefix, with_slack};

/// The most that a hash of 16 digits adds to two markers, which is paid by a text that needs one.
const HASHED_MARKERS: usize = 36;

/// A chunk as it is sent.
pub(super) struct FormattedChunk {
    pub(super) content: ChunkContent,
    pub(super) tokens: usize,
    pub(super) cut: Option<Reason>,
    pub(super) scan_result: ScanResult,
}

pub(super) enum ChunkContent {
    Text(String),
    /// Its pixels are made only once it is sure to be sent.
    Image {
        label: String,
        size: (u32, u32),
        picture: Option<Picture>,
    },
    /// What `each` made of it.
    Turns(Vec<(Role, String)>, Delimiting),
}

pub(super) struct SourceFormatter<'a> {
    context: BudgetContext<'a>,
    pub(super) scanner: InputScanner<'a>,
    pub(super) filtered: &'a FilteredSource,
    pub(super) unit: Unit,
    is_delimited: bool,
    has_notes: bool,
    /// How many of its chunks are taken.
    pub(super) included: usize,
    /// Of its fence, and of its notes when it is sent in part and whole. Counted when it is first tried.
    tokens: OnceCell<[usize; 3]>,
    /// Its name as it may be sent, and what was found in that.
    name: OnceCell<(String, ScanResult)>,
    has_sensitive_columns: OnceCell<bool>,
}

impl<'a> SourceFormatter<'a> {
    pub(super) fn new(
        filtered: &'a FilteredSource,
        (context, scanner): (BudgetContext<'a>, InputScanner<'a>),
        is_delimited: bool,
        has_notes: bool,
    ) -> Self {
        let source = filtered.source();
        let is_row = |&chunk: &u32| match source.item(chunk as usize) {
            Item::Json(value) => value.is_record,
            Item::Row(row) => !row.is_continued() && row.kind().is_record(),
            _ => false,
        };
        let is_figures = |block: &Block| matches!(block, Block::Table(_) | Block::Json(_));
        let unit = match source.blocks() {
            [Block::Table(table)] if table.len() == table.chunks() && table.has_only_records() => {
                Unit::Rows
            }
            blocks if !blocks.iter().any(is_figures) => Unit::Prose,
            _ if filtered.eligible.iter().all(is_row) => Unit::Rows,
            _ => Unit::Values,
        };
        let (tokens, name, has_sensitive_columns) = Default::default();
        Self {
            context,
            scanner,
            filtered,
            unit,
            is_delimited,
            has_notes,
            included: 0,
            tokens,
            name,
            has_sensitive_columns,
        }
    }

    pub(super) fn eligible(&self) -> usize {
        self.filtered.eligible.len()
    }

    fn counts(&self) -> [usize; 3] {
        *self.tokens.get_or_init(|| {
            let delimiter = self
                .delimiter("")
                .map(|delimiter| format!("{}\n{}\n\n", delimiter.open, delimiter.close));
            // As many digits as any count has.
            let notes =
                [self.eligible() - 1, self.eligible()].map(|shown| self.notes(shown).join("\n"));
            [&delimiter.unwrap_or_default(), &notes[0], &notes[1]]
                .map(|text| self.context.counter.text(text))
        })
    }

    pub(super) fn delimiter_tokens(&self) -> usize {
        self.counts()[0]
    }

    /// The tokens of its notes when `shown` chunks are sent.
    pub(super) fn note_tokens(&self, shown: usize) -> usize {
        if shown == 0 { 0 } else { self.counts()[if shown < self.eligible() { 1 } else { 2 }] }
    }

    /// What the model is told of the chunks and pages that it does not see.
    pub(super) fn notes(&self, shown: usize) -> Vec<String> {
        let (locale, unread) = (self.context.locale, self.filtered.source().unread_pages.len());
        let partial = (shown < self.eligible())
            .then(|| locale.partial_source(self.unit, shown, self.eligible()));
        let notes = partial.into_iter().chain((unread > 0).then(|| locale.unread_pages(unread)));
        notes.filter(|_| self.has_notes).collect()
    }

    fn sanitize(&self, text: &str, field: &str, scan_result: &mut ScanResult) -> String {
        let is_name = matches!(field, "name" | "locator");
        let subject = ScanInput { is_name, ..ScanInput::new(text, Channel::Document) };
        self.scanner.sanitize(&subject, Some(field), scan_result).into_owned()
    }

    pub(super) fn name(&self) -> &(String, ScanResult) {
        self.name.get_or_init(|| {
            let mut scan_result = ScanResult::default();
            (self.sanitize(&self.filtered.source().name, "name", &mut scan_result), scan_result)
        })
    }

    /// What stands before a piece: its citation, its headings and, if `scan_result` show an attack, a warning.
    fn label(
        &self,
        locator: &Locator,
        headings: &[Arc<str>],
        scan_result: &mut ScanResult,
    ) -> String {
        let ((name, in_name), mut place) = (self.name(), locator.to_string());
        if locator.has_words() {
            place = self.sanitize(&place, "locator", scan_result);
        }
        // A sheet's name and a retriever's locator are as free as a file's name, but a path keeps its quotes.
        let place = if place.contains(|c| c == '<' || is_line_break(c)) {
            escape_name(&place)
        } else {
            place.as_str().into()
        };
        let mut label = format!("[{}#{place}]", escape_name(name));
        if !headings.is_empty() {
            label.extend([" ", &self.sanitize(&headings.join(" > "), "headings", scan_result)]);
        }
        scan_result.is_suspect |= in_name.is_suspect;
        if scan_result.is_suspect && self.is_delimited {
            label.extend([" ", &self.context.locale.suspect_note()]);
        }
        label
    }

    /// The chunk as it would be sent, if that is within `limit` tokens. An image is sent at `size`.
    pub(super) fn whole(
        &self,
        chunk: u32,
        size: Option<(u32, u32)>,
        limit: usize,
    ) -> Option<FormattedChunk> {
        let item = self.filtered.source().item(chunk as usize);
        let Item::Image(_) = item else {
            let text = Some(item.text()).filter(|text| self.context.could_fit(text, limit))?;
            return self.line(chunk, &text, text.len(), limit);
        };
        let (size, mut scan_result) = (size?, ScanResult::default());
        let picture = self.context.counter.image(size.0, size.1);
        let label = self.label(&Locator::Image, &[], &mut scan_result) + "\n";
        let (label, tokens) =
            self.measure(&label, limit.checked_sub(picture)?, &mut scan_result)?;
        Some(FormattedChunk {
            content: ChunkContent::Image { label, size, picture: None },
            tokens: tokens + picture,
            cut: None,
            scan_result,
        })
    }

    /// As much of the chunk as is within `limit` tokens. Only prose and code are cut: half a row or
    /// half a record would show wrong values.
    pub(super) fn truncated(
        &self,
        chunk: u32,
        limit: usize,
        reason: Reason,
    ) -> Option<FormattedChunk> {
        let item = Some(self.filtered.source().item(chunk as usize))
            .filter(|item| matches!(item, Item::Passage(_) | Item::Excerpt(_)))?;
        let (text, label) =
            (item.text(), self.label(&item.locator(), item.headings(), &mut ScanResult::default()));
        with_slack(|slack| {
            let aim = limit.checked_sub(slack)?;
            let fits = |bytes| {
                self.measure(
                    &format!("{label}\n{}{CUT}\n", &text[..bytes]),
                    aim,
                    &mut ScanResult::default(),
                )
                .is_some()
            };
            let line = self.line(chunk, &text, longest_prefix(&text, fits)?, usize::MAX)?;
            let excess = line.tokens.saturating_sub(limit);
            Some((FormattedChunk { cut: Some(reason), ..line }, excess))
        })
    }

    /// The first `bytes` of the chunk's `text` under its label.
    fn line(&self, chunk: u32, text: &str, bytes: usize, limit: usize) -> Option<FormattedChunk> {
        let (source, index, mut scan_result) =
            (self.filtered.source(), chunk as usize, ScanResult::default());
        let is_telling =
            *self.has_sensitive_columns.get_or_init(|| ChunkRef::has_sensitive_columns(source));
        let sent = ChunkRef { parsed: &self.filtered.parsed, index }.sanitize(
            text,
            bytes,
            is_telling,
            &self.scanner,
            &mut scan_result,
        );
        let text = match source.item(index) {
            item @ (Item::Row(_) | Item::Json(_)) => {
                format!("{} {sent}\n", self.label(&item.locator(), &[], &mut scan_result))
            }
            item if bytes < text.len() => format!(
                "{}\n{sent}{CUT}\n",
                self.label(&item.locator(), item.headings(), &mut scan_result)
            ),
            item => format!(
                "{}\n{}\n",
                self.label(&item.locator(), item.headings(), &mut scan_result),
                sent.trim_end_matches('\n')
            ),
        };
        let (text, tokens) = self.measure(&text, limit, &mut scan_result)?;
        Some(FormattedChunk { content: ChunkContent::Text(text), tokens, cut: None, scan_result })
    }

    /// `text` made harmless, and its tokens if they are within `limit`. If it is suspect, and its source
    /// has no fence, it gets one of its own.
    fn measure(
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
            if self.is_delimited && Delimiter::occurs_in(&text) { HASHED_MARKERS } else { 0 };
        let tokens = extra + self.context.counter.text_within(&text, limit.checked_sub(extra)?)?;
        Some((text, tokens))
    }

    /// The place, title and header of the block at `position`, if it is a table, and their tokens.
    pub(super) fn head(
        &self,
        position: usize,
        limit: usize,
        scan_result: &mut ScanResult,
    ) -> Option<(String, usize)> {
        let Block::Table(table) = &self.filtered.source().blocks()[position] else {
            return Some(Default::default());
        };
        let title = table
            .title
            .iter()
            .filter(|cells| !self.filtered.withholds(cells))
            .map(|cells| cells.join(", "));
        let lines: String = title.chain([table.header()]).map(|line| line + "\n").collect();
        let lines = self.sanitize(
            Some(&lines).filter(|lines| self.context.could_fit(lines, limit))?,
            "header",
            scan_result,
        );
        let above = match &table.place {
            Some(place) => self.label(place, &table.headings, scan_result) + "\n",
            None if scan_result.is_suspect && self.is_delimited => {
                self.context.locale.suspect_note() + "\n"
            }
            None => String::new(),
        };
        self.measure(&(above + &lines), limit, scan_result)
    }

    pub(super) fn delimiter(&self, content: &str) -> Option<Delimiter> {
        let name = self.context.escaper.escape(&self.name().0, &mut 0);
        self.is_delimited.then(|| Delimiter::new("document", &name, content))
    }

    /// The figures of one of its tables, in a fence of their own.
    pub(super) fn statistics(
        &self,
        statistics: &Statistics,
        scan_result: &mut ScanResult,
    ) -> String {
        // The least and the greatest are cells. If one is masked, the sum could give it away.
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
