//! A chat completion request, and how its messages and tools map to a prompt's inputs.

use cuecard_compiler::{InputDeclaration, InputType, Prompt};
use cuecard_core::{Diagnostic, is_misspelling};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::REASONING;
use crate::error::invalid_request;
use crate::scalars::Unit;

/// Parameters whose output cannot be validated or unmasked, and would be silently missing from the response.
const UNSUPPORTED: [&str; 3] = ["logprobs", "audio", "functions"];

/// A chat completion request. Any other field is sent as a model parameter, overriding the prompt's.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ChatRequest {
    /// A reference to a published prompt, or a model of a configured provider.
    pub model: String,
    /// The conversation. A final user message becomes the prompt's question, system messages become its
    /// `instructions`, and the other messages become its history.
    #[schemars(length(min = 1), with = "Vec<Map<String, Value>>")]
    pub messages: Vec<Value>,
    /// The prompt's `tools`.
    pub tools: Option<Vec<Value>>,
    /// The format of the response, when `model` is a provider's model. A prompt defines its own format.
    pub response_format: Option<Value>,
    /// Whether to stream the response as server-sent events.
    pub stream: Option<bool>,
    /// With `include_usage`, a stream ends with the usage.
    pub stream_options: Option<Map<String, Value>>,
    /// The prompt's other inputs.
    pub inputs: Option<Map<String, Value>>,
    /// The ID of the user, session or account that the call is for.
    pub unit: Option<Unit>,
    /// All other fields.
    #[serde(flatten)]
    pub parameters: Map<String, Value>,
}

/// Returns the text of a message, or `None` if it has any other content.
fn text_of(message: &Value) -> Option<String> {
    let part = |part: &Value| {
        if part["type"] == "text" { part["text"].as_str().map(str::to_owned) } else { None }
    };
    match &message["content"] {
        Value::Array(parts) => {
            Some(parts.iter().map(part).collect::<Option<Vec<_>>>()?.join("\n\n"))
        }
        other => other.as_str().map(str::to_owned),
    }
}

impl ChatRequest {
    /// Removes and returns the fields that are sent as model parameters. Fails if one is not supported.
    pub(super) fn take_parameters(
        &mut self,
        is_gateway: bool,
    ) -> Result<Map<String, Value>, Diagnostic> {
        let mut parameters = std::mem::take(&mut self.parameters);
        // Client libraries send null for fields that are not set.
        parameters.retain(|_, value| !value.is_null());
        // A predicted output only speeds up the response, and a masked copy of it would not.
        parameters.remove("prediction");
        let is_requested = |name: &&str| parameters.get(*name).is_some_and(|value| *value != false);
        if let Some(name) = UNSUPPORTED.into_iter().find(is_requested) {
            return Err(invalid_request(format!("`{name}` is not supported"))
                .hint("a response can contain only text and tool calls"));
        }
        // If a misspelled `inputs` were sent as a parameter, the prompt would silently miss its inputs.
        let is_inputs = |name: &&String| {
            is_misspelling(name, "inputs") || matches!(name.as_str(), "variables" | "vars")
        };
        if !is_gateway && let Some(name) = parameters.keys().find(is_inputs) {
            return Err(invalid_request(format!("`{name}` is not a field of a chat completion"))
                .hint("give the prompt's inputs as `inputs`"));
        }
        Ok(parameters)
    }

    /// Converts the request to the inputs of `prompt`.
    pub(super) fn into_inputs(
        mut self,
        prompt: &Prompt,
        is_gateway: bool,
    ) -> Result<Map<String, Value>, Diagnostic> {
        if self.messages.is_empty() {
            return Err(invalid_request("`messages` is empty"));
        }
        if self.response_format.is_some() && prompt.json_output().is_none() {
            let message = format!(
                "`{}` has no `output_format`, and a request cannot give it one",
                self.model
            );
            return Err(invalid_request(message).hint("leave `response_format` out"));
        }
        if is_gateway {
            self.extract_opening();
        }
        for message in &mut self.messages {
            let reasoning = message.as_object_mut().and_then(|keys| keys.remove(REASONING));
            if let Some(reasoning) = reasoning.filter(Value::is_string)
                && !message["provider_data"].is_object()
            {
                message["provider_data"] = json!({REASONING: reasoning});
            }
        }
        self.inputs_of(prompt)
    }

