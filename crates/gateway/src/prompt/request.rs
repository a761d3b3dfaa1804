//! A chat completion request, and how its messages and tools map to a prompt's inputs.

use cuecard_api::{Unit, invalid_request};
use cuecard_compiler::{InputDeclaration, InputType, Inputs, Prompt, parse_messages};
use cuecard_core::conversation::{Block, Message};
use cuecard_core::{Diagnostic, Role, is_misspelling};
use cuecard_wire::encode_chat_message;
use cuecard_wire::history::PROVIDER_DATA;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::strict::GREETING_INPUT;

/// The message field in which DeepSeek returns its reasoning, and expects it back during a tool loop.
pub(super) const REASONING: &str = "reasoning_content";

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
fn text_of(message: &Message) -> Option<String> {
    let texts: Vec<&str> = message.blocks.iter().map(Block::as_text).collect::<Option<_>>()?;
    // An empty list of parts counts as empty text, but a message without any content does not.
    let has_content = !texts.is_empty() || message.extra.notation.is_structured;
    has_content.then(|| texts.join("\n\n"))
}

/// Moves the reasoning that a client sends back into `provider_data`, so that it reaches the provider.
fn keep_reasoning(message: &mut Message) {
    let mut fields = message.extra.take_fields();
    if let Some(reasoning @ Value::String(_)) = fields.shift_remove(REASONING)
        && !fields.get(PROVIDER_DATA).is_some_and(Value::is_object)
    {
        fields.insert(PROVIDER_DATA.into(), json!({REASONING: reasoning}));
    }
    message.extra.set_fields(fields);
}

/// Removes and returns any assistant greeting, because a history that may be trimmed must start with a user's turn.
fn take_greeting(messages: &mut Vec<Message>) -> Vec<Message> {
    let first_user = messages.iter().position(|message| message.role == Role::User).unwrap_or(0);
    let is_greeting = |message: &mut Message| {
        message.role == Role::Assistant && message.tool_calls().next().is_none()
    };
    messages.extract_if(..first_user, is_greeting).collect()
}

/// The inputs of a prompt that a request's `inputs` do not set, and that its messages and tools can fill.
struct UnsetInputs<'a>(Vec<&'a InputDeclaration>);

impl<'a> UnsetInputs<'a> {
    fn named(&self, name: &str) -> Option<&'a InputDeclaration> {
        self.0.iter().find(|input| *input.name == *name).copied()
    }

    /// Finds the input that matches, provided that no other does.
    fn unique(&self, matches: impl Fn(&InputDeclaration) -> bool) -> Option<&'a InputDeclaration> {
        let mut matching = self.0.iter().filter(|input| matches(input));
        let first = matching.next().copied();
        if matching.next().is_none() { first } else { None }
    }

    /// Finds the input called `name`, or else the only one of the type `kind`.
    fn named_or_typed(&self, name: &str, kind: InputType) -> Option<&'a InputDeclaration> {
        self.named(name).or_else(|| self.unique(|input| input.kind == kind))
    }

    /// Finds the input for the user's latest message. Text from a user must never go into a trusted input.
    fn question(&self) -> Option<&'a InputDeclaration> {
        let accepts_user_text = |input: &InputDeclaration| {
            matches!(input.kind, InputType::Text | InputType::String | InputType::Json)
                && !input.is_trusted()
                && *input.name != *"instructions"
        };
        let by_name = self.named("question").or_else(|| self.named("input"));
        by_name
            .filter(|input| accepts_user_text(input))
            .or_else(|| {
                self.unique(|input| accepts_user_text(input) && input.kind == InputType::Text)
            })
            .or_else(|| self.unique(|input| accepts_user_text(input) && !input.optional))
    }
}

impl ChatRequest {
    /// Removes and returns the fields that are sent as model parameters. Fails if one is not supported.
    pub(super) fn take_parameters(
        &mut self,
        is_built_in: bool,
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
        let resembles_inputs = |name: &&String| {
            is_misspelling(name, "inputs") || matches!(name.as_str(), "variables" | "vars")
        };
        if !is_built_in && let Some(name) = parameters.keys().find(resembles_inputs) {
            return Err(invalid_request(format!("`{name}` is not a field of a chat completion"))
                .hint("give the prompt's inputs as `inputs`"));
        }
        Ok(parameters)
    }

    /// Returns the request's `inputs`, with its messages and tools added under the matching inputs of `prompt`.
    pub(super) fn into_inputs(
        self,
        prompt: &Prompt,
        is_built_in: bool,
    ) -> Result<Inputs, Diagnostic> {
        let name = &self.model;
        if self.messages.is_empty() {
            return Err(invalid_request("`messages` is empty"));
        }
        if self.response_format.is_some() && prompt.json_output().is_none() {
            let message =
                format!("`{name}` has no `output_format`, and a request cannot give it one");
            return Err(invalid_request(message).hint("leave `response_format` out"));
        }
        let mut messages = parse_messages("messages", &self.messages)?;
        for message in &mut messages {
            keep_reasoning(message);
        }
        let mut explicit_inputs = self.inputs.unwrap_or_default();
        let mut inputs = Inputs::new();
        if is_built_in {
            explicit_inputs.shift_remove(GREETING_INPUT);
            inputs = inputs.conversation(GREETING_INPUT, take_greeting(&mut messages));
        }
        let is_unset = |input: &&InputDeclaration| {
            !explicit_inputs.contains_key(&*input.name) && !prompt.has_step(&input.name)
        };
        let unset = UnsetInputs(prompt.inputs().iter().filter(is_unset).collect());
        inputs = inputs.merge(&Inputs::from_json(explicit_inputs, prompt)?);
        let missing_input_error = |what: &str, needed: &str| {
            invalid_request(format!("`{name}` has no input for {what}"))
                .hint(format!("leave that out, or declare {needed} in the prompt"))
        };

        let system: Vec<_> =
            messages.extract_if(.., |message| message.role == Role::System).collect();
        if !system.is_empty() {
            let texts: Option<Vec<_>> = system.iter().map(text_of).collect();
            let texts =
                texts.ok_or_else(|| invalid_request("a system message may hold only text"))?;
            let input = unset.named("instructions").ok_or_else(|| {
                missing_input_error("a system message", "a text input `instructions`")
            })?;
            inputs = inputs.set(&*input.name, texts.join("\n\n"));
        }

        if let Some(input) = unset.question() {
            // If the last message is a tool result or has an image, all messages are history and the question is empty.
            let question = messages.last().filter(|last| last.role == Role::User).and_then(text_of);
            if question.is_some() {
                messages.pop();
            }
            inputs = inputs.set(&*input.name, question.unwrap_or_default());
        }

        let tools = self.tools.unwrap_or_default();
        match unset.named_or_typed("tools", InputType::Tools) {
            Some(input) if !tools.is_empty() || !input.optional => {
                inputs = inputs.set(&*input.name, tools);
            }
            None if !tools.is_empty() => {
                return Err(missing_input_error("tools", "an input of the type `tools`"));
            }
            _ => {}
        }

        match unset.named_or_typed("history", InputType::Messages) {
            Some(input) if messages.is_empty() && input.optional => Ok(inputs),
            Some(input) if input.kind == InputType::Messages => {
                Ok(inputs.conversation(&*input.name, messages))
            }
            Some(input) => {
                let history: Vec<_> = messages.iter().map(encode_chat_message).collect();
                Ok(inputs.set(&*input.name, json!(history)))
            }
            None if messages.is_empty() => Ok(inputs),
            None => Err(missing_input_error(
                "these messages",
                "a text input `question` and a `history` of the type `messages`",
            )),
        }
    }
}
