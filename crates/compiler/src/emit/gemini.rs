//! Encodes a request for Gemini's `generateContent`. The model's name goes in the URL, not in the
//! body.

use cuecard_core::{Api, ImageUrl, Message, Role, Tool};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use serde_with::skip_serializing_none;

use super::request::{Request, named_tool};
use super::split_data_url;
use super::turns::{self, Piece, Turn};

/// The top-level fields. Every other parameter goes inside `generationConfig`.
const OUTER_FIELDS: [&str; 5] =
    ["cachedContent", "labels", "safetySettings", "serviceTier", "toolConfig"];

/// The placeholder signature that Google documents for tool calls that Gemini did not make.
const UNSIGNED: &str = "skip_thought_signature_validator";

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Body<'a> {
    system_instruction: Option<Content<'a>>,
    contents: Vec<Content<'a>>,
    tools: Option<Value>,
    #[serde(flatten)]
    fields: Map<String, Value>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Content<'a> {
    role: Option<&'static str>,
    parts: Vec<Part<'a>>,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(flatten)]
    data: Payload<'a>,
    thought: Option<bool>,
    thought_signature: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Payload<'a> {
    Text(&'a str),
    InlineData { mime_type: &'a str, data: &'a str },
    FileData { mime_type: &'a str, file_uri: &'a str },
    FunctionCall { id: &'a str, name: &'a str, args: Box<RawValue> },
    FunctionResponse { id: &'a str, name: &'a str, response: Value },
}

impl<'a> From<Payload<'a>> for Part<'a> {
    fn from(data: Payload<'a>) -> Self {
        Self { data, thought: None, thought_signature: None }
    }
}

/// Returns whether `model` is older than Gemini 3, the first version to check signatures and to
/// accept an output schema together with tools.
pub(super) fn is_early(model: &str) -> bool {
    model.starts_with("gemini-1") || model.starts_with("gemini-2")
}

pub(super) fn body<'a>(request: &'a Request, fields: &Map<String, Value>) -> Body<'a> {
    let unsigned = (!is_early(&request.model)).then_some(UNSIGNED);
    let (system, turns) = turns::gather(&request.messages, |index, message| match message.role {
        Role::Tool => response(&request.messages, index).into_iter().collect(),
        _ => parts(message, unsigned),
    });
    let content = |Turn { is_assistant, blocks }| Content {
        role: Some(if is_assistant { "model" } else { "user" }),
        parts: blocks,
    };
    let declarations: Vec<_> = request.tools.iter().map(declaration).collect();
    Body {
        system_instruction: (!system.is_empty()).then_some(Content { role: None, parts: system }),
        contents: turns.into_iter().map(content).collect(),
        tools: (!declarations.is_empty()).then(|| json!([{"functionDeclarations": declarations}])),
        fields: translate(fields.clone(), is_early(&request.model)),
    }
}

/// Converts a message other than a tool result to parts, each with its original signature.
fn parts<'a>(message: &'a Message, unsigned: Option<&'a str>) -> Vec<Part<'a>> {
    let signed = turns::replayed(Api::Gemini, message);
    let signature = |entry: Option<&'a Value>| entry?["signature"].as_str();
    let thought = |entry: &'a Value| {
        let data = Payload::Text(entry["thought"].as_str()?);
        Some(Part { data, thought: Some(true), thought_signature: Some(signature(Some(entry))?) })
    };
    let mut content: Vec<Part<'a>> = turns::pieces(message)
        .into_iter()
        .filter_map(|piece| match piece {
            Piece::Text(text) => (!text.is_empty()).then(|| Payload::Text(text).into()),
            Piece::Image(given) => Some(image(given).into()),
        })
        .collect();
    if let Some(last) = content.last_mut() {
        let is_on_text = |entry: &&Value| entry["call"].is_null() && entry["thought"].is_null();
        last.thought_signature = signature(signed.iter().rfind(is_on_text));
    }
    let calls = message.tool_calls.iter().zip(0_usize..).map(|(call, index)| {
        let data = Payload::FunctionCall {
            id: &call.id,
            name: &call.function.name,
            args: turns::arguments(call),
        };
        let original = signature(signed.iter().find(|entry| entry["call"] == index));
        let fallback = if index == 0 { unsigned } else { None };
        Part { thought_signature: original.or(fallback), ..data.into() }
    });
    signed.iter().filter_map(thought).chain(content).chain(calls).collect()
}

