//! Resolves a provider name, the first part of a model ID, to a base URL and an API key.

use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use cuecard_core::{Api, Code, Diagnostic};
use cuecard_providers::{Endpoint, SecretString};
use indexmap::IndexMap;
use regex::Regex;
use serde::Deserialize;

use super::options::Options;

/// The provider that tokenizers are downloaded from.
pub(crate) const HUB: &str = "hub";

struct BuiltIn {
    name: &'static str,
    api: Api,
    base_url: &'static str,
    /// The environment variable that overrides the base URL, if there is one.
    url_variable: Option<&'static str>,
    /// The environment variables that may hold the API key, in the order in which the provider's SDK reads them.
    key_variables: &'static [&'static str],
}

const fn built_in(
    name: &'static str,
    api: Api,
    base_url: &'static str,
    url_variable: Option<&'static str>,
    key_variables: &'static [&'static str],
) -> BuiltIn {
    BuiltIn { name, api, base_url, url_variable, key_variables }
}

const BUILT_IN: [BuiltIn; 9] = [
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

fn env_var(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn find_built_in(name: &str) -> Option<&'static BuiltIn> {
    BUILT_IN.iter().find(|provider| provider.name == name)
}

impl Providers {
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

    /// Whether to check this provider's reported usage for silent truncation of the prompt.
    pub(crate) fn detects_truncation(&self, name: &str) -> bool {
        // Hosted providers reject a request that is too long, so there is no need to infer it from usage.
        let is_hosted = || {
            find_built_in(name).is_some_and(|built_in| built_in.base_url.starts_with("https:"))
                && self.custom_url(name).is_none()
        };
        self.0.get(name).and_then(|provider| provider.detect_cuts).unwrap_or_else(|| !is_hosted())
    }

    /// Returns the base URL from the environment or the settings, which overrides the built-in one.
    fn custom_url(&self, name: &str) -> Option<String> {
        find_built_in(name)
            .and_then(|built_in| env_var(built_in.url_variable?))
            .or_else(|| self.0.get(name)?.base_url.clone())
    }

    /// Builds the endpoint of the provider `name` from the settings and the current environment.
    pub fn endpoint(&self, name: &str, options: &Options) -> Result<Endpoint, Diagnostic> {
        let built_in = find_built_in(name);
        let unset = Provider::default();
        let provider = self.0.get(name).unwrap_or(&unset);
        let custom_url = self.custom_url(name);
        let Some(base_url) = custom_url.as_deref().or(built_in.map(|built_in| built_in.base_url))
        else {
            let message = format!("the provider `{name}` has no address");
            return Err(Diagnostic::error(Code::ProviderSettings, message).hint(format!(
                "give it one in cuecard.yaml:\nproviders:\n  {name}: {{base_url: \"http://127.0.0.1:8080/v1\"}}"
            )));
        };
        let mut endpoint = Endpoint::new(name, self.api(name), base_url)?;
        // A self-hosted server and the Hugging Face hub often need no key.
        let needs_key = custom_url.is_none() && base_url.starts_with("https:") && name != HUB;
        let key_variables = built_in.map_or(&[][..], |built_in| built_in.key_variables);
        if let Some(key) = provider.key(name, key_variables, needs_key)? {
            endpoint = endpoint.key(&key)?;
        }
        for (header, value) in &provider.headers {
            endpoint = endpoint.header(header, &expand_header(name, header, value)?.into())?;
        }
        if let Some(seconds) = provider.timeout {
            match Duration::try_from_secs_f64(seconds) {
                Ok(timeout) if !timeout.is_zero() => endpoint.timeout = timeout,
                _ => {
                    let message =
                        format!("the `timeout` of `{name}` is not a number of seconds above 0");
                    return Err(Diagnostic::error(Code::ProviderSettings, message));
                }
            }
        }
        endpoint.timeout = options.timeout.unwrap_or(endpoint.timeout);
        endpoint.retries = options.retries.or(provider.retries);
        Ok(endpoint)
    }
}

impl Provider {
    /// Finds the API key: in `api_key`, else in the variable `api_key_env`, else in one of `default_variables`.
    fn key(
        &self,
        name: &str,
        default_variables: &[&str],
        is_required: bool,
    ) -> Result<Option<SecretString>, Diagnostic> {
        if self.api_key.is_some() {
            return Ok(self.api_key.clone());
        }
        if let Some(variable) = &self.api_key_env {
            return Ok(Some(require_env_var(name, variable.trim_matches(['$', '{', '}']))?.into()));
        }
        if let Some(key) = default_variables.iter().find_map(|variable| env_var(variable)) {
            return Ok(Some(key.into()));
        }
        if is_required && let Some(variable) = default_variables.last() {
            return Ok(Some(require_env_var(name, variable)?.into()));
        }
        Ok(None)
    }
}

/// Expands the environment variables in the `value` of a provider's `header`.
fn expand_header(provider: &str, header: &str, value: &str) -> Result<String, Diagnostic> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$\{([A-Za-z0-9_]+)\}|\$([A-Z_][A-Z0-9_]*)").expect("the pattern is valid")
    });
    let mut expanded = String::new();
    let mut copied = 0;
    for found in VARIABLE.captures_iter(value) {
        let range = found.get_match().range();
        let (_, [name]) = found.extract();
        let unset = |error| Diagnostic {
            message: format!(
                "the header `{header}` of `{provider}` names a variable that is not set"
            ),
            ..error
        };
        expanded.extend([
            &value[copied..range.start],
            &require_env_var(provider, name).map_err(unset)?,
        ]);
        copied = range.end;
    }
    Ok(expanded + &value[copied..])
}

/// Returns the value of an environment variable that `provider` requires.
fn require_env_var(provider: &str, variable: &str) -> Result<String, Diagnostic> {
    env_var(variable).ok_or_else(|| {
        let missing =
            Diagnostic::error(Code::ProviderKey, format!("there is no key for `{provider}`"));
        // Text that does not look like a variable name may be the key itself, so it is not echoed.
        if variable.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_') {
            missing.hint(format!("set the environment variable {variable}"))
        } else {
            missing.hint(
                "its settings must name an environment variable that is set, and not hold the key",
            )
        }
    })
}
