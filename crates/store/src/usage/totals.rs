//! The sums over a group of calls, which can be merged with those of other groups.

use serde::{Deserialize, Serialize};

/// The ratio between the bounds of a latency bucket. A percentile is then within 2% of its true value.
const BUCKET_RATIO: f64 = 1.04;

/// Latencies below this many milliseconds share the first bucket.
const MIN_LATENCY_MS: f64 = 0.01;

/// The sums over some calls.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct UsageTotals {
    /// The number of calls.
    pub calls: u64,
    /// How many of them failed.
    pub errors: u64,
    /// The input tokens, including cached ones.
    pub prompt_tokens: u64,
    /// The output tokens.
    pub completion_tokens: u64,
    /// The input tokens that were read from the provider's cache.
    pub cached_tokens: u64,
    /// The cost in US dollars of the calls that have one.
    pub cost: f64,
    /// The number of calls whose cost is unknown.
    pub unpriced_calls: u64,
    /// The number of calls from which something was cut to fit the token budget.
    pub trimmed_calls: u64,
    /// The number of guard findings.
    pub findings: u64,
    /// Each latency bucket that has calls, with their number, in order. Buckets grow exponentially.
    pub(super) latencies: Vec<(u16, u64)>,
}

impl UsageTotals {
    pub(super) fn add_latency(&mut self, milliseconds: f64) {
        let bucket = (milliseconds / MIN_LATENCY_MS).max(1.0).log(BUCKET_RATIO) as u16;
        self.add_to_bucket(bucket, 1);
    }

    fn add_to_bucket(&mut self, bucket: u16, calls: u64) {
        match self.latencies.binary_search_by_key(&bucket, |(known, _)| *known) {
            Ok(index) => self.latencies[index].1 += calls,
            Err(index) => self.latencies.insert(index, (bucket, calls)),
        }
    }

    /// Adds the calls of `other`.
    pub fn add(&mut self, other: &Self) {
        self.calls += other.calls;
        self.errors += other.errors;
        self.prompt_tokens = self.prompt_tokens.saturating_add(other.prompt_tokens);
        self.completion_tokens = self.completion_tokens.saturating_add(other.completion_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.cost += other.cost;
        self.unpriced_calls += other.unpriced_calls;
        self.trimmed_calls += other.trimmed_calls;
        self.findings += other.findings;
        for &(bucket, calls) in &other.latencies {
            self.add_to_bucket(bucket, calls);
        }
    }

    /// Returns the latency in milliseconds that `percent` of the calls did not exceed.
    pub fn latency_percentile(&self, percent: u64) -> Option<f64> {
        let count: u64 = self.latencies.iter().map(|(_, calls)| calls).sum();
        let rank = (count * percent).div_ceil(100);
        let mut seen = 0;
        let (bucket, _) = self.latencies.iter().find(|(_, calls)| {
            seen += calls;
            seen >= rank
        })?;
        Some(MIN_LATENCY_MS * BUCKET_RATIO.powf(f64::from(*bucket) + 0.5))
    }
}
