//! The providers that the first part of a model's id names: where each is, and where its key comes from.

use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use cuecard_core::{Api, Code, Diagnostic};
use cuecard_providers::{Endpoint, SecretString};
use indexmap::IndexMap;
use regex::Regex;
use serde::Deserialize;

use crate::options::Options;

/// The provider that tokenizers are downloaded from.
pub(crate) const HUB: &str = "hub";

struct BuiltIn {
    name: &'static str,
    api: Api,
    base_url: &'static str,
    /// The variable that overrides the base URL, if there is one.
    url_variable: Option<&'static str>,
    /// The variables that may hold its key, in the order in which its SDK reads them.
    key_variables: &'static [&'static str],
}

const fn built_in(
    (name, api, base_url): (&'static str, Api, &'static str),
    url_variable: Option<&'static str>,
    key_variables: &'static [&'static str],
) -> BuiltIn {
    BuiltIn { name, api, base_url, url_variable, key_variables }
}

const BUILT_IN: [BuiltIn; 9] = [
    built_in(
        ("openai", Api::OpenAi, "https://api.openai.com/v1"),
        Some("OPENAI_BASE_URL"),
        &["OPENAI_API_KEY"],
    ),
    built_in(
        ("anthropic", Api::Anthropic, "https://api.anthropic.com"),
        Some("ANTHROPIC_BASE_URL"),
        &["ANTHROPIC_API_KEY"],
    ),
    built_in(
        ("gemini", Api::Gemini, "https://generativelanguage.googleapis.com"),
        Some("GOOGLE_GEMINI_BASE_URL"),
        &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
    ),
    built_in(
        ("deepseek", Api::Compatible, "https://api.deepseek.com"),
        None,
        &["DEEPSEEK_API_KEY"],
    ),
    built_in(
        ("dashscope", Api::DashScope, "https://dashscope.aliyuncs.com/compatible-mode/v1"),
        None,
        &["DASHSCOPE_API_KEY"],
    ),
    built_in(("llamacpp", Api::Compatible, "http://127.0.0.1:8080/v1"), None, &["LLAMA_API_KEY"]),
    built_in(("ollama", Api::Compatible, "http://127.0.0.1:11434/v1"), None, &[]),
    built_in(("vllm", Api::Compatible, "http://127.0.0.1:8000/v1"), None, &["VLLM_API_KEY"]),
    built_in((HUB, Api::Compatible, "https://huggingface.co"), Some("HF_ENDPOINT"), &["HF_TOKEN"]),
];

/// A provider in settings. What it leaves out is as for the built-in one of its name, if there is one.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    /// The form of its requests. Default: [`Api::Compatible`].
    pub api: Option<Api>,
    /// Where its paths start, such as `http://127.0.0.1:8080/v1`.
    pub base_url: Option<String>,
    /// The environment variable that holds its key.
    pub api_key_env: Option<String>,
    /// The key itself. It can be set only in code, so that no settings file holds one.
    #[serde(skip)]
    pub api_key: Option<SecretString>,
    /// More headers for every request. `$NAME` or `${NAME}` in a value is an environment variable.
    pub headers: IndexMap<String, String>,
    /// The longest wait in seconds for a reply or, in a stream, for its next piece. Default: 600.
    pub timeout: Option<f64>,
    /// How often a failed request is sent again. Default: as often as its own SDK does.
    pub retries: Option<u32>,
    /// Whether a reported usage far below the request's size means that the server cut it. Default: true,
    /// except at the hosted providers' own addresses.
    pub detect_cuts: Option<bool>,
}

/// Its URL and its headers may hold credentials.
impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider").field("api", &self.api).finish_non_exhaustive()
    }
}

/// A project's providers by name, over the built-in ones.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Providers(pub(crate) IndexMap<String, Provider>);

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn known(name: &str) -> Option<&'static BuiltIn> {
    BUILT_IN.iter().find(|provider| provider.name == name)
}

impl Providers {
    pub(crate) fn api(&self, name: &str) -> Api {
        self.0
            .get(name)
            .and_then(|own| own.api)
            .or(known(name).map(|known| known.api))
            .unwrap_or_default()
    }

    /// Whether settings or the environment say anything of it, so that it is one that its user means to use.
    pub fn is_configured(&self, name: &str) -> bool {
        let has_key = || {
            known(name)
                .is_some_and(|known| known.key_variables.iter().any(|key| variable(key).is_some()))
        };
        name != HUB && (self.0.contains_key(name) || self.chosen_url(name).is_some() || has_key())
    }

