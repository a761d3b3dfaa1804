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

/// Stands in for a vocabulary that is not built in. Both kinds spend a token on each digit, as Qwen,
/// Gemma and others do.
pub(crate) enum StandIn {
    /// For a vocabulary of which nothing is known. A small one splits rarer Chinese characters into
    /// bytes, so this is cl100k_base and a token more for every three characters outside ASCII.
    Unknown,
    /// For a multilingual vocabulary of over 100,000 tokens: o200k_base.
    Large,
}

impl Encoder for StandIn {
    fn count(&self, text: &str) -> usize {
        self.count_within(text, usize::MAX).unwrap_or(usize::MAX)
    }

    fn count_within(&self, text: &str, limit: usize) -> Option<usize> {
        let base = match self {
            Self::Unknown => {
                let wide = || text.chars().filter(|c| !c.is_ascii()).count();
                Bpe::cl100k_base().count_within(text, limit)? + wide().div_ceil(3)
            }
            Self::Large => Bpe::o200k_base().count_within(text, limit)?,
        };
        // What OpenAI's vocabularies save by taking digits three at a time.
        let numbers = text.as_bytes().split(|byte| !byte.is_ascii_digit());
        let saved: usize = numbers.map(|digits| digits.len() - digits.len().div_ceil(3)).sum();
        Some(base + saved).filter(|&tokens| tokens <= limit)
    }
}
