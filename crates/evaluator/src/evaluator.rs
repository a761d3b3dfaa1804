//! The [`Evaluator`] type. The `eval` and `optimize` modules add its operations.

use std::path::Path;

use cuecard_compiler::Prompt;
use cuecard_eval::SuiteFingerprint;
use cuecard_registry::Registry;
use cuecard_runtime::{Options, Result, Runtime};

/// Loads and runs eval suites, and optimises prompts.
#[derive(Debug, Clone)]
pub struct Evaluator {
    registry: Registry,
}

impl Evaluator {
    /// Creates an evaluator and its registry on top of `runtime`.
    pub fn new(runtime: Runtime) -> Self {
        Self { registry: Registry::new(runtime, read_suite) }
    }

    /// Returns the registry in which runs and verdicts are stored.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// Returns the runtime that compiles and runs prompts.
    pub fn runtime(&self) -> &Runtime {
        self.registry.runtime()
    }
}

fn read_suite(registry: &Registry, path: &Path, prompt: &Prompt) -> Result<SuiteFingerprint> {
    let evaluator = Evaluator { registry: registry.clone() };
    let suite = evaluator.load_suite(path, &Options::default())?;
    evaluator.default_fingerprint(&suite, prompt)
}
