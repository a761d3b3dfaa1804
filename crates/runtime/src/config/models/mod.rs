//! Looks up a model's metadata, in the project's settings and then in the catalogue.

mod catalog;
mod entry;
mod litellm;

use std::path::Path;
use std::sync::Arc;

use cuecard_compiler::{Document, Located};
use cuecard_core::{Code, Diagnostic, ModelInfo, Price, nearest};
use indexmap::IndexMap;

pub(crate) use self::catalog::Catalog;
pub(crate) use self::entry::ModelEntry;
use self::entry::default_model_info;
pub(crate) use self::litellm::convert_table;
use super::providers::Providers;
use crate::files::disk;

/// Ollama's context window on most machines, whatever the model supports. It silently truncates a longer request.
const OLLAMA_WINDOW: usize = 4096;

/// The vendors whose models only they and their resellers serve. A bare name always means the vendor.
const CLOSED_VENDORS: [&str; 4] = ["openai", "anthropic", "gemini", "xai"];

/// The vendors that publish weights. A project that declares a model of the same name hosts it itself, and its data
/// must not go to the vendor instead.
const OPEN_VENDORS: [&str; 3] = ["deepseek", "mistral", "dashscope"];

/// The providers that resell the vendors' models.
const RESELLERS: [&str; 4] = ["azure", "vertex", "bedrock", "openrouter"];

/// Model metadata by model ID.
#[derive(Debug, Clone)]
pub struct Models {
    catalog: Arc<Catalog>,
    /// The models that the project adds or changes.
    declared: IndexMap<String, ModelInfo>,
    /// The providers, which decide each model's API.
    providers: Providers,
}

/// Has the built-in catalogue.
impl Default for Models {
    fn default() -> Self {
        Self::new(Catalog::built_in())
    }
}

impl Models {
    pub(crate) fn new(catalog: Arc<Catalog>) -> Self {
        Self { catalog, declared: IndexMap::new(), providers: Providers::default() }
    }

