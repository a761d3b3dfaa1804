//! A request in the form of OpenAI's chat completions, as a call of a prompt.

mod call;
mod completion;

use std::sync::Arc;

use cuecard_compiler::{
    Input, InputType, Inputs, OutputFormat, Prompt, PromptBuilder, ReplyRules, Section, Verdict,
};
use cuecard_core::{Code, Diagnostic, ModelInfo, is_misspelling};
use cuecard_evaluator::Evaluator;
use cuecard_guard::{Action, Policy};
use cuecard_registry::{Served, reserve_call_id};
use cuecard_runtime::{Kept, Key, Options, Result, Run};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

pub use self::call::ChatCall;
pub use self::completion::Completion;
use crate::operations::{Failure, Unit};

/// What these ask for cannot be checked or restored, and would be missing from the reply without a word.
const UNSUPPORTED: [&str; 3] = ["logprobs", "audio", "functions"];

/// The key of a message that DeepSeek gives, and wants back in a tool loop.
const REASONING: &str = "reasoning_content";

/// A chat completion. Any other field is a parameter of the request, over the prompt's own.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ChatRequest {
    /// A published prompt's REF, or a model of a configured provider.
    pub model: String,
    /// The last, if it is the user's, is the prompt's question, and the others are its history. System messages
    /// are its `instructions`.
    #[schemars(length(min = 1), with = "Vec<Map<String, Value>>")]
    pub messages: Vec<Value>,
    /// The prompt's `tools`.
    pub tools: Option<Vec<Value>>,
    /// For a provider's model, the form of the reply. A prompt has its own.
    pub response_format: Option<Value>,
    /// Whether the reply comes as server-sent events.
    pub stream: Option<bool>,
    /// With `include_usage`, a stream ends with the usage.
    pub stream_options: Option<Map<String, Value>>,
    /// The prompt's other inputs.
    pub inputs: Option<Map<String, Value>>,
    /// The user, session or account that it is for.
    pub unit: Option<Unit>,
    /// The rest.
    #[serde(flatten)]
    pub parameters: Map<String, Value>,
}

fn refusal(message: String) -> Diagnostic {
    Diagnostic::error(Code::InvalidRequest, message)
}

pub(crate) fn unconfigured(model: &ModelInfo) -> Diagnostic {
    let message = format!("the provider `{}` is not configured on this server", model.provider());
    Diagnostic::error(Code::UnknownModel, message)
        .hint("set its key, or name it under `providers` in cuecard.yaml")
}

/// The text of a message that has nothing else.
fn text_of(message: &Value) -> Option<String> {
    let part =
        |part: &Value| Some(part["text"].as_str()?.to_owned()).filter(|_| part["type"] == "text");
    match &message["content"] {
        Value::Array(parts) => {
            Some(parts.iter().map(part).collect::<Option<Vec<_>>>()?.join("\n\n"))
        }
        other => other.as_str().map(str::to_owned),
    }
}

/// The call that `request` stands for, under the `usual` options. A provider's model is called through a
/// built-in prompt that only budgets and guards.
pub fn prepare_chat(
    evaluator: &Evaluator,
    mut request: ChatRequest,
    usual: Options,
) -> Result<ChatCall, Failure> {
    let unit = request.unit.as_deref();
    let model = providers_model(evaluator, &request.model)?;
    let is_gateway = model.is_some();
    request.response_format.take_if(|format| format["type"] == "text");
    let mut served = if is_gateway {
        Served::new(gateway(evaluator, request.response_format.as_ref())?, unit)?
    } else {
        evaluator.registry().serve(&request.model, unit)?
    };
    let id = reserve_call_id(&mut served.attribution).to_owned();
    let mut options = Options {
        model: model.map(|card| card.id),
        record: Some(served.attribution.clone()),
        ..usual
    };
    let translated = request.take_parameters(is_gateway).and_then(|parameters| {
        options.parameters = parameters;
        Inputs::from_json(request.into_inputs(&served.prompt, is_gateway)?, &served.prompt)
    });
    match translated {
        Ok(inputs) => Ok(ChatCall { id, inputs, served, options, is_gateway }),
        Err(error) => Err(Failure::Run(
            Run::new(evaluator.runtime(), &served.prompt, &Inputs::new(), &options)
                .refuse(error.into()),
        )),
    }
}

