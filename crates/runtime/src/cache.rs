//! What an engine keeps between calls, by content and within a bound: parsed files with their indexes,
//! prepared images, vectors and schemas. A file that changes has another hash, so nothing is ever stale.

use std::sync::Arc;

use cuecard_compiler::{Parsed, Prompt};
use cuecard_core::{ByteCache, Digest, Memo, Picture, Tokenizer};
use cuecard_guard::ScanCache;
use cuecard_intake::TableLayout;
use cuecard_tokens::{CountCache, OpenModel};
use jsonschema::Validator;
use serde_json::Value;

/// For the tokenizers of open models. Each takes up to a few hundred MB, and one that did not fit would be
/// loaded for every call, so they are not part of `cache_bytes`.
const OPEN_MODEL_BYTES: u64 = 1 << 30;

/// About how many bytes a parsed schema takes for each byte of its text, and for each regular expression in it.
const SCHEMA_WEIGHT: usize = 40;
const PATTERN_BYTES: usize = 64 << 10;

/// About how many bytes a prompt takes besides its schema.
const PROMPT_BYTES: usize = 16 << 10;

/// About how many more it takes for each byte of its files.
const PROMPT_WEIGHT: usize = 4;

/// About how much memory the JSON Schema `text` takes once it is parsed.
pub(crate) fn schema_weight(text: &str) -> usize {
    let patterns = text.matches("\"pattern").count();
    let expanded = if patterns > 0 { text.split('"').map(expanded_pattern_bytes).sum() } else { 0 };
    SCHEMA_WEIGHT * text.len() + PATTERN_BYTES * patterns + expanded
}

/// About how much more `text` takes if it is a regular expression, whose counted repetitions are written out.
fn expanded_pattern_bytes(text: &str) -> usize {
    const UNICODE_CLASS_BYTES: usize = 64 << 10;
    /// The regex library refuses a pattern that takes more.
    const MAX_BYTES: usize = 24 << 20;
    let mut longest_run = 1;
    let mut group_copies = 1_usize;
    for (at, _) in text.match_indices('{') {
        let bounds = text[at + 1..]
            .split(|c: char| !c.is_ascii_digit() && c != ',')
            .next()
            .unwrap_or_default();
        let count = bounds.split(',').filter_map(|bound| bound.parse().ok()).fold(1, usize::max);
        if text[..at].ends_with(')') {
            group_copies = group_copies.saturating_mul(count);
        } else {
            longest_run = longest_run.max(count);
        }
    }
    let classes = text.matches("\\p{").count() + text.matches("\\P{").count();
    let copies = group_copies.saturating_mul(longest_run);
    if copies == 1 && classes == 0 {
        return 0;
    }
    copies.saturating_mul(SCHEMA_WEIGHT * text.len() + UNICODE_CLASS_BYTES * classes).min(MAX_BYTES)
}

/// About how much memory a prompt takes whose files have these `texts`.
pub fn prompt_weight<'a>(texts: impl Iterator<Item = &'a String>) -> usize {
    PROMPT_BYTES + texts.map(|text| PROMPT_WEIGHT * text.len()).sum::<usize>()
}

/// All that a result depends on.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Key {
    File {
        version: Arc<str>,
        /// It is in each locator and warning, and its extension tells a text's format.
        name: String,
        media_type: Option<String>,
        encoding: Option<String>,
        layout: TableLayout,
        /// The keys that mark a record, if JSON is cut into those.
        records: Option<Vec<String>>,
    },
    Picture {
        version: Arc<str>,
        size: (u32, u32),
    },
    Vector {
        embedder: Arc<str>,
        text_version: String,
    },
    /// A JSON Schema as text.
    Schema(String),
    /// The `response_format` that the gateway's built-in prompt is for, as text.
    Gateway(String),
}

#[derive(Debug, Clone)]
pub enum Kept {
    File(Arc<Parsed>),
    Picture(Picture),
    Vector(Arc<[f32]>),
    /// With the schema that it was made of.
    Schema(Arc<(Validator, Value)>),
    Prompt(Arc<Prompt>),
}

#[derive(Debug)]
pub struct Cache {
    results: ByteCache<Key, Kept>,
    versions: Memo<Arc<str>>,
    pub(crate) counts: CountCache,
    pub(crate) scans: ScanCache,
    pub(crate) open_models: ByteCache<Tokenizer, Arc<OpenModel>>,
}

/// How much use an engine has had of its cache of files, images and vectors.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CacheUse {
    /// The memory that it takes, roughly.
    pub bytes: u64,
    /// How many files, images and vectors it holds.
    pub entries: usize,
    /// How many texts the guard will not need to scan again.
    pub scans: usize,
}

impl Cache {
    pub fn new(bytes: u64) -> Self {
        Self {
            results: ByteCache::new(bytes),
            versions: Memo::default(),
            counts: CountCache::default(),
            scans: ScanCache::default(),
            open_models: ByteCache::new(OPEN_MODEL_BYTES),
        }
    }

    /// The version of a file with these `bytes`. To know them again takes a fifth of the time of their digest.
    pub(crate) fn version(&self, bytes: &[u8]) -> Arc<str> {
        let key = self.versions.key(bytes);
        self.versions.get(key).unwrap_or_else(|| {
            let version = Arc::<str>::from(Digest::of(bytes));
            self.versions.put(key, version.clone());
            version
        })
    }

    pub fn get(&self, key: &Key) -> Option<Kept> {
        self.results.get(key)
    }

    /// Keeps `kept`, or weighs it again if it has grown.
    pub fn put(&self, key: Key, kept: Kept) {
        let in_key = match &key {
            Key::Schema(text) | Key::Gateway(text) => schema_weight(text),
            Key::File { name, records, .. } => {
                name.len() + records.iter().flatten().map(String::len).sum::<usize>()
            }
            Key::Picture { .. } | Key::Vector { .. } => 0,
        };
        let bytes = in_key
            + match &kept {
                Kept::File(parsed) => parsed.weight(),
                Kept::Picture(picture) => picture.bytes.len(),
                Kept::Vector(vector) => size_of_val(&**vector),
                Kept::Schema(_) => 0,
                Kept::Prompt(_) => PROMPT_BYTES,
            };
        self.results.insert(key, kept, bytes);
    }

    pub(crate) fn usage(&self) -> CacheUse {
        CacheUse {
            bytes: self.results.bytes(),
            entries: self.results.count(),
            scans: self.scans.count(),
        }
    }
}
