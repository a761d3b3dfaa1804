//! Tests of successful responses in each wire format: requests, streaming, usage, and reasoning that is sent back.

use cuecard::models::Provider;
use cuecard::reply::{Stop, Usage};
use cuecard::{Inputs, Message, block_on};
use cuecard_mock::{Mock, MockResponse, ModelOutput, WireFormat};
use serde_json::{Value, json};

use super::{Fixture, SIMPLE_PROMPT, warning_codes};
use crate::prompt;

const AGENT_PROMPT: &str = "
inputs: {history: messages}
tools: [{type: function, function: {name: track, parameters: {type: object}}}]
sections: [{from: history}]";

/// Returns a history that consists of a question followed by `turns`.
fn history(turns: impl IntoIterator<Item = Message>) -> Inputs {
    Inputs::new()
        .messages("history", [Message::user("Where is it?")].into_iter().chain(turns).collect())
}

#[test]
fn the_compiled_request_is_sent_unchanged_with_the_api_key_in_its_header() {
    for format in WireFormat::ALL {
        let mut fixture = Fixture::new(format, [format.reply("Jupiter.")]);
        let mut settings = fixture.engine.settings().clone();
        let api = Some(settings.models.get("mock/m").unwrap().api);
        let base_url = Some(fixture.server.url());
        settings.set_provider(
            "mock",
            Provider { api, base_url, api_key: Some("k-1".into()), ..Provider::default() },
        );
        fixture.engine = cuecard::Engine::new(settings);

        assert_eq!(fixture.run_simple().unwrap().text, "Jupiter.");
        let compiled = fixture
            .engine
            .compile(&prompt(SIMPLE_PROMPT), &Inputs::new(), &fixture.options)
            .unwrap();
        let request = &fixture.server.requests()[0];
        assert_eq!(request.body, serde_json::to_vec(&compiled.request).unwrap());
        assert_eq!(
            request.target,
            format.pick(["/chat/completions", "/v1/messages", "/v1beta/models/m:generateContent"])
        );
        let (header, key) = format.pick([
            ("authorization", "Bearer k-1"),
            ("x-api-key", "k-1"),
            ("x-goog-api-key", "k-1"),
        ]);
        assert_eq!(request.headers[header], key);
    }
}

#[test]
fn a_stream_that_arrives_byte_by_byte_gives_the_same_response() {
    let output = ModelOutput {
        tool_call: Some(("track", json!({"city": "北京", "id": 17}))),
        prompt_tokens: 30,
        ..ModelOutput::text(&["木星", "最大 🪐", "."])
    };
    for format in WireFormat::ALL {
        let fixture =
            Fixture::new(format, [format.response(&output), format.stream(&output).byte_by_byte()]);
        let unstreamed = fixture.run(AGENT_PROMPT, &history([])).unwrap();
        let (chunks, streamed) = fixture.stream(AGENT_PROMPT, &history([]));
        assert_eq!(chunks, output.chunks);
        assert_eq!(streamed.unwrap(), unstreamed);
        assert_eq!((unstreamed.stop, &*unstreamed.text), (Stop::ToolCalls, "木星最大 🪐."));
        assert_eq!(
            unstreamed.message.tool_calls[0].function.arguments,
            r#"{"city":"北京","id":17}"#
        );
        let request = &fixture.server.requests()[1];
        assert!(
            request.json()["stream"] == true
                || request.target.ends_with(":streamGenerateContent?alt=sse")
        );
    }
}

#[test]
fn a_server_that_ignores_stream_still_gives_its_text() {
    let fixture = Fixture::new(WireFormat::OpenAi, [WireFormat::OpenAi.reply("Jupiter.")]);
    assert_eq!(fixture.stream(SIMPLE_PROMPT, &Inputs::new()).0, ["Jupiter."]);
}

