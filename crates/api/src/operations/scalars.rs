//! Arguments that clients write now as a number and now as text.

use std::ops::Deref;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

/// The user, session or account: a text, or a whole number.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(extend("type" = ["string", "integer"]))]
pub struct Unit(String);

impl Deref for Unit {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Unit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            Value::Number(number) if !number.is_f64() => Ok(Self(number.to_string())),
            _ => Err(de::Error::custom("a unit is a text or a whole number")),
        }
    }
}

/// A number. With more digits than a float holds, it has been read as text.
#[derive(Clone, Copy, JsonSchema)]
pub(super) struct Measure(pub(super) f64);

impl<'de> Deserialize<'de> for Measure {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
        number.map(Self).ok_or_else(|| de::Error::custom("`value` is a number"))
    }
}
