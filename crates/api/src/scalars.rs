//! Arguments that clients may send as either a number or a string.

use std::ops::Deref;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

/// The ID of a user, session or account: a string or an integer.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[schemars(extend("type" = ["string", "integer"]))]
pub struct Unit(String);

impl From<&str> for Unit {
    fn from(id: &str) -> Self {
        Self(id.to_owned())
    }
}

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
            _ => Err(de::Error::custom("a unit must be a string or a whole number")),
        }
    }
}

/// A metric's value. It arrives as a string if it has more digits than a float can hold.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct MetricValue(pub f64);

impl<'de> Deserialize<'de> for MetricValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
        number.map(Self).ok_or_else(|| de::Error::custom("`value` must be a number"))
    }
}
