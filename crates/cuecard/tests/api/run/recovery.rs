//! Overflows, silent cuts and fallback models.

use cuecard::{Engine, Inputs, Message, Options, Settings};
use cuecard_mock::{Mock, MockResponse, ModelOutput, WireFormat};
use serde_json::json;

use super::{Rig, code, passing, said, warnings};

const CHAT: &str = "
budget: {window: 3000, reserve: 100, step: 1}
inputs: {history: messages}
sections: [{from: history, priority: 1}, {text: 'And now?'}]";

fn long_history(text: &str) -> Inputs {
    let pair = |_| [Message::user(text.repeat(4)), Message::assistant(text)];
    Inputs::new().messages("history", (0..200).flat_map(pair).collect())
}

fn english() -> Inputs {
    long_history("The parcel left the depot on Monday morning. ")
}

#[test]
fn after_an_overflow_it_compiles_again_once_and_says_so() {
    let words = [
        "maximum context length is 2000 tokens. However, your messages resulted in 3500 tokens",
        "prompt is too long: 3500 tokens > 2000 maximum",
        "The input token count (3500) exceeds the maximum number of tokens allowed (2000).",
    ];
    for wire in WireFormat::ALL {
        let overflow = MockResponse::status(400, wire.error(400, wire.pick(words)));
        let rig = Rig::new(wire, [overflow.clone(), wire.reply("Wait.")]);
        let reply = rig.run(CHAT, &english()).unwrap();
        // The provider counts about 1.2 for each of ours, and has room for 1,900.
        assert!((1400..=1570).contains(&reply.compiled.manifest.tokens.used));
        assert_eq!(warnings(&reply), ["recompiled"]);

        let rig = Rig::new(wire, [overflow]);
        assert_eq!((code(&rig.run(CHAT, &english())), rig.sent()), ("context-overflow", 2));
    }
}

#[test]
fn thinking_that_claude_refuses_is_left_out_once() {
    let stale = MockResponse::status(
        400,
        WireFormat::Anthropic
            .error(400, "messages.1.content.0: Invalid `signature` in `thinking` block"),
    );
    let thought = json!({"anthropic": [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}, "text"]});
    let inputs = Inputs::new().set("history", json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello", "provider_data": thought}]));
    let rig =
        Rig::new(WireFormat::Anthropic, [stale.clone(), WireFormat::Anthropic.reply("Wait.")]);
    assert_eq!(warnings(&rig.run(CHAT, &inputs).unwrap()), ["thinking-dropped"]);
    let signed = Vec::from_iter(
        rig.server
            .requests()
            .iter()
            .map(|sent| String::from_utf8_lossy(&sent.body).contains("c2ln")),
    );
    assert_eq!(signed, [true, false]);

    let rig = Rig::new(WireFormat::Anthropic, [stale]);
    assert_eq!((code(&rig.run(CHAT, &inputs)), rig.sent()), ("provider-rejected", 2));
}

#[test]
fn an_overflow_of_required_text_is_not_sent_again() {
    let error = json!({"error": {"type": "exceed_context_size_error", "message": "no", "n_ctx": 8, "n_prompt_tokens": 12}});
    let rig = Rig::new(WireFormat::OpenAi, [MockResponse::status(400, error)]);
    let outcome = rig.ask();
    assert_eq!((code(&outcome), rig.sent()), ("context-overflow", 1));
    assert!(said(&outcome).contains("required context exceeds budget"));
}

#[test]
fn a_prompt_that_the_server_cut_is_an_error_and_a_leaner_vocabulary_is_not() {
    let chinese = long_history("包裹周一上午已经离开仓库，预计明天送达。");
    for (inputs, reported, is_cut) in [
        (english(), 2048, true),
        (english(), 60, true),
        (english(), 2700, false),
        (chinese.clone(), 1024, true),
        (chinese, 2100, false),
    ] {
        let answer = WireFormat::OpenAi
            .response(&ModelOutput { prompt_tokens: reported, ..ModelOutput::text(&["Wait."]) });
        let outcome = Rig::with("compatible", Mock::start([answer.clone()]), "").run(CHAT, &inputs);
        assert_eq!(
            outcome.err().map(|failed| (failed.error.first().code.as_str(), failed.reply)),
            is_cut.then_some(("prompt-cut", None)),
            "{reported}"
        );
        assert!(
            Rig::with("compatible", Mock::start([answer]), "detect_cuts: false")
                .run(CHAT, &inputs)
                .is_ok()
        );
    }
}

