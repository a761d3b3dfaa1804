//! Fetches embeddings from the provider that the settings name.

use cuecard_core::{Api, Code, Diagnostic, Digest};
use cuecard_providers::{ProviderError, block_on};
use futures_util::{StreamExt as _, TryStreamExt as _, stream};

use super::disk_cache::VectorCache;
use crate::config::{Embeddings, Options, Settings};

const MAX_CONCURRENT_REQUESTS: usize = 4;

/// Returns one vector for each of `texts`. Only texts that are not in the disk cache are sent to the provider.
pub(super) fn embed(
    config: &Embeddings,
    texts: &[&str],
    settings: &Settings,
    options: &Options,
) -> Result<Vec<Vec<f32>>, Diagnostic> {
    let (provider, model) = config.provider_and_model(&settings.providers)?;
    let endpoint = settings.providers.endpoint(provider, options)?;
    let cache = VectorCache::new(settings, Digest::of(format!("{endpoint} {model}")));
    let max_bytes = config.max_bytes.unwrap_or(8000);
    let texts: Vec<&str> =
        texts.iter().map(|text| &text[..text.floor_char_boundary(max_bytes)]).collect();
    let mut vectors: Vec<_> =
        texts.iter().map(|text| cache.get(text).unwrap_or_default()).collect();
    let missing: Vec<usize> = (0..texts.len()).filter(|&index| vectors[index].is_empty()).collect();
    let default_batch = if settings.providers.api(provider) == Api::DashScope { 10 } else { 64 };
    let fetch = async |indexes: &[usize]| {
        let batch: Vec<&str> = indexes.iter().map(|&index| texts[index]).collect();
        let fetched = endpoint
            .embed(model, &batch)
            .await
            .map_err(|failure| provider_error(&config.model, &failure))?;
        // Cache each batch immediately, so that a later failure does not waste what was paid for.
        for (text, vector) in batch.iter().zip(&fetched) {
            cache.put(text, vector);
        }
        Ok::<_, Diagnostic>(fetched)
    };
    let batches = stream::iter(missing.chunks(config.batch.unwrap_or(default_batch).max(1)));
    let fetched = block_on(
        options.unless_cancelled(batches.map(fetch).buffered(MAX_CONCURRENT_REQUESTS).try_concat()),
    );
    cache.evict(missing.iter().map(|&index| texts[index]));
    for (&index, vector) in missing.iter().zip(fetched??) {
        vectors[index] = vector;
    }
    Ok(vectors)
}

fn provider_error(model: &str, failure: &ProviderError) -> Diagnostic {
    let error = Diagnostic::from(failure);
    let hint = match error.code {
        Code::ContextOverflow => Some("lower `max_bytes` under `embeddings`".to_owned()),
        // Their hints suggest a fallback model, which embeddings do not have.
        Code::ProviderQuota
        | Code::ProviderRateLimit
        | Code::ProviderUnavailable
        | Code::ProviderInterrupted => None,
        _ => error.hint,
    };
    Diagnostic { message: format!("cannot embed with {model}: {}", error.message), hint, ..error }
}
