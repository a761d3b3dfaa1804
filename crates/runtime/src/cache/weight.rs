//! Estimates how much memory compiled schemas and loaded prompts use.

/// The approximate memory of a compiled schema for each byte of its text.
const BYTES_PER_SCHEMA_BYTE: usize = 40;
/// The approximate memory of each regular expression in a schema.
const PATTERN_BYTES: usize = 64 << 10;

/// The approximate fixed memory of a prompt, excluding its schema.
pub(super) const PROMPT_BYTES: usize = 16 << 10;

/// The approximate additional memory of a prompt for each byte of its files.
const BYTES_PER_PROMPT_BYTE: usize = 4;

/// Estimates the memory that the JSON Schema `text` uses once it is compiled.
pub(crate) fn schema_weight(text: &str) -> usize {
    let patterns = text.matches("\"pattern").count();
    let expanded = if patterns > 0 { text.split('"').map(expanded_pattern_bytes).sum() } else { 0 };
    BYTES_PER_SCHEMA_BYTE * text.len() + PATTERN_BYTES * patterns + expanded
}

/// Estimates the extra memory that `text` uses if it is a regular expression. The regex engine unrolls counted
/// repetitions such as `a{1000}`.
fn expanded_pattern_bytes(text: &str) -> usize {
    const UNICODE_CLASS_BYTES: usize = 64 << 10;
    /// The regex library rejects a pattern that needs more than this.
    const MAX_BYTES: usize = 24 << 20;
    let mut max_repetition = 1;
    let mut group_copies = 1_usize;
    for (brace, _) in text.match_indices('{') {
        let bounds = text[brace + 1..]
            .split(|c: char| !c.is_ascii_digit() && c != ',')
            .next()
            .unwrap_or_default();
        let count = bounds.split(',').filter_map(|bound| bound.parse().ok()).fold(1, usize::max);
        if text[..brace].ends_with(')') {
            group_copies = group_copies.saturating_mul(count);
        } else {
            max_repetition = max_repetition.max(count);
        }
    }
    let classes = text.matches("\\p{").count() + text.matches("\\P{").count();
    let copies = group_copies.saturating_mul(max_repetition);
    if copies == 1 && classes == 0 {
        return 0;
    }
    copies
        .saturating_mul(BYTES_PER_SCHEMA_BYTE * text.len() + UNICODE_CLASS_BYTES * classes)
        .min(MAX_BYTES)
}

/// Estimates the memory of a prompt whose files contain `texts`.
pub fn prompt_weight<'a>(texts: impl Iterator<Item = &'a String>) -> usize {
    PROMPT_BYTES + texts.map(|text| BYTES_PER_PROMPT_BYTE * text.len()).sum::<usize>()
}
