//! Runs the parser for a file's format, on the calling thread or on a separate parser thread.

#[cfg(any(feature = "office", feature = "pdf", feature = "email"))]
use std::sync::Arc;

use cuecard_core::{Diagnostic, SourceBlock};

use crate::decode::{decode, normalize_line_endings};
use crate::job::Job;
#[cfg(feature = "office")]
use crate::office::{docx, odt, pptx, workbook};
use crate::route::{self, Parser};
use crate::text::HeadingPath;
use crate::{File, JsonSplit, json, markdown, notebook, table, text, watchdog};

/// Estimates the peak memory that `parser` needs for `bytes`. The parsers for JSON and for
/// compressed formats reserve more as they run.
fn memory_estimate(parser: Parser, bytes: &[u8]) -> usize {
    let count = |byte: u8| memchr::memchr_iter(byte, bytes).count();
    let structure = match parser {
        Parser::Table(_) => 8 * (count(b',') + count(b';') + count(b'\t')) + 48 * count(b'\n'),
        // The parser builds a tree of the blocks, and each heading starts a chunk.
        Parser::Markdown => 120 * count(b'\n') + 300 * count(b'#'),
        #[cfg(feature = "html")]
        Parser::Html => crate::html::memory_estimate(bytes),
        Parser::Pdf => 4 * bytes.len() + (32 << 20),
        Parser::Xls => 12 * bytes.len(),
        Parser::Email | Parser::Notebook => 2 * bytes.len(),
        _ => 0,
    };
    3 * bytes.len() + structure
}

/// Parses `file`, which has `media_type`. Returns its blocks, and `job` with any warnings added.
pub(crate) fn parse(
    file: &File<'_>,
    media_type: &str,
    grain: JsonSplit<'_>,
    job: Job,
) -> Result<(Vec<SourceBlock>, Job), Diagnostic> {
    let parser = Parser::of(media_type).ok_or_else(|| route::no_parser(file.name, media_type))?;
    if let Some(reason) = parser.missing_feature() {
        return Err(route::feature_disabled(file.name, reason));
    }
    job.reserve(memory_estimate(parser, file.bytes))?;
    let decoded_text = || decode(file).map(normalize_line_endings);
    let layout = file.layout;
    match parser {
        Parser::Text => {
            one_block(job, |_| Ok(SourceBlock::Passages(text::passages(&decoded_text()?))))
        }
        Parser::Markdown => on_this_thread(job, |_| {
            Ok(markdown::blocks(&decoded_text()?, grain, &mut HeadingPath::default()))
        }),
        Parser::Notebook => on_this_thread(job, |job| notebook::read(&decode(file)?, grain, job)),
        Parser::Json => one_block(job, |job| {
            json::document(&decoded_text()?, grain, job).map(SourceBlock::Json)
        }),
        Parser::JsonLines => one_block(job, |job| {
            json::lines(&decoded_text()?, 1, grain, job).map(SourceBlock::Json)
        }),
        // Line endings are not normalized, because one inside quotes is part of its cell.
        Parser::Table(separator) => one_block(job, |job| {
            table::read(&decode(file)?, separator, layout, job).map(SourceBlock::Table)
        }),
        #[cfg(feature = "images")]
        Parser::Image => {
            one_block(job, |job| crate::image::read(file.bytes, job).map(SourceBlock::Image))
        }
        #[cfg(feature = "html")]
        Parser::Html => {
            let text = decode(file)?.into_owned();
            watchdog::run_with_timeout(job, move |job| crate::html::read(&text, job))
        }
        #[cfg(feature = "pdf")]
        Parser::Pdf => {
            let accepts_images = file.accepts_images && cfg!(feature = "pdf-images");
            on_parser_thread(file, job, move |bytes, job| {
                crate::pdf::read(bytes, accepts_images, job)
            })
        }
        #[cfg(feature = "office")]
        Parser::Docx => on_parser_thread(file, job, |bytes, job| docx::read(bytes, job)),
        #[cfg(feature = "office")]
        Parser::Odt => on_parser_thread(file, job, |bytes, job| odt::read(bytes, job)),
        #[cfg(feature = "epub")]
        Parser::Epub => on_parser_thread(file, job, crate::epub::read),
        #[cfg(feature = "email")]
        Parser::Email => {
            let options = crate::email::Options::new(file, grain, parse);
            on_parser_thread(file, job, move |bytes, job| crate::email::read(bytes, &options, job))
        }
        #[cfg(feature = "office")]
        Parser::Pptx => on_parser_thread(file, job, |bytes, job| pptx::read(bytes, job)),
        #[cfg(feature = "office")]
        Parser::Xlsx => parse_workbook(file, job, workbook::xlsx::sheets),
        #[cfg(feature = "office")]
        Parser::Xls => parse_workbook(file, job, workbook::xls::sheets),
        #[cfg(feature = "office")]
        Parser::Ods => parse_workbook(file, job, workbook::ods::sheets),
        #[cfg(not(all(feature = "pdf", feature = "epub", feature = "email", feature = "images")))]
        _ => unreachable!("the caller rejects formats whose feature is disabled"),
    }
}

/// Runs `parse` on the calling thread. This suits parsers that make one pass and have bounded
/// recursion.
fn on_this_thread(
    mut job: Job,
    parse: impl FnOnce(&mut Job) -> Result<Vec<SourceBlock>, Diagnostic>,
) -> Result<(Vec<SourceBlock>, Job), Diagnostic> {
    let blocks = watchdog::catch_panics(&mut job, parse)?;
    Ok((blocks, job))
}

/// Runs `parse` as [`on_this_thread`] does, for a format that has one block.
fn one_block(
    job: Job,
    parse: impl FnOnce(&mut Job) -> Result<SourceBlock, Diagnostic>,
) -> Result<(Vec<SourceBlock>, Job), Diagnostic> {
    on_this_thread(job, |job| Ok(vec![parse(job)?]))
}

/// Runs `parse` on a parser thread. The thread gets a copy of the bytes, since it may outlive this
/// call.
#[cfg(any(feature = "office", feature = "pdf", feature = "email"))]
fn on_parser_thread(
    file: &File<'_>,
    job: Job,
    parse: impl FnOnce(&Arc<[u8]>, &mut Job) -> Result<Vec<SourceBlock>, Diagnostic> + Send + 'static,
) -> Result<(Vec<SourceBlock>, Job), Diagnostic> {
    let bytes = Arc::<[u8]>::from(file.bytes);
    watchdog::run_with_timeout(job, move |job| parse(&bytes, job))
}

/// Reads a workbook's sheets with `read_sheets` on a parser thread, and converts them to blocks.
#[cfg(feature = "office")]
fn parse_workbook(
    file: &File<'_>,
    job: Job,
    read_sheets: fn(&[u8], &mut Job) -> Result<Vec<workbook::Sheet>, Diagnostic>,
) -> Result<(Vec<SourceBlock>, Job), Diagnostic> {
    let layout = file.layout;
    on_parser_thread(file, job, move |bytes, job| {
        workbook::blocks(read_sheets(bytes, job)?, layout, job)
    })
}
