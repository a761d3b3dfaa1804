//! The entry point: loads prompts and inputs, and compiles, counts and inspects.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use cuecard_compiler::{Attachment, Compiled, Context, Document, Inputs, Prompt};
use cuecard_core::{Diagnostic, ModelCard};
use cuecard_intake::{File, Grain, Route};
use cuecard_tokens::{Counter, Encoder};
use serde::Serialize;

use crate::{Inspection, Result, Settings, disk};

/// Does all of cuecard's work under one project's [`Settings`]. Share one between threads.
#[derive(Debug, Clone, Default)]
pub struct Engine {
    settings: Settings,
}

/// What one call may set besides its inputs.
#[derive(Clone, Default)]
pub struct Options {
    /// Overrides the prompt's model.
    pub model: Option<String>,
    /// Overrides the prompt's window.
    pub window: Option<usize>,
    /// Overrides the prompt's reserve.
    pub reserve: Option<usize>,
    /// The scopes that the call is granted, for sections with `requires`.
    pub grants: Vec<String>,
    /// The encoding of text files that name none and have no byte order mark.
    pub encoding: Option<String>,
    /// Counts text in place of the model's built-in tokenizer, with no margin.
    pub encoder: Option<Arc<dyn Encoder>>,
}

/// The size of a text or an image for one model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Count {
    /// Its tokens, with no message framing.
    pub tokens: usize,
    /// Whether that is what the provider counts, and not an estimate with a margin.
    pub exact: bool,
}

impl Engine {
    /// An engine under `settings`.
    pub fn new(settings: Settings) -> Self {
        Self { settings }
    }

