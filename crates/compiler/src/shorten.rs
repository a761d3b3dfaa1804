//! Finds how much of a text fits.

/// The search stops within 1/512 of the longest prefix, since each further step counts the text
/// again.
const PRECISION: usize = 512;

/// Returns the byte length of the longest prefix of `text` that `fits`, ending at a character
/// boundary. Returns `None` if not even one character fits.
///
/// This is an exponential search, so its cost depends on the length that fits and not on the length
/// of the text.
pub(crate) fn longest_prefix(text: &str, fits: impl Fn(usize) -> bool) -> Option<usize> {
    let holds = |bytes| fits(text.floor_char_boundary(bytes));
    let mut fitting = 0;
    let mut too_long = 64.min(text.len());
    while too_long < text.len() && holds(too_long) {
        fitting = too_long;
        too_long = (too_long * 2).min(text.len());
    }
    while too_long - fitting > (fitting / PRECISION).max(1) {
        let middle = fitting.midpoint(too_long);
        if holds(middle) { fitting = middle } else { too_long = middle }
    }
    let bytes = text.floor_char_boundary(fitting);
    (bytes > 0).then_some(bytes)
}

/// Calls `truncate` until its result fits, and returns that result.
///
/// Text is truncated before the guard sanitizes it, and placeholders or warnings may then push it
/// over its limit. `truncate` takes the number of tokens to leave unused, and returns its result and
/// the tokens by which that exceeds the limit. It returns `None` if nothing fits.
pub(crate) fn shrink_until_it_fits<T>(truncate: impl Fn(usize) -> Option<(T, usize)>) -> Option<T> {
    let mut spare_tokens = 0;
    loop {
        let (truncated, excess) = truncate(spare_tokens)?;
        if excess == 0 {
            return Some(truncated);
        }
        spare_tokens += excess;
    }
}
