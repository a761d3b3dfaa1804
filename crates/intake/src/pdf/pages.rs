//! Reads each page of a PDF independently, using several threads for long files.

use std::sync::atomic::{AtomicUsize, Ordering};

use cuecard_core::Diagnostic;
use hayro_interpret::InterpreterCache;
use hayro_syntax::Pdf;

use super::bookmarks::{self, Bookmark};
use super::content::{self, PageContent};
use super::layout::Layout;
use crate::job::Job;
use crate::watchdog;

/// A scan may carry a stamp or a page number as real text, of fewer characters than this.
const STAMP_GLYPHS: usize = 60;

/// If more of a page's glyphs than this cannot be decoded, they are text and not a few symbols.
const MAX_GARBLED_SHARE: f32 = 0.1;

/// The minimum number of pages per thread. Each thread loads the fonts separately, which takes as
/// long as reading a few pages.
const PAGES_PER_THREAD: usize = 16;

/// The thread count is low because the files in a directory are already read in parallel, and each
/// thread may hold a page as large as the size limit.
const MAX_THREADS: usize = 4;

#[derive(Default)]
pub(super) struct Page {
    pub(super) layout: Layout,
    /// Whether the page has visible content but no text.
    pub(super) is_unread: bool,
    /// The share of the glyphs that have no Unicode mapping in their font.
    pub(super) garbled_share: f32,
    /// Whether the page is a scan with only a few words of text, such as a stamp.
    pub(super) is_stamped: bool,
    pub(super) has_clipped_text: bool,
    /// The number of pixels in the largest image.
    pub(super) image_pixels: u64,
    /// The number of comments that the page does not show.
    pub(super) comments: usize,
}

/// Returns the pages in order and the outline, or the error for the first page that cannot be read.
pub(super) fn read_all(pdf: &Pdf, job: &Job) -> Result<(Vec<Page>, Vec<Bookmark>), Diagnostic> {
    let pages = pdf.pages();
    let next = AtomicUsize::new(0);
    let bytes = AtomicUsize::new(0);
    let work = || {
        let cache = InterpreterCache::new();
        let mut done = Vec::new();
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && let Some(page) = pages.get(index)
        {
            let page = watchdog::catch_panics(&mut job.clone(), |page_job| {
                let unreadable =
                    || job.damaged(format!("the content of page {} cannot be read", index + 1));
                let drawn = content::read(page, &cache, page_job)?.ok_or_else(unreadable)?;
                // `page_job` limits the size of this page. This limits the total across all
                // threads.
                let size = size_of_val(&drawn.glyphs[..]);
                job.clone().charge_bytes(bytes.fetch_add(size, Ordering::Relaxed) + size)?;
                Ok(Page::of(&drawn))
            });
            if page.is_err() {
                next.store(pages.len(), Ordering::Relaxed);
            }
            done.push((index, page));
        }
        done
    };
    let threads = match pages.len() / PAGES_PER_THREAD {
        0 | 1 => 1,
        useful_threads => {
            std::thread::available_parallelism().map_or(1, usize::from).min(useful_threads)
        }
    };
    let (mut done, bookmarks) = std::thread::scope(|scope| {
        // If a thread cannot be started, the other threads read its pages.
        let start = |_| watchdog::thread(job).ok()?.spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads.min(MAX_THREADS)).filter_map(start).collect();
        let bookmarks = bookmarks::read(pdf);
        let mut done = work();
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        (done, bookmarks)
    });
    done.sort_by_key(|(index, _)| *index);
    let pages = done.into_iter().map(|(_, page)| page).collect::<Result<_, _>>()?;
    Ok((pages, bookmarks))
}

impl Page {
    fn of(content: &PageContent) -> Self {
        let PageContent { glyphs, has_graphics, is_scan, has_clipped_text, comments, .. } = content;
        let mut unknown = 0;
        let mut private = 0;
        let mut known = 0;
        for glyph in glyphs {
            match glyph.character {
                char::REPLACEMENT_CHARACTER => unknown += 1,
                // A font with no meaningful mapping may use the Private Use Area instead.
                '\u{e000}'..='\u{f8ff}' => private += 1,
                character => known += usize::from(character != ' '),
            }
        }
        let undecodable = unknown + private;
        let page = Self {
            has_clipped_text: *has_clipped_text,
            comments: *comments,
            image_pixels: content.image_pixels,
            ..Self::default()
        };
        if known <= undecodable {
            return Self { is_unread: *has_graphics || undecodable > 0, ..page };
        }
        Self {
            layout: Layout::of(content),
            garbled_share: unknown as f32 / (known + undecodable) as f32,
            is_stamped: *is_scan && known < STAMP_GLYPHS,
            ..page
        }
    }

    /// Returns whether much of what the page shows is missing from its text, and it can be rendered
    /// without decoding more than `max_pixels`.
    pub(super) fn needs_image(&self, max_pixels: u64) -> bool {
        (self.is_unread || self.is_stamped || self.garbled_share > MAX_GARBLED_SHARE)
            && self.image_pixels <= max_pixels
    }
}
