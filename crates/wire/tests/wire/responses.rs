use cuecard_core::Stop;
use cuecard_core::conversation::{BlockKind, Protocol, Response};
use cuecard_wire::{
    Event, ResponseBuilder, ResponseHead, encode_response, reencode, response_decoder,
    stream_encoder,
};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::mutate::{any_mutations, mutated, unknown_fields};
use crate::{fixture, seeded};

/// Returns the data of each event in a fixture's stream. A string, such as `[DONE]`, is not JSON.
fn frames(stream: &Value) -> Vec<String> {
    let data = |frame: &Value| frame.as_str().map_or_else(|| frame.to_string(), str::to_owned);
    stream.as_array().unwrap().iter().map(data).collect()
}

fn decode_stream(protocol: Protocol, frames: &[String]) -> Vec<Vec<Event>> {
    let mut decoder = response_decoder(protocol);
    let decode = |frame: &String| {
        let mut events = Vec::new();
        decoder.decode_frame(frame, &mut events).unwrap();
        events
    };
    frames.iter().map(decode).collect()
}

fn decode_body(protocol: Protocol, body: &str) -> Vec<Event> {
    let mut events = Vec::new();
    response_decoder(protocol).decode_body(body, &mut events).unwrap();
    events
}

fn build(events: Vec<Event>) -> Response {
    let mut builder = ResponseBuilder::default();
    for event in events {
        builder.push(event);
    }
    builder.finish()
}

/// Returns what every protocol can express about a response.
fn summary(response: &Response) -> Value {
    let message = &response.message;
    let reasoning = message.blocks.iter().filter_map(|block| match &block.kind {
        BlockKind::Reasoning(text) => Some(text.as_str()),
        _ => None,
    });
    let calls =
        message.tool_calls().map(|call| json!([call.id, call.name, parsed(&call.arguments)]));
    let usage = response.usage.unwrap();
    json!({
        "reasoning": reasoning.collect::<String>(),
        "text": message.texts().collect::<String>(),
        "calls": Vec::from_iter(calls),
        "stop": response.stop,
        "usage": [usage.prompt_tokens, usage.cached_tokens, usage.completion_tokens],
    })
}

fn expected_summary() -> Value {
    json!({
        "reasoning": "Read both.",
        "text": "Let me \"look\" 一下.",
        "calls": [["call_1", "read", {"path": "a.py"}], ["call_2", "read", {"path": "b.py"}]],
        "stop": Stop::ToolCalls,
        "usage": [100, 60, 20],
    })
}

fn parsed(data: &str) -> Value {
    serde_json::from_str(data).unwrap_or_else(|_| data.into())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_stream_with_unknown_fields_encodes_to_equal_json(protocol in select(&Protocol::ALL), fields in unknown_fields()) {
        let stream = mutated(json!({"stream": fixture(protocol, "stream")}), &fields);
        let frames = frames(&stream["stream"]);
        for (frame, events) in frames.iter().zip(decode_stream(protocol, &frames)) {
            prop_assert_eq!(parsed(&reencode(frame, &events)), parsed(frame));
        }
    }

    #[test]
    fn any_stream_is_rejected_or_encodes_to_equal_json(protocol in select(&Protocol::ALL), mutations in any_mutations()) {
        let mut decoder = response_decoder(protocol);
        let stream = fixture(protocol, "stream");
        let numbered = Value::from_iter(stream.as_array().unwrap().iter().enumerate().map(|(index, frame)| (index.to_string(), frame.clone())));
        for frame in mutated(numbered, &mutations).as_object().unwrap().values() {
            let data = frame.to_string();
            let mut events = Vec::new();
            if decoder.decode_frame(&data, &mut events).is_ok() {
                prop_assert_eq!(&parsed(&reencode(&data, &events)), frame);
            }
        }
    }

    #[test]
    fn any_body_is_rejected_or_encodes_to_equal_json(protocol in select(&Protocol::ALL), mutations in any_mutations()) {
        let body = mutated(fixture(protocol, "response"), &mutations);
        let text = format!("{body:#}");
        let mut events = Vec::new();
        if response_decoder(protocol).decode_body(&text, &mut events).is_ok() {
            prop_assert_eq!(parsed(&reencode(&text, &events)), body);
        }
    }
}

#[test]
fn every_body_and_stream_decodes_to_the_same_response() {
    for protocol in Protocol::ALL {
        let whole = build(decode_body(protocol, &fixture(protocol, "response").to_string()));
        let streamed =
            build(decode_stream(protocol, &frames(&fixture(protocol, "stream"))).concat());
        assert_eq!(summary(&whole), expected_summary(), "{protocol:?}");
        assert_eq!(summary(&streamed), expected_summary(), "{protocol:?}");
    }
}

#[test]
fn a_response_can_be_translated_to_every_protocol() {
    let head = ResponseHead { id: "r1".into(), model: "m".into(), created: 1, include_usage: true };
    for source in Protocol::ALL {
        let events = decode_stream(source, &frames(&fixture(source, "stream"))).concat();
        let response = build(events.clone());
        for target in Protocol::ALL {
            let body = encode_response(target, &head, &response).to_text();
            assert_eq!(
                summary(&build(decode_body(target, &body))),
                expected_summary(),
                "{source:?} to {target:?}"
            );

            let mut encoder = stream_encoder(target, head.clone());
            let mut encoded = Vec::new();
            for event in &events {
                if let Event::Delta(delta) = event {
                    encoder.encode_delta(delta.index, &delta.fragment, &mut encoded);
                }
            }
            encoder.finish(&response, &mut encoded);
            let data = Vec::from_iter(encoded.into_iter().map(|frame| frame.data));
            let streamed = build(decode_stream(target, &data).concat());
            assert_eq!(summary(&streamed), expected_summary(), "{source:?} to {target:?}");
        }
    }
}

#[test]
fn a_change_to_a_delta_is_encoded_and_nothing_else_changes() {
    for protocol in Protocol::ALL {
        let body = fixture(protocol, "response").to_string();
        let mut events = decode_body(protocol, &body);
        for event in &mut events {
            if let Event::Delta(delta) = event
                && let Some(text) = delta.text_mut()
            {
                *text = text.replace("look", "see\n").replace("a.py", "c.py");
            }
        }
        assert_eq!(
            reencode(&body, &events),
            body.replace("look", "see\\n").replace("a.py", "c.py")
        );
    }
}
