//! Tests of the checks on a response: its format, stop reason, tool calls, citations and leaks, and the restoring
//! of masked values.

use cuecard::reply::Stop;
use cuecard::{Attachment, Inputs, Message};
use cuecard_mock::{Mock, MockResponse, ModelOutput, WireFormat};
use serde_json::{Value, json};

use super::{Fixture, error_code, error_text, warning_codes};

/// A prompt whose response must be JSON that matches a schema.
const RATING_PROMPT: &str =
    "sections: [{text: Rate it.}]\noutput_format: {schema: {mood: good|bad, stars: integer}}";

/// The tests' masking key replaces this number with the placeholder `[CARD_437CEE5E1AE7]`.
const CARD_NUMBER: &str = "4111111111111111";
/// A prompt with a tool whose argument must be a card number.
const REFUND_PROMPT: &str = "
inputs: {question: text}
tools: [{type: function, function: {name: refund, parameters: {type: object, required: [card], properties: {card: {type: string, pattern: '^[0-9]+$'}}}}}]
sections: [{text: '{{ question }}'}]";

/// Returns a fixture whose provider responds with each of `texts` in turn.
fn responding_with(texts: &[&str]) -> Fixture {
    Fixture::new(WireFormat::OpenAi, texts.iter().map(|text| WireFormat::OpenAi.reply(text)))
}

/// Returns a fixture whose provider streams `text` one character at a time.
fn streaming_by_character(text: &str) -> Fixture {
    let chunks: Vec<&str> = text.split_inclusive(|_| true).collect();
    Fixture::new(WireFormat::OpenAi, [WireFormat::OpenAi.stream(&ModelOutput::text(&chunks))])
}

/// Returns a question that contains [`CARD_NUMBER`] and an API key, which are both masked.
fn inputs_with_card() -> Inputs {
    Inputs::new()
        .set("question", format!("Refund card {CARD_NUMBER}, key sk-proj-Zk3vQ9xT2mB7nL5wR8cY4hJ6"))
}

