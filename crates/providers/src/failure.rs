//! Why a call gave no reply.

use std::error::Error as _;
use std::fmt;
use std::time::Duration;

use cuecard_core::{Code, Diagnostic, truncate_text};

use crate::{Completion, Endpoint};

/// More of an answer than this is an error page, or the request said back.
const QUOTED_BYTES: usize = 600;

/// An error's text is searched for all but the very shortest keys.
const SHORTEST_KEY: usize = 4;

/// A call that gave no reply, after every retry that was due.
#[derive(Debug, Clone, PartialEq)]
pub struct Failure {
    /// What went wrong.
    pub cause: Cause,
    /// The HTTP status, or the one that an error inside a reply stands for.
    pub status: Option<u16>,
    /// Whether the model had begun to write, so that no other reply may take this one's place.
    pub has_output: bool,
    /// What had come of such a reply, for the bill.
    pub partial: Option<Box<Completion>>,
    /// The wait that the provider asked for.
    pub wait: Option<Duration>,
    /// What the provider said about trying again, in `x-should-retry`.
    pub(crate) should_retry: Option<bool>,
    pub(crate) attempts: u32,
    /// In the provider's or the system's own words.
    detail: String,
    provider: String,
}

/// The kind of a [`Failure`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// No connection could be made, or it closed before any answer.
    Unreachable,
    /// Nothing came for so long.
    Timeout(Duration),
    /// The key is missing, wrong, or not allowed this.
    Credentials,
    /// Too many requests for now.
    RateLimit,
    /// The money or the day's allowance is used up.
    Quota,
    /// The provider has a fault, or is overloaded.
    Unavailable,
    /// The request is too long for the model.
    Overflow(Overflow),
    /// The provider refuses the request for another reason.
    Rejected,
    /// The reply broke off.
    Interrupted,
    /// The answer is not what this API sends.
    Malformed,
    /// The listener asked to stop.
    Stopped,
}

/// What a provider says of a request that is too long.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Overflow {
    /// The most tokens that it takes.
    pub window: Option<usize>,
    /// The tokens that it counted in the request.
    pub counted: Option<usize>,
}

impl Failure {
    pub(crate) fn new(cause: Cause, detail: impl fmt::Display) -> Self {
        let (status, wait, should_retry, has_output, partial, provider) = Default::default();
        let detail = detail.to_string();
        Self {
            cause,
            status,
            has_output,
            partial,
            wait,
            should_retry,
            attempts: 1,
            detail,
            provider,
        }
    }

    /// What went wrong, without the provider's own message, which may quote the request.
    pub fn summary(&self) -> String {
        Self { detail: String::new(), ..self.clone() }.to_string()
    }

    /// Whether Anthropic refuses a thinking block, as it does once anything before that has changed.
    pub fn is_stale_thinking(&self) -> bool {
        self.cause == Cause::Rejected
            && ["thinking", "signature"].iter().all(|word| self.detail.contains(word))
    }

    /// As it may leave this crate: with the provider's name, and without its keys.
    pub(crate) fn at(self, endpoint: &Endpoint) -> Self {
        let words: Vec<_> = self.detail.split_whitespace().collect();
        let detail = truncate_text(&endpoint.scrub(&words.join(" "), SHORTEST_KEY), QUOTED_BYTES);
        Self { detail, provider: endpoint.to_string(), ..self }
    }

    fn hint(&self) -> Option<&'static str> {
        Some(match (self.cause, self.status) {
            (Cause::Unreachable, _) => "check that the server runs, and the provider's `base_url`",
            (Cause::Timeout(_), _) => "stream the reply, or raise the provider's `timeout`",
            (Cause::Credentials, _) => "check the provider's key, and that it may use this model",
            (Cause::Quota, _) => {
                "check the account's billing and limits, or name a `fallback` model"
            }
            (Cause::RateLimit | Cause::Unavailable | Cause::Interrupted, _) => {
                "try again later, or name a `fallback` model"
            }
            (Cause::Overflow(_), _) => "set the model's `window` in cuecard.yaml to the server's",
            (Cause::Rejected, Some(300..400)) => {
                "redirects are not followed: correct the `base_url`"
            }
            (Cause::Rejected, Some(404 | 405)) | (Cause::Malformed, _) => {
                "check the model's name, and the provider's `api` and `base_url`, which mostly ends in /v1"
            }
            (Cause::Rejected | Cause::Stopped, _) => return None,
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.provider)?;
        match self.cause {
            Cause::Unreachable => write!(f, "cannot be reached"),
            Cause::Timeout(waited) => {
                write!(f, "timed out: nothing came for {} s", waited.as_secs_f64())
            }
            Cause::Credentials => write!(f, "refuses the key"),
            Cause::RateLimit => write!(f, "is over its rate limit"),
            Cause::Quota => write!(f, "says that the quota is spent"),
            Cause::Unavailable => write!(f, "has a fault or is overloaded"),
            Cause::Overflow(_) => write!(f, "says that the request is too long"),
            Cause::Rejected => write!(f, "refuses the request"),
            Cause::Interrupted => write!(f, "broke off, and the reply is incomplete"),
            Cause::Malformed => write!(f, "gave an answer that cannot be read"),
            Cause::Stopped => write!(f, "was told to stop"),
        }?;
        let facts = [
            self.status.map(|status| format!("status {status}")),
            (self.attempts > 1).then(|| format!("{} attempts", self.attempts)),
            self.wait.map(|wait| format!("asks for a wait of {:.1} s", wait.as_secs_f64())),
            self.has_output.then(|| "after part of the reply".to_owned()),
        ];
        let facts: Vec<_> = facts.into_iter().flatten().collect();
        if !facts.is_empty() {
            write!(f, " ({})", facts.join(", "))?;
        }
        if self.detail.is_empty() { Ok(()) } else { write!(f, ": {}", self.detail) }
    }
}

impl std::error::Error for Failure {}

impl From<&Failure> for Diagnostic {
    fn from(failure: &Failure) -> Self {
        let code = match failure.cause {
            Cause::Unreachable => Code::ProviderUnreachable,
            Cause::Timeout(_) => Code::ProviderTimeout,
            Cause::Credentials => Code::ProviderKey,
            Cause::RateLimit => Code::ProviderRateLimit,
            Cause::Quota => Code::ProviderQuota,
            Cause::Unavailable => Code::ProviderUnavailable,
            Cause::Overflow(_) => Code::ContextOverflow,
            Cause::Rejected => Code::ProviderRejected,
            Cause::Interrupted => Code::ProviderInterrupted,
            Cause::Malformed => Code::ProviderMalformed,
            Cause::Stopped => Code::Cancelled,
        };
        Self { hint: failure.hint().map(str::to_owned), ..Self::error(code, failure.to_string()) }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let is_begun = error.is_body() || error.is_decode();
        let error = error.without_url();
        // The outer errors only say that a request failed.
        let root = std::iter::successors(error.source(), |&error| error.source()).last();
        let detail = root.map_or_else(|| error.to_string(), ToString::to_string);
        Self::new(if is_begun { Cause::Interrupted } else { Cause::Unreachable }, detail)
    }
}
