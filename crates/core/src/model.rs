//! Model metadata: limits, prices, tokenizers and capabilities.

use std::fmt;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::conversation::Protocol;
use crate::{Effort, Excluded, Price, Reasoning};

/// A model's limits, prices and token-counting rules.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ModelInfo {
    /// The model ID, in the form `provider/model`.
    pub id: String,
    /// The API protocol that the provider uses.
    pub api: Api,
    /// The context window: the maximum number of tokens in a request and its response together.
    pub window: usize,
    /// The maximum number of tokens in a response.
    pub max_output: usize,
    /// The kinds of input that the model accepts.
    pub modalities: Vec<Modality>,
    /// The price, if known.
    pub price: Option<Price>,
    /// The tokenizer used to count text.
    pub tokenizer: Tokenizer,
    /// The safety factor applied to token counts when `tokenizer` only approximates the real tokenizer.
    pub margin: Option<f64>,
    /// The number of framing tokens around each message, not including its role.
    pub message_overhead: usize,
    /// Whether the counted framing of messages and tools is known to match what the provider bills.
    pub exact_framing: bool,
    /// The number of tokens in the hidden prompt that the provider adds when a request has tools.
    pub tools_overhead: usize,
    /// The rule for counting the tokens of an image.
    pub image: ImageRule,
    /// The kind of structured output that the model supports.
    pub structured_output: StructuredOutput,
    /// Whether the server may interpret text such as `<|im_start|>` as a control token.
    pub control_tokens: bool,
    /// The supported reasoning settings. If `None`, the prompt's settings are sent unchanged.
    pub reasoning: Option<Arc<Reasoning>>,
    /// The parameters and features that the model rejects.
    pub unsupported: Arc<[Unsupported]>,
    /// The date on which the provider retires the model, if announced.
    pub retires: Option<Date>,
}

impl ModelInfo {
    /// The most tokens that are reserved for a response by default. Rate limits and credit checks count a request's
    /// output limit, so a model's full limit would be costly.
    const MAX_DEFAULT_RESERVE: usize = 32_768;

    /// Returns how many tokens of `window` to reserve for the response if the caller sets no limit.
    pub fn default_reserve(&self, window: usize) -> usize {
        let limit = match self.api {
            Api::Anthropic => Api::ANTHROPIC_MAX_UNSTREAMED_TOKENS,
            _ => Self::MAX_DEFAULT_RESERVE,
        };
        self.max_output.min(window / 4).min(limit)
    }

    /// Returns the model as it is when called in `protocol`.
    #[must_use]
    pub fn with_protocol(self, protocol: Protocol) -> Self {
        let api = match protocol {
            _ if protocol == self.api.protocol() => return self,
            Protocol::Chat if self.api == Api::Responses => Api::OpenAi,
            Protocol::Chat => Api::Compatible,
            Protocol::Responses => Api::Responses,
            Protocol::Anthropic => Api::Anthropic,
            Protocol::Gemini => Api::Gemini,
        };
        // The framing of messages was measured in the provider's usual protocol.
        Self { api, exact_framing: false, ..self }
    }

    /// Returns whether `feature` is unavailable because the model reasons. `effort` is the request's, if it sets one.
    pub fn reasoning_excludes(&self, feature: Excluded, effort: Option<Effort>) -> bool {
        self.reasoning.as_deref().is_some_and(|reasoning| {
            let has_effort_conflict = feature == Excluded::Tools
                && effort.is_some()
                && reasoning.excludes.contains(&Excluded::ToolsWithEffort);
            let effort = effort.and_then(|asked| reasoning.nearest(asked)).or(reasoning.default);
            (has_effort_conflict || reasoning.excludes.contains(&feature))
                && effort != Some(Effort::None)
        })
    }

    /// Returns whether the provider answers a request with these properties only through its Responses API.
    pub fn needs_responses_api(&self, has_tools: bool, effort: Option<Effort>) -> bool {
        let lacks_chat = self.api.protocol() == Protocol::Chat
            && self.unsupported.contains(&Unsupported::ChatCompletions);
        lacks_chat
            || (self.api == Api::OpenAi
                && has_tools
                && self.reasoning_excludes(Excluded::Tools, effort))
    }

    /// Returns the provider name, which is the part of the ID before the first slash.
    pub fn provider(&self) -> &str {
        self.id.split_once('/').map_or("", |(provider, _)| provider)
    }

    /// Returns the provider's name for the model.
    pub fn name(&self) -> &str {
        self.id.split_once('/').map_or(&self.id, |(_, name)| name)
    }

    /// Returns whether the model accepts images.
    pub fn supports_images(&self) -> bool {
        self.modalities.contains(&Modality::Image)
    }
}

