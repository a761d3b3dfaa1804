//! Decodes escape sequences, which a model reads as easily as the characters that they stand for.

/// Decodes the escape sequence at the start of `text`, and returns its character and its length in
/// bytes.
pub(super) fn decode(text: &str) -> Option<(char, usize)> {
    match text.as_bytes() {
        [b'\\', b'n' | b'r', ..] => Some(('\n', 2)),
        [b'\\', b't', ..] => Some((' ', 2)),
        [b'\\', escaped @ (b'/' | b'"'), ..] => Some((char::from(*escaped), 2)),
        [b'\\', b'u', b'{', ..] => decode_code_point(text, 3, '}', 16),
        [b'\\', b'u', ..] => decode_utf16_escape(text),
        [b'\\', b'U', ..] => Some((char::from_u32(parse_hex(text, 2, 8)?)?, 10)),
        [b'\\', b'x', ..] => decode_utf8_escape(text, "\\x"),
        // Decoding these characters would change how a URL splits into parts, and so where its
        // password is.
        [b'%', ..] => {
            decode_utf8_escape(text, "%").filter(|(c, _)| !matches!(c, '/' | '@' | '#' | '?'))
        }
        [b'&', b'#', b'x' | b'X', ..] => decode_code_point(text, 3, ';', 16),
        [b'&', b'#', ..] => decode_code_point(text, 2, ';', 10),
        [b'&', ..] => [("&lt;", '<'), ("&gt;", '>'), ("&quot;", '"'), ("&nbsp;", ' ')]
            .into_iter()
            .find_map(|(name, c)| text.starts_with(name).then_some((c, name.len()))),
        _ => None,
    }
}

/// Parses exactly `digits` hex digits at byte `start` of `text`.
fn parse_hex(text: &str, start: usize, digits: usize) -> Option<u32> {
    let digits = text.get(start..start + digits)?;
    digits.chars().try_fold(0, |number, digit| Some(number << 4 | digit.to_digit(16)?))
}

/// Decodes a code point whose digits run from byte `start` to `terminator`, as in `&#x41;`.
fn decode_code_point(
    text: &str,
    start: usize,
    terminator: char,
    radix: u32,
) -> Option<(char, usize)> {
    let (digits, _) = text[start..text.floor_char_boundary(start + 9)].split_once(terminator)?;
    Some((char::from_u32(u32::from_str_radix(digits, radix).ok()?)?, start + digits.len() + 1))
}

/// Decodes `\uXXXX`, or two of them that form a surrogate pair.
fn decode_utf16_escape(text: &str) -> Option<(char, usize)> {
    let unit =
        |at: usize| text.get(at..)?.starts_with("\\u").then(|| parse_hex(text, at + 2, 4))?;
    let units = [0, 6].into_iter().map_while(unit).map(|unit| unit as u16);
    let c = char::decode_utf16(units).next()?.ok()?;
    Some((c, 6 * c.len_utf16()))
}

/// Decodes a UTF-8 character whose bytes are each written as `prefix` and two hex digits.
fn decode_utf8_escape(text: &str, prefix: &str) -> Option<(char, usize)> {
    let step = prefix.len() + 2;
    let mut bytes = [0; 4];
    for length in 1..=bytes.len() {
        let rest = text[step * (length - 1)..].strip_prefix(prefix)?;
        bytes[length - 1] = parse_hex(rest, 0, 2)? as u8;
        if let Ok(decoded) = str::from_utf8(&bytes[..length]) {
            return Some((decoded.chars().next()?, step * length));
        }
    }
    None
}
