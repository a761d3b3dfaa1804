//! Tests of recovering from a context overflow, detecting a server that silently truncates the prompt, and falling
//! back to another model.

use cuecard::{Engine, Inputs, Message, Options, Settings};
use cuecard_mock::{Mock, MockResponse, ModelOutput, WireFormat};
use serde_json::json;

use super::{Fixture, error_code, error_text, immediate_retry_error, warning_codes};

const CHAT_PROMPT: &str = "
budget: {window: 3000, reserve: 100, step: 1}
inputs: {history: messages}
sections: [{from: history, priority: 1}, {text: 'And now?'}]";

/// Returns 200 pairs of turns made of `text`, which is more than fits in [`CHAT_PROMPT`].
fn long_history(text: &str) -> Inputs {
    let pair = |_| [Message::user(text.repeat(4)), Message::assistant(text)];
    Inputs::new().messages("history", (0..200).flat_map(pair).collect())
}

fn english_history() -> Inputs {
    long_history("The parcel left the depot on Monday morning. ")
}

#[test]
fn a_context_overflow_recompiles_once_with_a_warning() {
    let overflow_messages = [
        "maximum context length is 2000 tokens. However, your messages resulted in 3500 tokens",
        "prompt is too long: 3500 tokens > 2000 maximum",
        "The input token count (3500) exceeds the maximum number of tokens allowed (2000).",
    ];
    for format in WireFormat::ALL {
        let overflow = MockResponse::status(400, format.error(400, format.pick(overflow_messages)));
        let fixture = Fixture::new(format, [overflow.clone(), format.reply("Wait.")]);
        let reply = fixture.run(CHAT_PROMPT, &english_history()).unwrap();
        // The provider counts about 1.2 tokens for each of ours, and has 1,900 available after the reserve.
        assert!((1400..=1570).contains(&reply.compiled.manifest.tokens.used));
        assert_eq!(warning_codes(&reply), ["recompiled"]);

        let fixture = Fixture::new(format, [overflow]);
        assert_eq!(
            (error_code(&fixture.run(CHAT_PROMPT, &english_history())), fixture.request_count()),
            ("context-overflow", 2)
        );
    }
}

#[test]
fn a_request_whose_thinking_blocks_are_rejected_is_retried_once_without_them() {
    let invalid_signature = MockResponse::status(
        400,
        WireFormat::Anthropic
            .error(400, "messages.1.content.0: Invalid `signature` in `thinking` block"),
    );
    let thought = json!({"anthropic": [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}, "text"]});
    let inputs = Inputs::new().set("history", json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello", "provider_data": thought}]));
    let fixture = Fixture::new(
        WireFormat::Anthropic,
        [invalid_signature.clone(), WireFormat::Anthropic.reply("Wait.")],
    );
    assert_eq!(warning_codes(&fixture.run(CHAT_PROMPT, &inputs).unwrap()), ["thinking-dropped"]);
    let has_signature = Vec::from_iter(
        fixture
            .server
            .requests()
            .iter()
            .map(|sent| String::from_utf8_lossy(&sent.body).contains("c2ln")),
    );
    assert_eq!(has_signature, [true, false]);

    let fixture = Fixture::new(WireFormat::Anthropic, [invalid_signature]);
    assert_eq!(
        (error_code(&fixture.run(CHAT_PROMPT, &inputs)), fixture.request_count()),
        ("provider-rejected", 2)
    );
}

#[test]
fn an_overflow_of_required_text_is_not_sent_again() {
    let error = json!({"error": {"type": "exceed_context_size_error", "message": "no", "n_ctx": 8, "n_prompt_tokens": 12}});
    let fixture = Fixture::new(WireFormat::OpenAi, [MockResponse::status(400, error)]);
    let outcome = fixture.run_simple();
    assert_eq!((error_code(&outcome), fixture.request_count()), ("context-overflow", 1));
    assert!(error_text(&outcome).contains("required context exceeds budget"));
}

#[test]
fn silent_truncation_is_an_error_and_a_more_efficient_tokenizer_is_not() {
    let chinese_history = long_history("包裹周一上午已经离开仓库，预计明天送达。");
    for (inputs, reported, is_truncated) in [
        (english_history(), 2048, true),
        (english_history(), 60, true),
        (english_history(), 2700, false),
        (chinese_history.clone(), 1024, true),
        (chinese_history, 2100, false),
    ] {
        let response = WireFormat::OpenAi
            .response(&ModelOutput { prompt_tokens: reported, ..ModelOutput::text(&["Wait."]) });
        let outcome = Fixture::with_server("compatible", Mock::start([response.clone()]), "")
            .run(CHAT_PROMPT, &inputs);
        assert_eq!(
            outcome.err().map(|failed| (failed.error.first().code.as_str(), failed.reply)),
            is_truncated.then_some(("prompt-cut", None)),
            "{reported}"
        );
        assert!(
            Fixture::with_server("compatible", Mock::start([response]), "detect_cuts: false")
                .run(CHAT_PROMPT, &inputs)
                .is_ok()
        );
    }
}

