//! Computes embeddings with a model that runs in this process, and downloads that model once if necessary.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic};
use cuecard_embed::{Model, OPTIONAL_FILES, REQUIRED_FILES, WEIGHTS_FILE};

use super::vector_cache::VectorCache;
use super::{embed_cached, embedding_error};
use crate::cache::Cache;
use crate::config::model_location::ModelLocation;
use crate::config::{Embeddings, Options, Settings};
use crate::download::Download;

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
    let id = model_id(location);
    let vectors = VectorCache::new(settings, &id);
    let compute = |missing: &[&str]| {
        let model = cache.embedding_models.get_or_insert_with(&id, || {
            let model = load(&model_dir(location, settings, options)?, location)?;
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
                .map_err(|error| embedding_error(&name(location), &error.to_string()))?;
            vectors.put(batch, &embedded);
            computed.extend(embedded);
        }
        report(computed.len());
        Ok(computed)
    };
    embed_cached(cache, &id, texts, |missing| vectors.get_or_embed(config, missing, compute))
}

fn name(location: &ModelLocation) -> String {
    match location {
        ModelLocation::Hub(name) => name.clone(),
        ModelLocation::Path(dir) => dir.display().to_string(),
    }
}

/// Identifies a model. The files in a directory may be replaced, so their sizes and times are part of its ID.
fn model_id(location: &ModelLocation) -> String {
    match location {
        ModelLocation::Hub(name) => format!("local {name}"),
        ModelLocation::Path(dir) => {
            let stamp = |name| {
                dir.join(name).metadata().ok().map(|file| (file.len(), file.modified().ok()))
            };
            let stamps =
                Vec::from_iter(REQUIRED_FILES.into_iter().chain(OPTIONAL_FILES).map(stamp));
            format!("local {:?} {stamps:?}", std::path::absolute(dir).ok())
        }
    }
}

fn load(dir: &Path, location: &ModelLocation) -> Result<Model, Diagnostic> {
    Model::load(dir).map_err(|error| {
        Diagnostic::error(
            Code::InvalidModel,
            format!("cannot load the embedding model {}: {error}", name(location)),
        )
        .hint(HINT)
    })
}

/// Returns the directory with the model's files, after downloading them if necessary.
fn model_dir(
    location: &ModelLocation,
    settings: &Settings,
    options: &Options,
) -> Result<PathBuf, Diagnostic> {
    let name = match location {
        ModelLocation::Path(dir) => return Ok(dir.clone()),
        ModelLocation::Hub(name) => name,
    };
    let dir = settings.cache_dir().join("embedding-models").join(name);
    if !dir.join(WEIGHTS_FILE).is_file() {
        let download =
            Download { name, required: &REQUIRED_FILES, optional: &OPTIONAL_FILES, hint: HINT };
        download.save(&dir, settings, options, |files| load(files, location).map(drop))?;
    }
    Ok(dir)
}
