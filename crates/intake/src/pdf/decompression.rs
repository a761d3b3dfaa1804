//! Rejects a PDF with a stream that decompresses to more than the size limit. The parser has no
//! such limit and running out of memory cannot be caught, so streams are first measured without
//! being stored.

use std::borrow::Cow;
use std::io::{self, BufRead as _, BufReader, Read};

use cuecard_core::Diagnostic;
use flate2::read::{DeflateDecoder, ZlibDecoder};
use hayro_syntax::object::dict::keys::DECODE_PARMS;
use hayro_syntax::object::{Object, Stream};
use hayro_syntax::{Filter, Pdf};
use memchr::memmem;

use crate::job::Job;

/// The maximum compression ratio of deflate.
const MAX_RATIO: u64 = 1032;

/// A stream that could unpack to more than this is measured, and its memory is reserved.
const MEASURED_BYTES: u64 = 64 << 20;

/// Checks the streams in the raw bytes, because opening the file already decompresses some of them.
pub(super) fn check_file(bytes: &[u8], job: &Job) -> Result<(), Diagnostic> {
    let mut start = 0;
    for end in memmem::find_iter(bytes, b"endstream") {
        let object = &bytes[start..end];
        start = end + b"endstream".len();
        let Some(keyword) = memmem::find(object, b"stream") else { continue };
        let head = &object[..keyword];
        let data = object[keyword + b"stream".len()..].trim_ascii_start();
        let head = &head[memmem::rfind(head, b" obj").unwrap_or(0)..];
        let has = |name: &str| memmem::find(head, name.as_bytes()).is_some();
        let layers = memmem::find_iter(head, b"/Fl").count();
        let is_ascii85 = has("/ASCII85Decode") || has("/A85");
        if is_ascii85 && needs_measuring(data, layers, job) {
            check(&ascii85(data), layers, job)?;
        } else {
            check(data, layers, job)?;
        }
    }
    Ok(())
}

/// Checks the streams of a file that is encrypted but opens without a password.
pub(super) fn check_encrypted(pdf: &Pdf, bytes: &[u8], job: &Job) -> Result<(), Diagnostic> {
    if memmem::rfind(bytes, b"/Encrypt").is_none() {
        return Ok(());
    }
    for object in pdf.objects() {
        if let Object::Stream(stream) = object {
            check(&stream.raw_data(), stream.filters().len(), job)?;
        }
    }
    Ok(())
}

/// Decodes a page's content stream, or returns `None` if it is damaged. The parser would return
/// partial data without reporting that the rest of the page is lost.
pub(super) fn content<'a>(stream: &Stream<'a>) -> Option<Cow<'a, [u8]>> {
    let raw = stream.raw_data();
    if *stream.filters() != [Filter::FlateDecode]
        || stream.dict().contains_key(DECODE_PARMS)
        || raw.is_empty()
    {
        return stream.decoded_data().ok();
    }
    let mut content = Vec::new();
    let mut bare = DeflateDecoder::new(raw.get(2..)?);
    let is_whole = ZlibDecoder::new(&*raw).read_to_end(&mut content).is_ok()
        // Some programs write no checksum.
        || (io::copy(&mut bare, &mut io::sink()).is_ok() && bare.total_in() + 6 > raw.len() as u64);
    is_whole.then_some(content.into())
}

/// Returns whether `data`, compressed `layers` times, could expand enough to need measuring.
fn needs_measuring(data: &[u8], layers: usize, job: &Job) -> bool {
    MAX_RATIO.saturating_pow(layers as u32).saturating_mul(data.len() as u64)
        > job.limits.unzipped_bytes.min(MEASURED_BYTES)
}

fn check(data: &[u8], layers: usize, job: &Job) -> Result<(), Diagnostic> {
    if !needs_measuring(data, layers, job) {
        return Ok(());
    }
    job.check_time()?;
    let limit = job.limits.unzipped_bytes;
    let mut reader: Box<dyn Read + '_> = Box::new(data);
    for _ in 0..layers {
        let mut outer = BufReader::new(reader);
        let is_deflated = outer
            .fill_buf()
            .is_ok_and(|head| head.first().is_some_and(|method| method & 0x0F == 8));
        reader = if is_deflated { Box::new(ZlibDecoder::new(outer)) } else { Box::new(outer) };
    }
    let mut bounded = reader.take(limit.saturating_add(1));
    // Ignore errors, since the parser decides how to handle a damaged stream.
    drop(io::copy(&mut bounded, &mut io::sink()));
    if bounded.limit() == 0 {
        return Err(job.too_large());
    }
    // Ordinary streams are unpacked one at a time, and are covered by the estimate for the file.
    let unpacked = limit.saturating_add(1) - bounded.limit();
    job.reserve(if unpacked > MEASURED_BYTES / 4 { 3 * unpacked as usize } else { 0 })
}

fn ascii85(text: &[u8]) -> Vec<u8> {
    let symbols = text.iter().filter(|symbol| matches!(symbol, b'!'..=b'u' | b'z'));
    let spelt_out = symbols
        .flat_map(|symbol| if *symbol == b'z' { b"!!!!!" } else { std::slice::from_ref(symbol) });
    let digits: Vec<u32> = spelt_out.map(|symbol| u32::from(symbol - b'!')).collect();
    let word = |digits: &[u32]| {
        digits.iter().fold(0_u32, |word, digit| word.wrapping_mul(85).wrapping_add(*digit))
    };
    digits.chunks_exact(5).flat_map(|five| word(five).to_be_bytes()).collect()
}
