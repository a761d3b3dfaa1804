//! Python's values as the engine's, and its errors as Python's.

use std::fs::Metadata;
use std::path::Path;
use std::time::Duration;

use cuecard::inputs::Origin;
use cuecard::operations::Caller;
use cuecard::{Attachment, Error, InputType, Inputs, Message, Role};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde::Serialize;
use serde_json::{Number, Value, json};

use crate::callbacks::{self, Callbacks};
use crate::waiting::Cancel;
use crate::{Given, Prompt};

/// The engine's own limit on nesting. A list that holds itself ends here too.
const DEEPEST: usize = 128;

/// Files of fewer bytes are read before anyone could press Ctrl-C.
const HEAVY_BYTES: usize = 512 << 10;

#[expect(clippy::needless_pass_by_value, reason = "it is for `map_err`")]
pub(crate) fn raise(error: Error) -> PyErr {
    raise_as(&error, &error)
}

/// The exception for `error`, which carries the whole `report`.
pub(crate) fn raise_as(report: &impl Serialize, error: &Error) -> PyErr {
    let arguments = (
        json!(report).to_string(),
        error.to_string(),
        error.first().code.class().python_exception(),
    );
    let made = Python::attach(|py| {
        py.import("cuecard._errors")?.call_method1("from_report", arguments).map(PyErr::from_value)
    });
    made.unwrap_or_else(|failure| failure)
}

pub(crate) fn through_json<'py>(
    py: Python<'py>,
    value: &impl Serialize,
) -> PyResult<Bound<'py, PyAny>> {
    let text =
        serde_json::to_string(value).map_err(|error| PyValueError::new_err(error.to_string()))?;
    py.import("json")?.call_method1("loads", (text,))
}

pub(crate) fn to_value(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    nested_value(object, 0)
}

