//! The prices of a model.

use serde::{Deserialize, Serialize};
use serde_with::{OneOrMany, serde_as};

/// Prices in US dollars per million tokens.
#[serde_as]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// The price of input tokens.
    pub input: f64,
    /// The price of output tokens.
    pub output: f64,
    /// The price of input tokens that are read from the provider's prompt cache.
    pub cached: Option<f64>,
    /// The price tiers for long requests. The one with the highest threshold that a request exceeds applies.
    #[serde_as(as = "OneOrMany<_>")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub long: Vec<LongPrice>,
}

/// The prices for an entire call with a long request. Cached tokens keep their discount.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LongPrice {
    /// These prices apply when the request has more than this number of tokens.
    pub above: usize,
    /// The price of input tokens.
    pub input: f64,
    /// The price of output tokens.
    pub output: f64,
}
