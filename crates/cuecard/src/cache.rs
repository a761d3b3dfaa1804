//! What an engine keeps between calls, by content and within a bound: parsed files with their indexes,
//! prepared images, vectors and schemas. A file that changes has another hash, so nothing is ever stale.

use std::sync::Arc;

use cuecard_compiler::{Parsed, Prompt};
use cuecard_core::{Digest, Memo, Picture, Tokenizer};
use cuecard_guard::Scans;
use cuecard_intake::TableLayout;
use cuecard_tokens::{Counts, OpenModel};
use jsonschema::Validator;
use quick_cache::sync::DefaultLifecycle;
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};
use serde_json::Value;

/// More than one project uses at a time. Each takes up to a few hundred MB.
const OPEN_MODELS: usize = 16;

/// About how many bytes a parsed schema takes for each byte of its text, and for each regular expression in it.
const SCHEMA_WEIGHT: usize = 40;
const PATTERN_BYTES: usize = 64 << 10;

/// About how many bytes a prompt takes besides its schema.
const PROMPT_BYTES: usize = 16 << 10;

/// About how much memory the JSON Schema `text` takes once it is parsed.
pub(crate) fn schema_weight(text: &str) -> usize {
    SCHEMA_WEIGHT * text.len() + PATTERN_BYTES * text.matches("\"pattern").count()
}

/// All that a result depends on.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Key {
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
pub(crate) enum Kept {
    File(Arc<Parsed>),
    Picture(Picture),
    Vector(Arc<[f32]>),
    /// With the schema that it was made of.
    Schema(Arc<(Validator, Value)>),
    Prompt(Arc<Prompt>),
}

/// A result with the bytes that it took when it was put in.
type Weighed = (Kept, usize);

#[derive(Clone)]
struct ByBytes;

impl Weighter<Key, Weighed> for ByBytes {
    fn weight(&self, _: &Key, (_, bytes): &Weighed) -> u64 {
        (2 * size_of::<(Key, Weighed)>() + bytes) as u64
    }
}

#[derive(Debug)]
pub(crate) struct Cache {
    results: quick_cache::sync::Cache<Key, Weighed, ByBytes>,
    versions: Memo<Arc<str>>,
    pub(crate) counts: Counts,
    pub(crate) scans: Scans,
    pub(crate) open_models: quick_cache::sync::Cache<Tokenizer, Arc<OpenModel>>,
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
    pub(crate) fn new(bytes: u64) -> Self {
        // In one shard, so that a single large table can have most of the room.
        let options = OptionsBuilder::new()
            .shards(1)
            .estimated_items_capacity(10_000)
            .weight_capacity(bytes)
            .build();
        let options = options.expect("both capacities are set");
        let results = quick_cache::sync::Cache::with_options(
            options,
            ByBytes,
            DefaultHashBuilder::default(),
            DefaultLifecycle::default(),
        );
        let open_models = quick_cache::sync::Cache::new(OPEN_MODELS);
        let (versions, counts, scans) = Default::default();
        Self { results, versions, counts, scans, open_models }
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

    pub(crate) fn get(&self, key: &Key) -> Option<Kept> {
        self.results.get(key).map(|(kept, _)| kept)
    }

    /// Keeps `kept`, or weighs it again if it has grown.
    pub(crate) fn put(&self, key: Key, kept: Kept) {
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
        self.results.insert(key, (kept, bytes));
    }

    pub(crate) fn usage(&self) -> CacheUse {
        CacheUse {
            bytes: self.results.weight(),
            entries: self.results.len(),
            scans: self.scans.count(),
        }
    }
}
