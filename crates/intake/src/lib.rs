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
mod image;
mod json;
mod markdown;
mod media;
mod route;
mod table;
mod text;

use cuecard_core::{Body, Diagnostic, Digest, Limits, Place, Source, Table, grouped};

pub use self::decode::decode;
pub use self::image::image_size;
pub use self::media::media_type;
use self::route::Parser;
pub use self::route::{Route, RouteStatus, route};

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
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TableLayout {
    /// The ASCII character between cells.
    pub separator: Option<char>,
    /// The line that the header is on, from 1.
    pub header_line: Option<usize>,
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

/// Parses `file`.
pub fn read(file: &File<'_>, grain: Grain<'_>, limits: &Limits) -> Result<Source, Diagnostic> {
    check_size(file.name, file.bytes.len() as u64, limits)?;
    let media_type = media_type(file)?;
    let parser = Parser::of(&media_type).ok_or_else(|| route::no_parser(file.name, &media_type))?;
    let mut notes = Notes { file: file.name, warnings: Vec::new() };
    let lines = || decode(file).map(decode::with_line_feeds);
    let body = match parser {
        Parser::Image => Body::Image(image::read(file, limits)?),
        Parser::Text => Body::Passages(text::passages(&lines()?)),
        Parser::Markdown => Body::Passages(markdown::passages(&lines()?)),
        Parser::Json => Body::Json(json::document(&lines()?, grain, limits, &mut notes)?),
        Parser::JsonLines => Body::Json(json::lines(&lines()?, grain, limits, &mut notes)?),
        // Line ends stay as they are: one inside quotes is part of its cell.
        Parser::Table(separator) => {
            Body::Table(table::read(&decode(file)?, separator, file.layout, &mut notes)?)
        }
    };
    if matches!(&body, Body::Passages(passages) | Body::Json(passages) if passages.is_empty()) {
        notes.warn("empty-file", "it holds no text");
    }
    let version = Digest::of(file.bytes).into();
    Ok(Source { name: file.name.into(), version, media_type, body, warnings: notes.warnings })
}

/// Refuses a file of `bytes` bytes if that is past the limit, so that it need not be read first.
pub fn check_size(name: &str, bytes: u64, limits: &Limits) -> Result<(), Diagnostic> {
    // Decoding can triple a file's size.
    let limit = limits.file_bytes.min(Table::MAX_BYTES / 3);
    if bytes <= limit {
        return Ok(());
    }
    let message = format!("{name} is over the limit of {} bytes a file", grouped(limit as usize));
    Err(Diagnostic::error("file-too-large", message)
        .hint("split the file, or raise `limits.file_bytes` in cuecard.yaml"))
}

/// Words a parser's findings, so that each names its file.
struct Notes<'a> {
    file: &'a str,
    warnings: Vec<Diagnostic>,
}

impl Notes<'_> {
    fn warn(&mut self, code: &'static str, what: impl std::fmt::Display) {
        self.warnings.push(Diagnostic::warning(code, format!("{}: {what}", self.file)));
    }

    fn refusal(&self, code: &'static str, line: usize, column: usize, what: &str) -> Diagnostic {
        let place = Place { file: self.file.to_owned(), line, column, excerpt: None };
        Diagnostic::error(code, format!("{}, line {line}: {what}", self.file)).at(Some(place))
    }
}
