//! Scanning of raw JSON text.

/// Returns the length of the string literal at the start of `json`, including its quotes. If the
/// string is not terminated, returns the length of `json`.
pub fn json_string_length(json: &[u8]) -> usize {
    let mut offset = 1;
    while let Some(skipped) = json.get(offset..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
    {
        if json[offset + skipped] == b'"' {
            return offset + skipped + 1;
        }
        offset += skipped + 2;
    }
    json.len()
}
