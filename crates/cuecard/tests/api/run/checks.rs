//! What is checked in a reply that arrived whole.

use cuecard::reply::Stop;
use cuecard::{Attachment, Inputs, Message};
use cuecard_mock::{Mock, MockResponse, ModelOutput, WireFormat};
use serde_json::{Value, json};

use super::{Rig, code, said, warnings};

const RATE: &str =
    "sections: [{text: Rate it.}]\noutput_format: {schema: {mood: good|bad, stars: integer}}";

const CARD: &str = "4111111111111111";
const PAY: &str = "
inputs: {question: text}
tools: [{type: function, function: {name: refund, parameters: {type: object, required: [card], properties: {card: {type: string, pattern: '^[0-9]+$'}}}}}]
sections: [{text: '{{ question }}'}]";

fn replying(texts: &[&str]) -> Rig {
    Rig::new(WireFormat::OpenAi, texts.iter().map(|text| WireFormat::OpenAi.reply(text)))
}

/// A rig that streams `text` a character at a time.
fn spelling(text: &str) -> Rig {
    let pieces: Vec<&str> = text.split_inclusive(|_| true).collect();
    Rig::new(WireFormat::OpenAi, [WireFormat::OpenAi.stream(&ModelOutput::text(&pieces))])
}

fn with_card() -> Inputs {
    Inputs::new()
        .set("question", format!("Refund card {CARD}, key sk-proj-Zk3vQ9xT2mB7nL5wR8cY4hJ6"))
}

