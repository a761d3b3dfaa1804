//! Builds responses and errors in each provider's wire format.

use serde_json::{Value, json};

use crate::MockResponse;

/// A provider's wire format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WireFormat {
    /// OpenAI's Chat Completions.
    OpenAi,
    /// Anthropic's Messages.
    Anthropic,
    /// Gemini's `generateContent`.
    Gemini,
}

/// The model output to put in a response.
#[derive(Debug, Clone, Default)]
pub struct ModelOutput<'a> {
    /// The text, split into the chunks that a stream delivers.
    pub chunks: &'a [&'a str],
    /// The name and arguments of a tool call.
    pub tool_call: Option<(&'a str, Value)>,
    /// The stop reason in the API's own terms, or `None` for the default.
    pub stop: Option<&'a str>,
    /// The number of input tokens, where 0 means unreported. Each of `chunks` counts as one output
    /// token.
    pub prompt_tokens: usize,
}

impl<'a> ModelOutput<'a> {
    /// Creates a text-only output from `chunks`.
    pub fn text(chunks: &'a [&'a str]) -> Self {
        Self { chunks, ..Self::default() }
    }
}

/// Formats `value` as a server-sent event. Anthropic's events are named after their `type`.
fn sse_frame(value: &Value) -> String {
    match value["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {value}"),
        None => format!("data: {value}"),
    }
}

impl WireFormat {
    /// All the wire formats.
    pub const ALL: [Self; 3] = [Self::OpenAi, Self::Anthropic, Self::Gemini];

