//! Parses YAML values without deciding whether an unquoted scalar is a string or a number.

use std::fmt;

use indexmap::IndexMap;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::ir::parse_scalar;
use crate::yaml::{Document, Located};

/// A YAML value whose parts keep their locations.
pub(super) enum Node {
    Null,
    Text(String),
    /// A number or a boolean. Its text is taken from the file, so that no digit is lost.
    NumberOrBool,
    List(Vec<Located<Node>>),
    Map(IndexMap<String, Located<Node>>),
}

/// A value in a [`Document`] that has not yet been interpreted as a string or a number.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Literal(pub(super) Located<Node>);

impl Literal {
    /// Converts the value to JSON. A number or boolean, alone or in a list, becomes its source
    /// text, so `89.90` does not turn into `89.9`.
    pub fn into_json_as_written(self, document: &Document) -> Value {
        let as_written = |node: Located<Node>| match node.value {
            Node::NumberOrBool => document.source_text(&node).unwrap_or_default().into(),
            _ => to_json(node, document),
        };
        match self.0.value {
            Node::List(items) => items.into_iter().map(as_written).collect(),
            _ => as_written(self.0),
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

/// Converts `node` to JSON. A number that would lose digits becomes a string.
pub(super) fn to_json(node: Located<Node>, document: &Document) -> Value {
    let node = node.recover_overflowed_number(document);
    match node.value {
        Node::Null => Value::Null,
        Node::Text(text) => text.into(),
        Node::NumberOrBool => parse_scalar(document.source_text(&node).unwrap_or_default()),
        Node::List(items) => items.into_iter().map(|item| to_json(item, document)).collect(),
        Node::Map(members) => {
            members.into_iter().map(|(key, member)| (key, to_json(member, document))).collect()
        }
    }
}

struct NodeVisitor;

macro_rules! numbers_and_booleans {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E: de::Error>(self, _: $type) -> Result<Node, E> {
            Ok(Node::NumberOrBool)
        }
    )*};
}

impl<'de> de::Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    numbers_and_booleans!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128, visit_f64: f64);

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
    fn recover_overflowed_number(mut self, document: &Document) -> Self {
        let is_non_finite =
            matches!(&self.value, Node::Text(text) if matches!(&**text, ".inf" | "-.inf" | ".nan"));
        if is_non_finite
            && document
                .source_text(&self)
                .is_some_and(|as_written| !as_written.contains(['"', '\'', '\n']))
        {
            self.value = Node::NumberOrBool;
        }
        self
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}
