//! Errors as responses.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use cuecard::operations::Failure;
use cuecard::{Code, Diagnostic, Error};
use serde_json::{Value, json};

use crate::observe::Noted;

pub(crate) struct ApiError(Failure);

impl<E: Into<Failure>> From<E> for ApiError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl ApiError {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Diagnostic::error(code, message).into()
    }

    pub(crate) fn error(&self) -> &Error {
        self.0.error()
    }

    pub(crate) fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.error().first().code.class().http_status())
            .expect("each class has a valid status")
    }

    /// As the command line gives it, with the `type` that OpenAI's clients look for. They show only the
    /// `message`, so that ends with any hint that they can follow.
    pub(crate) fn body(&self) -> Value {
        let mut body = json!(self.0);
        body["error"]["type"] =
            if self.status().is_server_error() { "server_error" } else { "invalid_request_error" }
                .into();
        let first = self.error().first();
        if let Some(hint) = first.general_hint() {
            body["error"]["message"] = format!("{} (hint: {hint})", first.message).into();
        }
        body
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let (status, code) = (self.status(), self.0.error().first().code);
        let mut response = (status, crate::rest::json(self.body().to_string())).into_response();
        let extra = match code {
            Code::Unauthorized => Some((header::WWW_AUTHENTICATE, "Bearer")),
            Code::TooBusy | Code::StoreFailed => Some((header::RETRY_AFTER, "1")),
            // The provider has been asked as often as its own rules allow.
            _ if code.class().is_provider() => {
                Some((header::HeaderName::from_static("x-should-retry"), "false"))
            }
            _ => None,
        };
        response
            .headers_mut()
            .extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
        if let Failure::Run(failed) = &self.0 {
            let seconds = failed.retry_after.map(|wait| wait.as_secs_f64().ceil() as u64);
            response
                .headers_mut()
                .extend(seconds.map(|seconds| (header::RETRY_AFTER, seconds.into())));
        }
        response.extensions_mut().insert(Noted { error: Some(code), ..Noted::default() });
        response
    }
}