fn nested_value(object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
    let inner = |item: &Bound<'_, PyAny>| nested_value(item, depth + 1);
    Ok(if let Ok(text) = object.cast::<PyString>() {
        text.to_str()?.into()
    } else if object.is_none() {
        Value::Null
    } else if let Ok(truth) = object.cast::<PyBool>() {
        truth.is_true().into()
    } else if object.is_instance_of::<PyInt>() {
        // As in an inputs file, a number that would lose digits is text.
        object.extract::<i64>().map_or_else(|_| object.to_string().into(), Value::from)
    } else if let Ok(number) = object.cast::<PyFloat>() {
        Number::from_f64(number.value())
            .ok_or_else(|| PyValueError::new_err(format!("{number} is not a finite number")))?
            .into()
    } else if depth > DEEPEST {
        return Err(PyValueError::new_err(format!("a value is nested over {DEEPEST} deep")));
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

/// A turn that has only a role and a text, as nearly all have. It is worth a way of its own, since a history is
/// converted whole for each call.
fn plain_turn(turn: &Bound<'_, PyAny>) -> Option<Message> {
    let (py, turn) = (turn.py(), turn.cast::<PyDict>().ok().filter(|turn| turn.len() == 2)?);
    let [role, content] = [intern!(py, "role"), intern!(py, "content")]
        .map(|key| turn.get_item(key).ok()??.cast_into::<PyString>().ok());
    let role = match role?.to_str().ok()? {
        "user" => Role::User,
        "assistant" => Role::Assistant,
        _ => return None,
    };
    Some(Message::new(role, content?.to_str().ok()?))
}

fn attachments(files: &Bound<'_, PyAny>) -> PyResult<Vec<Attachment>> {
    let attach = |entry: Bound<'_, PyAny>| {
        let (keys, data): (Bound<'_, PyAny>, Option<Bound<'_, PyBytes>>) = entry.extract()?;
        let file = Attachment::from_json(to_value(&keys)?, Path::new(""))
            .map_err(|mistake| raise(mistake.into()))?;
        Ok(Attachment {
            origin: data.map_or(file.origin, |data| Origin::Bytes(data.as_bytes().into())),
            ..file
        })
    };
    files
        .py()
        .import("cuecard._values")?
        .call_method1("entries", (files,))?
        .try_iter()?
        .map(|entry| attach(entry?))
        .collect()
}

/// Whether the operation `name` only computes, on `arguments` that are too few bytes to take long.
pub(crate) fn is_brief(name: &str, arguments: &Value) -> bool {
    let content = [&arguments["text"], &arguments["file"]["text"], &arguments["file"]["base64"]];
    ["inspect", "scan"].contains(&name)
        && content.into_iter().find_map(Value::as_str).is_some_and(|text| text.len() < HEAVY_BYTES)
}

/// The inputs, and whether their files may take long.
pub(crate) fn inputs(
    given: &Bound<'_, PyAny>,
    prompt: &cuecard::Prompt,
) -> PyResult<(Inputs, bool)> {
    if let Ok(ready) = given.cast::<Given>() {
        return Ok((ready.get().0.clone(), true));
    }
    let (mut inputs, mut bytes) = (Inputs::new(), 0);
    for (name, value) in given.cast::<PyDict>()? {
        let name: String = name.extract()?;
        let kind = prompt
            .inputs()
            .iter()
            .find(|input| *input.name == name)
            .map(|input| input.kind)
            .filter(|_| !value.is_none());
        let turns = || {
            value
                .cast::<PyList>()
                .ok()?
                .iter()
                .map(|turn| plain_turn(&turn))
                .collect::<Option<Vec<_>>>()
        };
        inputs = match (kind, (kind == Some(InputType::Messages)).then(turns).flatten()) {
            (_, Some(turns)) => inputs.messages(name, turns),
            (Some(InputType::Files), _) => {
                let files = attachments(&value)?;
                bytes += files
                    .iter()
                    .map(|file| match &file.origin {
                        Origin::Bytes(bytes) => bytes.len(),
                        Origin::Path(path) => path
                            .metadata()
                            .ok()
                            .filter(Metadata::is_file)
                            .map_or(HEAVY_BYTES, |file| file.len() as usize),
                    })
                    .sum::<usize>();
                inputs.files(name, files)
            }
            _ => inputs.set(name, to_value(&value)?),
        };
    }
    Ok((inputs, bytes >= HEAVY_BYTES))
}

/// From the keyword arguments that the Python half passes on.
pub(crate) fn caller(keywords: &Bound<'_, PyDict>, callbacks: &Callbacks) -> PyResult<Caller> {
    let mut caller = Caller::default();
    let options = &mut caller.options;
    for (name, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
        match name.cast::<PyString>()?.to_str()? {
            "model" => options.model = value.extract()?,
            "fallback" => options.fallback = value.extract()?,
            "window" => options.window = value.extract()?,
            "reserve" => options.reserve = value.extract()?,
            "grants" => options.grants = value.extract()?,
            "encoding" => options.encoding = value.extract()?,
            "retries" => options.retries = value.extract()?,
            "parameters" => {
                options.parameters =
                    to_value(value.cast::<PyDict>()?)?.as_object().cloned().unwrap_or_default();
            }
            "timeout" => {
                options.timeout = Some(
                    Duration::try_from_secs_f64(value.extract()?)
                        .map_err(|_| PyValueError::new_err("`timeout` is a number of seconds"))?,
                );
            }
            "encoder" => {
                options.encoder = Some(
                    callbacks.encoder(
                        value
                            .py()
                            .import("cuecard._values")?
                            .call_method1("counter", (value,))?
                            .unbind(),
                    ),
                );
            }
            "embedder" => {
                options.embedder =
                    Some(callbacks.embedder(
                        value.getattr("id")?.extract()?,
                        value.getattr("embed")?.unbind(),
                    ));
            }
            "_cancel" => options.cancel = Some(value.cast::<Cancel>()?.get().0.clone()),
            "_author" => caller.author = value.extract()?,
            "_loaded" => {
                let loaded = value.cast::<PyDict>()?.iter().map(|(name, prompt)| {
                    Ok((name.extract()?, prompt.cast::<Prompt>()?.get().0.prompt.clone()))
                });
                caller.loaded = loaded.collect::<PyResult<_>>()?;
            }
            "_functions" => {
                let functions = value.cast::<PyDict>()?.iter().map(|(name, function)| {
                    Ok((name.extract()?, callbacks::check(function.unbind())))
                });
                caller.functions = functions.collect::<PyResult<_>>()?;
            }
            "_on_text" => {}
            other => {
                return Err(PyTypeError::new_err(format!("unexpected keyword argument '{other}'")));
            }
        }
    }
    Ok(caller)
}