/// Refuses a `model` that no chat completion can name.
pub fn check_chat_model(evaluator: &Evaluator, model: &str) -> Result<()> {
    providers_model(evaluator, model)?
        .map_or_else(|| evaluator.registry().resolve(model).map(drop), |_| Ok(()))
}

/// The model of a configured provider that `name` stands for, unless it is for a prompt.
fn providers_model(evaluator: &Evaluator, name: &str) -> Result<Option<ModelInfo>> {
    let (settings, has_provider) = (evaluator.runtime().settings(), name.contains('/'));
    // A prompt that is named like a model comes first.
    let is_prompt = || {
        !has_provider
            && evaluator.registry().servable().is_ok_and(|all| all.iter().any(|one| one == name))
    };
    match settings
        .models
        .find(name)
        .filter(|card| settings.providers.is_configured(card.provider()) && !is_prompt())
    {
        None if has_provider && !cuecard_runtime::is_path(name) => {
            Err(unconfigured(&evaluator.runtime().card(name)?))?
        }
        card => Ok(card),
    }
}

fn gateway(evaluator: &Evaluator, format: Option<&Value>) -> Result<Arc<Prompt>> {
    let key = Key::Gateway(format.map(Value::to_string).unwrap_or_default());
    if let Some(Kept::Prompt(prompt)) = evaluator.runtime().cache.get(&key) {
        return Ok(prompt);
    }
    // An application's system text is its own, and may speak of attacks. Its secrets are still masked.
    let own = Policy {
        injection: Some(Action::Allow),
        forged_role: Some(Action::Allow),
        ..Policy::default()
    };
    let instructions = Input::from(InputType::Text).optional().unfenced();
    let instructions = if evaluator.runtime().settings().guard.with(&own).is_ok() {
        instructions.guard(own)
    } else {
        instructions
    };
    let builder = PromptBuilder::new("gateway")
        .input("instructions", instructions)
        .input("opening", Input::from(InputType::Messages).optional())
        .input("history", InputType::Messages)
        .input("tools", Input::from(InputType::Tools).optional())
        .section(Section::text("instructions", "{{ instructions }}").system().when("instructions"))
        .section(Section::from_input("opening"))
        .section(Section::from_input("history").when("history").priority(50).min_pieces(1))
        .reply(ReplyRules { system_leak: Verdict::Warn, ..ReplyRules::default() });
    let builder = match format.map(|format| (format["type"].as_str(), format["json_schema"]["schema"].as_object())) {
                None => builder,
                Some((Some("json_object"), _)) => builder.output_format(OutputFormat::json()),
                Some((Some("json_schema"), Some(schema))) => builder.output_format(OutputFormat::json_schema(schema.clone())),
                Some(_) => Err(refusal("`response_format` is of the type `text`, `json_object`, or `json_schema` with a `schema`".into()))?,
            };
    let prompt = Arc::new(builder.build()?);
    evaluator.runtime().cache.put(key, Kept::Prompt(prompt.clone()));
    Ok(prompt)
}

impl ChatRequest {
    /// Takes out the fields that are passed on as parameters, unless one of them is refused.
    fn take_parameters(&mut self, is_gateway: bool) -> Result<Map<String, Value>, Diagnostic> {
        let mut parameters = std::mem::take(&mut self.parameters);
        // A client's library sends a null for what is not set.
        parameters.retain(|_, value| !value.is_null());
        // It only makes a reply faster, and a masked copy of the text would not do that.
        parameters.remove("prediction");
        let is_asked = |name: &&str| parameters.get(*name).is_some_and(|value| *value != false);
        if let Some(name) = UNSUPPORTED.into_iter().find(is_asked) {
            return Err(refusal(format!("`{name}` is not supported"))
                .hint("a reply has only text and calls of `tools`"));
        }
        // Sent on as a parameter, it would leave the prompt without the inputs that were meant.
        let is_inputs = |name: &&String| {
            is_misspelling(name, "inputs") || matches!(name.as_str(), "variables" | "vars")
        };
        if let Some(name) = parameters.keys().find(is_inputs).filter(|_| !is_gateway) {
            return Err(refusal(format!("`{name}` is no field of a chat completion"))
                .hint("give the prompt's inputs as `inputs`"));
        }
        Ok(parameters)
    }

