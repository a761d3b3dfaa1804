//! Bytes to text, strictly: no guessing, and never a dropped or replaced byte.

use std::borrow::Cow;

use cuecard_core::{Code, Diagnostic};
use encoding_rs::{DecoderResult, Encoding, UTF_8};

use crate::File;
use crate::media::charset;

/// The text of `file`, in the encoding that its byte order mark names, else the declared one, else
/// UTF-8.
pub fn decode<'a>(file: &File<'a>) -> Result<Cow<'a, str>, Diagnostic> {
    let label = file.encoding.or_else(|| file.media_type.and_then(charset));
    let declared = label.map_or(Ok(UTF_8), by_label)?;
    let (encoding, mark) = Encoding::for_bom(file.bytes).unwrap_or((declared, 0));
    let bytes = &file.bytes[mark..];
    let refusal = |what: String| {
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
        let offset = mark + first_malformed(encoding, bytes);
        return Err(refusal(format!("invalid byte at offset {offset}")));
    };
    // Valid in any encoding, but a sign of a binary file, or of UTF-16 without its mark.
    match memchr::memchr(0, text.as_bytes()) {
        Some(offset) => Err(refusal(format!("a NUL character at offset {offset}"))),
        None => Ok(text),
    }
}

fn by_label(label: &str) -> Result<&'static Encoding, Diagnostic> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Diagnostic::error(Code::UnknownEncoding, format!("unknown encoding `{label}`")).hint(
            "use a WHATWG label, such as utf-8, utf-16le, gbk, gb18030, big5, shift_jis, euc-kr \
             or windows-1252",
        )
    })
}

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

/// `text` with every kind of line end turned into a line feed.
pub(crate) fn with_line_feeds(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text }
}