    /// Moves any assistant greeting to a separate input, because a history that may be trimmed must start with a
    /// user's turn.
    fn extract_opening(&mut self) {
        let first = self.messages.iter().position(|message| message["role"] == "user").unwrap_or(0);
        let opening = self.messages.extract_if(..first, |message| {
            message["role"] == "assistant" && message["tool_calls"].is_null()
        });
        self.inputs.get_or_insert_default().insert("opening".into(), opening.collect());
    }

    /// Returns the request's `inputs`, with its messages and tools added under the matching inputs of `prompt`.
    fn inputs_of(self, prompt: &Prompt) -> Result<Map<String, Value>, Diagnostic> {
        let mut inputs = self.inputs.unwrap_or_default();
        let name = &self.model;
        let unfilled: Vec<_> = prompt
            .inputs()
            .iter()
            .filter(|input| !inputs.contains_key(&*input.name) && !prompt.has_step(&input.name))
            .collect();
        let named = |names: &[&str]| {
            names.iter().find_map(|&name| unfilled.iter().find(|input| *input.name == *name))
        };
        // Finds the input that matches, provided that no other does.
        let only = |matches: &dyn Fn(&InputDeclaration) -> bool| {
            let mut matching = unfilled.iter().filter(|input| matches(input));
            let first = matching.next();
            if matching.next().is_none() { first } else { None }
        };
        let of_type = |name, kind| named(&[name]).or_else(|| only(&|input| input.kind == kind));
        // Text from a user must never go into a trusted input.
        let accepts_user_text = |input: &InputDeclaration| {
            matches!(input.kind, InputType::Text | InputType::String | InputType::Json)
                && !input.is_trusted()
                && *input.name != *"instructions"
        };
        let question = named(&["question", "input"]).filter(|input| accepts_user_text(input));
        let question = question
            .or_else(|| only(&|input| accepts_user_text(input) && input.kind == InputType::Text))
            .or_else(|| only(&|input| accepts_user_text(input) && !input.optional));
        let (system, mut history): (Vec<_>, Vec<_>) = self
            .messages
            .into_iter()
            .partition(|message| message["role"] == "system" || message["role"] == "developer");
        let system = system
            .iter()
            .map(text_of)
            .collect::<Option<Vec<_>>>()
            .ok_or_else(|| invalid_request("a system message may hold only text"))?;
        // If the last message is a tool result or has an image, all messages are history and the question is empty.
        let question_text = history
            .last()
            .filter(|last| question.is_some() && last["role"] == "user")
            .and_then(text_of);
        if question_text.is_some() {
            history.pop();
        }
        if let Some(input) = question {
            inputs.insert(input.name.to_string(), question_text.unwrap_or_default().into());
        }
        // Each part of the request: its description, the input it needs, the input that was found, and its value.
        let parts = [
            (
                "a system message",
                "a text input `instructions`",
                named(&["instructions"]),
                (!system.is_empty()).then(|| system.join("\n\n").into()),
            ),
            (
                "tools",
                "an input of the type `tools`",
                of_type("tools", InputType::Tools),
                self.tools.filter(|tools| !tools.is_empty()).map(Value::from),
            ),
            (
                "these messages",
                "a text input `question` and a `history` of the type `messages`",
                of_type("history", InputType::Messages),
                (!history.is_empty()).then(|| history.into()),
            ),
        ];
        for (what, needed, input, value) in parts {
            match (input, value) {
                (Some(input), Some(value)) => {
                    inputs.insert(input.name.to_string(), value);
                }
                (Some(input), None) if !input.optional && *input.name != *"instructions" => {
                    inputs.insert(input.name.to_string(), Value::Array(Vec::new()));
                }
                (None, Some(_)) => {
                    return Err(invalid_request(format!("`{name}` has no input for {what}"))
                        .hint(format!("leave that out, or declare {needed} in the prompt")));
                }
                _ => {}
            }
        }
        Ok(inputs)
    }
}