    /// Its settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Loads the prompt file at `path`, with its fragments.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Prompt> {
        let (path, limits) = (path.as_ref(), &self.settings.limits);
        let fragments = |relative: &str| disk::fragment(disk::folder(path), relative, limits);
        Prompt::parse(&disk::document(path, limits)?, &fragments)
    }

    /// Loads a prompt from `yaml`, as if it were a file called `name`. It can use only the built-in
    /// fragments, so no text of a prompt makes this read a file.
    pub fn parse(&self, name: &str, yaml: &str) -> Result<Prompt> {
        Prompt::parse(&Document::new(name, yaml), &|_| {
            Err("the prompt was not loaded from a file".to_owned())
        })
    }

    /// Loads inputs for `prompt` from the YAML or JSON file at `path`. The paths in it are relative
    /// to its folder.
    pub fn load_inputs(&self, prompt: &Prompt, path: impl AsRef<Path>) -> Result<Inputs> {
        let (path, limits) = (path.as_ref(), &self.settings.limits);
        Ok(Inputs::parse(&disk::document(path, limits)?, disk::folder(path), prompt, limits)?)
    }

    /// Reads all of `reader`, such as standard input, as a file called `name`.
    pub fn attach(&self, name: &str, reader: impl Read) -> Result<Attachment> {
        Ok(Attachment::bytes(name, disk::read_all(name, reader, 0, &self.settings.limits)?))
    }

    /// Compiles `prompt` with `inputs` into a request that fits, or says why there is none.
    pub fn compile(&self, prompt: &Prompt, inputs: &Inputs, options: &Options) -> Result<Compiled> {
        let model = self.model(Some(prompt), options)?;
        self.with_context(&model, options, |context| {
            cuecard_compiler::compile(prompt, inputs, context)
        })
    }

    /// Counts `text`.
    pub fn count(&self, text: &str, options: &Options) -> Result<Count> {
        Ok(count_text(&options.counter(&self.model(None, options)?), text))
    }

    /// Counts a file: an image by its size, and anything else as the text that it is.
    pub fn count_file(&self, file: &Attachment, options: &Options) -> Result<Count> {
        let model = self.model(None, options)?;
        let counter = options.counter(&model);
        self.with_file(file, file.file_name(), options, |file| {
            let media_type = cuecard_intake::media_type(file)?;
            if !media_type.starts_with("image/") {
                return Ok(count_text(&counter, &cuecard_intake::decode(file)?));
            }
            cuecard_intake::route(&media_type, &model).require(file.name, &model)?;
            let (width, height) = cuecard_intake::image_size(file, &self.settings.limits)?;
            Ok(Count { tokens: counter.image(width, height), exact: counter.is_exact_on_images() })
        })
        .map_err(Into::into)
    }

    /// Parses a file into its chunks and, if `options` name a model, routes it to that.
    pub fn inspect(&self, file: &Attachment, options: &Options) -> Result<Inspection> {
        let model = options.model.as_ref().map(|id| self.settings.models.get(id)).transpose()?;
        self.with_file(file, file.file_name(), options, |file| {
            let media_type = cuecard_intake::media_type(file)?;
            let route = model.map(|model| cuecard_intake::route(&media_type, &model));
            let source = match cuecard_intake::read(file, Grain::Size, &self.settings.limits) {
                // The route is the answer that was asked for.
                Err(refusal) if route.is_some() && refusal.code == "unsupported-media" => None,
                read => Some(read?),
            };
            Ok(Inspection { media_type, source, route })
        })
        .map_err(Into::into)
    }

    /// How files of `media_type` reach `model`, or why they do not.
    pub fn route(&self, media_type: &str, model: &str) -> Result<Route> {
        Ok(cuecard_intake::route(media_type, &self.settings.models.get(model)?))
    }

    /// The card of the call's model, else of the prompt's, else of the default in settings.
    pub(crate) fn model(
        &self,
        prompt: Option<&Prompt>,
        options: &Options,
    ) -> Result<ModelCard, Diagnostic> {
        let (id, place) = options
            .model
            .as_deref()
            .map(|id| (id, None))
            .or_else(|| prompt?.model())
            .or(self.settings.model.as_deref().map(|id| (id, None)))
            .ok_or_else(|| {
                Diagnostic::error("no-model", "no model is named").hint(
                    "pass `--model openai/gpt-4o`, or set `model` in the prompt or in cuecard.yaml",
                )
            })?;
        self.settings.models.get(id).map_err(|unknown| unknown.at(place.cloned()))
    }

    pub(crate) fn with_context<T>(
        &self,
        model: &ModelCard,
        options: &Options,
        work: impl FnOnce(&Context<'_>) -> T,
    ) -> T {
        let limits = &self.settings.limits;
        let read = |attachment: &Attachment, name: &str, grain: Grain<'_>| {
            self.with_file(attachment, name, options, |file| {
                cuecard_intake::read(file, grain, limits).map(Arc::new)
            })
        };
        let Options { window, reserve, ref grants, .. } = *options;
        work(&Context {
            counter: options.counter(model),
            window,
            reserve,
            grants,
            limits,
            read: &read,
        })
    }

    fn with_file<T>(
        &self,
        attachment: &Attachment,
        name: &str,
        options: &Options,
        work: impl FnOnce(&File<'_>) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        work(&File {
            name,
            bytes: &disk::bytes(attachment, &self.settings.limits)?,
            media_type: attachment.media_type.as_deref(),
            encoding: attachment.encoding.as_deref().or(options.encoding.as_deref()),
            layout: attachment.layout,
        })
    }
}

fn count_text(counter: &Counter<'_>, text: &str) -> Count {
    Count { tokens: counter.text(text), exact: counter.is_exact() }
}

impl Options {
    /// Options that name the model and nothing else.
    pub fn for_model(model: impl Into<String>) -> Self {
        Self { model: Some(model.into()), ..Self::default() }
    }

    fn counter<'a>(&'a self, model: &'a ModelCard) -> Counter<'a> {
        self.encoder
            .as_deref()
            .map_or_else(|| Counter::new(model), |encoder| Counter::with_encoder(model, encoder))
    }
}
