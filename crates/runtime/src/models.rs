//! The table of models. The built-in ones are written exactly as a user's own are in settings.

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

pub use crate::providers::Provider;
use crate::providers::Providers;
use crate::{disk, open};

/// Ollama's window on most machines, whatever the model allows. It cuts a longer request silently.
const OLLAMA_WINDOW: usize = 4096;

/// ChatML and Llama 3 spend four tokens around a message besides its role; one more is to spare.
const UNKNOWN_OVERHEAD: usize = 5;

/// Room for the instructions that a chat template prints before any tool.
const UNKNOWN_TOOLS_OVERHEAD: usize = 150;

static BUILT_IN: LazyLock<Models> = LazyLock::new(|| {
    let document = Document::new("models.yaml", include_str!("models.yaml"));
    let mut models = Models(IndexMap::new());
    let described = document.parse(&Limits::default());
    described.and_then(|all| models.describe(all, &document)).expect("the built-in table is valid");
    models.follow(&Providers::default());
    models
});

/// Model cards by id.
#[derive(Debug, Clone)]
pub struct Models(IndexMap<String, ModelInfo>);

/// A model in settings. What it leaves out is as on the card that it changes or is `like`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Description {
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
    /// Every card, the built-in ones first.
    pub fn iter(&self) -> impl Iterator<Item = &ModelInfo> {
        self.0.values()
    }

    /// Adds `card`, or replaces the one with its id.
    pub fn insert(&mut self, card: ModelInfo) {
        self.0.insert(card.id.clone(), card);
    }

    /// The card for `provider/model`, for a name that only one provider has, or for a dated snapshot
    /// of either, such as `gpt-5.4-mini-2026-03-17`. Any model of `ollama` has one, and so has a
    /// fine-tuned one of OpenAI's.
    pub fn get(&self, id: &str) -> Result<ModelInfo, Diagnostic> {
        self.find(id).ok_or_else(|| self.unknown(id))
    }

    pub fn find(&self, id: &str) -> Option<ModelInfo> {
        let find = |id: &str| {
            let mut named = self.iter().filter(|card| card.name() == id);
            self.0.get(id).or_else(|| named.next().filter(|_| named.next().is_none()))
        };
        let snapshot = || {
            let (family, date) = split_date(id)?;
            find(family).map(|card| ModelInfo { id: format!("{}{date}", card.id), ..card.clone() })
        };
        let tuned = || {
            let name = id.trim_start_matches("openai/");
            let (base, _) = name
                .strip_prefix("ft:")?
                .split_once(':')
                .filter(|(base, _)| !base.contains('/'))?;
            let card = self.find(&format!("openai/{base}"))?;
            Some(ModelInfo { id: format!("openai/{name}"), price: None, ..card })
        };
        let pulled = || {
            id.starts_with("ollama/")
                .then(|| ModelInfo { id: id.to_owned(), ..unknown_card(OLLAMA_WINDOW) })
        };
        find(id).cloned().or_else(tuned).or_else(snapshot).or_else(pulled)
    }

    /// Gives each card the API of its provider.
    pub(crate) fn follow(&mut self, providers: &Providers) {
        self.0.values_mut().for_each(|card| card.api = providers.api(card.provider()));
    }

    fn unknown(&self, id: &str) -> Diagnostic {
        let names = self.iter().map(|card| if id.contains('/') { &card.id } else { card.name() });
        let guess = nearest(id, names).map(|meant| format!("did you mean `{meant}`? If not, "));
        let key = if id.contains('/') { id.to_owned() } else { format!("local/{id}") };
        Diagnostic::error(Code::UnknownModel, format!("unknown model `{id}`")).cli_hint(format!(
            "{}choose one from `cuecard models`, or describe it in cuecard.yaml:\n\
             models:\n  {key}: {{window: 32768, max_output: 4096, modalities: [text]}}",
            guess.unwrap_or_default()
        ))
    }

    pub(crate) fn describe(
        &mut self,
        all: IndexMap<String, Located<Description>>,
        document: &Document,
    ) -> Result<(), Diagnostic> {
        for (id, description) in all {
            let card = self
                .card(id, &description, disk::folder(Path::new(&*document.name)))
                .map_err(|mistake| mistake.at(document.place(&description)))?;
            self.insert(card);
        }
        Ok(())
    }

    fn card(
        &self,
        id: String,
        described: &Description,
        folder: &Path,
    ) -> Result<ModelInfo, Diagnostic> {
        let mistake =
            |what: &str| Diagnostic::error(Code::InvalidModel, format!("the model `{id}` {what}"));
        let base = match (&described.like, self.0.get(&id), described.window) {
            // A price and a retirement date belong to one provider's offer, so a copy does not take them.
            (Some(like), ..) => ModelInfo { price: None, retires: None, ..self.get(like)? },
            (None, Some(known), _) => known.clone(),
            (None, None, Some(window)) => unknown_card(window),
            (None, None, None) => {
                return Err(mistake("needs a `window`, or another model that it is `like`"));
            }
        };
        let tokenizer = described
            .tokenizer
            .as_ref()
            .map_or(Ok(base.tokenizer), |name| open::tokenizer(name, folder))?;
        let is_stand_in = matches!(tokenizer, Tokenizer::Estimate | Tokenizer::EstimateLarge);
        // Naming a vocabulary says that it is the model's own, unless a margin says otherwise.
        let margin = described.margin.or(base.margin.filter(|_| described.tokenizer.is_none()));
        if margin.is_some_and(|margin| !(1.0..=100.0).contains(&margin)) {
            return Err(mistake("has a `margin` outside 1 to 100; 1.2 adds a fifth to each count"));
        }
        if described.price.is_some_and(|price| {
            let long = price.long.into_iter().flat_map(|long| [long.input, long.output]);
            long.chain([price.input, price.output]).chain(price.cached).any(|one| one < 0.0)
        }) {
            return Err(mistake("has a `price` below 0"));
        }
        Ok(ModelInfo {
            window: described.window.unwrap_or(base.window),
            max_output: described.max_output.unwrap_or(base.max_output),
            modalities: described.modalities.clone().unwrap_or(base.modalities),
            price: described.price.or(base.price),
            tokenizer,
            margin: margin.or(is_stand_in.then_some(Counter::UNKNOWN_MARGIN)),
            message_overhead: described
                .message_overhead
                .map_or(base.message_overhead, |tokens| tokens.0),
            exact_framing: described.exact_framing.unwrap_or(base.exact_framing),
            tools_overhead: described.tools_overhead.unwrap_or(base.tools_overhead),
            image: described.image.unwrap_or(base.image),
            structured_output: described.structured_output.unwrap_or(base.structured_output),
            control_tokens: described.control_tokens.unwrap_or(base.control_tokens),
            reasoning: described.reasoning.clone().or(base.reasoning),
            retires: described.retires.or(base.retires),
            api: base.api,
            id,
        })
    }
}

