//! Whether an image's file holds anything but its pixels.
//!
//! Only what is known to be harmless counts as nothing. Metadata is never cut out of a file, which
//! could miss some: an image that has any is encoded afresh from its pixels.

use std::io::Cursor;

use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder as _, ImageFormat};
use memchr::memmem::find;

pub(super) struct Survey {
    pub(super) has_metadata: bool,
    pub(super) is_animated: bool,
    pub(super) is_lossy: bool,
}

pub(super) fn survey(bytes: &[u8], format: ImageFormat) -> Survey {
    let has = |kinds: &[&[u8]], kind: &str| kinds.contains(&kind.as_bytes());
    let has_other = |kinds: &[&[u8]], plain: &str| {
        kinds.iter().any(|kind| !plain.split(',').any(|plain| plain.as_bytes() == *kind))
    };
    match format {
        ImageFormat::Jpeg => Survey {
            has_metadata: is_bare_jpeg(bytes) != Some(true),
            is_animated: false,
            is_lossy: true,
        },
        ImageFormat::Png => {
            let kinds = chunks(&bytes[8..], |head| {
                (
                    &head[4..],
                    12 + u64::from(u32::from_be_bytes([head[0], head[1], head[2], head[3]])),
                )
            });
            let plain = "IHDR,PLTE,IDAT,IEND,tRNS,gAMA,cHRM,sRGB,sBIT,bKGD,pHYs,acTL,fcTL,fdAT";
            Survey {
                has_metadata: has_other(&kinds, plain),
                is_animated: has(&kinds, "acTL"),
                is_lossy: false,
            }
        }
        ImageFormat::WebP => {
            let kinds = chunks(&bytes[12..], |head| {
                (
                    &head[..4],
                    8 + u64::from(u32::from_le_bytes([head[4], head[5], head[6], head[7]]))
                        .next_multiple_of(2),
                )
            });
            let has_metadata = has_other(&kinds, "VP8 ,VP8L,VP8X,ALPH,ANIM,ANMF");
            Survey { has_metadata, is_animated: has(&kinds, "ANIM"), is_lossy: has(&kinds, "VP8 ") }
        }
        _ => {
            let frames =
                GifDecoder::new(Cursor::new(bytes)).map(|gif| gif.into_frames().take(2).count());
            let has_metadata = find(bytes, b"XMP DataXMP").is_some();
            Survey {
                has_metadata,
                is_animated: frames.is_ok_and(|frames| frames > 1),
                is_lossy: false,
            }
        }
    }
}

/// The kind of each chunk, where `head` gives that and the whole length from its first 8 bytes.
/// Bytes that are left over count as a chunk of no known kind.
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

fn is_bare_jpeg(bytes: &[u8]) -> Option<bool> {
    let mut rest = bytes.get(2..)?;
    loop {
        let [0xFF, marker, high, low, ..] = *rest else { return None };
        let length = usize::from(u16::from_be_bytes([high, low]));
        match marker {
            // JFIF's and Adobe's headers at their plain sizes, frames, tables and the restart interval.
            0xE0 | 0xEE if length <= 16 => {}
            0xC0..=0xC4 | 0xDB | 0xDD => {}
            // Scans hold FF only as a marker. Phones put more images, and video, after the last.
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
