//! How a model reasons, and what it does not take while it does.

use serde::{Deserialize, Serialize};

/// A value of `reasoning_effort`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "they are OpenAI's words, from least to most")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

/// What a model's API refuses, so that one prompt can be sent to any model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reasoning {
    /// The efforts that it takes.
    pub efforts: Vec<Effort>,
    /// The one that it has when none is set.
    pub default: Option<Effort>,
    /// What it takes only with the effort `none`.
    #[serde(default)]
    pub excludes: Vec<Excluded>,
}

/// Something that does not go with reasoning.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Excluded {
    /// `temperature` and its like.
    Sampling,
    /// Tools.
    Tools,
}

impl Reasoning {
    /// The least effort that it takes and that is at least `asked`, or else its greatest.
    pub fn nearest(&self, asked: Effort) -> Option<Effort> {
        let efforts = || self.efforts.iter().copied();
        efforts().filter(|&effort| effort >= asked).min().or_else(|| efforts().max())
    }
}
