//! The results that one call of a conversation leaves for the next.

use std::hash::Hash;
use std::sync::Arc;

use cuecard_core::Memo;

use crate::index::TermCounts;
use crate::tool_results::Shortened;

/// The size of each cache: enough for a dozen conversations of 100,000 tokens.
const CAPACITY_BYTES: usize = 16 << 20;

/// Bounded caches that can be shared between calls and threads. They never change the result of a call.
#[derive(Debug)]
pub struct Memos {
    terms: Memo<Arc<TermCounts>>,
    results: Memo<Arc<Shortened>>,
}

impl Default for Memos {
    fn default() -> Self {
        Self {
            terms: Memo::with_capacity(CAPACITY_BYTES),
            results: Memo::with_capacity(CAPACITY_BYTES),
        }
    }
}

impl Memos {
    /// Returns the terms of the turn or tool that `content` identifies.
    pub(crate) fn terms(
        &self,
        content: impl Hash,
        count: impl FnOnce() -> TermCounts,
    ) -> Arc<TermCounts> {
        get_or_put(&self.terms, content, count, TermCounts::weight)
    }

    /// Returns the shortened tool result that `arguments` identify.
    pub(crate) fn result(
        &self,
        arguments: impl Hash,
        shorten: impl FnOnce() -> Shortened,
    ) -> Arc<Shortened> {
        get_or_put(&self.results, arguments, shorten, |result| {
            result.text.len() + 48 * result.omitted.len()
        })
    }
}

fn get_or_put<T>(
    memo: &Memo<Arc<T>>,
    content: impl Hash,
    compute: impl FnOnce() -> T,
    weight: fn(&T) -> usize,
) -> Arc<T> {
    let key = memo.key(content);
    memo.get(key).unwrap_or_else(|| {
        let value = Arc::new(compute());
        memo.put_with_heap(key, value.clone(), weight(&value));
        value
    })
}
