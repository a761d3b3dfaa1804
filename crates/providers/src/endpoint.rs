//! A provider's base URL, and the headers and credentials sent with every request.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use cuecard_core::{Api, Code, Diagnostic};
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use secrecy::{ExposeSecret as _, SecretString};

/// The default timeout, which matches the official SDKs.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

/// The API version that Anthropic's documentation describes. A header in settings overrides it.
const ANTHROPIC_VERSION: &str = "2023-06-01";

/// A provider's address and credentials. Its `Debug` output shows neither keys nor headers.
#[derive(Clone)]
#[must_use]
pub struct Endpoint {
    name: String,
    pub(crate) api: Api,
    base_url: Url,
    pub(crate) headers: HeaderMap,
    /// Credentials that must be redacted if a response echoes them.
    secrets: Vec<SecretString>,
    /// The maximum wait for a response or, in a stream, for the next output.
    pub timeout: Duration,
    /// The maximum number of retries. The default matches the provider's official SDK.
    pub retries: Option<u32>,
}

impl Endpoint {
    /// Creates an endpoint for the provider `name`, whose API paths are under `base_url`.
    pub fn new(name: &str, api: Api, base_url: &str) -> Result<Self, Diagnostic> {
        let is_http = |url: &Url| matches!(url.scheme(), "http" | "https");
        // The error does not quote the URL, because it may contain a password.
        let mut base_url = Url::parse(base_url.trim()).ok().filter(is_http).ok_or_else(|| {
            Diagnostic::error(
                Code::ProviderSettings,
                format!("the base URL of `{name}` is not valid"),
            )
            .hint("use a full URL, such as http://127.0.0.1:8080/v1")
        })?;
        // Users often paste the full chat completions URL instead of the base URL.
        let path =
            base_url.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        base_url.set_path(&path);
        let is_key = |name: &str| ["key", "token", "sig"].iter().any(|word| name.contains(word));
        let keys_in_query = base_url.query_pairs().filter(|(name, _)| is_key(&name.to_lowercase()));
        let secrets_in_url =
            keys_in_query.map(|(_, value)| value).chain(base_url.password().map(Cow::from));
        let endpoint = Self {
            name: name.to_owned(),
            api,
            secrets: secrets_in_url.map(|secret| secret.as_ref().into()).collect(),
            base_url,
            headers: HeaderMap::new(),
            timeout: DEFAULT_TIMEOUT,
            retries: None,
        };
        match api {
            Api::Anthropic => endpoint.set_header("anthropic-version", ANTHROPIC_VERSION),
            _ => Ok(endpoint),
        }
    }

    /// Returns a hash of the API, the base URL and the headers: everything except the body that can affect
    /// which model responds. API key headers are excluded, so rotating a key does not change the hash.
    pub fn fingerprint(&self) -> String {
        let is_key = |name: &str| matches!(name, "authorization" | "x-api-key" | "x-goog-api-key");
        let headers: BTreeSet<_> = self
            .headers
            .iter()
            .filter(|(name, _)| !is_key(name.as_str()))
            .map(|(name, value)| (name.as_str(), value.as_bytes()))
            .collect();
        cuecard_core::Digest::of(format!("{:?} {} {headers:?}", self.api, self.base_url))
    }

    /// Sets the API key, in the header that the provider's API expects.
    pub fn with_api_key(mut self, key: &SecretString) -> Result<Self, Diagnostic> {
        let key = key.expose_secret().trim();
        self.secrets.push(key.into());
        match self.api {
            Api::Anthropic => self.set_header("x-api-key", key),
            Api::Gemini => self.set_header("x-goog-api-key", key),
            _ => self.set_header("authorization", &format!("Bearer {key}")),
        }
    }