/// A rig whose model falls back on `other/small`, which is of another API.
fn with_fallback(first: MockResponse) -> (Rig, Mock) {
    let (server, other) =
        (Mock::start([first]), Mock::start([WireFormat::Anthropic.reply("From the other.")]));
    let settings = format!(
        "providers:
  mock: {{base_url: '{}', retries: 0}}
  other: {{api: anthropic, base_url: '{}'}}
models: {{mock/m: {{window: 8000}}, mock/tiny: {{window: 5}}, other/small: {{window: 1000}}}}",
        server.url(),
        other.url()
    );
    (
        Rig {
            server,
            engine: Engine::new(Settings::parse(&settings).unwrap()),
            options: Options::default(),
        },
        other,
    )
}

fn falling_back(model: &str) -> String {
    format!("model: {model}\nfallback: [other/small]{CHAT}")
}

#[test]
fn a_fallback_is_compiled_afresh_for_its_own_window_and_api() {
    for (model, first) in [
        ("mock/m", passing(WireFormat::OpenAi, 503)),
        ("mock/m", passing(WireFormat::OpenAi, 402)),
        ("mock/tiny", WireFormat::OpenAi.reply("a")),
    ] {
        let (rig, other) = with_fallback(first);
        let reply = rig.run(&falling_back(model), &english()).unwrap();
        let manifest = &reply.compiled.manifest;
        assert_eq!(
            (&*reply.text, &*manifest.model, warnings(&reply)),
            ("From the other.", "other/small", vec!["fallback"])
        );
        assert!((750..=900).contains(&manifest.tokens.used));
        assert_eq!(other.requests()[0].json()["max_tokens"], 100);
    }
}

#[test]
fn nothing_falls_back_once_output_has_begun_or_from_a_model_that_the_call_names() {
    let (rig, other) = with_fallback(MockResponse::events(
        WireFormat::OpenAi.opening_events(&ModelOutput::text(&["Jup"])),
    ));
    assert_eq!(code(&rig.stream(&falling_back("mock/m"), &english()).1), "provider-interrupted");
    assert!(other.requests().is_empty());

    let (mut rig, other) = with_fallback(passing(WireFormat::OpenAi, 503));
    rig.options = Options::for_model("mock/m");
    assert_eq!(code(&rig.run(&falling_back("mock/m"), &english())), "provider-unavailable");
    assert!(other.requests().is_empty());
}

#[test]
fn a_misspelt_fallback_is_found_before_it_is_needed() {
    let (rig, _) = with_fallback(WireFormat::OpenAi.reply("a"));
    let outcome = rig.run(&format!("model: mock/m\nfallback: other/smal{CHAT}"), &english());
    assert_eq!((code(&outcome), rig.sent()), ("unknown-model", 0));
}

#[test]
fn an_overflow_of_the_reserve_alone_lowers_that() {
    let said = "maximum context length is 4096 tokens. However, you requested 16396 tokens (12 in the messages, 16384 in the completion)";
    let rig = Rig::new(
        WireFormat::OpenAi,
        [
            MockResponse::status(400, WireFormat::OpenAi.error(400, said)),
            WireFormat::OpenAi.reply("a"),
        ],
    );
    assert_eq!(rig.ask().unwrap().compiled.request.cap(), Some(1024));
}

#[test]
fn a_cut_of_many_short_turns_is_seen_and_a_doubtful_one_is_warned_of() {
    let short = Inputs::new().messages(
        "history",
        (0..150).flat_map(|_| [Message::user("Go on"), Message::assistant("OK")]).collect(),
    );
    let run = |prompt_tokens| {
        Rig::new(
            WireFormat::OpenAi,
            [WireFormat::OpenAi
                .response(&ModelOutput { prompt_tokens, ..ModelOutput::text(&["a"]) })],
        )
        .run(CHAT, &short)
    };
    assert_eq!(code(&run(800)), "prompt-cut");
    assert!(run(1100).unwrap().warnings[0].message.contains("may have cut"));
}