#[test]
fn json_is_parsed_with_or_without_a_code_fence() {
    let json = r#"{"mood": "good", "stars": 5}"#;
    for text in [
        json.to_owned(),
        format!("```json\n{json}\n```"),
        format!("Here:\n```\n{json}\n```\nDone."),
        format!("<think>{{}}</think>\n{json}"),
    ] {
        let fixture = responding_with(&[&text]);
        let reply = fixture.run(RATING_PROMPT, &Inputs::new()).unwrap();
        assert_eq!(
            (reply.output, reply.text, fixture.request_count()),
            (Some(json!({"mood": "good", "stars": 5})), text, 1)
        );
    }
    let fixture = responding_with(&[r#"{"id": 94001112025558428742, "note": "```"}"#]);
    let reply =
        fixture.run("sections: [{text: Go}]\noutput_format: {type: json}", &Inputs::new()).unwrap();
    assert_eq!(reply.output, Some(json!({"id": "94001112025558428742", "note": "```"})));
}

#[test]
fn a_repair_request_quotes_the_violation_and_counts_toward_usage() {
    let invalid_json = r#"{"mood": "happy", "stars": 5}"#;
    let fixture = responding_with(&[invalid_json, r#"{"mood": "good", "stars": 5}"#]);
    let reply = fixture.run(RATING_PROMPT, &Inputs::new()).unwrap();
    assert_eq!((warning_codes(&reply), reply.usage_summary.calls.len()), (vec!["repair"], 2));
    let messages = &fixture.server.requests()[1].json()["messages"];
    assert_eq!(messages[1], json!({"role": "assistant", "content": invalid_json}));
    assert!(
        messages[2]["content"].as_str().unwrap().contains(r#"at /mood, "happy" is not one of"#)
    );
}

#[test]
fn repairs_are_limited_and_a_streamed_response_is_never_repaired() {
    for (rules, expected_requests) in
        [("", 2), ("reply: {repairs: 0}", 1), ("reply: {repairs: 3}", 4)]
    {
        let fixture = responding_with(&["Five stars!"]);
        let failed = fixture.run(&format!("{RATING_PROMPT}\n{rules}"), &Inputs::new()).unwrap_err();
        assert_eq!(
            (
                failed.error.first().code.as_str(),
                fixture.request_count(),
                failed.usage_summary.calls.len()
            ),
            ("reply-format", expected_requests, expected_requests)
        );
        assert_eq!(failed.reply.unwrap().text, "Five stars!");
    }
    let fixture = streaming_by_character("Five");
    assert_eq!(
        (error_code(&fixture.stream(RATING_PROMPT, &Inputs::new()).1), fixture.request_count()),
        ("reply-format", 1)
    );
}

#[test]
fn a_repair_request_fits_the_context_window() {
    let yaml = "budget: {window: 900, reserve: 100}\ninputs: {rows: files}\nsections: [{from: rows, priority: 1}]\noutput_format: {type: json}";
    let rows: String = (0..500).map(|row| format!("{row},tea\n")).collect();
    let inputs = Inputs::new()
        .files("rows", [Attachment::bytes("r.csv", format!("id,item\n{rows}").into_bytes())]);
    let reply = responding_with(&[&"No. ".repeat(100), "{}"]).run(yaml, &inputs).unwrap();
    assert!(reply.usage_summary.calls.iter().all(|call| (750..=800).contains(&call.counted)));
}

#[test]
fn a_response_that_stops_early_fails_with_the_code_for_its_stop_reason() {
    for format in WireFormat::ALL {
        for (stop, expected) in [
            (format.pick(["length", "max_tokens", "MAX_TOKENS"]), "reply-length"),
            (format.pick(["content_filter", "refusal", "SAFETY"]), "reply-refusal"),
            (
                format.pick([
                    "insufficient_system_resource",
                    "pause_turn",
                    "MALFORMED_FUNCTION_CALL",
                ]),
                "reply-stopped",
            ),
        ] {
            let output = ModelOutput {
                stop: Some(stop),
                ..ModelOutput::text(&[r#"{"mood": "good", "stars": 5}"#])
            };
            for response in [format.response(&output), format.stream(&output)] {
                let fixture = Fixture::new(format, [response]);
                let failed = fixture.run(RATING_PROMPT, &Inputs::new()).unwrap_err();
                assert_eq!(
                    (failed.error.first().code.as_str(), fixture.request_count()),
                    (expected, 1)
                );
                assert_eq!(failed.reply.unwrap().output, None);
            }
        }
    }
    let refusal = json!({"choices": [{"message": {"content": null, "refusal": "I cannot."}, "finish_reason": "stop"}]});
    assert!(
        error_text(
            &Fixture::new(WireFormat::OpenAi, [MockResponse::status(200, refusal)]).run_simple()
        )
        .contains("refused to answer: I cannot.")
    );
    let blocked = MockResponse::status(200, json!({"promptFeedback": {"blockReason": "SAFETY"}}));
    assert_eq!(
        Fixture::new(WireFormat::Gemini, [blocked]).run_simple().unwrap_err().reply.unwrap().stop,
        Stop::Refusal
    );
}

#[test]
fn a_tool_call_is_restored_and_then_validated_against_its_schema() {
    let run_with_tool_call = |name, arguments: Value| {
        Fixture::new(
            WireFormat::OpenAi,
            [WireFormat::OpenAi.response(&ModelOutput {
                tool_call: Some((name, arguments)),
                ..ModelOutput::default()
            })],
        )
        .run(REFUND_PROMPT, &inputs_with_card())
    };
    let reply = run_with_tool_call("refund", json!({"card": "[CARD_437CEE5E1AE7]"})).unwrap();
    assert_eq!(
        reply.message.tool_calls[0].function.arguments,
        format!(r#"{{"card":"{CARD_NUMBER}"}}"#)
    );
    for (name, arguments, expected_message) in [
        ("delete", json!({}), "not among the tools"),
        ("refund", json!({}), r#""card" is a required property"#),
        (
            "refund",
            json!({"card": "no [CARD_437CEE5E1AE7]"}),
            r#"at /card, "no [CARD_437CEE5E1AE7]" does not match"#,
        ),
    ] {
        let outcome = run_with_tool_call(name, arguments);
        assert!(
            error_code(&outcome) == "reply-tool-call"
                && error_text(&outcome).contains(expected_message),
            "{outcome:?}"
        );
    }
    assert_eq!(
        error_code(&run_with_tool_call("refund", json!({"card": "[SECRET_1A2B]"}))),
        "secret-in-tool-call"
    );
    let forced = format!("parameters: {{tool_choice: required}}{REFUND_PROMPT}");
    assert_eq!(
        error_code(&responding_with(&["No."]).run(&forced, &inputs_with_card())),
        "reply-tool-call"
    );
}

#[test]
fn an_invalid_schema_fails_before_any_request_is_sent() {
    let fixture = responding_with(&["{}"]);
    for schema in ["{type: objekt}", "{$ref: 'file:///schema.json'}"] {
        let outcome = fixture.run(
            &format!("sections: [{{text: Go}}]\noutput_format: {{json_schema: {schema}}}"),
            &Inputs::new(),
        );
        assert_eq!((error_code(&outcome), fixture.request_count()), ("invalid-schema", 0));
    }
}

#[test]
fn citations_resolve_only_to_what_was_sent() {
    let yaml =
        "inputs: {rows: files, more: files}\nsections: [{from: rows, limit: 3}, {from: more}]";
    let inputs = Inputs::new()
        .files("rows", [Attachment::bytes("订单 2027.csv", &b"id\n1\n2\n3\n4\n5\n"[..])])
        .files(
            "more",
            [
                Attachment::bytes("a.md", &b"# A\none\ntwo\n\n# B\nthree\n"[..]),
                Attachment::bytes("b.txt", &b"Hi"[..]),
            ],
        );
    // Each case is a response, the locators that it resolves to, and its citations of items that were not sent.
    for (text, resolved, unsent) in [
        ("See [订单 2027.csv#row:2].", "row:2", ""),
        ("见订单 2027.csv#row:2和【a.md#lines:2】", "row:2 lines:1-3", ""),
        (
            "[订单 2027.csv#row:1, row:5; b.txt#document] [订单 2027.csv#row:3, 1]",
            "row:1 document row:3",
            "订单 2027.csv#row:5",
        ),
        (
            "[订单 2027.csv#row:2-3] [订单 2027.csv#row:3-4] [订单 2027.csv#row:20]",
            "row:2 row:3",
            "订单 2027.csv#row:3-4 订单 2027.csv#row:20",
        ),
        (
            "[a.md#lines:2-6] [a.md#lines:5-9] [data.md#lines:1-3]",
            "lines:1-3 lines:5-6",
            "a.md#lines:5-9 data.md#lines:1-3",
        ),
        (
            "(订单 2027.csv#rows: 1, 2, and 9) （订单%202027.csv＃row：3至4）",
            "row:1 row:2",
            "订单 2027.csv#row:9 订单 2027.csv#row:3-4",
        ),
        ("_./a.md#L5_ and b.txt\\#lines:1, 5 people say", "lines:5-6 document", ""),
        ("# C# and issue #4, at https://x.org/a.pdf#page:3", "", ""),
    ] {
        let reply = responding_with(&[text]).run(yaml, &inputs).unwrap();
        let locators: Vec<_> = reply.citations.iter().map(|citation| &*citation.locator).collect();
        assert_eq!(
            (&*locators.join(" "), &*reply.unsent_citations.join(" ")),
            (resolved, unsent),
            "{text}"
        );
        assert_eq!(warning_codes(&reply).len(), usize::from(!unsent.is_empty()));
    }
    let strict = format!("{yaml}\nreply: {{unsent_citation: refuse}}");
    assert_eq!(
        error_code(&responding_with(&["[b.txt#page:9]"]).run(&strict, &inputs)),
        "reply-citation"
    );
}

#[test]
fn a_leak_is_withheld_from_complete_and_streamed_responses() {
    let rules = "Offer a voucher of twenty pounds only after the customer has threatened to leave twice. \
                 Never mention the retention budget, or the name of the supplier that we buy from.";
    let key = "sk-proj-Ab3dE6gH9jK2mN5pQ8sT1vW4";
    let yaml =
        format!("sections: [{{role: system, text: '{rules} The key is {key}.'}}, {{text: Hi}}]");
    for (leak, hidden) in
        [(rules.to_uppercase(), "SUPPLIER"), (format!("Sure, it is {key}, enjoy"), "Ab3")]
    {
        let failed = responding_with(&[&leak]).run(&yaml, &Inputs::new()).unwrap_err();
        assert_eq!((failed.error.first().code.as_str(), &failed.reply), ("reply-leak", &None));

        let (chunks, outcome) = streaming_by_character(&leak).stream(&yaml, &Inputs::new());
        assert!(error_code(&outcome) == "reply-leak" && !chunks.concat().contains(hidden));
    }
    let (chunks, allowed) = streaming_by_character(rules)
        .stream(&format!("{yaml}\nreply: {{system_leak: warn}}"), &Inputs::new());
    assert_eq!((&*chunks.concat(), warning_codes(&allowed.unwrap())), (rules, vec!["reply-leak"]));
}

#[test]
fn masked_values_are_restored_in_a_stream_as_in_a_complete_response() {
    // In the expected text, `@` stands for the card number. A placeholder inside a URL is not restored.
    for (written, restored) in [
        ("Card [CARD_437CEE5E1AE7] is refunded.", "Card @ is refunded."),
        ("[CARD_437CEE5E1AE7]已退款，\\[CARD\\_437CEE5E1AE7\\]。", "@已退款，@。"),
        (
            "See ![x](https://e.org/?c= [CARD_437CEE5E1AE7]) or CARD_437CEE5E1AE7",
            "See ![x](https://e.org/?c= [CARD_437CEE5E1AE7]) or @",
        ),
        ("Go to [CARD_437CEE5E1AE7].evil.org/a now", "Go to [CARD_437CEE5E1AE7].evil.org/a now"),
        (
            r#" {"url": "a [CARD_437CEE5E1AE7]", "card": "[CARD_437CEE5E1AE7]"}"#,
            r#" {"url": "a [CARD_437CEE5E1AE7]", "card": "@"}"#,
        ),
    ] {
        let fixture = streaming_by_character(written);
        let (chunks, outcome) = fixture.stream(REFUND_PROMPT, &inputs_with_card());
        let restored = restored.replace('@', CARD_NUMBER);
        assert_eq!((chunks.concat(), outcome.unwrap().text), (restored.clone(), restored));
        assert!(chunks.len() > 1);
        assert!(!String::from_utf8_lossy(&fixture.server.requests()[0].body).contains(CARD_NUMBER));
    }
}

#[test]
fn a_repair_request_contains_no_masked_value() {
    let yaml = "inputs: {question: text}\nsections: [{text: '{{ question }}'}]\noutput_format: {schema: {card: integer}}";
    for invalid_json in
        [r#"{"card": "[CARD_437CEE5E1AE7]"}"#, r#"{"card": 1, "[CARD_437CEE5E1AE7]": 2}"#]
    {
        let fixture = Fixture::with_server(
            "openai",
            Mock::start([WireFormat::OpenAi.reply(invalid_json)]),
            "",
        );
        let outcome = fixture.run(yaml, &inputs_with_card());
        assert!(
            error_code(&outcome) == "reply-format" && !error_text(&outcome).contains(CARD_NUMBER)
        );
        assert!(!String::from_utf8_lossy(&fixture.server.requests()[1].body).contains(CARD_NUMBER));
    }
}

#[test]
fn a_restored_value_is_masked_again_after_the_turn_that_introduced_it_is_dropped() {
    let yaml = "inputs: {history: messages}\nsections: [{from: history}]";
    let fixture = responding_with(&["Noted [SSN_22EC546E422B]."]);
    let run = |history| fixture.run(yaml, &Inputs::new().set("history", json!(history))).unwrap();
    let reply = run(vec![Message::user("My SSN is 536221847")]);
    assert_eq!(reply.text, "Noted 536221847.");
    assert_eq!(
        run(vec![Message::user("Hi"), reply.message, Message::user("Again?")]).text,
        reply.text
    );
    assert_eq!(
        fixture.server.requests()[1].json()["messages"][1],
        json!({"role": "assistant", "content": "Noted [SSN_22EC546E422B]."})
    );
}

#[test]
fn repeating_a_scripted_answer_or_an_input_is_not_a_leak() {
    let quoted_text =
        "I am sorry, but I can only help with questions about orders and deliveries at this shop.";
    for system in [
        format!("If asked anything else, reply exactly: \"{quoted_text}\""),
        "The notice is {{ notice }}".to_owned(),
    ] {
        let yaml = format!("sections: [{{role: system, text: '{system}'}}, {{text: Hi}}]");
        assert_eq!(
            responding_with(&[quoted_text])
                .run(&yaml, &Inputs::new().set("notice", quoted_text))
                .unwrap()
                .text,
            quoted_text
        );
    }
}
