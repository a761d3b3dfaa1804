//! Chooses the parser for a media type, and checks whether a model accepts the parser's output.

use cuecard_core::{Code, Diagnostic, ModelInfo};
use schemars::JsonSchema;
use serde::Serialize;

use crate::media_types::{self, essence};

/// The available parsers. Both reading and routing use this list, so they always agree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Parser {
    Text,
    Markdown,
    /// Delimited text, with the separator that the media type implies. The file may use another.
    Table(u8),
    Json,
    JsonLines,
    Notebook,
    Html,
    Email,
    Epub,
    Pdf,
    Docx,
    Odt,
    Pptx,
    Xlsx,
    Xls,
    Ods,
    Image,
}

impl Parser {
    pub(crate) fn of(media_type: &str) -> Option<Self> {
        Some(match media_type {
            "image/png" | "image/jpeg" | "image/gif" | "image/webp" => Self::Image,
            media_types::PDF => Self::Pdf,
            media_types::DOCX => Self::Docx,
            media_types::ODT => Self::Odt,
            media_types::EPUB => Self::Epub,
            media_types::EMAIL => Self::Email,
            media_types::NOTEBOOK => Self::Notebook,
            media_types::PPTX => Self::Pptx,
            media_types::XLSX => Self::Xlsx,
            media_types::XLS => Self::Xls,
            media_types::ODS => Self::Ods,
            "text/markdown" | "text/x-markdown" => Self::Markdown,
            "text/csv" | "application/csv" => Self::Table(b','),
            "text/tab-separated-values" => Self::Table(b'\t'),
            "application/jsonl" | "application/x-ndjson" => Self::JsonLines,
            "application/json" => Self::Json,
            "text/html" => Self::Html,
            "application/xml" | "application/yaml" | "application/x-yaml" => Self::Text,
            other if other.ends_with("+json") => Self::Json,
            other if other.starts_with("text/") || other.ends_with("+xml") => Self::Text,
            _ => return None,
        })
    }

    /// If this parser's Cargo feature is disabled, returns a message that names the feature.
    pub(crate) fn missing_feature(self) -> Option<&'static str> {
        match self {
            Self::Pdf if !cfg!(feature = "pdf") => Some(PDF_DISABLED),
            Self::Docx | Self::Odt | Self::Pptx | Self::Xlsx | Self::Xls | Self::Ods
                if !cfg!(feature = "office") =>
            {
                Some(OFFICE_DISABLED)
            }
            Self::Html if !cfg!(feature = "html") => Some(HTML_DISABLED),
            Self::Email if !cfg!(feature = "email") => Some(EMAIL_DISABLED),
            Self::Epub if !cfg!(feature = "epub") => Some(EPUB_DISABLED),
            Self::Image if !cfg!(feature = "images") => Some(IMAGES_DISABLED),
            _ => None,
        }
    }
}

/// Whether a file can go to a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RouteStatus {
    /// The file can be sent to the model.
    Ready,
    /// The file cannot be sent to the model.
    Unsupported,
}

/// Describes how a media type is sent to a model, or why it cannot be.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Route {
    /// Whether the media type can be sent.
    pub status: RouteStatus,
    /// `text_adapter` or `image_adapter`, if the media type can be sent.
    pub adapter: Option<&'static str>,
    /// The reason that the media type cannot be sent.
    pub reason: Option<&'static str>,
}

const NO_PARSER: &str = "no parser for media type";
const PDF_DISABLED: &str = "cuecard was built without the `pdf` feature";
const OFFICE_DISABLED: &str = "cuecard was built without the `office` feature";
const HTML_DISABLED: &str = "cuecard was built without the `html` feature";
const EMAIL_DISABLED: &str = "cuecard was built without the `email` feature";
const EPUB_DISABLED: &str = "cuecard was built without the `epub` feature";
pub(crate) const IMAGES_DISABLED: &str = "cuecard was built without the `images` feature";

/// Returns the route from `media_type` to `model`. Letter case and parameters are ignored.
pub fn route(media_type: &str, model: &ModelInfo) -> Route {
    let outcome = match Parser::of(&essence(media_type)) {
        None => Err(NO_PARSER),
        Some(parser) if let Some(reason) = parser.missing_feature() => Err(reason),
        Some(Parser::Image) if model.supports_images() => Ok("image_adapter"),
        Some(Parser::Image) => Err("model lacks image input"),
        Some(_) => Ok("text_adapter"),
    };
    let status = if outcome.is_ok() { RouteStatus::Ready } else { RouteStatus::Unsupported };
    Route { status, adapter: outcome.ok(), reason: outcome.err() }
}

impl Route {
    /// Returns an error naming the source `name`, unless this route to `model` is ready.
    pub fn require(&self, name: &str, model: &ModelInfo) -> Result<(), Diagnostic> {
        let Some(reason) = self.reason else { return Ok(()) };
        let message = format!("{name} cannot be sent to {}: {reason}", model.id);
        Err(Diagnostic::error(Code::UnsupportedMedia, message)
            .cli_hint("leave it out, or choose a model that takes it: see `cuecard models`"))
    }
}

/// Builds the error for a file whose format is disabled. `reason` names the Cargo feature.
pub(crate) fn feature_disabled(name: &str, reason: &str) -> Diagnostic {
    Diagnostic::error(Code::UnsupportedMedia, format!("cannot read {name}: {reason}"))
        .hint("rebuild with that Cargo feature enabled, or convert the file to another format")
}

pub(crate) fn no_parser(name: &str, media_type: &str) -> Diagnostic {
    Diagnostic::error(Code::UnsupportedMedia, format!("{name}: {NO_PARSER} {media_type}")).hint(
        "save it as PDF, DOCX, XLSX, PPTX, HTML, CSV, JSON, text, PNG or JPEG; \
         or, to send it as plain text, declare its `media_type` as text/plain",
    )
}
