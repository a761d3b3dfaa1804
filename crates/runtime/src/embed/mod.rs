//! Computes and caches embeddings, for ranking by semantic similarity. It also loads the guard's classifier, which runs
//! on the same encoder as a local embedding model.

#[cfg(feature = "local-embeddings")]
mod classifier;
#[cfg(feature = "local-embeddings")]
mod local;
#[cfg(feature = "local-embeddings")]
mod model_files;
#[cfg(feature = "providers")]
mod remote;
#[cfg(feature = "providers")]
mod vector_cache;

use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Digest};
use indexmap::IndexSet;

#[cfg(feature = "local-embeddings")]
pub(crate) use self::classifier::classifier;
use crate::cache::{Cache, CacheKey, CacheValue};
use crate::config::{Options, Settings};

/// Fails, because this build cannot run a classifier.
#[cfg(not(feature = "local-embeddings"))]
pub(crate) fn classifier(
    name: &str,
    settings: &Settings,
    _: &Options,
    _: &Cache,
) -> Result<Arc<dyn cuecard_guard::InjectionClassifier>, Diagnostic> {
    settings.classifier_location(name)?;
    Err(Diagnostic::error(Code::InvalidModel, "this build cannot run a classifier")
        .hint("turn on the Cargo feature `local-embeddings`"))
}

/// Returns one embedding for each of `texts`, or an empty list if no embedding model is configured.
pub(crate) fn embed(
    texts: &[String],
    settings: &Settings,
    options: &Options,
    cache: &Cache,
) -> Result<Vec<Arc<[f32]>>, Diagnostic> {
    match (&options.embedder, &settings.embeddings) {
        (Some(embedder), _) => embed_cached(cache, embedder.id(), texts, |missing| {
            embedder
                .embed(missing)
                .map_err(|error| embedding_error(embedder.id(), &error.to_string()))
        }),
        #[cfg(feature = "local-embeddings")]
        (None, Some(config)) if let Some(location) = &config.location => {
            local::embed(config, location, texts, settings, options, cache)
        }
        #[cfg(not(feature = "local-embeddings"))]
        (None, Some(config)) if config.location.is_some() => Err(Diagnostic::error(
            Code::InvalidModel,
            "this build cannot run a local embedding model",
        )
        .hint("turn on the Cargo feature `local-embeddings`")),
        #[cfg(feature = "providers")]
        (None, Some(config)) => embed_cached(cache, &config.model, texts, |missing| {
            options.check_access(|access| access.check_may_call())?;
            remote::embed(config, missing, settings, options)
        }),
        #[cfg(not(feature = "providers"))]
        (None, Some(config)) => {
            Err(crate::config::needs_providers_feature(&format!("embedding with {}", config.model)))
        }
        (None, None) => Ok(Vec::new()),
    }
}

/// Looks up `texts` in `cache`, and passes the distinct missing ones to `embed` in a single call.
fn embed_cached(
    cache: &Cache,
    id: &str,
    texts: &[String],
    embed: impl FnOnce(&[&str]) -> Result<Vec<Vec<f32>>, Diagnostic>,
) -> Result<Vec<Arc<[f32]>>, Diagnostic> {
    let embedder: Arc<str> = id.into();
    let key = |text: &str| CacheKey::Vector {
        embedder: embedder.clone(),
        text_version: Digest::of(text),
    };
    let mut missing = IndexSet::new();
    // Each lookup gives the cached vector, or the text's index in `missing`.
    let mut lookup = |text| match cache.get(&key(text)) {
        Some(CacheValue::Vector(vector)) => Ok(vector),
        _ => Err(missing.insert_full(text).0),
    };
    let lookups: Vec<Result<Arc<[f32]>, usize>> =
        texts.iter().map(|text| lookup(text.as_str())).collect();
    let missing: Vec<_> = missing.into_iter().collect();
    let computed = if missing.is_empty() { Vec::new() } else { embed(&missing)? };
    if computed.len() != missing.len() {
        let cause = format!("it returned {} vectors for {} texts", computed.len(), missing.len());
        return Err(embedding_error(id, &cause));
    }
    let computed: Vec<Arc<[f32]>> = computed.into_iter().map(Arc::from).collect();
    for (text, vector) in missing.iter().zip(&computed) {
        cache.put(key(text), CacheValue::Vector(vector.clone()));
    }
    Ok(lookups
        .into_iter()
        .map(|lookup| lookup.unwrap_or_else(|index| computed[index].clone()))
        .collect())
}

fn embedding_error(id: &str, cause: &str) -> Diagnostic {
    Diagnostic::error(Code::Io, format!("cannot embed with {id}: {cause}"))
}
