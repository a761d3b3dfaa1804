//! The table of model metadata. Built-in models are defined in `models.yaml`, in the same format as in settings.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use cuecard_compiler::{Document, Located};
use cuecard_core::{
    Api, Code, Diagnostic, ImageRule, Limits, Modality, ModelInfo, Price, Reasoning,
    StructuredOutput, Tokenizer, nearest,
};
use cuecard_tokens::{Counter, Overhead};
use indexmap::IndexMap;
use jiff::civil::Date;
use serde::Deserialize;

use super::providers::Providers;
use super::tokenizer;
use crate::files::disk;

/// Ollama's context window on most machines, whatever the model supports. It silently truncates a longer request.
const OLLAMA_WINDOW: usize = 4096;

/// ChatML and Llama 3 use four tokens around a message besides its role. One more is added as a margin.
const DEFAULT_MESSAGE_OVERHEAD: usize = 5;

/// The tokens allowed for the instructions that a chat template prints before the first tool.
const DEFAULT_TOOLS_OVERHEAD: usize = 150;

static BUILT_IN: LazyLock<Models> = LazyLock::new(|| {
    let document = Document::new("models.yaml", include_str!("models.yaml"));
    let mut models = Models(IndexMap::new());
    let entries = document.parse(&Limits::default());
    entries
        .and_then(|entries| models.add_entries(entries, &document))
        .expect("the built-in table is valid");
    models.apply_providers(&Providers::default());
    models
});

/// Model metadata by model ID.
#[derive(Debug, Clone)]
pub struct Models(IndexMap<String, ModelInfo>);

/// A model's entry in settings. Unset fields come from the model that it overrides or is `like`.
///
/// The other fields mean the same as those of [`ModelInfo`].
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ModelEntry {
    /// The ID of another model whose metadata is copied.
    like: Option<String>,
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
    retires: Option<Date>,
}

impl Default for Models {
    fn default() -> Self {
        BUILT_IN.clone()
    }
}

impl Models {
    /// Iterates over all models, built-in ones first.
    pub fn iter(&self) -> impl Iterator<Item = &ModelInfo> {
        self.0.values()
    }

    /// Adds `model`, replacing any model with the same ID.
    pub fn insert(&mut self, model: ModelInfo) {
        self.0.insert(model.id.clone(), model);
    }

    /// Looks up a model by `provider/model`, by a name that only one provider has, or by a dated snapshot of
    /// either, such as `gpt-5.4-mini-2026-03-17`. Any `ollama` model and any fine-tuned OpenAI model is found too.
    pub fn get(&self, id: &str) -> Result<ModelInfo, Diagnostic> {
        self.find(id).ok_or_else(|| self.unknown_model_error(id))
    }

    /// Looks up a model as [`Self::get`] does, but returns `None` if it is unknown.
    pub fn find(&self, id: &str) -> Option<ModelInfo> {
        self.find_listed(id)
            .cloned()
            .or_else(|| self.find_fine_tuned(id))
            .or_else(|| self.find_snapshot(id))
            .or_else(|| ollama_model(id))
    }

    /// Looks up a model by its full ID, or by a name that only one provider has.
    fn find_listed(&self, id: &str) -> Option<&ModelInfo> {
        self.0.get(id).or_else(|| {
            let mut same_name = self.iter().filter(|model| model.name() == id);
            let first = same_name.next();
            if same_name.next().is_none() { first } else { None }
        })
    }

    /// Looks up a fine-tuned OpenAI model, such as `ft:gpt-4o:acme::id`. It is like its base model, but its price
    /// is unknown.
    fn find_fine_tuned(&self, id: &str) -> Option<ModelInfo> {
        let name = id.trim_start_matches("openai/");
        let (base, _) = name.strip_prefix("ft:")?.split_once(':')?;
        if base.contains('/') {
            return None;
        }
        let model = self.find(&format!("openai/{base}"))?;
        Some(ModelInfo { id: format!("openai/{name}"), price: None, ..model })
    }

    /// Looks up a dated snapshot of a listed model.
    fn find_snapshot(&self, id: &str) -> Option<ModelInfo> {
        let (family, date) = split_date(id)?;
        let model = self.find_listed(family)?;
        Some(ModelInfo { id: format!("{}{date}", model.id), ..model.clone() })
    }

    /// Sets each model's API protocol to that of its provider.
    pub(crate) fn apply_providers(&mut self, providers: &Providers) {
        for model in self.0.values_mut() {
            model.api = providers.api(model.provider());
        }
    }

    fn unknown_model_error(&self, id: &str) -> Diagnostic {
        let names =
            self.iter().map(|model| if id.contains('/') { &model.id } else { model.name() });
        let suggestion =
            nearest(id, names).map(|similar| format!("did you mean `{similar}`? If not, "));
        let key = if id.contains('/') { id.to_owned() } else { format!("local/{id}") };
        Diagnostic::error(Code::UnknownModel, format!("unknown model `{id}`")).cli_hint(format!(
            "{}choose one from `cuecard models`, or describe it in cuecard.yaml:\n\
             models:\n  {key}: {{window: 32768, max_output: 4096, modalities: [text]}}",
            suggestion.unwrap_or_default()
        ))
    }

