//! Finds and decodes text that is hidden in base64 or hex.

use std::ops::Range;

use base64::Engine as _;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use crate::runs::runs;

/// A shorter run decodes to fewer than twelve bytes, which is too short for an instruction.
const MIN_RUN_LENGTH: usize = 16;

/// Encoders wrap their lines at 60 to 76 characters.
const MIN_WRAPPED_LINE: usize = 60;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// Returns each run of base64 or hex in `text` that decodes to text, with the decoded text.
pub(crate) fn decoded_runs(text: &str) -> Vec<(Range<usize>, String)> {
    let is_symbol =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_');
    let mut decoded_runs = Vec::new();
    let mut consumed = 0;
    for mut run in runs(text, MIN_RUN_LENGTH, is_symbol) {
        if run.start < consumed {
            continue;
        }
        // Extend the run over the following lines while they look like wrapped base64.
        let mut line_length = run.len();
        while line_length >= MIN_WRAPPED_LINE && line_length % 4 == 0 {
            let Some(next) =
                ["\n", "\r\n"].iter().find_map(|end| text[run.end..].strip_prefix(end))
            else {
                break;
            };
            line_length = next.bytes().take_while(|&byte| is_symbol(byte)).count();
            if line_length > 0 {
                run.end = text.len() - next.len() + line_length;
            }
        }
        consumed = run.end;
        let padding = text[run.end..].bytes().take(2).take_while(|&byte| byte == b'=').count();
        if let Some(decoded) = decode(&text[run.clone()]) {
            decoded_runs.push((run.start..run.end + padding, decoded));
        }
    }
    decoded_runs
}

/// Decodes `run` as hex or, failing that, as base64. Returns `None` if the result is binary data.
fn decode(run: &str) -> Option<String> {
    let symbols = run.bytes().filter(|byte| !byte.is_ascii_whitespace());
    let to_standard_alphabet = |byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        _ => byte,
    };
    let symbols: Vec<u8> = symbols.map(to_standard_alphabet).collect();
    let digit = |symbol: u8| char::from(symbol).to_digit(16);
    let hex_byte = |pair: &[u8]| Some((digit(pair[0])? << 4 | digit(pair[1])?) as u8);
    let bytes = match symbols.chunks_exact(2).map(hex_byte).collect() {
        Some(bytes) => bytes,
        // A single trailing symbol does not encode a whole byte, so it is dropped.
        None => {
            BASE64.decode(&symbols[..symbols.len() - usize::from(symbols.len() % 4 == 1)]).ok()?
        }
    };
    // A model can read past a few invalid bytes, so the scanner must tolerate them too.
    let decoded = String::from_utf8_lossy(&bytes);
    let is_noise =
        |c: &char| *c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace());
    (decoded.chars().filter(is_noise).count() * 8 < bytes.len()).then(|| decoded.into_owned())
}
