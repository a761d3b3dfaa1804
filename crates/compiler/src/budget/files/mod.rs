//! Packs a section of files or retrieved chunks. Chunks are added in rank order, and written in the
//! order that `arrange` specifies.
//!
//! Chunks are only removed in the reverse order of adding. The first chunk of a source or table
//! therefore carries the cost of its delimiters or header, and each chunk records the section's
//! size at the time it was added.

mod each;
mod formatter;
mod report;
mod write;

use std::collections::BTreeSet;

use cuecard_core::{Diagnostic, Image, Item, Locator};

use self::formatter::{ChunkContent, FormattedChunk, SourceFormatter};
use super::packer::{MAX_MISSES, ManifestBuilder, SectionPacker, TokenLimit};
use super::report::max_tokens_error;
use crate::emit::Draft;
use crate::env::{Environment, ImageRequest};
use crate::guard::{BudgetContext, ScanResult};
use crate::index::{ChunkId, Selection};
use crate::ir::{Delimiting, Reason, Trust};
use crate::load::section::{Files, SectionPlan};
use crate::load::{Arrange, Overflow};
use crate::template::Scope;

/// A note about a partial source is as long as a few short rows. With at most this many chunks
/// left, all of them without the note may fit even though one more with the note does not.
const FEW_CHUNKS: usize = 4;

/// Images share a section's `max_tokens`, but none is shrunk below this many pixels per side to fit
/// the others.
const MIN_SHARED_IMAGE_SIDE: u32 = 448;

/// The same limit for a scanned page, whose text would not be legible at that size.
const MIN_SHARED_PAGE_SIDE: u32 = 768;

/// The most scanned pages and attached pictures in a section that sets no `limit`. More could exceed
/// the providers' limits on the size of a request, which start at 20 MB.
const MAX_EMBEDDED_IMAGES: usize = 40;

/// The chunks that a section of files can choose from in one request.
#[derive(Clone, Copy)]
pub(crate) struct FileCandidates<'a> {
    pub(crate) selection: &'a Selection,
    /// The chunks to try, best first. In a split, they are a part of the selection's.
    pub(crate) ranked: &'a [ChunkId],
    pub(crate) trust: Trust,
    pub(crate) scope: &'a Scope<'a>,
}

/// A chunk that has been added to the request.
struct Included {
    id: ChunkId,
    formatted: FormattedChunk,
    /// The section's token count, including this chunk and all earlier ones.
    total: usize,
}

/// Adds the chunks of a section to the request, best match first.
pub(crate) struct FilePacker<'a> {
    plan: &'a SectionPlan,
    files: &'a Files,
    context: BudgetContext<'a>,
    candidates: FileCandidates<'a>,
    formatters: Vec<SourceFormatter<'a>>,
    /// The ranked chunks that have not been tried yet.
    queue: std::slice::Iter<'a, ChunkId>,
    /// The text and token count of `stats`, once added. They take priority over every chunk.
    statistics: Option<(String, usize)>,
    statistics_drop_reason: Reason,
    is_started: bool,
    included: Vec<Included>,
    included_ids: BTreeSet<ChunkId>,
    /// Whether the included chunks are required, and so may not be removed.
    is_pinned: bool,
    /// The number of consecutive chunks that did not fit.
    misses: usize,
    drop_reason: Reason,
    /// An error from `each` or `stats`, which `finish` returns.
    error: Option<Diagnostic>,
    /// The number of files that have content to send.
    candidate_files: usize,
    /// The number of files with at least one chunk added.
    included_files: usize,
    /// The number of images, including scanned pages.
    images: usize,
    /// The number of scanned pages and attached pictures that have been added.
    embedded_images: usize,
    /// How many of those may be added, and the reason to report for the others.
    embedded_image_limit: (usize, Reason),
    /// The tokens of the note that some files are omitted, or `None` if there is no such note.
    omitted_files_note_tokens: Option<usize>,
    /// The note that no chunk reaches `min_score`, once it has been added.
    nothing_relevant_note: Option<String>,
}

