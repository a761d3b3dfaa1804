//! Parses JSON without losing the precision of any number.

use std::borrow::Cow;
use std::fmt;

use cuecard_core::json_string_length;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::parse_scalar;

/// A number with at most this many characters and no exponent always fits exactly in a float.
const ALWAYS_EXACT: usize = 15;

/// Parses `text` as JSON. A number that would lose digits becomes a string.
pub fn exact_json(text: &str) -> Option<Value> {
    serde_json::from_str(&with_inexact_numbers_quoted(text)).ok()
}

/// Like [`exact_json`], but rejects duplicate keys, which would lose a value, and nesting deeper
/// than `max_depth`.
pub(crate) fn parse_strictly(text: &str, max_depth: usize) -> serde_json::Result<Value> {
    let quoted = with_inexact_numbers_quoted(text);
    let mut reader = serde_json::Deserializer::from_str(&quoted);
    reader.disable_recursion_limit();
    let value = Strict { depth_left: max_depth }.deserialize(&mut reader)?;
    reader.end().map(|()| value)
}

/// Puts quotes around each number in `json` that would lose digits as a float.
fn with_inexact_numbers_quoted(json: &str) -> Cow<'_, str> {
    let bytes = json.as_bytes();
    let mut quoted = String::new();
    let mut copied = 0;
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let rest = &bytes[at..];
        let length = match byte {
            b'"' => json_string_length(rest),
            b'-' | b'0'..=b'9' => rest
                .iter()
                .take_while(|byte| byte.is_ascii_digit() || b"-+.eE".contains(byte))
                .count(),
            _ => 1,
        };
        if byte != b'"' && length > 1 {
            let number = &json[at..at + length];
            let may_lose_digits = length > ALWAYS_EXACT || number.contains(['e', 'E']);
            let is_json = || serde_json::from_str::<de::IgnoredAny>(number).is_ok();
            if may_lose_digits && parse_scalar(number).is_string() && is_json() {
                quoted.extend([&json[copied..at], "\"", number, "\""]);
                copied = at + length;
            }
        }
        at += length;
    }
    if copied == 0 { json.into() } else { (quoted + &json[copied..]).into() }
}

/// Deserializes a JSON value, rejecting duplicate keys and excessive nesting.
#[derive(Clone, Copy)]
struct Strict {
    depth_left: usize,
}

impl Strict {
    /// Returns the deserializer for the next level of nesting.
    fn inner<E: de::Error>(self) -> Result<Self, E> {
        let depth_left = self
            .depth_left
            .checked_sub(1)
            .ok_or_else(|| E::custom("it is nested deeper than `limits.nesting`"))?;
        Ok(Self { depth_left })
    }
}

impl<'de> DeserializeSeed<'de> for Strict {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E: de::Error>(self, scalar: $type) -> Result<Value, E> {
            Ok(scalar.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Strict {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let inner = self.inner()?;
        let mut list = Vec::new();
        while let Some(item) = items.next_element_seed(inner)? {
            list.push(item);
        }
        Ok(list.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let inner = self.inner()?;
        let mut map = Map::new();
        while let Some(key) = members.next_key::<String>()? {
            if map.contains_key(&key) {
                return Err(de::Error::custom(format!("the key `{key}` is repeated")));
            }
            map.insert(key, members.next_value_seed(inner)?);
        }
        Ok(map.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{exact_json, parse_strictly};

    #[test]
    fn strings_are_as_json_defines_them_and_long_numbers_become_text() {
        let text = "[\".inf\", \"caf\u{82}\", \"\\ud83d\\ude00 \\\" 1e999\", 94001112025558428742, 1e999, 0.5, 1e3]";
        let expected = json!([
            ".inf",
            "caf\u{82}",
            "😀 \" 1e999",
            "94001112025558428742",
            "1e999",
            0.5,
            1000.0
        ]);
        assert_eq!(exact_json(text).unwrap(), expected);
        assert_eq!(parse_strictly(text, 1).unwrap(), expected);
        for invalid in [r#"{"a": None}"#, r#"{"a": 1, "a": 2}"#, "[[1]]", "{} x", "[1e]"] {
            assert!(parse_strictly(invalid, 1).is_err(), "{invalid}");
        }
    }
}
