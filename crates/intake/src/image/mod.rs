//! Images. Reading one looks only at its header; the pixels are decoded when it is known to be sent,
//! and at what size.

mod metadata;
mod pixels;

use std::io::Cursor;

use cuecard_core::{Change, Code, Diagnostic, Image, Limits, Picture, format_count};
use image::metadata::Orientation;
use image::{ImageDecoder as _, ImageError, ImageFormat, ImageReader};

use crate::job::Job;
use crate::watchdog::{contain, watch};

/// With base64's third on top, this is the 5 MB that the strictest providers take.
const MAX_SENT_BYTES: usize = 3_750_000;

struct Header {
    format: ImageFormat,
    orientation: Orientation,
    /// Once it is upright.
    size: (u32, u32),
    /// The size of its pixels as the decoder gives them.
    decoded_bytes: u64,
}

pub(crate) fn read(bytes: &[u8], job: &Job) -> Result<Image, Diagnostic> {
    let (width, height) = Header::read(bytes, job)?.size;
    Ok(Image { width, height, bytes: bytes.into() })
}

/// The image called `name`, upright, without metadata, and `size` pixels wide and high. A PNG or
/// JPEG that is all that already stays as it is, once it has proved to decode.
pub fn prepare(
    name: &str,
    image: &Image,
    size: (u32, u32),
    limits: &Limits,
) -> Result<Picture, Diagnostic> {
    let bytes = image.bytes.clone();
    let job = Job::new(name, limits);
    let header = contain(&mut job.clone(), |job| Header::read(&bytes, job))?;
    // The decoded pixels, a copy of them as RGBA, and what shrinking them takes.
    let (width, height) = (u64::from(header.size.0), u64::from(header.size.1));
    let half_shrunk = (u64::from(size.0) * height).max(u64::from(size.1) * width);
    let memory = header.decoded_bytes + 4 * (width * height + half_shrunk);
    job.reserve(usize::try_from(memory).unwrap_or(usize::MAX))?;
    let prepared = watch(job, move |job| {
        let damaged = |error: ImageError| damaged(job, "its pixels cannot be read", &error);
        let mut pixels =
            pixels::decode(&bytes, header.format, header.turned(size)).map_err(damaged)?;
        let found = metadata::survey(&bytes, header.format);
        let mut changes = Vec::from_iter(
            [
                (
                    header.orientation != Orientation::NoTransforms,
                    Change::Turned { orientation: header.orientation.to_exif() },
                ),
                (size != header.size, Change::Resized { from: header.size, to: size }),
                (found.has_metadata, Change::MetadataRemoved),
                (found.is_animated, Change::FirstFrame),
            ]
            .into_iter()
            .filter_map(|(applies, change)| applies.then_some(change)),
        );
        let is_taken_everywhere = matches!(header.format, ImageFormat::Png | ImageFormat::Jpeg);
        if changes.is_empty() && is_taken_everywhere && bytes.len() <= MAX_SENT_BYTES {
            return Ok(Picture { media_type: header.format.to_mime_type(), bytes, changes });
        }
        pixels.apply_orientation(header.orientation);
        let (format, encoded) =
            pixels::encode(&pixels, found.is_lossy, MAX_SENT_BYTES).map_err(damaged)?;
        if format != header.format {
            changes.push(Change::Converted { to: format.to_mime_type().into() });
        } else if changes.is_empty() {
            changes.push(Change::Recompressed);
        }
        Ok(Picture { media_type: format.to_mime_type(), bytes: encoded.into(), changes })
    });
    prepared.map(|(picture, _)| picture)
}

impl Header {
    fn read(bytes: &[u8], job: &Job) -> Result<Self, Diagnostic> {
        let read = || {
            let format = image::guess_format(bytes)?;
            let mut decoder =
                ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
            // EXIF that cannot be read says nothing, and viewers show such an image as it is stored.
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
        let (width, height) = header.turned(header.size);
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

    /// `size` as it is after the image's turn, or before it.
    fn turned(&self, size: (u32, u32)) -> (u32, u32) {
        if self.orientation.to_exif() >= 5 { (size.1, size.0) } else { size }
    }
}

fn damaged(job: &Job, what: &str, error: &ImageError) -> Diagnostic {
    Diagnostic::error(Code::ImageDamaged, format!("{}: {what}: {error}", job.file))
        .hint("save it again as PNG or JPEG")
}