impl<'a> FilePacker<'a> {
    pub(crate) fn new(
        plan: &'a SectionPlan,
        files: &'a Files,
        context: BudgetContext<'a>,
        candidates: FileCandidates<'a>,
    ) -> Self {
        let filtered_sources = &candidates.selection.filtered_sources;
        let is_delimited = candidates.trust.uses_delimiters();
        let source_context =
            BudgetContext { escaper: context.escaper.for_trust(candidates.trust), ..context };
        // A file of scanned pages with no text counts as a file that the model does not see.
        let candidate_files = filtered_sources
            .iter()
            .filter(|filtered| {
                !filtered.eligible.is_empty()
                    || (filtered.source().is_empty() && !filtered.source().unread_pages.is_empty())
            })
            .count();
        let omitted_files_note_tokens = || {
            context.counter.text(&context.locale.partial_files(candidate_files, candidate_files))
                + 1
        };
        Self {
            plan,
            files,
            context,
            candidates,
            formatters: filtered_sources
                .iter()
                .map(|filtered| {
                    SourceFormatter::new(
                        filtered,
                        source_context,
                        context.guard_context.scanner_for(&[files.input]),
                        is_delimited,
                        files.note,
                    )
                })
                .collect(),
            queue: candidates.ranked.iter(),
            statistics: None,
            statistics_drop_reason: Reason::Budget,
            is_started: false,
            included: Vec::new(),
            included_ids: BTreeSet::new(),
            is_pinned: false,
            misses: 0,
            drop_reason: if plan.overflow == Overflow::Split {
                Reason::Split
            } else {
                Reason::Budget
            },
            error: None,
            nothing_relevant_note: None,
            candidate_files,
            included_files: 0,
            images: filtered_sources
                .iter()
                .map(|filtered| filtered.source().images().count())
                .sum(),
            embedded_images: 0,
            embedded_image_limit: (plan.limit.unwrap_or(MAX_EMBEDDED_IMAGES), Reason::Limit),
            omitted_files_note_tokens: (files.note && candidate_files > 1)
                .then(omitted_files_note_tokens),
        }
    }

    fn is_split(&self) -> bool {
        self.plan.overflow == Overflow::Split
    }

    fn set_drop_reason(&mut self, reason: Reason) {
        self.drop_reason = if self.is_split() { Reason::Split } else { reason };
    }

    /// Returns the delimiting that the input's declaration calls for, whatever its content.
    fn declared_delimiting(&self) -> Delimiting {
        if self.candidates.trust.uses_delimiters() {
            Delimiting::Declared
        } else {
            Delimiting::None
        }
    }

    /// Returns the tokens of the note about omitted files, when `included_files` are sent.
    fn files_note_tokens(&self, included_files: usize) -> usize {
        if (1..self.candidate_files).contains(&included_files) {
            self.omitted_files_note_tokens.unwrap_or(0)
        } else {
            0
        }
    }

    /// Returns the section's token count after adding the delimiters, header and notes that the
    /// chunk needs, but not the chunk itself.
    fn size_with_framing(&self, id: ChunkId, ceiling: usize) -> Option<usize> {
        let formatter = &self.formatters[id.source()];
        let source = formatter.filtered.source();
        let block = source.block_of(id.chunk());
        let span = source.chunk_range(block);
        let (has_delimiters, has_header) = match (self.files.arrange, self.included.last()) {
            // An `each` template prints neither.
            _ if !self.files.each.is_empty() => (true, true),
            (Arrange::Source, _) => {
                let block_start = ChunkId { chunk: span.start as u32, ..id };
                let block_end = ChunkId { chunk: span.end as u32, ..id };
                let has_header = self.included_ids.range(block_start..block_end).next().is_some();
                (formatter.included > 0, has_header)
            }
            // In rank order, only consecutive chunks share delimiters and a header.
            (_, Some(last)) if last.id.source == id.source => {
                (true, span.contains(&last.id.chunk()))
            }
            _ => (false, false),
        };
        let delimiter_tokens = if has_delimiters { 0 } else { formatter.delimiter_tokens() };
        let header_tokens = if has_header {
            0
        } else {
            formatter.table_header(block, ceiling, &mut ScanResult::default())?.1
        };
        let files_after = self.included_files + usize::from(formatter.included == 0);
        let notes_before =
            formatter.note_tokens(formatter.included) + self.files_note_tokens(self.included_files);
        let notes_after =
            formatter.note_tokens(formatter.included + 1) + self.files_note_tokens(files_after);
        let current = self.tokens().unwrap_or(0);
        Some(current + delimiter_tokens + header_tokens + notes_after - notes_before)
    }

