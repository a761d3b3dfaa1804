//! The sizes past which input is refused.

use serde::Deserialize;

/// The most that cuecard takes in. Each is a setting under `limits`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The size of one file, in bytes.
    pub file_bytes: u64,
    /// The width of one image times its height.
    pub pixels: u64,
    /// How deep lists and maps may lie inside each other.
    pub nesting: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { file_bytes: 64 << 20, pixels: 80_000_000, nesting: 128 }
    }
}
