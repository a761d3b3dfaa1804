//! The registry's shared state.

use std::path::Path;
use std::sync::Arc;

use cuecard_compiler::Prompt;
use cuecard_eval::SuiteFingerprint;
use cuecard_runtime::{Result, Runtime};

use crate::calls::Recorder;
use crate::store::Keeper;
use crate::versions::Serving;

/// Loads the eval suite at a path, and returns its fingerprint for the prompt that names it.
pub type SuiteReader = fn(&Registry, &Path, &Prompt) -> Result<SuiteFingerprint>;

/// Applies the rules for everything that is stored. Its clones share the store, which is opened on first use.
#[derive(Debug, Clone)]
pub struct Registry {
    runtime: Runtime,
    pub store: Arc<Keeper>,
    pub(crate) served: Arc<Serving>,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) read_suite: SuiteReader,
}

impl Registry {
    /// Creates a registry on the store that the settings of `runtime` name. It records that runtime's calls.
    pub fn new(runtime: Runtime, read_suite: SuiteReader) -> Self {
        let store = Arc::new(Keeper::new(runtime.settings().store.clone()));
        let registry =
            Self { runtime, store, served: Arc::default(), recorder: Arc::default(), read_suite };
        // The sink's own runtime has no sink, so there is no reference cycle.
        let sink = Arc::new(registry.clone());
        Self { runtime: registry.runtime.with_call_sink(sink), ..registry }
    }

    /// The runtime whose calls it records.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }
}
