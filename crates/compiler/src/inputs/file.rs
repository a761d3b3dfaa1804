//! Reads an inputs file, YAML or JSON, keeping each number as it was typed.

use std::fmt;
use std::path::Path;

use cuecard_core::{Diagnostic, Limits};
use cuecard_intake::TableLayout;
use indexmap::IndexMap;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use super::scalar::typed_scalar;
use super::{Attachment, Given, Inputs, Origin};
use crate::load::{InputType, Prompt};
use crate::yaml::{Document, Located};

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
    path: String,
    media_type: Option<String>,
    encoding: Option<String>,
    separator: Option<char>,
    header_line: Option<usize>,
}

impl Inputs {
    /// Reads `document`, a map of inputs for `prompt`. The paths in it are relative to `folder`.
    pub fn parse(
        document: &Document,
        folder: &Path,
        prompt: &Prompt,
        limits: &Limits,
    ) -> Result<Self, Diagnostic> {
        let entries = match document.parse::<Option<Node>>(limits)? {
            Some(Node::Map(entries)) => entries,
            None | Some(Node::Null) => IndexMap::new(),
            Some(_) => {
                let message = format!("{} is not a map of inputs by name", document.name);
                return Err(Diagnostic::error("input-type", message));
            }
        };
        // In YAML, `1042` may be a string that needed no quotes. In JSON it is a number.
        let is_yaml = !document.name.to_ascii_lowercase().ends_with(".json");
        let mut inputs = Self::new();
        for (name, node) in entries {
            let kind =
                prompt.inputs.iter().find(|input| *input.name == name).map(|input| input.kind);
            let given = match (&node.value, kind) {
                (Node::Null, _) => Given::Json(Value::Null),
                (_, Some(InputType::Files)) => Given::Files(files(node, document, folder)?),
                (Node::Bare, _) if is_yaml => {
                    Given::Typed(document.typed(&node).unwrap_or_default().into())
                }
                _ => Given::Json(to_json(node, document)),
            };
            inputs = inputs.with(name, given);
        }
        Ok(inputs)
    }
}

fn files(
    node: Located<Node>,
    document: &Document,
    folder: &Path,
) -> Result<Vec<Attachment>, Diagnostic> {
    let entries = if let Node::List(entries) = node.value { entries } else { vec![node] };
    let attach = |entry: Located<Node>| {
        let at = entry.with(());
        let FileEntry { path, media_type, encoding, separator, header_line } = match to_json(entry, document) {
            Value::String(path) => FileEntry { path, ..FileEntry::default() },
            other => FileEntry::deserialize(other).map_err(|error| {
                Diagnostic::error("input-type", format!("this is not a file: {error}"))
                    .hint("give a path, or a map of `path` and any of `encoding`, `media_type`, `separator` and `header_line`")
                    .at(document.place(&at))
            })?,
        };
        let layout = TableLayout { separator, header_line };
        Ok(Attachment {
            origin: Origin::Path(folder.join(&path)),
            name: path,
            media_type,
            encoding,
            layout,
            is_found: false,
        })
    };
    entries.into_iter().map(attach).collect()
}

/// The JSON that `text` is, if it is any, with each number that would lose digits kept as text.
pub fn exact_json(text: &str) -> Option<Value> {
    // YAML would also take `[sic]` for a list.
    serde_json::from_str::<de::IgnoredAny>(text).ok()?;
    let document = Document::new("", text);
    Some(to_json(document.parse(&Limits::default()).ok()?, &document))
}

fn to_json(node: Located<Node>, document: &Document) -> Value {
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
        // What the parser makes of a number too large for a float, such as the hash `12e4567`.
        Ok(if matches!(text, ".inf" | "-.inf" | ".nan") {
            Node::Bare
        } else {
            Node::Text(text.to_owned())
        })
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Node, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(Node::List)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, members: A) -> Result<Node, A::Error> {
        IndexMap::deserialize(MapAccessDeserializer::new(members)).map(Node::Map)
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}
