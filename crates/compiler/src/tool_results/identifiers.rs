//! Recognizes identifiers: the values that an agent passes from one tool's result to the next call.

/// The range of lengths, in bytes, of an identifier that is known by its form alone.
const LENGTHS: std::ops::RangeInclusive<usize> = 4..=100;

/// Returns whether `text` is a date such as `2027-01-31`.
fn is_date(text: &str) -> bool {
    matches!(text.as_bytes(), [b'1' | b'2', _, _, _, b'-' | b'/', _, _, b'-' | b'/', _, _])
}

/// Returns whether `text` has the form of an ID, a code, a date, a path, a URL or an e-mail address.
pub(super) fn is_identifier(text: &str) -> bool {
    let count = |test: fn(&u8) -> bool| text.bytes().filter(test).count();
    if !LENGTHS.contains(&text.len())
        || count(u8::is_ascii_graphic) < text.len()
        || text.contains("\\u")
    {
        return false;
    }
    let digits = count(u8::is_ascii_digit);
    let letters = count(u8::is_ascii_alphabetic);
    let is_time = text.contains(':') && letters <= 2;
    let is_booking_code =
        (6..=8).contains(&text.len()) && count(u8::is_ascii_uppercase) == text.len();
    let is_address = text.contains('.') && text.contains(['/', '@']);
    let is_long_number = digits >= 5 && !text.contains(['.', ',']);
    !is_time
        && ((digits > 0 && letters > 0)
            || is_long_number
            || is_date(text)
            || is_booking_code
            || is_address)
}

/// Returns whether the values of the field `name` are identifiers, whatever their form.
pub(super) fn is_identifier_name(name: &str) -> bool {
    let last_word = name.rfind(|c: char| c.is_ascii_uppercase()).filter(|&at| at + 1 < name.len());
    let name = name[last_word.unwrap_or(0)..].rsplit(['_', '-', ' ']).next().unwrap_or_default();
    ["id", "ids", "uuid", "key", "sku", "slug", "ref", "path", "url", "cursor"]
        .iter()
        .any(|known| name.eq_ignore_ascii_case(known))
        || ["编号", "单号"].iter().any(|known| name.ends_with(known))
}
