//! Provider-independent metadata about a response: its stop reason and its token usage.

use std::ops::Add;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Price;

/// The reason that a model stopped generating.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The model finished its response.
    End,
    /// The model is waiting for the results of its tool calls.
    ToolCalls,
    /// The model reached the output token limit or the end of the context window.
    Length,
    /// The model refused to answer, and the response text explains why.
    Declined,
    /// The provider's content filter blocked all or part of the response.
    Refusal,
    /// The provider ended the response early for another reason.
    #[serde(untagged)]
    Other(String),
}

/// The tokens that a call is billed for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    /// All input tokens, including cached ones.
    pub prompt_tokens: usize,
    /// All output tokens, including hidden reasoning.
    pub completion_tokens: usize,
    /// The input tokens that were read from the provider's prompt cache.
    pub cached_tokens: usize,
    /// The input tokens that were written to the prompt cache.
    pub cache_write_tokens: usize,
    /// The part of `cache_write_tokens` that is cached for one hour.
    pub cache_write_1h_tokens: usize,
    /// The output tokens that were spent on hidden reasoning.
    pub reasoning_tokens: usize,
    /// Whether cuecard counted the tokens itself because the provider reported no usage.
    pub estimated: bool,
}

impl Usage {
    /// Returns the cost in US dollars at `price`.
    pub fn cost(&self, price: &Price) -> f64 {
        // Anthropic and OpenAI bill a cache write at 1.25 times the input price, or 2 times for one hour.
        let surcharge =
            0.25 * self.cache_write_tokens as f64 + 0.75 * self.cache_write_1h_tokens as f64;
        let uncached_tokens = self.prompt_tokens.saturating_sub(self.cached_tokens) as f64;
        let exceeded_tiers = price.long.iter().filter(|long| self.prompt_tokens > long.above);
        let long_price = exceeded_tiers.max_by_key(|long| long.above);
        let input_price = long_price.map_or(price.input, |long| long.input);
        let output_price = long_price.map_or(price.output, |long| long.output);
        let cached_price = match price.cached {
            // Cached tokens keep the same relative discount at the price for long requests.
            Some(cached) if price.input > 0.0 => cached * (input_price / price.input),
            Some(cached) => cached,
            None => input_price,
        };
        let microdollars = (uncached_tokens + surcharge) * input_price
            + self.cached_tokens as f64 * cached_price
            + self.completion_tokens as f64 * output_price;
        microdollars / 1e6
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let sum = |field: fn(&Self) -> usize| field(&self).saturating_add(field(&other));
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
