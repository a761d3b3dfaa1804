//! Fetches embeddings from the provider that the settings name.

use cuecard_core::{Api, Code, Diagnostic, Usage};
use cuecard_providers::{ProviderError, block_on};
use futures_util::{StreamExt as _, TryStreamExt as _, stream};

use super::vector_cache::VectorCache;
use crate::config::{Embeddings, Options, Settings};

const MAX_CONCURRENT_REQUESTS: usize = 4;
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
    let cache = VectorCache::new(settings, &format!("{} {model}", endpoint.fingerprint()));
    let default_batch =
        if api == Api::DashScope { DASHSCOPE_BATCH_SIZE } else { DEFAULT_BATCH_SIZE };
    let price = match settings.models.find_embedding(&config.model) {
        Some((_, price)) => Some(price),
        None => settings.models.get(&config.model).ok().and_then(|model| model.price),
    };
    let fetch = async |batch: &[&str]| {
        let (fetched, tokens) = endpoint
            .embed(model, batch)
            .await
            .map_err(|failure| provider_error(&config.model, &failure))?;
        let usage = tokens.map(|prompt_tokens| Usage { prompt_tokens, ..Usage::default() });
        options.charge(usage.zip(price.as_ref()).map(|(usage, price)| usage.cost(price)));
        cache.put(batch, &fetched);
        Ok::<_, Diagnostic>(fetched)
    };
    cache.get_or_embed(config, texts, |missing| {
        let batches = stream::iter(missing.chunks(config.batch.unwrap_or(default_batch).max(1)));
        block_on(
            options.unless_cancelled(
                batches.map(fetch).buffered(MAX_CONCURRENT_REQUESTS).try_concat(),
            ),
        )?
    })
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
