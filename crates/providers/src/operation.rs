//! The URL and the body of a request on each kind of host. Cloud platforms serve the vendors' models with the same
//! protocols, but under other paths and with small changes to the body.

use bytes::Bytes;
use cuecard_core::Api;
use indexmap::IndexMap;
use reqwest::Url;
use reqwest::header::HeaderMap;
use serde_json::value::{RawValue, to_raw_value};

use crate::endpoint::ANTHROPIC_VERSION;
use crate::{Endpoint, Host, ProviderError, ProviderErrorKind};

/// What a request asks a model to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    /// Generate a response.
    Chat {
        /// Whether the response is streamed.
        is_streamed: bool,
    },
    /// Count the tokens of a Messages request. Only Anthropic's own API offers this.
    CountTokens,
    /// Compute embeddings, in OpenAI's format.
    Embeddings,
}

impl Endpoint {
    /// Returns whether the provider offers `operation`.
    pub fn offers(&self, operation: Operation) -> bool {
        match operation {
            Operation::Chat { .. } => true,
            Operation::CountTokens => self.api == Api::Anthropic && self.host == Host::Standard,
            Operation::Embeddings => self.api.is_openai() || self.api.is_compatible(),
        }
    }

    /// Returns the URL of `operation` on `model`.
    pub(crate) fn operation_url(&self, operation: Operation, model: &str) -> Url {
        let is_streamed = operation == Operation::Chat { is_streamed: true };
        let method = match (self.api, is_streamed) {
            (Api::Anthropic, false) => "rawPredict",
            (Api::Anthropic, true) => "streamRawPredict",
            (_, false) => "generateContent",
            (_, true) => "streamGenerateContent",
        };
        let google_method = format!("{model}:{method}");
        let standard_path: &[&str] = match (operation, self.api) {
            (Operation::Embeddings, _) => &["embeddings"],
            (Operation::CountTokens, _) => &["v1", "messages", "count_tokens"],
            (_, Api::Anthropic) => &["v1", "messages"],
            (_, Api::Gemini) => &["v1beta", "models", &google_method],
            (_, Api::Responses) => &["responses"],
            (_, Api::OpenAi | Api::Compatible | Api::DashScope) => &["chat", "completions"],
        };
        let mut url = match &self.host {
            Host::Standard => self.url(standard_path),
            Host::Azure { api_version } => {
                self.azure_url(standard_path, model, api_version.as_deref())
            }
            Host::Vertex { project, location } => {
                let is_claude = self.api == Api::Anthropic;
                let mut path = vec![if is_claude { "v1" } else { "v1beta1" }];
                if let Some(project) = project {
                    path.extend(["projects", project, "locations", location]);
                }
                let publisher = if is_claude { "anthropic" } else { "google" };
                path.extend(["publishers", publisher, "models", &google_method]);
                self.url(&path)
            }
            Host::Bedrock if is_streamed => {
                self.url(&["model", model, "invoke-with-response-stream"])
            }
            Host::Bedrock => self.url(&["model", model, "invoke"]),
        };
        if self.api == Api::Gemini && is_streamed {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        url
    }

    fn azure_url(&self, path: &[&str], deployment: &str, api_version: Option<&str>) -> Url {
        let prefix: &[&str] = match api_version {
            None => &["openai", "v1"],
            Some(_) if path == ["responses"] => &["openai"],
            Some(_) => &["openai", "deployments", deployment],
        };
        let mut url = self.url(&[prefix, path].concat());
        if let Some(version) = api_version {
            url.query_pairs_mut().append_pair("api-version", version);
        }
        url
    }

    /// Adapts a request's `body` and `headers` to the host. On Vertex AI and Bedrock, Claude takes the model from
    /// the URL, and the API version from the body.
    pub(crate) fn adapt_to_host(
        &self,
        body: &Bytes,
        headers: &mut HeaderMap,
    ) -> Result<Bytes, ProviderError> {
        let default_version = match self.host {
            Host::Vertex { .. } if self.api == Api::Anthropic => "vertex-2023-10-16",
            Host::Bedrock => "bedrock-2023-05-31",
            _ => return Ok(body.clone()),
        };
        let rejected = |error| ProviderError::new(ProviderErrorKind::Rejected, error);
        let mut take_header = |name| Some(headers.remove(name)?.to_str().ok()?.to_owned());
        let version =
            take_header("anthropic-version").filter(|version| version != ANTHROPIC_VERSION);
        let version =
            to_raw_value(version.as_deref().unwrap_or(default_version)).map_err(rejected)?;
        let is_bedrock = self.host == Host::Bedrock;
        let betas = if is_bedrock { take_header("anthropic-beta") } else { None };
        let betas = betas.map(|list| to_raw_value(&Vec::from_iter(list.split(',').map(str::trim))));
        let betas = betas.transpose().map_err(rejected)?;

        let mut fields: IndexMap<String, &RawValue> =
            serde_json::from_slice(body).map_err(rejected)?;
        fields.retain(|name, _| name != "model" && !(is_bedrock && name == "stream"));
        fields.entry("anthropic_version".to_owned()).or_insert(&version);
        if let Some(betas) = &betas {
            fields.entry("anthropic_beta".to_owned()).or_insert(betas);
        }
        Ok(serde_json::to_vec(&fields).map_err(rejected)?.into())
    }
}
