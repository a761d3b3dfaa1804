//! Computes embeddings with a model that runs in this process, and downloads that model once if necessary.

use std::path::Path;
use std::sync::Arc;

use cuecard_core::Diagnostic;
use cuecard_embed::{Model, OPTIONAL_FILES, REQUIRED_FILES};

use super::model_files::ModelFiles;
use super::vector_cache::VectorCache;
use super::{embed_cached, embedding_error};
use crate::cache::Cache;
use crate::config::model_location::ModelLocation;
use crate::config::{Embeddings, Options, Settings};

/// The default number of texts between two reports of progress, and two checks for cancellation.
const DEFAULT_BATCH_SIZE: usize = 128;

const HINT: &str = "name a sentence-transformers model with safetensors weights and a BERT, RoBERTa, XLM-RoBERTa or MPNet encoder";

/// Returns one vector for each of `texts`. The model is loaded only if a text is in neither cache.
pub(super) fn embed(
    config: &Embeddings,
    location: &ModelLocation,
    texts: &[String],
    settings: &Settings,
    options: &Options,
    cache: &Cache,
) -> Result<Vec<Arc<[f32]>>, Diagnostic> {
    let files = ModelFiles {
        location,
        cache_subdir: "embedding-models",
        required: &REQUIRED_FILES,
        optional: &OPTIONAL_FILES,
        hint: HINT,
    };
    let id = files.id();
    let vectors = VectorCache::new(settings, &id);
    let compute = |missing: &[&str]| {
        let model = cache.embedding_models.get_or_insert_with(&id, || {
            let model = files.load(settings, options, |dir| load(dir, &files))?;
            let weight = model.weight();
            Ok::<_, Diagnostic>((Arc::new(model), weight))
        })?;
        let report = |done| {
            options.report_progress("texts", done, missing.len());
        };
        let mut computed = Vec::with_capacity(missing.len());
        for batch in missing.chunks(config.batch.unwrap_or(DEFAULT_BATCH_SIZE).max(1)) {
            options.check_cancelled()?;
            report(computed.len());
            let embedded = model
                .embed(batch)
                .map_err(|error| embedding_error(&files.name(), &error.to_string()))?;
            vectors.put(batch, &embedded);
            computed.extend(embedded);
        }
        report(computed.len());
        Ok(computed)
    };
    embed_cached(cache, &id, texts, |missing| vectors.get_or_embed(config, missing, compute))
}

fn load(dir: &Path, files: &ModelFiles<'_>) -> Result<Model, Diagnostic> {
    Model::load(dir).map_err(|error| files.load_error("embedding model", &error))
}
