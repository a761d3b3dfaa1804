//! The address and the credentials of the cloud platforms: Azure OpenAI, Vertex AI and Bedrock.

use cuecard_core::{Api, Code, Diagnostic};
use cuecard_providers::{Cloud, Host};

use super::presets::Preset;
use super::providers::{PROJECT_VARIABLES, Provider, env_var};

/// Returns the custom base URL for the Vertex AI models of `api`, without an API version.
pub(super) fn vertex_url(provider: &Provider, api: Api) -> Option<String> {
    let variable =
        if api == Api::Gemini { "GOOGLE_VERTEX_BASE_URL" } else { "ANTHROPIC_VERTEX_BASE_URL" };
    let url = provider.base_url.clone().or_else(|| env_var(variable))?;
    Some(url.trim_end_matches('/').trim_end_matches("/v1").to_owned())
}

/// How a cloud platform is reached.
pub(super) struct Platform {
    pub(super) host: Host,
    /// The base URL, if it follows from the region.
    pub(super) base_url: Option<String>,
    /// The credentials to use if there is no key.
    cloud: Cloud,
}

impl Platform {
    /// Describes the provider `name`, or returns `None` if it is not a cloud platform.
    pub(super) fn new(
        name: &str,
        api: Api,
        provider: &Provider,
    ) -> Result<Option<Self>, Diagnostic> {
        let setting = |value: &Option<String>, variables: &[&str]| {
            value.clone().or_else(|| variables.iter().copied().find_map(env_var))
        };
        let missing = |key: &str, variable: &str| {
            Diagnostic::error(Code::ProviderSettings, format!("the provider `{name}` has no {key}"))
                .hint(format!(
                    "set {variable}, or `providers: {{{name}: {{{key}: …}}}}` in cuecard.yaml"
                ))
        };
        Ok(Some(match name {
            "azure" => {
                let api_version = setting(&provider.api_version, &["OPENAI_API_VERSION"]);
                Self { host: Host::Azure { api_version }, base_url: None, cloud: Cloud::Azure }
            }
            "bedrock" => {
                let region = setting(&provider.region, &["AWS_REGION", "AWS_DEFAULT_REGION"]);
                let region = region.ok_or_else(|| missing("region", "AWS_REGION"))?;
                let base_url = Some(format!("https://bedrock-runtime.{region}.amazonaws.com"));
                Self { host: Host::Bedrock, base_url, cloud: Cloud::Aws { region } }
            }
            "vertex" => {
                // Anthropic's and Google's SDKs read different variables, and each model prefers its vendor's.
                let mut project_variables = PROJECT_VARIABLES;
                let mut region_variables = ["CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"];
                if api == Api::Gemini {
                    project_variables.reverse();
                    region_variables.reverse();
                }
                let project = setting(&provider.project, &project_variables);
                if project.is_none() && provider.api_key_env.is_none() && provider.api_key.is_none()
                {
                    return Err(missing("project", project_variables[0]));
                }
                let location =
                    setting(&provider.region, &region_variables).unwrap_or_else(|| "global".into());
                let base_url = Some(match location.as_str() {
                    "global" => "https://aiplatform.googleapis.com".to_owned(),
                    "us" | "eu" => format!("https://aiplatform.{location}.rep.googleapis.com"),
                    region => format!("https://{region}-aiplatform.googleapis.com"),
                });
                Self { host: Host::Vertex { project, location }, base_url, cloud: Cloud::Gcp }
            }
            _ => return Ok(None),
        }))
    }

    /// Returns the platform's default credentials, or an error if this build cannot load them.
    pub(super) fn into_credentials(self, name: &str, preset: &Preset) -> Result<Cloud, Diagnostic> {
        let Some(feature) = self.cloud.missing_feature() else { return Ok(self.cloud) };
        let key = preset
            .key_variables
            .first()
            .or(preset.token_variable.as_ref())
            .unwrap_or(&"`api_key_env`");
        Err(Diagnostic::error(Code::ProviderKey, format!("there is no key for `{name}`")).hint(format!(
            "set {key}. To use the platform's default credentials, install cuecard with pip, or build it with the \
             Cargo feature `cloud` (in a library, `{feature}`)"
        )))
    }
}