#[test]
fn usage_means_the_same_for_every_provider_and_is_priced() {
    let bodies = [
        json!({"choices": [{"message": {"content": "a"}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 600},
                "completion_tokens_details": {"reasoning_tokens": 20}}}),
        json!({"content": [{"type": "text", "text": "a"}], "stop_reason": "end_turn",
            "usage": {"input_tokens": 400, "cache_read_input_tokens": 600, "output_tokens": 50,
                "output_tokens_details": {"thinking_tokens": 20}}}),
        json!({"candidates": [{"content": {"parts": [{"text": "hm", "thought": true}, {"text": "a"}]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 1000, "cachedContentTokenCount": 600, "candidatesTokenCount": 30, "thoughtsTokenCount": 20}}),
    ];
    for (format, body) in WireFormat::ALL.into_iter().zip(bodies) {
        let reply = Fixture::new(format, [MockResponse::status(200, body)]).run_simple().unwrap();
        let usage = Usage {
            prompt_tokens: 1000,
            completion_tokens: 50,
            cached_tokens: 600,
            reasoning_tokens: 20,
            ..Usage::default()
        };
        assert_eq!((&*reply.text, reply.usage_summary.usage), ("a", usage));
        assert_eq!(reply.usage_summary.cost, Some((400.0 * 2.0 + 600.0 + 50.0 * 10.0) / 1e6));
        assert_eq!(warning_codes(&reply), ["count-differs"]);
    }
}

#[test]
fn a_cache_write_costs_more() {
    let usage = json!({"input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 300,
        "cache_creation": {"ephemeral_5m_input_tokens": 200, "ephemeral_1h_input_tokens": 100}});
    let body = json!({"content": [{"type": "text", "text": "a"}], "stop_reason": "end_turn", "usage": usage});
    let reply = Fixture::new(WireFormat::Anthropic, [MockResponse::status(200, body)])
        .run_simple()
        .unwrap();
    assert_eq!(reply.usage_summary.cost, Some((200.0 * 2.5 + 100.0 * 4.0) / 1e6));
}

#[test]
fn unreported_usage_is_counted_locally_and_marked_as_estimated() {
    let reply = Fixture::new(WireFormat::OpenAi, [WireFormat::OpenAi.reply("It is Jupiter.")])
        .run_simple()
        .unwrap();
    assert_eq!(
        reply.usage_summary.usage,
        Usage { prompt_tokens: 12, completion_tokens: 4, estimated: true, ..Usage::default() }
    );
}

/// Receives `response`, which calls a tool, and continues the conversation with the tool's result, passing the
/// history as JSON. Returns the assistant's turn as it is sent in that second request.
fn resent_assistant_turn(format: WireFormat, response: MockResponse) -> Value {
    let fixture = Fixture::new(format, [response, format.reply("In Leeds.")]);
    let message = fixture.stream(AGENT_PROMPT, &history([])).1.unwrap().message;
    let result = Message::tool_result(&message.tool_calls[0].id, "Leeds");
    let turns = json!([Message::user("Where is it?"), message, result]);
    fixture.run(AGENT_PROMPT, &Inputs::new().set("history", turns)).unwrap();
    let turns_key = format.pick(["messages", "messages", "contents"]);
    let assistant_index = format.pick([2, 1, 1]);
    fixture.server.requests()[1].json()[turns_key][assistant_index].take()
}

#[test]
fn signed_thinking_blocks_are_sent_back_to_anthropic_unchanged() {
    let blocks = json!([
        {"type": "thinking", "thinking": "Track it.", "signature": "c2ln"},
        {"type": "redacted_thinking", "data": "eHg="},
        {"type": "text", "text": "One moment."},
        {"type": "tool_use", "id": "t1", "name": "track", "input": {}},
    ]);
    let unstreamed =
        MockResponse::status(200, json!({"content": blocks, "stop_reason": "tool_use"}));
    let start = |index, block: &Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |delta| json!({"type": "content_block_delta", "index": 0, "delta": delta});
    let events = [
        start(0, &json!({"type": "thinking", "thinking": "", "signature": ""})),
        delta(json!({"type": "thinking_delta", "thinking": "Track "})),
        delta(json!({"type": "thinking_delta", "thinking": "it."})),
        delta(json!({"type": "signature_delta", "signature": "c2ln"})),
        start(1, &blocks[1]),
        start(2, &blocks[2]),
        start(3, &blocks[3]),
        json!({"type": "an_event_of_next_year"}),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
        json!({"type": "message_stop"}),
    ];
    for response in [unstreamed, MockResponse::events(events.map(|event| format!("data: {event}")))]
    {
        assert_eq!(resent_assistant_turn(WireFormat::Anthropic, response)["content"], blocks);
    }
}

#[test]
fn thought_signatures_are_sent_back_to_gemini_on_their_parts() {
    let parts = json!([
        {"text": "Hm.", "thought": true, "thoughtSignature": "YQ=="},
        {"text": "One moment.", "thoughtSignature": "Yg=="},
        {"functionCall": {"id": "t1", "name": "track", "args": {"id": 1}}, "thoughtSignature": "Yw=="},
    ]);
    let body = json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]});
    assert_eq!(
        resent_assistant_turn(WireFormat::Gemini, MockResponse::status(200, body))["parts"],
        parts
    );
}

