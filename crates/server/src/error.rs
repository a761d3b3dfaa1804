//! Converts errors to HTTP responses.

use std::time::Duration;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use cuecard::{Code, Diagnostic, Error};
use cuecard_api::OperationError;
use cuecard_gateway::ClientApi;
use serde_json::{Value, json};

use crate::response::{LogFields, json_response};

/// The header through which OpenAI's and Anthropic's SDKs are told whether to retry.
const SHOULD_RETRY: &str = "x-should-retry";

/// An error that a handler returns to the client.
pub(crate) struct ApiError {
    error: OperationError,
    /// How long the client should wait before it tries again.
    retry_after: Option<Duration>,
}

impl<E: Into<OperationError>> From<E> for ApiError {
    fn from(error: E) -> Self {
        let error = error.into();
        let retry_after =
            if let OperationError::Run(failed) = &error { failed.retry_after } else { None };
        Self { error, retry_after }
    }
}

impl ApiError {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Diagnostic::error(code, message).into()
    }

    pub(crate) fn invalid_request(message: impl std::fmt::Display) -> Self {
        Self::new(Code::InvalidRequest, message.to_string())
    }

    pub(crate) fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    /// Returns the error for work that panicked.
    pub(crate) fn internal() -> Self {
        Self::new(Code::Io, "the server failed on this request")
    }

    pub(crate) fn error(&self) -> &Error {
        self.error.error()
    }

    pub(crate) fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.error().first().code.class().http_status())
            .expect("each class has a valid status")
    }

    /// Returns the command line's JSON error, plus the fields that clients of `api` expect. Those clients
    /// show only `message`, so any hint that is not specific to the command line is appended to it.
    pub(crate) fn body(&self, api: ClientApi) -> Value {
        let mut body = api.error_body(self.status(), json!(self.error));
        let first = self.error().first();
        if let Some(hint) = first.general_hint() {
            body["error"]["message"] = format!("{} (hint: {hint})", first.message).into();
        }
        body
    }

    /// Returns the response for a client of `api`.
    pub(crate) fn into_response_for(self, api: ClientApi) -> Response {
        let is_forwarded = matches!(self.error, OperationError::Plain(_))
            && self.error().first().code.class().is_provider();
        let mut response = self.into_response_with(api);
        if is_forwarded {
            // The gateway does not retry a forwarded request, so the client's own rules apply.
            response.headers_mut().remove(SHOULD_RETRY);
        }
        response
    }

    fn into_response_with(self, api: ClientApi) -> Response {
        let status = self.status();
        let code = self.error().first().code;
        let mut response = (status, json_response(self.body(api).to_string())).into_response();
        let extra_header = match code {
            Code::Unauthorized => Some((header::WWW_AUTHENTICATE, "Bearer")),
            Code::TooBusy | Code::StoreFailed => Some((header::RETRY_AFTER, "1")),
            Code::KeyBudget => Some((header::HeaderName::from_static(SHOULD_RETRY), "false")),
            // The provider call has already been retried as often as its settings allow.
            _ if code.class().is_provider() => {
                Some((header::HeaderName::from_static(SHOULD_RETRY), "false"))
            }
            _ => None,
        };
        if let Some((name, value)) = extra_header {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        if let Some(wait) = self.retry_after {
            let seconds = wait.as_secs_f64().ceil() as u64;
            response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
        }
        response.extensions_mut().insert(LogFields { error: Some(code), ..LogFields::default() });
        response
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        self.into_response_with(ClientApi::Chat)
    }
}
