//! Error and warning codes, and the one mapping from a code to an exit code, an HTTP status and a Python exception.

mod list;

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use self::list::Code;

impl Code {
    /// Every code, grouped by topic.
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    /// The code as it appears in JSON and in messages.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Returns the code called `name`, or [`Self::Unrecognized`] if this release does not have it.
    pub(crate) fn from_name(name: &str) -> Self {
        name.parse().unwrap_or(Self::Unrecognized)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// A code that this release does not have becomes [`Code::Unrecognized`].
impl<'de> Deserialize<'de> for Code {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::from_name(&String::deserialize(deserializer)?))
    }
}

/// Codes sort alphabetically, so adding one never reorders any output.
impl Ord for Code {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl PartialOrd for Code {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq<&str> for Code {
    fn eq(&self, text: &&str) -> bool {
        self.as_str() == *text
    }
}

/// Whether an [`Error`](crate::Error) was caused by the input or by the system. Each front end maps this
/// to its own codes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The prompt or the data was rejected.
    Refused,
    /// The system failed, for example because a file could not be opened or a provider did not respond.
    Failed,
}

/// A group of codes that every interface reports in the same way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Class {
    /// The operation succeeded, but something needs attention.
    Warning,
    /// The prompt, the data or the request is not valid.
    Invalid,
    /// The request does not fit its token budget.
    Budget,
    /// The guard blocked the request.
    Guard,
    /// Something that the request names does not exist.
    NotFound,
    /// The request conflicts with what is stored.
    Conflict,
    /// The release gate does not allow the change.
    Gate,
    /// The caller has no valid API key.
    Unauthorized,
    /// The caller's API key does not allow the request.
    Forbidden,
    /// The route does not accept the HTTP method.
    WrongMethod,
    /// The caller stopped sending the request.
    BodyTimeout,
    /// The input exceeds a limit.
    TooLarge,
    /// There is no capacity for the request at the moment.
    Busy,
    /// The model's response failed a check.
    Response,
    /// The provider failed.
    Provider,
    /// The provider's settings or API key are missing or wrong.
    ProviderSetup,
    /// The provider rejected the request.
    ProviderRejected,
    /// The provider's rate limit was exceeded.
    ProviderRateLimit,
    /// The provider did not respond in time.
    ProviderTimeout,
    /// The database failed.
    Store,
    /// The operation was cancelled.
    Cancelled,
    /// The operating system failed, or a command could not start.
    System,
}

impl Class {
    /// Whether the error is a failure of a provider.
    pub fn is_provider(self) -> bool {
        matches!(
            self,
            Self::Provider
                | Self::ProviderSetup
                | Self::ProviderRejected
                | Self::ProviderRateLimit
                | Self::ProviderTimeout
        )
    }

    /// Whether the input was rejected or the system failed.
    pub fn kind(self) -> ErrorKind {
        if self.is_provider() || matches!(self, Self::Store | Self::Cancelled | Self::System) {
            ErrorKind::Failed
        } else {
            ErrorKind::Refused
        }
    }

    /// Returns the exit code for the command line.
    pub fn exit_code(self) -> u8 {
        match self.kind() {
            ErrorKind::Refused => 1,
            ErrorKind::Failed => 2,
        }
    }

    /// Returns the HTTP status for the server's response.
    pub fn http_status(self) -> u16 {
        match self {
            // A provider that rejects a request once will reject it again, so the client must not retry.
            Self::Warning | Self::Invalid | Self::Budget | Self::Guard | Self::ProviderRejected => {
                400
            }
            Self::Unauthorized => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::WrongMethod => 405,
            Self::BodyTimeout => 408,
            Self::Conflict | Self::Gate => 409,
            Self::TooLarge => 413,
            // Clients retry a 5xx, and would pay for the call and its repairs again.
            Self::Response => 422,
            Self::ProviderSetup => 424,
            Self::Busy | Self::ProviderRateLimit => 429,
            Self::System => 500,
            Self::Provider => 502,
            Self::Store => 503,
            Self::ProviderTimeout | Self::Cancelled => 504,
        }
    }

    /// Returns the name of the exception that the Python package raises.
    pub fn python_exception(self) -> &'static str {
        match self {
            Self::Budget => "BudgetError",
            Self::Guard => "GuardError",
            Self::NotFound => "NotFoundError",
            Self::Gate => "GateError",
            Self::Response => "ReplyError",
            Self::Store => "StoreError",
            _ if self.is_provider() => "ProviderError",
            _ if self.kind() == ErrorKind::Failed => "FailedError",
            _ => "RefusedError",
        }
    }
}
