//! A section of files: chunks are taken in order of rank, and sent in source order.

use super::shelf::{Line, Shelf};
use super::supply::{Allowance, Ledger, MAX_MISSES, Meter, Supply};
use crate::emit::Draft;
use crate::intake::Offer;
use crate::load::Overflow;
use crate::load::section::Plan;
use crate::manifest::Reason;
use crate::rank::ChunkId;
use crate::render::{Fencing, Trust};

/// A note on a partial source is as long as a few short rows. With no more chunks than this left,
/// all of them without the note may fit where one more with it does not.
const FEW_CHUNKS: usize = 4;

pub(crate) struct FileSupply<'a> {
    plan: &'a Plan,
    meter: Meter<'a>,
    fencing: Fencing,
    shelves: Vec<Shelf<'a>>,
    queue: std::vec::IntoIter<ChunkId>,
    taken: Vec<ChunkId>,
    pinned: usize,
    misses: usize,
    refusal: Reason,
    /// The sum over the shelves.
    shelf_tokens: usize,
    /// The number of files that have a chunk to offer, and of those that have one taken.
    files: usize,
    open_files: usize,
    /// The tokens of the note that some files are left out; none where there is to be no note.
    files_note: Option<usize>,
}

impl<'a> FileSupply<'a> {
    pub(crate) fn new(
        plan: &'a Plan,
        meter: Meter<'a>,
        trust: Trust,
        has_notes: bool,
        offers: Vec<Offer>,
        ranked: Vec<ChunkId>,
    ) -> Self {
        let is_fenced = trust > Trust::Unfenced;
        let meter = Meter { shield: meter.shield.for_trust(trust), ..meter };
        let files = offers.iter().filter(|offer| !offer.eligible.is_empty()).count();
        let files_note = || meter.counter.text(&meter.locale.partial_files(files, files)) + 1;
        Self {
            plan,
            meter,
            fencing: if is_fenced { Fencing::ByType } else { Fencing::None },
            shelves: offers
                .into_iter()
                .map(|offer| Shelf::new(offer, meter, is_fenced, has_notes))
                .collect(),
            queue: ranked.into_iter(),
            taken: Vec::new(),
            pinned: 0,
            misses: 0,
            refusal: Reason::Budget,
            shelf_tokens: 0,
            files,
            open_files: 0,
            files_note: (has_notes && files > 1).then(files_note),
        }
    }

    fn note_tokens(&self, open_files: usize) -> usize {
        self.files_note.filter(|_| open_files < self.files).unwrap_or(0)
    }

    /// What is left under `ceiling` for the lines of `more` chunks of one shelf.
    fn room_for(&self, more: usize, shelf: &Shelf<'_>, ceiling: usize) -> Option<usize> {
        let note = self.note_tokens(self.open_files + usize::from(shelf.taken() == 0));
        ceiling.checked_sub(self.shelf_tokens - shelf.tokens() + shelf.tokens_with(more) + note)
    }

    /// The lines of all `chunks` of one shelf, if together they fit.
    fn fit(&self, shelf: &Shelf<'_>, chunks: &[u32], ceiling: usize) -> Option<Vec<(u32, Line)>> {
        let mut room = self.room_for(chunks.len(), shelf, ceiling)?;
        let line = |&chunk: &u32| {
            let line = shelf.whole(chunk, room)?;
            room -= line.tokens;
            Some((chunk, line))
        };
        chunks.iter().map(line).collect()
    }

    fn update(&mut self, shelf: u32, change: impl FnOnce(&mut Shelf<'_>)) {
        let shelf = &mut self.shelves[shelf as usize];
        let before = (shelf.tokens(), usize::from(shelf.taken() > 0));
        change(shelf);
        self.shelf_tokens = self.shelf_tokens + shelf.tokens() - before.0;
        self.open_files = self.open_files + usize::from(shelf.taken() > 0) - before.1;
    }

    fn take(&mut self, shelf: u32, lines: impl IntoIterator<Item = (u32, Line)>) {
        for (chunk, line) in lines {
            self.update(shelf, |shelf| shelf.put(chunk, line));
            self.taken.push((shelf, chunk));
        }
    }
}

impl Supply for FileSupply<'_> {
    fn pin(&mut self) {
        self.pinned = self.taken.len();
    }

    fn advance(&mut self, allowance: Allowance) -> bool {
        let shelves = &self.shelves;
        let Some((index, chunk)) =
            self.queue.find(|&(index, chunk)| !shelves[index as usize].has(chunk))
        else {
            return false;
        };
        let vacancies = self.plan.limit.unwrap_or(usize::MAX) - self.taken.len();
        if vacancies == 0 {
            self.refusal = Reason::Limit;
            return false;
        }
        let (shelf, (ceiling, reason)) =
            (&shelves[index as usize], allowance.ceiling(self.fencing));
        let all_the_rest = || {
            let is_few =
                (2..=FEW_CHUNKS.min(vacancies)).contains(&(shelf.eligible() - shelf.taken()));
            is_few.then(|| self.fit(shelf, &shelf.untaken().collect::<Vec<_>>(), ceiling))?
        };
        if let Some(lines) = self.fit(shelf, &[chunk], ceiling).or_else(all_the_rest) {
            self.misses = 0;
            self.take(index, lines);
            return true;
        }
        let room =
            self.room_for(1, shelf, ceiling).filter(|_| self.plan.overflow == Overflow::Truncate);
        let truncated = room.and_then(|room| shelf.truncated(chunk, room, reason));
        self.refusal = reason;
        // Trying an image takes no counting, and its miss says nothing of the texts behind it.
        let missed = usize::from(!shelf.is_image());
        self.misses = if truncated.is_some() { MAX_MISSES } else { self.misses + missed };
        self.take(index, truncated.map(|line| (chunk, line)));
        self.misses < MAX_MISSES
    }

    fn retreat(&mut self) -> bool {
        let Some(&(shelf, chunk)) = self.taken[self.pinned..].last() else { return false };
        self.taken.pop();
        self.update(shelf, |shelf| shelf.remove(chunk));
        self.refusal = Reason::Budget;
        true
    }

    fn tokens(&self) -> Option<usize> {
        (!self.taken.is_empty()).then(|| self.shelf_tokens + self.note_tokens(self.open_files))
    }

    fn fencing(&self) -> Fencing {
        if self.taken.is_empty() { Fencing::None } else { self.fencing }
    }

    fn write(&self, draft: &mut Draft) {
        let mut separator = &*self.plan.separator;
        for shelf in self.shelves.iter().filter(|shelf| shelf.taken() > 0) {
            shelf.write(self.plan.role, separator, draft);
            separator = "\n\n";
        }
        if self.open_files > 0 && self.note_tokens(self.open_files) > 0 {
            draft.text(
                self.plan.role,
                "\n",
                &self.meter.locale.partial_files(self.open_files, self.files),
            );
        }
    }

    fn account(&self, ledger: &mut Ledger) {
        self.shelves.iter().for_each(|shelf| shelf.account(&self.plan.id, self.refusal, ledger));
    }
}
