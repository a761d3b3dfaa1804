//! The [`Runtime`] and the state that its operations share.
//!
//! The operations themselves are in the `compile` and `run` modules.

#[cfg(feature = "providers")]
mod call;
mod catalog_update;
mod environment;
mod mask_key;
mod open_model;

use std::sync::{Arc, OnceLock};

use cuecard_compiler::{Context, Environment as _, Prompt};
use cuecard_core::conversation::Protocol;
use cuecard_core::{Code, Diagnostic, ModelInfo};
use cuecard_guard::{Guard, MaskKey};
use cuecard_tokens::Counter;

#[cfg(feature = "providers")]
pub use self::call::{CallSink, ModelClient, Run, RunOutcome};
pub use self::catalog_update::CatalogUpdate;
pub(crate) use self::environment::{LocalEnvironment, describe_file};
use crate::Result;
use crate::cache::{Cache, CacheStats, PinnedFiles};
use crate::config::{Options, Settings, memory};

/// Compiles and runs prompts with one project's [`Settings`]. Clones share the same caches.
#[derive(Debug, Clone)]
pub struct Runtime {
    settings: Arc<Settings>,
    /// The in-memory cache.
    pub cache: Arc<Cache>,
    /// The key for masking placeholders, which is loaded on first use.
    mask_key: Arc<OnceLock<MaskKey>>,
    /// Where finished calls are recorded, if anywhere.
    #[cfg(feature = "providers")]
    pub(crate) call_sink: Option<Arc<dyn CallSink>>,
}

impl Runtime {
    /// Creates a runtime with these `settings`.
    pub fn new(settings: Settings) -> Self {
        Self {
            cache: Arc::new(Cache::new(memory::configure(&settings.limits))),
            mask_key: Arc::default(),
            #[cfg(feature = "providers")]
            call_sink: None,
            settings: Arc::new(settings),
        }
    }

    /// Returns this runtime, reporting its calls to `sink`.
    #[cfg(feature = "providers")]
    #[must_use]
    pub fn with_call_sink(self, sink: Arc<dyn CallSink>) -> Self {
        Self { call_sink: Some(sink), ..self }
    }

    /// Returns the current size of the in-memory cache.
    pub fn cache_stats(&self) -> CacheStats {
        self.cache.stats()
    }

    /// Returns the settings that this runtime was created with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Returns the metadata of the model to use: the one in `options`, else the prompt's, else the default in
    /// settings.
    pub fn model(
        &self,
        prompt: Option<&Prompt>,
        options: &Options,
    ) -> Result<ModelInfo, Diagnostic> {
        let (id, location) = if let Some(id) = &options.model {
            (id.as_str(), None)
        } else if let Some(named) = prompt.and_then(Prompt::model) {
            named
        } else if let Some(id) = &self.settings.model {
            (id.as_str(), None)
        } else {
            let hint = "pass `--model openai/gpt-5.4-mini`, or set `model` in the prompt or in cuecard.yaml";
            return Err(Diagnostic::error(Code::NoModel, "no model is specified").cli_hint(hint));
        };
        let model = self.model_info(id).map_err(|error| error.at(location.cloned()))?;
        Ok(match self.chosen_protocol(&model, prompt, options) {
            Some(protocol) => model.with_protocol(protocol),
            None => model,
        })
    }

    /// Returns the protocol that the call, the prompt or the settings choose for `model`, if any.
    pub(crate) fn chosen_protocol(
        &self,
        model: &ModelInfo,
        prompt: Option<&Prompt>,
        options: &Options,
    ) -> Option<Protocol> {
        let openai_api = prompt.and_then(Prompt::api).or(self.settings.api);
        options.api.or(openai_api.filter(|_| model.api.is_openai()).map(Protocol::from))
    }

    /// Returns the metadata of the model `id`, with the API protocol of its provider.
    pub fn model_info(&self, id: &str) -> Result<ModelInfo, Diagnostic> {
        self.settings.models.get(id)
    }

    /// Returns `guard` with its classifier loaded, if it has one.
    pub fn with_classifier(
        &self,
        mut guard: Guard,
        options: &Options,
    ) -> Result<Guard, Diagnostic> {
        guard.load_classifier(|name| self.environment(options, None).classifier(name))?;
        Ok(guard)
    }

    /// Runs `work` with the token counter for `model`.
    pub fn with_counter<T>(
        &self,
        model: &ModelInfo,
        options: &Options,
        work: impl FnOnce(Counter<'_>) -> T,
    ) -> Result<T, Diagnostic> {
        if let Some(encoder) = &options.encoder {
            return Ok(work(Counter::with_encoder(model, &**encoder)));
        }
        match self.open_model(model, options)? {
            Some(open_model) => Ok(work(Counter::with_open(model, &open_model))),
            None => Ok(work(Counter::new(model))),
        }
    }

    /// Runs `work` with the compiler context for `prompt` and `options`.
    pub(crate) fn with_context<T>(
        &self,
        prompt: &Prompt,
        options: &Options,
        pins: Option<&PinnedFiles>,
        work: impl FnOnce(&Context<'_>) -> Result<T>,
    ) -> Result<T> {
        self.with_model(&self.model(Some(prompt), options)?, &self.environment(options, pins), work)
    }

    /// Runs `work` with the compiler context for `model` and `environment`.
    pub(crate) fn with_model<T>(
        &self,
        model: &ModelInfo,
        environment: &LocalEnvironment<'_>,
        work: impl FnOnce(&Context<'_>) -> Result<T>,
    ) -> Result<T> {
        let options = environment.options;
        let Options { window, reserve, ref grants, ref parameters, .. } = *options;

        self.with_counter(model, options, |counter| {
            // A custom encoder has no name under which its counts could be cached.
            let counter = if options.encoder.is_some() {
                counter
            } else {
                counter.with_cache(&self.cache.counts)
            };
            work(&Context {
                counter,
                window,
                reserve,
                grants,
                parameters,
                environment,
                guard: &self.settings.guard,
                mask_key: self.mask_key(),
                selections: None,
                scans: &self.cache.scans,
                memos: &self.cache.memos,
                repair: None,
                inherited: None,
            })
        })?
    }

    /// Creates the environment through which one call reads files and computes embeddings.
    pub fn environment<'a>(
        &'a self,
        options: &'a Options,
        pins: Option<&'a PinnedFiles>,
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
