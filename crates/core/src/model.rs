//! What cuecard knows of a model.

use std::fmt;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::civil::Date;
use serde::{Deserialize, Serialize, Serializer};

use crate::Reasoning;

/// A model's limits, prices and ways of counting.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ModelInfo {
    /// `provider/model`.
    pub id: String,
    /// How its provider is spoken to.
    pub api: Api,
    /// The tokens that a request and its reply may take together.
    pub window: usize,
    /// The longest reply, in tokens.
    pub max_output: usize,
    /// What it takes in.
    pub modalities: Vec<Modality>,
    /// What it costs, if that is known.
    pub price: Option<Price>,
    /// What its text is counted with.
    pub tokenizer: Tokenizer,
    /// What counts are multiplied by, where `tokenizer` only stands in for the model's own.
    pub margin: Option<f64>,
    /// The tokens that frame each message, its role aside.
    pub message_overhead: usize,
    /// Whether the framing of messages and tools is known to match the provider's bill.
    pub exact_framing: bool,
    /// The tokens of a hidden prompt that offering any tool adds.
    pub tools_overhead: usize,
    /// What an image costs.
    pub image: ImageRule,
    /// How it can be held to an output format.
    pub structured_output: StructuredOutput,
    /// Whether its server may take text such as `<|im_start|>` for a control token.
    pub control_tokens: bool,
    /// How it reasons. Without this, it is sent whatever the prompt sets.
    pub reasoning: Option<Arc<Reasoning>>,
    /// The day on which its provider shuts it down, if that has been announced.
    pub retires: Option<Date>,
}

impl ModelInfo {
    /// The part of the id before the first slash.
    pub fn provider(&self) -> &str {
        self.id.split_once('/').map_or("", |(provider, _)| provider)
    }

    /// The name that the provider knows it by.
    pub fn name(&self) -> &str {
        self.id.split_once('/').map_or(&self.id, |(_, name)| name)
    }

    /// Whether it takes images.
    pub fn sees_images(&self) -> bool {
        self.modalities.contains(&Modality::Image)
    }
}

/// The form of a provider's requests, replies and errors.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// OpenAI's own Chat Completions.
    OpenAi,
    /// Chat Completions as other servers take them: llama.cpp, vLLM, Ollama, DeepSeek.
    #[default]
    Compatible,
    /// The same, with Alibaba's meaning of the error codes.
    DashScope,
    /// Anthropic's Messages.
    Anthropic,
    /// Gemini's `generateContent`.
    Gemini,
}

impl Api {
    /// The longest reply that Anthropic's SDKs ask for without streaming, since an idle connection would not
    /// last out a longer one.
    pub const ANTHROPIC_UNSTREAMED: usize = 21_333;

    /// Whether it is Chat Completions on a server that is not OpenAI's.
    pub fn is_compatible(self) -> bool {
        matches!(self, Self::Compatible | Self::DashScope)
    }

    /// The key of a message's `provider_data` that holds what only this API takes back.
    pub fn replay_key(self) -> Option<&'static str> {
        match self {
            Self::Anthropic => Some("anthropic"),
            Self::Gemini => Some("gemini"),
            Self::OpenAi | Self::Compatible | Self::DashScope => None,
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

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// Of the request.
    pub input: f64,
    /// Of the reply.
    pub output: f64,
    /// Of the request, where the provider's prefix cache holds it.
    pub cached: Option<f64>,
    /// What holds instead for a long request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub long: Option<LongPrice>,
}

/// The prices of a whole call whose request is long. Cached tokens keep their discount.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LongPrice {
    /// The most tokens of a request at the usual price.
    pub above: usize,
    /// Of the request.
    pub input: f64,
    /// Of the reply.
    pub output: f64,
}

/// What text is counted with.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Tokenizer {
    /// The vocabulary of GPT-4o and later.
    O200kBase,
    /// The vocabulary of GPT-3.5 and GPT-4.
    Cl100kBase,
    /// A cautious stand-in for a vocabulary of which nothing is known.
    Estimate,
    /// A closer stand-in for a large multilingual vocabulary, such as Gemini's or Qwen's.
    EstimateLarge,
    /// The `tokenizer.json` and chat template in a folder.
    Folder(PathBuf),
    /// Those of a model on Hugging Face: `owner/name`, or `owner/name@revision`.
    Hub(String),
}

impl Tokenizer {
    /// Those that need no file.
    pub const BUILT_IN: [Self; 4] =
        [Self::O200kBase, Self::Cl100kBase, Self::Estimate, Self::EstimateLarge];
}

/// Its name in settings.
impl fmt::Display for Tokenizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::O200kBase => "o200k_base".into(),
            Self::Cl100kBase => "cl100k_base".into(),
            Self::Estimate => "estimate".into(),
            Self::EstimateLarge => "estimate_large".into(),
            Self::Folder(path) => path.to_string_lossy(),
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
        /// The cost of any image.
        base: usize,
        /// The cost of each tile.
        per_tile: usize,
    },
    /// OpenAI's 32-pixel patches, at high detail.
    Patches {
        /// The most patches; a larger image is shrunk.
        budget: NonZeroU32,
        /// The longest side in pixels.
        side: NonZeroU32,
        /// Tokens for each patch.
        multiplier: f64,
    },
    /// Anthropic's 28-pixel patches.
    Claude {
        /// The most patches; a larger image is shrunk.
        budget: NonZeroU32,
        /// The longest side in pixels.
        side: NonZeroU32,
    },
    /// Gemini 2's tiles of 258 tokens.
    GeminiTiles,
    /// Qwen-VL's squares, this many pixels a side.
    Grid(NonZeroU32),
    /// The same cost at any size.
    Flat(usize),
}

/// The strongest output constraint that a model's API takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StructuredOutput {
    /// A JSON Schema.
    JsonSchema,
    /// Some JSON object; a schema has to be put into the text.
    JsonObject,
    /// None; the whole format has to be put into the text.
    Text,
}
