//! The model client for evals and batches, which adds a response cache, a throttle and a call limit.

mod cache;
mod key_filter;
mod throttle;

use std::ops::ControlFlow;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use cuecard_core::{Code, Diagnostic};
use cuecard_providers::{
    ChatEvent, ChatListener, ChatRequest, Completion, Endpoint, ProviderError, ProviderErrorKind,
};
use cuecard_runtime::{ModelClient, ResponseKey};
use cuecard_store::Store;
use futures_util::future::BoxFuture;

use self::cache::ResponseCache;
pub(crate) use self::throttle::Throttle;

/// How often a batch queues a request again that is still rate limited after its own retries. The pauses between
/// them double from one second, and so outlast a limit that is counted by the minute.
const RATE_LIMIT_ROUNDS: u32 = 7;

/// A provider that asks for a longer wait than this has used up a daily limit.
const MAX_PAUSE: Duration = Duration::from_secs(120);

/// For fewer requests than this, reading all of the cache's keys could take longer than it saves.
const MIN_REQUESTS_TO_PRELOAD: usize = 5000;

/// What the requests are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// An eval, which measures responses. One that fails a check stays cached, and a cached one keeps its cost.
    Eval,
    /// A batch, which needs a usable response to each row, and counts only what it pays.
    Batch,
}

/// The cache, limits and counters shared by all model calls of one eval or batch.
pub(crate) struct SharedClientState {
    purpose: Purpose,
    cache: Option<ResponseCache>,
    reads_cache: bool,
    throttle: Throttle,
    /// The limit on `calls`, which the optimiser sets to its budget.
    pub(crate) max_calls: Option<usize>,
    /// The number of requests, whether they were sent or answered from the cache.
    pub(crate) calls: AtomicUsize,
    pub(crate) cached_calls: AtomicUsize,
}

impl SharedClientState {
    /// Creates the state. Responses are cached in `store` if there is one.
    pub(crate) fn new(
        purpose: Purpose,
        store: Option<Store>,
        reads_cache: bool,
        throttle: Throttle,
    ) -> Self {
        Self {
            purpose,
            cache: store.map(ResponseCache::new),
            reads_cache,
            throttle,
            max_calls: None,
            calls: AtomicUsize::default(),
            cached_calls: AtomicUsize::default(),
        }
    }

    /// Prepares the cache for about `count` requests.
    pub(crate) fn expect_requests(&mut self, count: usize) {
        if let Some(cache) = &mut self.cache
            && count >= MIN_REQUESTS_TO_PRELOAD
        {
            cache.preload_keys();
        }
    }

    /// Waits until every response has been written to the cache.
    pub(crate) fn close(&mut self) -> Result<(), Diagnostic> {
        self.cache.take().map_or(Ok(()), ResponseCache::close)
    }

    /// Sends `chat` when the throttle allows. Also returns the latency in milliseconds.
    async fn send(
        &self,
        endpoint: &Endpoint,
        chat: ChatRequest<'_>,
        listener: &mut ChatListener<'_>,
    ) -> Result<(Completion, f64), ProviderError> {
        let is_patient = self.purpose == Purpose::Batch && endpoint.retries.is_none();
        let mut round = 0;
        loop {
            let slot = self.throttle.acquire().await;
            let start = Instant::now();
            let mut was_limited = false;
            let mut watch = |event: ChatEvent| {
                if let ChatEvent::Retry(failure, wait) = &event
                    && failure.kind == ProviderErrorKind::RateLimit
                {
                    was_limited = true;
                    self.throttle.pause(*wait);
                }
                listener(event)
            };
            let result = endpoint.chat(chat.clone(), &mut watch).await;
            let limited = result
                .as_ref()
                .err()
                .filter(|failure| failure.kind == ProviderErrorKind::RateLimit);
            self.throttle.release(slot, was_limited || limited.is_some());
            match limited
                .map(|failure| failure.retry_after.unwrap_or(Duration::from_secs(1 << round)))
            {
                Some(pause) if is_patient && round < RATE_LIMIT_ROUNDS && pause <= MAX_PAUSE => {
                    self.throttle.pause(pause);
                }
                _ => {
                    return result.map(|completion| {
                        (completion, start.elapsed().as_micros() as f64 / 1000.0)
                    });
                }
            }
            round += 1;
        }
    }
}

/// A run that ends early also keeps every response that it has paid for.
impl Drop for SharedClientState {
    fn drop(&mut self) {
        drop(self.close());
    }
}

/// The model client for one attempt or row. It blocks the thread that polls it, so each of those has its own thread.
pub(crate) struct CachingClient<'a> {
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

impl<'a> CachingClient<'a> {
    pub(crate) fn new(client_state: &'a SharedClientState, repeat: u32) -> Self {
        Self {
            client_state,
            repeat,
            reads_cache: client_state.reads_cache,
            timing: Mutex::default(),
        }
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

    async fn respond(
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
        let key = ResponseKey::new(endpoint, &chat, self.repeat);
        let cache = client_state.cache.as_ref();
        if self.reads_cache
            && let Some((completion, latency)) = cache.and_then(|cache| cache.get(&key))
        {
            client_state.cached_calls.fetch_add(1, Relaxed);
            self.add_latency(latency, false);
            return Ok(Ok(Completion {
                is_resumed: client_state.purpose == Purpose::Batch,
                ..completion
            }));
        }
        Ok(client_state.send(endpoint, chat, listener).await.map(|(completion, latency)| {
            self.add_latency(latency, true);
            if let Some((cache, sealed)) = cache.zip(key.seal(&completion, latency)) {
                cache.put(key.name, sealed);
            }
            completion
        }))
    }
}

impl ModelClient for CachingClient<'_> {
    fn chat<'a>(
        &'a self,
        endpoint: &'a Endpoint,
        chat: ChatRequest<'a>,
        listener: &'a mut (dyn FnMut(ChatEvent) -> ControlFlow<()> + Send),
    ) -> BoxFuture<'a, Result<Result<Completion, ProviderError>, Diagnostic>> {
        Box::pin(self.respond(endpoint, chat, listener))
    }

    fn reject(&self, endpoint: &Endpoint, chat: &ChatRequest<'_>) {
        if let (Purpose::Batch, Some(cache)) = (self.client_state.purpose, &self.client_state.cache)
        {
            cache.put(ResponseKey::new(endpoint, chat, self.repeat).name, String::new());
        }
    }
}
