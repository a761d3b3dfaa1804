//! Caches embeddings on disk by the hash of their model and text.

use cuecard_core::{Diagnostic, Digest};

use crate::cache::DiskCache;
use crate::config::{Embeddings, Settings};

/// The default for [`Embeddings::max_bytes`].
const DEFAULT_MAX_BYTES: usize = 8000;

/// The embeddings of one model.
pub(super) struct VectorCache {
    files: DiskCache,
    model_hash: String,
}

impl VectorCache {
    /// Opens the vectors of the model that `model_id` identifies.
    pub(super) fn new(settings: &Settings, model_id: &str) -> Self {
        let files =
            DiskCache::new(settings.cache_dir().join("vectors"), settings.limits.vector_bytes);
        Self { files, model_hash: Digest::of(model_id) }
    }

    fn key(&self, text: &str) -> String {
        format!("{}-{}", Digest::of(text), self.model_hash)
    }

    fn get(&self, text: &str) -> Option<Vec<f32>> {
        Some(
            self.files
                .get(&self.key(text))?
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(f32::from_le_bytes)
                .collect(),
        )
    }

    /// Stores the `vectors` of `texts`. Call this after each batch, so that a later failure does not waste it.
    pub(super) fn put(&self, texts: &[&str], vectors: &[Vec<f32>]) {
        for (text, vector) in texts.iter().zip(vectors) {
            self.files.put(
                &self.key(text),
                &Vec::from_iter(vector.iter().flat_map(|number| number.to_le_bytes())),
            );
        }
    }

    /// Returns one vector for each of `texts`. `embed` is called for those that are not cached, if there are any.
    pub(super) fn get_or_embed(
        &self,
        config: &Embeddings,
        texts: &[&str],
        embed: impl FnOnce(&[&str]) -> Result<Vec<Vec<f32>>, Diagnostic>,
    ) -> Result<Vec<Vec<f32>>, Diagnostic> {
        let max_bytes = config.max_bytes.unwrap_or(DEFAULT_MAX_BYTES);
        let texts: Vec<&str> =
            texts.iter().map(|text| &text[..text.floor_char_boundary(max_bytes)]).collect();
        let cached: Vec<_> = texts.iter().map(|text| self.get(text)).collect();
        let missing: Vec<&str> = texts
            .iter()
            .zip(&cached)
            .filter(|(_, vector)| vector.is_none())
            .map(|(text, _)| *text)
            .collect();
        let outcome = if missing.is_empty() { Ok(Vec::new()) } else { embed(&missing) };
        // Evict even after a failure, because earlier batches have been cached.
        self.files.evict(missing.iter().map(|text| self.key(text)));
        let mut computed = outcome?.into_iter();
        Ok(cached.into_iter().filter_map(|vector| vector.or_else(|| computed.next())).collect())
    }
}