    pub(crate) fn detects_cuts(&self, name: &str) -> bool {
        // The hosted providers refuse what is too long, and so need no guess from the size of their bill.
        let is_hosted = || {
            known(name).is_some_and(|known| known.base_url.starts_with("https:"))
                && self.chosen_url(name).is_none()
        };
        self.0.get(name).and_then(|own| own.detect_cuts).unwrap_or_else(|| !is_hosted())
    }

    /// The base URL that the environment or the settings give, in place of a built-in one.
    fn chosen_url(&self, name: &str) -> Option<String> {
        known(name)
            .and_then(|known| variable(known.url_variable?))
            .or_else(|| self.0.get(name)?.base_url.clone())
    }

    /// The provider called `name`, as the environment has it now.
    pub fn endpoint(&self, name: &str, options: &Options) -> Result<Endpoint, Diagnostic> {
        let (unset, known) = (Provider::default(), known(name));
        let own = self.0.get(name).unwrap_or(&unset);
        let chosen = self.chosen_url(name);
        let base_url = chosen.as_deref().or(known.map(|known| known.base_url)).ok_or_else(|| {
            Diagnostic::error(Code::ProviderSettings, format!("the provider `{name}` has no address")).hint(format!(
                "give it one in cuecard.yaml:\nproviders:\n  {name}: {{base_url: \"http://127.0.0.1:8080/v1\"}}"
            ))
        })?;
        let mut endpoint = Endpoint::new(name, self.api(name), base_url)?;
        // A server of one's own, and the hub, may well need none.
        let needs_key = chosen.is_none() && base_url.starts_with("https:") && name != HUB;
        if let Some(key) =
            own.key(name, known.map_or(&[], |known| known.key_variables), needs_key)?
        {
            endpoint = endpoint.key(&key)?;
        }
        for (header, value) in &own.headers {
            endpoint = endpoint.header(header, &expanded(name, header, value)?.into())?;
        }
        let timeout = own.timeout.map(|seconds| {
            Duration::try_from_secs_f64(seconds)
                .ok()
                .filter(|timeout| !timeout.is_zero())
                .ok_or_else(|| {
                    Diagnostic::error(
                        Code::ProviderSettings,
                        format!("the `timeout` of `{name}` is not a number of seconds above 0"),
                    )
                })
        });
        endpoint.timeout = options.timeout.or(timeout.transpose()?).unwrap_or(endpoint.timeout);
        endpoint.retries = options.retries.or(own.retries);
        Ok(endpoint)
    }
}

impl Provider {
    fn key(
        &self,
        name: &str,
        usual: &[&str],
        is_needed: bool,
    ) -> Result<Option<SecretString>, Diagnostic> {
        if self.api_key.is_some() {
            return Ok(self.api_key.clone());
        }
        let key =
            match (&self.api_key_env, usual.iter().find_map(|name| variable(name)), usual.last()) {
                (Some(own), ..) => Some(required(name, own.trim_matches(['$', '{', '}']))?),
                (None, None, Some(last)) if is_needed => Some(required(name, last)?),
                (None, found, _) => found,
            };
        Ok(key.map(SecretString::from))
    }
}

/// The `value` of a `header` of `provider`, with the variables in it replaced.
fn expanded(provider: &str, header: &str, value: &str) -> Result<String, Diagnostic> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$\{([A-Za-z0-9_]+)\}|\$([A-Z_][A-Z0-9_]*)").expect("the pattern is valid")
    });
    let (mut whole, mut copied) = (String::new(), 0);
    for found in VARIABLE.captures_iter(value) {
        let (place, (_, [name])) = (found.get_match().range(), found.extract());
        let unset = |mistake| Diagnostic {
            message: format!(
                "the header `{header}` of `{provider}` names a variable that is not set"
            ),
            ..mistake
        };
        whole.extend([&value[copied..place.start], &required(provider, name).map_err(unset)?]);
        copied = place.end;
    }
    Ok(whole + &value[copied..])
}

/// The value of the variable `from`, which `provider` cannot do without.
fn required(provider: &str, from: &str) -> Result<String, Diagnostic> {
    variable(from).ok_or_else(|| {
        let missing =
            Diagnostic::error(Code::ProviderKey, format!("there is no key for `{provider}`"));
        // What does not look like a variable's name may be the key itself.
        match from.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_') {
            true => missing.hint(format!("set the environment variable {from}")),
            false => missing.hint(
                "its settings must name an environment variable that is set, and not hold the key",
            ),
        }
    })
}
