//! The error for a provider call that produced no complete response.

use std::error::Error as _;
use std::fmt;
use std::time::Duration;

use cuecard_core::{Code, Diagnostic, truncate_text};

use crate::{Completion, Endpoint};

/// The maximum length of a quoted provider message. Anything longer is an error page or an echo of the request.
const MAX_DETAIL_BYTES: usize = 600;

/// Secrets of at least this length are redacted from error messages.
const MIN_SECRET_BYTES: usize = 4;

/// A call that failed, after any retries.
#[derive(Debug, Clone, PartialEq)]
pub struct ProviderError {
    /// What went wrong.
    pub kind: ProviderErrorKind,
    /// The HTTP status, or the equivalent status for an error inside a successful response.
    pub status: Option<u16>,
    /// Whether the model had started its output. If so, a retry or a fallback must not replace the response.
    pub has_output: bool,
    /// The output received before the failure, for usage and cost accounting.
    pub partial: Option<Box<Completion>>,
    /// The delay that the provider requested before a retry.
    pub retry_after: Option<Duration>,
    /// The value of the provider's `x-should-retry` header.
    pub(crate) should_retry: Option<bool>,
    /// How many times the request was sent.
    pub(crate) attempts: u32,
    /// The original message from the provider or the operating system.
    detail: String,
    /// The provider's name and origin, which [`Self::for_endpoint`] fills in.
    provider: String,
}

/// The kind of a [`ProviderError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProviderErrorKind {
    /// The connection failed, or closed before any response arrived.
    Unreachable,
    /// No data arrived within this duration.
    Timeout(Duration),
    /// The API key is missing, invalid or not authorized for the request.
    Credentials,
    /// A cloud vendor's library could not provide credentials.
    NoCredentials,
    /// The rate limit was exceeded.
    RateLimit,
    /// The account's credit or daily quota is exhausted.
    Quota,
    /// The provider had a server error or is overloaded.
    Unavailable,
    /// The request exceeds the model's context window.
    ContextOverflow(ContextOverflow),
    /// The provider rejected the request for another reason.
    Rejected,
    /// The response ended before it was complete.
    Interrupted,
    /// The response does not have the format that the API specifies.
    Malformed,
    /// The listener cancelled the call.
    Cancelled,
}

/// The token counts that a provider reports for a request that exceeds the context window.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ContextOverflow {
    /// The size of the context window.
    pub context_window: Option<usize>,
    /// The number of tokens that the provider counted in the request.
    pub request_tokens: Option<usize>,
}

impl ProviderError {
    pub(crate) fn new(kind: ProviderErrorKind, detail: impl fmt::Display) -> Self {
        Self {
            kind,
            status: None,
            has_output: false,
            partial: None,
            retry_after: None,
            should_retry: None,
            attempts: 1,
            detail: detail.to_string(),
            provider: String::new(),
        }
    }

    /// Returns the provider's own message.
    pub fn detail(&self) -> &str {
        &self.detail
    }

    /// Describes the failure without the provider's message, which may quote the request.
    pub fn summary(&self) -> String {
        Self { detail: String::new(), ..self.clone() }.to_string()
    }

    /// Returns whether Anthropic rejected a thinking block, which happens when anything before the block has changed.
    pub fn is_stale_thinking(&self) -> bool {
        self.kind == ProviderErrorKind::Rejected
            && ["thinking", "signature"].iter().all(|word| self.detail.contains(word))
    }

    /// Adds the provider's name and redacts its secrets. Call this before returning a failure from this crate.
    pub(crate) fn for_endpoint(self, endpoint: &Endpoint) -> Self {
        let words: Vec<_> = self.detail.split_whitespace().collect();
        let detail =
            truncate_text(&endpoint.redact(&words.join(" "), MIN_SECRET_BYTES), MAX_DETAIL_BYTES);
        Self { detail, provider: endpoint.to_string(), ..self }
    }