    /// Returns the image that the chunk `id` is, if it is one.
    fn image(&self, id: ChunkId) -> Option<&'a Image> {
        match self.formatters[id.source()].filtered.source().item(id.chunk()) {
            Item::Image(image) => Some(image),
            _ => None,
        }
    }

    fn is_embedded_image(&self, id: ChunkId) -> bool {
        self.image(id).is_some_and(|image| image.locator != Locator::Image)
    }

    fn exceeds_image_limit(&self, id: ChunkId) -> bool {
        self.embedded_images >= self.embedded_image_limit.0 && self.is_embedded_image(id)
    }

    /// Returns the size at which to send an image: the size that the model would use, reduced if
    /// needed to fit the image's share of `max_tokens`.
    fn image_size(&self, id: ChunkId, max_tokens: usize) -> Option<(u32, u32)> {
        let image = self.image(id)?;
        let formatter = &self.formatters[id.source()];
        let min_side =
            if image.page.is_some() { MIN_SHARED_PAGE_SIDE } else { MIN_SHARED_IMAGE_SIDE };
        let counter = self.context.counter;
        let label_tokens = formatter.delimiter_tokens() + self.image_label_tokens(id)?;
        let max_tokens = max_tokens.saturating_sub(self.omitted_files_note_tokens.unwrap_or(0));
        let share = (max_tokens / self.images.min(self.plan.limit.unwrap_or(usize::MAX)).max(1))
            .saturating_sub(label_tokens);
        let least = counter.image(min_side, min_side).min(max_tokens.saturating_sub(label_tokens));
        counter.image_size(image.width, image.height, share.max(least))
    }

    /// Returns the number of tokens in the text that accompanies the image `id`.
    fn image_label_tokens(&self, id: ChunkId) -> Option<usize> {
        let one_pixel = self.formatters[id.source()].whole(id.chunk, Some((1, 1)), usize::MAX)?;
        Some(one_pixel.tokens - self.context.counter.image(1, 1))
    }

    /// Returns a smaller size for the scanned page `id` that fits in `limit` tokens, if it is legible.
    fn page_size_within(&self, id: ChunkId, limit: usize) -> Option<(u32, u32)> {
        let page = self.image(id).filter(|image| image.page.is_some())?;
        let counter = self.context.counter;
        let label_tokens = self.image_label_tokens(id)?;
        let size = counter.image_size(page.width, page.height, limit.checked_sub(label_tokens)?)?;
        (size.0.max(size.1) >= MIN_SHARED_PAGE_SIDE).then_some(size)
    }

    /// Adds the chunk `id` if the section stays within `ceiling`, and returns whether it was added.
    /// If `truncation` is set, the chunk is truncated for that reason.
    fn try_add(&mut self, id: ChunkId, ceiling: usize, truncation: Option<Reason>) -> bool {
        if self.exceeds_image_limit(id) {
            return false;
        }
        let formatter = &self.formatters[id.source()];
        let Some(size_with_framing) = self.size_with_framing(id, ceiling) else { return false };
        let Some(limit) = ceiling.checked_sub(size_with_framing) else { return false };
        let chunk = id.chunk;
        let formatted = match truncation {
            _ if !self.files.each.is_empty() => {
                self.turns(formatter, chunk, limit).unwrap_or_else(|error| {
                    self.error.get_or_insert(error);
                    None
                })
            }
            Some(reason) => formatter.truncated(chunk, limit, reason),
            None => {
                let size = self.image_size(id, self.plan.max_tokens.unwrap_or(usize::MAX));
                formatter.whole(chunk, size, limit).or_else(|| {
                    formatter.whole(chunk, Some(self.page_size_within(id, limit)?), limit)
                })
            }
        };
        let Some(formatted) = formatted else { return false };
        self.embedded_images += usize::from(self.is_embedded_image(id));
        let formatter = &mut self.formatters[id.source()];
        self.included_files += usize::from(formatter.included == 0);
        formatter.included += 1;
        self.included_ids.insert(id);
        self.included.push(Included { id, total: size_with_framing + formatted.tokens, formatted });
        true
    }

    /// Removes the last chunk, or else the statistics. Returns whether there was anything to
    /// remove.
    fn pop_chunk(&mut self) -> bool {
        let Some(Included { id, .. }) = self.included.pop() else {
            return self.nothing_relevant_note.take().is_some() || self.statistics.take().is_some();
        };
        self.embedded_images -= usize::from(self.is_embedded_image(id));
        let formatter = &mut self.formatters[id.source()];
        formatter.included -= 1;
        self.included_files -= usize::from(formatter.included == 0);
        self.included_ids.remove(&id)
    }

    /// Adds all remaining chunks of a source, if there are only a few and they fit once the note
    /// about a partial source is removed.
    fn try_add_remaining(&mut self, index: u32, ceiling: usize, remaining_slots: usize) -> bool {
        let formatter = &self.formatters[index as usize];
        let before = self.included.len();
        let chunks_left = formatter.eligible() - formatter.included;
        let has_few_left = (2..=FEW_CHUNKS.min(remaining_slots)).contains(&chunks_left);
        if self.is_split() || !has_few_left || self.plan.min_score.is_some() {
            return false;
        }
        let is_left = |id: &&ChunkId| id.source == index && !self.included_ids.contains(id);
        let rest: Vec<ChunkId> = match self.files.arrange {
            Arrange::Source => formatter
                .filtered
                .eligible
                .iter()
                .map(|&chunk| ChunkId { source: index, chunk })
                .filter(|id| is_left(&id))
                .collect(),
            _ => self.candidates.selection.ranked.iter().filter(is_left).copied().collect(),
        };
        let with_note = ceiling.saturating_add(formatter.note_tokens(1));
        let fits = rest.into_iter().all(|id| self.try_add(id, with_note, None))
            && self.tokens() <= Some(ceiling);
        while !fits && self.included.len() > before {
            self.pop_chunk();
        }
        fits
    }

    /// Adds the section's `stats` if they fit in `ceiling` tokens.
    fn try_add_statistics(&mut self, ceiling: usize) {
        let all = self.candidates.selection.statistics.iter();
        let text = all
            .map(|statistics| {
                self.formatters[statistics.source_index]
                    .statistics(statistics, &mut ScanResult::default())
            })
            .collect::<Vec<_>>()
            .join("\n");
        let tokens = self.context.counter.text_within(&text, ceiling.saturating_sub(1));
        self.statistics = tokens.map(|tokens| (text, tokens + 1));
    }
}

