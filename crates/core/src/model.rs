//! What cuecard knows of a model.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

/// A model's limits, prices and ways of counting.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ModelCard {
    /// `provider/model`.
    pub id: String,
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
}

impl ModelCard {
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
}

/// A built-in way to count text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tokenizer {
    /// The vocabulary of GPT-4o and later.
    O200kBase,
    /// The vocabulary of GPT-3.5 and GPT-4.
    Cl100kBase,
    /// A cautious stand-in for a vocabulary of which nothing is known.
    Estimate,
    /// A closer stand-in for a large multilingual vocabulary, such as Gemini's or Qwen's.
    EstimateLarge,
}

impl Tokenizer {
    /// Its name in settings.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::O200kBase => "o200k_base",
            Self::Cl100kBase => "cl100k_base",
            Self::Estimate => "estimate",
            Self::EstimateLarge => "estimate_large",
        }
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