/// A provider's API: a protocol, and the provider's own conventions for parameters and errors.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// Chat Completions, as served by OpenAI.
    OpenAi,
    /// OpenAI's Responses.
    Responses,
    /// Chat Completions, as served by others such as llama.cpp, vLLM, Ollama and DeepSeek.
    #[default]
    Compatible,
    /// Chat Completions, as served by Alibaba, which gives the error codes different meanings.
    DashScope,
    /// Anthropic's Messages.
    Anthropic,
    /// Gemini's `generateContent`.
    Gemini,
}

impl Api {
    /// The largest response, in tokens, that Anthropic's SDKs request without streaming. An idle
    /// connection could be dropped before a longer response is ready.
    pub const ANTHROPIC_MAX_UNSTREAMED_TOKENS: usize = 21_333;

    /// Returns whether this is one of OpenAI's own APIs.
    pub fn is_openai(self) -> bool {
        matches!(self, Self::OpenAi | Self::Responses)
    }

    /// Returns whether this is Chat Completions on a server other than OpenAI's.
    pub fn is_compatible(self) -> bool {
        matches!(self, Self::Compatible | Self::DashScope)
    }

    /// Returns the format of the API's requests and responses.
    pub fn protocol(self) -> Protocol {
        match self {
            Self::OpenAi | Self::Compatible | Self::DashScope => Protocol::Chat,
            Self::Responses => Protocol::Responses,
            Self::Anthropic => Protocol::Anthropic,
            Self::Gemini => Protocol::Gemini,
        }
    }
}

/// One of the two APIs through which OpenAI serves its models.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OpenAiApi {
    /// Chat Completions.
    Chat,
    /// Responses.
    Responses,
}

impl From<OpenAiApi> for Protocol {
    fn from(api: OpenAiApi) -> Self {
        match api {
            OpenAiApi::Chat => Self::Chat,
            OpenAiApi::Responses => Self::Responses,
        }
    }
}

/// Something that a model rejects.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unsupported {
    /// The Chat Completions API. The model is served only through Responses.
    ChatCompletions,
    /// A `tool_choice` that requires a call.
    ForcedToolChoice,
    /// Anthropic's `thinking` with `budget_tokens`.
    ThinkingBudget,
    /// A conversation that ends with an assistant turn for the model to continue.
    Prefill,
    /// The request parameter with this Chat Completions name.
    #[serde(untagged)]
    Parameter(String),
}

/// A kind of input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Modality {
    /// Text.
    Text,
    /// Images.
    Image,
}

/// The tokenizer used to count a model's text.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Tokenizer {
    /// The vocabulary of GPT-4o and later.
    O200kBase,
    /// The vocabulary of GPT-3.5 and GPT-4.
    Cl100kBase,
    /// A conservative estimate for an unknown vocabulary.
    Estimate,
    /// A closer estimate for a large multilingual vocabulary, such as Gemini's or Qwen's.
    EstimateLarge,
    /// The `tokenizer.json` and chat template in a local directory.
    Directory(PathBuf),
    /// The tokenizer and chat template of a Hugging Face model: `owner/name` or `owner/name@revision`.
    Hub(String),
}

impl Tokenizer {
    /// The tokenizers that need no files.
    pub const BUILT_IN: [Self; 4] =
        [Self::O200kBase, Self::Cl100kBase, Self::Estimate, Self::EstimateLarge];
}

/// Formats the tokenizer as it is written in settings.
impl fmt::Display for Tokenizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::O200kBase => "o200k_base".into(),
            Self::Cl100kBase => "cl100k_base".into(),
            Self::Estimate => "estimate".into(),
            Self::EstimateLarge => "estimate_large".into(),
            Self::Directory(path) => path.to_string_lossy(),
            Self::Hub(name) => name.into(),
        })
    }
}

impl Serialize for Tokenizer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// How a provider turns an image's size into tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ImageRule {
    /// OpenAI's 512-pixel tiles.
    Tiles {
        /// The fixed number of tokens per image.
        base: usize,
        /// The number of tokens per tile.
        per_tile: usize,
    },
    /// OpenAI's 32-pixel patches, at high detail.
    Patches {
        /// The maximum number of patches. A larger image is scaled down.
        budget: NonZeroU32,
        /// The maximum length of a side, in pixels.
        side: NonZeroU32,
        /// The number of tokens per patch.
        multiplier: f64,
    },
    /// Anthropic's 28-pixel patches.
    Claude {
        /// The maximum number of patches. A larger image is scaled down.
        budget: NonZeroU32,
        /// The maximum length of a side, in pixels.
        side: NonZeroU32,
    },
    /// Gemini 2's tiles of 258 tokens.
    GeminiTiles,
    /// Qwen-VL's grid of squares, with the given side length in pixels.
    Grid(NonZeroU32),
    /// A fixed number of tokens, regardless of size.
    Flat(usize),
}

/// The strongest output constraint that a model's API supports.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StructuredOutput {
    /// The API enforces a JSON Schema.
    JsonSchema,
    /// The API guarantees a JSON object, but the schema must be described in the prompt.
    JsonObject,
    /// The API enforces nothing, so the whole format must be described in the prompt.
    Text,
}
