//! A section of files or retrieved chunks: they are taken in order of rank, and sent as it says.
//!
//! Chunks are only ever given back in the reverse order of taking. So the chunk that opens a fence or a
//! table pays for that, and each remembers the section's size as it was once it had been taken.

mod account;
mod each;
mod shelf;
mod write;

use std::collections::BTreeSet;

use cuecard_core::Diagnostic;

use self::shelf::{Form, Line, Shelf};
use super::report::past_cap;
use super::supply::{Allowance, Ledger, MAX_MISSES, Supply};
use crate::emit::Draft;
use crate::env::Environment;
use crate::guard::{Marks, Meter};
use crate::index::{ChunkId, Selection};
use crate::ir::{Fencing, Reason, Trust};
use crate::load::section::{Files, Plan};
use crate::load::{Arrange, Overflow};
use crate::template::Scope;

/// A note on a partial source is as long as a few short rows. With no more chunks than this left,
/// all of them without the note may fit where one more with it does not.
const FEW_CHUNKS: usize = 4;

/// Images share a section's cap, but none is shrunk to make room for others below this many pixels a side.
const SHARED_SIDE: u32 = 448;

/// What a section of files draws on in one request.
#[derive(Clone, Copy)]
pub(crate) struct Stock<'a> {
    pub(crate) selection: &'a Selection,
    /// How many of its ranked chunks earlier requests have sent.
    pub(crate) sent: usize,
    pub(crate) trust: Trust,
    pub(crate) scope: &'a Scope<'a>,
}

struct Taken {
    id: ChunkId,
    line: Line,
    /// The section's tokens with this chunk and all before it.
    total: usize,
}

pub(crate) struct FileSupply<'a> {
    plan: &'a Plan,
    files: &'a Files,
    meter: Meter<'a>,
    stock: Stock<'a>,
    shelves: Vec<Shelf<'a>>,
    queue: std::slice::Iter<'a, ChunkId>,
    /// The text of `stats`, which go before any chunk, and its tokens once it is taken.
    statistics: Option<(String, usize)>,
    statistics_refusal: Reason,
    is_started: bool,
    taken: Vec<Taken>,
    held: BTreeSet<ChunkId>,
    is_pinned: bool,
    misses: usize,
    refusal: Reason,
    /// What went wrong in `each` or `stats`.
    fault: Option<Diagnostic>,
    /// The files that have a chunk to offer, those that have one taken, and the images among the first.
    offering: usize,
    open: usize,
    images: usize,
    /// The tokens of the note that some files are left out; none where there is to be no note.
    files_note: Option<usize>,
}

impl<'a> FileSupply<'a> {
    pub(crate) fn new(
        (plan, files): (&'a Plan, &'a Files),
        meter: Meter<'a>,
        stock: Stock<'a>,
    ) -> Self {
        let (offers, is_fenced) = (&stock.selection.offers, stock.trust > Trust::Unfenced);
        let shielded = Meter { shield: meter.shield.for_trust(stock.trust), ..meter };
        // A file that is all scans is one that the model does not see.
        let offering = offers
            .iter()
            .filter(|offer| {
                !offer.eligible.is_empty()
                    || (offer.source().is_empty() && !offer.source().unread_pages.is_empty())
            })
            .count();
        let files_note = || meter.counter.text(&meter.locale.partial_files(offering, offering)) + 1;
        Self {
            plan,
            files,
            meter,
            stock,
            shelves: offers
                .iter()
                .map(|offer| {
                    Shelf::new(
                        offer,
                        (shielded, meter.watch.over(&[files.input])),
                        is_fenced,
                        files.note,
                    )
                })
                .collect(),
            queue: stock.selection.ranked[stock.sent..].iter(),
            statistics: None,
            statistics_refusal: Reason::Budget,
            is_started: false,
            taken: Vec::new(),
            held: BTreeSet::new(),
            is_pinned: false,
            misses: 0,
            refusal: if plan.overflow == Overflow::Split { Reason::Split } else { Reason::Budget },
            fault: None,
            offering,
            open: 0,
            images: offers.iter().filter(|offer| offer.source().image().is_some()).count(),
            files_note: (files.note && offering > 1).then(files_note),
        }
    }

    fn is_split(&self) -> bool {
        self.plan.overflow == Overflow::Split
    }

    fn refuse(&mut self, reason: Reason) {
        self.refusal = if self.is_split() { Reason::Split } else { reason };
    }

