//! Converts errors to HTTP responses.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use cuecard::{Code, Diagnostic, Error};
use cuecard_api::OperationError;
use serde_json::{Value, json};

use crate::response::{LogFields, json_response};

/// An error that a handler returns to the client.
pub(crate) struct ApiError(OperationError);

impl<E: Into<OperationError>> From<E> for ApiError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl ApiError {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Diagnostic::error(code, message).into()
    }

    pub(crate) fn invalid_request(message: impl std::fmt::Display) -> Self {
        Self::new(Code::InvalidRequest, message.to_string())
    }

    /// Returns the error for work that panicked.
    pub(crate) fn internal() -> Self {
        Self::new(Code::Io, "the server failed on this request")
    }

    pub(crate) fn error(&self) -> &Error {
        self.0.error()
    }

    pub(crate) fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.error().first().code.class().http_status())
            .expect("each class has a valid status")
    }

    /// Returns the command line's JSON error, plus the `type` field that OpenAI clients expect. Those clients
    /// show only `message`, so any hint that is not specific to the command line is appended to it.
    pub(crate) fn body(&self) -> Value {
        let mut body = json!(self.0);
        let error_type =
            if self.status().is_server_error() { "server_error" } else { "invalid_request_error" };
        body["error"]["type"] = error_type.into();
        let first = self.error().first();
        if let Some(hint) = first.general_hint() {
            body["error"]["message"] = format!("{} (hint: {hint})", first.message).into();
        }
        body
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status = self.status();
        let code = self.error().first().code;
        let mut response = (status, json_response(self.body().to_string())).into_response();
        let extra_header = match code {
            Code::Unauthorized => Some((header::WWW_AUTHENTICATE, "Bearer")),
            Code::TooBusy | Code::StoreFailed => Some((header::RETRY_AFTER, "1")),
            // The provider call has already been retried as often as its settings allow.
            _ if code.class().is_provider() => {
                Some((header::HeaderName::from_static("x-should-retry"), "false"))
            }
            _ => None,
        };
        if let Some((name, value)) = extra_header {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        if let OperationError::Run(failed) = &self.0
            && let Some(wait) = failed.retry_after
        {
            let seconds = wait.as_secs_f64().ceil() as u64;
            response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
        }
        response.extensions_mut().insert(LogFields { error: Some(code), ..LogFields::default() });
        response
    }
}
