//! The [`Registry`] and the in-memory state that its clones share. Later modules add its operations.

mod caches;
mod call_queue;
mod meters;
mod read_cache;

use std::path::Path;
use std::sync::Arc;

use cuecard_compiler::Prompt;
use cuecard_eval::SuiteFingerprint;
use cuecard_runtime::{Result, Runtime};

use self::caches::Caches;
pub(crate) use self::caches::{CachedPrompt, RECORD_BYTES};
use self::call_queue::Recorder;
pub(crate) use self::call_queue::{CallQueue, PendingCall};
use self::meters::Meters;
pub(crate) use self::meters::{MeterState, Readings};
use crate::store::LazyStore;

/// Loads the eval suite at a path, and returns its fingerprint for the prompt that names it.
pub type SuiteReader = fn(&Registry, &Path, &Prompt) -> Result<SuiteFingerprint>;

/// Manages prompt versions, A/B tests, call records and API keys. Clones share one store, which is opened on
/// first use.
#[derive(Debug, Clone)]
pub struct Registry {
    runtime: Runtime,
    pub(crate) store: Arc<LazyStore>,
    pub(crate) caches: Arc<Caches>,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) meters: Arc<Meters>,
    pub(crate) read_suite: SuiteReader,
}

impl Registry {
    /// Creates a registry that uses the store configured in `runtime` and records that runtime's calls.
    pub fn new(runtime: Runtime, read_suite: SuiteReader) -> Self {
        let store = Arc::new(LazyStore::new(runtime.settings().store.clone()));
        let registry = Self {
            runtime,
            store,
            caches: Arc::default(),
            recorder: Arc::default(),
            meters: Arc::default(),
            read_suite,
        };
        // The sink's own runtime has no sink, so there is no reference cycle.
        let sink = Arc::new(registry.clone());
        Self { runtime: registry.runtime.with_call_sink(sink), ..registry }
    }

    /// Returns the runtime whose calls this registry records.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// Returns the store, for crates that keep their own records in it.
    pub fn store(&self) -> &LazyStore {
        &self.store
    }
}
