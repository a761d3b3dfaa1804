//! Reads the text and tables of a PDF, in reading order.
//!
//! A PDF holds no words, lines, columns or tables, only glyphs and lines at positions. `hayro` runs
//! each page's drawing instructions, and the rest is rebuilt in steps. Each page goes through
//! [`content`], [`fragments`], [`columns`], [`lines`] and [`tables`], which [`layout`] combines. The
//! whole document then goes through [`running`], [`continuation`], [`headings`] and [`chunks`].

mod bookmarks;
mod chunks;
mod columns;
mod content;
mod continuation;
mod decompression;
mod fragments;
mod headings;
mod layout;
mod lines;
mod pages;
mod rules;
mod running;
mod tables;
mod text;
mod words;

use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Image, Locator, PdfPage, SourceBlock, format_list};
use hayro_syntax::object::Dict;
use hayro_syntax::object::dict::keys::{COUNT, PAGES};
use hayro_syntax::{LoadPdfError, Pdf};

use self::chunks::Document;
use self::pages::Page;
use crate::job::Job;

/// The resolution at which a page is rendered, in pixels per point. It is 150 dots per inch, at
/// which small print is legible.
const PIXELS_PER_POINT: f32 = 150.0 / 72.0;

/// The limit on each side of a rendered page, in pixels. Some providers reject larger images in a
/// request that has many.
const MAX_RENDERED_SIDE: f32 = 2000.0;

/// Reads a PDF. If `accepts_images` is set, each page whose text cannot be read becomes an image.
pub(crate) fn read(
    bytes: &Arc<[u8]>,
    accepts_images: bool,
    job: &mut Job,
) -> Result<Vec<SourceBlock>, Diagnostic> {
    let pdf = open(bytes, job)?;
    let (mut pages, bookmarks) = pages::read_all(&pdf, job)?;
    let max_pixels = job.limits.pixels;
    let is_image = |page: &Page| accepts_images && page.needs_image(max_pixels);
    report(&pages, &is_image, job);
    for page in &mut pages {
        page.layout.is_unreadable = page.is_unread || page.is_stamped;
    }
    let mut layouts: Vec<_> = pages.iter_mut().map(|page| &mut page.layout).collect();
    running::remove(&mut layouts);
    continuation::join_tables(&mut layouts);
    let headings = headings::find(&layouts, bookmarks);
    let mut document = Document::default();
    for (index, (page, headings)) in pages.into_iter().zip(headings).enumerate() {
        job.check_time()?;
        let image = is_image(&page).then(|| {
            page_image(&pdf, bytes, PdfPage { index, embedded_pixels: page.image_pixels })
        });
        document.push_page(page.layout, headings, image);
    }
    document.into_blocks(job)
}

/// Describes `page` as an image. It is rendered later, and only if it is sent.
fn page_image(pdf: &Pdf, bytes: &Arc<[u8]>, page: PdfPage) -> Image {
    let (width, height) = pdf.pages()[page.index].render_dimensions();
    let scale = PIXELS_PER_POINT.min(MAX_RENDERED_SIDE / width.max(height));
    let pixels = |points: f32| ((points * scale).round() as u32).max(1);
    Image {
        locator: Locator::Page(page.index + 1).join(Locator::Image),
        width: pixels(width),
        height: pixels(height),
        bytes: bytes.clone(),
        page: Some(page),
    }
}

/// Warns of the content that is missing from the text.
fn report(pages: &[Page], is_image: &dyn Fn(&Page) -> bool, job: &mut Job) {
    let numbers = |is_listed: &dyn Fn(&Page) -> bool| -> Vec<usize> {
        pages
            .iter()
            .zip(1..)
            .filter(|(page, _)| is_listed(page))
            .map(|(_, number)| number)
            .collect()
    };

    let is_all_blank = pages.iter().all(|page| page.layout.body.is_empty() && !is_image(page));
    job.report_unread("page", numbers(&|page| is_all_blank || (page.is_unread && !is_image(page))));
    for (code, what, numbers) in [
        (
            Code::NoTextLayer,
            "pages that are mostly a picture, with no text layer for it",
            numbers(&|page| page.is_stamped && !is_image(page)),
        ),
        (
            Code::UnreadableText,
            "pages with symbols that their font does not name, shown as U+FFFD",
            numbers(&|page| page.garbled_share > 0.0),
        ),
        (
            Code::LeftOut,
            "pages with text that is clipped away, and left out",
            numbers(&|page| page.has_clipped_text),
        ),
    ] {
        if !numbers.is_empty() {
            job.warn(code, format!("{what}: {}", format_list(&numbers)));
        }
    }
    job.warn_omitted(pages.iter().map(|page| page.comments).sum(), "reviewers' comments are");
}

/// Opens a PDF, and checks that none of it is missing.
fn open(bytes: &Arc<[u8]>, job: &Job) -> Result<Pdf, Diagnostic> {
    decompression::check_file(bytes, job)?;
    let pdf = Pdf::new(Arc::new(bytes.clone())).map_err(|error| match error {
        LoadPdfError::Decryption(_) => job.encrypted(),
        LoadPdfError::Invalid => job.damaged("its pages cannot be found"),
    })?;
    decompression::check_encrypted(&pdf, bytes, job)?;
    if pdf.pages().is_empty() {
        return Err(job.damaged("it has no pages"));
    }
    // The parser skips a page that it cannot read, which would shift the later page numbers.
    let catalog = pdf.xref().get::<Dict<'_>>(pdf.xref().root_id());
    let count = catalog.and_then(|catalog| catalog.get::<Dict<'_>>(PAGES)?.get::<usize>(COUNT));
    if let Some(count) = count
        && count > pdf.pages().len()
    {
        return Err(
            job.damaged(format!("only {} of its {count} pages can be found", pdf.pages().len()))
        );
    }
    // The parser recovers what it can from a truncated file, and would not report the missing part.
    if memchr::memmem::rfind(bytes, b"%%EOF")
        .is_none_or(|end| memchr::memmem::find(&bytes[end..], b"endobj").is_some())
    {
        return Err(job.damaged("it is truncated"));
    }
    Ok(pdf)
}
