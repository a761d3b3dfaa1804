//! Converts database errors to diagnostics.

use std::fmt::Display;

use cuecard_core::{Code, Diagnostic};

/// Wraps `error` in a `store-failed` diagnostic.
pub(crate) fn database_error(error: impl Display) -> Diagnostic {
    Diagnostic::error(Code::StoreFailed, format!("database error: {error}"))
}

/// Builds the error for a PostgreSQL location in a build that has no PostgreSQL driver.
#[cfg(not(feature = "postgres"))]
pub(crate) fn postgres_disabled() -> Diagnostic {
    let message = "the location is a connection string, but cuecard-store was built without the \
                   `postgres` feature";
    Diagnostic::error(Code::StoreFailed, message).hint(
        "enable the `postgres` feature, or use the path of a SQLite file, starting with `./` or `/`",
    )
}