    /// Sets a custom header, replacing any existing header with that name.
    pub fn with_header(mut self, name: &str, value: &SecretString) -> Result<Self, Diagnostic> {
        let value = value.expose_secret().trim();
        let lowercase_name = name.to_ascii_lowercase();
        let is_credential = ["auth", "cookie", "key", "secret", "token"]
            .iter()
            .any(|word| lowercase_name.contains(word));
        // The secret is the last word of the value, after any scheme such as `Bearer`.
        if is_credential && let Some(secret) = value.rsplit(' ').next() {
            self.secrets.push(secret.into());
        }
        self.set_header(name, value)
    }

    fn set_header(mut self, name: &str, value: &str) -> Result<Self, Diagnostic> {
        let (Ok(header), Ok(mut value)) =
            (HeaderName::try_from(name), HeaderValue::try_from(value))
        else {
            let message = format!("the header `{name}` for `{}` cannot be sent", self.name);
            return Err(Diagnostic::error(Code::ProviderSettings, message).hint(
                "check the header and the API key for line breaks or other invalid characters",
            ));
        };
        value.set_sensitive(true);
        self.headers.insert(header, value);
        Ok(self)
    }

    /// Returns the URL for `path`. The first segment is skipped if the base URL already ends with it, because
    /// users write the base URL both with and without the API version.
    pub(crate) fn url(&self, path: &[&str]) -> Url {
        let last = self.base_url.path().trim_end_matches('/').rsplit('/').next();
        let is_repeated = path.first().copied() == last;
        let mut url = self.base_url.clone();
        if let Ok(mut parts) = url.path_segments_mut() {
            parts.pop_if_empty().extend(&path[usize::from(is_repeated)..]);
        }
        url
    }

    /// Returns the length of the longest suffix of `text` that could be the start of a secret. Secrets shorter
    /// than `min_length` bytes are ignored.
    pub(crate) fn partial_secret_length(&self, text: &str, min_length: usize) -> usize {
        let secrets = self
            .secrets
            .iter()
            .map(SecretString::expose_secret)
            .filter(|secret| secret.len() >= min_length);
        let prefixes =
            secrets.flat_map(|secret| secret.char_indices().map(|(end, _)| &secret[..end]));
        prefixes.filter(|prefix| text.ends_with(prefix)).map(str::len).max().unwrap_or(0)
    }

    /// Replaces each secret of at least `min_length` bytes with `[key]`. Shorter keys, such as the `ollama` or
    /// `none` given to a local server, are ordinary words.
    pub(crate) fn redact<'t>(&self, text: &'t str, min_length: usize) -> Cow<'t, str> {
        let mut text = Cow::from(text);
        for secret in self.secrets.iter().map(SecretString::expose_secret) {
            if secret.len() >= min_length && text.contains(secret) {
                text = text.replace(secret, "[key]").into();
            }
        }
        text
    }
}

/// Shows the name and the origin, and omits every part of the URL that could contain a credential.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, self.base_url.origin().ascii_serialization())
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_joined_to_any_form_of_the_base_url() {
        for base_url in ["http://h", "http://h/", "http://h/v1", "http://h/v1/"] {
            let endpoint = Endpoint::new("p", Api::Anthropic, base_url).unwrap();
            assert_eq!(endpoint.url(&["v1", "messages"]).as_str(), "http://h/v1/messages");
        }
        let endpoint = Endpoint::new("p", Api::Gemini, "http://h/a?api-version=1").unwrap();
        assert_eq!(
            endpoint.url(&["m", "x/../?y"]).as_str(),
            "http://h/a/m/x%2F..%2F%3Fy?api-version=1"
        );
    }

    #[test]
    fn credentials_are_hidden_from_debug_output_and_redacted() {
        let endpoint =
            Endpoint::new("p", Api::OpenAi, "https://me:hunter22@h/v1?key=k-123").unwrap();
        let endpoint = endpoint.with_api_key(&"sk-456".into()).unwrap();
        assert_eq!(format!("{endpoint:?}"), "p (https://h)");
        assert_eq!(endpoint.redact("hunter22 k-123 sk-456", 4), "[key] [key] [key]");
    }
}
