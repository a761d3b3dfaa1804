//! A provider's base URL, and the headers and credentials sent with every request.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use cuecard_core::{Api, Code, Diagnostic};
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use secrecy::{ExposeSecret as _, SecretString};

use crate::{Cloud, Host};

/// The default timeout, which matches the official SDKs.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

/// The API version that Anthropic's documentation describes. A header in settings or from a client overrides it.
pub(crate) const ANTHROPIC_VERSION: &str = "2023-06-01";

/// Only secrets of at least this length are redacted from responses. Shorter ones could match ordinary text.
pub(crate) const MIN_RESPONSE_SECRET_BYTES: usize = 16;

/// The key that llama.cpp's documentation gives to clients. It is no secret, and appears in code that models write.
const PLACEHOLDER_KEY: &str = "sk-no-key-required";

/// The headers that hold an API key or a token.
const KEY_HEADERS: [&str; 4] = ["authorization", "api-key", "x-api-key", "x-goog-api-key"];

/// A provider's address and credentials. Its `Debug` output shows neither keys nor headers.
#[derive(Clone)]
#[must_use]
pub struct Endpoint {
    name: String,
    pub(crate) api: Api,
    base_url: Url,
    /// How the provider lays out its API. Set it before the API key.
    pub host: Host,
    /// The cloud platform whose credentials authorize each request, if there is no key.
    pub cloud: Option<Cloud>,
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
        Ok(Self {
            name: name.to_owned(),
            api,
            secrets: secrets_in_url.map(|secret| secret.as_ref().into()).collect(),
            base_url,
            headers: HeaderMap::new(),
            timeout: DEFAULT_TIMEOUT,
            retries: None,
            host: Host::Standard,
            cloud: None,
        })
    }

    /// Returns a hash of the API, the base URL and the headers: everything except the body that can affect
    /// which model responds. API key headers are excluded, so rotating a key does not change the hash.
    pub fn fingerprint(&self) -> String {
        let is_key = |name: &str| KEY_HEADERS.contains(&name);
        let headers: BTreeSet<_> = self
            .headers
            .iter()
            .filter(|(name, _)| !is_key(name.as_str()))
            .map(|(name, value)| (name.as_str(), value.as_bytes()))
            .collect();
        let host =
            if self.host == Host::Standard { String::new() } else { format!(" {:?}", self.host) };
        cuecard_core::Digest::of(format!("{:?} {} {headers:?}{host}", self.api, self.base_url))
    }

    /// Sets the API key, in the header that the provider's API expects.
    pub fn with_api_key(mut self, key: &SecretString) -> Result<Self, Diagnostic> {
        let key = key.expose_secret().trim();
        if key != PLACEHOLDER_KEY {
            self.secrets.push(key.into());
        }
        match (&self.host, self.api) {
            (Host::Azure { .. }, _) => self.set_header("api-key", key),
            (Host::Standard, Api::Anthropic) => self.set_header("x-api-key", key),
            (_, Api::Gemini) => self.set_header("x-goog-api-key", key),
            _ => self.set_header("authorization", &format!("Bearer {key}")),
        }
    }

    /// Returns whether requests would reach a server on this machine that listens on `address`.
    pub fn is_served_by(&self, address: SocketAddr) -> bool {
        let host = self.base_url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let host = if host == "localhost" { "127.0.0.1" } else { host };
        let is_listening =
            |ip: IpAddr| ip == address.ip() || (ip.is_loopback() && address.ip().is_unspecified());
        self.base_url.port_or_known_default() == Some(address.port())
            && host.parse().is_ok_and(is_listening)
    }

    /// Returns whether any header holds an API key or a token.
    pub fn has_key(&self) -> bool {
        KEY_HEADERS.iter().any(|name| self.headers.contains_key(*name))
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
        let is_repeated = !path.is_empty() && path.first().copied() == last;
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

    /// Redacts the secrets in the `text` of a response.
    pub(crate) fn redact_response(&self, text: String) -> String {
        match self.redact(&text, MIN_RESPONSE_SECRET_BYTES) {
            Cow::Owned(redacted) => redacted,
            Cow::Borrowed(_) => text,
        }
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
