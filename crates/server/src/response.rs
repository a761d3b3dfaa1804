//! Builds JSON responses, and carries log fields from a handler to the request logger.

use axum::body::Bytes;
use axum::http::header;
use axum::response::{IntoResponse as _, Response};
use cuecard::Code;
use cuecard_core::Reservation;

/// A response extension with the fields that a handler adds to the request's log line.
#[derive(Clone, Default)]
pub(crate) struct LogFields {
    /// The ID of the recorded call.
    pub(crate) call: Option<String>,
    pub(crate) error: Option<Code>,
}

/// A response body that counts against the memory budget until the client has read it.
struct ReservedBody {
    text: String,
    _memory: Reservation,
}

impl AsRef<[u8]> for ReservedBody {
    fn as_ref(&self) -> &[u8] {
        self.text.as_bytes()
    }
}

/// Builds a response from `text`, which is already JSON.
pub(crate) fn json_response(text: String) -> Response {
    let memory = Reservation::default();
    memory.force_acquire(text.capacity());
    let headers =
        [(header::CONTENT_TYPE, "application/json"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    (headers, Bytes::from_owner(ReservedBody { text, _memory: memory })).into_response()
}
