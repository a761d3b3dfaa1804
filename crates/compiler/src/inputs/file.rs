//! Reads a YAML or JSON inputs file, keeping each number exactly as written.

use std::fmt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use cuecard_core::{Code, Diagnostic, Limits, find_column};
use cuecard_intake::TableLayout;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::literal::{Literal, Node, to_json};
use crate::ir::{Attachment, InputValue, Inputs, Origin, exact_json, parse_strictly};
use crate::load::{InputType, Prompt};
use crate::yaml::{Document, Located};

/// The maximum path length on Linux. Names are limited because every locator and warning repeats
/// them.
const MAX_NAME_BYTES: usize = 4096;

/// The long form of an entry of a `files` input.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct FileEntry {
    path: Option<String>,
    name: Option<String>,
    text: Option<String>,
    base64: Option<String>,
    media_type: Option<String>,
    encoding: Option<String>,
    separator: Option<char>,
    header_line: Option<usize>,
    include_hidden: Option<bool>,
}

impl Inputs {
    /// Parses `document` as a map of inputs for `prompt`. Paths in it are relative to `dir`.
    pub fn parse(
        document: &Document,
        dir: &Path,
        prompt: &Prompt,
        limits: &Limits,
    ) -> Result<Self, Diagnostic> {
        let not_a_map = || {
            Diagnostic::error(
                Code::InputType,
                format!("{} is not a map of inputs by name", document.name),
            )
        };
        if document.is_json() {
            let value = parse_strictly(&document.text, limits.nesting)
                .map_err(|error| document.explain_json(&error))?;
            let Value::Object(values) = value else { return Err(not_a_map()) };
            return Self::from_json_in(values, dir, prompt);
        }
        let entries = match document.parse::<Option<Node>>(limits)? {
            Some(Node::Map(entries)) => entries,
            None | Some(Node::Null) => IndexMap::new(),
            Some(_) => return Err(not_a_map()),
        };
        let mut inputs = Self::new();
        for (name, node) in entries {
            let kind =
                prompt.inputs.iter().find(|input| *input.name == name).map(|input| input.kind);
            let input_value = match (&node.value, kind) {
                (Node::Null, _) => InputValue::Json(Value::Null),
                (_, Some(InputType::Files)) => InputValue::Files(files(node, document, dir)?),
                // In YAML, an unquoted `1042` may be meant as a string.
                (Node::NumberOrBool, _) => {
                    InputValue::Unparsed(document.source_text(&node).unwrap_or_default().into())
                }
                _ => InputValue::Json(to_json(node, document)),
            };
            inputs = inputs.set_value(name, input_value);
        }
        Ok(inputs)
    }
}

/// Parses a `files` input, which is one entry or a list of them.
fn files(
    node: Located<Node>,
    document: &Document,
    dir: &Path,
) -> Result<Vec<Attachment>, Diagnostic> {
    let entries = if let Node::List(entries) = node.value { entries } else { vec![node] };
    let to_attachment = |entry: Located<Node>| {
        let entry_location = entry.with_value(());
        Attachment::from_json(to_json(entry, document), dir)
            .map_err(|error| error.at(document.location_of(&entry_location)))
    };
    entries.into_iter().map(to_attachment).collect()
}

impl Attachment {
    /// Parses a file entry: a path relative to `dir`, a map with `path`, or a map with `name`
    /// and either `text` or `base64`.
    pub fn from_json(entry: Value, dir: &Path) -> Result<Self, Diagnostic> {
        let file_error = |why: &dyn fmt::Display| {
            Diagnostic::error(Code::InputType, format!("invalid file entry: {why}")).hint(
                "give a path; or a map of `path`, or of `name` and `text` or `base64`, with any of `encoding`, `media_type`, `separator`, `header_line` and `include_hidden`",
            )
        };
        let FileEntry {
            path,
            name,
            text,
            base64,
            media_type,
            mut encoding,
            separator,
            header_line,
            include_hidden,
        } = match entry {
            Value::String(path) => FileEntry { path: Some(path), ..FileEntry::default() },
            other => FileEntry::deserialize(other).map_err(|error| file_error(&error))?,
        };
        if [&name, &path].into_iter().flatten().any(|name| name.len() > MAX_NAME_BYTES) {
            return Err(file_error(&format!(
                "its name is over the limit of {MAX_NAME_BYTES} bytes"
            )));
        }
        let (origin, name) = match (path, name, text, base64) {
            (Some(path), name, None, None) => (Origin::Path(dir.join(&path)), name.unwrap_or(path)),
            (None, Some(name), Some(text), None) => {
                encoding = Some("utf-8".into());
                (Origin::Bytes(text.into_bytes().into()), name)
            }
            (None, Some(name), None, Some(data)) => {
                let bytes = BASE64_STANDARD
                    .decode(data.replace(['\r', '\n'], ""))
                    .map_err(|error| file_error(&format!("its base64 is invalid ({error})")))?;
                (Origin::Bytes(bytes.into()), name)
            }
            _ => {
                return Err(file_error(
                    &"it needs either `path`, or `name` with one of `text` and `base64`",
                ));
            }
        };
        Ok(Self {
            origin,
            name,
            media_type,
            encoding,
            layout: TableLayout {
                separator,
                header_line,
                include_hidden: include_hidden.unwrap_or(false),
            },
            is_discovered: false,
        })
    }
}