#[test]
fn reasoning_is_sent_back_to_deepseek_and_a_tool_call_without_an_id_gets_one() {
    let chunk = |delta| format!("data: {}", json!({"choices": [{"delta": delta}]}));
    let events = [
        ": keep-alive".to_owned(),
        chunk(json!({"reasoning_content": "Track "})),
        chunk(
            json!({"reasoning_content": "it.", "tool_calls": [{"function": {"name": "track", "arguments": {"id": 1}}}]}),
        ),
        r#"data: {"choices": [{"finish_reason": "stop"}]}"#.to_owned(),
        "data: [DONE]".to_owned(),
    ];
    let turn = resent_assistant_turn(WireFormat::OpenAi, MockResponse::events(events));
    assert_eq!(turn["reasoning_content"], "Track it.");
    assert_eq!(turn["tool_calls"][0]["function"]["arguments"], r#"{"id":1}"#);
    assert!(turn["tool_calls"][0]["id"].as_str().unwrap().starts_with("call_"));
}

#[test]
fn tool_calls_with_the_same_index_are_not_merged() {
    let call = |id| json!({"index": 0, "id": id, "function": {"name": "track", "arguments": "{}"}});
    let body = json!({"choices": [{"message": {"tool_calls": [call("a"), call("b")]}, "finish_reason": "tool_calls"}]});
    let reply = Fixture::new(WireFormat::OpenAi, [MockResponse::status(200, body)])
        .run(AGENT_PROMPT, &history([]))
        .unwrap();
    assert_eq!(Vec::from_iter(reply.message.tool_calls.iter().map(|call| &call.id)), ["a", "b"]);
}

#[test]
fn a_request_to_anthropic_is_streamed_if_the_response_may_be_long() {
    let mut fixture = Fixture::new(
        WireFormat::Anthropic,
        [WireFormat::Anthropic.stream(&ModelOutput::text(&["a", "b"]))],
    );
    let settings = format!(
        "providers: {{mock: {{api: anthropic, base_url: '{}'}}}}\nmodels: {{mock/m: {{like: claude-opus-5}}}}",
        fixture.server.url()
    );
    fixture.engine = cuecard::Engine::new(cuecard::Settings::parse(&settings).unwrap());
    let prompt = "budget: {reserve: 64000}\nsections: [{text: Write a book.}]";
    assert_eq!(fixture.run(prompt, &Inputs::new()).unwrap().text, "ab");
    assert_eq!(fixture.server.requests()[0].json()["stream"], true);
}

#[test]
fn threads_that_run_a_bound_prompt_share_connections() {
    let echo = Mock::with_handler(|_, request| {
        WireFormat::OpenAi.reply(request.json()["messages"][0]["content"].as_str().unwrap())
    });
    let fixture = Fixture::with_server("openai", echo, "");
    let bound = fixture
        .engine
        .bind(
            prompt("sections: [{text: '{{ a }}{{ b }}'}]"),
            Inputs::new().set("a", "x"),
            &fixture.options,
        )
        .unwrap();
    let run_bound = |number: usize| {
        block_on(bound.run(&Inputs::new().set("b", number), &fixture.options)).unwrap().text
    };
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for number in 0..20 {
                    assert_eq!(run_bound(number), format!("x{number}"));
                }
            });
        }
    });
    assert!(fixture.server.requests().iter().all(|request| request.connection < 20));
}
