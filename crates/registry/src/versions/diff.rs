//! Compares two REFs: their text, their size, and what else the change can break.

use std::sync::Arc;

use cuecard_compiler::{Effect, Prompt, PromptIdentity};
use cuecard_core::Usage;
use cuecard_runtime::{Options, Result, is_path};
use serde::Serialize;

use super::listing::{files, find};
use super::{PromptFiles, Reference, text_diff};
use crate::handle::Registry;

/// What differs between two prompts.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// Whether their checksums differ, and so their requests can.
    pub changed: bool,
    /// Whether any effect is breaking.
    pub breaking: bool,
    /// The first.
    pub old: DiffSide,
    /// The second.
    pub new: DiffSide,
    /// The second's `length` less the first's.
    pub length_difference: i64,
    /// What the change does besides changing words.
    pub effects: Vec<Effect>,
    /// The unified diff of their files, comments and metadata included.
    pub text: String,
}

/// One of the prompts of a [`Diff`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DiffSide {
    /// Its name, version and checksum.
    #[serde(flatten)]
    pub prompt: PromptIdentity,
    /// The characters of its templates and safety rules.
    pub length: usize,
    /// The model that its tokens are counted for, if one is named.
    pub model: Option<String>,
    /// The tokens of that text, its tools and its schema: about what a call takes before any data.
    pub tokens: Option<usize>,
    /// What those cost in each call, in US dollars, if the model has a price.
    pub cost: Option<f64>,
}

impl Registry {
    /// What changes from the REF `old` to the REF `new`. An archived version can be compared.
    pub fn diff(&self, old: &str, new: &str, options: &Options) -> Result<Diff> {
        let ((before, old_files), (after, new_files)) =
            (self.with_files(old)?, self.with_files(new)?);
        let (effects, text) = (
            cuecard_compiler::compare(&before, &after),
            text_diff([(old, &old_files), (new, &new_files)]),
        );
        let (old, new) = (self.side(&before, options)?, self.side(&after, options)?);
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

    pub fn with_files(&self, reference: &str) -> Result<(Arc<Prompt>, PromptFiles)> {
        if is_path(reference) {
            let (prompt, files) = self.read_files(reference)?;
            return Ok((Arc::new(prompt), files));
        }
        let (reference, view) = (Reference::parse(reference)?, &mut self.store.read()?);
        let found = find(view, &reference)?;
        Ok((self.served.prompt(view, &found)?, files(view, &found)?))
    }

    fn side(&self, prompt: &Prompt, options: &Options) -> Result<DiffSide> {
        let model = match self.runtime().model(Some(prompt), options) {
            // An old version may name a model that settings no longer describe.
            Err(_) if options.model.is_none() => None,
            model => Some(model?),
        };
        let count =
            |model| self.runtime().counting(model, options, |counter| prompt.own_tokens(counter));
        let tokens = model.as_ref().map(count).transpose()?;
        let price = model.as_ref().and_then(|model| model.price);
        Ok(DiffSide {
            prompt: prompt.identity().clone(),
            length: prompt.own_texts().iter().map(|text| text.chars().count()).sum(),
            model: model.map(|model| model.id),
            tokens,
            cost: tokens.zip(price).map(|(prompt_tokens, price)| {
                Usage { prompt_tokens, ..Usage::default() }.cost(&price)
            }),
        })
    }
}
