//! [`Engine`], the entry point of the API. It delegates to the runtime, the registry and the evaluator.

#[cfg(feature = "registry")]
mod backend;
#[cfg(feature = "registry")]
mod evaluator;
#[cfg(feature = "registry")]
mod registry;
#[cfg(feature = "providers")]
mod run;
mod runtime;
#[cfg(feature = "registry")]
mod server;

#[cfg(feature = "registry")]
use cuecard_evaluator::Evaluator;
use cuecard_runtime::Runtime;

use crate::Settings;

/// Compiles, runs, publishes and evaluates prompts with one project's [`Settings`].
///
/// Create one engine and share it between threads, because it caches parsed files, indexes and token counts by
/// their content. Clones share that cache and the store (the database), which is opened on first use. Methods that
/// use the store block the calling thread.
#[derive(Debug, Clone)]
pub struct Engine {
    runtime: Runtime,
    #[cfg(feature = "registry")]
    evaluator: Evaluator,
}

impl Engine {
    /// Creates an engine with these `settings`.
    pub fn new(settings: Settings) -> Self {
        let runtime = Runtime::new(settings);
        #[cfg(feature = "registry")]
        let evaluator = Evaluator::new(runtime);
        // This copy of the runtime reports its calls to the registry.
        #[cfg(feature = "registry")]
        let runtime = evaluator.runtime().clone();
        Self {
            runtime,
            #[cfg(feature = "registry")]
            evaluator,
        }
    }
}

impl Default for Engine {
    fn default() -> Self {
        Self::new(Settings::default())
    }
}
