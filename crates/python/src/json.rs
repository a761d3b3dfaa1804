//! Converts between Python objects and JSON values.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde::Serialize;
use serde_json::{Number, Value};

/// The engine's nesting limit. It also stops the conversion of a list that contains itself.
const MAX_DEPTH: usize = 128;

/// Converts `value` to a Python object by serializing it and calling `json.loads`.
pub(crate) fn to_python_via_json<'py>(
    py: Python<'py>,
    value: &impl Serialize,
) -> PyResult<Bound<'py, PyAny>> {
    let text =
        serde_json::to_string(value).map_err(|error| PyValueError::new_err(error.to_string()))?;
    py.import("json")?.call_method1("loads", (text,))
}

/// Converts a Python object to JSON. The Python package converts any type that JSON has no equivalent for.
pub(crate) fn to_value(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    to_value_at_depth(object, 0)
}

fn to_value_at_depth(object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
    let inner = |item: &Bound<'_, PyAny>| to_value_at_depth(item, depth + 1);
    Ok(if let Ok(text) = object.cast::<PyString>() {
        text.to_str()?.into()
    } else if object.is_none() {
        Value::Null
    } else if let Ok(boolean) = object.cast::<PyBool>() {
        boolean.is_true().into()
    } else if object.is_instance_of::<PyInt>() {
        // As in an inputs file, an integer that would lose digits becomes a string.
        object.extract::<i64>().map_or_else(|_| object.to_string().into(), Value::from)
    } else if let Ok(number) = object.cast::<PyFloat>() {
        Number::from_f64(number.value())
            .ok_or_else(|| PyValueError::new_err(format!("{number} is not a finite number")))?
            .into()
    } else if depth > MAX_DEPTH {
        return Err(PyValueError::new_err(format!(
            "a value is nested more than {MAX_DEPTH} levels deep"
        )));
    } else if let Ok(fields) = object.cast::<PyDict>() {
        fields
            .iter()
            .map(|(key, value)| Ok((key.str()?.to_str()?.to_owned(), inner(&value)?)))
            .collect::<PyResult<_>>()?
    } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        object.try_iter()?.map(|item| inner(&item?)).collect::<PyResult<_>>()?
    } else {
        inner(&object.py().import("cuecard._values")?.call_method1("plain", (object,))?)?
    })
}
