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

use crate::guard::{Marks, Meter, Piecewise, Sentry};
use crate::index::Offer;
use crate::ir::{Fence, Fencing, Reason, Statistics, Summary, Unit, escape_name};
use crate::shorten::{longest_start, with_slack};

/// The most that a hash of 16 digits adds to two markers, which is paid by a text that needs one.
const HASHED_MARKERS: usize = 36;

/// A chunk as it is sent.
pub(super) struct Line {
    pub(super) form: Form,
    pub(super) tokens: usize,
    pub(super) cut: Option<Reason>,
    pub(super) marks: Marks,
}

pub(super) enum Form {
    Text(String),
    /// Its pixels are made only once it is sure to be sent.
    Image {
        label: String,
        size: (u32, u32),
        picture: Option<Picture>,
    },
    /// What `each` made of it.
    Turns(Vec<(Role, String)>, Fencing),
}

pub(super) struct Shelf<'a> {
    meter: Meter<'a>,
    pub(super) sentry: Sentry<'a>,
    pub(super) offer: &'a Offer,
    pub(super) unit: Unit,
    is_fenced: bool,
    has_notes: bool,
    /// How many of its chunks are taken.
    pub(super) taken: usize,
    /// Of its fence, and of its notes when it is sent in part and whole. Counted when it is first tried.
    tokens: OnceCell<[usize; 3]>,
    /// Its name as it may be sent, and what was found in that.
    name: OnceCell<(String, Marks)>,
    has_telling_columns: OnceCell<bool>,
}

