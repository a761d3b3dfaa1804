//! Caches token counts by the hash of the text.

use std::sync::LazyLock;

use cuecard_core::{Memo, Tokenizer};
use memchr::memmem::Finder;

/// Finds the start of each chunk in a request.
static CHUNK_BOUNDARY: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("\n["));

/// The text lengths that are cached. A shorter text is as fast to count as to look up. A longer text usually
/// exceeds the limit, which counting detects early, whereas hashing has to read all of it.
const CACHED_LENGTHS: std::ops::Range<usize> = 24..64 << 10;

/// A bounded cache of token counts that can be shared between calls and threads. It stores hashes, never text.
#[derive(Debug, Default)]
pub struct CountCache(Memo<u32>);

impl CountCache {
    /// Returns `count(text, limit)`, using cached results where possible. `count` must use `tokenizer`.
    pub(crate) fn count_within(
        &self,
        tokenizer: &Tokenizer,
        text: &str,
        limit: usize,
        count: impl Fn(&str, usize) -> Option<usize>,
    ) -> Option<usize> {
        // In OpenAI's vocabularies, no token spans a line feed followed by a bracket, which is how each chunk
        // of a request starts. The count of the joined text is therefore the sum of its chunks' counts.
        let is_additive = matches!(tokenizer, Tokenizer::O200kBase | Tokenizer::Cl100kBase);
        let boundaries = is_additive.then(|| CHUNK_BOUNDARY.find_iter(text.as_bytes()));
        let chunk_ends = boundaries.into_iter().flatten().map(|line_feed| line_feed + 1);
        let mut start = 0;
        let mut tokens = 0;
        for end in chunk_ends.chain([text.len()]) {
            let chunk = &text[start..end];
            start = end;
            let remaining = limit.checked_sub(tokens)?;
            if !CACHED_LENGTHS.contains(&chunk.len()) {
                tokens += count(chunk, remaining)?;
                continue;
            }
            let key = self.0.key((tokenizer, chunk));
            if let Some(cached) = self.0.get(key) {
                tokens += cached as usize;
            } else {
                let counted = count(chunk, remaining)?;
                self.0.put(key, counted as u32);
                tokens += counted;
            }
        }
        (tokens <= limit).then_some(tokens)
    }
}
