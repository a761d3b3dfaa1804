//! Fetches embeddings from the provider that the settings name.

use cuecard_core::{Api, Code, Diagnostic, Digest};
use cuecard_providers::{ProviderError, block_on};
use futures_util::{StreamExt as _, TryStreamExt as _, stream};

use super::disk_cache::VectorCache;
use crate::config::{Embeddings, Options, Settings};

const MAX_CONCURRENT_REQUESTS: usize = 4;
/// The default for [`Embeddings::max_bytes`].
const DEFAULT_MAX_BYTES: usize = 8000;
/// The default for [`Embeddings::batch`].
const DEFAULT_BATCH_SIZE: usize = 64;
/// The most texts that DashScope accepts in one request.
const DASHSCOPE_BATCH_SIZE: usize = 10;

/// Returns one vector for each of `texts`. Only texts that are not in the disk cache are sent to the provider.
pub(super) fn embed(
    config: &Embeddings,
    texts: &[&str],
    settings: &Settings,
    options: &Options,
) -> Result<Vec<Vec<f32>>, Diagnostic> {
    let (provider, model) = config.provider_and_model(&settings.providers)?;
    let api = settings.providers.api(provider, model);
    let endpoint = settings.providers.endpoint(provider, api, options)?;
    let cache =
        VectorCache::new(settings, Digest::of(format!("{} {model}", endpoint.fingerprint())));
    let max_bytes = config.max_bytes.unwrap_or(DEFAULT_MAX_BYTES);
    let texts: Vec<&str> =
        texts.iter().map(|text| &text[..text.floor_char_boundary(max_bytes)]).collect();
    let mut vectors: Vec<_> =
        texts.iter().map(|text| cache.get(text).unwrap_or_default()).collect();
    let missing: Vec<usize> = (0..texts.len()).filter(|&index| vectors[index].is_empty()).collect();
    let default_batch =
        if api == Api::DashScope { DASHSCOPE_BATCH_SIZE } else { DEFAULT_BATCH_SIZE };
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
    let batch_size = config.batch.unwrap_or(default_batch).max(1);
    let batches = stream::iter(missing.chunks(batch_size));
    let fetch_all = batches.map(fetch).buffered(MAX_CONCURRENT_REQUESTS).try_concat();
    let outcome = block_on(options.unless_cancelled(fetch_all));
    // Evict even after a failure, because earlier batches have been cached.
    cache.evict(missing.iter().map(|&index| texts[index]));
    let fetched = outcome??;
    for (&index, vector) in missing.iter().zip(fetched) {
        vectors[index] = vector;
    }
    Ok(vectors)
}

/// Converts the provider's error into a diagnostic whose hint applies to embeddings.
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