    fn hint(&self) -> Option<&'static str> {
        Some(match (self.kind, self.status) {
            (ProviderErrorKind::Unreachable, _) => {
                "check that the server is running and that the provider's `base_url` is correct"
            }
            (ProviderErrorKind::Timeout(_), _) => {
                "stream the response, or raise the provider's `timeout`"
            }
            (ProviderErrorKind::Credentials, _) => {
                "check that the provider's API key is valid and has access to this model"
            }
            (ProviderErrorKind::NoCredentials, _) => {
                "sign in with the cloud platform's command-line tool, or set the provider's API key"
            }
            (ProviderErrorKind::Quota, _) => {
                "check the account's billing and limits, or set a `fallback` model"
            }
            (
                ProviderErrorKind::RateLimit
                | ProviderErrorKind::Unavailable
                | ProviderErrorKind::Interrupted,
                _,
            ) => "try again later, or set a `fallback` model",
            (ProviderErrorKind::ContextOverflow(_), _) => {
                "set the model's `window` in cuecard.yaml to the server's context window"
            }
            (ProviderErrorKind::Rejected, Some(300..400)) => {
                "redirects are not followed: correct the `base_url`"
            }
            (ProviderErrorKind::Rejected, Some(404 | 405)) | (ProviderErrorKind::Malformed, _) => {
                "check the model name and the provider's `api` and `base_url`, which usually ends in /v1"
            }
            (ProviderErrorKind::Rejected | ProviderErrorKind::Cancelled, _) => return None,
        })
    }
}

impl fmt::Display for ProviderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.provider)?;
        match self.kind {
            ProviderErrorKind::Unreachable => write!(f, "cannot be reached"),
            ProviderErrorKind::Timeout(waited) => {
                write!(f, "timed out: no data received for {} s", waited.as_secs_f64())
            }
            ProviderErrorKind::Credentials => write!(f, "rejected the API key"),
            ProviderErrorKind::NoCredentials => {
                write!(f, "needs credentials, and none could be loaded")
            }
            ProviderErrorKind::RateLimit => write!(f, "reported that the rate limit was exceeded"),
            ProviderErrorKind::Quota => write!(f, "reported that the quota is exhausted"),
            ProviderErrorKind::Unavailable => write!(f, "had a server error or is overloaded"),
            ProviderErrorKind::ContextOverflow(_) => {
                write!(f, "reported that the request is too long")
            }
            ProviderErrorKind::Rejected => write!(f, "rejected the request"),
            ProviderErrorKind::Interrupted => {
                write!(f, "was interrupted, and the response is incomplete")
            }
            ProviderErrorKind::Malformed => write!(f, "returned a malformed response"),
            ProviderErrorKind::Cancelled => write!(f, "was cancelled by the caller"),
        }?;
        let notes = [
            self.status.map(|status| format!("status {status}")),
            (self.attempts > 1).then(|| format!("{} attempts", self.attempts)),
            self.retry_after
                .map(|retry_after| format!("retry after {:.1} s", retry_after.as_secs_f64())),
            self.has_output.then(|| "after a partial response".to_owned()),
        ];
        let notes: Vec<_> = notes.into_iter().flatten().collect();
        if !notes.is_empty() {
            write!(f, " ({})", notes.join(", "))?;
        }
        if self.detail.is_empty() { Ok(()) } else { write!(f, ": {}", self.detail) }
    }
}

impl std::error::Error for ProviderError {}

impl From<&ProviderError> for Diagnostic {
    fn from(failure: &ProviderError) -> Self {
        let code = match failure.kind {
            ProviderErrorKind::Unreachable => Code::ProviderUnreachable,
            ProviderErrorKind::Timeout(_) => Code::ProviderTimeout,
            ProviderErrorKind::Credentials | ProviderErrorKind::NoCredentials => Code::ProviderKey,
            ProviderErrorKind::RateLimit => Code::ProviderRateLimit,
            ProviderErrorKind::Quota => Code::ProviderQuota,
            ProviderErrorKind::Unavailable => Code::ProviderUnavailable,
            ProviderErrorKind::ContextOverflow(_) => Code::ContextOverflow,
            ProviderErrorKind::Rejected => Code::ProviderRejected,
            ProviderErrorKind::Interrupted => Code::ProviderInterrupted,
            ProviderErrorKind::Malformed => Code::ProviderMalformed,
            ProviderErrorKind::Cancelled => Code::Cancelled,
        };
        Self { hint: failure.hint().map(str::to_owned), ..Self::error(code, failure.to_string()) }
    }
}

impl From<reqwest::Error> for ProviderError {
    fn from(error: reqwest::Error) -> Self {
        let has_started = error.is_body() || error.is_decode();
        let error = error.without_url();
        // Use the root cause, because the outer errors only report that a request failed.
        let root = std::iter::successors(error.source(), |&error| error.source()).last();
        let detail = root.map_or_else(|| error.to_string(), ToString::to_string);
        Self::new(
            if has_started {
                ProviderErrorKind::Interrupted
            } else {
                ProviderErrorKind::Unreachable
            },
            detail,
        )
    }
}
