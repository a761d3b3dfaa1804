//! Reads each page of a PDF independently, using several threads for long files.

use std::sync::atomic::{AtomicUsize, Ordering};

use cuecard_core::Diagnostic;
use hayro_interpret::InterpreterCache;
use hayro_syntax::Pdf;

use super::glyphs::{self, PageContent};
use super::{columns, fragments, lines};
use crate::job::Job;
use crate::watchdog;

/// A scan may carry a stamp or a page number as real text, of fewer characters than this.
const STAMP_GLYPHS: usize = 60;

/// The minimum number of pages per thread. Each thread loads the fonts separately, which takes as
/// long as reading a few pages.
const PAGES_PER_THREAD: usize = 16;

/// The thread count is low because the files in a directory are already read in parallel, and each
/// thread may hold a page as large as the size limit.
const MAX_THREADS: usize = 4;

#[derive(Default)]
pub(super) struct Page {
    pub(super) text: String,
    /// Whether the page has visible content but no text.
    pub(super) is_unread: bool,
    /// Whether some glyphs have no Unicode mapping in their font.
    pub(super) is_garbled: bool,
    /// Whether the page is a scan with only a few words of text, such as a stamp.
    pub(super) is_stamped: bool,
}

/// Returns the pages in order, or the error for the first page that cannot be read.
pub(super) fn read_all(pdf: &Pdf, job: &Job) -> Result<Vec<Page>, Diagnostic> {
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
                let drawn = glyphs::draw(page, &cache, page_job)?;
                if drawn.is_broken {
                    return Err(
                        job.damaged(format!("the content of page {} cannot be read", index + 1))
                    );
                }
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
    let mut done = std::thread::scope(|scope| {
        // If a thread cannot be started, the other threads read its pages.
        let start = |_| watchdog::thread(job).ok()?.spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads.min(MAX_THREADS)).filter_map(start).collect();
        let mut done = work();
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, page)| page).collect()
}

impl Page {
    fn of(PageContent { glyphs, has_graphics, is_scan, .. }: &PageContent) -> Self {
        let characters = || glyphs.iter().map(|glyph| glyph.character);
        let unknown = characters().filter(|&c| c == char::REPLACEMENT_CHARACTER).count();
        let known = characters().filter(|c| !c.is_whitespace()).count() - unknown;
        if known <= unknown {
            return Self { is_unread: *has_graphics || unknown > 0, ..Self::default() };
        }
        let regions =
            fragments::by_direction(glyphs).into_iter().flat_map(columns::in_reading_order);
        Self {
            text: regions.map(lines::text).collect::<Vec<_>>().join("\n\n"),
            is_unread: false,
            is_garbled: unknown > 0,
            is_stamped: *is_scan && known < STAMP_GLYPHS,
        }
    }
}
