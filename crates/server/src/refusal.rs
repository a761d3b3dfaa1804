//! Errors as responses. This is the one place where they get their statuses.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use cuecard::operations::Failure;
use cuecard::{Diagnostic, Error, ErrorKind};
use serde_json::{Value, json};

use crate::observe::Noted;

pub(crate) struct Refusal(Failure);

impl<E: Into<Failure>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl Refusal {
    pub(crate) fn new(code: &'static str, message: impl Into<String>) -> Self {
        Diagnostic::error(code, message).into()
    }

    pub(crate) fn error(&self) -> &Error {
        self.0.error()
    }

    pub(crate) fn status(&self) -> StatusCode {
        let error = self.0.error();
        match error.first().code {
            "unauthorized" => StatusCode::UNAUTHORIZED,
            "forbidden" => StatusCode::FORBIDDEN,
            "unknown-route" | "unknown-prompt" | "unknown-version" | "unknown-experiment"
            | "unknown-unit" | "unknown-call" | "unknown-eval" | "unknown-model"
            | "version-archived" => StatusCode::NOT_FOUND,
            "wrong-method" => StatusCode::METHOD_NOT_ALLOWED,
            "body-timeout" => StatusCode::REQUEST_TIMEOUT,
            "version-exists" | "version-in-use" | "no-rollback" | "gate-required"
            | "experiment-exists" | "experiment-stopped" | "no-winner" | "feedback-conflict"
            | "upload-missing" | "unexpected-version" => StatusCode::CONFLICT,
            "body-too-large" | "file-too-large" | "memory-limit" => StatusCode::PAYLOAD_TOO_LARGE,
            "too-busy" | "provider-rate-limit" => StatusCode::TOO_MANY_REQUESTS,
            // What the provider will not take, it will not take a second time either.
            "provider-rejected" => StatusCode::BAD_REQUEST,
            // The request is sound, and this server has no way to that model.
            "provider-key" | "provider-settings" => StatusCode::FAILED_DEPENDENCY,
            "provider-timeout" | Error::CANCELLED => StatusCode::GATEWAY_TIMEOUT,
            Error::STORE => StatusCode::SERVICE_UNAVAILABLE,
            // Not a 5xx, which a client would send again, and pay for again, on top of the repairs.
            code if code.starts_with("reply-") || code == "secret-in-tool-call" => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            code if code.starts_with("provider-") => StatusCode::BAD_GATEWAY,
            _ if error.kind() == ErrorKind::Failed => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        }
    }

    /// As the command line gives it, with the `type` that OpenAI's clients look for. They show only the
    /// `message`, so that ends with any hint that they can follow.
    pub(crate) fn body(&self) -> Value {
        let mut body = json!(self.0);
        body["error"]["type"] =
            if self.status().is_server_error() { "server_error" } else { "invalid_request_error" }
                .into();
        if let Diagnostic { message, hint: Some(hint), .. } = self.0.error().first()
            && !is_for_commands(hint)
        {
            body["error"]["message"] = format!("{message} (hint: {hint})").into();
        }
        body
    }
}

/// Whether `hint` names a command or a flag, which is no help in an application or a browser.
pub(crate) fn is_for_commands(hint: &str) -> bool {
    hint.contains("`--") || hint.contains("`cuecard ")
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, code) = (self.status(), self.0.error().first().code);
        let mut response = (status, crate::rest::json(self.body().to_string())).into_response();
        let extra = match code {
            "unauthorized" => Some((header::WWW_AUTHENTICATE, "Bearer")),
            "too-busy" | Error::STORE => Some((header::RETRY_AFTER, "1")),
            // The provider has been asked as often as its own rules allow.
            _ if code.starts_with("provider-") => {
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
