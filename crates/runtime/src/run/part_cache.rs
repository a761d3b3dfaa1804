//! Keeps the responses to the parts of a split on disk until their run succeeds, so that it can resume after a failure.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};

use cuecard_compiler::Prompt;
use cuecard_core::Diagnostic;
use cuecard_providers::{ChatEvent, ChatRequest, Completion, Endpoint, ProviderError, unblock};
use futures_util::future::BoxFuture;

use crate::cache::{DiskCache, ResponseKey};
use crate::runtime::{ModelClient, Runtime};

/// The size of the cache on disk, which only runs that never succeed can fill.
const MAX_BYTES: u64 = 256 << 20;

/// Returns whether `prompt` or any step of its chain has `overflow: split`.
pub(super) fn has_split(prompt: &Prompt) -> bool {
    prompt.is_split() || prompt.steps().iter().any(|step| has_split(&step.prompt))
}

pub(super) struct PartCache {
    files: Arc<DiskCache>,
    /// The names of the responses that this run has used.
    used: Mutex<Vec<String>>,
}

impl PartCache {
    pub(super) fn new(runtime: &Runtime) -> Self {
        let files = DiskCache::new(runtime.settings().cache_dir().join("parts"), MAX_BYTES);
        Self { files: files.into(), used: Mutex::default() }
    }

    /// Deletes this run's responses. The same call then asks the model again.
    pub(super) async fn clear(self) {
        let used = self.used.into_inner().unwrap_or_else(PoisonError::into_inner);
        unblock(move || {
            for name in &used {
                self.files.remove(name);
            }
        })
        .await;
    }
}

impl ModelClient for PartCache {
    fn chat<'a>(
        &'a self,
        endpoint: &'a Endpoint,
        chat: ChatRequest<'a>,
        listener: &'a mut (dyn FnMut(ChatEvent) -> ControlFlow<()> + Send),
    ) -> BoxFuture<'a, Result<Result<Completion, ProviderError>, Diagnostic>> {
        Box::pin(async move {
            let key = ResponseKey::new(endpoint, &chat, 0);
            self.used.lock().unwrap_or_else(PoisonError::into_inner).push(key.name.clone());
            let stored =
                self.files.get(&key.name).and_then(|bytes| key.open(str::from_utf8(&bytes).ok()?));
            if let Some((completion, _)) = stored {
                return Ok(Ok(Completion { is_resumed: true, ..completion }));
            }
            let result = endpoint.chat(chat, listener).await;
            if let Some(sealed) =
                result.as_ref().ok().and_then(|completion| key.seal(completion, 0.0))
            {
                let files = self.files.clone();
                unblock(move || {
                    files.put(&key.name, sealed.as_bytes());
                    files.evict([key.name]);
                })
                .await;
            }
            Ok(result)
        })
    }

    fn reject(&self, endpoint: &Endpoint, chat: &ChatRequest<'_>) {
        self.files.remove(&ResponseKey::new(endpoint, chat, 0).name);
    }
}
