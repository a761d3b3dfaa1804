//! Limits on the size of inputs.

use serde::Deserialize;

/// Resource limits. Each field is a setting under `limits`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The maximum size of one file, in bytes.
    pub file_bytes: u64,
    /// The maximum decompressed size of one file, in bytes.
    pub unzipped_bytes: u64,
    /// The maximum time spent parsing one file.
    pub parse_seconds: u64,
    /// The maximum number of files that one directory or glob pattern may expand to.
    pub folder_files: usize,
    /// The maximum total size of those files, in bytes.
    pub folder_bytes: u64,
    /// The memory that an engine may use to cache parsed files, indexes, images and vectors, in bytes.
    pub cache_bytes: u64,
    /// The memory limit for the whole process, in bytes, shared by all engines and requests. The default is
    /// the smallest of the machine's memory, the container's limit and `ulimit`.
    pub memory_bytes: Option<u64>,
    /// The maximum disk space for cached embeddings, in bytes.
    pub vector_bytes: u64,
    /// The maximum number of pixels in one image.
    pub pixels: u64,
    /// The maximum nesting depth of lists and maps.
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
