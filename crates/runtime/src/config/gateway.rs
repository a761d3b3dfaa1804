//! The settings of the server's gateway.

use cuecard_guard::Policy;
use serde::Deserialize;

/// How the server handles a request for a provider's model. This is the `gateway` key in settings.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GatewaySettings {
    /// A policy that is applied on top of the project's.
    pub guard: Policy,
    /// Whether requests follow the rules of published prompts, instead of being forwarded as they are. Default: false.
    pub strict: bool,
    /// Whether a request that would overflow the context window is trimmed. Default: true.
    pub trim: bool,
    /// The names of further request headers to forward.
    pub forward_headers: Vec<String>,
}

impl Default for GatewaySettings {
    fn default() -> Self {
        Self { guard: Policy::default(), strict: false, trim: true, forward_headers: Vec::new() }
    }
}
