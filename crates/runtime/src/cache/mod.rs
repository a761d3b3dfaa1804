//! The in-memory cache that a runtime shares between calls: parsed files with their indexes, prepared images,
//! embeddings and compiled schemas.
//!
//! The cache has a size limit and is keyed by content. A changed file has a new hash, so no entry is ever stale.

#[cfg(feature = "providers")]
mod cipher;
#[cfg(feature = "providers")]
mod disk;
mod pins;
#[cfg(feature = "providers")]
mod response_key;
mod weight;

use cuecard_compiler::Memos;
use std::sync::Arc;

use cuecard_compiler::{IndexedSource, Prompt};
use cuecard_core::{ByteCache, Digest, Memo, PreparedImage, Tokenizer};
use cuecard_guard::ScanCache;
use cuecard_intake::TableLayout;
use cuecard_tokens::{CountCache, OpenModel};
use jsonschema::Validator;
use serde_json::Value;

#[cfg(feature = "providers")]
pub(crate) use self::cipher::ResponseCipher;
#[cfg(feature = "providers")]
pub(crate) use self::disk::DiskCache;
pub(crate) use self::pins::PinnedFiles;
#[cfg(feature = "providers")]
pub use self::response_key::ResponseKey;
use self::weight::PROMPT_BYTES;
pub use self::weight::prompt_weight;
pub(crate) use self::weight::schema_weight;

/// The size of the separate cache for open-model tokenizers. Each takes up to a few hundred MB, and one that did
/// not fit would be reloaded on every call, so they do not count toward `cache_bytes`.
const OPEN_MODEL_BYTES: u64 = 1 << 30;

/// The size of the separate caches for embedding models and classifiers. The largest supported ones take 1.2 GB.
#[cfg(feature = "local-embeddings")]
const LOCAL_MODEL_BYTES: u64 = 4 << 30;

/// A cache key. It includes everything that the cached value depends on.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum CacheKey {
    /// A parsed file.
    File {
        /// The hash of the file's content.
        version: Arc<str>,
        /// The file name. It appears in locators and warnings, and its extension determines a text file's format.
        name: String,
        /// The media type that the caller specified.
        media_type: Option<String>,
        /// The text encoding that the caller specified.
        encoding: Option<String>,
        /// How tables in the file are laid out.
        layout: TableLayout,
        /// Whether the file may include images, such as its scanned pages.
        accepts_images: bool,
        /// The keys that identify a record, if JSON is split into records.
        records: Option<Vec<String>>,
    },
    /// An image that was resized for a model.
    PreparedImage {
        /// The hash of the original file.
        version: Arc<str>,
        /// The position of the image in that file.
        locator: String,
        /// The target width and height.
        size: (u32, u32),
    },
    /// The embedding of a text.
    Vector {
        /// The ID of the embedding model.
        embedder: Arc<str>,
        /// The hash of the text.
        text_version: String,
    },
    /// A compiled JSON Schema, keyed by its text.
    Schema(String),
    /// The gateway's built-in prompt, keyed by the text of its `response_format`.
    Gateway(String),
}

/// A cached value.
#[derive(Debug, Clone)]
pub enum CacheValue {
    /// A parsed file with its indexes.
    File(Arc<IndexedSource>),
    /// An image that is ready to send.
    PreparedImage(PreparedImage),
    /// An embedding.
    Vector(Arc<[f32]>),
    /// A validator and the schema that it was compiled from.
    Schema(Arc<(Validator, Value)>),
    /// A loaded prompt.
    Prompt(Arc<Prompt>),
}

/// All of a runtime's in-memory caches.
#[derive(Debug)]
pub struct Cache {
    /// Parsed files, images, embeddings, schemas and prompts, which share one size limit.
    entries: ByteCache<CacheKey, CacheValue>,
    /// The digests of files that have been seen before.
    content_hashes: Memo<Arc<str>>,
    /// The token counts of texts.
    pub counts: CountCache,
    /// The results of guardrail scans.
    pub scans: ScanCache,
    /// The terms of turns and tools, and shortened tool results.
    pub memos: Memos,
    /// The tokenizers and chat templates of open-weight models.
    pub(crate) open_models: ByteCache<Tokenizer, Arc<OpenModel>>,
    /// The embedding models that run in this process.
    #[cfg(feature = "local-embeddings")]
    pub(crate) embedding_models: ByteCache<String, Arc<cuecard_embed::Model>>,
    /// The classifiers that guard policies name.
    #[cfg(feature = "local-embeddings")]
    pub(crate) classifiers: ByteCache<String, Arc<dyn cuecard_guard::InjectionClassifier>>,
    /// The summaries of conversations.
    #[cfg(feature = "providers")]
    pub(crate) summaries: Memo<Arc<str>>,
}

/// The current size of an engine's in-memory cache.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CacheStats {
    /// The approximate memory in use.
    pub bytes: u64,
    /// The number of cached files, images and embeddings.
    pub entries: usize,
    /// The number of texts whose guardrail scan result is cached.
    pub scans: usize,
}

impl Cache {
    pub(crate) fn new(bytes: u64) -> Self {
        Self {
            entries: ByteCache::new(bytes),
            content_hashes: Memo::default(),
            counts: CountCache::default(),
            scans: ScanCache::default(),
            memos: Memos::default(),
            open_models: ByteCache::new(OPEN_MODEL_BYTES),
            #[cfg(feature = "local-embeddings")]
            embedding_models: ByteCache::new(LOCAL_MODEL_BYTES),
            #[cfg(feature = "local-embeddings")]
            classifiers: ByteCache::new(LOCAL_MODEL_BYTES),
            #[cfg(feature = "providers")]
            summaries: Memo::default(),
        }
    }

    /// Returns the content hash of `bytes`. It is memoized, because recognizing bytes that were seen before is five
    /// times faster than computing their digest.
    pub(crate) fn version(&self, bytes: &[u8]) -> Arc<str> {
        let key = self.content_hashes.key(bytes);
        self.content_hashes.get(key).unwrap_or_else(|| {
            let version = Arc::<str>::from(Digest::of(bytes));
            self.content_hashes.put(key, version.clone());
            version
        })
    }

    /// Returns the value cached under `key`.
    pub fn get(&self, key: &CacheKey) -> Option<CacheValue> {
        self.entries.get(key)
    }

    /// Caches `value`. Putting it again updates its recorded size, which is needed after it has grown.
    pub fn put(&self, key: CacheKey, value: CacheValue) {
        let key_bytes = match &key {
            CacheKey::Schema(text) | CacheKey::Gateway(text) => schema_weight(text),
            CacheKey::File { name, records, .. } => {
                name.len() + records.iter().flatten().map(String::len).sum::<usize>()
            }
            CacheKey::PreparedImage { .. } | CacheKey::Vector { .. } => 0,
        };
        let value_bytes = match &value {
            CacheValue::File(parsed) => parsed.weight(),
            CacheValue::PreparedImage(image) => image.bytes.len(),
            CacheValue::Vector(vector) => size_of_val(&**vector),
            CacheValue::Schema(_) => 0,
            CacheValue::Prompt(_) => PROMPT_BYTES,
        };
        self.entries.insert(key, value, key_bytes + value_bytes);
    }

    pub(crate) fn stats(&self) -> CacheStats {
        CacheStats {
            bytes: self.entries.bytes(),
            entries: self.entries.count(),
            scans: self.scans.count(),
        }
    }
}
