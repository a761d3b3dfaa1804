//! Fuzzes the decoding of streaming responses, using a mock provider on loopback. The first byte of
//! an input selects the provider's API, and the rest is the event stream that it sends.

use std::sync::{LazyLock, Mutex, PoisonError};

use cuecard::{Engine, Inputs, Options, Prompt, block_on};
use cuecard_mock::{Mock, MockResponse, ModelOutput, WireFormat};
use serde_json::json;

const FORMATS: [WireFormat; 3] = [WireFormat::OpenAi, WireFormat::Anthropic, WireFormat::Gemini];

/// The event stream that the mock server sends in response to the next request.
static RESPONSE_BODY: Mutex<String> = Mutex::new(String::new());

/// An engine with one provider for each wire format, all on the same mock server, and the prompt to run.
static FIXTURE: LazyLock<(Engine, Prompt)> = LazyLock::new(|| {
    let server = Mock::with_handler(|_, _| {
        MockResponse::events([RESPONSE_BODY.lock().unwrap_or_else(PoisonError::into_inner).clone()])
    });
    let mut settings = json!({});
    for name in FORMATS.map(WireFormat::name) {
        settings["providers"][format!("fuzz-{name}")] =
            json!({"api": name, "base_url": server.url(), "retries": 0});
        settings["models"][format!("fuzz-{name}/m")] = json!({"window": 8000});
    }
    let engine = crate::engine(&settings.to_string());
    let prompt =
        engine.parse("p.yaml", "sections: [{text: '{{ q }}'}]").expect("the prompt is valid");
    (engine, prompt)
});

/// Checks that the streamed chunks add up to the text of the final response.
pub(crate) fn run(input: &[u8]) {
    let Some((&choice, events)) = input.split_first() else { return };
    *RESPONSE_BODY.lock().unwrap_or_else(PoisonError::into_inner) =
        String::from_utf8_lossy(events).into_owned();
    let options = Options::for_model(format!(
        "fuzz-{}/m",
        FORMATS[usize::from(choice) % FORMATS.len()].name()
    ));
    let (engine, prompt) = &*FIXTURE;
    let inputs = Inputs::new().set("q", "4111 1111 1111 1111");
    let mut streamed = String::new();
    if let Ok(response) =
        block_on(engine.stream(prompt, &inputs, &options, |chunk| streamed += chunk))
    {
        assert_eq!(streamed, response.text);
    }
}

/// Returns a complete stream and one that ends in an error, for each wire format.
pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let output = ModelOutput::text(&[
        "你好 [CARD_",
        "437CEE5E1AE7] and [a.csv#row:1]",
        " http://a.example/[CARD_437CEE5E1AE7]",
    ]);
    let seeds = |(format, choice): (WireFormat, u8)| {
        [format.closing_events(&output).concat(), format.error_event(500, "no")].map(|end| {
            [&[choice], (format.opening_events(&output).concat() + &end).as_bytes()].concat()
        })
    };
    FORMATS.into_iter().zip(0..).flat_map(seeds).collect()
}
