//! Finds a tokenizer's control tokens in a text.

use std::collections::BTreeSet;
use std::ops::{Bound, Range};

use aho_corasick::AhoCorasick;

/// A searchable set of control tokens.
pub(super) struct ControlTokens {
    tokens: BTreeSet<String>,
    searcher: AhoCorasick,
    max_length: usize,
}

impl ControlTokens {
    /// Builds the set, ignoring single characters and runs of spaces. Those cannot be escaped by breaking
    /// them up, and cannot forge a conversation turn.
    pub(super) fn new(tokens: impl Iterator<Item = String>) -> Self {
        let tokens: BTreeSet<_> =
            tokens.filter(|token| token.trim().chars().nth(1).is_some()).collect();
        Self {
            searcher: AhoCorasick::new(&tokens)
                .expect("a vocabulary is far below the searcher's size limits"),
            max_length: tokens.iter().map(String::len).max().unwrap_or(0),
            tokens,
        }
    }

    /// Returns the byte range of each control token in `text`. A partial token at the end of `text` is
    /// included, because the following text could complete it.
    pub(super) fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges: Vec<_> =
            self.searcher.find_overlapping_iter(text).map(|token| token.range()).collect();
        let suffix_starts = text.char_indices().rev().skip(1).map(|(start, _)| start);
        for start in suffix_starts.take_while(|start| text.len() - start < self.max_length) {
            if self.is_token_prefix(&text[start..]) {
                ranges.push(start..text.len());
            }
        }
        ranges
    }

    fn is_token_prefix(&self, prefix: &str) -> bool {
        let mut candidates =
            self.tokens.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        candidates.next().is_some_and(|token| token.starts_with(prefix))
    }
}
