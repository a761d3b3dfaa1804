//! The kinds of host that serve models.

/// How a provider lays out its API.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Host {
    /// The paths of the protocol's own vendor.
    #[default]
    Standard,
    /// Azure OpenAI, where a model's name is that of its deployment.
    Azure {
        /// The dated API version. Without one, the `v1` API is used.
        api_version: Option<String>,
    },
    /// Google's Vertex AI, for Gemini and Claude.
    Vertex {
        /// The project's ID. An API key needs none.
        project: Option<String>,
        /// The region, or `global`.
        location: String,
    },
    /// Amazon Bedrock, for Claude.
    Bedrock,
}
