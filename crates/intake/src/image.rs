//! PNG and JPEG, by their headers alone: no pixel is decoded.

use std::io::Cursor;

use cuecard_core::{Diagnostic, Image, Limits, grouped};
use image::{ImageError, ImageReader};

use crate::File;

pub(crate) fn read(file: &File<'_>, limits: &Limits) -> Result<Image, Diagnostic> {
    let (width, height) = image_size(file, limits)?;
    Ok(Image { width, height, bytes: file.bytes.into() })
}

/// The width and height that the header of `file` gives, if they are within the limit.
pub fn image_size(file: &File<'_>, limits: &Limits) -> Result<(u32, u32), Diagnostic> {
    let (width, height) = ImageReader::new(Cursor::new(file.bytes))
        .with_guessed_format()
        .map_err(ImageError::from)
        .and_then(ImageReader::into_dimensions)
        .map_err(|error| {
            let message =
                format!("{}: no dimensions can be read from its header: {error}", file.name);
            Diagnostic::error("image-damaged", message).hint("save it again as PNG or JPEG")
        })?;
    if u64::from(width) * u64::from(height) > limits.pixels {
        let message = format!(
            "{}: its dimensions, {width}×{height}, are over the limit of {} pixels",
            file.name,
            grouped(limits.pixels as usize)
        );
        return Err(Diagnostic::error("image-too-large", message)
            .hint("shrink it, or raise `limits.pixels` in cuecard.yaml"));
    }
    Ok((width, height))
}
