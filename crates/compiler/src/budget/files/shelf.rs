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

use cuecard_core::{Block, CUT, Item, Locator, Picture, Role, is_line_break};

use crate::budget::supply::Meter;
use crate::budget::truncate::longest_start;
use crate::intake::{Offer, Statistics};
use crate::manifest::Reason;
use crate::render::{Fence, Fencing, escape_name};
use crate::wording::Unit;

/// The most that a hash of 16 digits adds to two markers, which is paid by a text that needs one.
const HASHED_MARKERS: usize = 36;

/// A chunk as it is sent.
pub(super) struct Line {
    pub(super) form: Form,
    pub(super) tokens: usize,
    pub(super) cut: Option<Reason>,
    pub(super) defused: usize,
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
    pub(super) offer: &'a Offer,
    pub(super) unit: Unit,
    is_fenced: bool,
    has_notes: bool,
    /// How many of its chunks are taken.
    pub(super) taken: usize,
    /// Of its fence, and of its notes when it is sent in part and whole. Counted when it is first tried.
    tokens: OnceCell<[usize; 3]>,
}

impl<'a> Shelf<'a> {
    pub(super) fn new(
        offer: &'a Offer,
        meter: Meter<'a>,
        is_fenced: bool,
        has_notes: bool,
    ) -> Self {
        let source = offer.source();
        let is_row = |&chunk: &u32| match source.item(chunk as usize) {
            Item::Json(value) => value.is_record,
            Item::Row(row) => !row.is_continued(),
            _ => false,
        };
        let is_figures = |block: &Block| matches!(block, Block::Table(_) | Block::Json(_));
        let unit = match source.blocks() {
            [Block::Table(table)] if table.len() == table.chunks() => Unit::Rows,
            blocks if !blocks.iter().any(is_figures) => Unit::Prose,
            _ if offer.eligible.iter().all(is_row) => Unit::Rows,
            _ => Unit::Values,
        };
        Self { meter, offer, unit, is_fenced, has_notes, taken: 0, tokens: OnceCell::new() }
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

    fn label(&self, locator: &Locator, headings: &[std::sync::Arc<str>]) -> String {
        let (name, locator) = (escape_name(&self.offer.source().name), locator.to_string());
        // A sheet's name and a retriever's locator are as free as a file's name, but a path keeps its quotes.
        let locator = if locator.contains(|c| c == '<' || is_line_break(c)) {
            escape_name(&locator)
        } else {
            locator.as_str().into()
        };
        let space = if headings.is_empty() { "" } else { " " };
        format!("[{name}#{locator}]{space}{}", headings.join(" > "))
    }

    /// The chunk as it would be sent, if that is within `limit` tokens. An image is sent at `size`.
    pub(super) fn whole(&self, chunk: u32, size: Option<(u32, u32)>, limit: usize) -> Option<Line> {
        let item = self.offer.source().item(chunk as usize);
        let Item::Image(_) = item else { return self.line(item, &item.text(), limit) };
        let size = size?;
        let picture = self.meter.counter.image(size.0, size.1);
        let mut defused = 0;
        let (label, tokens) = self.measure(
            &(self.label(&Locator::Image, &[]) + "\n"),
            limit.checked_sub(picture)?,
            &mut defused,
        )?;
        Some(Line {
            form: Form::Image { label, size, picture: None },
            tokens: tokens + picture,
            cut: None,
            defused,
        })
    }

    /// As much of the chunk as is within `limit` tokens. Only prose and code are cut: half a row or
    /// half a record would show wrong values.
    pub(super) fn truncated(&self, chunk: u32, limit: usize, reason: Reason) -> Option<Line> {
        let item = Some(self.offer.source().item(chunk as usize))
            .filter(|item| matches!(item, Item::Passage(_) | Item::Excerpt(_)))?;
        let text = item.text();
        let start = |bytes| self.line(item, &[&text[..bytes], CUT].concat(), limit);
        let line = start(longest_start(&text, |bytes| start(bytes).is_some())?)?;
        Some(Line { cut: Some(reason), ..line })
    }

    fn line(&self, item: Item<'_>, text: &str, limit: usize) -> Option<Line> {
        let text = match item {
            Item::Row(_) | Item::Json(_) => {
                format!("{} {text}\n", self.label(&item.locator(), &[]))
            }
            _ => format!(
                "{}\n{}\n",
                self.label(&item.locator(), item.headings()),
                text.trim_end_matches('\n')
            ),
        };
        let mut defused = 0;
        let (text, tokens) = self.measure(&text, limit, &mut defused)?;
        Some(Line { form: Form::Text(text), tokens, cut: None, defused })
    }

    /// `text` made harmless, and its tokens if they are within `limit`.
    fn measure(&self, text: &str, limit: usize, defused: &mut usize) -> Option<(String, usize)> {
        let text = self.meter.shield.defuse(text, defused).into_owned();
        let extra = if self.is_fenced && Fence::occurs_in(&text) { HASHED_MARKERS } else { 0 };
        let tokens = extra + self.meter.counter.text_within(&text, limit.checked_sub(extra)?)?;
        Some((text, tokens))
    }

    /// The place, title and header of the block at `position`, if it is a table, and their tokens.
    pub(super) fn head(
        &self,
        position: usize,
        limit: usize,
        defused: &mut usize,
    ) -> Option<(String, usize)> {
        let Block::Table(table) = &self.offer.source().blocks()[position] else {
            return Some(Default::default());
        };
        let place = table.place.iter().map(|place| self.label(place, &table.headings));
        let title = table
            .title
            .iter()
            .filter(|cells| !self.offer.withholds(cells))
            .map(|cells| cells.join(", "));
        let head: String =
            place.chain(title).chain([table.header()]).map(|line| line + "\n").collect();
        self.measure(&head, limit, defused)
    }

    pub(super) fn fence(&self, content: &str) -> Option<Fence> {
        let name = self.meter.shield.defuse(&self.offer.source().name, &mut 0);
        self.is_fenced.then(|| Fence::new("document", &name, content))
    }

    /// The figures of one of its tables, in a fence of their own.
    pub(super) fn statistics(&self, statistics: &Statistics) -> String {
        let text = format!(
            "{} {}",
            self.label(&statistics.locator, &[]),
            self.meter.locale.statistics(statistics)
        );
        let text = self.meter.shield.defuse(&text, &mut 0);
        self.fence(&text).map_or_else(
            || text.to_string(),
            |fence| format!("{}\n{text}\n{}", fence.open, fence.close),
        )
    }
}
