//! Reads and prepares images. Reading parses only the header. The pixels are decoded later, once it
//! is known that the image will be sent and at what size.

mod metadata;
#[cfg(feature = "pdf-images")]
mod page;
mod pixels;

use std::io::Cursor;

use cuecard_core::{Change, Code, Diagnostic, Image, Limits, Locator, PreparedImage, format_count};
use image::metadata::Orientation;
use image::{ImageDecoder as _, ImageError, ImageFormat, ImageReader};

use crate::job::Job;
use crate::watchdog::{catch_panics, run_with_timeout};

/// After base64 adds a third, this is the 5 MB limit of the strictest providers.
const MAX_SENT_BYTES: usize = 3_750_000;

struct Header {
    format: ImageFormat,
    orientation: Orientation,
    /// The width and height after the EXIF orientation is applied.
    size: (u32, u32),
    /// The size of the decoded pixel buffer.
    decoded_bytes: u64,
}

pub(crate) fn read(bytes: &[u8], job: &Job) -> Result<Image, Diagnostic> {
    let (width, height) = Header::read(bytes, job)?.size;
    Ok(Image { locator: Locator::Image, width, height, bytes: bytes.into(), page: None })
}

/// Prepares the image called `name` for sending: rotates it upright, removes its metadata and
/// resizes it to `size`. A PNG or JPEG that needs none of this is decoded as a check, and is then
/// returned unchanged. A page of a PDF is rendered at `size`.
pub fn prepare(
    name: &str,
    image: &Image,
    size: (u32, u32),
    limits: &Limits,
) -> Result<PreparedImage, Diagnostic> {
    let job = Job::new(name, limits);
    #[cfg(feature = "pdf-images")]
    if let Some(page) = image.page {
        return page::render(image, page, size, job);
    }
    let bytes = image.bytes.clone();
    let header = catch_panics(&mut job.clone(), |job| Header::read(&bytes, job))?;
    // Reserve memory for the decoded pixels, an RGBA copy and the intermediate buffer for resizing.
    let width = u64::from(header.size.0);
    let height = u64::from(header.size.1);
    let intermediate_pixels = (u64::from(size.0) * height).max(u64::from(size.1) * width);
    let memory = header.decoded_bytes + 4 * (width * height + intermediate_pixels);
    job.reserve(usize::try_from(memory).unwrap_or(usize::MAX))?;
    let prepared = run_with_timeout(job, move |job| {
        let damaged = |error: ImageError| damaged(job, "its pixels cannot be read", &error);
        let mut pixels =
            pixels::decode(&bytes, header.format, header.oriented_size(size)).map_err(damaged)?;
        let traits = metadata::inspect(&bytes, header.format);
        let mut changes = Vec::new();
        if header.orientation != Orientation::NoTransforms {
            changes.push(Change::Reoriented { orientation: header.orientation.to_exif() });
        }
        if size != header.size {
            changes.push(Change::Resized { from: header.size, to: size });
        }
        if traits.has_metadata {
            changes.push(Change::MetadataRemoved);
        }
        if traits.is_animated {
            changes.push(Change::FirstFrame);
        }
        let is_widely_supported = matches!(header.format, ImageFormat::Png | ImageFormat::Jpeg);
        if changes.is_empty() && is_widely_supported && bytes.len() <= MAX_SENT_BYTES {
            return Ok(PreparedImage { media_type: header.format.to_mime_type(), bytes, changes });
        }
        pixels.apply_orientation(header.orientation);
        let (format, encoded) =
            pixels::encode(&pixels, traits.is_lossy, MAX_SENT_BYTES).map_err(damaged)?;
        if format != header.format {
            changes.push(Change::Converted { to: format.to_mime_type().into() });
        } else if changes.is_empty() {
            changes.push(Change::Recompressed);
        }
        Ok(PreparedImage { media_type: format.to_mime_type(), bytes: encoded.into(), changes })
    });
    prepared.map(|(picture, _)| picture)
}

impl Header {
    fn read(bytes: &[u8], job: &Job) -> Result<Self, Diagnostic> {
        let read = || {
            let format = image::guess_format(bytes)?;
            let mut decoder =
                ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
            // Ignore unreadable EXIF data, as image viewers do.
            let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
            Ok(Self {
                format,
                orientation,
                size: decoder.dimensions(),
                decoded_bytes: decoder.total_bytes(),
            })
        };
        let header = read()
            .map_err(|error| damaged(job, "no dimensions can be read from its header", &error))?;
        let (width, height) = header.oriented_size(header.size);
        if !(1..=job.limits.pixels).contains(&(u64::from(width) * u64::from(height))) {
            let message = format!(
                "{}: its dimensions, {width}×{height}, are not within the limit of {} pixels",
                job.file,
                format_count(job.limits.pixels as usize)
            );
            return Err(Diagnostic::error(Code::ImageTooLarge, message)
                .hint("shrink it, or raise `limits.pixels` in cuecard.yaml"));
        }
        Ok(Self { size: (width, height), ..header })
    }

    /// Swaps the width and height in `size` if the EXIF orientation rotates the image by 90
    /// degrees.
    fn oriented_size(&self, size: (u32, u32)) -> (u32, u32) {
        if self.orientation.to_exif() >= 5 { (size.1, size.0) } else { size }
    }
}

fn damaged(job: &Job, what: &str, error: &ImageError) -> Diagnostic {
    Diagnostic::error(Code::ImageDamaged, format!("{}: {what}: {error}", job.file))
        .hint("save it again as PNG or JPEG")
}
