//! Converts the engine's errors to Python exceptions.

use cuecard::Error;
use pyo3::prelude::*;
use serde::Serialize;
use serde_json::json;

/// Builds the Python exception for `error`.
#[expect(clippy::needless_pass_by_value, reason = "`map_err` passes the error by value")]
pub(crate) fn to_exception(error: Error) -> PyErr {
    to_exception_with_report(&error, &error)
}

/// Builds the exception for `error`, with the full `report` attached.
pub(crate) fn to_exception_with_report(report: &impl Serialize, error: &Error) -> PyErr {
    let arguments = (
        json!(report).to_string(),
        error.to_string(),
        error.first().code.class().python_exception(),
    );
    let exception = Python::attach(|py| {
        py.import("cuecard._errors")?.call_method1("from_report", arguments).map(PyErr::from_value)
    });
    exception.unwrap_or_else(|failure| failure)
}