    fn type_fencing(&self) -> Fencing {
        if self.stock.trust > Trust::Unfenced { Fencing::ByType } else { Fencing::None }
    }

    fn files_note_tokens(&self, open: usize) -> usize {
        self.files_note.filter(|_| (1..self.offering).contains(&open)).unwrap_or(0)
    }

    /// The section's tokens with the chunk `id` taken, without that chunk's own.
    fn framed(&self, (index, chunk): ChunkId, ceiling: usize) -> Option<usize> {
        let shelf = &self.shelves[index as usize];
        let source = shelf.offer.source();
        let block = source.block_of(chunk as usize);
        let span = source.span(block);
        let (is_open, has_head) = match (self.files.arrange, self.taken.last()) {
            _ if !self.files.each.is_empty() => (true, true),
            (Arrange::Source, _) => (
                shelf.taken > 0,
                self.held
                    .range((index, span.start as u32)..(index, span.end as u32))
                    .next()
                    .is_some(),
            ),
            (_, Some(last)) if last.id.0 == index => (true, span.contains(&(last.id.1 as usize))),
            _ => (false, false),
        };
        let fence = if is_open { 0 } else { shelf.fence_tokens() };
        let head = if has_head { 0 } else { shelf.head(block, ceiling, &mut Marks::default())?.1 };
        let notes = |more: usize| {
            let opened = usize::from(more > 0 && shelf.taken == 0);
            shelf.note_tokens(shelf.taken + more) + self.files_note_tokens(self.open + opened)
        };
        Some(self.tokens().unwrap_or(0) + fence + head + notes(1) - notes(0))
    }

    /// The size to send an image at: what the model would use, or less, to keep within its share of `cap`.
    fn image_size(&self, shelf: &Shelf<'_>, cap: usize) -> Option<(u32, u32)> {
        let (image, counter) = (shelf.offer.source().image()?, self.meter.counter);
        let tiny = self.meter.counter.image(1, 1);
        let frame = shelf.fence_tokens() + shelf.whole(0, Some((1, 1)), usize::MAX)?.tokens - tiny;
        let cap = cap.saturating_sub(self.files_note.unwrap_or(0));
        let share = (cap / self.images.min(self.plan.limit.unwrap_or(usize::MAX)).max(1))
            .saturating_sub(frame);
        let least = counter.image(SHARED_SIDE, SHARED_SIDE).min(cap.saturating_sub(frame));
        counter.image_size(image.width, image.height, share.max(least))
    }

    /// Takes the chunk `id` if the section then stays within `ceiling`: whole, or else cut for the
    /// reason `cut`. Says whether it did.
    fn take(&mut self, id: ChunkId, ceiling: usize, cut: Option<Reason>) -> bool {
        let shelf = &self.shelves[id.0 as usize];
        let Some(framed) = self.framed(id, ceiling).filter(|&framed| framed <= ceiling) else {
            return false;
        };
        let (chunk, limit) = (id.1, ceiling - framed);
        let line = match cut {
            _ if !self.files.each.is_empty() => {
                self.turns(shelf, chunk, limit).unwrap_or_else(|fault| {
                    self.fault.get_or_insert(fault);
                    None
                })
            }
            Some(reason) => shelf.truncated(chunk, limit, reason),
            None => shelf.whole(
                chunk,
                self.image_size(shelf, self.plan.max_tokens.unwrap_or(usize::MAX)),
                limit,
            ),
        };
        let Some(line) = line else { return false };
        let shelf = &mut self.shelves[id.0 as usize];
        self.open += usize::from(shelf.taken == 0);
        shelf.taken += 1;
        self.held.insert(id);
        self.taken.push(Taken { id, total: framed + line.tokens, line });
        true
    }

    fn give_back(&mut self) -> bool {
        let Some(Taken { id, .. }) = self.taken.pop() else {
            return self.statistics.take().is_some();
        };
        let shelf = &mut self.shelves[id.0 as usize];
        shelf.taken -= 1;
        self.open -= usize::from(shelf.taken == 0);
        self.held.remove(&id)
    }

