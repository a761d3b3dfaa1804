//! Resolves a provider name, the first part of a model ID, to a base URL and an API key.

use std::fmt;

use cuecard_core::Api;
use indexmap::IndexMap;
use secrecy::SecretString;
use serde::Deserialize;

/// The provider that tokenizers are downloaded from.
pub(crate) const HUB: &str = "hub";

/// A provider that can be used without any settings.
pub(super) struct BuiltInProvider {
    name: &'static str,
    api: Api,
    #[cfg_attr(not(feature = "providers"), expect(dead_code, reason = "nothing connects to it"))]
    pub(super) base_url: &'static str,
    /// The environment variable that overrides the base URL, if there is one.
    url_variable: Option<&'static str>,
    /// The environment variables that may hold the API key, in the order in which the provider's SDK reads them.
    pub(super) key_variables: &'static [&'static str],
}

const fn built_in(
    name: &'static str,
    api: Api,
    base_url: &'static str,
    url_variable: Option<&'static str>,
    key_variables: &'static [&'static str],
) -> BuiltInProvider {
    BuiltInProvider { name, api, base_url, url_variable, key_variables }
}

const BUILT_IN: [BuiltInProvider; 9] = [
    built_in(
        "openai",
        Api::OpenAi,
        "https://api.openai.com/v1",
        Some("OPENAI_BASE_URL"),
        &["OPENAI_API_KEY"],
    ),
    built_in(
        "anthropic",
        Api::Anthropic,
        "https://api.anthropic.com",
        Some("ANTHROPIC_BASE_URL"),
        &["ANTHROPIC_API_KEY"],
    ),
    built_in(
        "gemini",
        Api::Gemini,
        "https://generativelanguage.googleapis.com",
        Some("GOOGLE_GEMINI_BASE_URL"),
        &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
    ),
    built_in("deepseek", Api::Compatible, "https://api.deepseek.com", None, &["DEEPSEEK_API_KEY"]),
    built_in(
        "dashscope",
        Api::DashScope,
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        None,
        &["DASHSCOPE_API_KEY"],
    ),
    built_in("llamacpp", Api::Compatible, "http://127.0.0.1:8080/v1", None, &["LLAMA_API_KEY"]),
    built_in("ollama", Api::Compatible, "http://127.0.0.1:11434/v1", None, &[]),
    built_in("vllm", Api::Compatible, "http://127.0.0.1:8000/v1", None, &["VLLM_API_KEY"]),
    built_in(HUB, Api::Compatible, "https://huggingface.co", Some("HF_ENDPOINT"), &["HF_TOKEN"]),
];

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

pub(super) fn find_built_in(name: &str) -> Option<&'static BuiltInProvider> {
    BUILT_IN.iter().find(|provider| provider.name == name)
}

impl Providers {
    /// Returns the API protocol of the provider `name`.
    pub(crate) fn api(&self, name: &str) -> Api {
        let configured = self.0.get(name).and_then(|provider| provider.api);
        configured.or(find_built_in(name).map(|built_in| built_in.api)).unwrap_or_default()
    }

    /// Whether the settings or the environment mention the provider, which shows that the user intends to use it.
    pub fn is_configured(&self, name: &str) -> bool {
        let has_key = || {
            find_built_in(name).is_some_and(|built_in| {
                built_in.key_variables.iter().any(|key| env_var(key).is_some())
            })
        };
        name != HUB && (self.0.contains_key(name) || self.custom_url(name).is_some() || has_key())
    }

    /// Returns the base URL from the environment or the settings, which overrides the built-in one.
    pub(super) fn custom_url(&self, name: &str) -> Option<String> {
        find_built_in(name)
            .and_then(|built_in| env_var(built_in.url_variable?))
            .or_else(|| self.0.get(name)?.base_url.clone())
    }
}
