//! Counts the requests and the spending of API keys across replicas.
//!
//! A request is checked against counts in memory, so a limit adds no database query to it. While limited keys are in
//! use, a background thread exchanges those counts with the store.

use std::sync::{MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::Result;
use cuecard_store::{Lock, Transaction};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan as _};

use crate::model::Key;
use crate::state::{MeterState, Readings, Registry};
use crate::store;

/// The time between two exchanges. A replica learns of another's use within about twice this.
const SYNC_INTERVAL: Duration = Duration::from_millis(250);

/// The background thread stops after no meter has been used for this long.
const IDLE_TIME: Duration = Duration::from_secs(10);

const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;

/// A request that exceeds its key's rate limit.
#[derive(Debug)]
pub struct RateLimited {
    /// The error for the client.
    pub error: Diagnostic,
    /// How long it takes until another request is allowed.
    pub retry_after: Duration,
}

fn cost_meter(key: &Key) -> String {
    format!("cost:{}", key.name)
}

/// Returns the start of the month after the one that has `now`, in UTC.
fn next_month(now: Timestamp) -> Timestamp {
    let first_day =
        TimeZone::UTC.to_datetime(now).date().first_of_month().saturating_add(1.month());
    TimeZone::UTC.to_timestamp(first_day.into()).unwrap_or(Timestamp::MAX)
}

impl MeterState {
    fn add(&mut self, meter: &str, expires_at: i64, amount: f64) {
        self.totals.add(meter, expires_at, amount);
        self.unwritten.add(meter, expires_at, amount);
    }
}

impl Registry {
    fn meter_state(&self) -> MutexGuard<'_, MeterState> {
        self.meters.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the meters for a use, and makes sure that the background thread runs.
    fn use_meters(&self) -> MutexGuard<'_, MeterState> {
        let mut state = self.meter_state();
        if state.used_at.replace(Instant::now()).is_none() {
            let registry = self.clone();
            std::thread::spawn(move || registry.sync_until_idle());
        }
        state
    }

    fn sync_until_idle(&self) {
        loop {
            std::thread::sleep(SYNC_INTERVAL);
            // While the store is unavailable, the limits hold for each replica alone.
            drop(self.sync_meters());
            let mut state = self.meter_state();
            if state.unwritten.is_empty()
                && state.used_at.take_if(|at| at.elapsed() > IDLE_TIME).is_some()
            {
                return;
            }
        }
    }

    /// Returns whether a request with `key` should call [`Self::sync_meters`] first, because this replica has not been
    /// following the others.
    pub fn needs_meter_sync(&self, key: &Key) -> bool {
        if key.limits.rpm.is_none() && key.limits.budget.is_none() {
            return false;
        }
        let state = self.meter_state();
        state.used_at.is_none() && state.synced_at.is_none_or(|at| at.elapsed() > SYNC_INTERVAL)
    }

    /// Writes what this replica's keys have used, and reads what the others have.
    pub fn sync_meters(&self) -> Result<()> {
        let _syncing = self.meters.sync_lock.lock().unwrap_or_else(PoisonError::into_inner);
        let now = store::now().as_millisecond();
        let unwritten = std::mem::take(&mut self.meter_state().unwritten);
        let read = |tx: &mut Transaction| Ok(tx.meters(now)?);
        let stored = if unwritten.is_empty() {
            self.store.read_or_default(read)
        } else {
            self.store.write(Lock::Totals, |tx| {
                tx.add_to_meters(unwritten.iter(), now)?;
                read(tx)
            })
        };
        let mut state = self.meter_state();
        state.synced_at = Some(Instant::now());
        let stored = stored.inspect_err(|_| state.unwritten.add_all(&unwritten, now))?;
        let mut totals = Readings::default();
        for (meter, expires_at, amount) in stored {
            totals.add(&meter, expires_at, amount);
        }
        totals.add_all(&state.unwritten, now);
        state.totals = totals;
        Ok(())
    }

    /// Writes what this replica's keys have used, if there is anything. Call it before the process exits.
    pub fn flush_meters(&self) -> Result<()> {
        if self.meter_state().used_at.is_none() { Ok(()) } else { self.sync_meters() }
    }

    /// Counts a request towards the rate limit of `key`, unless it would exceed that. This never blocks.
    pub fn count_request(&self, key: &Key) -> Result<(), RateLimited> {
        let Some(rpm) = key.limits.rpm else { return Ok(()) };
        let meter = format!("requests:{}", key.name);
        let now = store::now().as_millisecond();
        let mut state = self.use_meters();
        let seconds = state.totals.of(&meter, now);
        let mut excess =
            seconds.clone().map(|(_, requests)| requests).sum::<f64>() + 1.0 - f64::from(rpm.get());
        let mut allowed_at = now;
        for (expires_at, requests) in seconds {
            if excess <= 0.0 {
                break;
            }
            excess -= requests;
            allowed_at = expires_at;
        }
        if allowed_at == now {
            state.add(&meter, now - now % SECOND + MINUTE, 1.0);
            return Ok(());
        }
        let message = format!("the key `{}` is limited to {rpm} requests a minute", key.name);
        Err(RateLimited {
            error: Diagnostic::error(Code::KeyRateLimit, message),
            retry_after: Duration::from_millis(allowed_at.abs_diff(now)),
        })
    }

    /// Fails if `key` has spent its budget for this month.
    pub(super) fn check_budget(&self, key: &Key) -> Result<(), Diagnostic> {
        let Some(budget) = key.limits.budget else { return Ok(()) };
        let now = store::now();
        let spent: f64 = self
            .use_meters()
            .totals
            .of(&cost_meter(key), now.as_millisecond())
            .map(|(_, cost)| cost)
            .sum();
        if spent < budget {
            return Ok(());
        }
        let message = format!("the key `{}` has spent its monthly budget of ${budget}", key.name);
        Err(Diagnostic::error(Code::KeyBudget, message)
            .hint(format!("the budget is renewed at {}", next_month(now))))
    }

    /// Counts `dollars` towards the budget of `key`, if it has one.
    pub(super) fn charge(&self, key: &Key, dollars: f64) {
        if key.limits.budget.is_some() && dollars > 0.0 {
            self.use_meters().add(
                &cost_meter(key),
                next_month(store::now()).as_millisecond(),
                dollars,
            );
        }
    }
}
