//! The sources of embeddings: a provider's endpoint, a local model, or the caller's implementation of [`Embedder`].

use std::path::Path;

use cuecard_core::conversation::Protocol;
use cuecard_core::{Code, Diagnostic};
use serde::Deserialize;

use super::model_location::ModelLocation;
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
    #[serde(default)]
    pub model: String,
    /// A sentence-transformers model to run in this process instead: a repository on Hugging Face, or a directory.
    local: Option<String>,
    #[serde(skip)]
    pub(crate) location: Option<ModelLocation>,
    /// The maximum number of texts in one request. Default: 64, or 10 for DashScope, which is its limit.
    pub batch: Option<usize>,
    /// How many bytes from the start of each text are embedded. Default: 8,000, which always fits a model with
    /// a limit of 8,192 tokens.
    pub max_bytes: Option<usize>,
}

impl Embeddings {
    /// Checks the settings, and resolves `local`. A relative path starts at `dir`.
    pub(super) fn resolve(&mut self, providers: &Providers, dir: &Path) -> Result<(), Diagnostic> {
        let invalid = |message: String| {
            Diagnostic::error(Code::InvalidModel, message)
                .hint("write `model: openai/text-embedding-3-small`, `local: sentence-transformers/all-MiniLM-L6-v2` or `local: ./directory`")
        };
        match (&self.local, self.model.is_empty()) {
            (None, false) => self.provider_and_model(providers).map(drop),
            (Some(name), true) => {
                let unknown = || {
                    invalid(format!("`{name}` is neither a directory nor a model on Hugging Face"))
                };
                self.location = Some(ModelLocation::resolve(name, dir).ok_or_else(unknown)?);
                Ok(())
            }
            _ => Err(invalid("`embeddings` needs exactly one of `model` and `local`".to_owned())),
        }
    }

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
