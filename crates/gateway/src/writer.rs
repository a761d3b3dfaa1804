//! Writes a response in the client's protocol, for a prompt or for a provider that speaks another protocol.

use cuecard_core::conversation::{Block, BlockKind, Blocks, Extra, Message, Protocol, Response};
use cuecard_core::{ChatMessage, Role, Stop, Usage};
use cuecard_wire::history::from_chat_message;
use cuecard_wire::{Frame, ResponseHead, StreamEncoder, encode_response, stream_encoder};
use http::StatusCode;
use serde_json::Value;

use crate::body::Body;
use crate::client::{Finished, ResponseSink};
use crate::json::Fields;
use crate::report::REPORT_FIELD;
use crate::translate::{FlattenedTools, carrier};

// The indices that tell the blocks of a stream apart.
const REASONING_INDEX: usize = 0;
const TEXT_INDEX: usize = 1;
const FIRST_FINAL_INDEX: usize = 2;

/// How a client wants its response.
#[derive(Clone)]
pub(crate) struct ResponseFormat {
    pub(crate) protocol: Protocol,
    /// The client's name for the model.
    pub(crate) model: String,
    pub(crate) is_streamed: bool,
    pub(crate) include_usage: bool,
}

impl ResponseFormat {
    /// Reads the format from the `body` of a request for `model`.
    pub(crate) fn of(protocol: Protocol, model: String, body: &Body<'_>) -> Self {
        let stream_options = Fields::of(body.get("stream_options").unwrap_or_default());
        Self {
            protocol,
            model,
            is_streamed: body.get("stream") == Some("true"),
            include_usage: stream_options.get("include_usage") == Some("true"),
        }
    }
}

/// The end of a response.
pub(crate) struct Ending {
    /// The whole message. Its text is used only if the response is not streamed.
    pub(crate) message: ChatMessage,
    pub(crate) stop: Stop,
    pub(crate) usage: Usage,
    /// The value of the [`REPORT_FIELD`].
    pub(crate) report: Value,
}

/// Writes one response. Text and reasoning are streamed as they arrive, and tool calls are sent whole at the end.
pub(crate) struct ResponseWriter<'a> {
    protocol: Protocol,
    head: ResponseHead,
    sink: &'a dyn ResponseSink,
    /// The encoder, if the response is streamed.
    stream: Option<Box<dyn StreamEncoder>>,
    /// The reasoning of a response that is not streamed.
    reasoning: String,
}

impl<'a> ResponseWriter<'a> {
    pub(crate) fn new(format: &ResponseFormat, call_id: &str, sink: &'a dyn ResponseSink) -> Self {
        let head = ResponseHead {
            id: call_id.to_owned(),
            model: format.model.clone(),
            created: jiff::Timestamp::now().as_second(),
            include_usage: format.include_usage,
        };
        let stream = format.is_streamed.then(|| stream_encoder(format.protocol, head.clone()));
        Self { protocol: format.protocol, head, sink, stream, reasoning: String::new() }
    }

    /// Adds the next part of the reasoning.
    pub(crate) fn write_reasoning(&mut self, text: &str) {
        if self.stream.is_none() {
            self.reasoning += text;
        } else if !text.is_empty() {
            self.send(REASONING_INDEX, &BlockKind::Reasoning(text.to_owned()).into());
        }
    }

    /// Sends the next part of the text, if the response is streamed.
    pub(crate) fn write_text(&mut self, text: &str) {
        if !text.is_empty() {
            self.send(TEXT_INDEX, &Block::text(text));
        }
    }

    fn send(&mut self, index: usize, fragment: &Block) {
        let Some(stream) = &mut self.stream else { return };
        let mut frames = Vec::new();
        stream.encode_delta(index, fragment, &mut frames);
        self.send_frames(frames);
    }

    fn send_frames(&self, frames: Vec<Frame>) {
        for frame in frames {
            self.sink.send(frame);
        }
    }

    /// Ends the response.
    pub(crate) fn finish(mut self, ending: Ending, tools: &FlattenedTools) -> Finished {
        let Ending { message, stop, usage, report } = ending;
        let provider_data = message.provider_data.clone();
        let Message { blocks, extra: message_extra, .. } = from_chat_message(message);
        let (mut final_blocks, texts): (Blocks, Blocks) =
            blocks.into_iter().partition(|block| block.as_tool_use().is_some());
        for call in &mut final_blocks {
            tools.restore_call(call);
        }
        // Providers need their reasoning back only while a tool loop continues.
        if self.protocol != Protocol::Chat
            && !final_blocks.is_empty()
            && let Some(data) = &provider_data
        {
            final_blocks.insert(0, carrier::block(self.protocol, data));
        }
        for (index, block) in final_blocks.iter().enumerate() {
            self.send(FIRST_FINAL_INDEX + index, block);
        }

        let mut message =
            Message { extra: message_extra, ..Message::new(Role::Assistant, Blocks::new()) };
        if !self.reasoning.is_empty() {
            message.blocks.push(BlockKind::Reasoning(std::mem::take(&mut self.reasoning)).into());
        }
        message.blocks.extend(
            texts.into_iter().filter(|block| block.as_text() != Some("")).chain(final_blocks),
        );
        let mut extra = Extra::from(Protocol::Chat);
        extra.insert(REPORT_FIELD, report);
        let response =
            Response { message, stop: Some(stop), reason: None, usage: Some(usage), extra };
        let Some(stream) = &mut self.stream else {
            return Finished::Body(
                StatusCode::OK,
                encode_response(self.protocol, &self.head, &response).to_text(),
            );
        };
        let mut frames = Vec::new();
        stream.finish(&response, &mut frames);
        self.send_frames(frames);
        Finished::Stream
    }
}
