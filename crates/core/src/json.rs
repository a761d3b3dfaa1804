//! What every scanner of JSON text needs.

/// The length of the string that `json` starts with, quotes included. If it is not closed, that is all of `json`.
pub fn json_string_length(json: &[u8]) -> usize {
    let mut at = 1;
    while let Some(skipped) = json.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if json[at + skipped] == b'"' {
            return at + skipped + 1;
        }
        at += skipped + 2;
    }
    json.len()
}
