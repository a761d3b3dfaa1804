//! The keys that describe a model, and their defaults.

use std::path::Path;
use std::sync::Arc;

use cuecard_core::{
    Api, Code, Diagnostic, ImageRule, Modality, ModelInfo, Price, Reasoning, StructuredOutput,
    Tokenizer, Unsupported,
};
use cuecard_tokens::{Counter, Overhead};
use jiff::civil::Date;
use serde::Deserialize;

use crate::config::tokenizer;

/// ChatML and Llama 3 use four tokens around a message besides its role. One more is added as a margin.
const DEFAULT_MESSAGE_OVERHEAD: usize = 5;

/// The tokens allowed for the instructions that a chat template prints before the first tool.
const DEFAULT_TOOLS_OVERHEAD: usize = 150;

/// A model's entry in settings or in the catalogue. Unset fields come from the model that it overrides or is `like`.
///
/// The other fields mean the same as those of [`ModelInfo`].
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ModelEntry {
    /// The ID of another model whose metadata is copied.
    pub(super) like: Option<String>,
    window: Option<usize>,
    #[serde(alias = "output_limit")]
    max_output: Option<usize>,
    modalities: Option<Vec<Modality>>,
    price: Option<Price>,
    tokenizer: Option<String>,
    margin: Option<f64>,
    message_overhead: Option<Overhead>,
    exact_framing: Option<bool>,
    tools_overhead: Option<usize>,
    image: Option<ImageRule>,
    structured_output: Option<StructuredOutput>,
    control_tokens: Option<bool>,
    reasoning: Option<Arc<Reasoning>>,
    unsupported: Option<Arc<[Unsupported]>>,
    retires: Option<Date>,
}

impl ModelEntry {
    /// Builds and validates the metadata of the model `id`. Unset keys come from `base`, and a tokenizer's path
    /// starts at `dir`.
    pub(super) fn resolve(
        &self,
        id: String,
        base: Option<ModelInfo>,
        dir: &Path,
    ) -> Result<ModelInfo, Diagnostic> {
        let invalid = |problem: &str| {
            Diagnostic::error(Code::InvalidModel, format!("the model `{id}` {problem}"))
        };
        let Some(base) = base.or_else(|| self.window.map(default_model_info)) else {
            return Err(invalid("needs a `window`, or another model that it is `like`"));
        };
        let tokenizer = match &self.tokenizer {
            Some(name) => tokenizer::resolve(name, dir)?,
            None => base.tokenizer,
        };
        let is_estimate = matches!(tokenizer, Tokenizer::Estimate | Tokenizer::EstimateLarge);
        // A tokenizer that the entry names is taken to be exact, unless the entry also sets a margin.
        let margin =
            if self.tokenizer.is_some() { self.margin } else { self.margin.or(base.margin) };
        if margin.is_some_and(|margin| !(1.0..=100.0).contains(&margin)) {
            return Err(invalid("has a `margin` outside 1 to 100; 1.2 adds 20% to each count"));
        }
        if self.price.as_ref().is_some_and(has_negative_rate) {
            return Err(invalid("has a `price` below 0"));
        }
        Ok(ModelInfo {
            window: self.window.unwrap_or(base.window),
            max_output: self.max_output.unwrap_or(base.max_output),
            modalities: self.modalities.clone().unwrap_or(base.modalities),
            price: self.price.clone().or(base.price),
            tokenizer,
            margin: margin.or(is_estimate.then_some(Counter::UNKNOWN_MARGIN)),
            message_overhead: self
                .message_overhead
                .map_or(base.message_overhead, |tokens| tokens.0),
            exact_framing: self.exact_framing.unwrap_or(base.exact_framing),
            tools_overhead: self.tools_overhead.unwrap_or(base.tools_overhead),
            image: self.image.unwrap_or(base.image),
            structured_output: self.structured_output.unwrap_or(base.structured_output),
            control_tokens: self.control_tokens.unwrap_or(base.control_tokens),
            reasoning: self.reasoning.clone().or(base.reasoning),
            unsupported: self.unsupported.clone().unwrap_or(base.unsupported),
            retires: self.retires.or(base.retires),
            api: base.api,
            id,
        })
    }
}

fn has_negative_rate(price: &Price) -> bool {
    let long_context_rates = price.long.iter().flat_map(|long| [long.input, long.output]);
    long_context_rates.chain([price.input, price.output]).chain(price.cached).any(|rate| rate < 0.0)
}

/// Returns conservative defaults for a model of which only the context window is known.
pub(super) fn default_model_info(window: usize) -> ModelInfo {
    ModelInfo {
        id: String::new(),
        api: Api::default(),
        window,
        max_output: window,
        modalities: vec![Modality::Text],
        price: None,
        tokenizer: Tokenizer::Estimate,
        margin: Some(Counter::UNKNOWN_MARGIN),
        message_overhead: DEFAULT_MESSAGE_OVERHEAD,
        exact_framing: false,
        tools_overhead: DEFAULT_TOOLS_OVERHEAD,
        // Qwen2.5-VL's rule, which costs the most tokens of all published rules.
        image: ImageRule::Grid(const { std::num::NonZeroU32::new(28).unwrap() }),
        structured_output: StructuredOutput::JsonSchema,
        control_tokens: true,
        reasoning: None,
        unsupported: Arc::default(),
        retires: None,
    }
}
