//! Finds long runs of one class of bytes without looking at most of the text.

use std::ops::Range;

/// Returns each maximal run of at least `min_length` bytes of `text` that all satisfy `in_class`.
pub(crate) fn runs(
    text: &str,
    min_length: usize,
    in_class: impl Fn(u8) -> bool,
) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut start = 0;
    std::iter::from_fn(move || {
        // Check the next `min_length` bytes from the end. No run can start at or before a byte that
        // is outside the class, so skip past it.
        while let Some(outside) =
            bytes.get(start..start + min_length)?.iter().rposition(|&byte| !in_class(byte))
        {
            start += outside + 1;
        }
        let length = min_length
            + bytes[start + min_length..].iter().take_while(|&&byte| in_class(byte)).count();
        start += length;
        Some(start - length..start)
    })
}