    /// Adds the model `entries` that were parsed from `document`.
    pub(crate) fn add_entries(
        &mut self,
        entries: IndexMap<String, Located<ModelEntry>>,
        document: &Document,
    ) -> Result<(), Diagnostic> {
        for (id, entry) in entries {
            let model = self
                .resolve_entry(id, &entry, disk::parent_dir(Path::new(&*document.name)))
                .map_err(|error| error.at(document.location_of(&entry)))?;
            self.insert(model);
        }
        Ok(())
    }

    /// Builds and validates the metadata for one entry. `dir` is the directory of the settings file.
    fn resolve_entry(
        &self,
        id: String,
        entry: &ModelEntry,
        dir: &Path,
    ) -> Result<ModelInfo, Diagnostic> {
        let invalid = |problem: &str| {
            Diagnostic::error(Code::InvalidModel, format!("the model `{id}` {problem}"))
        };
        let base = match (&entry.like, self.0.get(&id), entry.window) {
            // A price and a retirement date belong to one provider's offer, so a copy does not take them.
            (Some(like), ..) => ModelInfo { price: None, retires: None, ..self.get(like)? },
            (None, Some(known), _) => known.clone(),
            (None, None, Some(window)) => default_model_info(window),
            (None, None, None) => {
                return Err(invalid("needs a `window`, or another model that it is `like`"));
            }
        };
        let tokenizer = match &entry.tokenizer {
            Some(name) => tokenizer::resolve(name, dir)?,
            None => base.tokenizer,
        };
        let is_estimate = matches!(tokenizer, Tokenizer::Estimate | Tokenizer::EstimateLarge);
        // A tokenizer that the entry names is taken to be exact, unless the entry also sets a margin.
        let margin =
            if entry.tokenizer.is_some() { entry.margin } else { entry.margin.or(base.margin) };
        if margin.is_some_and(|margin| !(1.0..=100.0).contains(&margin)) {
            return Err(invalid("has a `margin` outside 1 to 100; 1.2 adds 20% to each count"));
        }
        if entry.price.is_some_and(has_negative_rate) {
            return Err(invalid("has a `price` below 0"));
        }
        Ok(ModelInfo {
            window: entry.window.unwrap_or(base.window),
            max_output: entry.max_output.unwrap_or(base.max_output),
            modalities: entry.modalities.clone().unwrap_or(base.modalities),
            price: entry.price.or(base.price),
            tokenizer,
            margin: margin.or(is_estimate.then_some(Counter::UNKNOWN_MARGIN)),
            message_overhead: entry
                .message_overhead
                .map_or(base.message_overhead, |tokens| tokens.0),
            exact_framing: entry.exact_framing.unwrap_or(base.exact_framing),
            tools_overhead: entry.tools_overhead.unwrap_or(base.tools_overhead),
            image: entry.image.unwrap_or(base.image),
            structured_output: entry.structured_output.unwrap_or(base.structured_output),
            control_tokens: entry.control_tokens.unwrap_or(base.control_tokens),
            reasoning: entry.reasoning.clone().or(base.reasoning),
            retires: entry.retires.or(base.retires),
            api: base.api,
            id,
        })
    }
}

fn has_negative_rate(price: Price) -> bool {
    let long_context_rates = price.long.into_iter().flat_map(|long| [long.input, long.output]);
    long_context_rates.chain([price.input, price.output]).chain(price.cached).any(|rate| rate < 0.0)
}

/// Returns the metadata assumed for `id`, if it names an Ollama model.
fn ollama_model(id: &str) -> Option<ModelInfo> {
    id.starts_with("ollama/")
        .then(|| ModelInfo { id: id.to_owned(), ..default_model_info(OLLAMA_WINDOW) })
}

/// Returns conservative defaults for a model of which only the context window is known.
fn default_model_info(window: usize) -> ModelInfo {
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
        retires: None,
    }
}

/// Splits a date suffix, such as `-2024-08-06` or `-20251001`, from `id`. Older suffixes such as `-0613` are not
/// recognized, because those snapshots had different context windows.
fn split_date(id: &str) -> Option<(&str, &str)> {
    ["-0000-00-00", "-00000000"].into_iter().find_map(|shape| {
        let (family, date) = id.split_at_checked(id.len().checked_sub(shape.len())?)?;
        let matches_shape = |(expected, actual): (u8, u8)| {
            if expected == b'0' { actual.is_ascii_digit() } else { actual == expected }
        };
        shape.bytes().zip(date.bytes()).all(matches_shape).then_some((family, date))
    })
}
