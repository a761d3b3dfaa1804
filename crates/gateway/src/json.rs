//! Reads and edits JSON as text. Parsing it into values and serializing it again would be slower, and would change
//! long numbers and escapes that the gateway has to pass on as they are.

use std::borrow::{Borrow, Cow};
use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::bytes::{Captures, Regex};
use serde::de::{Deserializer, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// The deepest nesting that is read, which is also `serde_json`'s limit.
pub(crate) const MAX_DEPTH: usize = 128;

/// The content of a JSON string. JavaScript clients can send half of a surrogate pair, which is not an error here.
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

/// Parses `json` into a value. Half of a surrogate pair becomes U+FFFD.
pub(crate) fn parse(json: &[u8]) -> serde_json::Result<Value> {
    // The first two alternatives skip what is valid: an escaped backslash, and a whole pair.
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)")
            .expect("the pattern is valid")
    });
    serde_json::from_slice(json).or_else(|_| {
        let repair =
            |escape: &Captures<'_>| escape.get(1).map_or(&escape[0], |_| br"\ufffd").to_vec();
        serde_json::from_slice(&ESCAPE.replace_all(json, repair))
    })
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
