//! Model metadata: limits, prices, tokenizers and capabilities.

use std::fmt;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::civil::Date;
use serde::{Deserialize, Serialize, Serializer};

use crate::Reasoning;
use crate::conversation::Protocol;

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
    /// The date on which the provider retires the model, if announced.
    pub retires: Option<Date>,
}

impl ModelInfo {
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

    /// Returns whether this is Chat Completions on a server other than OpenAI's.
    pub fn is_compatible(self) -> bool {
        matches!(self, Self::Compatible | Self::DashScope)
    }

    /// Returns the format of the API's requests and responses.
    pub fn protocol(self) -> Protocol {
        match self {
            Self::OpenAi | Self::Compatible | Self::DashScope => Protocol::Chat,
            Self::Anthropic => Protocol::Anthropic,
            Self::Gemini => Protocol::Gemini,
        }
    }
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

/// Prices in US dollars per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// The price of input tokens.
    pub input: f64,
    /// The price of output tokens.
    pub output: f64,
    /// The price of input tokens that are read from the provider's prompt cache.
    pub cached: Option<f64>,
    /// The prices that apply instead when the request is long.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub long: Option<LongPrice>,
}

/// The prices for an entire call with a long request. Cached tokens keep their discount.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LongPrice {
    /// These prices apply when the request has more than this number of tokens.
    pub above: usize,
    /// The price of input tokens.
    pub input: f64,
    /// The price of output tokens.
    pub output: f64,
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
