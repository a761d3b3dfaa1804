//! Compares two prompts: their text, their size, and anything else that the change could break.

use std::sync::Arc;

use cuecard_compiler::{Effect, Prompt, PromptIdentity};
use cuecard_core::Usage;
use cuecard_runtime::{Options, Result, is_path};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lookup::{find_version, read_files};
use super::text_diff;
use crate::model::{PromptFiles, Reference};
use crate::state::Registry;

/// The differences between two prompts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Diff {
    /// Whether the checksums differ, which means that the compiled requests can differ.
    pub changed: bool,
    /// Whether any effect is breaking.
    pub breaking: bool,
    /// The prompt before the change.
    pub old: DiffSide,
    /// The prompt after the change.
    pub new: DiffSide,
    /// The new prompt's `length` minus the old prompt's.
    pub length_difference: i64,
    /// The effects of the change other than on wording.
    pub effects: Vec<Effect>,
    /// The unified diff of their files, comments and metadata included.
    pub text: String,
}

/// One of the prompts of a [`Diff`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DiffSide {
    /// The prompt's name, version and checksum.
    #[serde(flatten)]
    pub prompt: PromptIdentity,
    /// The number of characters in the prompt's templates and safety rules.
    pub length: usize,
    /// The model that tokens are counted for, if one is configured.
    pub model: Option<String>,
    /// The tokens in that text, the tools and the schema: roughly the size of a request without any inputs.
    pub tokens: Option<usize>,
    /// The cost of those tokens per call in US dollars, if the model has a price.
    pub cost: Option<f64>,
}

impl Registry {
    /// Compares the prompts that the references `old` and `new` name. Archived versions can be compared too.
    pub fn diff(&self, old: &str, new: &str, options: &Options) -> Result<Diff> {
        let (before, old_files) = self.load_with_files(old)?;
        let (after, new_files) = self.load_with_files(new)?;
        let effects = cuecard_compiler::compare(&before, &after);
        let text = text_diff([(old, &old_files), (new, &new_files)]);
        let old = self.measure(&before, options)?;
        let new = self.measure(&after, options)?;
        Ok(Diff {
            changed: old.prompt.checksum != new.prompt.checksum,
            breaking: effects.iter().any(|effect| effect.breaking),
            length_difference: new.length as i64 - old.length as i64,
            old,
            new,
            effects,
            text,
        })
    }

    /// Loads the prompt that `reference` names, together with its source files.
    pub fn load_with_files(&self, reference: &str) -> Result<(Arc<Prompt>, PromptFiles)> {
        if is_path(reference) {
            let (prompt, files) = self.read_files(reference)?;
            return Ok((Arc::new(prompt), files));
        }
        let reference = Reference::parse(reference)?;
        let tx = &mut self.store.read()?;
        let stored = find_version(tx, &reference)?;
        Ok((self.load_version(tx, &stored)?.prompt, read_files(tx, &stored)?))
    }

    fn measure(&self, prompt: &Prompt, options: &Options) -> Result<DiffSide> {
        let model = match self.runtime().model(Some(prompt), options) {
            // An old version may name a model that settings no longer describe.
            Err(_) if options.model.is_none() => None,
            model => Some(model?),
        };
        let count = |model| {
            self.runtime().with_counter(model, options, |counter| prompt.static_tokens(counter))
        };
        let tokens = model.as_ref().map(count).transpose()?;
        let price = model.as_ref().and_then(|model| model.price.clone());
        Ok(DiffSide {
            prompt: prompt.identity().clone(),
            length: prompt.template_sources().iter().map(|text| text.chars().count()).sum(),
            model: model.map(|model| model.id),
            tokens,
            cost: tokens.zip(price).map(|(prompt_tokens, price)| {
                Usage { prompt_tokens, ..Usage::default() }.cost(&price)
            }),
        })
    }
}
