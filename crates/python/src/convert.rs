//! Converts Python arguments to the engine's inputs and options.

use cuecard::reply::OutputType;
use cuecard::tools::{Approval, Toolbox};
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
use crate::errors::to_exception;
use crate::json::to_value;
use crate::task::Events;
use crate::{LoadedInputs, Prompt};

/// Files smaller than this are processed too quickly to need Ctrl-C handling.
const LARGE_FILE_BYTES: usize = 512 << 10;

/// Converts a message that has only a role and text. This fast path matters because most messages have
/// that form and the whole history is converted on every call.
fn text_message<'py>(message: &Bound<'py, PyAny>) -> Option<Message> {
    let py = message.py();
    let message = message.cast::<PyDict>().ok()?;
    if message.len() != 2 {
        return None;
    }
    let string_at =
        |key: &Bound<'py, PyString>| message.get_item(key).ok()??.cast_into::<PyString>().ok();
    let role = string_at(intern!(py, "role"));
    let content = string_at(intern!(py, "content"));
    let role = match role?.to_str().ok()? {
        "user" => Role::User,
        "assistant" => Role::Assistant,
        _ => return None,
    };
    Some(Message::text(role, content?.to_str().ok()?))
}

/// Converts the value of a `files` input. The Python package first turns it into pairs of a file's fields and, if the
/// file is in memory, its bytes.
pub(crate) fn attachments(files: &Bound<'_, PyAny>) -> PyResult<Vec<Attachment>> {
    let entries = files.py().import("cuecard._values")?.call_method1("entries", (files,))?;
    let mut attachments = Vec::new();
    for entry in entries.try_iter()? {
        let (fields, data): (Bound<'_, PyAny>, Option<Bound<'_, PyBytes>>) = entry?.extract()?;
        let mut file = Attachment::from_json(to_value(&fields)?, Path::new(""))
            .map_err(|error| to_exception(error.into()))?;
        if let Some(data) = data {
            file.origin = Origin::Bytes(data.as_bytes().into());
        }
        attachments.push(file);
    }
    Ok(attachments)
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
        Origin::Path(path) => match path.metadata() {
            Ok(metadata) if metadata.is_file() => metadata.len() as usize,
            _ => LARGE_FILE_BYTES,
        },
    }
}

/// Converts a list of messages, or returns `None` unless [`text_message`] accepts all of them.
fn text_messages(value: &Bound<'_, PyAny>) -> Option<Vec<Message>> {
    value.cast::<PyList>().ok()?.iter().map(|message| text_message(&message)).collect()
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
            && let Some(messages) = text_messages(&value)
        {
            inputs.conversation(name, messages)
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

/// Converts the package's `Toolbox`. Each call, and each request for an approval, is reported to `events`.
pub(crate) fn toolbox(tools: &Bound<'_, PyAny>, events: &Events) -> PyResult<Toolbox> {
    let mut toolbox = Toolbox::new();
    for definition in tools.getattr("definitions")?.try_iter()? {
        let events = events.clone();
        let added = toolbox.tool(to_value(&definition?)?, move |call| {
            let answer = events.ask("call", call, Vec::new());
            async {
                let (is_ok, text) = answer.await;
                if is_ok { Ok(text.unwrap_or_default()) } else { Err(text.unwrap_or_default()) }
            }
        });
        toolbox = added.map_err(|error| to_exception(error.into()))?;
    }
    if let Some(max_steps) = tools.getattr("max_steps")?.extract()? {
        toolbox = toolbox.max_steps(max_steps);
    }
    if let Some(max_cost) = tools.getattr("max_cost")?.extract()? {
        toolbox = toolbox.max_cost(max_cost);
    }
    if !tools.getattr("approve")?.is_none() {
        let events = events.clone();
        toolbox = toolbox.approve(move |request| {
            let answer = events.ask("approve", request.call, request.untrusted);
            async {
                let (is_allowed, reason) = answer.await;
                if is_allowed { Approval::Allow } else { Approval::Deny(reason) }
            }
        });
    }
    Ok(toolbox)
}

/// Builds a [`Caller`] from the keyword arguments that the Python package forwards. Names that start with an
/// underscore are set by the package itself, not by the user.
pub(crate) fn caller(keywords: &Bound<'_, PyDict>, callbacks: &Callbacks) -> PyResult<Caller> {
    let mut caller = Caller::default();
    let options = &mut caller.options;
    for (name, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
        match name.cast::<PyString>()?.to_str()? {
            "model" => options.model = value.extract()?,
            "fallback" => options.fallback = value.extract()?,
            "api" => options.api = Some(pythonize::depythonize(&value)?),
            "window" => options.window = value.extract()?,
            "reserve" => options.reserve = value.extract()?,
            "grants" => options.grants = value.extract()?,
            "encoding" => options.encoding = value.extract()?,
            "retries" => options.retries = value.extract()?,
            "concurrency" => options.concurrency = value.extract()?,
            "parameters" => {
                options.parameters =
                    to_value(value.cast::<PyDict>()?)?.as_object().cloned().unwrap_or_default();
            }
            "timeout" => {
                let timeout = Duration::try_from_secs_f64(value.extract()?)
                    .map_err(|_| PyValueError::new_err("`timeout` must be a number of seconds"))?;
                options.timeout = Some(timeout);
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
            "_output" => {
                let schema = to_value(&value.getattr("schema")?)?;
                options.output = Some(OutputType {
                    schema,
                    validate: callbacks.validator(value.getattr("problem")?.unbind()),
                });
            }
            "_author" => caller.author = value.extract()?,
            "_loaded" => {
                let loaded = value.cast::<PyDict>()?.iter().map(|(name, prompt)| {
                    Ok((name.extract()?, prompt.cast::<Prompt>()?.get().0.prompt.clone()))
                });
                caller.loaded_prompts = loaded.collect::<PyResult<_>>()?;
            }
            "_functions" => {
                let functions = value.cast::<PyDict>()?.iter().map(|(name, function)| {
                    Ok((name.extract()?, callbacks::eval_check(function.unbind())))
                });
                caller.check_functions = functions.collect::<PyResult<_>>()?;
            }
            // `Call::new` reads this one.
            "_tools" => {}
            other => {
                return Err(PyTypeError::new_err(format!("unexpected keyword argument '{other}'")));
            }
        }
    }
    Ok(caller)
}
