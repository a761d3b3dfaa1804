//! The limits of the API key that a call is made with.

use cuecard_core::{Diagnostic, ModelInfo};

/// What the API key of a call allows. A server sets it as [`Options::access`](super::Options::access).
pub trait Access: Send + Sync {
    /// Returns the key's name, which the call's record keeps.
    fn key_name(&self) -> &str;

    /// Fails unless the key may call models at all.
    fn check_may_call(&self) -> Result<(), Diagnostic>;

    /// Fails unless the key may use the prompt called `name`, or else a provider's model without a prompt.
    fn check_prompt(&self, name: Option<&str>) -> Result<(), Diagnostic>;

    /// Fails unless the key may send a request to `model` now.
    fn check_model(&self, model: &ModelInfo) -> Result<(), Diagnostic>;

    /// Returns whether the key's spending is limited.
    fn has_budget(&self) -> bool;

    /// Counts `dollars` towards the key's budget.
    fn charge(&self, dollars: f64);
}