    /// Returns the value of `api` that selects this format in the settings.
    pub fn name(self) -> &'static str {
        self.pick(["openai", "anthropic", "gemini"])
    }

    /// Selects the value for this format from an array in the order of [`Self::ALL`].
    pub fn pick<T>(self, [openai, anthropic, gemini]: [T; 3]) -> T {
        match self {
            Self::OpenAi => openai,
            Self::Anthropic => anthropic,
            Self::Gemini => gemini,
        }
    }

    /// Builds a non-streaming response that contains `text`.
    pub fn reply(self, text: &str) -> MockResponse {
        self.response(&ModelOutput::text(&[text]))
    }

    /// Builds a non-streaming response that contains `output`.
    pub fn response(self, output: &ModelOutput<'_>) -> MockResponse {
        let text = output.chunks.concat();
        let stop = self.stop_reason(output);
        let usage = self.usage(output);
        let tool_call = self.tool_call(output);
        let body = match self {
            Self::OpenAi => {
                let message = json!({"role": "assistant", "content": text, "tool_calls": tool_call.map(|tool_call| [tool_call])});
                let choice = json!({"index": 0, "message": message, "finish_reason": stop});
                json!({"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage})
            }
            Self::Anthropic => {
                let mut blocks = vec![json!({"type": "text", "text": text})];
                if let Some(tool_call) = tool_call {
                    blocks.push(tool_call);
                }
                json!({"type": "message", "content": blocks, "stop_reason": stop, "usage": usage})
            }
            Self::Gemini => {
                let mut parts = vec![json!({"text": text})];
                if let Some(tool_call) = tool_call {
                    parts.push(tool_call);
                }
                json!({"candidates": [{"content": {"parts": parts}, "finishReason": stop}], "usageMetadata": usage})
            }
        };
        MockResponse::status(200, body)
    }

    /// Builds a streaming response that contains `output`.
    pub fn stream(self, output: &ModelOutput<'_>) -> MockResponse {
        MockResponse::events([self.opening_events(output), self.closing_events(output)].concat())
    }

    /// Returns the events of a stream, up to the end of its text.
    pub fn opening_events(self, output: &ModelOutput<'_>) -> Vec<String> {
        let start = self.pick([
            vec![json!({"choices": [{"index": 0, "delta": {"role": "assistant"}}]})],
            vec![
                json!({"type": "message_start", "message": {"content": [], "usage": {"input_tokens": output.prompt_tokens}}}),
                json!({"type": "ping"}),
                json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
            ],
            Vec::new(),
        ]);
        let text_delta = |text| match self {
            Self::OpenAi => json!({"choices": [{"index": 0, "delta": {"content": text}}]}),
            Self::Anthropic => {
                json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}})
            }
            Self::Gemini => json!({"candidates": [{"content": {"parts": [{"text": text}]}}]}),
        };
        start
            .into_iter()
            .chain(output.chunks.iter().map(text_delta))
            .map(|event| sse_frame(&event))
            .collect()
    }

    /// Returns the events that follow [`Self::opening_events`]. Tool call arguments arrive in two
    /// fragments if the API streams them.
    pub fn closing_events(self, output: &ModelOutput<'_>) -> Vec<String> {
        let stop = self.stop_reason(output);
        let usage = self.usage(output);
        let tool_call = self.tool_call(output);
        let arguments = output.tool_call.as_ref().map(|(_, arguments)| arguments.to_string());
        let fragments = arguments.iter().flat_map(|text| [&text[..1], &text[1..]]);
        let mut events = Vec::new();
        match self {
            Self::OpenAi => {
                let call_start = output.tool_call.iter().map(
                    |(name, _)| json!({"index": 0, "id": "call_1", "function": {"name": name}}),
                );
                let fragments =
                    fragments.map(|text| json!({"index": 0, "function": {"arguments": text}}));
                events.extend(
                    call_start.chain(fragments).map(
                        |tool_call| json!({"choices": [{"delta": {"tool_calls": [tool_call]}}]}),
                    ),
                );
                events.push(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": stop}]}));
                events.push(json!({"choices": [], "usage": usage}));
            }
            Self::Anthropic => {
                if let Some(mut block) = tool_call {
                    block["input"] = json!({});
                    events.push(
                        json!({"type": "content_block_start", "index": 1, "content_block": block}),
                    );
                }
                let deltas =
                    fragments.map(|text| json!({"type": "input_json_delta", "partial_json": text}));
                events.extend(deltas.map(
                    |delta| json!({"type": "content_block_delta", "index": 1, "delta": delta}),
                ));
                events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}));
                events.push(json!({"type": "message_stop"}));
            }
            Self::Gemini => {
                let candidate =
                    json!({"content": {"parts": tool_call.as_slice()}, "finishReason": stop});
                events.push(json!({"candidates": [candidate], "usageMetadata": usage}));
            }
        }
        let mut frames: Vec<String> = events.iter().map(sse_frame).collect();
        if self == Self::OpenAi {
            frames.push("data: [DONE]".into());
        }
        frames
    }

    /// Returns the body of an error response with the HTTP `status`.
    pub fn error(self, status: u16, message: &str) -> Value {
        let (openai_type, anthropic_type) = match status {
            400 => ("invalid_request_error", "invalid_request_error"),
            429 => ("rate_limit_exceeded", "rate_limit_error"),
            _ => ("server_error", "api_error"),
        };
        self.pick([
            json!({"error": {"message": message, "type": openai_type, "code": null}}),
            json!({"type": "error", "error": {"type": anthropic_type, "message": message}}),
            json!({"error": {"code": status, "message": message}}),
        ])
    }

    /// Returns [`Self::error`] as a stream event.
    pub fn error_event(self, status: u16, message: &str) -> String {
        sse_frame(&self.error(status, message))
    }

    fn stop_reason<'a>(self, output: &ModelOutput<'a>) -> &'a str {
        let defaults = match output.tool_call {
            Some(_) => ["tool_calls", "tool_use", "STOP"],
            None => ["stop", "end_turn", "STOP"],
        };
        output.stop.unwrap_or(self.pick(defaults))
    }

    fn tool_call(self, output: &ModelOutput<'_>) -> Option<Value> {
        let (name, arguments) = output.tool_call.as_ref()?;
        Some(self.pick([
            json!({"id": "call_1", "type": "function", "function": {"name": name, "arguments": arguments.to_string()}}),
            json!({"type": "tool_use", "id": "call_1", "name": name, "input": arguments}),
            json!({"functionCall": {"id": "call_1", "name": name, "args": arguments}}),
        ]))
    }

    fn usage(self, output: &ModelOutput<'_>) -> Value {
        let prompt = output.prompt_tokens;
        let completion = output.chunks.len();
        self.pick([
            json!({"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}),
            json!({"input_tokens": prompt, "output_tokens": completion}),
            json!({"promptTokenCount": prompt, "candidatesTokenCount": completion}),
        ])
    }
}
