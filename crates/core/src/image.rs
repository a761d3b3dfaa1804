//! Images, both as supplied and as prepared for sending.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Locator;

/// An encoded image as supplied, or a page of a PDF that is sent as one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Image {
    /// The position in the source.
    pub locator: Locator,
    /// The width in pixels, after applying the EXIF orientation.
    pub width: u32,
    /// The height in pixels, after applying the EXIF orientation.
    pub height: u32,
    /// The encoded file.
    pub bytes: Arc<[u8]>,
    /// The page to render, if the file is a PDF.
    pub page: Option<PdfPage>,
}

/// A page of a PDF that is sent as an image.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PdfPage {
    /// The zero-based index of the page.
    pub index: usize,
    /// The number of pixels in the largest image on the page, which rendering has to decode.
    pub embedded_pixels: u64,
}

/// An image that is ready to send: upright, resized as requested, and stripped of metadata.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PreparedImage {
    /// `image/png` or `image/jpeg`.
    pub media_type: &'static str,
    /// The encoded file.
    pub bytes: Arc<[u8]>,
    /// The changes made to the original file.
    pub changes: Vec<Change>,
}

/// A change made to an image before sending it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Change {
    /// The image was rotated or mirrored according to its EXIF orientation.
    #[serde(rename = "turned")]
    Reoriented {
        /// The EXIF orientation, from 2 to 8.
        orientation: u8,
    },
    /// The image was scaled down.
    Resized {
        /// The original width and height, after applying the orientation.
        from: (u32, u32),
        /// The new width and height.
        to: (u32, u32),
    },
    /// All metadata was removed: EXIF (including GPS position), XMP, comments and thumbnails.
    MetadataRemoved,
    /// Only the first frame of an animation was kept.
    FirstFrame,
    /// The image was converted to another format.
    Converted {
        /// The new media type.
        to: String,
    },
    /// The image was recompressed to stay within providers' size limits.
    Recompressed,
    /// The image was rendered from a page of a PDF whose text cannot be read.
    Rendered,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reoriented { .. } => f.write_str("turned upright"),
            Self::Resized { from, to } => {
                write!(f, "shrunk from {}×{} to {}×{}", from.0, from.1, to.0, to.1)
            }
            Self::MetadataRemoved => f.write_str("metadata removed"),
            Self::FirstFrame => f.write_str("first frame only"),
            Self::Converted { to } => write!(f, "converted to {to}"),
            Self::Recompressed => f.write_str("compressed again"),
            Self::Rendered => f.write_str("rendered from the page"),
        }
    }
}

/// An image inside a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ImageUrl {
    /// A `data:` URL, or a URL that the provider fetches.
    pub url: String,
    /// The level of detail at which an OpenAI model processes the image: `low` or `high`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The width and height in pixels, once they are known.
    #[serde(skip)]
    pub size: Option<(u32, u32)>,
}

impl ImageUrl {
    /// Creates an image from its URL alone.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), detail: None, size: None }
    }
}
