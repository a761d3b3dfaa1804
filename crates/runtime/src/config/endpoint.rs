//! Builds the endpoint of a provider from its settings and the environment.

use std::sync::LazyLock;
use std::time::Duration;

use cuecard_core::{Code, Diagnostic};
use cuecard_providers::Endpoint;
use regex::Regex;
use secrecy::SecretString;

use super::options::Options;
use super::providers::{HUB, Provider, Providers, env_var, find_built_in};

impl Providers {
    /// Whether to check this provider's reported usage for silent truncation of the prompt.
    pub(crate) fn detects_truncation(&self, name: &str) -> bool {
        // Hosted providers reject a request that is too long, so there is no need to infer it from usage.
        let is_hosted = || {
            find_built_in(name).is_some_and(|built_in| built_in.base_url.starts_with("https:"))
                && self.custom_url(name).is_none()
        };
        self.0.get(name).and_then(|provider| provider.detect_cuts).unwrap_or_else(|| !is_hosted())
    }

    /// Builds the endpoint of the provider `name` from the settings and the current environment.
    pub fn endpoint(&self, name: &str, options: &Options) -> Result<Endpoint, Diagnostic> {
        let built_in = find_built_in(name);
        let default_provider = Provider::default();
        let provider = self.0.get(name).unwrap_or(&default_provider);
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
        if let Some(key) = provider.find_api_key(name, key_variables, needs_key)? {
            endpoint = endpoint.with_api_key(&key)?;
        }
        for (header, value) in &provider.headers {
            endpoint = endpoint.with_header(header, &expand_header(name, header, value)?.into())?;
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
    fn find_api_key(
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
