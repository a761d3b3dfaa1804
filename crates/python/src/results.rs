//! The result of a compile or a run. It stays in Rust, and each field is converted to Python on demand.

use cuecard::conversation::Protocol;
use cuecard::{Compiled, Reply};
use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pythonize::pythonize;

use crate::errors::to_exception;
use crate::json::{to_python_via_json, to_value};

/// The content of a [`CallResult`]: the result of a compile, or of a run.
enum CallResultKind {
    Compiled(Box<Compiled>),
    Reply(Box<Reply>),
}

/// A compiled request and, if it was run, the model's response.
#[pyclass(frozen)]
pub(crate) struct CallResult(CallResultKind);

impl From<Compiled> for CallResult {
    fn from(compiled: Compiled) -> Self {
        Self(CallResultKind::Compiled(Box::new(compiled)))
    }
}

impl From<Reply> for CallResult {
    fn from(reply: Reply) -> Self {
        Self(CallResultKind::Reply(Box::new(reply)))
    }
}

impl CallResult {
    fn compiled(&self) -> &Compiled {
        match &self.0 {
            CallResultKind::Compiled(compiled) => compiled,
            CallResultKind::Reply(reply) => &reply.compiled,
        }
    }
}

#[pymethods]
impl CallResult {
    /// Converts the field `name` of the result's JSON to a Python value. The name `all` selects the whole result.
    fn field<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        // Some provider APIs hold a tool call's arguments as raw JSON, which only serde_json can serialize.
        let is_chat_protocol = self.compiled().request.protocol() == Protocol::Chat;
        Ok(match (name, &self.0) {
            ("all", CallResultKind::Reply(reply)) => return to_python_via_json(py, reply),
            ("all", CallResultKind::Compiled(compiled)) => return to_python_via_json(py, compiled),
            ("request", _) if !is_chat_protocol => {
                return to_python_via_json(py, &self.compiled().request);
            }
            ("request", _) => pythonize(py, &self.compiled().request),
            ("manifest", _) => pythonize(py, &self.compiled().manifest),
            ("id", CallResultKind::Reply(reply)) => pythonize(py, &reply.id),
            ("text", CallResultKind::Reply(reply)) => pythonize(py, &reply.text),
            ("output", CallResultKind::Reply(reply)) => pythonize(py, &reply.output),
            ("message", CallResultKind::Reply(reply)) => pythonize(py, &reply.message),
            ("messages", CallResultKind::Reply(reply)) => pythonize(py, &reply.messages),
            ("stop", CallResultKind::Reply(reply)) => pythonize(py, &reply.stop),
            ("citations", CallResultKind::Reply(reply)) => pythonize(py, &reply.citations),
            ("usage", CallResultKind::Reply(reply)) => pythonize(py, &reply.usage_summary.usage),
            ("cost", CallResultKind::Reply(reply)) => pythonize(py, &reply.usage_summary.cost),
            ("warnings", CallResultKind::Reply(reply)) => pythonize(py, &reply.warnings),
            _ => return Err(PyAttributeError::new_err(name.to_owned())),
        }?)
    }

    /// Replaces the placeholders in a response's text with the values that were masked.
    fn restore_text(&self, reply: &str) -> String {
        self.compiled().restore_text(reply)
    }

    /// Replaces the placeholders in a response message with the values that were masked.
    fn restore_message<'py>(&self, reply: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let message =
            cuecard_api::operations::deserialize(to_value(reply)?).map_err(to_exception)?;
        Ok(pythonize(reply.py(), &self.compiled().restore(&message).map_err(to_exception)?)?)
    }
}
