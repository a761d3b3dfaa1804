//! The body of OpenAI's Chat Completions, which compatible servers take too.

use cuecard_core::{Message, ModelCard, StructuredOutput, Tool};
use serde::ser::SerializeMap as _;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::Request;
use crate::load::{Output, Prompt};

/// The names of the cap on the reply. OpenAI's reasoning models refuse the second, and Ollama
/// ignores the first.
pub(crate) const CAP_FIELDS: [&str; 2] = ["max_completion_tokens", "max_tokens"];

impl Request {
    pub(crate) fn new(
        prompt: &Prompt,
        model: &ModelCard,
        reserve: usize,
        messages: Vec<Message>,
        tools: Vec<Tool>,
    ) -> Self {
        let mut fields = Map::new();
        fields.extend(
            response_format(&prompt.output, model).map(|format| ("response_format".into(), format)),
        );
        if reserve > 0 && !CAP_FIELDS.iter().any(|field| prompt.parameters.contains_key(*field)) {
            let field = CAP_FIELDS[usize::from(model.provider() != "openai")];
            fields.insert(field.into(), reserve.min(model.max_output).into());
        }
        fields.extend(prompt.parameters.clone());
        if tools.is_empty() {
            // These are refused without tools, and the budget or a condition may have taken them.
            // A choice that names a tool stays, to be refused.
            let needs_tools = |field: &str| matches!(field, "tool_choice" | "parallel_tool_calls");
            fields.retain(|field, value| value.is_object() || !needs_tools(field));
        }
        Self { model: model.name().to_owned(), messages, tools, fields }
    }
}

fn response_format(output: &Output, model: &ModelCard) -> Option<Value> {
    match (output, model.structured_output) {
        (Output::Text, _) | (_, StructuredOutput::Text) => None,
        (Output::Json(Some(schema)), StructuredOutput::JsonSchema) => {
            let strict = schema["type"] == "object" && is_strict(schema);
            let format = json!({"name": "reply", "strict": strict, "schema": schema});
            Some(json!({"type": "json_schema", "json_schema": format}))
        }
        (Output::Json(_), _) => Some(json!({"type": "json_object"})),
    }
}

/// Whether OpenAI's strict mode takes `schema`: every object is closed and requires all its
/// properties, and no keyword that it refuses is used.
fn is_strict(schema: &Value) -> bool {
    let members = |key: &str| schema[key].as_object().into_iter().flatten();
    let is_required = |name: &String| {
        schema["required"].as_array().is_some_and(|all| all.iter().any(|one| one == name))
    };
    let kind = &schema["type"];
    let is_object = kind == "object"
        || kind.as_array().is_some_and(|kinds| kinds.iter().any(|one| one == "object"));
    let is_closed = schema["additionalProperties"] == false
        && members("properties").all(|(name, _)| is_required(name));
    let named = ["properties", "$defs", "definitions"]
        .into_iter()
        .flat_map(members)
        .map(|(_, inner)| inner);
    let mut inner =
        named.chain(schema.get("items")).chain(schema["anyOf"].as_array().into_iter().flatten());
    (is_closed || !is_object)
        && ["allOf", "oneOf", "not", "if", "patternProperties"]
            .iter()
            .all(|key| schema.get(key).is_none())
        && inner.all(is_strict)
}

impl Serialize for Request {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut body = serializer.serialize_map(None)?;
        body.serialize_entry("model", &self.model)?;
        body.serialize_entry("messages", &self.messages.iter().map(Wire).collect::<Vec<_>>())?;
        if !self.tools.is_empty() {
            body.serialize_entry("tools", &self.tools)?;
        }
        for (field, value) in &self.fields {
            body.serialize_entry(field, value)?;
        }
        body.end()
    }
}

/// A message as it is sent: the fields in its `provider_data` stand beside its own.
struct Wire<'a>(&'a Message);

impl Serialize for Wire<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Spread<'a> {
            #[serde(flatten)]
            own: Message,
            #[serde(flatten)]
            replayed: &'a Map<String, Value>,
        }
        match &self.0.provider_data {
            None => self.0.serialize(serializer),
            Some(replayed) => {
                Spread { own: Message { provider_data: None, ..self.0.clone() }, replayed }
                    .serialize(serializer)
            }
        }
    }
}
