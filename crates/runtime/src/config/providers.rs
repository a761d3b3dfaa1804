//! Resolves a provider name, the first part of a model ID, to a base URL and an API key.

use std::fmt;

use cuecard_core::Api;
use indexmap::IndexMap;
use secrecy::SecretString;
use serde::Deserialize;

use super::presets::{HUB, PRESETS, Preset, ollama_url};

/// The variables that may hold the ID of a Google Cloud project.
pub(super) const PROJECT_VARIABLES: [&str; 2] =
    ["ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"];

/// A provider's entry in settings. Unset fields come from the built-in provider of the same name, if there is one.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    /// The API protocol that the provider speaks. Default: [`Api::Compatible`].
    pub api: Option<Api>,
    /// The base URL, such as `http://127.0.0.1:8080/v1`.
    pub base_url: Option<String>,
    /// The environment variable that holds the API key.
    pub api_key_env: Option<String>,
    /// The API key itself. It can be set only in code, so that no settings file contains a key.
    #[serde(skip)]
    pub api_key: Option<SecretString>,
    /// The region, for `vertex` and `bedrock`.
    pub region: Option<String>,
    /// The ID of the Google Cloud project, for `vertex`.
    pub project: Option<String>,
    /// The dated API version, for `azure`. Default: the `v1` API.
    pub api_version: Option<String>,
    /// Extra headers for every request. `$NAME` or `${NAME}` in a value expands to an environment variable.
    pub headers: IndexMap<String, String>,
    /// How many seconds to wait for a response, or for the next chunk of a stream. Default: 600.
    pub timeout: Option<f64>,
    /// How many times a failed request is retried. Default: the same as in the provider's SDK.
    pub retries: Option<u32>,
    /// Whether to treat a reported token usage far below the request's size as silent truncation by the server.
    /// Default: true, except for hosted providers at their default URLs.
    pub detect_cuts: Option<bool>,
}

/// Omits the URL and the headers, which may contain credentials.
impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider").field("api", &self.api).finish_non_exhaustive()
    }
}

/// A project's providers by name. They override the built-in ones.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Providers(pub(crate) IndexMap<String, Provider>);

/// Returns the value of an environment variable, unless it is unset or blank.
pub(super) fn env_var(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

impl Providers {
    /// Returns the API through which the provider `name` serves `model`.
    pub(crate) fn api(&self, name: &str, model: &str) -> Api {
        if let Some(api) = self.0.get(name).and_then(|provider| provider.api) {
            return api;
        }
        match name {
            "vertex" if self.uses_platform_paths(name) && !model.starts_with("claude") => {
                Api::Gemini
            }
            "vertex" | "bedrock" if self.uses_platform_paths(name) => Api::Anthropic,
            _ => Preset::named(name).api,
        }
    }

    /// Returns whether requests to the cloud platform `name` use its own paths. They do not if settings choose one of
    /// its OpenAI-compatible endpoints, by a base URL with a path or by the `api`.
    pub(super) fn uses_platform_paths(&self, name: &str) -> bool {
        let has_path = |url: String| {
            // Anthropic's SDK for Vertex AI includes the version in its base URL.
            let own_suffix = if name == "vertex" { "/v1" } else { "/openai" };
            url.trim_end_matches('/').trim_end_matches(own_suffix).matches('/').count() > 2
        };
        let has_other_api =
            self.0.get(name).is_some_and(|provider| provider.api == Some(Api::Compatible));
        !has_other_api && !self.custom_url(name).is_some_and(has_path)
    }

    /// Returns whether `name` is a built-in provider or one in settings.
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name) || PRESETS.iter().any(|preset| preset.name == name)
    }

    /// Whether the settings or the environment mention the provider, which shows that the user intends to use it.
    pub fn is_configured(&self, name: &str) -> bool {
        let preset = Preset::named(name);
        let project_variables = if name == "vertex" { &PROJECT_VARIABLES[..] } else { &[] };
        let mut variables =
            preset.key_variables.iter().chain(&preset.token_variable).chain(project_variables);
        name != HUB
            && (self.0.contains_key(name)
                || variables.any(|variable| env_var(variable).is_some())
                || self.custom_url(name).is_some()
                || self.is_gemini_on_vertex(name))
    }

    /// Returns whether `name` is `gemini`, and the environment tells Google's SDK to reach it through Vertex AI.
    pub(super) fn is_gemini_on_vertex(&self, name: &str) -> bool {
        let is_on = |variable| {
            env_var(variable).is_some_and(|value| matches!(&*value.to_lowercase(), "true" | "1"))
        };
        name == "gemini"
            && ["GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_ENTERPRISE"].into_iter().any(is_on)
            && self.custom_url(name).is_none()
    }

    /// Returns the base URL from the environment or the settings, which overrides the built-in one.
    pub(super) fn custom_url(&self, name: &str) -> Option<String> {
        let preset = Preset::named(name);
        let from_default_variable = || {
            let url = env_var(preset.default_url_variable?)?;
            Some(if name == "ollama" { ollama_url(&url) } else { url })
        };
        (preset.url_variable.and_then(env_var))
            .or_else(|| self.0.get(name)?.base_url.clone())
            .or_else(from_default_variable)
    }
}
