//! Scanning of raw JSON text.

/// Returns the length of the string literal at the start of `json`, including its quotes. If the
/// string is not terminated, returns the length of `json`.
pub fn json_string_length(json: &[u8]) -> usize {
    // Quotes are far rarer than escapes, so only they are searched for.
    let is_closing = |&at: &usize| {
        at > 0 && json[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0
    };
    memchr::memchr_iter(b'"', json).find(is_closing).map_or(json.len(), |at| at + 1)
}
