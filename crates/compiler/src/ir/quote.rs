//! Quotes a value in an error message without revealing a secret.

/// How an error shows a `value` that it is about. A part of a long one may be part of a secret, which
/// can then no longer be known and masked; and a password is known only by its column.
pub(crate) fn quoted(value: &str) -> String {
    let is_mixed = value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic());
    if value.len() > 60 || (value.len() >= 6 && is_mixed && !value.contains(' ')) {
        "the value".to_owned()
    } else {
        format!("{value:?}")
    }
}
