//! Parses the bytes of a file into an image, or into text chunks that record where they came from.
//! The caller opens the file, and the compiler chooses which chunks to send.
//!
//! ```
//! use cuecard_core::Limits;
//! use cuecard_intake::{File, JsonSplit, read};
//!
//! let file = File::new("scores.csv", b"name;score\nAda;9\n");
//! let source = read(&file, JsonSplit::Size, &Limits::default())?;
//! let row = source.chunks().next().unwrap();
//! assert_eq!((row.locator.to_string().as_str(), &*row.text), ("row:1", "Ada,9"));
//! # Ok::<(), cuecard_core::Diagnostic>(())
//! ```
//!
//! # Cargo features
//!
//! Plain text, Markdown, CSV, JSON and Jupyter notebooks are always supported. Each other format
//! needs a feature, and all the features are enabled by default.
//!
//! | Feature | Formats |
//! |---|---|
//! | `pdf` | PDF |
//! | `pdf-images` | The scanned pages of a PDF, as images |
//! | `office` | DOCX, ODT, PPTX, XLSX, XLS and ODS |
//! | `email` | E-mail |
//! | `epub` | EPUB |
//! | `html` | HTML |
//! | `images` | PNG, JPEG, GIF and WebP |
//!
//! Reading a file whose format is disabled returns an `unsupported-media` error that names the
//! feature.

mod decode;
mod dispatch;
#[cfg(feature = "email")]
mod email;
#[cfg(feature = "epub")]
mod epub;
#[cfg(any(feature = "office", feature = "html", feature = "pdf"))]
#[cfg_attr(not(feature = "office"), expect(dead_code, reason = "some of it is only for workbooks"))]
mod grid;
#[cfg(feature = "html")]
mod html;
#[cfg(feature = "images")]
mod image;
#[cfg(any(feature = "office", feature = "html", feature = "pdf"))]
#[cfg_attr(
    not(all(feature = "office", feature = "html")),
    expect(dead_code, reason = "each format uses a part of it")
)]
mod inline;
mod job;
mod json;
mod markdown;
mod media;
mod media_types;
mod nesting;
mod notebook;
#[cfg(any(feature = "office", feature = "html"))]
mod numerals;
#[cfg(feature = "office")]
mod office;
#[cfg(any(feature = "office", feature = "html"))]
mod outline;
#[cfg(feature = "pdf")]
mod pdf;
mod route;
mod row_blocks;
mod table;
mod text;
mod watchdog;

use cuecard_core::{Code, Diagnostic, Digest, Limits, Source, Table, format_count};

pub use self::decode::decode;
#[cfg(feature = "images")]
pub use self::image::prepare;
use self::job::Job;
pub use self::media::media_type;
pub use self::media_types::{has_known_extension, is_binary, may_embed_images};

pub use self::route::{Route, RouteStatus, route};
pub use self::row_blocks::RowBlocks;
pub use self::watchdog::PARSER_THREAD;

/// A file's bytes, and the metadata that the caller supplies for them.
#[derive(Debug, Clone, Copy)]
pub struct File<'a> {
    /// The name used in locators and diagnostics. Its extension identifies text formats.
    pub name: &'a str,
    /// The content.
    pub bytes: &'a [u8],
    /// A media type that overrides the extension.
    pub media_type: Option<&'a str>,
    /// The text encoding, if it is not UTF-8 and the file has no byte order mark.
    pub encoding: Option<&'a str>,
    /// Layout options, which apply if the file is a table.
    pub layout: TableLayout,
    /// Whether a document may include images: its scanned pages, or the pictures attached to an e-mail.
    pub accepts_images: bool,
}

/// Options for reading a table. Any option that is not set is detected from the file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct TableLayout {
    /// The ASCII character between cells.
    pub separator: Option<char>,
    /// The line number of the header, starting at 1.
    pub header_line: Option<usize>,
    /// Whether a workbook's hidden sheets, rows and columns are read too.
    pub include_hidden: bool,
}

impl<'a> File<'a> {
    /// Creates a file with no declared media type or encoding.
    pub fn new(name: &'a str, bytes: &'a [u8]) -> Self {
        Self {
            name,
            bytes,
            media_type: None,
            encoding: None,
            layout: TableLayout::default(),
            accepts_images: false,
        }
    }
}

/// How finely JSON is split.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum JsonSplit<'a> {
    /// Splits until the chunks are small.
    Size,
    /// Splits into whole records, for a filter that tests these keys. A record is an object in a
    /// list, or any other object that has one of the keys. A Markdown table that has one of the keys
    /// as a column is split into rows, however short it is.
    Records(&'a [String]),
}

/// Parses `file`. No content can make this function panic or exceed the time limit.
pub fn read(file: &File<'_>, grain: JsonSplit<'_>, limits: &Limits) -> Result<Source, Diagnostic> {
    read_with_digest(file, &Digest::of(file.bytes), grain, limits)
}

/// Parses `file` as [`read`] does, for a caller that already has the [`Digest`] of its bytes.
pub fn read_with_digest(
    file: &File<'_>,
    version: &str,
    grain: JsonSplit<'_>,
    limits: &Limits,
) -> Result<Source, Diagnostic> {
    check_size(file.name, file.bytes.len() as u64, limits)?;
    let media_type = media_type(file, limits)?;
    let (blocks, mut job) = dispatch::parse(file, &media_type, grain, Job::new(file.name, limits))?;
    let mut source = Source::new(file.name, version, &media_type, blocks);
    if source.is_empty() && job.unread_pages.is_empty() {
        job.warn(Code::EmptyFile, "it contains no text");
    }
    source.warnings = job.warnings;
    source.unread_pages = job.unread_pages;
    Ok(source)
}

/// Always returns an `unsupported-media` error, because the `images` feature is disabled.
#[cfg(not(feature = "images"))]
pub fn prepare(
    name: &str,
    _image: &cuecard_core::Image,
    _size: (u32, u32),
    _limits: &Limits,
) -> Result<cuecard_core::PreparedImage, Diagnostic> {
    Err(route::feature_disabled(name, route::IMAGES_DISABLED))
}

/// Rejects a file whose size of `bytes` exceeds the limit. Callers can use this before loading it.
pub fn check_size(name: &str, bytes: u64, limits: &Limits) -> Result<(), Diagnostic> {
    // Decoding can triple a file's size.
    let limit = limits.file_bytes.min(Table::MAX_BYTES / 3);
    if bytes <= limit {
        return Ok(());
    }
    let message =
        format!("{name} is over the limit of {} bytes per file", format_count(limit as usize));
    Err(Diagnostic::error(Code::FileTooLarge, message)
        .hint("split the file, or raise `limits.file_bytes` in cuecard.yaml"))
}
