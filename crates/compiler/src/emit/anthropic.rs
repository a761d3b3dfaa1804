//! Encodes a request for Anthropic's Messages API.

use std::borrow::Cow;

use cuecard_core::{Api, ImageUrl, Message, Tool, ToolCall};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use serde_with::skip_serializing_none;

use super::cache::{self, CacheBreakpoint, Position};
use super::request::{Request, named_tool};
use super::schema::for_anthropic;
use super::turns::{self, Piece, Turn};
use super::{replacement_id, split_data_url};
use crate::load::Cache;

/// The maximum number of strict tools in one request.
const STRICT_TOOLS: usize = 20;

#[skip_serializing_none]
#[derive(Serialize)]
pub(super) struct Body<'a> {
    model: &'a str,
    system: Option<Content<'a>>,
    messages: Vec<WireMessage<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
    #[serde(flatten)]
    fields: Map<String, Value>,
}

#[derive(Serialize)]
struct WireMessage<'a> {
    role: &'static str,
    content: Content<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(&'a str),
    Blocks(Vec<CacheableBlock<'a>>),
}

#[skip_serializing_none]
#[derive(Serialize)]
struct CacheableBlock<'a> {
    #[serde(flatten)]
    block: Block<'a>,
    cache_control: Option<Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Source<'a>,
    },
    ToolUse {
        id: Cow<'a, str>,
        name: &'a str,
        input: Box<RawValue>,
    },
    ToolResult {
        tool_use_id: Cow<'a, str>,
        content: String,
    },
    #[serde(untagged)]
    Thinking(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Source<'a> {
    Base64 { media_type: &'a str, data: &'a str },
    Url { url: &'a str },
}

impl<'a> From<Block<'a>> for CacheableBlock<'a> {
    fn from(block: Block<'a>) -> Self {
        Self { block, cache_control: None }
    }
}

impl<'a> From<Vec<CacheableBlock<'a>>> for Content<'a> {
    fn from(blocks: Vec<CacheableBlock<'a>>) -> Self {
        match blocks[..] {
            [CacheableBlock { block: Block::Text { text }, cache_control: None }] => {
                Self::Text(text)
            }
            _ => Self::Blocks(blocks),
        }
    }
}

pub(super) fn body<'a>(request: &'a Request, fields: &Map<String, Value>) -> Body<'a> {
    // A top-level `cache_control` sets a breakpoint on the last block, and counts toward the limit
    // of four.
    let breakpoints = cache::allowed(request, usize::from(fields.contains_key("cache_control")));
    let (system, turns) = turns::gather(&request.messages, |index, message| {
        let in_message: Vec<_> = breakpoints
            .iter()
            .filter(|breakpoint| breakpoint.message == Some(index))
            .copied()
            .collect();
        blocks(message, &in_message)
    });
    let sent = |Turn { is_assistant, blocks }: Turn<CacheableBlock<'a>>| WireMessage {
        role: if is_assistant { "assistant" } else { "user" },
        content: blocks.into(),
    };
    let mut strict_left = STRICT_TOOLS;
    let mut tools: Vec<Value> =
        request.tools.iter().map(|definition| tool(definition, &mut strict_left)).collect();
    if let (Some(last), Some(breakpoint)) =
        (tools.last_mut(), breakpoints.first().filter(|breakpoint| breakpoint.message.is_none()))
    {
        last["cache_control"] = control(breakpoint);
    }
    Body {
        model: &request.model,
        system: (!system.is_empty()).then(|| system.into()),
        messages: turns.into_iter().map(sent).collect(),
        tools,
        fields: translate(fields.clone()),
    }
}

fn control(breakpoint: &CacheBreakpoint) -> Value {
    match breakpoint.ttl {
        Cache::Hour => json!({"type": "ephemeral", "ttl": "1h"}),
        _ => json!({"type": "ephemeral"}),
    }
}

