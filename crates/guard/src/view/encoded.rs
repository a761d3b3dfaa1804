//! Text that is hidden in base64 or hex.

use std::ops::Range;

use base64::Engine as _;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use crate::runs::runs;

/// A shorter run holds under twelve bytes, which is no order.
const SHORTEST: usize = 16;

/// Encoders break their lines at 60 to 76 characters.
const WRAPPED: usize = 60;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// Each run of `text` that decodes to text, with that text.
pub(crate) fn decoded_runs(text: &str) -> Vec<(Range<usize>, String)> {
    let is_symbol =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_');
    let (mut found, mut done) = (Vec::new(), 0);
    for mut run in runs(text, SHORTEST, is_symbol) {
        if run.start < done {
            continue;
        }
        let mut line = run.len();
        while line >= WRAPPED && line % 4 == 0 {
            let Some(next) =
                ["\n", "\r\n"].iter().find_map(|end| text[run.end..].strip_prefix(end))
            else {
                break;
            };
            line = next.bytes().take_while(|&byte| is_symbol(byte)).count();
            run.end = if line > 0 { text.len() - next.len() + line } else { run.end };
        }
        done = run.end;
        let padding = text[run.end..].bytes().take(2).take_while(|&byte| byte == b'=').count();
        found.extend(decode(&text[run.clone()]).map(|plain| (run.start..run.end + padding, plain)));
    }
    found
}

fn decode(run: &str) -> Option<String> {
    let symbols = run.bytes().filter(|byte| !byte.is_ascii_whitespace());
    let standard = |byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        _ => byte,
    };
    let symbols: Vec<u8> = symbols.map(standard).collect();
    let digit = |symbol: u8| char::from(symbol).to_digit(16);
    let pair = |pair: &[u8]| Some((digit(pair[0])? << 4 | digit(pair[1])?) as u8);
    let bytes = match symbols.chunks_exact(2).map(pair).collect() {
        Some(bytes) => bytes,
        // A last symbol that stands alone holds no whole byte.
        None => {
            BASE64.decode(&symbols[..symbols.len() - usize::from(symbols.len() % 4 == 1)]).ok()?
        }
    };
    // A stray byte does not hide the text from a model, so it must not from us.
    let plain = String::from_utf8_lossy(&bytes);
    let is_noise =
        |c: &char| *c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace());
    (plain.chars().filter(is_noise).count() * 8 < bytes.len()).then(|| plain.into_owned())
}
