//! Operations on byte ranges of a text.

use std::ops::Range;

/// Extends `range` by up to `margin` bytes on each side, rounded outwards to character boundaries
/// of `text`.
pub(crate) fn expand_range(text: &str, range: &Range<usize>, margin: usize) -> Range<usize> {
    let start = text.floor_char_boundary(range.start.saturating_sub(margin));
    let end = text.ceil_char_boundary(range.end + margin);
    start..end
}
