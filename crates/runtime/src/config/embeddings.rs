//! The two sources of embeddings: a provider's endpoint, or the caller's implementation of [`Embedder`].

use cuecard_core::conversation::Protocol;
use cuecard_core::{Code, Diagnostic};
use serde::Deserialize;

use super::providers::Providers;

/// Turns texts into embedding vectors. An embedder in the call's options overrides the [`Embeddings`] in settings.
pub trait Embedder: Send + Sync {
    /// Identifies the embedding model. Vectors are cached under this ID and the hash of their text.
    fn id(&self) -> &str;

    /// Returns one vector for each of `texts`, in order.
    fn embed(
        &self,
        texts: &[&str],
    ) -> Result<Vec<Vec<f32>>, Box<dyn std::error::Error + Send + Sync>>;
}

/// The embedding model that lets `rank_by` match by semantic similarity as well as by keywords.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Embeddings {
    /// The model as `provider/model`. The provider must have an OpenAI-compatible `/embeddings` endpoint.
    pub model: String,
    /// The maximum number of texts in one request. Default: 64, or 10 for DashScope, which is its limit.
    pub batch: Option<usize>,
    /// How many bytes from the start of each text are embedded. Default: 8,000, which always fits a model with
    /// a limit of 8,192 tokens.
    pub max_bytes: Option<usize>,
}

impl Embeddings {
    /// Splits `model` into the provider's name and the model's name.
    pub(crate) fn provider_and_model(
        &self,
        providers: &Providers,
    ) -> Result<(&str, &str), Diagnostic> {
        if let Some((provider, model)) = self.model.split_once('/')
            && matches!(
                providers.api(provider, model).protocol(),
                Protocol::Chat | Protocol::Responses
            )
        {
            return Ok((provider, model));
        }
        let message =
            format!("`{}` is not an embedding model of an OpenAI-compatible provider", self.model);
        Err(Diagnostic::error(Code::InvalidModel, message)
            .hint("write it as openai/text-embedding-3-small"))
    }
}
