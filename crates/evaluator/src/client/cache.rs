//! The cache of responses in the store.
//!
//! It holds raw provider responses, so a cached response is validated and unmasked like any other. Responses are written
//! as they arrive, which lets an interrupted run resume.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use cuecard_core::Diagnostic;
use cuecard_providers::Completion;
use cuecard_registry::store;
use cuecard_runtime::ResponseKey;
use cuecard_store::{Lock, Store};

use super::key_filter::KeyFilter;

/// Cached responses expire after two weeks, since a provider may change the model behind a name.
const TTL_MILLISECONDS: i64 = 14 * 86_400_000;

/// How long responses are collected before they are written together. An interrupt loses at most this much.
const WRITE_DELAY: Duration = Duration::from_millis(20);

/// When this many responses wait to be written, requests wait too.
const MAX_WAITING: usize = 2000;

pub(super) struct ResponseCache {
    store: Store,
    keys: Option<KeyFilter>,
    /// Takes pairs of a key and an encrypted response to the thread that writes them.
    sender: mpsc::SyncSender<(String, String)>,
    writer: JoinHandle<Result<(), Diagnostic>>,
}

impl ResponseCache {
    pub(super) fn new(store: Store) -> Self {
        let (sender, responses) = mpsc::sync_channel(MAX_WAITING);
        let writers_store = store.clone();
        Self {
            store,
            keys: None,
            sender,
            writer: thread::spawn(move || write_responses(&writers_store, &responses)),
        }
    }

    /// Reads every key once, so that most later misses need no query. If that fails, each lookup is a query.
    pub(super) fn preload_keys(&mut self) {
        let keys = KeyFilter::new();
        let read =
            self.store.read().and_then(|mut tx| tx.for_each_response_key(|key| keys.insert(key)));
        self.keys = read.ok().map(|()| keys);
    }

    /// Looks up a response and its latency in milliseconds. An entry that cannot be read counts as a miss.
    pub(super) fn get(&self, key: &ResponseKey) -> Option<(Completion, f64)> {
        if self.keys.as_ref().is_some_and(|keys| !keys.may_contain(&key.name)) {
            return None;
        }
        key.open(&self.store.cached_response(&key.name, store::now().as_millisecond()).ok()??)
    }

    /// Stores the `sealed` response under `name`. An empty one replaces an entry with a miss.
    pub(super) fn put(&self, name: String, sealed: String) {
        if let Some(keys) = &self.keys {
            keys.insert(&name);
        }
        // If the writer has failed, `close` reports its error.
        drop(self.sender.send((name, sealed)));
    }

    /// Waits until every response has been written.
    pub(super) fn close(self) -> Result<(), Diagnostic> {
        drop(self.sender);
        self.writer.thread().unpark();
        self.writer.join().unwrap_or(Ok(()))
    }
}

/// Writes responses in groups, until the sender is dropped.
fn write_responses(
    store: &Store,
    responses: &mpsc::Receiver<(String, String)>,
) -> Result<(), Diagnostic> {
    while let Ok(first) = responses.recv() {
        thread::park_timeout(WRITE_DELAY);
        let mut group = BTreeMap::from([first]);
        group.extend(responses.try_iter().take(MAX_WAITING));
        let mut tx = store.write(Lock::Nothing)?;
        let now = store::now().as_millisecond();
        tx.put_cached_responses(group.into_iter(), now + TTL_MILLISECONDS)?;
        tx.delete_expired_responses(now)?;
        tx.commit()?;
    }
    Ok(())
}
