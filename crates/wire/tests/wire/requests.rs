use cuecard_core::Role;
use cuecard_core::conversation::{Protocol, Request};
use cuecard_wire::{decode_request, encode_request};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::mutate::{any_mutations, mutated, unknown_fields};
use crate::{fixture, seeded};

fn encoded(protocol: Protocol, request: &Request) -> (Value, Vec<String>) {
    let encoded = encode_request(protocol, request, None);
    (json!(encoded.body), encoded.losses)
}

/// Lists what every protocol can express: the texts with their roles, the calls and the tools.
fn outline(request: &Request) -> Vec<String> {
    let mut lines = Vec::new();
    for message in &request.messages {
        lines.extend(message.texts().map(|text| format!("{}: {text}", message.role)));
        lines.extend(message.images().map(|image| format!("image: {}", image.url)));
        for call in message.tool_calls() {
            let arguments: Value = serde_json::from_str(&call.arguments).unwrap();
            lines.push(format!("call {}: {}({arguments})", call.id, call.name));
        }
        lines.extend(message.tool_result().map(|result| format!("result of {}", result.call_id)));
    }
    lines.extend(
        request
            .functions()
            .map(|tool| format!("tool {}: {}", tool.name(), tool.parameters().unwrap())),
    );
    lines
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_request_with_unknown_fields_encodes_to_equal_json(protocol in select(&Protocol::ALL), fields in unknown_fields()) {
        for name in ["request", "unusual_request"] {
            let body = mutated(fixture(protocol, name), &fields);
            let request = decode_request(protocol, &body).unwrap();
            prop_assert_eq!(encoded(protocol, &request), (body, Vec::new()));
        }
    }

    #[test]
    fn any_request_is_rejected_or_encodes_to_equal_json(protocol in select(&Protocol::ALL), mutations in any_mutations()) {
        for name in ["request", "unusual_request"] {
            let body = mutated(fixture(protocol, name), &mutations);
            if let Ok(request) = decode_request(protocol, &body) {
                prop_assert_eq!(encoded(protocol, &request).0, body);
                for target in Protocol::ALL {
                    prop_assert!(decode_request(target, &encoded(target, &request).0).is_ok());
                }
            }
        }
    }
}

#[test]
fn every_protocol_decodes_to_the_same_conversation() {
    let expected = [
        "system: You fix bugs.",
        "user: Why does it fail?",
        "image: data:image/png;base64,AAAA",
        "assistant: I will look.",
        r#"call call_1: read({"path":"a.py"})"#,
        r#"call call_2: read({"path":"b.py"})"#,
        "tool: x = 1",
        "result of call_1",
        "tool: y = 2",
        "result of call_2",
        "user: 继续",
        r#"tool read: {"type":"object","properties":{"path":{"type":"string"}}}"#,
    ];
    for source in Protocol::ALL {
        let request = decode_request(source, &fixture(source, "request")).unwrap();
        assert_eq!(outline(&request), expected, "{source:?}");
        for target in Protocol::ALL {
            let translated = decode_request(target, &encoded(target, &request).0).unwrap();
            assert_eq!(outline(&translated), expected, "{source:?} to {target:?}");
            let parameters = encoded(Protocol::Chat, &translated).0;
            assert_eq!(parameters["max_tokens"], 500, "{source:?} to {target:?}");
            assert_eq!(parameters["tool_choice"], "required", "{source:?} to {target:?}");
        }
    }
}

#[test]
fn a_change_to_the_conversation_is_encoded() {
    for protocol in Protocol::ALL {
        let body = fixture(protocol, "request");
        let mut request = decode_request(protocol, &body).unwrap();
        let result =
            request.messages.iter_mut().find(|message| message.role == Role::Tool).unwrap();
        *result.texts_mut().next().unwrap() = "[masked]".to_owned();
        let expected: Value =
            serde_json::from_str(&body.to_string().replace("x = 1", "[masked]")).unwrap();
        assert_eq!(encoded(protocol, &request).0, expected);
    }
}

#[test]
fn what_another_protocol_cannot_express_is_left_out_and_listed() {
    let request =
        decode_request(Protocol::Anthropic, &fixture(Protocol::Anthropic, "unusual_request"))
            .unwrap();
    let (body, losses) = encoded(Protocol::Chat, &request);
    let expected = [
        "`citations`",
        "`is_error`",
        "`thinking`",
        "a tool of the type `web_search_20250305`",
        "an image in this position",
        "another provider's reasoning",
        "content of the type `redacted_thinking`",
        "content of the type `server_tool_use`",
    ];
    assert_eq!(losses, expected);
    for private in ["c2lnbmVk", "cache_control", "web_search", "citations"] {
        assert!(!body.to_string().contains(private), "{private} in {body}");
    }
}

#[test]
fn an_error_names_the_message() {
    let body = json!({"messages": [{"role": "user", "content": "Hi"}, {"role": "robot"}]});
    let error = decode_request(Protocol::Chat, &body).unwrap_err();
    assert_eq!(error.to_string(), "in `messages[1]`: `robot` is not a role");
}
