//! Counts that are remembered by the content of their texts.

use std::sync::LazyLock;

use cuecard_core::{Memo, Tokenizer};
use memchr::memmem::Finder;

static SEAM: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("\n["));

/// A shorter text is counted as quickly as it is looked up. A longer one is mostly past the limit,
/// which counting finds out from its start, while hashing reads all of it.
const REMEMBERED_BYTES: std::ops::Range<usize> = 24..64 << 10;

/// A bounded store of counts, to share between calls and threads. It keeps hashes and never a text.
#[derive(Debug, Default)]
pub struct CountCache(Memo<u32>);

impl CountCache {
    /// What `count` gives for `text` and `limit`, where that counts by `tokenizer`.
    pub(crate) fn count_within(
        &self,
        tokenizer: &Tokenizer,
        text: &str,
        limit: usize,
        count: impl Fn(&str, usize) -> Option<usize>,
    ) -> Option<usize> {
        // In OpenAI's vocabularies no token spans a line feed and a bracket, and each chunk of a request
        // starts so. The joined text is then counted exactly by looking up its chunks.
        let is_additive = matches!(tokenizer, Tokenizer::O200kBase | Tokenizer::Cl100kBase);
        let seams = SEAM.find_iter(text.as_bytes()).take_while(|_| is_additive);
        let (mut start, mut tokens) = (0, 0);
        for end in seams.map(|seam| seam + 1).chain([text.len()]) {
            let (piece, left) =
                (&text[std::mem::replace(&mut start, end)..end], limit.checked_sub(tokens)?);
            if !REMEMBERED_BYTES.contains(&piece.len()) {
                tokens += count(piece, left)?;
                continue;
            }
            let key = self.0.key((tokenizer, piece));
            tokens += match self.0.get(key) {
                Some(known) => known as usize,
                None => count(piece, left).inspect(|&counted| self.0.put(key, counted as u32))?,
            };
        }
        Some(tokens).filter(|&tokens| tokens <= limit)
    }
}
