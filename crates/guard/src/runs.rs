//! Finds long runs of one class of bytes without looking at most of the text.

use std::ops::Range;

/// Each longest stretch of `text` whose bytes are all in `class`, if it has `shortest` or more.
pub(crate) fn runs(
    text: &str,
    shortest: usize,
    class: impl Fn(u8) -> bool,
) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut start) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        // No run can start at or before a byte of the window that is not in the class.
        while let Some(other) =
            bytes.get(start..start + shortest)?.iter().rposition(|&byte| !class(byte))
        {
            start += other + 1;
        }
        let length =
            shortest + bytes[start + shortest..].iter().take_while(|&&byte| class(byte)).count();
        start += length;
        Some(start - length..start)
    })
}