/// If `index` is the Nth result after a set of tool calls, returns the response to the Nth call.
/// Gemini pairs calls and responses by position, but a history may list the results in any order.
fn response(messages: &[Message], index: usize) -> Option<Part<'_>> {
    let caller = messages[..=index].iter().rposition(|message| message.role != Role::Tool)?;
    let call = messages[caller].tool_calls.get((index - caller).checked_sub(1)?)?;
    let answers = |result: &&Message| result.tool_call_id.as_ref() == Some(&call.id);
    let result = std::iter::once(&messages[index]).chain(&messages[caller..]).find(answers)?;
    let response = json!({"output": result.texts().collect::<Vec<_>>().join("\n")});
    Some(Payload::FunctionResponse { id: &call.id, name: &call.function.name, response }.into())
}

fn image(image: &ImageUrl) -> Payload<'_> {
    if let Some((mime_type, data)) = split_data_url(&image.url) {
        return Payload::InlineData { mime_type, data };
    }
    let path = image.url.split(['?', '#']).next().unwrap_or_default().to_ascii_lowercase();
    let mime_type = match path.rsplit('.').next() {
        Some("png") => "image/png",
        Some("webp") => "image/webp",
        _ => "image/jpeg",
    };
    Payload::FileData { mime_type, file_uri: &image.url }
}

fn declaration(tool: &Tool) -> Value {
    let mut declared = json!({"name": tool.name()});
    for (from, to) in [("description", "description"), ("parameters", "parametersJsonSchema")] {
        if let Some(value) = tool.function().get(from).filter(|value| !value.is_null()) {
            declared[to] = value.clone();
        }
    }
    declared
}

/// Converts OpenAI parameter names to Gemini's. Other parameters pass through in camel case.
fn translate(mut given: Map<String, Value>, is_early: bool) -> Map<String, Value> {
    let [choice, format, effort] =
        ["tool_choice", "response_format", "reasoning_effort"].map(|name| given.shift_remove(name));
    let mut fields = Map::new();
    let mut config = Map::new();
    for (name, value) in given {
        let (name, value) = match name.as_str() {
            "stream" | "stream_options" => continue,
            "max_tokens" => ("maxOutputTokens".into(), value),
            "n" => ("candidateCount".into(), value),
            "stop" => ("stopSequences".into(), turns::stop_sequences(value)),
            _ => (camel_case(&name), value),
        };
        let target = if OUTER_FIELDS.contains(&name.as_str()) { &mut fields } else { &mut config };
        target.insert(name, value);
    }
    if let Some(effort) = effort.as_ref().and_then(Value::as_str) {
        // These budgets match Google's OpenAI-compatible endpoint.
        let (key, value) = match (is_early, effort) {
            (true, "none") => ("thinkingBudget", 0.into()),
            (true, "minimal" | "low") => ("thinkingBudget", 1024.into()),
            (true, "medium") => ("thinkingBudget", 8192.into()),
            (true, _) => ("thinkingBudget", 24_576.into()),
            (false, "none") => ("thinkingLevel", "MINIMAL".into()),
            (false, "xhigh" | "max") => ("thinkingLevel", "HIGH".into()),
            (false, level) => ("thinkingLevel", level.to_uppercase().into()),
        };
        turns::set_within(&mut config, "thinkingConfig", key, value);
    }
    if let Some(format) = format {
        config.insert("responseMimeType".into(), "application/json".into());
        if let Some(schema) = format["json_schema"].get("schema") {
            config.insert("responseJsonSchema".into(), schema.clone());
        }
    }
    if let Some(choice) = choice {
        let calling = match (named_tool(&choice), choice.get("type").unwrap_or(&choice).as_str()) {
            (Some(name), _) => json!({"mode": "ANY", "allowedFunctionNames": [name]}),
            (_, Some("required")) => json!({"mode": "ANY"}),
            (_, mode) => json!({"mode": mode.map(str::to_uppercase)}),
        };
        turns::set_within(&mut fields, "toolConfig", "functionCallingConfig", calling);
    }
    if !config.is_empty() {
        fields.insert("generationConfig".into(), config.into());
    }
    fields
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| {
        let (initial, rest) = word.split_at(word.ceil_char_boundary(1));
        name + &initial.to_uppercase() + rest
    })
}