    /// The inputs of `prompt` that it stands for.
    fn into_inputs(
        mut self,
        prompt: &Prompt,
        is_gateway: bool,
    ) -> Result<Map<String, Value>, Diagnostic> {
        if self.messages.is_empty() {
            return Err(refusal("`messages` is empty".into()));
        }
        if self.response_format.is_some() && prompt.json_output().is_none() {
            let message = format!(
                "`{}` has no `output_format`, and a request cannot give it one",
                self.model
            );
            return Err(refusal(message).hint("leave `response_format` out"));
        }
        if is_gateway {
            self.set_opening_apart();
        }
        for message in &mut self.messages {
            let thought = message.as_object_mut().and_then(|keys| keys.remove(REASONING));
            if let Some(thought) = thought.filter(Value::is_string)
                && !message["provider_data"].is_object()
            {
                message["provider_data"] = json!({REASONING: thought});
            }
        }
        self.inputs_of(prompt)
    }
    /// A history that may be cut starts on a user's turn, so a greeting before that is an input of its own.
    fn set_opening_apart(&mut self) {
        let first = self.messages.iter().position(|message| message["role"] == "user").unwrap_or(0);
        let opening = self.messages.extract_if(..first, |message| {
            message["role"] == "assistant" && message["tool_calls"].is_null()
        });
        self.inputs.get_or_insert_default().insert("opening".into(), opening.collect());
    }

    /// Its `inputs`, with its messages and tools in the inputs of `prompt` that are for them.
    fn inputs_of(self, prompt: &Prompt) -> Result<Map<String, Value>, Diagnostic> {
        let (mut inputs, name) = (self.inputs.unwrap_or_default(), &self.model);
        let open =
            Vec::from_iter(prompt.inputs().iter().filter(|input| {
                !inputs.contains_key(&*input.name) && !prompt.has_step(&input.name)
            }));
        let named = |names: &[&str]| {
            names.iter().find_map(|&name| open.iter().find(|input| *input.name == *name))
        };
        let only = |is_it: &dyn Fn(&cuecard_compiler::InputDeclaration) -> bool| {
            let mut all = open.iter().filter(|input| is_it(input));
            all.next().filter(|_| all.next().is_none())
        };
        let of_type = |name, kind| named(&[name]).or_else(|| only(&|input| input.kind == kind));
        // What a user types is never put where the author's own text is expected.
        let is_askable = |input: &cuecard_compiler::InputDeclaration| {
            matches!(input.kind, InputType::Text | InputType::String | InputType::Json)
                && !input.is_trusted()
                && *input.name != *"instructions"
        };
        let question = named(&["question", "input"]).filter(|input| is_askable(input));
        let question = question
            .or_else(|| only(&|input| is_askable(input) && input.kind == InputType::Text))
            .or_else(|| only(&|input| is_askable(input) && !input.optional));
        let (system, mut history): (Vec<_>, Vec<_>) = self
            .messages
            .into_iter()
            .partition(|message| message["role"] == "system" || message["role"] == "developer");
        let system = system
            .iter()
            .map(text_of)
            .collect::<Option<Vec<_>>>()
            .ok_or_else(|| refusal("a system message holds only text".into()))?;
        // After a tool's result, or with an image, all is history, and the question is empty.
        let asked = history
            .last()
            .filter(|last| question.is_some() && last["role"] == "user")
            .and_then(text_of);
        history.truncate(history.len() - usize::from(asked.is_some()));
        inputs.extend(
            question.map(|input| (input.name.to_string(), asked.unwrap_or_default().into())),
        );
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
                (Some(input), Some(value)) => drop(inputs.insert(input.name.to_string(), value)),
                (Some(input), None) if !input.optional && *input.name != *"instructions" => {
                    drop(inputs.insert(input.name.to_string(), Value::Array(Vec::new())));
                }
                (None, Some(_)) => {
                    return Err(refusal(format!("`{name}` has no input for {what}"))
                        .hint(format!("leave that out, or declare {needed} in the prompt")));
                }
                _ => {}
            }
        }
        Ok(inputs)
    }
}