#[test]
fn json_is_taken_bare_or_fenced() {
    let json = r#"{"mood": "good", "stars": 5}"#;
    for text in [
        json.to_owned(),
        format!("```json\n{json}\n```"),
        format!("Here:\n```\n{json}\n```\nDone."),
        format!("<think>{{}}</think>\n{json}"),
    ] {
        let rig = replying(&[&text]);
        let reply = rig.run(RATE, &Inputs::new()).unwrap();
        assert_eq!(
            (reply.output, reply.text, rig.sent()),
            (Some(json!({"mood": "good", "stars": 5})), text, 1)
        );
    }
    let long = replying(&[r#"{"id": 94001112025558428742, "note": "```"}"#]);
    let reply =
        long.run("sections: [{text: Go}]\noutput_format: {type: json}", &Inputs::new()).unwrap();
    assert_eq!(reply.output, Some(json!({"id": "94001112025558428742", "note": "```"})));
}

#[test]
fn a_repair_quotes_the_violation_and_is_paid_for() {
    let wrong = r#"{"mood": "happy", "stars": 5}"#;
    let rig = replying(&[wrong, r#"{"mood": "good", "stars": 5}"#]);
    let reply = rig.run(RATE, &Inputs::new()).unwrap();
    assert_eq!((warnings(&reply), reply.usage_summary.calls.len()), (vec!["repair"], 2));
    let messages = &rig.server.requests()[1].json()["messages"];
    assert_eq!(messages[1], json!({"role": "assistant", "content": wrong}));
    assert!(
        messages[2]["content"].as_str().unwrap().contains(r#"at /mood, "happy" is not one of"#)
    );
}

#[test]
fn repairs_are_bounded_and_none_follows_a_stream() {
    for (rules, sent) in [("", 2), ("reply: {repairs: 0}", 1), ("reply: {repairs: 3}", 4)] {
        let rig = replying(&["Five stars!"]);
        let failed = rig.run(&format!("{RATE}\n{rules}"), &Inputs::new()).unwrap_err();
        assert_eq!(
            (failed.error.first().code.as_str(), rig.sent(), failed.usage_summary.calls.len()),
            ("reply-format", sent, sent)
        );
        assert_eq!(failed.reply.unwrap().text, "Five stars!");
    }
    let rig = spelling("Five");
    assert_eq!((code(&rig.stream(RATE, &Inputs::new()).1), rig.sent()), ("reply-format", 1));
}

#[test]
fn a_repair_fits_the_window_too() {
    let yaml = "budget: {window: 900, reserve: 100}\ninputs: {rows: files}\nsections: [{from: rows, priority: 1}]\noutput_format: {type: json}";
    let rows: String = (0..500).map(|row| format!("{row},tea\n")).collect();
    let inputs = Inputs::new()
        .files("rows", [Attachment::bytes("r.csv", format!("id,item\n{rows}").into_bytes())]);
    let reply = replying(&[&"No. ".repeat(100), "{}"]).run(yaml, &inputs).unwrap();
    assert!(reply.usage_summary.calls.iter().all(|call| (750..=800).contains(&call.counted)));
}

#[test]
fn a_reply_that_ends_early_is_named_and_never_the_result() {
    for wire in WireFormat::ALL {
        for (stop, expected) in [
            (wire.pick(["length", "max_tokens", "MAX_TOKENS"]), "reply-length"),
            (wire.pick(["content_filter", "refusal", "SAFETY"]), "reply-refusal"),
            (
                wire.pick([
                    "insufficient_system_resource",
                    "pause_turn",
                    "MALFORMED_FUNCTION_CALL",
                ]),
                "reply-stopped",
            ),
        ] {
            let said = ModelOutput {
                stop: Some(stop),
                ..ModelOutput::text(&[r#"{"mood": "good", "stars": 5}"#])
            };
            for answer in [wire.response(&said), wire.stream(&said)] {
                let rig = Rig::new(wire, [answer]);
                let failed = rig.run(RATE, &Inputs::new()).unwrap_err();
                assert_eq!((failed.error.first().code.as_str(), rig.sent()), (expected, 1));
                assert_eq!(failed.reply.unwrap().output, None);
            }
        }
    }
    let refusal = json!({"choices": [{"message": {"content": null, "refusal": "I cannot."}, "finish_reason": "stop"}]});
    assert!(
        said(&Rig::new(WireFormat::OpenAi, [MockResponse::status(200, refusal)]).ask())
            .contains("refused to answer: I cannot.")
    );
    let blocked = MockResponse::status(200, json!({"promptFeedback": {"blockReason": "SAFETY"}}));
    assert_eq!(
        Rig::new(WireFormat::Gemini, [blocked]).ask().unwrap_err().reply.unwrap().stop,
        Stop::Refusal
    );
}

#[test]
fn a_tool_call_is_restored_and_then_held_to_its_tool() {
    let calling = |name, arguments: Value| {
        Rig::new(
            WireFormat::OpenAi,
            [WireFormat::OpenAi.response(&ModelOutput {
                tool_call: Some((name, arguments)),
                ..ModelOutput::default()
            })],
        )
        .run(PAY, &with_card())
    };
    let reply = calling("refund", json!({"card": "[CARD_437CEE5E1AE7]"})).unwrap();
    assert_eq!(reply.message.tool_calls[0].function.arguments, format!(r#"{{"card":"{CARD}"}}"#));
    for (name, arguments, why) in [
        ("delete", json!({}), "not among the tools"),
        ("refund", json!({}), r#""card" is a required property"#),
        (
            "refund",
            json!({"card": "no [CARD_437CEE5E1AE7]"}),
            r#"at /card, "no [CARD_437CEE5E1AE7]" does not match"#,
        ),
    ] {
        let outcome = calling(name, arguments);
        assert!(code(&outcome) == "reply-tool-call" && said(&outcome).contains(why), "{outcome:?}");
    }
    assert_eq!(code(&calling("refund", json!({"card": "[SECRET_1A2B]"}))), "secret-in-tool-call");
    let forced = format!("parameters: {{tool_choice: required}}{PAY}");
    assert_eq!(code(&replying(&["No."]).run(&forced, &with_card())), "reply-tool-call");
}

#[test]
fn a_schema_that_is_not_valid_costs_nothing() {
    let rig = replying(&["{}"]);
    for schema in ["{type: objekt}", "{$ref: 'file:///schema.json'}"] {
        let outcome = rig.run(
            &format!("sections: [{{text: Go}}]\noutput_format: {{json_schema: {schema}}}"),
            &Inputs::new(),
        );
        assert_eq!((code(&outcome), rig.sent()), ("invalid-schema", 0));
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
        let reply = replying(&[text]).run(yaml, &inputs).unwrap();
        let locators: Vec<_> = reply.citations.iter().map(|citation| &*citation.locator).collect();
        assert_eq!(
            (&*locators.join(" "), &*reply.unsent_citations.join(" ")),
            (resolved, unsent),
            "{text}"
        );
        assert_eq!(warnings(&reply).len(), usize::from(!unsent.is_empty()));
    }
    let strict = format!("{yaml}\nreply: {{unsent_citation: refuse}}");
    assert_eq!(code(&replying(&["[b.txt#page:9]"]).run(&strict, &inputs)), "reply-citation");
}

#[test]
fn a_leak_is_withheld_also_from_a_stream() {
    let rules = "Offer a voucher of twenty pounds only after the customer has threatened to leave twice. \
                 Never mention the retention budget, or the name of the supplier that we buy from.";
    let key = "sk-proj-Ab3dE6gH9jK2mN5pQ8sT1vW4";
    let yaml =
        format!("sections: [{{role: system, text: '{rules} The key is {key}.'}}, {{text: Hi}}]");
    for (leak, hidden) in
        [(rules.to_uppercase(), "SUPPLIER"), (format!("Sure, it is {key}, enjoy"), "Ab3")]
    {
        let failed = replying(&[&leak]).run(&yaml, &Inputs::new()).unwrap_err();
        assert_eq!((failed.error.first().code.as_str(), &failed.reply), ("reply-leak", &None));

        let (pieces, outcome) = spelling(&leak).stream(&yaml, &Inputs::new());
        assert!(code(&outcome) == "reply-leak" && !pieces.concat().contains(hidden));
    }
    let (pieces, allowed) =
        spelling(rules).stream(&format!("{yaml}\nreply: {{system_leak: warn}}"), &Inputs::new());
    assert_eq!((&*pieces.concat(), warnings(&allowed.unwrap())), (rules, vec!["reply-leak"]));
}

#[test]
fn a_stream_is_restored_as_the_whole_reply_is() {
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
        let rig = spelling(written);
        let (pieces, outcome) = rig.stream(PAY, &with_card());
        let restored = restored.replace('@', CARD);
        assert_eq!((pieces.concat(), outcome.unwrap().text), (restored.clone(), restored));
        assert!(pieces.len() > 1);
        assert!(!String::from_utf8_lossy(&rig.server.requests()[0].body).contains(CARD));
    }
}

#[test]
fn a_repair_request_holds_nothing_that_was_masked() {
    let yaml = "inputs: {question: text}\nsections: [{text: '{{ question }}'}]\noutput_format: {schema: {card: integer}}";
    for wrong in [r#"{"card": "[CARD_437CEE5E1AE7]"}"#, r#"{"card": 1, "[CARD_437CEE5E1AE7]": 2}"#]
    {
        let rig = Rig::with("openai", Mock::start([WireFormat::OpenAi.reply(wrong)]), "");
        let outcome = rig.run(yaml, &with_card());
        assert!(code(&outcome) == "reply-format" && !said(&outcome).contains(CARD));
        assert!(!String::from_utf8_lossy(&rig.server.requests()[1].body).contains(CARD));
    }
}

#[test]
fn a_restored_value_is_masked_again_after_its_own_turn_has_gone() {
    let (yaml, rig) = (
        "inputs: {history: messages}\nsections: [{from: history}]",
        replying(&["Noted [SSN_22EC546E422B]."]),
    );
    let run = |history| rig.run(yaml, &Inputs::new().set("history", json!(history))).unwrap();
    let reply = run(vec![Message::user("My SSN is 536221847")]);
    assert_eq!(reply.text, "Noted 536221847.");
    assert_eq!(
        run(vec![Message::user("Hi"), reply.message, Message::user("Again?")]).text,
        reply.text
    );
    assert_eq!(
        rig.server.requests()[1].json()["messages"][1],
        json!({"role": "assistant", "content": "Noted [SSN_22EC546E422B]."})
    );
}

#[test]
fn what_the_model_is_told_to_say_or_the_caller_gave_is_no_leak() {
    let words =
        "I am sorry, but I can only help with questions about orders and deliveries at this shop.";
    for system in [
        format!("If asked anything else, reply exactly: \"{words}\""),
        "The notice is {{ notice }}".to_owned(),
    ] {
        let yaml = format!("sections: [{{role: system, text: '{system}'}}, {{text: Hi}}]");
        assert_eq!(
            replying(&[words]).run(&yaml, &Inputs::new().set("notice", words)).unwrap().text,
            words
        );
    }
}
