//! The entry point: loads prompts and inputs, and compiles, counts and inspects.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use cuecard_compiler::{Attachment, Compiled, Context, Document, Inputs, Prompt};
use cuecard_core::{Code, Diagnostic, Image, ModelInfo};
use cuecard_intake::{Grain, Route};
use cuecard_tokens::Counter;
use serde::Serialize;

use crate::bound::Pins;
use crate::cache::{Cache, CacheUse};
use crate::host::LocalEnvironment;
use crate::inspection::Inspection;
use crate::mask_key::LazyKey;
use crate::options::Options;
use crate::run::CallSink;
use crate::settings::Settings;
use crate::{Result, disk, memory};

/// Compiles and runs prompts under one project's [`Settings`]. Its clones share its caches.
#[derive(Debug, Clone)]
pub struct Runtime {
    settings: Arc<Settings>,
    pub cache: Arc<Cache>,
    pub(crate) mask_key: Arc<LazyKey>,
    pub(crate) call_sink: Option<Arc<dyn CallSink>>,
}

/// The size of a text or an image for one model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Count {
    /// Its tokens, with no message framing.
    pub tokens: usize,
    /// Whether that is what the provider counts, and not an estimate with a margin.
    pub exact: bool,
}

impl Runtime {
    /// An engine under `settings`.
    pub fn new(settings: Settings) -> Self {
        Self {
            cache: Arc::new(Cache::new(memory::configure(&settings.limits))),
            mask_key: Arc::default(),
            call_sink: None,
            settings: Arc::new(settings),
        }
    }

    /// Returns this runtime, reporting its calls to `sink`.
    #[must_use]
    pub fn with_call_sink(self, sink: Arc<dyn CallSink>) -> Self {
        Self { call_sink: Some(sink), ..self }
    }

    /// What its cache holds.
    pub fn cache_use(&self) -> CacheUse {
        self.cache.usage()
    }

