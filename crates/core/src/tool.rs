//! Tool definitions in OpenAI's format.

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

/// A function that a model may call. The definition is kept exactly as its author wrote it.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Tool {
    definition: Value,
    /// A copy of the name, since ranking reads those of hundreds of tools on every call.
    name: String,
}

impl Serialize for Tool {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.definition.serialize(serializer)
    }
}

impl Tool {
    /// Returns the `function` object, which has the name, description and parameters.
    pub fn function(&self) -> &Value {
        &self.definition["function"]
    }

    /// Returns the fields other than `type` and `function`, which some providers read.
    pub fn extra_fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.definition
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| !matches!(key.as_str(), "type" | "function"))
    }

    /// Returns the whole definition.
    pub fn definition(&self) -> &Value {
        &self.definition
    }

    /// Returns the description for the model, if there is one.
    pub fn description(&self) -> Option<&Value> {
        self.function().get("description").filter(|description| !description.is_null())
    }

    /// Returns the JSON Schema of the arguments, if there is one.
    pub fn parameters(&self) -> Option<&Value> {
        self.function().get("parameters").filter(|schema| !schema.is_null())
    }

    /// Returns whether the provider must enforce the schema, if the definition sets `strict`.
    pub fn strict(&self) -> Option<bool> {
        self.function()["strict"].as_bool()
    }

    /// Returns the name that tool calls refer to.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl TryFrom<Value> for Tool {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let name = value["function"]["name"].as_str().unwrap_or_default().to_owned();
        let tool = Self { definition: value, name };
        let name = tool.name();
        if tool.definition["type"] != "function" || name.is_empty() {
            let shape = "{type: function, function: {name, description, parameters}}";
            return Err(format!("a tool has the shape {shape}"));
        }
        // Providers reject any other name with status 400.
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        if name.len() > 64 || !name.chars().all(is_allowed) {
            return Err(format!("a tool's name is up to 64 letters, digits, _ or -, not {name:?}"));
        }
        if !matches!(tool.function()["parameters"], Value::Null | Value::Object(_)) {
            return Err(format!("the `parameters` of `{name}` are not a JSON Schema object"));
        }
        Ok(tool)
    }
}
