//! Decodes bytes as text. The encoding is never guessed, and no byte is dropped or replaced.

use std::borrow::Cow;

use cuecard_core::{Code, Diagnostic};
use encoding_rs::{DecoderResult, Encoding, UTF_8};

use crate::File;
use crate::media_types::{charset, claimed_type};

/// Decodes `file` with the encoding of its byte order mark, or else the one that the caller gives,
/// or else the one that an HTML or XML file declares, or else UTF-8.
pub fn decode<'a>(file: &File<'a>) -> Result<Cow<'a, str>, Diagnostic> {
    let declared = match file.encoding.or_else(|| file.media_type.and_then(charset)) {
        Some(label) => by_label(label)?,
        None => declared_in_markup(file).unwrap_or(UTF_8),
    };
    let (encoding, bom_length) = Encoding::for_bom(file.bytes).unwrap_or((declared, 0));
    let bytes = &file.bytes[bom_length..];
    let encoding_error = |what: String| {
        Diagnostic::error(
            Code::Encoding,
            format!("{} is not {} text: {what}", file.name, encoding.name()),
        )
        .cli_hint(
            "name its encoding with `--encoding`, such as gbk, shift_jis, windows-1252 or \
                 utf-16le, or with `encoding` beside its `path` in the inputs file",
        )
    };
    let Some(text) = encoding.decode_without_bom_handling_and_without_replacement(bytes) else {
        let offset = bom_length + first_malformed(encoding, bytes);
        return Err(encoding_error(format!("invalid byte at offset {offset}")));
    };
    // NUL is valid in every encoding, but it indicates a binary file or UTF-16 with no byte order
    // mark.
    match memchr::memchr(0, text.as_bytes()) {
        Some(offset) => Err(encoding_error(format!("a NUL character at offset {offset}"))),
        None => Ok(text),
    }
}

/// Returns the encoding that an HTML or XML file names in its own text.
fn declared_in_markup(file: &File<'_>) -> Option<&'static Encoding> {
    let label = match &*claimed_type(file) {
        #[cfg(feature = "html")]
        "text/html" => {
            crate::html::declared_encoding(file.bytes).or_else(|| xml_encoding(file.bytes))
        }
        other if other.ends_with("xml") => xml_encoding(file.bytes),
        _ => None,
    };
    // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    Some(Encoding::for_label_no_replacement(label?.as_bytes())?.output_encoding())
}

/// Returns the `encoding` of the XML declaration that `bytes` start with.
fn xml_encoding(bytes: &[u8]) -> Option<String> {
    let rest = bytes.trim_ascii_start().strip_prefix(b"<?xml")?;
    let declaration = str::from_utf8(&rest[..memchr::memchr(b'>', rest)?]).ok()?;
    declaration.split_once("encoding")?.1.split(['"', '\'']).nth(1).map(str::to_owned)
}

fn by_label(label: &str) -> Result<&'static Encoding, Diagnostic> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Diagnostic::error(Code::UnknownEncoding, format!("unknown encoding `{label}`")).hint(
            "use a WHATWG label, such as utf-8, utf-16le, gbk, gb18030, big5, shift_jis, euc-kr \
             or windows-1252",
        )
    })
}

/// Returns the offset of the first byte that is not valid in `encoding`.
fn first_malformed(encoding: &'static Encoding, bytes: &[u8]) -> usize {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut offset = 0;
    loop {
        let (result, read, _) =
            decoder.decode_to_utf8_without_replacement(&bytes[offset..], &mut [0; 4096], true);
        offset += read;
        match result {
            DecoderResult::OutputFull => {}
            DecoderResult::InputEmpty => return offset,
            DecoderResult::Malformed(bad, after) => return offset - usize::from(bad + after),
        }
    }
}

/// Converts every line ending in `text` to a line feed.
pub(crate) fn normalize_line_endings(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text }
}
