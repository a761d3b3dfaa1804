//! What text is counted with.

use crate::Bpe;

/// Counts the tokens of a text. Implement it, or pass a closure, to count with your own tokenizer.
pub trait Encoder: Send + Sync {
    /// The number of tokens in `text`.
    fn count(&self, text: &str) -> usize;

    /// The number of tokens in `text`, unless that is over `limit`. Override it to stop early.
    fn count_within(&self, text: &str, limit: usize) -> Option<usize> {
        Some(self.count(text)).filter(|&tokens| tokens <= limit)
    }
}

impl<F: Fn(&str) -> usize + Send + Sync> Encoder for F {
    fn count(&self, text: &str) -> usize {
        self(text)
    }
}

/// Stands in for an unknown vocabulary, erring high: cl100k_base, which is the poorer of the two
/// outside English, with a token for each digit, as Qwen, Gemma and others spend.
pub(crate) struct Estimate;

impl Estimate {
    /// The tokens that cl100k_base saves by taking digits three at a time.
    fn grouped_digits(text: &str) -> usize {
        let numbers = text.as_bytes().split(|byte| !byte.is_ascii_digit());
        numbers.map(|digits| digits.len() - digits.len().div_ceil(3)).sum()
    }
}

impl Encoder for Estimate {
    fn count(&self, text: &str) -> usize {
        Bpe::cl100k_base().count(text) + Self::grouped_digits(text)
    }

    fn count_within(&self, text: &str, limit: usize) -> Option<usize> {
        let tokens = Bpe::cl100k_base().count_within(text, limit)? + Self::grouped_digits(text);
        (tokens <= limit).then_some(tokens)
    }
}
