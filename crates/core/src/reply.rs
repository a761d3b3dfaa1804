//! What a provider says about a reply, in the same words for all of them.

use std::ops::Add;

use serde::{Deserialize, Serialize};

use crate::Price;

/// Why a model stopped writing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// It had finished.
    End,
    /// It waits for the results of its tool calls.
    ToolCalls,
    /// It reached the cap on the reply, or the end of the window.
    Length,
    /// It declined to answer, and its text says why.
    Declined,
    /// The provider's filter held the reply back, or the rest of it.
    Refusal,
    /// The provider ended it early, for this reason of its own.
    #[serde(untagged)]
    Other(String),
}

/// The tokens that a call is billed for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The whole request, whether it was cached or not.
    pub prompt_tokens: usize,
    /// The whole reply, hidden reasoning included.
    pub completion_tokens: usize,
    /// The share of the request that was read from the provider's cache.
    pub cached_tokens: usize,
    /// The share that was written to that cache.
    pub cache_write_tokens: usize,
    /// The share of those that is kept there for an hour.
    pub cache_write_1h_tokens: usize,
    /// The share of the reply that is hidden reasoning.
    pub reasoning_tokens: usize,
    /// Whether the provider reported nothing, so that these are cuecard's own counts.
    pub estimated: bool,
}

impl Usage {
    /// What it costs at `price`, in US dollars.
    pub fn cost(&self, price: &Price) -> f64 {
        // Anthropic and OpenAI bill a write at 1.25 times the price, and one for an hour at twice.
        let surcharge =
            0.25 * self.cache_write_tokens as f64 + 0.75 * self.cache_write_1h_tokens as f64;
        let fresh = self.prompt_tokens.saturating_sub(self.cached_tokens) as f64;
        let long = price.long.filter(|long| self.prompt_tokens > long.above);
        let (input, output) =
            long.map_or((price.input, price.output), |long| (long.input, long.output));
        let cached = price.cached.map_or(input, |cached| {
            if price.input > 0.0 { cached * (input / price.input) } else { cached }
        });
        let millionths = (fresh + surcharge) * input
            + self.cached_tokens as f64 * cached
            + self.completion_tokens as f64 * output;
        millionths / 1e6
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let sum = |share: fn(&Self) -> usize| share(&self).saturating_add(share(&other));
        Self {
            prompt_tokens: sum(|usage| usage.prompt_tokens),
            completion_tokens: sum(|usage| usage.completion_tokens),
            cached_tokens: sum(|usage| usage.cached_tokens),
            cache_write_tokens: sum(|usage| usage.cache_write_tokens),
            cache_write_1h_tokens: sum(|usage| usage.cache_write_1h_tokens),
            reasoning_tokens: sum(|usage| usage.reasoning_tokens),
            estimated: self.estimated || other.estimated,
        }
    }
}
