//! Reads and edits JSON as text. Parsing it into values and serializing it again would be slower, and would change
//! long numbers and escapes that the gateway has to pass on as they are.

use std::borrow::{Borrow, Cow};
use std::fmt;
use std::ops::Range;

use cuecard_api::invalid_request;
use cuecard_core::Diagnostic;
use indexmap::IndexMap;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// The deepest nesting that is read, which is also `serde_json`'s limit.
pub(crate) const MAX_DEPTH: usize = 128;

/// The content of a JSON string. JavaScript clients can send half of a surrogate pair, which is read as U+FFFD.
#[derive(PartialEq, Eq, Hash)]
struct Text<'a>(Cow<'a, str>);

impl Borrow<str> for Text<'_> {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Text<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TextVisitor;

        impl<'de> Visitor<'de> for TextVisitor {
            type Value = Text<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Text<'de>, E> {
                Ok(Text(String::from_utf8_lossy(bytes)))
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text<'de>, E> {
                Ok(Text(String::from_utf8_lossy(bytes).into_owned().into()))
            }
        }

        deserializer.deserialize_bytes(TextVisitor)
    }
}

/// Returns the content of `json` if it is a string.
pub(crate) fn string(json: &str) -> Option<Cow<'_, str>> {
    serde_json::from_str::<Text<'_>>(json).ok().map(|text| text.0)
}

/// Returns the elements of `json`, or nothing if it is not an array.
pub(crate) fn elements(json: &str) -> impl Iterator<Item = &str> {
    serde_json::from_str::<Vec<&RawValue>>(json).unwrap_or_default().into_iter().map(RawValue::get)
}

/// Returns the JSON text of `value`.
pub(crate) fn to_text(value: impl Serialize) -> String {
    serde_json::to_string(&value).expect("every key is a string")
}

/// The fields of a JSON object, each as JSON text.
#[derive(Default)]
pub(crate) struct Fields<'a>(IndexMap<Text<'a>, &'a RawValue>);

impl<'a> Fields<'a> {
    /// Returns the fields of `json`, or none if it is not an object.
    pub(crate) fn of(json: &'a str) -> Self {
        Self(serde_json::from_str(json).unwrap_or_default())
    }

    pub(crate) fn get(&self, key: &str) -> Option<&'a str> {
        self.0.get(key).map(|value| value.get())
    }

    /// Returns the content of the field `key`, or an empty string if it is not a string.
    pub(crate) fn text(&self, key: &str) -> Cow<'a, str> {
        self.get(key).and_then(string).unwrap_or_default()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &'a str)> {
        self.0.iter().map(|(key, value)| (&*key.0, value.get()))
    }
}

/// Returns the position of `part`, which must be a slice of `whole`.
pub(crate) fn position(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// Adds a field at the end of a JSON `object` that has at least one field already.
pub(crate) fn append_field(object: &mut String, key: &str, value: &Value) {
    if let Some(without_brace) = object.trim_end().strip_suffix('}') {
        *object = format!("{without_brace},{}:{value}}}", to_text(key));
    }
}

/// A request body, split into its fields and the items of its lists.
pub(crate) struct Body<'a> {
    pub(crate) fields: IndexMap<String, Field<'a>>,
}

/// The value of a top-level field, as JSON text.
pub(crate) struct Field<'a> {
    /// The items of a list, or else the one value.
    pub(crate) items: Vec<Cow<'a, str>>,
    is_list: bool,
}

impl<'a> Body<'a> {
    /// Splits `bytes` in a single pass.
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self, Diagnostic> {
        let not_json =
            |error: &dyn fmt::Display| invalid_request(format!("the body is not JSON: {error}"));
        let source =
            str::from_utf8(bytes).map_err(|error| not_json(&error))?.trim_start_matches('\u{feff}');
        let mut deserializer = serde_json::Deserializer::from_str(source);
        let body = deserializer.deserialize_map(BodyVisitor { source });
        body.and_then(|body| deserializer.end().map(|()| body)).map_err(|error| not_json(&error))
    }

    /// Returns the JSON of the field `key`, unless it is absent, null or a list.
    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        let field = self.fields.get(key).filter(|field| !field.is_list)?;
        field.items.first().map(|json| &**json).filter(|json| *json != "null")
    }

    /// Returns whether the field `key` has a value other than null, false or an empty list.
    pub(crate) fn is_set(&self, key: &str) -> bool {
        let first = self.fields.get(key).and_then(|field| field.items.first());
        first.is_some_and(|json| !matches!(&**json, "null" | "false"))
    }

    /// Sets the field `key` to the string `text`. An existing field keeps its place.
    pub(crate) fn set_text(&mut self, key: &str, text: &str) {
        self.fields
            .insert(key.to_owned(), Field { items: vec![to_text(text).into()], is_list: false });
    }

    /// Iterates over the JSON of every item of every field.
    pub(crate) fn items(&self) -> impl Iterator<Item = &str> {
        self.fields.values().flat_map(|field| &field.items).map(|json| &**json)
    }

    /// Joins the fields again.
    pub(crate) fn to_text(&self) -> String {
        let key_bytes: usize = self.fields.keys().map(|key| key.len() + 8).sum();
        let item_bytes: usize = self.items().map(|item| item.len() + 1).sum();
        let mut json = String::with_capacity(key_bytes + item_bytes + 2);
        json.push('{');
        for (index, (key, field)) in self.fields.iter().enumerate() {
            let (open, close) = if field.is_list { (":[", "]") } else { (":", "") };
            json.extend([if index > 0 { "," } else { "" }, &to_text(key), open]);
            for (index, item) in field.items.iter().enumerate() {
                json.extend([if index > 0 { "," } else { "" }, item]);
            }
            json += close;
        }
        json + "}"
    }
}

struct BodyVisitor<'a> {
    source: &'a str,
}

impl<'a> Visitor<'a> for BodyVisitor<'a> {
    type Value = Body<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Body<'a>, A::Error> {
        let mut fields = IndexMap::new();
        while let Some(key) = map.next_key::<&RawValue>()? {
            // Looking ahead for a bracket avoids reading a long list twice.
            let after_key = &self.source[position(self.source, key.get()).end..];
            let is_list =
                after_key.trim_start_matches([':', ' ', '\t', '\r', '\n']).starts_with('[');
            let items: Vec<&RawValue> =
                if is_list { map.next_value()? } else { vec![map.next_value()?] };
            let items = items.into_iter().map(|item| item.get().into()).collect();
            fields.insert(
                string(key.get()).unwrap_or_default().into_owned(),
                Field { items, is_list },
            );
        }
        Ok(Body { fields })
    }
}
