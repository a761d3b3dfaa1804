//! Reads each page on its own, and those of a long file on several threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use cuecard_core::Diagnostic;
use hayro_interpret::InterpreterCache;
use hayro_syntax::Pdf;

use super::glyphs::{self, Drawn};
use super::{columns, fragments, lines};
use crate::job::Job;
use crate::watchdog;

/// A scan may carry a stamp or a page number as real text, of fewer characters than this.
const STAMP_GLYPHS: usize = 60;

/// Each thread loads the fonts for itself, which takes as long as reading a few pages.
const PAGES_A_THREAD: usize = 16;

/// The files of a folder are read side by side already, and each thread may hold a page at the limit.
const MAX_THREADS: usize = 4;

#[derive(Default)]
pub(super) struct Page {
    pub(super) text: String,
    /// It shows something, and has no text.
    pub(super) is_unread: bool,
    /// Its font does not name some of its symbols.
    pub(super) is_garbled: bool,
    /// It is a scan with a few words on top.
    pub(super) is_stamped: bool,
}

/// The pages in order, or what is wrong with the first that cannot be read.
pub(super) fn read_all(pdf: &Pdf, job: &Job) -> Result<Vec<Page>, Diagnostic> {
    let (pages, next, bytes) = (pdf.pages(), AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        let (cache, mut done) = (InterpreterCache::new(), Vec::new());
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && let Some(page) = pages.get(index)
        {
            let page = watchdog::contain(&mut job.clone(), |own| {
                let drawn = glyphs::draw(page, &cache, own)?;
                if drawn.is_broken {
                    return Err(
                        job.damaged(format!("the content of page {} cannot be read", index + 1))
                    );
                }
                // `own` bounds the page, and this the file, however its pages are shared out.
                let size = size_of_val(&drawn.glyphs[..]);
                job.clone().spend(bytes.fetch_add(size, Ordering::Relaxed) + size)?;
                Ok(Page::of(&drawn))
            });
            if page.is_err() {
                next.store(pages.len(), Ordering::Relaxed);
            }
            done.push((index, page));
        }
        done
    };
    let threads = match pages.len() / PAGES_A_THREAD {
        0 | 1 => 1,
        worth => std::thread::available_parallelism().map_or(1, usize::from).min(worth),
    };
    let mut done = std::thread::scope(|scope| {
        // Where a thread cannot be had, the others take its pages.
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
    fn of(Drawn { glyphs, has_marks, is_scan, .. }: &Drawn) -> Self {
        let characters = || glyphs.iter().map(|glyph| glyph.character);
        let unknown = characters().filter(|&c| c == char::REPLACEMENT_CHARACTER).count();
        let known = characters().filter(|c| !c.is_whitespace()).count() - unknown;
        if known <= unknown {
            return Self { is_unread: *has_marks || unknown > 0, ..Self::default() };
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