    /// Takes all that is left of one source, if it is a few chunks and they fit once its note is gone.
    fn take_the_rest(&mut self, index: u32, ceiling: usize, vacancies: usize) -> bool {
        let (shelf, before) = (&self.shelves[index as usize], self.taken.len());
        if self.is_split()
            || !(2..=FEW_CHUNKS.min(vacancies)).contains(&(shelf.eligible() - shelf.taken))
        {
            return false;
        }
        let is_left = |id: &&ChunkId| id.0 == index && !self.held.contains(id);
        let rest: Vec<ChunkId> = match self.files.arrange {
            Arrange::Source => shelf
                .offer
                .eligible
                .iter()
                .map(|&chunk| (index, chunk))
                .filter(|id| is_left(&id))
                .collect(),
            _ => self.stock.selection.ranked.iter().filter(is_left).copied().collect(),
        };
        let with_note = ceiling.saturating_add(shelf.note_tokens(1));
        let fits = rest.into_iter().all(|id| self.take(id, with_note, None))
            && self.tokens() <= Some(ceiling);
        while !fits && self.taken.len() > before {
            self.give_back();
        }
        fits
    }

    fn take_statistics(&mut self, ceiling: usize) {
        let all = self.stock.selection.statistics.iter();
        let text = all
            .map(|one| self.shelves[one.offer].statistics(one, &mut Marks::default()))
            .collect::<Vec<_>>()
            .join("\n");
        let tokens = self.meter.counter.text_within(&text, ceiling.saturating_sub(1));
        self.statistics = tokens.map(|tokens| (text, tokens + 1));
    }
}

impl Supply for FileSupply<'_> {
    fn pin(&mut self) {
        self.is_pinned = self.is_started;
    }

    fn advance(&mut self, allowance: Allowance) -> bool {
        let (ceiling, reason) = allowance.ceiling(self.type_fencing());
        if !std::mem::replace(&mut self.is_started, true)
            && !self.stock.selection.statistics.is_empty()
        {
            self.take_statistics(ceiling);
            if self.statistics.is_none() && self.plan.priority.is_none() {
                let what = format!("the `stats` of `{}` do not fit", self.plan.id);
                let hint = "raise `max_tokens`, name fewer columns, or give the section a priority";
                self.fault = Some(past_cap(self.plan, &what).hint(hint));
            }
            self.statistics_refusal = reason;
            return true;
        }
        let Some(&id) = self.queue.find(|id| !self.held.contains(id)) else { return false };
        let vacancies = self.plan.limit.unwrap_or(usize::MAX) - self.taken.len();
        if vacancies == 0 {
            self.refuse(Reason::Limit);
            return false;
        }
        if self.take(id, ceiling, None) || self.take_the_rest(id.0, ceiling, vacancies) {
            self.misses = 0;
            return true;
        }
        self.refuse(reason);
        // Trying an image takes no counting, and its miss says nothing of the texts behind it.
        self.misses += usize::from(self.shelves[id.0 as usize].offer.source().image().is_none());
        let is_cut =
            self.plan.overflow == Overflow::Truncate && self.take(id, ceiling, Some(reason));
        // A split skips nothing: the next request starts with this chunk.
        !is_cut && !self.is_split() && self.fault.is_none() && self.misses < MAX_MISSES
    }

    fn retreat(&mut self) -> bool {
        let has_given = !self.is_pinned && self.give_back();
        if has_given {
            self.refuse(Reason::Budget);
        }
        has_given
    }

    fn finish(&mut self, world: &dyn Environment) -> Result<bool, Diagnostic> {
        self.fault.take().map_or(Ok(()), Err)?;
        let mut has_images = false;
        for Taken { id, line, .. } in &mut self.taken {
            let source = self.shelves[id.0 as usize].offer.source();
            if let (Form::Image { size, picture, .. }, Some(image)) =
                (&mut line.form, source.image())
            {
                *picture = Some(world.picture(source, image, *size)?);
                has_images = true;
            }
        }
        Ok(has_images)
    }

    fn tokens(&self) -> Option<usize> {
        self.taken
            .last()
            .map(|last| last.total)
            .or(self.statistics.as_ref().map(|(_, tokens)| *tokens))
    }

    fn fencing(&self) -> Fencing {
        let of = |taken: &Taken| match taken.line.form {
            Form::Turns(_, fencing) => fencing,
            _ if taken.line.marks.is_suspect => self.type_fencing().max(Fencing::ByValue),
            _ => self.type_fencing(),
        };
        let of_statistics = self.statistics.iter().map(|_| self.type_fencing());
        self.taken
            .iter()
            .map(of)
            .chain(of_statistics)
            .find(|&one| one != Fencing::None)
            .unwrap_or_default()
    }

    fn write(&self, draft: &mut Draft) {
        self.write_all(draft);
    }

    fn account(&self, ledger: &mut Ledger) {
        self.account_all(ledger);
    }
}
