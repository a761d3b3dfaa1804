//! Builds the endpoint of a provider from its settings and the environment.

use std::sync::LazyLock;
use std::time::Duration;

use cuecard_core::{Api, Code, Diagnostic};
use cuecard_providers::Endpoint;
use regex::Regex;
use secrecy::SecretString;

use super::options::Options;
use super::platform::{Platform, vertex_url};
use super::presets::{HUB, Preset};
use super::providers::{Provider, Providers, env_var};

impl Providers {
    /// Whether to check this provider's reported usage for silent truncation of the prompt.
    pub(crate) fn detects_truncation(&self, name: &str) -> bool {
        // Hosted providers reject a request that is too long, so there is no need to infer it from usage.
        let is_hosted = || {
            let is_local = Preset::named(name).base_url.is_some_and(|url| url.starts_with("http:"));
            name == "azure" || (!is_local && self.custom_url(name).is_none())
        };
        self.0.get(name).and_then(|provider| provider.detect_cuts).unwrap_or_else(|| !is_hosted())
    }

    /// Builds the endpoint for `api` of the provider `name`, from the settings and the current environment.
    pub fn endpoint(
        &self,
        name: &str,
        api: Api,
        options: &Options,
    ) -> Result<Endpoint, Diagnostic> {
        let name = if self.is_gemini_on_vertex(name) { "vertex" } else { name };
        let preset = Preset::named(name);
        let default_provider = Provider::default();
        let provider = self.0.get(name).unwrap_or(&default_provider);
        let platform =
            if self.uses_platform_paths(name) { Platform::new(name, api, provider)? } else { None };
        let custom_url = match &platform {
            Some(_) if name == "vertex" => vertex_url(provider, api),
            _ => self.custom_url(name),
        };
        let default_url =
            platform.as_ref().map_or(preset.base_url, |platform| platform.base_url.as_deref());
        let Some(base_url) = custom_url.as_deref().or(default_url) else {
            let message = format!("the provider `{name}` has no address");
            let variable =
                preset.default_url_variable.map(|variable| format!("set {variable}, or "));
            return Err(Diagnostic::error(Code::ProviderSettings, message).hint(format!(
                "{}give it one in cuecard.yaml:\nproviders:\n  {name}: {{base_url: \"http://127.0.0.1:8080/v1\"}}",
                variable.unwrap_or_default()
            )));
        };
        let mut endpoint = Endpoint::new(name, api, base_url)?;
        endpoint.host = platform.as_ref().map(|platform| platform.host.clone()).unwrap_or_default();
        endpoint = provider.add_headers(endpoint, name, preset)?;
        if !endpoint.has_key() {
            // A self-hosted server and the Hugging Face hub often need no key.
            let needs_key = custom_url.is_none() && base_url.starts_with("https:") && name != HUB;
            match (platform, preset.key_variables.last()) {
                (Some(platform), _) => {
                    endpoint.cloud = Some(platform.into_credentials(name, preset)?);
                }
                (None, Some(variable)) if needs_key => drop(require_env_var(name, variable)?),
                _ => {}
            }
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
    /// Adds the credentials and other headers of the provider `name`. Settings take precedence over the environment.
    fn add_headers(
        &self,
        mut endpoint: Endpoint,
        name: &str,
        preset: &Preset,
    ) -> Result<Endpoint, Diagnostic> {
        let configured_key = match (&self.api_key, &self.api_key_env) {
            (None, Some(variable)) => {
                Some(require_env_var(name, variable.trim_matches(['$', '{', '}']))?.into())
            }
            (key, _) => key.clone(),
        };
        let mut headers: Vec<(&str, String)> = Vec::new();
        if configured_key.is_none()
            && let Some(token) = preset.token_variable.and_then(env_var)
        {
            headers.push(("authorization", format!("Bearer {}", token.trim())));
        }
        let default_key =
            || preset.key_variables.iter().copied().find_map(env_var).map(SecretString::from);
        if let Some(key) = configured_key.or_else(default_key) {
            endpoint = endpoint.with_api_key(&key)?;
        }
        for &(header, variable) in preset.header_variables {
            headers.extend(env_var(variable).map(|value| (header, value)));
        }
        let custom_headers = preset.custom_headers_variable.and_then(env_var).unwrap_or_default();
        for (header, value) in custom_headers.lines().filter_map(|line| line.split_once(':')) {
            headers.push((header.trim(), value.to_owned()));
        }
        for (header, value) in &self.headers {
            headers.push((header, expand_header(name, header, value)?));
        }
        headers.into_iter().try_fold(endpoint, |endpoint, (header, value)| {
            endpoint.with_header(header, &value.into())
        })
    }
}

/// Expands the environment variables in the `value` of a provider's `header`.
fn expand_header(provider: &str, header: &str, value: &str) -> Result<String, Diagnostic> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$\{([A-Za-z0-9_]+)\}|\$([A-Z_][A-Z0-9_]*)").expect("the pattern is valid")
    });
    let mut expanded = String::new();
    let mut copied_bytes = 0;
    for reference in VARIABLE.captures_iter(value) {
        let range = reference.get_match().range();
        let (_, [name]) = reference.extract();
        let unset_error = |error| Diagnostic {
            message: format!(
                "the header `{header}` of `{provider}` names a variable that is not set"
            ),
            ..error
        };
        expanded += &value[copied_bytes..range.start];
        expanded += &require_env_var(provider, name).map_err(unset_error)?;
        copied_bytes = range.end;
    }
    Ok(expanded + &value[copied_bytes..])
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