    /// Iterates over the IDs of all models, the catalogue's first.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        let listed = self.catalog.ids().filter(|id| !self.declared.contains_key(*id));
        listed.chain(self.declared.keys().map(String::as_str))
    }

    /// Iterates over all models, the catalogue's first.
    pub fn iter(&self) -> impl Iterator<Item = ModelInfo> {
        self.ids().filter_map(|id| self.find(id))
    }

    /// Adds `model`, replacing any model with the same ID.
    pub fn insert(&mut self, model: ModelInfo) {
        self.declared.insert(model.id.clone(), model);
    }

    /// Looks up a model by `provider/model`, or by its name alone, which means its vendor's or the only declared
    /// model of that name. A dated snapshot such as `gpt-5.4-mini-2026-03-17`, a reseller's name for a known model,
    /// a fine-tuned OpenAI model and any `ollama` model are found too.
    pub fn get(&self, id: &str) -> Result<ModelInfo, Diagnostic> {
        self.find(id).ok_or_else(|| self.unknown_model_error(id))
    }

    /// Looks up a model as [`Self::get`] does, but returns `None` if it is unknown.
    pub fn find(&self, id: &str) -> Option<ModelInfo> {
        self.find_described(id)
            .or_else(|| id.starts_with("ollama/").then(|| self.assume(id, OLLAMA_WINDOW)))
    }

    /// Looks up a model as [`Self::find`] does, but never guesses its context window.
    pub fn find_described(&self, id: &str) -> Option<ModelInfo> {
        let model = self
            .find_by_id(id)
            .or_else(|| self.find_by_name(id))
            .or_else(|| self.find_fine_tuned(id))
            .or_else(|| self.find_resold(id))?;
        Some(self.with_api(model))
    }

    /// Returns conservative metadata for the unknown model `id`, with the given context window.
    pub fn assume(&self, id: &str, window: usize) -> ModelInfo {
        self.with_api(ModelInfo { id: id.to_owned(), ..default_model_info(window) })
    }

    /// Looks up an embedding model by its ID or name. Returns its ID and its price.
    pub fn find_embedding(&self, name: &str) -> Option<(String, Price)> {
        let vendors = CLOSED_VENDORS.into_iter().chain(OPEN_VENDORS);
        let mut ids =
            [name.to_owned()].into_iter().chain(vendors.map(|vendor| format!("{vendor}/{name}")));
        let (id, input) =
            ids.find_map(|id| self.catalog.embedding_price(&id).map(|input| (id, input)))?;
        Some((id, Price { input, output: 0.0, cached: None, long: Vec::new() }))
    }

    fn with_api(&self, model: ModelInfo) -> ModelInfo {
        ModelInfo { api: self.providers.api(model.provider(), model.name()), ..model }
    }

    /// Looks up a full ID. A change that settings make to a model also applies to its dated snapshots.
    fn find_by_id(&self, id: &str) -> Option<ModelInfo> {
        let undated = without_date(id);
        let model = (self.declared.get(id))
            .or_else(|| self.declared.get(undated?))
            .or_else(|| self.catalog.get(id))
            .or_else(|| self.catalog.get(undated?))?;
        let mut model = model.clone();
        id.clone_into(&mut model.id);
        Some(model)
    }

    fn find_by_name(&self, name: &str) -> Option<ModelInfo> {
        let find_at = |provider: &str| self.find_by_id(&format!("{provider}/{name}"));
        let only_declared = || {
            let has_name = |model: &&ModelInfo| {
                model.name() == name || Some(model.name()) == without_date(name)
            };
            let mut providers = self.declared.values().filter(has_name).map(ModelInfo::provider);
            let first = providers.next()?;
            providers.all(|other| other == first).then(|| find_at(first))?
        };
        // Google publishes Gemma's weights.
        let (closed, open) = if name.contains("gemma") {
            (&[][..], &["gemini"][..])
        } else {
            (&CLOSED_VENDORS[..], &OPEN_VENDORS[..])
        };
        (closed.iter().copied().find_map(find_at))
            .or_else(only_declared)
            .or_else(|| open.iter().copied().find_map(find_at))
    }

    /// Looks up a fine-tuned OpenAI model, such as `ft:gpt-4o:acme::id`. It is like its base model, but its price
    /// is unknown.
    fn find_fine_tuned(&self, id: &str) -> Option<ModelInfo> {
        let name = id.trim_start_matches("openai/");
        let (base, _) = name.strip_prefix("ft:")?.split_once(':')?;
        let model = self.find_by_id(&format!("openai/{base}"))?;
        Some(ModelInfo { id: format!("openai/{name}"), price: None, ..model })
    }

    /// Looks up a vendor's model under a reseller's name for it, such as `openrouter/anthropic/claude-opus-5.5:nitro`
    /// or `bedrock/eu.anthropic.claude-opus-5-5`. The price and the retirement date are unknown.
    fn find_resold(&self, id: &str) -> Option<ModelInfo> {
        let (_, name) = id.split_once('/').filter(|(provider, _)| RESELLERS.contains(provider))?;
        let name =
            name.rsplit('/').next()?.rsplit("anthropic.").next()?.split(['@', ':']).next()?;
        let model =
            self.find_by_name(name).or_else(|| self.find_by_name(&name.replace('.', "-")))?;
        Some(ModelInfo { id: id.to_owned(), price: None, retires: None, ..model })
    }

    /// Sets the providers that decide each model's API.
    pub(crate) fn apply_providers(&mut self, providers: &Providers) {
        self.providers = providers.clone();
    }

    fn unknown_model_error(&self, id: &str) -> Diagnostic {
        let names = self.ids().filter_map(|known| match known.split_once('/') {
            _ if id.contains('/') => Some(known),
            Some((provider, name)) if !RESELLERS.contains(&provider) => Some(name),
            _ => None,
        });
        let suggestion =
            nearest(id, names).map(|similar| format!("did you mean `{similar}`? If not, "));
        let key = if id.contains('/') { id.to_owned() } else { format!("local/{id}") };
        Diagnostic::error(Code::UnknownModel, format!("unknown model `{id}`")).cli_hint(format!(
            "{}choose one from `cuecard models`, run `cuecard models update`, or describe it in cuecard.yaml:\n\
             models:\n  {key}: {{window: TOKENS, max_output: TOKENS, modalities: [text]}}",
            suggestion.unwrap_or_default()
        ))
    }

    /// Adds the model `entries` that were parsed from `document`.
    pub(crate) fn add_entries(
        &mut self,
        entries: IndexMap<String, Located<ModelEntry>>,
        document: &Document,
    ) -> Result<(), Diagnostic> {
        let dir = disk::parent_dir(Path::new(&*document.name));
        for (id, entry) in entries {
            let locate = |error: Diagnostic| error.at(document.location_of(&entry));
            let base = match &entry.like {
                // A price and a retirement date belong to one provider's offer, so a copy does not take them.
                Some(like) => Some(ModelInfo {
                    price: None,
                    retires: None,
                    ..self.get(like).map_err(locate)?
                }),
                None => self.find_by_id(&id),
            };
            self.insert(entry.resolve(id, base, dir).map_err(locate)?);
        }
        Ok(())
    }
}

/// Removes a date suffix, such as `-2024-08-06` or `-20251001`, from `id`. Older suffixes such as `-0613` are not
/// recognized, because those snapshots had different context windows.
fn without_date(id: &str) -> Option<&str> {
    ["-0000-00-00", "-00000000"].into_iter().find_map(|shape| {
        let (family, date) = id.split_at_checked(id.len().checked_sub(shape.len())?)?;
        let matches_shape = |(expected, actual): (u8, u8)| {
            if expected == b'0' { actual.is_ascii_digit() } else { actual == expected }
        };
        shape.bytes().zip(date.bytes()).all(matches_shape).then_some(family)
    })
}
