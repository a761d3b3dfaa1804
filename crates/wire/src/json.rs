//! A JSON tree that borrows its strings, so that encoding a request never copies the conversation.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// An encoded body, ready to be serialized.
#[derive(Debug)]
pub struct Json<'a>(Node<'a>);

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Node<'a> {
    Text(Cow<'a, str>),
    Borrowed(&'a Value),
    Owned(Box<Value>),
    /// JSON text that is copied as it is, which keeps its numbers exact. Only `serde_json` can serialize this.
    Raw(Box<RawValue>),
    List(Vec<Json<'a>>),
    Object(Object<'a>),
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl Json<'_> {
    /// Returns the JSON text as bytes.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(4096);
        serde_json::to_writer(&mut bytes, self).expect("every key is text");
        bytes
    }

    /// Returns the JSON text.
    pub fn to_text(&self) -> String {
        serde_json::to_string(self).expect("every key is text")
    }
}

/// A JSON object whose keys keep their order.
#[derive(Debug, Default)]
pub(crate) struct Object<'a>(Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> Object<'a> {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    /// Creates an object whose first field is `type`.
    pub(crate) fn of_type(name: &'a str) -> Self {
        Self::new().with("type", name)
    }

    pub(crate) fn with(mut self, key: &'a str, value: impl Into<Json<'a>>) -> Self {
        self.0.push((key.into(), value.into()));
        self
    }

    /// Adds the field if it has a value.
    pub(crate) fn with_some(self, key: &'a str, value: Option<impl Into<Json<'a>>>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    /// Adds the field if `condition` holds.
    pub(crate) fn with_if(self, condition: bool, key: &'a str, value: impl Into<Json<'a>>) -> Self {
        self.with_some(key, condition.then_some(value))
    }

    /// Adds a list, unless it is empty.
    pub(crate) fn with_list(self, key: &'a str, items: Vec<Json<'a>>) -> Self {
        self.with_if(!items.is_empty(), key, items)
    }

    /// Adds `fields` without replacing any existing field. Objects under the same key are merged.
    pub(crate) fn merge(&mut self, fields: &'a Map<String, Value>) {
        let existing_count = self.0.len();
        for (key, value) in fields {
            let existing = self.0[..existing_count].iter_mut().find(|(name, _)| name == key);
            match (existing, value) {
                (Some((_, Json(Node::Object(nested)))), Value::Object(more)) => nested.merge(more),
                (Some(_), _) => {}
                (None, _) => self.0.push((key.into(), value.into())),
            }
        }
    }

    /// Adds a request's parameters without replacing any existing field.
    pub(crate) fn with_parameters(mut self, parameters: Cow<'a, Map<String, Value>>) -> Self {
        match parameters {
            Cow::Borrowed(fields) => self.merge(fields),
            Cow::Owned(mut fields) => {
                fields.retain(|key, _| self.0.iter().all(|(name, _)| name != key));
                self.0.extend(fields.into_iter().map(|(key, value)| (key.into(), value.into())));
            }
        }
        self
    }
}

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl<'a> From<Object<'a>> for Json<'a> {
    fn from(object: Object<'a>) -> Self {
        Self(Node::Object(object))
    }
}

impl<'a> From<Cow<'a, str>> for Json<'a> {
    fn from(text: Cow<'a, str>) -> Self {
        Self(Node::Text(text))
    }
}

impl<'a> From<&'a str> for Json<'a> {
    fn from(text: &'a str) -> Self {
        Cow::from(text).into()
    }
}

impl<'a> From<&'a String> for Json<'a> {
    fn from(text: &'a String) -> Self {
        Cow::from(text).into()
    }
}

impl From<String> for Json<'_> {
    fn from(text: String) -> Self {
        Cow::from(text).into()
    }
}

impl<'a> From<&'a Value> for Json<'a> {
    fn from(value: &'a Value) -> Self {
        Self(Node::Borrowed(value))
    }
}

impl From<Value> for Json<'_> {
    fn from(value: Value) -> Self {
        Self(Node::Owned(Box::new(value)))
    }
}

impl From<bool> for Json<'_> {
    fn from(flag: bool) -> Self {
        Value::from(flag).into()
    }
}

impl From<usize> for Json<'_> {
    fn from(number: usize) -> Self {
        Value::from(number).into()
    }
}

impl From<Box<RawValue>> for Json<'_> {
    fn from(raw: Box<RawValue>) -> Self {
        Self(Node::Raw(raw))
    }
}

impl<'a> From<Vec<Json<'a>>> for Json<'a> {
    fn from(items: Vec<Json<'a>>) -> Self {
        Self(Node::List(items))
    }
}

impl<'a, T: Into<Json<'a>>> From<Option<T>> for Json<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self(Node::Borrowed(&Value::Null)), Into::into)
    }
}
