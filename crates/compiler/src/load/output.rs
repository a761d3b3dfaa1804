//! The required format of a response, and the shorthand for its JSON Schema.

use cuecard_core::{Code, Diagnostic};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use serde_with::skip_serializing_none;

const SCALARS: [&str; 4] = ["string", "number", "integer", "boolean"];

/// The required format of the response.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OutputFormat {
    /// `json` or `text`. Default: `json`.
    #[serde(rename = "type")]
    kind: Option<OutputType>,
    /// The fields of the response. Each is `string`, `number`, `integer`, `boolean`, a set of
    /// choices such as `yes|no`, a list of one of these, or a map. A trailing `?` allows null.
    schema: Option<Map<String, Value>>,
    /// A full JSON Schema, instead of `schema`.
    json_schema: Option<Map<String, Value>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum OutputType {
    Json,
    Text,
}

/// A validated [`OutputFormat`].
#[derive(Debug, Clone, Default)]
pub(crate) enum Output {
    #[default]
    Text,
    /// JSON, with its JSON Schema if it has one.
    Json(Option<Value>),
}

impl OutputFormat {
    /// Requires a JSON object with any fields.
    pub fn json() -> Self {
        Self { kind: Some(OutputType::Json), schema: None, json_schema: None }
    }

    /// Requires a JSON object with `fields`, written in the shorthand of `schema`.
    pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, impl Into<Value>)>) -> Self {
        let fields = fields.into_iter().map(|(name, form)| (name.to_owned(), form.into()));
        Self { schema: Some(fields.collect()), ..Self::json() }
    }

    /// Requires JSON that matches a full JSON Schema.
    pub fn json_schema(schema: Map<String, Value>) -> Self {
        Self { json_schema: Some(schema), ..Self::json() }
    }

    pub(crate) fn resolve(&self) -> Result<Output, Diagnostic> {
        let is_text = self.kind == Some(OutputType::Text);
        match (&self.schema, &self.json_schema) {
            (None, None) if is_text => Ok(Output::Text),
            _ if is_text => Err(format_error("`type: text` takes no schema")),
            (Some(_), Some(_)) => Err(format_error("give `schema` or `json_schema`, not both")),
            (Some(fields), None)
                if fields.get("properties").is_some_and(Value::is_object)
                    && fields.get("type").is_some_and(|kind| kind == "object") =>
            {
                Err(format_error("`schema` takes the shorthand, and this is a full JSON Schema")
                    .hint("call the key `json_schema`"))
            }
            (Some(fields), None) => Ok(Output::Json(Some(object(fields)?))),
            (None, schema) => Ok(Output::Json(schema.clone().map(Value::Object))),
        }
    }
}

fn format_error(what: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(Code::OutputFormat, format!("in `output_format`: {what}"))
}

/// Expands shorthand `fields` to the JSON Schema of an object that requires them all.
fn object(fields: &Map<String, Value>) -> Result<Value, Diagnostic> {
    let expand = |(name, form): (&String, &Value)| Ok((name.clone(), field(name, form)?));
    let properties = fields.iter().map(expand).collect::<Result<Map<_, _>, Diagnostic>>()?;
    let required: Vec<&String> = fields.keys().collect();
    Ok(json!({
        "type": "object", "properties": properties, "required": required, "additionalProperties": false
    }))
}

/// Expands the shorthand `form` of the field `name` to a JSON Schema.
fn field(name: &str, form: &Value) -> Result<Value, Diagnostic> {
    let word = match form {
        Value::Object(fields) => return object(fields),
        Value::Array(items) if items.len() == 1 => {
            return Ok(json!({"type": "array", "items": field(name, &items[0])?}));
        }
        Value::String(word) => word.trim(),
        _ => {
            return Err(format_error(format!("`{name}` has the form {form}"))
                .hint("write a type such as `string`, choices as `a|b`, or a list as `[string]`"));
        }
    };
    let (word, is_nullable) = word.strip_suffix('?').map_or((word, false), |word| (word, true));
    let choices: Vec<&str> = word.split('|').map(str::trim).collect();
    let is_type = |choice: &&str| SCALARS.contains(choice) || *choice == "null";
    let with_null = |mut values: Vec<Value>, null: Value| {
        if is_nullable {
            values.push(null);
        }
        if values.len() == 1 { values.remove(0) } else { values.into() }
    };
    let values = || choices.iter().map(|&choice| choice.into()).collect();
    if choices.iter().all(is_type) {
        Ok(json!({"type": with_null(values(), "null".into())}))
    } else if choices.len() > 1 {
        let kind = with_null(vec!["string".into()], "null".into());
        Ok(json!({"type": kind, "enum": with_null(values(), Value::Null)}))
    } else {
        Err(format_error(format!("`{name}` has the unknown type `{word}`")).suggest(word, SCALARS))
    }
}
