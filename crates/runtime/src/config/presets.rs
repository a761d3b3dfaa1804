//! The providers that can be used without any settings, and the environment variables that their own SDKs read.
#![cfg_attr(
    not(feature = "providers"),
    expect(dead_code, reason = "nothing connects to a provider")
)]

use cuecard_core::Api;

/// The provider that tokenizers are downloaded from.
pub(crate) const HUB: &str = "hub";

/// A built-in provider.
pub(super) struct Preset {
    pub(super) name: &'static str,
    pub(super) api: Api,
    /// The default base URL. A cloud platform has none, since it depends on the account or the region.
    pub(super) base_url: Option<&'static str>,
    /// The variable that overrides the base URL, even one from settings.
    pub(super) url_variable: Option<&'static str>,
    /// The variable that gives the base URL if settings do not.
    pub(super) default_url_variable: Option<&'static str>,
    /// The variables that may hold the API key, in the order in which the provider's SDK reads them.
    pub(super) key_variables: &'static [&'static str],
    /// The variable that may hold a bearer token.
    pub(super) token_variable: Option<&'static str>,
    /// Headers, each with the variable that may hold its value.
    pub(super) header_variables: &'static [(&'static str, &'static str)],
    /// The variable that may hold further headers, as lines of `Name: value`.
    pub(super) custom_headers_variable: Option<&'static str>,
}

impl Preset {
    /// The defaults, which also apply to a provider that only settings describe.
    const COMPATIBLE: Self = Self {
        name: "",
        api: Api::Compatible,
        base_url: None,
        url_variable: None,
        default_url_variable: None,
        key_variables: &[],
        token_variable: None,
        header_variables: &[],
        custom_headers_variable: None,
    };

    const fn compatible(
        name: &'static str,
        base_url: &'static str,
        key_variables: &'static [&'static str],
    ) -> Self {
        Self { name, base_url: Some(base_url), key_variables, ..Self::COMPATIBLE }
    }

    /// Returns the preset called `name`, or the defaults if there is none.
    pub(super) fn named(name: &str) -> &'static Self {
        PRESETS.iter().find(|preset| preset.name == name).unwrap_or(&Self::COMPATIBLE)
    }
}

pub(super) const PRESETS: [Preset; 16] = [
    Preset {
        api: Api::OpenAi,
        url_variable: Some("OPENAI_BASE_URL"),
        header_variables: &[
            ("openai-organization", "OPENAI_ORG_ID"),
            ("openai-project", "OPENAI_PROJECT_ID"),
        ],
        custom_headers_variable: Some("OPENAI_CUSTOM_HEADERS"),
        ..Preset::compatible("openai", "https://api.openai.com/v1", &["OPENAI_API_KEY"])
    },
    Preset {
        api: Api::Anthropic,
        url_variable: Some("ANTHROPIC_BASE_URL"),
        token_variable: Some("ANTHROPIC_AUTH_TOKEN"),
        custom_headers_variable: Some("ANTHROPIC_CUSTOM_HEADERS"),
        ..Preset::compatible("anthropic", "https://api.anthropic.com", &["ANTHROPIC_API_KEY"])
    },
    Preset {
        api: Api::Gemini,
        url_variable: Some("GOOGLE_GEMINI_BASE_URL"),
        ..Preset::compatible(
            "gemini",
            "https://generativelanguage.googleapis.com",
            &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
        )
    },
    Preset::compatible("deepseek", "https://api.deepseek.com", &["DEEPSEEK_API_KEY"]),
    Preset {
        api: Api::DashScope,
        ..Preset::compatible(
            "dashscope",
            "https://dashscope.aliyuncs.com/compatible-mode/v1",
            &["DASHSCOPE_API_KEY"],
        )
    },
    Preset::compatible("xai", "https://api.x.ai/v1", &["XAI_API_KEY"]),
    Preset::compatible("mistral", "https://api.mistral.ai/v1", &["MISTRAL_API_KEY"]),
    Preset::compatible("groq", "https://api.groq.com/openai/v1", &["GROQ_API_KEY"]),
    Preset::compatible("openrouter", "https://openrouter.ai/api/v1", &["OPENROUTER_API_KEY"]),
    Preset {
        name: "azure",
        api: Api::OpenAi,
        default_url_variable: Some("AZURE_OPENAI_ENDPOINT"),
        key_variables: &["AZURE_OPENAI_API_KEY"],
        token_variable: Some("AZURE_OPENAI_AD_TOKEN"),
        ..Preset::COMPATIBLE
    },
    Preset { name: "vertex", ..Preset::COMPATIBLE },
    Preset {
        name: "bedrock",
        default_url_variable: Some("ANTHROPIC_BEDROCK_BASE_URL"),
        token_variable: Some("AWS_BEARER_TOKEN_BEDROCK"),
        ..Preset::COMPATIBLE
    },
    Preset::compatible("llamacpp", "http://127.0.0.1:8080/v1", &["LLAMA_API_KEY"]),
    Preset {
        default_url_variable: Some("OLLAMA_HOST"),
        ..Preset::compatible("ollama", "http://127.0.0.1:11434/v1", &["OLLAMA_API_KEY"])
    },
    Preset::compatible("vllm", "http://127.0.0.1:8000/v1", &["VLLM_API_KEY"]),
    Preset {
        url_variable: Some("HF_ENDPOINT"),
        ..Preset::compatible(HUB, "https://huggingface.co", &["HF_TOKEN"])
    },
];

/// Converts the value of `OLLAMA_HOST`, which may lack its scheme, host or port, to a base URL.
pub(super) fn ollama_url(value: &str) -> String {
    let value = value.trim().trim_end_matches('/').trim_end_matches("/v1");
    if value.contains("://") {
        return format!("{value}/v1");
    }
    let (address, path) = value.split_at(value.find('/').unwrap_or(value.len()));
    let has_port = |(_, port): &(&str, &str)| !port.ends_with(']');
    let (host, port) = address.rsplit_once(':').filter(has_port).unwrap_or((address, "11434"));
    // A server listens on every interface with `0.0.0.0`, which a client cannot connect to on every system.
    let host = if matches!(host, "" | "0.0.0.0") { "127.0.0.1" } else { host };
    format!("http://{host}:{port}{path}/v1")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_ollama_host_gives_a_base_url() {
        for (value, url) in [
            ("gpu", "http://gpu:11434/v1"),
            (":9000", "http://127.0.0.1:9000/v1"),
            ("0.0.0.0", "http://127.0.0.1:11434/v1"),
            ("[::1]", "http://[::1]:11434/v1"),
            ("gpu:1/ollama/", "http://gpu:1/ollama/v1"),
            ("https://gpu/v1", "https://gpu/v1"),
        ] {
            assert_eq!(ollama_url(value), url);
        }
    }
}
