//! The interface for counting tokens in text.

/// Counts the tokens of a text. Implement it, or pass a closure, to count with your own tokenizer.
pub trait Encoder: Send + Sync {
    /// Returns the number of tokens in `text`.
    fn count(&self, text: &str) -> usize;

    /// Returns the number of tokens in `text`, or `None` if it exceeds `limit`. Override this to stop early.
    fn count_within(&self, text: &str, limit: usize) -> Option<usize> {
        let tokens = self.count(text);
        (tokens <= limit).then_some(tokens)
    }
}

impl<F: Fn(&str) -> usize + Send + Sync> Encoder for F {
    fn count(&self, text: &str) -> usize {
        self(text)
    }
}
