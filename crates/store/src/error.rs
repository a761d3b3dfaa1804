//! Converts database errors to diagnostics.

use std::fmt::Display;

use cuecard_core::{Code, Diagnostic};

/// Wraps `error` in a `store-failed` diagnostic.
pub(crate) fn database_error(error: impl Display) -> Diagnostic {
    Diagnostic::error(Code::StoreFailed, format!("database error: {error}"))
}
