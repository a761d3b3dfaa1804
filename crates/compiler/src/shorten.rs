//! Finds how much of a text fits.

/// The search stops within this fraction of the longest start: each further halving counts it again.
const PRECISION: usize = 512;

/// The longest start of `text`, in bytes and between characters, for which `fits` holds. None if
/// not even one character does.
///
/// It doubles and then halves, so the work follows the length that fits, not the text's.
pub(crate) fn longest_prefix(text: &str, fits: impl Fn(usize) -> bool) -> Option<usize> {
    let holds = |bytes| fits(text.floor_char_boundary(bytes));
    let (mut good, mut bad) = (0, 64.min(text.len()));
    while bad < text.len() && holds(bad) {
        (good, bad) = (bad, (bad * 2).min(text.len()));
    }
    while bad - good > (good / PRECISION).max(1) {
        let middle = good.midpoint(bad);
        if holds(middle) { good = middle } else { bad = middle }
    }
    Some(text.floor_char_boundary(good)).filter(|&bytes| bytes > 0)
}

/// A cut is chosen before the guard sees the text, and placeholders and warnings may then take it past its
/// limit. This calls `cut` with ever more tokens to leave spare, until the excess that it gives is none.
pub(crate) fn with_slack<T>(cut: impl Fn(usize) -> Option<(T, usize)>) -> Option<T> {
    let mut slack = 0;
    loop {
        match cut(slack)? {
            (fitting, 0) => return Some(fitting),
            (_, excess) => slack += excess,
        }
    }
}
