//! The validated value of a `tools` input.

use std::sync::Arc;

use cuecard_core::{Digest, Tool};

/// A list of tools with its hash. A bound prompt keeps this between calls.
#[derive(Debug)]
pub(crate) struct ToolSet {
    pub(crate) tools: Vec<Tool>,
    pub(crate) version: Arc<str>,
}

impl ToolSet {
    pub(crate) fn new(tools: Vec<Tool>) -> Arc<Self> {
        let version = Digest::of(serde_json::to_string(&tools).unwrap_or_default()).into();
        Arc::new(Self { tools, version })
    }
}
