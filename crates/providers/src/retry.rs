//! Decides when to retry a request. The defaults match each provider's official SDK.

use std::time::Duration;

use cuecard_core::Api;

use crate::{Endpoint, ProviderError, ProviderErrorKind};

/// How often a request is retried, and the bounds of the exponential backoff between attempts.
struct RetryPolicy {
    retries: u32,
    initial_backoff: Duration,
    max_backoff: Duration,
    /// If the provider requests a longer delay than this, the request is not retried.
    max_retry_after: Duration,
}

fn retry_policy(endpoint: &Endpoint) -> RetryPolicy {
    let default = RetryPolicy {
        retries: 2,
        initial_backoff: Duration::from_millis(500),
        max_backoff: Duration::from_secs(8),
        max_retry_after: Duration::from_secs(120),
    };
    match endpoint.api {
        // Anthropic's SDK honours any requested delay.
        Api::Anthropic => RetryPolicy {
            max_retry_after: default.max_retry_after.max(endpoint.timeout),
            ..default
        },
        Api::Gemini => RetryPolicy {
            retries: 4,
            initial_backoff: Duration::from_secs(1),
            max_backoff: Duration::from_secs(60),
            ..default
        },
        Api::OpenAi | Api::Responses | Api::Compatible | Api::DashScope => default,
    }
}

/// Returns whether another attempt may succeed. The provider's `x-should-retry` header overrides the default,
/// except for errors that waiting cannot fix.
fn is_retryable(api: Api, failure: &ProviderError) -> bool {
    let by_kind = match failure.kind {
        ProviderErrorKind::Quota
        | ProviderErrorKind::ContextOverflow(_)
        | ProviderErrorKind::Cancelled => return false,
        ProviderErrorKind::Credentials
        | ProviderErrorKind::NoCredentials
        | ProviderErrorKind::Rejected
        | ProviderErrorKind::Malformed => false,
        ProviderErrorKind::Unavailable if api == Api::Gemini => {
            matches!(failure.status, Some(408 | 500 | 502..=504 | 529))
        }
        ProviderErrorKind::Unavailable
        | ProviderErrorKind::RateLimit
        | ProviderErrorKind::Unreachable => true,
        ProviderErrorKind::Interrupted | ProviderErrorKind::Timeout(_) => true,
    };
    !failure.has_output && failure.should_retry.unwrap_or(by_kind)
}

/// Returns the delay before the next attempt, or `None` if `failure` should not be retried.
fn retry_delay(endpoint: &Endpoint, failure: &ProviderError) -> Option<Duration> {
    let retry_policy = retry_policy(endpoint);
    if failure.attempts > endpoint.retries.unwrap_or(retry_policy.retries)
        || !is_retryable(endpoint.api, failure)
    {
        return None;
    }
    if let Some(requested) = failure.retry_after {
        return (requested <= retry_policy.max_retry_after).then_some(requested);
    }
    let backoff =
        retry_policy.initial_backoff.saturating_mul(2_u32.saturating_pow(failure.attempts - 1));
    // Add jitter, so that callers that failed together do not all retry together.
    Some(backoff.min(retry_policy.max_backoff).mul_f64(1.0 - 0.25 * fastrand::f64()))
}

/// Counts the attempts of one request.
pub(crate) struct Attempts<'a> {
    endpoint: &'a Endpoint,
    count: u32,
}

impl<'a> Attempts<'a> {
    pub(crate) fn new(endpoint: &'a Endpoint) -> Self {
        Self { endpoint, count: 0 }
    }

    /// Records a failed attempt. If it should be retried, calls `on_retry` and sleeps until the next attempt
    /// is due. Otherwise, returns the failure.
    pub(crate) async fn wait_for_retry(
        &mut self,
        mut failure: ProviderError,
        on_retry: impl FnOnce(&ProviderError, Duration),
    ) -> Result<(), ProviderError> {
        self.count += 1;
        failure.attempts = self.count;
        let failure = failure.for_endpoint(self.endpoint);
        let Some(delay) = retry_delay(self.endpoint, &failure) else { return Err(failure) };
        on_retry(&failure, delay);
        tokio::time::sleep(delay).await;
        Ok(())
    }
}
