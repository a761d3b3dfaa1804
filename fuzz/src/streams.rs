//! Event streams, from a provider on loopback. An input's first byte chooses its API, and the rest is what it sends.

use std::sync::{LazyLock, Mutex, PoisonError};

use cuecard::{Engine, Inputs, Options, Prompt, block_on};
use cuecard_mock::{Answer, Mock, Said, Wire};
use serde_json::json;

const WIRES: [Wire; 3] = [Wire::OpenAi, Wire::Anthropic, Wire::Gemini];

static SENT: Mutex<String> = Mutex::new(String::new());

static RIG: LazyLock<(Engine, Prompt)> = LazyLock::new(|| {
    let server = Mock::with(|_, _| {
        Answer::events([SENT.lock().unwrap_or_else(PoisonError::into_inner).clone()])
    });
    let mut settings = json!({});
    for name in WIRES.map(Wire::name) {
        settings["providers"][format!("fuzz-{name}")] =
            json!({"api": name, "base_url": server.url(), "retries": 0});
        settings["models"][format!("fuzz-{name}/m")] = json!({"window": 8000});
    }
    let engine = crate::engine(&settings.to_string());
    let prompt = engine.parse("p.yaml", "sections: [{text: '{{ q }}'}]").expect("it is sound");
    (engine, prompt)
});

/// The pieces that are streamed are the whole of a reply that is given.
pub(crate) fn run(input: &[u8]) {
    let Some((&choice, events)) = input.split_first() else { return };
    *SENT.lock().unwrap_or_else(PoisonError::into_inner) =
        String::from_utf8_lossy(events).into_owned();
    let options =
        Options::for_model(format!("fuzz-{}/m", WIRES[usize::from(choice) % WIRES.len()].name()));
    let ((engine, prompt), inputs, mut streamed) =
        (&*RIG, Inputs::new().set("q", "4111 1111 1111 1111"), String::new());
    if let Ok(reply) = block_on(engine.stream(prompt, &inputs, &options, |piece| streamed += piece))
    {
        assert_eq!(streamed, reply.text);
    }
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let said = Said::text(&[
        "你好 [CARD_",
        "437CEE5E1AE7] and [a.csv#row:1]",
        " http://a.example/[CARD_437CEE5E1AE7]",
    ]);
    let seeds = |(wire, choice): (Wire, u8)| {
        [wire.closing(&said).concat(), wire.error_event(500, "no")]
            .map(|end| [&[choice], (wire.opening(&said).concat() + &end).as_bytes()].concat())
    };
    WIRES.into_iter().zip(0..).flat_map(seeds).collect()
}
