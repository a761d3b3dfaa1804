//! Detects whether an image file contains anything other than pixels.
//!
//! Anything that is not known to be harmless counts as metadata. Stripping metadata in place could
//! miss some, so an image that has any is re-encoded from its pixels.

use std::io::Cursor;

use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder as _, ImageFormat};
use memchr::memmem::find;

pub(super) struct FileTraits {
    pub(super) has_metadata: bool,
    pub(super) is_animated: bool,
    pub(super) is_lossy: bool,
}

pub(super) fn inspect(bytes: &[u8], format: ImageFormat) -> FileTraits {
    let has = |kinds: &[&[u8]], kind: &str| kinds.contains(&kind.as_bytes());
    let has_other = |kinds: &[&[u8]], harmless: &str| {
        kinds.iter().any(|kind| !harmless.split(',').any(|harmless| harmless.as_bytes() == *kind))
    };
    match format {
        ImageFormat::Jpeg => FileTraits {
            has_metadata: is_bare_jpeg(bytes) != Some(true),
            is_animated: false,
            is_lossy: true,
        },
        ImageFormat::Png => {
            let kinds = chunks(&bytes[8..], |head| {
                let length = u32::from_be_bytes([head[0], head[1], head[2], head[3]]);
                (&head[4..], 12 + u64::from(length))
            });
            let harmless = "IHDR,PLTE,IDAT,IEND,tRNS,gAMA,cHRM,sRGB,sBIT,bKGD,pHYs,acTL,fcTL,fdAT";
            FileTraits {
                has_metadata: has_other(&kinds, harmless),
                is_animated: has(&kinds, "acTL"),
                is_lossy: false,
            }
        }
        ImageFormat::WebP => {
            let kinds = chunks(&bytes[12..], |head| {
                let length = u32::from_le_bytes([head[4], head[5], head[6], head[7]]);
                (&head[..4], 8 + u64::from(length).next_multiple_of(2))
            });
            let has_metadata = has_other(&kinds, "VP8 ,VP8L,VP8X,ALPH,ANIM,ANMF");
            FileTraits {
                has_metadata,
                is_animated: has(&kinds, "ANIM"),
                is_lossy: has(&kinds, "VP8 "),
            }
        }
        _ => {
            let frames =
                GifDecoder::new(Cursor::new(bytes)).map(|gif| gif.into_frames().take(2).count());
            let has_metadata = find(bytes, b"XMP DataXMP").is_some();
            FileTraits {
                has_metadata,
                is_animated: frames.is_ok_and(|frames| frames > 1),
                is_lossy: false,
            }
        }
    }
}

/// Returns the type of each PNG or WebP chunk. `head` reads a chunk's type and total length from
/// its first 8 bytes. Trailing bytes count as a chunk of unknown type.
fn chunks<'a>(mut rest: &'a [u8], head: impl Fn(&'a [u8; 8]) -> (&'a [u8], u64)) -> Vec<&'a [u8]> {
    let mut kinds = Vec::new();
    while !rest.is_empty() {
        let (kind, length) = rest.first_chunk().map_or((&[][..], u64::MAX), &head);
        kinds.push(kind);
        rest =
            usize::try_from(length).ok().and_then(|length| rest.get(length..)).unwrap_or_default();
    }
    kinds
}

/// Returns whether a JPEG file has no metadata, or `None` if its segments cannot be parsed.
fn is_bare_jpeg(bytes: &[u8]) -> Option<bool> {
    let mut rest = bytes.get(2..)?;
    loop {
        let [0xFF, marker, high, low, ..] = *rest else { return None };
        let length = usize::from(u16::from_be_bytes([high, low]));
        match marker {
            // Allow minimal JFIF and Adobe headers, frames, tables and the restart interval.
            0xE0 | 0xEE if length <= 16 => {}
            0xC0..=0xC4 | 0xDB | 0xDD => {}
            // In scan data, FF only starts a marker. Phones append more images and video after the
            // last scan.
            0xDA => {
                let mut markers =
                    memchr::memchr_iter(0xFF, rest).filter_map(|at| Some((at, *rest.get(at + 1)?)));
                let (at, marker) =
                    markers.find(|(_, marker)| matches!(marker, 0xD9 | 0xE0..=0xFE))?;
                return Some(marker == 0xD9 && at + 2 == rest.len());
            }
            _ => return Some(false),
        }
        rest = rest.get(2 + length..)?;
    }
}
