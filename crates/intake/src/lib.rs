//! Turns the bytes of a file into located chunks or an image, or says why it cannot. Opening the
//! file is the caller's job, and choosing among the chunks is the compiler's.
//!
//! ```
//! use cuecard_core::Limits;
//! use cuecard_intake::{File, Grain, read};
//!
//! let file = File::new("scores.csv", b"name;score\nAda;9\n");
//! let source = read(&file, Grain::Size, &Limits::default())?;
//! let row = source.chunks().next().unwrap();
//! assert_eq!((row.locator.to_string().as_str(), &*row.text), ("row:1", "Ada,9"));
//! # Ok::<(), cuecard_core::Diagnostic>(())
//! ```

mod decode;
mod grid;
mod html;
mod image;
mod inline;
mod job;
mod json;
mod markdown;
mod media;
mod numerals;
mod office;
mod outline;
mod pdf;
mod route;
mod table;
mod text;
mod watchdog;

use std::sync::Arc;

use cuecard_core::{
    Block, Code, Diagnostic, Digest, Limits, Source, Table, format_count, format_list,
};

pub use self::decode::decode;
pub use self::image::prepare;
use self::job::Job;
pub use self::media::{is_binary, is_known_name, media_type};
use self::office::{docx, pptx, workbook};
use self::route::Parser;
pub use self::route::{Route, RouteStatus, route};
pub use self::watchdog::PARSER_THREAD;

/// A file's bytes, and what its owner says about them.
#[derive(Debug, Clone, Copy)]
pub struct File<'a> {
    /// The name that locators and diagnostics use. Its extension tells a text format.
    pub name: &'a str,
    /// The content.
    pub bytes: &'a [u8],
    /// A media type that overrides the extension.
    pub media_type: Option<&'a str>,
    /// The encoding of its text, where that is not UTF-8 and no byte order mark says so.
    pub encoding: Option<&'a str>,
    /// What is known of its layout, if it is a table.
    pub layout: TableLayout,
}

/// What the owner of a table says about it. Whatever is not said is found from the file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct TableLayout {
    /// The ASCII character between cells.
    pub separator: Option<char>,
    /// The line that the header is on, from 1.
    pub header_line: Option<usize>,
    /// Whether a workbook's hidden sheets, rows and columns are read too.
    pub include_hidden: bool,
}

impl<'a> File<'a> {
    /// A file with no declared type or encoding.
    pub fn new(name: &'a str, bytes: &'a [u8]) -> Self {
        Self { name, bytes, media_type: None, encoding: None, layout: TableLayout::default() }
    }
}

/// How finely JSON is split.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Grain<'a> {
    /// Until the chunks are small.
    Size,
    /// Into whole records, for a filter that tests these keys: the objects in its lists, and other
    /// objects that have one of the keys.
    Records(&'a [String]),
}

/// Parses `file`. Whatever it holds, this neither panics nor outlasts the limit on time.
pub fn read(file: &File<'_>, grain: Grain<'_>, limits: &Limits) -> Result<Source, Diagnostic> {
    read_version(file, &Digest::of(file.bytes), grain, limits)
}

/// The like of [`read`], for a caller that already has the [`Digest`] of the file's bytes.
pub fn read_version(
    file: &File<'_>,
    version: &str,
    grain: Grain<'_>,
    limits: &Limits,
) -> Result<Source, Diagnostic> {
    check_size(file.name, file.bytes.len() as u64, limits)?;
    let media_type = media_type(file, limits)?;
    let parser = Parser::of(&media_type).ok_or_else(|| route::no_parser(file.name, &media_type))?;
    let job = Job::new(file.name, limits);
    job.reserve(memory_estimate(parser, file.bytes))?;
    let (blocks, mut job) = parse(file, parser, grain, job)?;
    let mut source = Source::new(file.name, version, &media_type, blocks);
    if !job.unread_pages.is_empty() {
        let (pages, noun) =
            (format_list(&job.unread_pages), if parser == Parser::Pdf { "page" } else { "slide" });
        let message = format!("{}: there is no text layer on {noun} {pages}", file.name);
        let hint = "run OCR on it, or attach those pages as images";
        job.warnings.push(Diagnostic::warning(Code::NoTextLayer, message).hint(hint));
    } else if source.is_empty() {
        job.warn(Code::EmptyFile, "it holds no text");
    }
    (source.warnings, source.unread_pages) = (job.warnings, job.unread_pages);
    Ok(source)
}

/// About the most memory that `parser` takes for `bytes`. The readers of JSON and of packed formats reserve
/// more as they go.
fn memory_estimate(parser: Parser, bytes: &[u8]) -> usize {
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

fn parse(
    file: &File<'_>,
    parser: Parser,
    grain: Grain<'_>,
    job: Job,
) -> Result<(Vec<Block>, Job), Diagnostic> {
    let lines = || decode(file).map(decode::with_line_feeds);
    // Our own readers of text take one pass and do not recurse past a limit, so they need no thread.
    let here = |mut job: Job, parse: &dyn Fn(&mut Job) -> Result<Block, Diagnostic>| {
        Ok((vec![watchdog::contain(&mut job, parse)?], job))
    };
    let (bytes, layout) = (|| Arc::<[u8]>::from(file.bytes), file.layout);
    let apart = |job, parse: fn(&Arc<[u8]>, &mut Job) -> _| {
        let bytes = bytes();
        watchdog::watch(job, move |job| parse(&bytes, job))
    };
    let sheets = |job, sheets: fn(&[u8], &mut Job) -> _| {
        let bytes = bytes();
        watchdog::watch(job, move |job| workbook::blocks(sheets(&bytes, job)?, layout, job))
    };
    match parser {
        Parser::Image => here(job, &|job| image::read(file.bytes, job).map(Block::Image)),
        Parser::Text => here(job, &|_| Ok(Block::Passages(text::passages(&lines()?)))),
        Parser::Markdown => here(job, &|_| Ok(Block::Passages(markdown::passages(&lines()?)))),
        Parser::Json => here(job, &|job| json::document(&lines()?, grain, job).map(Block::Json)),
        Parser::JsonLines => here(job, &|job| json::lines(&lines()?, grain, job).map(Block::Json)),
        // Line ends stay as they are: one inside quotes is part of its cell.
        Parser::Table(separator) => {
            here(job, &|job| table::read(&decode(file)?, separator, layout, job).map(Block::Table))
        }
        Parser::Html => {
            let text = decode(file)?.into_owned();
            watchdog::watch(job, move |job| html::read(&text, job))
        }
        Parser::Pdf => apart(job, pdf::read),
        Parser::Docx => apart(job, |bytes, job| docx::read(bytes, job)),
        Parser::Pptx => apart(job, |bytes, job| pptx::read(bytes, job)),
        Parser::Xlsx => sheets(job, workbook::xlsx::sheets),
        Parser::Xls => sheets(job, workbook::xls::sheets),
        Parser::Ods => sheets(job, workbook::ods::sheets),
    }
}

/// Refuses a file of `bytes` bytes if that is past the limit, so that it need not be read first.
pub fn check_size(name: &str, bytes: u64, limits: &Limits) -> Result<(), Diagnostic> {
    // Decoding can triple a file's size.
    let limit = limits.file_bytes.min(Table::MAX_BYTES / 3);
    if bytes <= limit {
        return Ok(());
    }
    let message =
        format!("{name} is over the limit of {} bytes a file", format_count(limit as usize));
    Err(Diagnostic::error(Code::FileTooLarge, message)
        .hint("split the file, or raise `limits.file_bytes` in cuecard.yaml"))
}
