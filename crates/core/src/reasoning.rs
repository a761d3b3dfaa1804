//! The reasoning settings that a model supports, and the features that conflict with reasoning.

use serde::{Deserialize, Serialize};

/// A value of `reasoning_effort`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "these are OpenAI's effort levels, from lowest to highest")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

/// The reasoning constraints of a model's API, used to adapt one prompt to any model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reasoning {
    /// The supported effort levels.
    pub efforts: Vec<Effort>,
    /// The effort level that applies when none is set.
    pub default: Option<Effort>,
    /// The features that are supported only when the effort is `none`.
    #[serde(default)]
    pub excludes: Vec<Excluded>,
}

/// A feature that cannot be combined with reasoning.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Excluded {
    /// Sampling parameters, such as `temperature`.
    Sampling,
    /// Tools, in Chat Completions. The Responses API has no such restriction.
    Tools,
    /// Like `Tools`, but only if the request sets an effort.
    ToolsWithEffort,
}

impl Reasoning {
    /// Returns the lowest supported effort that is at least `requested`, or else the highest supported effort.
    pub fn nearest(&self, requested: Effort) -> Option<Effort> {
        let efforts = || self.efforts.iter().copied();
        efforts().filter(|&effort| effort >= requested).min().or_else(|| efforts().max())
    }
}
