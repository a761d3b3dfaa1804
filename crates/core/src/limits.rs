//! The sizes past which input is refused.

use serde::Deserialize;

/// The most that cuecard takes in. Each is a setting under `limits`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The size of one file, in bytes.
    pub file_bytes: u64,
    /// The size of what one file unpacks to, in bytes.
    pub unzipped_bytes: u64,
    /// The time that parsing one file may take.
    pub parse_seconds: u64,
    /// The files that one folder or pattern may stand for.
    pub folder_files: usize,
    /// Their size together, in bytes.
    pub folder_bytes: u64,
    /// The memory that an engine may keep parsed files, indexes, images and vectors in, in bytes.
    pub cache_bytes: u64,
    /// The memory of the whole process, in bytes, which all its engines and requests share. Default: the least
    /// of the machine's memory, the container's limit and `ulimit`.
    pub memory_bytes: Option<u64>,
    /// The disk space that fetched embeddings may take, in bytes.
    pub vector_bytes: u64,
    /// The width of one image times its height.
    pub pixels: u64,
    /// How deep lists and maps may lie inside each other.
    pub nesting: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: 64 << 20,
            unzipped_bytes: 512 << 20,
            parse_seconds: 60,
            folder_files: 50_000,
            folder_bytes: 1 << 30,
            cache_bytes: 512 << 20,
            memory_bytes: None,
            vector_bytes: 1 << 30,
            pixels: 80_000_000,
            nesting: 128,
        }
    }
}
