//! Quotes a value in an error message without revealing a secret.

/// Quotes `value` for an error message, or returns "the value" if it may be a secret. A long value
/// is hidden because an excerpt of a secret could no longer be recognized and masked. A
/// password-like value is hidden because only its column would identify it.
pub(crate) fn quoted(value: &str) -> String {
    let is_mixed = value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic());
    if value.len() > 60 || (value.len() >= 6 && is_mixed && !value.contains(' ')) {
        "the value".to_owned()
    } else {
        format!("{value:?}")
    }
}
