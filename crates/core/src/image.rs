//! An image as it was given, and as it is sent.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// An image, not decoded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Image {
    /// Its width in pixels, once it is upright.
    pub width: u32,
    /// Its height in pixels, once it is upright.
    pub height: u32,
    /// The file.
    pub bytes: Arc<[u8]>,
}

/// An image that is ready to send: upright, of the size asked for, and with nothing but pixels.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Picture {
    /// `image/png` or `image/jpeg`.
    pub media_type: &'static str,
    /// The file.
    pub bytes: Arc<[u8]>,
    /// How it differs from the file that was given.
    pub changes: Vec<Change>,
}

/// One thing that was done to an image.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Change {
    /// It was turned or mirrored as its EXIF orientation says.
    Turned {
        /// That orientation, from 2 to 8.
        orientation: u8,
    },
    /// It was shrunk.
    Resized {
        /// The upright width and height before.
        from: (u32, u32),
        /// The width and height after.
        to: (u32, u32),
    },
    /// All but the pixels was removed: EXIF with its GPS position, XMP, comments, thumbnails.
    MetadataRemoved,
    /// It is the first frame of an animation.
    FirstFrame,
    /// It was saved in another format.
    Converted {
        /// The media type that it has now.
        to: String,
    },
    /// It was compressed again, to keep within what providers take.
    Recompressed,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Turned { .. } => f.write_str("turned upright"),
            Self::Resized { from, to } => {
                write!(f, "shrunk from {}×{} to {}×{}", from.0, from.1, to.0, to.1)
            }
            Self::MetadataRemoved => f.write_str("metadata removed"),
            Self::FirstFrame => f.write_str("first frame only"),
            Self::Converted { to } => write!(f, "converted to {to}"),
            Self::Recompressed => f.write_str("compressed again"),
        }
    }
}
