//! Estimates token counts for models whose tokenizer is not available.

use crate::{Bpe, Encoder};

/// Approximates a vocabulary that is not built in. Both variants count one token per digit, as Qwen,
/// Gemma and others do.
pub(crate) enum Estimator {
    /// For an unknown vocabulary. Small vocabularies split rare Chinese characters into bytes, so this
    /// uses cl100k_base and adds one token for every three non-ASCII characters.
    Unknown,
    /// For a multilingual vocabulary of over 100,000 tokens. This uses o200k_base.
    Large,
}

impl Encoder for Estimator {
    fn count(&self, text: &str) -> usize {
        self.count_within(text, usize::MAX).unwrap_or(usize::MAX)
    }

    fn count_within(&self, text: &str, limit: usize) -> Option<usize> {
        let base = match self {
            Self::Unknown => {
                let tokens = Bpe::cl100k_base().count_within(text, limit)?;
                let non_ascii_chars = text.chars().filter(|c| !c.is_ascii()).count();
                tokens + non_ascii_chars.div_ceil(3)
            }
            Self::Large => Bpe::o200k_base().count_within(text, limit)?,
        };
        // OpenAI's vocabularies put up to three digits in a token, so add the tokens that this saves.
        let numbers = text.as_bytes().split(|byte| !byte.is_ascii_digit());
        let saved: usize = numbers.map(|digits| digits.len() - digits.len().div_ceil(3)).sum();
        let tokens = base + saved;
        (tokens <= limit).then_some(tokens)
    }
}
