//! Decides whether the `model` of a request names a published prompt or a provider's model.

use cuecard_api::unconfigured_provider;
use cuecard_core::ModelInfo;
use cuecard_registry::Registry;
use cuecard_runtime::{Result, Settings, is_path};

use crate::client::ClientApi;

/// The context window that is assumed for a model without metadata. It only sizes the output limit that Anthropic
/// requires, and never causes a request to be trimmed.
const ASSUMED_WINDOW: usize = 128_000;

/// What a request is for.
pub(crate) enum Target {
    /// The prompt that the name refers to, which may not exist.
    Prompt,
    /// A model of a configured provider.
    Model(Box<Model>),
}

/// A provider's model.
pub(crate) struct Model {
    pub(crate) info: ModelInfo,
    /// Whether the catalogue or the settings describe the model. If not, its limits in `info` are assumptions.
    pub(crate) is_described: bool,
}

impl Model {
    fn assumed(settings: &Settings, id: &str) -> Self {
        Self { info: settings.models.assume(id, ASSUMED_WINDOW), is_described: false }
    }

    /// Returns the model that `name` refers to, if its provider can be told from the name.
    fn named(settings: &Settings, name: &str) -> Option<Self> {
        if let Some(info) = settings.models.find_described(name) {
            return Some(Self { info, is_described: true });
        }
        let (provider, _) = name.split_once('/')?;
        settings.providers.contains(provider).then(|| Self::assumed(settings, name))
    }

    fn configured(self, settings: &Settings) -> Result<Self> {
        if settings.providers.is_configured(self.info.provider()) {
            Ok(self)
        } else {
            Err(unconfigured_provider(self.info.provider()).into())
        }
    }
}

/// Resolves `name` for a chat request. A name that is not known goes to `default_vendor`, if that is configured.
pub(crate) fn resolve(
    registry: &Registry,
    name: &str,
    default_vendor: Option<&str>,
) -> Result<Target> {
    let settings = registry.runtime().settings();
    let has_slash = name.contains('/');
    // If the store is unavailable, a known model is still served.
    let is_served =
        || registry.servable().is_ok_and(|references| references.iter().any(|known| known == name));
    if !has_slash && is_served() {
        return Ok(Target::Prompt);
    }
    if let Some(model) = Model::named(settings, name) {
        return Ok(Target::Model(model.configured(settings)?.into()));
    }
    // Vertex AI writes a model's version after an `@`, as cuecard does for a prompt.
    let is_reference =
        name.split_once('@').is_some_and(|(base, _)| settings.models.find(base).is_none());
    let is_prompt = is_path(name)
        || (!has_slash
            && (is_reference || registry.has_prompt(name.split('@').next().unwrap_or(name))?));
    match default_vendor.filter(|vendor| settings.providers.is_configured(vendor)) {
        _ if is_prompt => Ok(Target::Prompt),
        Some(vendor) => {
            Ok(Target::Model(Model::assumed(settings, &format!("{vendor}/{name}")).into()))
        }
        None if has_slash => {
            Err(unconfigured_provider(name.split('/').next().unwrap_or_default()).into())
        }
        None => Ok(Target::Prompt),
    }
}

/// Resolves the `name` of an embedding model.
pub(crate) fn resolve_embedding(settings: &Settings, name: &str) -> Result<Model> {
    let model = match settings.models.find_embedding(name) {
        Some((id, price)) => {
            let mut model = Model::assumed(settings, &id);
            model.info.price = Some(price);
            model
        }
        None => Model::named(settings, name).unwrap_or_else(|| {
            Model::assumed(settings, &format!("{}/{name}", ClientApi::Embeddings.vendor()))
        }),
    };
    model.configured(settings)
}
