//! Replies and errors in each API's shape.

use serde_json::{Value, json};

use crate::Answer;

/// An API's shape.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wire {
    /// Chat Completions.
    OpenAi,
    /// Anthropic's Messages.
    Anthropic,
    /// Gemini's `generateContent`.
    Gemini,
}

/// What a model says.
#[derive(Debug, Clone, Default)]
pub struct Said<'a> {
    /// Its text, in the pieces that a stream has.
    pub pieces: &'a [&'a str],
    /// A tool's name and arguments.
    pub call: Option<(&'a str, Value)>,
    /// The API's word for why it stops, if that is not the usual one.
    pub stop: Option<&'a str>,
    /// The tokens of the request, where 0 is unreported. Those of the reply are its pieces.
    pub prompt_tokens: usize,
}

impl<'a> Said<'a> {
    /// A text in `pieces`.
    pub fn text(pieces: &'a [&'a str]) -> Self {
        Self { pieces, ..Self::default() }
    }
}

fn data(value: &Value) -> String {
    match value["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {value}"),
        None => format!("data: {value}"),
    }
}

impl Wire {
    /// All three.
    pub const ALL: [Self; 3] = [Self::OpenAi, Self::Anthropic, Self::Gemini];

    /// Its name as an `api` in settings.
    pub fn name(self) -> &'static str {
        self.pick(["openai", "anthropic", "gemini"])
    }

    /// The one of three things that is for this API, in the order of [`Self::ALL`].
    pub fn pick<T>(self, [openai, anthropic, gemini]: [T; 3]) -> T {
        match self {
            Self::OpenAi => openai,
            Self::Anthropic => anthropic,
            Self::Gemini => gemini,
        }
    }

    /// A whole reply of `text`.
    pub fn reply(self, text: &str) -> Answer {
        self.whole(&Said::text(&[text]))
    }

    /// `said` in one body.
    pub fn whole(self, said: &Said<'_>) -> Answer {
        let (text, stop, usage) = (said.pieces.concat(), self.stop(said), self.usage(said));
        let call = self.call(said);
        let body = match self {
            Self::OpenAi => {
                let message = json!({"role": "assistant", "content": text, "tool_calls": call.map(|call| [call])});
                let choice = json!({"index": 0, "message": message, "finish_reason": stop});
                json!({"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage})
            }
            Self::Anthropic => {
                let blocks =
                    Vec::from_iter([json!({"type": "text", "text": text})].into_iter().chain(call));
                json!({"type": "message", "content": blocks, "stop_reason": stop, "usage": usage})
            }
            Self::Gemini => {
                let parts = Vec::from_iter([json!({"text": text})].into_iter().chain(call));
                json!({"candidates": [{"content": {"parts": parts}, "finishReason": stop}], "usageMetadata": usage})
            }
        };
        Answer::status(200, body)
    }

    /// `said` as a stream.
    pub fn stream(self, said: &Said<'_>) -> Answer {
        Answer::events([self.opening(said), self.closing(said)].concat())
    }

    /// The events of a stream up to the end of its text.
    pub fn opening(self, said: &Said<'_>) -> Vec<String> {
        let start = self.pick([
            vec![json!({"choices": [{"index": 0, "delta": {"role": "assistant"}}]})],
            vec![
                json!({"type": "message_start", "message": {"content": [], "usage": {"input_tokens": said.prompt_tokens}}}),
                json!({"type": "ping"}),
                json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
            ],
            Vec::new(),
        ]);
        let piece = |text| match self {
            Self::OpenAi => json!({"choices": [{"index": 0, "delta": {"content": text}}]}),
            Self::Anthropic => {
                json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}})
            }
            Self::Gemini => json!({"candidates": [{"content": {"parts": [{"text": text}]}}]}),
        };
        start.into_iter().chain(said.pieces.iter().map(piece)).map(|event| data(&event)).collect()
    }

    /// The events after those. A call's arguments come in two fragments where the API splits them.
    pub fn closing(self, said: &Said<'_>) -> Vec<String> {
        let (stop, usage, call) = (self.stop(said), self.usage(said), self.call(said));
        let arguments = said.call.as_ref().map(|(_, arguments)| arguments.to_string());
        let fragments = arguments.iter().flat_map(|text| [&text[..1], &text[1..]]);
        let mut events = Vec::new();
        match self {
            Self::OpenAi => {
                let opened = said.call.iter().map(
                    |(name, _)| json!({"index": 0, "id": "call_1", "function": {"name": name}}),
                );
                let fragments =
                    fragments.map(|text| json!({"index": 0, "function": {"arguments": text}}));
                events.extend(
                    opened
                        .chain(fragments)
                        .map(|call| json!({"choices": [{"delta": {"tool_calls": [call]}}]})),
                );
                events.push(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": stop}]}));
                events.push(json!({"choices": [], "usage": usage}));
            }
            Self::Anthropic => {
                events.extend(call.map(|mut block| {
                    block["input"] = json!({});
                    json!({"type": "content_block_start", "index": 1, "content_block": block})
                }));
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
                    json!({"content": {"parts": Vec::from_iter(call)}, "finishReason": stop});
                events.push(json!({"candidates": [candidate], "usageMetadata": usage}));
            }
        }
        events
            .iter()
            .map(data)
            .chain((self == Self::OpenAi).then(|| "data: [DONE]".into()))
            .collect()
    }

    /// The body of an error that would have `status`.
    pub fn error(self, status: u16, message: &str) -> Value {
        let kind = match status {
            400 => ["invalid_request_error"; 2],
            429 => ["rate_limit_exceeded", "rate_limit_error"],
            _ => ["server_error", "api_error"],
        };
        self.pick([
            json!({"error": {"message": message, "type": kind[0], "code": null}}),
            json!({"type": "error", "error": {"type": kind[1], "message": message}}),
            json!({"error": {"code": status, "message": message}}),
        ])
    }

    /// That error as an event of a stream.
    pub fn error_event(self, status: u16, message: &str) -> String {
        data(&self.error(status, message))
    }

    fn stop<'a>(self, said: &Said<'a>) -> &'a str {
        let usual = match said.call {
            Some(_) => ["tool_calls", "tool_use", "STOP"],
            None => ["stop", "end_turn", "STOP"],
        };
        said.stop.unwrap_or(self.pick(usual))
    }

    fn call(self, said: &Said<'_>) -> Option<Value> {
        let (name, arguments) = said.call.as_ref()?;
        Some(self.pick([
            json!({"id": "call_1", "type": "function", "function": {"name": name, "arguments": arguments.to_string()}}),
            json!({"type": "tool_use", "id": "call_1", "name": name, "input": arguments}),
            json!({"functionCall": {"id": "call_1", "name": name, "args": arguments}}),
        ]))
    }

    fn usage(self, said: &Said<'_>) -> Value {
        let (prompt, reply) = (said.prompt_tokens, said.pieces.len());
        self.pick([
            json!({"prompt_tokens": prompt, "completion_tokens": reply, "total_tokens": prompt + reply}),
            json!({"input_tokens": prompt, "output_tokens": reply}),
            json!({"promptTokenCount": prompt, "candidatesTokenCount": reply}),
        ])
    }
}
