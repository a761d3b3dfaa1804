//! Counts plain-text messages with a fixed overhead per message, without any model metadata.

use serde::Deserialize;

use crate::Encoder;

/// The number of framing tokens per message. The default is 3, as for OpenAI's models.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "i64")]
pub struct Overhead(pub usize);

impl Default for Overhead {
    fn default() -> Self {
        Self(3)
    }
}

impl TryFrom<i64> for Overhead {
    type Error = NegativeOverhead;

    fn try_from(tokens: i64) -> Result<Self, NegativeOverhead> {
        usize::try_from(tokens).map(Self).map_err(|_| NegativeOverhead(tokens))
    }
}

/// The error for a negative message overhead.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the message overhead must be non-negative, not {0}")]
pub struct NegativeOverhead(i64);

/// Counts the tokens of `texts` as separate messages, adding `overhead` tokens (3 by default) to each.
pub fn count_messages<'a>(
    texts: impl IntoIterator<Item = &'a str>,
    encoder: &dyn Encoder,
    overhead: Option<i64>,
) -> Result<usize, NegativeOverhead> {
    let Overhead(overhead) = overhead.map(Overhead::try_from).transpose()?.unwrap_or_default();
    Ok(texts.into_iter().map(|text| encoder.count(text) + overhead).sum())
}
