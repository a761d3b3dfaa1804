//! This process's view of how much each API key has used of its limits.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Instant;

/// Amounts by the name of their meter, and by when they expire in milliseconds since the Unix epoch.
#[derive(Debug, Default)]
pub(crate) struct Readings(BTreeMap<String, BTreeMap<i64, f64>>);

impl Readings {
    pub(crate) fn add(&mut self, meter: &str, expires_at: i64, amount: f64) {
        *self.0.entry(meter.to_owned()).or_default().entry(expires_at).or_default() += amount;
    }

    /// Adds the amounts of `other` that have not expired by `now`.
    pub(crate) fn add_all(&mut self, other: &Self, now: i64) {
        for (meter, expires_at, amount) in
            other.iter().filter(|(_, expires_at, _)| *expires_at > now)
        {
            self.add(meter, expires_at, amount);
        }
    }

    /// Iterates over the amounts of `meter` that have not expired by `now`, the first to expire first.
    pub(crate) fn of(&self, meter: &str, now: i64) -> impl Iterator<Item = (i64, f64)> + Clone {
        let amounts =
            self.0.get(meter).into_iter().flat_map(move |amounts| amounts.range(now + 1..));
        amounts.map(|(expires_at, amount)| (*expires_at, *amount))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, i64, f64)> {
        self.0.iter().flat_map(|(meter, amounts)| {
            amounts.iter().map(|(expires_at, amount)| (meter.as_str(), *expires_at, *amount))
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The meters, and their exchange with the store.
#[derive(Debug, Default)]
pub(crate) struct Meters {
    pub(crate) state: Mutex<MeterState>,
    /// Held during an exchange with the store.
    pub(crate) sync_lock: Mutex<()>,
}

/// The readings of all meters.
#[derive(Debug, Default)]
pub(crate) struct MeterState {
    /// What all replicas had used at the last exchange, together with what this one has used since.
    pub(crate) totals: Readings,
    /// What this replica has used and not yet written.
    pub(crate) unwritten: Readings,
    /// When the last exchange ended, whether or not it succeeded.
    pub(crate) synced_at: Option<Instant>,
    /// When a meter was last used. It is `Some` only while the background thread runs.
    pub(crate) used_at: Option<Instant>,
}
