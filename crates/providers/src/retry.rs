//! When to send a request again. The figures are those of each provider's own SDK.

use std::time::Duration;

use cuecard_core::Api;

use crate::{Cause, Endpoint, Failure};

struct Rules {
    retries: u32,
    first_wait: Duration,
    longest_wait: Duration,
    /// A provider that asks for a longer wait than this is given up on.
    patience: Duration,
}

fn rules(endpoint: &Endpoint) -> Rules {
    let usual = Rules {
        retries: 2,
        first_wait: Duration::from_millis(500),
        longest_wait: Duration::from_secs(8),
        patience: Duration::from_secs(120),
    };
    match endpoint.api {
        // Its SDK obeys any wait.
        Api::Anthropic => Rules { patience: usual.patience.max(endpoint.timeout), ..usual },
        Api::Gemini => Rules {
            retries: 4,
            first_wait: Duration::from_secs(1),
            longest_wait: Duration::from_secs(60),
            ..usual
        },
        Api::OpenAi | Api::Compatible | Api::DashScope => usual,
    }
}

fn may_pass(api: Api, failure: &Failure) -> bool {
    let by_cause = match failure.cause {
        Cause::Quota | Cause::Overflow(_) | Cause::Stopped => return false,
        Cause::Credentials | Cause::Rejected | Cause::Malformed => false,
        Cause::Unavailable if api == Api::Gemini => {
            matches!(failure.status, Some(408 | 500 | 502..=504 | 529))
        }
        Cause::Unavailable | Cause::RateLimit | Cause::Unreachable => true,
        Cause::Interrupted | Cause::Timeout(_) => true,
    };
    !failure.has_output && failure.should_retry.unwrap_or(by_cause)
}

/// How long to wait before the attempt after `failure`, unless there is to be none.
fn wait(endpoint: &Endpoint, failure: &Failure) -> Option<Duration> {
    let rules = rules(endpoint);
    if failure.attempts > endpoint.retries.unwrap_or(rules.retries)
        || !may_pass(endpoint.api, failure)
    {
        return None;
    }
    if let Some(asked) = failure.wait {
        return (asked <= rules.patience).then_some(asked);
    }
    let doubled = rules.first_wait.saturating_mul(2_u32.saturating_pow(failure.attempts - 1));
    // Callers that failed together should not all come back together.
    Some(doubled.min(rules.longest_wait).mul_f64(1.0 - 0.25 * fastrand::f64()))
}

/// The count of one request's attempts.
pub(crate) struct Attempts<'a> {
    endpoint: &'a Endpoint,
    made: u32,
}

impl<'a> Attempts<'a> {
    pub(crate) fn new(endpoint: &'a Endpoint) -> Self {
        Self { endpoint, made: 0 }
    }

    /// Waits until the attempt after `failure` is due, having told `announce`; or gives it back.
    pub(crate) async fn after(
        &mut self,
        mut failure: Failure,
        announce: impl FnOnce(&Failure, Duration),
    ) -> Result<(), Failure> {
        self.made += 1;
        failure.attempts = self.made;
        let failure = failure.at(self.endpoint);
        let Some(wait) = wait(self.endpoint, &failure) else { return Err(failure) };
        announce(&failure, wait);
        tokio::time::sleep(wait).await;
        Ok(())
    }
}
