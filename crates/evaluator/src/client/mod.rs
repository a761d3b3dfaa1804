//! The model client for evals, which adds a response cache, a rate limit and a call limit.
//!
//! The cache holds raw provider responses, so a cached response is validated and unmasked like any other.
//! Responses are written as they arrive, which also lets an interrupted run resume.

use cuecard_runtime::ResponseCipher;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use cuecard_core::{Code, Diagnostic, Digest};
use cuecard_providers::{ChatEvent, ChatRequest, Completion, Endpoint, ProviderError};
use cuecard_registry::store;
use cuecard_runtime::ModelClient;
use cuecard_store::{Lock, Store};
use futures_util::future::BoxFuture;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio_util::sync::CancellationToken;

/// Cached responses expire after two weeks, since a provider may change the model behind a name.
const CACHE_TTL_MILLISECONDS: i64 = 14 * 86_400_000;

/// How long responses are collected before a batch is written. An interrupt loses at most this much.
const BATCH_DELAY: Duration = Duration::from_millis(20);

/// A response and its latency in milliseconds, in the form that is cached.
type CachedResponse = (Completion, f64);

/// A background thread that writes pairs of a key and an encrypted response to the cache.
struct CacheWriter {
    sender: mpsc::Sender<(String, String)>,
    thread: JoinHandle<Result<(), Diagnostic>>,
}

/// The cache, limits and counters shared by all model calls of one eval.
#[derive(Default)]
pub(crate) struct SharedClientState {
    /// The store to read cached responses from, or `None` if the cache must not be read.
    cache: Option<Store>,
    writer: Option<CacheWriter>,
    rate_limiter: Option<DefaultDirectRateLimiter>,
    cancel: CancellationToken,
    /// The limit on `calls`, which the optimiser sets to its budget.
    pub(crate) max_calls: Option<usize>,
    /// The number of requests, whether they were sent or answered from the cache.
    pub(crate) calls: AtomicUsize,
    pub(crate) cached_calls: AtomicUsize,
}

impl SharedClientState {
    /// Creates the state. Responses are cached in `store` if there is one, and `interval` is the minimum
    /// time between requests.
    pub(crate) fn new(
        store: Option<Store>,
        reads_cache: bool,
        interval: Option<Duration>,
        cancel: CancellationToken,
    ) -> Self {
        let writer = store.clone().map(|store| {
            let (sender, responses) = mpsc::channel();
            CacheWriter {
                sender,
                thread: thread::spawn(move || write_responses(&store, &responses)),
            }
        });
        // The quota allows no bursts, since providers also enforce a per-minute limit over shorter periods.
        let rate_limiter = interval.and_then(Quota::with_period).map(RateLimiter::direct);
        let cache = if reads_cache { store } else { None };
        Self { cache, writer, rate_limiter, cancel, ..Self::default() }
    }

    /// Waits until every response has been written to the cache.
    pub(crate) fn close(&mut self) -> Result<(), Diagnostic> {
        let Some(writer) = self.writer.take() else { return Ok(()) };
        drop(writer.sender);
        writer.thread.join().unwrap_or(Ok(()))
    }

    /// Waits until the rate limit allows another request, or the eval is cancelled.
    async fn wait_for_rate_limit(&self) {
        if let Some(limiter) = &self.rate_limiter {
            self.cancel.run_until_cancelled(limiter.until_ready()).await;
        }
    }
}

/// Writes responses to the cache in batches, until the sender is dropped.
fn write_responses(
    store: &Store,
    responses: &mpsc::Receiver<(String, String)>,
) -> Result<(), Diagnostic> {
    while let Ok((key, encrypted)) = responses.recv() {
        let mut batch = BTreeMap::from([(key, encrypted)]);
        let deadline = Instant::now() + BATCH_DELAY;
        while let Some(remaining) = deadline.checked_duration_since(Instant::now())
            && let Ok((key, encrypted)) = responses.recv_timeout(remaining)
        {
            batch.insert(key, encrypted);
        }
        batch.extend(responses.try_iter());
        let mut tx = store.write(Lock::Nothing)?;
        let now = store::now().as_millisecond();
        tx.put_cached_responses(batch.into_iter(), now + CACHE_TTL_MILLISECONDS)?;
        tx.delete_expired_responses(now)?;
        tx.commit()?;
    }
    Ok(())
}

