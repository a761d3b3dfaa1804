//! A model's response, in the same form for every provider.

use cuecard_core::{ChatMessage, Stop, Usage};
use serde::{Deserialize, Serialize};

/// A response that was received in full, regardless of its content or stop reason.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    /// The text and tool calls. Anything that the provider expects back is in `provider_data`.
    pub message: ChatMessage,
    /// The reason that the model stopped.
    pub stop: Stop,
    /// The provider's name for the stop reason.
    pub reason: Option<String>,
    /// The billed token usage, if the provider reported it.
    pub usage: Option<Usage>,
    /// Whether an earlier, interrupted run paid for the response, so that it costs nothing now.
    #[serde(skip)]
    pub is_resumed: bool,
}