impl<'a> Shelf<'a> {
    pub(super) fn new(
        offer: &'a Offer,
        (meter, sentry): (Meter<'a>, Sentry<'a>),
        is_fenced: bool,
        has_notes: bool,
    ) -> Self {
        let source = offer.source();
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
            _ if offer.eligible.iter().all(is_row) => Unit::Rows,
            _ => Unit::Values,
        };
        let (tokens, name, has_telling_columns) = Default::default();
        Self {
            meter,
            sentry,
            offer,
            unit,
            is_fenced,
            has_notes,
            taken: 0,
            tokens,
            name,
            has_telling_columns,
        }
    }

    pub(super) fn eligible(&self) -> usize {
        self.offer.eligible.len()
    }

    fn counts(&self) -> [usize; 3] {
        *self.tokens.get_or_init(|| {
            let fence = self.fence("").map(|fence| format!("{}\n{}\n\n", fence.open, fence.close));
            // As many digits as any count has.
            let notes =
                [self.eligible() - 1, self.eligible()].map(|shown| self.notes(shown).join("\n"));
            [&fence.unwrap_or_default(), &notes[0], &notes[1]]
                .map(|text| self.meter.counter.text(text))
        })
    }

    pub(super) fn fence_tokens(&self) -> usize {
        self.counts()[0]
    }

    /// The tokens of its notes when `shown` chunks are sent.
    pub(super) fn note_tokens(&self, shown: usize) -> usize {
        if shown == 0 { 0 } else { self.counts()[if shown < self.eligible() { 1 } else { 2 }] }
    }

    /// What the model is told of the chunks and pages that it does not see.
    pub(super) fn notes(&self, shown: usize) -> Vec<String> {
        let (locale, unread) = (self.meter.locale, self.offer.source().unread_pages.len());
        let partial = (shown < self.eligible())
            .then(|| locale.partial_source(self.unit, shown, self.eligible()));
        let notes = partial.into_iter().chain((unread > 0).then(|| locale.unread_pages(unread)));
        notes.filter(|_| self.has_notes).collect()
    }

    fn screen(&self, text: &str, field: &str, marks: &mut Marks) -> String {
        let is_name = matches!(field, "name" | "locator");
        let subject = ScanInput { is_name, ..ScanInput::new(text, Channel::Document) };
        self.sentry.screen(&subject, Some(field), marks).into_owned()
    }

    pub(super) fn name(&self) -> &(String, Marks) {
        self.name.get_or_init(|| {
            let mut marks = Marks::default();
            (self.screen(&self.offer.source().name, "name", &mut marks), marks)
        })
    }

    /// What stands before a piece: its citation, its headings and, if `marks` show an attack, a warning.
    fn label(&self, locator: &Locator, headings: &[Arc<str>], marks: &mut Marks) -> String {
        let ((name, in_name), mut place) = (self.name(), locator.to_string());
        if locator.has_words() {
            place = self.screen(&place, "locator", marks);
        }
        // A sheet's name and a retriever's locator are as free as a file's name, but a path keeps its quotes.
        let place = if place.contains(|c| c == '<' || is_line_break(c)) {
            escape_name(&place)
        } else {
            place.as_str().into()
        };
        let mut label = format!("[{}#{place}]", escape_name(name));
        if !headings.is_empty() {
            label.extend([" ", &self.screen(&headings.join(" > "), "headings", marks)]);
        }
        marks.is_suspect |= in_name.is_suspect;
        if marks.is_suspect && self.is_fenced {
            label.extend([" ", &self.meter.locale.suspect_note()]);
        }
        label
    }

    /// The chunk as it would be sent, if that is within `limit` tokens. An image is sent at `size`.
    pub(super) fn whole(&self, chunk: u32, size: Option<(u32, u32)>, limit: usize) -> Option<Line> {
        let item = self.offer.source().item(chunk as usize);
        let Item::Image(_) = item else {
            let text = Some(item.text()).filter(|text| self.meter.could_fit(text, limit))?;
            return self.line(chunk, &text, text.len(), limit);
        };
        let (size, mut marks) = (size?, Marks::default());
        let picture = self.meter.counter.image(size.0, size.1);
        let label = self.label(&Locator::Image, &[], &mut marks) + "\n";
        let (label, tokens) = self.measure(&label, limit.checked_sub(picture)?, &mut marks)?;
        Some(Line {
            form: Form::Image { label, size, picture: None },
            tokens: tokens + picture,
            cut: None,
            marks,
        })
    }

    /// As much of the chunk as is within `limit` tokens. Only prose and code are cut: half a row or
    /// half a record would show wrong values.
    pub(super) fn truncated(&self, chunk: u32, limit: usize, reason: Reason) -> Option<Line> {
        let item = Some(self.offer.source().item(chunk as usize))
            .filter(|item| matches!(item, Item::Passage(_) | Item::Excerpt(_)))?;
        let (text, label) =
            (item.text(), self.label(&item.locator(), item.headings(), &mut Marks::default()));
        with_slack(|slack| {
            let aim = limit.checked_sub(slack)?;
            let fits = |bytes| {
                self.measure(
                    &format!("{label}\n{}{CUT}\n", &text[..bytes]),
                    aim,
                    &mut Marks::default(),
                )
                .is_some()
            };
            let line = self.line(chunk, &text, longest_start(&text, fits)?, usize::MAX)?;
            let excess = line.tokens.saturating_sub(limit);
            Some((Line { cut: Some(reason), ..line }, excess))
        })
    }

    /// The first `bytes` of the chunk's `text` under its label.
    fn line(&self, chunk: u32, text: &str, bytes: usize, limit: usize) -> Option<Line> {
        let (source, index, mut marks) = (self.offer.source(), chunk as usize, Marks::default());
        let is_telling =
            *self.has_telling_columns.get_or_init(|| Piecewise::has_telling_columns(source));
        let sent = Piecewise { parsed: &self.offer.parsed, index }.screen(
            text,
            bytes,
            is_telling,
            &self.sentry,
            &mut marks,
        );
        let text = match source.item(index) {
            item @ (Item::Row(_) | Item::Json(_)) => {
                format!("{} {sent}\n", self.label(&item.locator(), &[], &mut marks))
            }
            item if bytes < text.len() => format!(
                "{}\n{sent}{CUT}\n",
                self.label(&item.locator(), item.headings(), &mut marks)
            ),
            item => format!(
                "{}\n{}\n",
                self.label(&item.locator(), item.headings(), &mut marks),
                sent.trim_end_matches('\n')
            ),
        };
        let (text, tokens) = self.measure(&text, limit, &mut marks)?;
        Some(Line { form: Form::Text(text), tokens, cut: None, marks })
    }

    /// `text` made harmless, and its tokens if they are within `limit`. If it is suspect, and its source
    /// has no fence, it gets one of its own.
    fn measure(&self, text: &str, limit: usize, marks: &mut Marks) -> Option<(String, usize)> {
        let mut text = self.meter.shield.defuse(text, &mut marks.defused).into_owned();
        if marks.is_suspect && !self.is_fenced {
            let name = self.meter.shield.defuse(&self.name().0, &mut 0);
            text =
                Fence::suspect("document", &name, text.trim_end_matches('\n'), self.meter.locale)
                    + "\n";
        }
        let extra = if self.is_fenced && Fence::occurs_in(&text) { HASHED_MARKERS } else { 0 };
        let tokens = extra + self.meter.counter.text_within(&text, limit.checked_sub(extra)?)?;
        Some((text, tokens))
    }

    /// The place, title and header of the block at `position`, if it is a table, and their tokens.
    pub(super) fn head(
        &self,
        position: usize,
        limit: usize,
        marks: &mut Marks,
    ) -> Option<(String, usize)> {
        let Block::Table(table) = &self.offer.source().blocks()[position] else {
            return Some(Default::default());
        };
        let title = table
            .title
            .iter()
            .filter(|cells| !self.offer.withholds(cells))
            .map(|cells| cells.join(", "));
        let lines: String = title.chain([table.header()]).map(|line| line + "\n").collect();
        let lines = self.screen(
            Some(&lines).filter(|lines| self.meter.could_fit(lines, limit))?,
            "header",
            marks,
        );
        let above = match &table.place {
            Some(place) => self.label(place, &table.headings, marks) + "\n",
            None if marks.is_suspect && self.is_fenced => self.meter.locale.suspect_note() + "\n",
            None => String::new(),
        };
        self.measure(&(above + &lines), limit, marks)
    }

    pub(super) fn fence(&self, content: &str) -> Option<Fence> {
        let name = self.meter.shield.defuse(&self.name().0, &mut 0);
        self.is_fenced.then(|| Fence::new("document", &name, content))
    }

    /// The figures of one of its tables, in a fence of their own.
    pub(super) fn statistics(&self, statistics: &Statistics, marks: &mut Marks) -> String {
        // The least and the greatest are cells. If one is masked, the sum could give it away.
        let mut shown = statistics.clone();
        for (name, Summary { sum, extremes, .. }) in &mut shown.columns {
            let is_masked = |value: &String| {
                self.sentry.redact(&ScanInput {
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
        let figures = self.screen(&self.meter.locale.statistics(&shown), "", marks);
        let text = format!("{} {figures}", self.label(&statistics.locator, &[], marks));
        let text = self.meter.shield.defuse(&text, &mut marks.defused);
        self.fence(&text).map_or_else(
            || text.to_string(),
            |fence| format!("{}\n{text}\n{}", fence.open, fence.close),
        )
    }
}
