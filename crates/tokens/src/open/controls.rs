//! Finds a tokenizer's control tokens in a text.

use std::collections::BTreeSet;
use std::ops::{Bound, Range};

use aho_corasick::AhoCorasick;

pub(super) struct Controls {
    spellings: BTreeSet<String>,
    searcher: AhoCorasick,
    longest: usize,
}

impl Controls {
    /// A single character or a run of spaces cannot be broken up, and forges no turn.
    pub(super) fn new(spellings: impl Iterator<Item = String>) -> Self {
        let spellings: BTreeSet<_> =
            spellings.filter(|token| token.trim().chars().nth(1).is_some()).collect();
        Self {
            searcher: AhoCorasick::new(&spellings).expect("a vocabulary is far below its limits"),
            longest: spellings.iter().map(String::len).max().unwrap_or(0),
            spellings,
        }
    }

    /// Where each is. One that `text` ends inside counts, as the next text could finish it.
    pub(super) fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found: Vec<_> =
            self.searcher.find_overlapping_iter(text).map(|found| found.range()).collect();
        let begins_one = |tail: &str| {
            let mut later =
                self.spellings.range::<str, _>((Bound::Included(tail), Bound::Unbounded));
            later.next().is_some_and(|spelling| spelling.starts_with(tail))
        };
        let tails = text.char_indices().rev().skip(1).map(|(at, _)| at);
        let tails = tails.take_while(|at| text.len() - at < self.longest);
        found.extend(tails.filter(|&at| begins_one(&text[at..])).map(|at| at..text.len()));
        found
    }
}
