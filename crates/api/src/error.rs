//! The errors that operations and the gateway share.

use cuecard_core::{Code, Diagnostic, Error};
use cuecard_runtime::RunError;
use serde::Serialize;

/// The error from an operation. It is serialized in the same form as the command line's JSON errors.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum OperationError {
    /// The operation failed outside a run of a prompt.
    Plain(Error),
    /// A run failed. The error may include a response and its usage.
    Run(Box<RunError>),
}

impl OperationError {
    /// Returns the underlying error.
    pub fn error(&self) -> &Error {
        match self {
            Self::Plain(error) => error,
            Self::Run(failed) => &failed.error,
        }
    }
}

impl From<Error> for OperationError {
    fn from(error: Error) -> Self {
        Self::Plain(error)
    }
}

impl From<Diagnostic> for OperationError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Plain(diagnostic.into())
    }
}

impl From<OperationError> for Error {
    fn from(error: OperationError) -> Self {
        match error {
            OperationError::Plain(error) => error,
            OperationError::Run(failed) => failed.error,
        }
    }
}

/// Returns the error for a request whose body or parameters are not valid.
pub fn invalid_request(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::InvalidRequest, message)
}

/// Returns the error for a model whose provider has no API key or settings on this server.
pub fn unconfigured_provider(provider: &str) -> Diagnostic {
    let message = format!("the provider `{provider}` is not configured on this server");
    Diagnostic::error(Code::UnknownModel, message)
        .hint("set its key, or name it under `providers` in cuecard.yaml")
}
