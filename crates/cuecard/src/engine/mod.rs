//! [`Engine`], the entry point of the API. It delegates to the runtime, the registry and the evaluator.

mod evaluator;
mod registry;
mod runtime;

use cuecard_api::{ChatCall, ChatRequest, Failure};
use cuecard_evaluator::Evaluator;
use cuecard_registry::Registry;
use cuecard_runtime::Runtime;

use crate::{Options, Result, Settings};

/// Compiles, runs, publishes and evaluates prompts with one project's [`Settings`].
///
/// Create one engine and share it between threads, because it caches parsed files, indexes and token counts by
/// their content. Clones share that cache and the store (the database), which is opened on first use. Methods that
/// use the store block the calling thread.
#[derive(Debug, Clone)]
pub struct Engine {
    evaluator: Evaluator,
}

impl Engine {
    /// Creates an engine with these `settings`.
    pub fn new(settings: Settings) -> Self {
        Self { evaluator: Evaluator::new(Runtime::new(settings)) }
    }

    fn runtime(&self) -> &Runtime {
        self.evaluator.runtime()
    }

    fn registry(&self) -> &Registry {
        self.evaluator.registry()
    }

    /// Translates a chat completion request into a call that is ready to run.
    #[doc(hidden)]
    pub fn chat(&self, request: ChatRequest, options: Options) -> Result<ChatCall, Failure> {
        cuecard_api::prepare_chat(&self.evaluator, request, options)
    }

    /// Fails unless a chat completion request can name `model`.
    #[doc(hidden)]
    pub fn check_chat_model(&self, model: &str) -> Result<()> {
        cuecard_api::check_chat_model(&self.evaluator, model)
    }
}

impl Default for Engine {
    fn default() -> Self {
        Self::new(Settings::default())
    }
}

#[doc(hidden)]
impl AsRef<Evaluator> for Engine {
    fn as_ref(&self) -> &Evaluator {
        &self.evaluator
    }
}