/// Converts `message` to blocks. A text is split at each cache breakpoint inside it.
fn blocks<'a>(message: &'a Message, breakpoints: &[CacheBreakpoint]) -> Vec<CacheableBlock<'a>> {
    let mut blocks: Vec<CacheableBlock<'a>> = Vec::new();
    let set_on_last = |blocks: &mut Vec<CacheableBlock<'a>>, breakpoint| {
        let mut markable =
            blocks.iter_mut().filter(|entry| !matches!(entry.block, Block::Thinking(_)));
        if let Some(last) = markable.next_back() {
            last.cache_control = Some(control(breakpoint));
        }
    };
    // The API rejects blank text blocks.
    let text_block = |text: &'a str| (!text.trim().is_empty()).then(|| Block::Text { text }.into());
    if let Some(id) = &message.tool_call_id {
        let content = message.texts().collect::<Vec<_>>().join("\n");
        blocks.push(Block::ToolResult { tool_use_id: call_id(id), content }.into());
    } else {
        for (part, piece) in turns::pieces(message).into_iter().enumerate() {
            let text = match piece {
                Piece::Text(text) => text,
                Piece::Image(url) => {
                    blocks.push(image(url).into());
                    ""
                }
            };
            let mut start = 0;
            for breakpoint in
                breakpoints.iter().filter(|breakpoint| breakpoint.position.part == part)
            {
                if let Some(block) = text_block(&text[start..breakpoint.position.byte]) {
                    blocks.push(block);
                }
                start = breakpoint.position.byte;
                set_on_last(&mut blocks, breakpoint);
            }
            if let Some(block) = text_block(&text[start..]) {
                blocks.push(block);
            }
        }
        blocks = with_calls(message, blocks);
    }
    for breakpoint in breakpoints.iter().filter(|breakpoint| breakpoint.position == Position::END) {
        set_on_last(&mut blocks, breakpoint);
    }
    blocks
}

/// Interleaves `texts` and the tool calls of `message` with its thinking blocks, in their original
/// order.
fn with_calls<'a>(
    message: &'a Message,
    mut texts: Vec<CacheableBlock<'a>>,
) -> Vec<CacheableBlock<'a>> {
    let call = |call: &'a ToolCall| {
        let id = call_id(&call.id);
        let name = &*call.function.name;
        CacheableBlock::from(Block::ToolUse { id, name, input: turns::arguments(call) })
    };
    let mut blocks = Vec::new();
    let mut calls = message.tool_calls.iter().map(call);
    for entry in turns::replayed(Api::Anthropic, message) {
        match (entry.as_str(), entry["type"].as_str()) {
            (Some("text"), _) => blocks.append(&mut texts),
            (Some("tool_use"), _) => blocks.extend(calls.next()),
            // Other block types are dropped, since they would bypass the guard.
            (_, Some("thinking" | "redacted_thinking")) => {
                blocks.push(Block::Thinking(entry).into());
            }
            _ => {}
        }
    }
    blocks.into_iter().chain(texts).chain(calls).collect()
}

fn image(image: &ImageUrl) -> Block<'_> {
    let inline =
        split_data_url(&image.url).map(|(media_type, data)| Source::Base64 { media_type, data });
    Block::Image { source: inline.unwrap_or(Source::Url { url: &image.url }) }
}

/// Replaces a tool call ID from another provider if it has characters that Anthropic rejects.
fn call_id(id: &str) -> Cow<'_, str> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if !id.is_empty() && id.chars().all(is_allowed) { id.into() } else { replacement_id(id).into() }
}

/// Converts a tool definition. A strict tool stays strict if its schema can be adapted. Its calls
/// are still validated against the original schema.
fn tool(tool: &Tool, strict_left: &mut usize) -> Value {
    let function = tool.function();
    let mut schema = function["parameters"].clone();
    schema["type"] = "object".into();
    let mut sent = json!({"name": tool.name()});
    if !function["description"].is_null() {
        sent["description"] = function["description"].clone();
    }
    if function["strict"] == true
        && *strict_left > 0
        && let Some(fitted) = for_anthropic(&schema)
    {
        schema = fitted;
        sent["strict"] = true.into();
        *strict_left -= 1;
    }
    sent["input_schema"] = schema;
    sent
}

/// Converts OpenAI parameter names to Anthropic's. Other parameters pass through unchanged.
fn translate(mut fields: Map<String, Value>) -> Map<String, Value> {
    if let Some(stop) = fields.shift_remove("stop") {
        fields.insert("stop_sequences".into(), turns::stop_sequences(stop));
    }
    if let Some(choice) = fields.get_mut("tool_choice") {
        *choice = match (choice.as_str(), named_tool(choice)) {
            (Some("required"), _) => json!({"type": "any"}),
            (Some(kind), _) => json!({"type": kind}),
            (_, Some(name)) if choice["type"] == "function" => {
                json!({"type": "tool", "name": name})
            }
            _ => choice.take(),
        };
    }
    if fields.shift_remove("parallel_tool_calls") == Some(false.into())
        && fields.entry("tool_choice").or_insert_with(|| json!({"type": "auto"}))["type"] != "none"
    {
        turns::set_within(&mut fields, "tool_choice", "disable_parallel_tool_use", true.into());
    }
    if let Some(mut format) = fields.shift_remove("response_format") {
        let format =
            json!({"type": "json_schema", "schema": format["json_schema"]["schema"].take()});
        turns::set_within(&mut fields, "output_config", "format", format);
    }
    for (from, name, key) in
        [("reasoning_effort", "output_config", "effort"), ("user", "metadata", "user_id")]
    {
        if let Some(value) = fields.shift_remove(from) {
            turns::set_within(&mut fields, name, key, value);
        }
    }
    fields
}
