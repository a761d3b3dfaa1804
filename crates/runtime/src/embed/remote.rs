//! Embeddings from the endpoint that settings name.

use cuecard_core::{Code, Diagnostic, Digest};
use cuecard_providers::block_on;
use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use serde::Deserialize;

use super::shelf::Shelf;
use crate::options::Options;
use crate::settings::Settings;

/// Requests under way at once.
const AT_ONCE: usize = 4;

/// The model that gives vectors, so that `rank_by` matches by meaning too.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Embeddings {
    /// `provider/model`, where the provider has OpenAI's `/embeddings`.
    pub model: String,
    /// The most texts in one request. Default: 64, or 10 for DashScope, which takes no more.
    pub batch: Option<usize>,
    /// How much of a text's start is embedded. Default: 8,000, which no model of 8,192 tokens refuses.
    pub max_bytes: Option<usize>,
}

impl Embeddings {
    /// The provider's name, and its name for the model.
    pub fn names(&self, settings: &Settings) -> Result<(&str, &str), Diagnostic> {
        let names = self.model.split_once('/');
        names
            .filter(|(provider, _)| settings.providers.api(provider).replay_key().is_none())
            .ok_or_else(|| {
                let message = format!(
                    "`{}` is no embedding model of an OpenAI-compatible provider",
                    self.model
                );
                Diagnostic::error(Code::InvalidModel, message)
                    .hint("write it as openai/text-embedding-3-small")
            })
    }

    /// A vector for each of `texts`. The endpoint is asked only for those that are not on the disk.
    pub fn vectors(
        &self,
        texts: &[&str],
        settings: &Settings,
        options: &Options,
    ) -> Result<Vec<Vec<f32>>, Diagnostic> {
        let (provider, model) = self.names(settings)?;
        let endpoint = settings.providers.endpoint(provider, options)?;
        let shelf = Shelf::new(settings, Digest::of(format!("{endpoint} {model}")));
        let most = self.max_bytes.unwrap_or(8000);
        let texts: Vec<&str> =
            texts.iter().map(|text| &text[..text.floor_char_boundary(most)]).collect();
        let mut vectors: Vec<_> =
            texts.iter().map(|text| shelf.get(text).unwrap_or_default()).collect();
        let lacking: Vec<usize> =
            (0..texts.len()).filter(|&index| vectors[index].is_empty()).collect();
        let usual =
            if settings.providers.api(provider) == cuecard_core::Api::DashScope { 10 } else { 64 };
        let fetch = async |indexes: &[usize]| {
            let batch: Vec<&str> = indexes.iter().map(|&index| texts[index]).collect();
            let made = endpoint.embed(model, &batch).await.map_err(|failure| {
                let error = Diagnostic::from(&failure);
                let hint = match error.code {
                    Code::ContextOverflow => {
                        Some("lower `max_bytes` under `embeddings`".to_owned())
                    }
                    // Their hints suggest a fallback model, which embeddings do not have.
                    Code::ProviderQuota
                    | Code::ProviderRateLimit
                    | Code::ProviderUnavailable
                    | Code::ProviderInterrupted => None,
                    _ => error.hint,
                };
                Diagnostic {
                    message: format!("cannot embed with {}: {}", self.model, error.message),
                    hint,
                    ..error
                }
            })?;
            // Kept at once, so that what was paid for outlasts a later failure.
            batch.iter().zip(&made).for_each(|(text, vector)| shelf.put(text, vector));
            Ok::<_, Diagnostic>(made)
        };
        let batches = stream::iter(lacking.chunks(self.batch.unwrap_or(usual).max(1)));
        let made =
            block_on(options.unless_cancelled(batches.map(fetch).buffered(AT_ONCE).try_concat()));
        shelf.tidy(lacking.iter().map(|&index| texts[index]));
        lacking.iter().zip(made??).for_each(|(&index, vector)| vectors[index] = vector);
        Ok(vectors)
    }
}