/// What is assumed of a model that is not described: the cautious choice each time.
fn unknown_card(window: usize) -> ModelInfo {
    ModelInfo {
        id: String::new(),
        api: Api::default(),
        window,
        max_output: window,
        modalities: vec![Modality::Text],
        price: None,
        tokenizer: Tokenizer::Estimate,
        margin: Some(Counter::UNKNOWN_MARGIN),
        message_overhead: UNKNOWN_OVERHEAD,
        exact_framing: false,
        tools_overhead: UNKNOWN_TOOLS_OVERHEAD,
        // Qwen2.5-VL's rule, the dearest of those that are published.
        image: ImageRule::Grid(const { std::num::NonZeroU32::new(28).unwrap() }),
        structured_output: StructuredOutput::JsonSchema,
        control_tokens: true,
        reasoning: None,
        retires: None,
    }
}

/// `id` without a final `-2024-08-06` or `-20251001`, and that ending. Older snapshots, such as
/// `-0613`, had windows of their own.
fn split_date(id: &str) -> Option<(&str, &str)> {
    ["-0000-00-00", "-00000000"].into_iter().find_map(|shape| {
        let (family, date) = id.split_at_checked(id.len().checked_sub(shape.len())?)?;
        let fits = |(wanted, found): (u8, u8)| {
            if wanted == b'0' { found.is_ascii_digit() } else { found == wanted }
        };
        shape.bytes().zip(date.bytes()).all(fits).then_some((family, date))
    })
}