/// Parses the JSON of a `files` input, which is one entry or a list of them.
fn attach_all(entries: Value, dir: &Path) -> Result<Vec<Attachment>, Diagnostic> {
    let entries = if let Value::Array(entries) = entries { entries } else { vec![entries] };
    entries.into_iter().map(|entry| Attachment::from_json(entry, dir)).collect()
}

impl Inputs {
    /// Creates inputs for `prompt` from a JSON map. A `files` input is one entry or a list of
    /// entries, as parsed by [`Attachment::from_json`].
    pub fn from_json(values: Map<String, Value>, prompt: &Prompt) -> Result<Self, Diagnostic> {
        Self::from_json_in(values, Path::new(""), prompt)
    }

    fn from_json_in(
        values: Map<String, Value>,
        dir: &Path,
        prompt: &Prompt,
    ) -> Result<Self, Diagnostic> {
        let mut inputs = Self::new();
        for (name, value) in values {
            let is_files = prompt
                .inputs
                .iter()
                .any(|input| *input.name == name && input.kind == InputType::Files);
            inputs = if is_files && !value.is_null() {
                inputs.files(name, attach_all(value, dir)?)
            } else {
                inputs.set(name, value)
            };
        }
        Ok(inputs)
    }

    /// Creates inputs from the JSON object `text`, before the prompt is known. Numbers and booleans
    /// are kept as text and later parsed as their input's type.
    pub fn from_json_record(text: &str) -> Option<Self> {
        let members: IndexMap<String, &RawValue> = serde_json::from_str(text).ok()?;
        let mut inputs = Self::new();
        for (name, member) in members {
            let json = member.get();
            let is_number_or_bool = !json.starts_with(['"', '[', '{', 'n']);
            inputs = if is_number_or_bool {
                inputs.set_unparsed(name, json)
            } else {
                inputs.set(name, exact_json(json)?)
            };
        }
        Some(inputs)
    }

    /// Sets an input to a value from `document`, before the prompt is known.
    pub fn set_literal(self, name: String, Literal(node): Literal, document: &Document) -> Self {
        match node.value {
            Node::NumberOrBool => {
                self.set_unparsed(name, document.source_text(&node).unwrap_or_default())
            }
            _ => self.set(name, to_json(node, document)),
        }
    }

    /// Selects the inputs that `prompt` takes from loosely typed data, such as the columns of a
    /// table.
    ///
    /// Names are matched like column names, and text is parsed as its input's type. Empty text
    /// counts as omitted, except for a required text input. A `files` input is a path relative to
    /// `dir`, or a list of paths.
    pub fn select_for(&self, prompt: &Prompt, dir: &Path) -> Result<Self, Diagnostic> {
        let mut selected = Self::new();
        for input in &prompt.inputs {
            let Some(input_value) =
                find_column(self.0.keys(), &input.name).map(|index| &self.0[index])
            else {
                continue;
            };
            let is_text =
                matches!(input.kind, InputType::String | InputType::Text | InputType::Json);
            let paths = |value| attach_all(value, dir);
            let input_value = match (input_value, input.kind) {
                (InputValue::Unparsed(text), _)
                    if text.is_empty() && (input.optional || !is_text) =>
                {
                    continue;
                }
                (
                    InputValue::Unparsed(text) | InputValue::Json(Value::String(text)),
                    InputType::Files,
                ) => InputValue::Files(paths(
                    exact_json(text).filter(Value::is_array).unwrap_or_else(|| text.trim().into()),
                )?),
                (InputValue::Json(value), InputType::Files) if !value.is_null() => {
                    InputValue::Files(paths(value.clone())?)
                }
                (InputValue::Json(Value::String(text)), _) if !is_text => {
                    InputValue::Unparsed(text.clone())
                }
                (input_value, _) => input_value.clone(),
            };
            selected = selected.set_value(&*input.name, input_value);
        }
        Ok(selected)
    }
}
