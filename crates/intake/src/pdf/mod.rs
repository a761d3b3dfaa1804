//! Extracts the text of each page of a PDF, in reading order.
//!
//! A PDF holds no words, lines or columns, only glyphs at positions. `hayro` runs each page's
//! drawing
//! instructions, and the rest is rebuilt in steps: `glyphs → fragments → columns → lines → words`.

mod columns;
mod decompression;
mod fields;
mod fragments;
mod glyphs;
mod lines;
mod pages;
mod tables;
mod words;

use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Locator, Passage, SourceBlock, format_list};
use hayro_syntax::object::Dict;
use hayro_syntax::object::dict::keys::{COUNT, PAGES};
use hayro_syntax::{LoadPdfError, Pdf};

use self::pages::Page;
use crate::job::Job;
use crate::text::push_parts;

pub(crate) fn read(bytes: &Arc<[u8]>, job: &mut Job) -> Result<Vec<SourceBlock>, Diagnostic> {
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
    let pages = pages::read_all(&pdf, job)?;
    let numbers = |is: fn(&Page) -> bool| -> Vec<usize> {
        pages.iter().zip(1..).filter(|(page, _)| is(page)).map(|(_, number)| number).collect()
    };
    job.unread_pages = numbers(|page| page.is_unread);
    let garbled = numbers(|page| page.is_garbled);
    let stamped = numbers(|page| page.is_stamped);
    let texts: Vec<String> = pages.into_iter().map(|page| page.text).collect();
    if texts.iter().all(String::is_empty) {
        job.unread_pages = (1..=texts.len()).collect();
    }
    if !stamped.is_empty() {
        let what = format!(
            "pages that are mostly a picture, with no text layer for it: {}",
            format_list(&stamped)
        );
        job.warn(Code::NoTextLayer, what);
    }
    if !garbled.is_empty() {
        let what = format!(
            "pages with symbols that their font does not name, shown as U+FFFD: {}",
            format_list(&garbled)
        );
        job.warn(Code::UnreadableText, what);
    }
    let mut passages = Vec::new();
    for (text, number) in
        words::resolve_hyphens(texts).iter().zip(1..).filter(|(text, _)| !text.is_empty())
    {
        push_parts(&mut passages, Passage::at(Locator::Page(number)), text);
    }
    Ok(vec![SourceBlock::Passages(passages)])
}