impl SectionPacker for FilePacker<'_> {
    fn pin(&mut self) {
        self.is_pinned = self.is_started;
    }

    /// Drops scanned pages. A required section must send its text, but only the pages that fit.
    fn shrink_required(&mut self, excess: usize) -> bool {
        let mut pages =
            self.included.iter().rev().filter(|included| self.is_embedded_image(included.id));
        let Some(last_page) = pages.next().filter(|_| self.is_pinned) else { return false };
        let dropped = (excess / last_page.formatted.tokens).max(1);
        *self = Self {
            embedded_image_limit: (self.embedded_images.saturating_sub(dropped), Reason::Budget),
            ..Self::new(self.plan, self.files, self.context, self.candidates)
        };
        self.require(true, TokenLimit::from_max_tokens(self.plan.max_tokens.unwrap_or(usize::MAX)));
        true
    }

    fn add_next(&mut self, token_limit: TokenLimit) -> bool {
        let (ceiling, reason) = token_limit.ceiling(self.declared_delimiting());
        let is_first_call = !self.is_started;
        self.is_started = true;
        if is_first_call && !self.candidates.selection.statistics.is_empty() {
            self.try_add_statistics(ceiling);
            if self.statistics.is_none() && self.plan.priority.is_none() {
                let what = format!("the `stats` of `{}` do not fit", self.plan.id);
                let hint = "raise `max_tokens`, name fewer columns, or give the section a priority";
                self.error = Some(max_tokens_error(self.plan, &what).hint(hint));
            }
            self.statistics_drop_reason = reason;
            return true;
        }
        let Some(&id) = self.queue.find(|id| !self.included_ids.contains(id)) else {
            if self.plan.min_score.is_some() && self.candidates.selection.ranked.is_empty() {
                let note = self.context.locale.nothing_relevant(&self.plan.id);
                let fits = self.tokens().unwrap_or(0) + self.context.counter.text(&note) < ceiling;
                self.nothing_relevant_note = fits.then_some(note);
            }
            return false;
        };
        let remaining_slots = self.plan.limit.unwrap_or(usize::MAX) - self.included.len();
        if remaining_slots == 0 {
            self.set_drop_reason(Reason::Limit);
            return false;
        }
        if self.try_add(id, ceiling, None)
            || self.try_add_remaining(id.source, ceiling, remaining_slots)
        {
            self.misses = 0;
            return true;
        }
        self.set_drop_reason(if self.exceeds_image_limit(id) {
            self.embedded_image_limit.1
        } else {
            reason
        });
        // An image that does not fit is not counted as a miss. It is cheap to try, and later text
        // may still fit.
        self.misses += usize::from(self.image(id).is_none());
        let is_truncated =
            self.plan.overflow == Overflow::Truncate && self.try_add(id, ceiling, Some(reason));
        // A split skips no chunk, so the next request starts with this one.
        !is_truncated && !self.is_split() && self.error.is_none() && self.misses < MAX_MISSES
    }

    fn remove_last(&mut self) -> bool {
        let has_removed = !self.is_pinned && self.pop_chunk();
        if has_removed {
            self.set_drop_reason(Reason::Budget);
        }
        has_removed
    }

    fn finish(&mut self, environment: &dyn Environment) -> Result<bool, Diagnostic> {
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        let mut requests = Vec::new();
        let mut slots = Vec::new();
        for Included { id, formatted, .. } in &mut self.included {
            let source = self.formatters[id.source()].filtered.source();
            if let (ChunkContent::Image { size, prepared, .. }, Item::Image(image)) =
                (&mut formatted.content, source.item(id.chunk()))
            {
                requests.push(ImageRequest { source, image, size: *size });
                slots.push(prepared);
            }
        }
        for (slot, prepared) in slots.into_iter().zip(environment.prepare_images(&requests)?) {
            *slot = Some(prepared);
        }
        Ok(!requests.is_empty())
    }

    fn tokens(&self) -> Option<usize> {
        let content = self
            .included
            .last()
            .map(|last| last.total)
            .or(self.statistics.as_ref().map(|(_, tokens)| *tokens));
        let note =
            self.nothing_relevant_note.as_ref().map(|note| self.context.counter.text(note) + 1);
        content.into_iter().chain(note).reduce(|content, note| content + note)
    }

    fn delimiting(&self) -> Delimiting {
        let of_chunk = |included: &Included| match included.formatted.content {
            ChunkContent::Turns(_, delimiting) => delimiting,
            _ if included.formatted.scan_result.is_suspect => {
                self.declared_delimiting().max(Delimiting::ContentDependent)
            }
            _ => self.declared_delimiting(),
        };
        let of_statistics = self.statistics.iter().map(|_| self.declared_delimiting());
        self.included
            .iter()
            .map(of_chunk)
            .chain(of_statistics)
            .find(|&delimiting| delimiting != Delimiting::None)
            .unwrap_or_default()
    }

    fn write(&self, draft: &mut Draft) {
        self.write_all(draft);
    }

    fn report(&self, builder: &mut ManifestBuilder) {
        self.report_all(builder);
    }
}