/// Returns a fixture whose provider sends the response `first`, and the server of the fallback model
/// `other/small`, which speaks another API.
fn fixture_with_fallback(first: MockResponse) -> (Fixture, Mock) {
    let server = Mock::start([first]);
    let fallback_server = Mock::start([WireFormat::Anthropic.reply("From the other.")]);
    let settings = format!(
        "providers:
  mock: {{base_url: '{}', retries: 0}}
  other: {{api: anthropic, base_url: '{}'}}
models: {{mock/m: {{window: 8000}}, mock/tiny: {{window: 5}}, other/small: {{window: 1000}}}}",
        server.url(),
        fallback_server.url()
    );
    let engine = Engine::new(Settings::parse(&settings).unwrap());
    (Fixture { server, engine, options: Options::default(), _cache: None }, fallback_server)
}

fn prompt_with_fallback(model: &str) -> String {
    format!("model: {model}\nfallback: [other/small]{CHAT_PROMPT}")
}

#[test]
fn a_fallback_is_recompiled_for_its_own_context_window_and_api() {
    for (model, first) in [
        ("mock/m", immediate_retry_error(WireFormat::OpenAi, 503)),
        ("mock/m", immediate_retry_error(WireFormat::OpenAi, 402)),
        ("mock/tiny", WireFormat::OpenAi.reply("a")),
    ] {
        let (fixture, fallback_server) = fixture_with_fallback(first);
        let reply = fixture.run(&prompt_with_fallback(model), &english_history()).unwrap();
        let manifest = &reply.compiled.manifest;
        assert_eq!(
            (&*reply.text, &*manifest.model, warning_codes(&reply)),
            ("From the other.", "other/small", vec!["fallback"])
        );
        assert!((750..=900).contains(&manifest.tokens.used));
        assert_eq!(fallback_server.requests()[0].json()["max_tokens"], 100);
    }
}

#[test]
fn there_is_no_fallback_after_output_has_begun_or_if_the_call_overrides_the_model() {
    let (fixture, fallback_server) = fixture_with_fallback(MockResponse::events(
        WireFormat::OpenAi.opening_events(&ModelOutput::text(&["Jup"])),
    ));
    assert_eq!(
        error_code(&fixture.stream(&prompt_with_fallback("mock/m"), &english_history()).1),
        "provider-interrupted"
    );
    assert!(fallback_server.requests().is_empty());

    let (mut fixture, fallback_server) =
        fixture_with_fallback(immediate_retry_error(WireFormat::OpenAi, 503));
    fixture.options = Options::for_model("mock/m");
    assert_eq!(
        error_code(&fixture.run(&prompt_with_fallback("mock/m"), &english_history())),
        "provider-unavailable"
    );
    assert!(fallback_server.requests().is_empty());
}

#[test]
fn a_misspelt_fallback_is_found_before_it_is_needed() {
    let (fixture, _) = fixture_with_fallback(WireFormat::OpenAi.reply("a"));
    let outcome = fixture
        .run(&format!("model: mock/m\nfallback: other/smal{CHAT_PROMPT}"), &english_history());
    assert_eq!((error_code(&outcome), fixture.request_count()), ("unknown-model", 0));
}

#[test]
fn an_overflow_caused_by_the_output_reserve_lowers_the_reserve() {
    let message = "maximum context length is 4096 tokens. However, you requested 16396 tokens (12 in the messages, 16384 in the completion)";
    let fixture = Fixture::new(
        WireFormat::OpenAi,
        [
            MockResponse::status(400, WireFormat::OpenAi.error(400, message)),
            WireFormat::OpenAi.reply("a"),
        ],
    );
    assert_eq!(fixture.run_simple().unwrap().compiled.request.max_output_tokens(), Some(1024));
}

#[test]
fn truncation_of_many_short_turns_is_an_error_if_certain_and_a_warning_if_likely() {
    let short_turns = Inputs::new().messages(
        "history",
        (0..150).flat_map(|_| [Message::user("Go on"), Message::assistant("OK")]).collect(),
    );
    let run = |prompt_tokens| {
        Fixture::new(
            WireFormat::OpenAi,
            [WireFormat::OpenAi
                .response(&ModelOutput { prompt_tokens, ..ModelOutput::text(&["a"]) })],
        )
        .run(CHAT_PROMPT, &short_turns)
    };
    assert_eq!(error_code(&run(800)), "prompt-cut");
    assert!(run(1100).unwrap().warnings[0].message.contains("may have cut"));
}
