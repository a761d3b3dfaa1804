//! Runs the parser for a file's format, on the calling thread or on a separate parser thread.

#[cfg(any(feature = "office", feature = "pdf"))]
use std::sync::Arc;

use cuecard_core::{Diagnostic, SourceBlock};

use crate::decode::{decode, normalize_line_endings};
use crate::job::Job;
#[cfg(feature = "office")]
use crate::office::{docx, pptx, workbook};
use crate::route::Parser;
use crate::{File, JsonSplit, json, markdown, table, text, watchdog};

/// Estimates the peak memory that `parser` needs for `bytes`. The parsers for JSON and for
/// compressed formats reserve more as they run.
pub(crate) fn memory_estimate(parser: Parser, bytes: &[u8]) -> usize {
    let count = |byte: u8| memchr::memchr_iter(byte, bytes).count();
    let structure = match parser {
        Parser::Table(_) => 8 * (count(b',') + count(b';') + count(b'\t')) + 48 * count(b'\n'),
        // The parser builds a tree of the blocks, and each heading starts a chunk.
        Parser::Markdown => 120 * count(b'\n') + 300 * count(b'#'),
        Parser::Html => 500 * count(b'<'),
        Parser::Pdf => 4 * bytes.len() + (32 << 20),
        Parser::Xls => 12 * bytes.len(),
        _ => 0,
    };
    3 * bytes.len() + structure
}

/// Parses `file` with `parser`. Returns its blocks, and `job` with any warnings added.
///
/// The caller must first check [`Parser::missing_feature`].
pub(crate) fn parse(
    file: &File<'_>,
    parser: Parser,
    grain: JsonSplit<'_>,
    job: Job,
) -> Result<(Vec<SourceBlock>, Job), Diagnostic> {
    let decoded_text = || decode(file).map(normalize_line_endings);
    let layout = file.layout;
    match parser {
        Parser::Text => {
            on_this_thread(job, |_| Ok(SourceBlock::Passages(text::passages(&decoded_text()?))))
        }
        Parser::Markdown => {
            on_this_thread(job, |_| Ok(SourceBlock::Passages(markdown::passages(&decoded_text()?))))
        }
        Parser::Json => on_this_thread(job, |job| {
            json::document(&decoded_text()?, grain, job).map(SourceBlock::Json)
        }),
        Parser::JsonLines => on_this_thread(job, |job| {
            json::lines(&decoded_text()?, 1, grain, job).map(SourceBlock::Json)
        }),
        // Line endings are not normalized, because one inside quotes is part of its cell.
        Parser::Table(separator) => on_this_thread(job, |job| {
            table::read(&decode(file)?, separator, layout, job).map(SourceBlock::Table)
        }),
        #[cfg(feature = "images")]
        Parser::Image => {
            on_this_thread(job, |job| crate::image::read(file.bytes, job).map(SourceBlock::Image))
        }
        #[cfg(feature = "html")]
        Parser::Html => {
            let text = decode(file)?.into_owned();
            watchdog::run_with_timeout(job, move |job| crate::html::read(&text, job))
        }
        #[cfg(feature = "pdf")]
        Parser::Pdf => on_parser_thread(file, job, crate::pdf::read),
        #[cfg(feature = "office")]
        Parser::Docx => on_parser_thread(file, job, |bytes, job| docx::read(bytes, job)),
        #[cfg(feature = "office")]
        Parser::Pptx => on_parser_thread(file, job, |bytes, job| pptx::read(bytes, job)),
        #[cfg(feature = "office")]
        Parser::Xlsx => parse_workbook(file, job, workbook::xlsx::sheets),
        #[cfg(feature = "office")]
        Parser::Xls => parse_workbook(file, job, workbook::xls::sheets),
        #[cfg(feature = "office")]
        Parser::Ods => parse_workbook(file, job, workbook::ods::sheets),
        #[cfg(not(all(
            feature = "pdf",
            feature = "office",
            feature = "html",
            feature = "images"
        )))]
        _ => unreachable!("the caller rejects formats whose feature is disabled"),
    }
}

/// Runs `parse` on the calling thread. This suits parsers that make one pass and have bounded
/// recursion.
fn on_this_thread(
    mut job: Job,
    parse: impl FnOnce(&mut Job) -> Result<SourceBlock, Diagnostic>,
) -> Result<(Vec<SourceBlock>, Job), Diagnostic> {
    let block = watchdog::catch_panics(&mut job, parse)?;
    Ok((vec![block], job))
}

/// Runs `parse` on a parser thread. The thread gets a copy of the bytes, since it may outlive this
/// call.
#[cfg(any(feature = "office", feature = "pdf"))]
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