/// The model client for one attempt. It blocks the thread that polls it, so each attempt has its own thread.
pub(crate) struct EvalClient<'a> {
    client_state: &'a SharedClientState,
    /// Part of the cache key, so that repeats of the same request get separate responses.
    repeat: u32,
    reads_cache: bool,
    timing: Mutex<Timing>,
}

#[derive(Default)]
struct Timing {
    /// The total latency of all responses. A cached response counts with its original latency.
    latency_ms: f64,
    has_sent_request: bool,
}

impl<'a> EvalClient<'a> {
    pub(crate) fn new(client_state: &'a SharedClientState, repeat: u32) -> Self {
        Self { client_state, repeat, reads_cache: true, timing: Mutex::default() }
    }

    /// Makes the client send every request, and overwrite any cached response.
    pub(crate) fn bypassing_cache(self) -> Self {
        Self { reads_cache: false, ..self }
    }

    /// Returns the total latency in milliseconds, and whether all responses came from the cache.
    pub(crate) fn timing(&self) -> (f64, bool) {
        let timing = self.timing.lock().unwrap_or_else(PoisonError::into_inner);
        (timing.latency_ms, timing.latency_ms > 0.0 && !timing.has_sent_request)
    }

    fn add_latency(&self, latency_ms: f64, was_sent: bool) {
        let mut timing = self.timing.lock().unwrap_or_else(PoisonError::into_inner);
        timing.latency_ms += latency_ms;
        timing.has_sent_request |= was_sent;
    }

    /// Looks up a response. An entry that cannot be read counts as a cache miss.
    fn read_cache(&self, key: &str, cipher: &ResponseCipher) -> Option<CachedResponse> {
        if !self.reads_cache {
            return None;
        }
        let encrypted = self
            .client_state
            .cache
            .as_ref()?
            .cached_response(key, store::now().as_millisecond())
            .ok()??;
        store::decode(&cipher.decrypt(&encrypted)?).ok()
    }

    async fn send(
        &self,
        endpoint: &Endpoint,
        chat: ChatRequest<'_>,
        listener: &mut (dyn FnMut(ChatEvent) -> ControlFlow<()> + Send),
    ) -> Result<Result<Completion, ProviderError>, Diagnostic> {
        let client_state = self.client_state;
        // Cached responses also count toward the limit, so that a repeated search takes the same path.
        let increment_within_limit = |calls: usize| {
            client_state.max_calls.is_none_or(|limit| calls < limit).then_some(calls + 1)
        };
        client_state
            .calls
            .fetch_update(Relaxed, Relaxed, increment_within_limit)
            .map_err(|_| Diagnostic::error(Code::BudgetSpent, "the call budget is used up"))?;
        let key = Digest::of(format!("{} {} {}", endpoint.fingerprint(), chat.model, self.repeat))
            + &Digest::of(&chat.body);
        let cipher = ResponseCipher::for_request(&chat.body);
        if let Some((completion, latency)) = self.read_cache(&key, &cipher) {
            client_state.cached_calls.fetch_add(1, Relaxed);
            self.add_latency(latency, false);
            return Ok(Ok(completion));
        }
        client_state.wait_for_rate_limit().await;
        let start = Instant::now();
        let result = endpoint.chat(chat, listener).await;
        if let Ok(completion) = &result {
            let latency = start.elapsed().as_micros() as f64 / 1000.0;
            self.add_latency(latency, true);
            let encrypted = cipher.encrypt(store::encode(&(completion, latency))?);
            if let Some(writer) = &client_state.writer
                && let Some(encrypted) = encrypted
            {
                // If the writer has failed, `close` reports its error.
                drop(writer.sender.send((key, encrypted)));
            }
        }
        Ok(result)
    }
}

impl ModelClient for EvalClient<'_> {
    fn chat<'a>(
        &'a self,
        endpoint: &'a Endpoint,
        chat: ChatRequest<'a>,
        listener: &'a mut (dyn FnMut(ChatEvent) -> ControlFlow<()> + Send),
    ) -> BoxFuture<'a, Result<Result<Completion, ProviderError>, Diagnostic>> {
        Box::pin(self.send(endpoint, chat, listener))
    }
}