    /// Its settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Loads the prompt file at `path`, with its fragments and the steps of its chain.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Prompt> {
        let (path, limits) = (path.as_ref(), self.settings.reading(path.as_ref())?);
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
        let (path, limits) = (path.as_ref(), self.settings.reading(path.as_ref())?);
        let inputs =
            Inputs::parse(&disk::document(path, limits)?, disk::folder(path), prompt, limits);
        Ok(inputs.map_err(|mistake| prompt.redact(&self.settings.guard, mistake))?)
    }

    /// Reads all of `reader`, such as standard input, as a file called `name`.
    pub fn attach(&self, name: &str, reader: impl Read) -> Result<Attachment> {
        Ok(Attachment::bytes(name, disk::read_all(name, reader, 0, &self.settings.limits)?))
    }

    /// Compiles `prompt` with `inputs` into a request that fits, or says why there is none.
    pub fn compile(&self, prompt: &Prompt, inputs: &Inputs, options: &Options) -> Result<Compiled> {
        self.compile_pinned(prompt, inputs, options, None)
    }

    /// The requests that together send each chunk of the section with `overflow: split` once. A prompt
    /// without such a section gives one.
    pub fn compile_all(
        &self,
        prompt: &Prompt,
        inputs: &Inputs,
        options: &Options,
    ) -> Result<Vec<Compiled>> {
        self.compile_all_pinned(prompt, inputs, options, None)
    }

    /// Compiles one request, with the files that a bound prompt has pinned.
    pub(crate) fn compile_pinned(
        &self,
        prompt: &Prompt,
        inputs: &Inputs,
        options: &Options,
        pins: Option<&Pins>,
    ) -> Result<Compiled> {
        let mut compiled = self.with_context(prompt, options, pins, |context| {
            cuecard_compiler::compile(prompt, inputs, context)
        })?;
        compiled.manifest.warnings.extend(self.retirement_warnings(prompt, options));
        Ok(compiled)
    }

    /// Compiles every request of a split, with the files that a bound prompt has pinned.
    pub(crate) fn compile_all_pinned(
        &self,
        prompt: &Prompt,
        inputs: &Inputs,
        options: &Options,
        pins: Option<&Pins>,
    ) -> Result<Vec<Compiled>> {
        let mut all = self.with_context(prompt, options, pins, |context| {
            cuecard_compiler::compile_all(prompt, inputs, context)
        })?;
        let warnings = self.retirement_warnings(prompt, options);
        for compiled in &mut all {
            compiled.manifest.warnings.extend_from_slice(&warnings);
        }
        Ok(all)
    }

    /// Counts `text`.
    pub fn count(&self, text: &str, options: &Options) -> Result<Count> {
        Ok(self
            .counting(&self.model(None, options)?, options, |counter| count_text(&counter, text))?)
    }

    /// Counts a file: a text format as the text that it is, a document as the text of its chunks, and
    /// an image at the size at which it would be sent.
    pub fn count_file(&self, file: &Attachment, options: &Options) -> Result<Count> {
        let model = self.model(None, options)?;
        Ok(self.counting(&model, options, |counter| self.count_with(counter, file, options))??)
    }

    fn count_with(
        &self,
        counter: Counter<'_>,
        file: &Attachment,
        options: &Options,
    ) -> Result<Count, Diagnostic> {
        let (model, limits) = (counter.model(), &self.settings.limits);
        self.host(options, None).with_file(file, file.file_name(), |file| {
            if !cuecard_intake::is_binary(&cuecard_intake::media_type(file, limits)?) {
                return Ok(count_text(&counter, &cuecard_intake::decode(file)?));
            }
            let source = cuecard_intake::read(file, Grain::Size, limits)?;
            cuecard_intake::route(&source.media_type, model).require(file.name, model)?;
            let Some(&Image { width, height, .. }) = source.image() else {
                let headers = source.tables().map(|table| table.header().into());
                let texts: Vec<_> = headers
                    .chain((0..source.len()).map(|index| source.item(index).text()))
                    .collect();
                return Ok(count_text(&counter, &texts.join("\n")));
            };
            let (width, height) =
                counter.image_size(width, height, usize::MAX).unwrap_or((width, height));
            Ok(Count { tokens: counter.image(width, height), exact: counter.is_exact_on_images() })
        })
    }

    /// Parses a file into its chunks and, if `options` name a model, routes it to that.
    pub fn inspect(&self, file: &Attachment, options: &Options) -> Result<Inspection> {
        let model = options.model.as_ref().map(|id| self.card(id)).transpose()?;
        self.host(options, None)
            .with_file(file, file.file_name(), |file| {
                let media_type = cuecard_intake::media_type(file, &self.settings.limits)?;
                let route = model.map(|model| cuecard_intake::route(&media_type, &model));
                let source = match cuecard_intake::read(file, Grain::Size, &self.settings.limits) {
                    // The route is the answer that was asked for.
                    Err(refusal) if route.is_some() && refusal.code == Code::UnsupportedMedia => {
                        None
                    }
                    read => Some(read?),
                };
                let inspection = Inspection { media_type, source, route };
                inspection.json_size()?;
                Ok(inspection)
            })
            .map_err(Into::into)
    }

    /// How files of `media_type` reach `model`, or why they do not.
    pub fn route(&self, media_type: &str, model: &str) -> Result<Route> {
        Ok(cuecard_intake::route(media_type, &self.card(model)?))
    }

    /// The card of the call's model, else of the prompt's, else of the default in settings.
    pub fn model(
        &self,
        prompt: Option<&Prompt>,
        options: &Options,
    ) -> Result<ModelInfo, Diagnostic> {
        let (id, place) = options
            .model
            .as_deref()
            .map(|id| (id, None))
            .or_else(|| prompt?.model())
            .or(self.settings.model.as_deref().map(|id| (id, None)))
            .ok_or_else(|| {
                Diagnostic::error(Code::NoModel, "no model is named").cli_hint(
                    "pass `--model openai/gpt-5.4-mini`, or set `model` in the prompt or in cuecard.yaml",
                )
            })?;
        self.card(id).map_err(|unknown| unknown.at(place.cloned()))
    }

    pub fn card(&self, id: &str) -> Result<ModelInfo, Diagnostic> {
        let card = self.settings.models.get(id)?;
        Ok(ModelInfo { api: self.settings.providers.api(card.provider()), ..card })
    }

    /// Runs `work` with what counts for `model`.
    pub fn counting<T>(
        &self,
        model: &ModelInfo,
        options: &Options,
        work: impl FnOnce(Counter<'_>) -> T,
    ) -> Result<T, Diagnostic> {
        if let Some(encoder) = &options.encoder {
            return Ok(work(Counter::with_encoder(model, &**encoder)));
        }
        let open = self.open_model(model, options)?;
        Ok(work(
            open.as_ref()
                .map_or_else(|| Counter::new(model), |open| Counter::with_open(model, open)),
        ))
    }

    /// Runs `work` on `prompt` in the context that `options` give.
    pub(crate) fn with_context<T>(
        &self,
        prompt: &Prompt,
        options: &Options,
        pins: Option<&Pins>,
        work: impl FnOnce(&Context<'_>) -> Result<T>,
    ) -> Result<T> {
        self.with_model(&self.model(Some(prompt), options)?, &self.host(options, pins), work)
    }

    pub(crate) fn with_model<T>(
        &self,
        model: &ModelInfo,
        world: &LocalEnvironment<'_>,
        work: impl FnOnce(&Context<'_>) -> Result<T>,
    ) -> Result<T> {
        let options = world.options;
        let Options { window, reserve, ref grants, ref parameters, .. } = *options;

        self.counting(model, options, |counter| {
            // A caller's own encoder has no name to remember its counts under.
            let counter = if options.encoder.is_some() {
                counter
            } else {
                counter.remembering(&self.cache.counts)
            };
            work(&Context {
                counter,
                window,
                reserve,
                grants,
                parameters,
                world,
                guard: &self.settings.guard,
                mask_key: self.mask_key(),
                selections: None,
                scans: &self.cache.scans,
                repair: None,
                inherited: None,
            })
        })?
    }

    pub fn host<'a>(
        &'a self,
        options: &'a Options,
        pins: Option<&'a Pins>,
    ) -> LocalEnvironment<'a> {
        LocalEnvironment {
            settings: &self.settings,
            cache: &self.cache,
            options,
            pins,
            snapshot: Arc::default(),
        }
    }
}

fn count_text(counter: &Counter<'_>, text: &str) -> Count {
    Count { tokens: counter.text(text), exact: counter.is_exact() }
}
