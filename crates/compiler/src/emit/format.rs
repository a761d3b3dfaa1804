//! Enforces the output format: through the API's structured output if possible, and otherwise with
//! an instruction in the prompt.

use cuecard_core::{Api, StructuredOutput};
use cuecard_tokens::{Counter, OpenModel};
use cuecard_wire::{predates_gemini_3, schema};
use serde_json::{Value, json};

use crate::load::{Output, Prompt};

/// How one request asks for the prompt's output format.
#[derive(Default)]
pub(crate) struct Format {
    /// OpenAI's `response_format`, with the schema adapted to the target API.
    pub(crate) field: Option<Value>,
    /// The tokens that the provider uses to show the schema to the model.
    pub(crate) schema_tokens: usize,
    /// An instruction to add to the system message.
    pub(crate) instruction: Option<String>,
}

impl Format {
    pub(crate) fn new(prompt: &Prompt, counter: &Counter<'_>) -> Self {
        let Output::Json(declared_schema) = &prompt.output else { return Self::default() };
        let model = counter.model();
        let as_instruction = Self {
            instruction: Some(prompt.locale.json_reply(declared_schema.as_ref())),
            ..Self::default()
        };
        let conflicts_with_tools =
            model.api == Api::Gemini && predates_gemini_3(model.name()) && prompt.may_send_tools();
        // Both of OpenAI's JSON modes can only produce an object.
        let has_other_root = declared_schema
            .as_ref()
            .is_some_and(|schema| schema["type"].as_str().is_some_and(|kind| kind != "object"));
        let needs_object =
            model.api.is_openai() || model.structured_output == StructuredOutput::JsonObject;
        if model.structured_output == StructuredOutput::Text
            || conflicts_with_tools
            || (has_other_root && needs_object)
        {
            return as_instruction;
        }
        let supports_schema = model.structured_output == StructuredOutput::JsonSchema;
        let schema = if supports_schema { declared_schema.as_ref() } else { None };
        let schema = schema.and_then(|schema| match model.api {
            Api::Anthropic => schema::for_anthropic(schema),
            Api::Gemini => Some(schema::for_gemini(schema)),
            Api::OpenAi | Api::Responses | Api::Compatible | Api::DashScope => Some(schema.clone()),
        });
        let Some(schema) = schema else {
            // Anthropic has no JSON mode without a schema.
            let field = (model.api != Api::Anthropic).then(|| json!({"type": "json_object"}));
            return Self { field, ..as_instruction };
        };
        // A local server turns the schema into a grammar, and never shows it to the model.
        let is_hidden_from_model = model.api.is_compatible() && model.control_tokens;
        let is_local = is_hidden_from_model && counter.open().is_some_and(OpenModel::has_template);
        let schema_tokens = if is_local { 0 } else { counter.schema(&schema) };
        let format =
            json!({"name": "reply", "strict": schema::is_strict(&schema), "schema": schema});
        let field = Some(json!({"type": "json_schema", "json_schema": format}));
        Self {
            field,
            schema_tokens,
            instruction: if is_hidden_from_model { as_instruction.instruction } else { None },
        }
    }
}
