//! Where a provider is, and what every request to it carries.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use cuecard_core::{Api, Code, Diagnostic};
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use secrecy::{ExposeSecret as _, SecretString};

/// The official SDKs' time-out.
const TIMEOUT: Duration = Duration::from_secs(600);

/// The version that Anthropic's documentation describes. A header in settings replaces it.
const ANTHROPIC_VERSION: &str = "2023-06-01";

/// A provider's address and credentials. Its `Debug` shows neither keys nor headers.
#[derive(Clone)]
#[must_use]
pub struct Endpoint {
    name: String,
    pub(crate) api: Api,
    base: Url,
    pub(crate) headers: HeaderMap,
    /// Whatever an answer might echo that must not be shown.
    secrets: Vec<SecretString>,
    /// The longest wait for a reply or, in a stream, for its next piece.
    pub timeout: Duration,
    /// How often a request is sent again, if not as often as the provider's own SDK does.
    pub retries: Option<u32>,
}

impl Endpoint {
    /// The provider called `name`, whose paths start at `base_url`.
    pub fn new(name: &str, api: Api, base_url: &str) -> Result<Self, Diagnostic> {
        let is_web = |url: &Url| matches!(url.scheme(), "http" | "https");
        // The text is not shown: it may hold a password.
        let mut base = Url::parse(base_url.trim()).ok().filter(is_web).ok_or_else(|| {
            Diagnostic::error(
                Code::ProviderSettings,
                format!("the base URL of `{name}` is not valid"),
            )
            .hint("write it in full, such as http://127.0.0.1:8080/v1")
        })?;
        // People paste the whole route as well.
        let path =
            base.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        base.set_path(&path);
        let is_key = |name: &str| ["key", "token", "sig"].iter().any(|word| name.contains(word));
        let in_query = base.query_pairs().filter(|(name, _)| is_key(&name.to_lowercase()));
        let in_url = in_query.map(|(_, value)| value).chain(base.password().map(Cow::from));
        let endpoint = Self {
            name: name.to_owned(),
            api,
            secrets: in_url.map(|secret| secret.as_ref().into()).collect(),
            base,
            headers: HeaderMap::new(),
            timeout: TIMEOUT,
            retries: None,
        };
        match api {
            Api::Anthropic => endpoint.set("anthropic-version", ANTHROPIC_VERSION),
            _ => Ok(endpoint),
        }
    }

    /// The hash of its whole URL and its headers: of all besides the body that may decide who answers. A key
    /// is left out, so that replacing one changes nothing.
    pub fn fingerprint(&self) -> String {
        let is_key = |name: &str| matches!(name, "authorization" | "x-api-key" | "x-goog-api-key");
        let headers = self.headers.iter().filter(|(name, _)| !is_key(name.as_str()));
        let headers = std::collections::BTreeSet::from_iter(
            headers.map(|(name, value)| (name.as_str(), value.as_bytes())),
        );
        cuecard_core::Digest::of(format!("{:?} {} {headers:?}", self.api, self.base))
    }

    /// With `key`, in the header that its API reads.
    pub fn key(mut self, key: &SecretString) -> Result<Self, Diagnostic> {
        let key = key.expose_secret().trim();
        self.secrets.push(key.into());
        match self.api {
            Api::Anthropic => self.set("x-api-key", key),
            Api::Gemini => self.set("x-goog-api-key", key),
            _ => self.set("authorization", &format!("Bearer {key}")),
        }
    }

    /// With a header of the user's own, in place of any of that name.
    pub fn header(mut self, name: &str, value: &SecretString) -> Result<Self, Diagnostic> {
        let (lower, value) = (name.to_ascii_lowercase(), value.expose_secret().trim());
        if ["auth", "cookie", "key", "secret", "token"].iter().any(|word| lower.contains(word)) {
            self.secrets.extend(value.rsplit(' ').next().map(SecretString::from));
        }
        self.set(name, value)
    }

    fn set(mut self, name: &str, value: &str) -> Result<Self, Diagnostic> {
        let (Ok(header), Ok(mut value)) =
            (HeaderName::try_from(name), HeaderValue::try_from(value))
        else {
            let message = format!("the header `{name}` for `{}` cannot be sent", self.name);
            return Err(Diagnostic::error(Code::ProviderSettings, message)
                .hint("check it, or the key, for a line break or another stray character"));
        };
        value.set_sensitive(true);
        self.headers.insert(header, value);
        Ok(self)
    }

    /// The address of `path`. Its first part is left out where the base URL ends with that already,
    /// since people write the base with and without the API's version.
    pub(crate) fn url(&self, path: &[&str]) -> Url {
        let last = self.base.path().trim_end_matches('/').rsplit('/').next();
        let is_repeated = path.first().copied() == last;
        let mut url = self.base.clone();
        if let Ok(mut parts) = url.path_segments_mut() {
            parts.pop_if_empty().extend(&path[usize::from(is_repeated)..]);
        }
        url
    }

    /// How many bytes at the end of `text` could be the start of a secret of `shortest` bytes or more.
    pub(crate) fn unsure(&self, text: &str, shortest: usize) -> usize {
        let secrets = self
            .secrets
            .iter()
            .map(SecretString::expose_secret)
            .filter(|secret| secret.len() >= shortest);
        let starts = secrets.flat_map(|secret| secret.char_indices().map(|(at, _)| &secret[..at]));
        starts.filter(|start| text.ends_with(start)).map(str::len).max().unwrap_or(0)
    }

    /// `text` without its secrets of `shortest` bytes or more. A shorter key, such as the `ollama` or
    /// `none` that a local server is given, is an ordinary word.
    pub(crate) fn scrub<'t>(&self, text: &'t str, shortest: usize) -> Cow<'t, str> {
        let secrets = self.secrets.iter().map(SecretString::expose_secret);
        secrets.fold(text.into(), |text, secret| {
            let is_shown = secret.len() >= shortest && text.contains(secret);
            if is_shown { text.replace(secret, "[key]").into() } else { text }
        })
    }
}

/// Its name and host, and nothing of the URL that could be a credential.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, self.base.origin().ascii_serialization())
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
    fn a_path_joins_the_base_however_that_ends() {
        for base in ["http://h", "http://h/", "http://h/v1", "http://h/v1/"] {
            let endpoint = Endpoint::new("p", Api::Anthropic, base).unwrap();
            assert_eq!(endpoint.url(&["v1", "messages"]).as_str(), "http://h/v1/messages");
        }
        let endpoint = Endpoint::new("p", Api::Gemini, "http://h/a?api-version=1").unwrap();
        assert_eq!(
            endpoint.url(&["m", "x/../?y"]).as_str(),
            "http://h/a/m/x%2F..%2F%3Fy?api-version=1"
        );
    }

    #[test]
    fn nothing_prints_a_credential() {
        let endpoint =
            Endpoint::new("p", Api::OpenAi, "https://me:hunter22@h/v1?key=k-123").unwrap();
        let endpoint = endpoint.key(&"sk-456".into()).unwrap();
        assert_eq!(format!("{endpoint:?}"), "p (https://h)");
        assert_eq!(endpoint.scrub("hunter22 k-123 sk-456", 4), "[key] [key] [key]");
    }
}
