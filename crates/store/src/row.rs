//! A row of a result, in the same form for both databases.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// The cells of a row, each of which is text, a number or null.
pub(crate) struct Row(pub(crate) Vec<Value>);

impl Row {
    /// Converts the cell at `index`.
    pub(crate) fn try_get<T: DeserializeOwned>(&self, index: usize) -> serde_json::Result<T> {
        T::deserialize(self.0.get(index).unwrap_or(&Value::Null))
    }

    /// Converts the whole row to a tuple.
    pub(crate) fn into_tuple<T: DeserializeOwned>(self) -> serde_json::Result<T> {
        serde_json::from_value(Value::Array(self.0))
    }
}
