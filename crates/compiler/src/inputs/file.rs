//! Reads a YAML or JSON inputs file, keeping each number exactly as written.

use std::fmt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use cuecard_core::{Code, Diagnostic, Limits, find_column};
use cuecard_intake::TableLayout;
use indexmap::IndexMap;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::ir::{Attachment, InputValue, Inputs, Origin, exact_json, parse_strictly, typed_scalar};
use crate::load::{InputType, Prompt};
use crate::yaml::{Document, Located};

/// The maximum path length on Linux. Names are limited because every locator and warning repeats
/// them.
const MAX_NAME_BYTES: usize = 4096;

enum Node {
    Null,
    Text(String),
    /// A number or a boolean. Its text is taken from the file, so that no digit is lost.
    Bare,
    List(Vec<Located<Node>>),
    Map(IndexMap<String, Located<Node>>),
}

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
        let no_map = || {
            Diagnostic::error(
                Code::InputType,
                format!("{} is not a map of inputs by name", document.name),
            )
        };
        if document.is_json() {
            let value = parse_strictly(&document.text, limits.nesting)
                .map_err(|error| document.explain_json(&error))?;
            let Value::Object(values) = value else { return Err(no_map()) };
            return Self::from_json_in(values, dir, prompt);
        }
        let entries = match document.parse::<Option<Node>>(limits)? {
            Some(Node::Map(entries)) => entries,
            None | Some(Node::Null) => IndexMap::new(),
            Some(_) => return Err(no_map()),
        };
        let mut inputs = Self::new();
        for (name, node) in entries {
            let kind =
                prompt.inputs.iter().find(|input| *input.name == name).map(|input| input.kind);
            let given = match (&node.value, kind) {
                (Node::Null, _) => InputValue::Json(Value::Null),
                (_, Some(InputType::Files)) => InputValue::Files(files(node, document, dir)?),
                // In YAML, an unquoted `1042` may be meant as a string.
                (Node::Bare, _) => {
                    InputValue::Typed(document.typed(&node).unwrap_or_default().into())
                }
                _ => InputValue::Json(to_json(node, document)),
            };
            inputs = inputs.with(name, given);
        }
        Ok(inputs)
    }
}

fn files(
    node: Located<Node>,
    document: &Document,
    dir: &Path,
) -> Result<Vec<Attachment>, Diagnostic> {
    let entries = if let Node::List(entries) = node.value { entries } else { vec![node] };
    let placed = |entry: Located<Node>| {
        let at = entry.with_value(());
        Attachment::from_json(to_json(entry, document), dir)
            .map_err(|error| error.at(document.location_of(&at)))
    };
    entries.into_iter().map(placed).collect()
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

fn attach_all(entries: Value, dir: &Path) -> Result<Vec<Attachment>, Diagnostic> {
    let entries = if let Value::Array(entries) = entries { entries } else { vec![entries] };
    entries.into_iter().map(|entry| Attachment::from_json(entry, dir)).collect()
}

/// A value in a [`Document`] that has not yet been interpreted as a string or a number.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Literal(Located<Node>);

impl Literal {
    /// Converts the value to JSON. A number or boolean, alone or in a list, becomes its source
    /// text, so `89.90` does not turn into `89.9`.
    pub fn into_json_as_written(self, document: &Document) -> Value {
        let typed = |node: Located<Node>| match node.value {
            Node::Bare => document.typed(&node).unwrap_or_default().into(),
            _ => to_json(node, document),
        };
        match self.0.value {
            Node::List(items) => items.into_iter().map(typed).collect(),
            _ => typed(self.0),
        }
    }

    /// Returns whether the value is a list.
    pub fn is_list(&self) -> bool {
        matches!(self.0.value, Node::List(_))
    }

    /// Converts the value to JSON. A number that would lose digits becomes a string.
    pub fn into_exact_json(self, document: &Document) -> Value {
        to_json(self.0, document)
    }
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
        values.into_iter().try_fold(Self::new(), |all, (name, value)| {
            let is_files = prompt
                .inputs
                .iter()
                .any(|input| *input.name == name && input.kind == InputType::Files);
            Ok(if is_files && !value.is_null() {
                all.files(name, attach_all(value, dir)?)
            } else {
                all.set(name, value)
            })
        })
    }

    /// Creates inputs from the JSON object `text`, before the prompt is known. Numbers and booleans
    /// are kept as text and later parsed as their input's type.
    pub fn from_json_record(text: &str) -> Option<Self> {
        let members: IndexMap<String, &RawValue> = serde_json::from_str(text).ok()?;
        let mut inputs = Self::new();
        for (name, member) in members {
            let json = member.get();
            let is_bare = !json.starts_with(['"', '[', '{', 'n']);
            inputs = if is_bare {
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
            Node::Bare => self.set_unparsed(name, document.typed(&node).unwrap_or_default()),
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
            let Some(given) = find_column(self.0.keys(), &input.name).map(|index| &self.0[index])
            else {
                continue;
            };
            let is_text =
                matches!(input.kind, InputType::String | InputType::Text | InputType::Json);
            let paths = |value| attach_all(value, dir);
            let given = match (given, input.kind) {
                (InputValue::Typed(text), _) if text.is_empty() && (input.optional || !is_text) => {
                    continue;
                }
                (
                    InputValue::Typed(text) | InputValue::Json(Value::String(text)),
                    InputType::Files,
                ) => InputValue::Files(paths(
                    exact_json(text).filter(Value::is_array).unwrap_or_else(|| text.trim().into()),
                )?),
                (InputValue::Json(value), InputType::Files) if !value.is_null() => {
                    InputValue::Files(paths(value.clone())?)
                }
                (InputValue::Json(Value::String(text)), _) if !is_text => {
                    InputValue::Typed(text.clone())
                }
                (given, _) => given.clone(),
            };
            selected = selected.with(&*input.name, given);
        }
        Ok(selected)
    }
}

fn to_json(node: Located<Node>, document: &Document) -> Value {
    let node = node.resolved(document);
    match node.value {
        Node::Null => Value::Null,
        Node::Text(text) => text.into(),
        Node::Bare => typed_scalar(document.typed(&node).unwrap_or_default()),
        Node::List(items) => items.into_iter().map(|item| to_json(item, document)).collect(),
        Node::Map(members) => {
            members.into_iter().map(|(key, member)| (key, to_json(member, document))).collect()
        }
    }
}

struct NodeVisitor;

macro_rules! bare {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E: de::Error>(self, _: $type) -> Result<Node, E> {
            Ok(Node::Bare)
        }
    )*};
}

impl<'de> de::Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    bare!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128, visit_f64: f64);

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        Ok(Node::Text(text.to_owned()))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Node, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(Node::List)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, members: A) -> Result<Node, A::Error> {
        IndexMap::deserialize(MapAccessDeserializer::new(members)).map(Node::Map)
    }
}

impl Located<Node> {
    /// Recovers an unquoted value that overflows a float, such as the hash `12e4567`. The parser
    /// returns it as the string `.inf`.
    fn resolved(mut self, document: &Document) -> Self {
        let is_non_finite =
            matches!(&self.value, Node::Text(text) if matches!(&**text, ".inf" | "-.inf" | ".nan"));
        if is_non_finite
            && document.typed(&self).is_some_and(|typed| !typed.contains(['"', '\'', '\n']))
        {
            self.value = Node::Bare;
        }
        self
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}
