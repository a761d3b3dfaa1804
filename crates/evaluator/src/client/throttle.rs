//! Limits how many requests are in flight and how often they start, and backs off when a provider answers 429.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use cuecard_providers::sleep;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::sync::{Semaphore, SemaphorePermit};

/// Each concurrent case or row uses a thread.
const MAX_CONCURRENCY: usize = 256;

/// The lowest rate limit, in requests per minute.
const MIN_RATE: f64 = 0.01;

/// A slot that a 429 took away comes back after this many successes for each slot that remains.
const SUCCESSES_PER_SLOT: usize = 4;

pub(crate) struct Throttle {
    concurrency: usize,
    slots: Semaphore,
    rate_limiter: Option<DefaultDirectRateLimiter>,
    backoff: Mutex<Backoff>,
}

#[derive(Default)]
struct Backoff {
    paused_until: Option<Instant>,
    removed_slots: usize,
    /// The successes since a slot was last removed or added.
    successes: usize,
}

impl Throttle {
    /// Allows `concurrency` requests at once, and `rate` a minute. An error says which values are valid.
    pub(crate) fn new(concurrency: usize, rate: Option<f64>) -> Result<Self, String> {
        if !(1..=MAX_CONCURRENCY).contains(&concurrency)
            || rate.is_some_and(|rate| rate.is_nan() || rate < MIN_RATE)
        {
            return Err(format!(
                "`concurrency` must be from 1 to {MAX_CONCURRENCY}, and `rate_limit` at least {MIN_RATE}"
            ));
        }
        // The quota allows no bursts, since providers also enforce a per-minute limit over shorter periods.
        let quota = rate.and_then(|rate| Quota::with_period(Duration::from_secs_f64(60.0 / rate)));
        Ok(Self {
            concurrency,
            slots: Semaphore::new(concurrency),
            rate_limiter: quota.map(RateLimiter::direct),
            backoff: Mutex::default(),
        })
    }

    fn backoff(&self) -> MutexGuard<'_, Backoff> {
        self.backoff.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until a request may start, and returns its slot for [`Self::release`].
    pub(super) async fn acquire(&self) -> SemaphorePermit<'_> {
        let slot = self.slots.acquire().await.expect("the semaphore is never closed");
        let remaining_pause =
            || self.backoff().paused_until?.checked_duration_since(Instant::now());
        while let Some(pause) = remaining_pause() {
            sleep(pause).await;
        }
        if let Some(limiter) = &self.rate_limiter {
            limiter.until_ready().await;
        }
        slot
    }

    /// Starts no new request for `duration`.
    pub(super) fn pause(&self, duration: Duration) {
        let mut backoff = self.backoff();
        backoff.paused_until = backoff.paused_until.max(Some(Instant::now() + duration));
    }

    /// Ends a request. One that `was_limited` takes its slot with it, unless that is the last.
    pub(super) fn release(&self, slot: SemaphorePermit<'_>, was_limited: bool) {
        let mut backoff = self.backoff();
        let remaining = self.concurrency - backoff.removed_slots;
        backoff.successes = if was_limited { 0 } else { backoff.successes + 1 };
        if was_limited && remaining > 1 {
            backoff.removed_slots += 1;
            slot.forget();
        } else if backoff.removed_slots > 0 && backoff.successes >= SUCCESSES_PER_SLOT * remaining {
            backoff.removed_slots -= 1;
            backoff.successes = 0;
            self.slots.add_permits(1);
        }
    }
}
