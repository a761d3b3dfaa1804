//! Converts Python arguments to the engine's inputs and options.

use std::fs::Metadata;
use std::path::Path;
use std::time::Duration;

use cuecard::conversation::Message;
use cuecard::inputs::Origin;
use cuecard::{Attachment, InputType, Inputs, Role};
use cuecard_api::Caller;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString};
use serde_json::Value;

use crate::callbacks::{self, Callbacks};
use crate::errors::raise;
use crate::json::to_value;
use crate::waiting::Cancel;
use crate::{LoadedInputs, Prompt};

/// Files smaller than this are processed too quickly to need Ctrl-C handling.
const LARGE_FILE_BYTES: usize = 512 << 10;

/// Converts a message that has only a role and text. This fast path matters because most messages have
/// that form and the whole history is converted on every call.
fn plain_turn(turn: &Bound<'_, PyAny>) -> Option<Message> {
    let py = turn.py();
    let turn = turn.cast::<PyDict>().ok()?;
    if turn.len() != 2 {
        return None;
    }
    let [role, content] = [intern!(py, "role"), intern!(py, "content")]
        .map(|key| turn.get_item(key).ok()??.cast_into::<PyString>().ok());
    let role = match role?.to_str().ok()? {
        "user" => Role::User,
        "assistant" => Role::Assistant,
        _ => return None,
    };
    Some(Message::text(role, content?.to_str().ok()?))
}

fn attachments(files: &Bound<'_, PyAny>) -> PyResult<Vec<Attachment>> {
    let attach = |entry: Bound<'_, PyAny>| {
        let (keys, data): (Bound<'_, PyAny>, Option<Bound<'_, PyBytes>>) = entry.extract()?;
        let file = Attachment::from_json(to_value(&keys)?, Path::new(""))
            .map_err(|error| raise(error.into()))?;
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

/// Returns whether the operation `name` does no I/O and has arguments small enough to finish quickly.
pub(crate) fn is_quick(name: &str, arguments: &Value) -> bool {
    let content = [&arguments["text"], &arguments["file"]["text"], &arguments["file"]["base64"]];
    ["inspect", "scan"].contains(&name)
        && content
            .into_iter()
            .find_map(Value::as_str)
            .is_some_and(|text| text.len() < LARGE_FILE_BYTES)
}

/// Returns a file's size. A directory, glob or unreadable path counts as large.
fn estimated_bytes(file: &Attachment) -> usize {
    match &file.origin {
        Origin::Bytes(bytes) => bytes.len(),
        Origin::Path(path) => path
            .metadata()
            .ok()
            .filter(Metadata::is_file)
            .map_or(LARGE_FILE_BYTES, |file| file.len() as usize),
    }
}

/// Converts a list of messages, or returns `None` unless [`plain_turn`] accepts all of them.
fn plain_turns(value: &Bound<'_, PyAny>) -> Option<Vec<Message>> {
    value.cast::<PyList>().ok()?.iter().map(|turn| plain_turn(&turn)).collect()
}

/// Converts a prompt's inputs, and also returns whether their files may be slow to process.
pub(crate) fn inputs(
    object: &Bound<'_, PyAny>,
    prompt: &cuecard::Prompt,
) -> PyResult<(Inputs, bool)> {
    if let Ok(loaded) = object.cast::<LoadedInputs>() {
        return Ok((loaded.get().0.clone(), true));
    }
    let mut inputs = Inputs::new();
    let mut bytes = 0;
    for (name, value) in object.cast::<PyDict>()? {
        let name: String = name.extract()?;
        let kind = prompt.inputs().iter().find(|input| *input.name == name).map(|input| input.kind);
        inputs = if kind == Some(InputType::Messages)
            && let Some(turns) = plain_turns(&value)
        {
            inputs.conversation(name, turns)
        } else if kind == Some(InputType::Files) && !value.is_none() {
            let files = attachments(&value)?;
            bytes += files.iter().map(estimated_bytes).sum::<usize>();
            inputs.files(name, files)
        } else {
            inputs.set(name, to_value(&value)?)
        };
    }
    Ok((inputs, bytes >= LARGE_FILE_BYTES))
}

/// Builds a [`Caller`] from the keyword arguments that the Python package forwards.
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
                options.timeout =
                    Some(Duration::try_from_secs_f64(value.extract()?).map_err(|_| {
                        PyValueError::new_err("`timeout` must be a number of seconds")
                    })?);
            }
            "encoder" => {
                let counter =
                    value.py().import("cuecard._values")?.call_method1("counter", (value,))?;
                options.encoder = Some(callbacks.encoder(counter.unbind()));
            }
            "embedder" => {
                let id = value.getattr("id")?.extract()?;
                let embed = value.getattr("embed")?.unbind();
                options.embedder = Some(callbacks.embedder(id, embed));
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
