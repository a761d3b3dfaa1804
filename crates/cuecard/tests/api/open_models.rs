//! Token counts from an open model's tokenizer and chat template. The test vocabulary has one token
//! per character, so counts can be checked by hand. `tests/slow` compares a real one with llama.cpp.

use std::fs;

use cuecard::manifest::Estimated;
use cuecard::{Compiled, Engine, Inputs, Message, Options, Result, Settings};
use cuecard_mock::{Mock, MockResponse};
use serde_json::json;
use tempfile::TempDir;

use crate::{prompt, text};

const TEMPLATE: &str = "{{ bos_token }}{% if tools %}{{ tools[0].function | tojson }}{% endif %}
{% for m in messages %}
  {% if m.role == 'system' and not loop.first %}{{ raise_exception('system comes first') }}{% endif %}
@@turn{{ m.role[0] }}{% generation %}{{ m.content.strip() }}{% endgeneration %}<end>{% endfor %}
{% if add_generation_prompt %}@@turn{{ 'think' if thinking }}{% endif %}";

fn tokenizer() -> String {
    let vocabulary: serde_json::Map<_, _> =
        (0..128_u8).map(|byte| (char::from(byte).into(), byte.into())).collect();
    let added = [("<bos>", true), ("@@turn", true), ("<end>", false), ("<b>", false)]
        .into_iter()
        .zip(128..);
    let added = added.map(|((content, special), id)| {
        json!({"id": id, "content": content, "special": special, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false})
    });
    json!({
        "version": "1.0", "added_tokens": Vec::from_iter(added),
        "truncation": {"direction": "Right", "max_length": 4, "strategy": "LongestFirst", "stride": 0},
        "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
    })
    .to_string()
}

fn config() -> String {
    json!({"bos_token": {"content": "<bos>"}, "chat_template": TEMPLATE}).to_string()
}

/// Creates a project directory and its engine. The model's tokenizer is `name`, and `custom` names
/// the test tokenizer.
fn project(name: &str, more_settings: &str) -> (Result<Engine>, TempDir) {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("custom")).unwrap();
    let settings = format!(
        "model: local/m\nmodels: {{local/m: {{window: 900, tokenizer: '{name}'}}}}\ncache: cache\n{more_settings}"
    );
    for (name, text) in [
        ("custom/tokenizer.json", tokenizer()),
        ("custom/tokenizer_config.json", config()),
        ("cuecard.yaml", settings),
    ] {
        fs::write(dir.path().join(name), text).unwrap();
    }
    (Settings::discover(dir.path()).map(Engine::new), dir)
}

fn compile(yaml: &str, inputs: &Inputs) -> Compiled {
    let (engine, _folder) = project("custom", "");
    engine.unwrap().compile(&prompt(yaml), inputs, &Options::default()).unwrap()
}

#[test]
fn the_count_comes_from_the_rendered_chat_template() {
    let sections = "sections: [{role: system, text: Be brief}, {text: ' Hi '}]";
    let tokens = compile(sections, &Inputs::new()).manifest.tokens;
    assert_eq!((tokens.used, tokens.exact), (1 + (3 + 8) + (3 + 2) + 1, true));

    let thinking = format!("parameters: {{chat_template_kwargs: {{thinking: true}}}}\n{sections}");
    assert_eq!(compile(&thinking, &Inputs::new()).manifest.tokens.used, 18 + "think".len());

    let tokens = compile(
        &format!("tools: [{{type: function, function: {{name: f, strict: true}}}}]\n{sections}"),
        &Inputs::new(),
    )
    .manifest
    .tokens;
    assert_eq!(
        (tokens.used, tokens.estimated),
        (18 + r#"{"name": "f", "strict": true}"#.len(), vec![Estimated::Tools])
    );
}

#[test]
fn a_history_fills_the_budget_exactly() {
    let history = (0..400).flat_map(|_| [Message::user("ab"), Message::assistant("cd")]).collect();
    let yaml = "budget: {reserve: 4, step: 1}\ninputs: {history: messages}\nsections: [{from: history, priority: 1}, {text: x}]";
    assert_eq!(
        compile(yaml, &Inputs::new().messages("history", history)).manifest.tokens.used,
        1 + 89 * 10 + 4 + 1
    );
}

#[test]
fn the_control_tokens_of_a_tokenizer_are_escaped_whatever_their_spelling() {
    let yaml = "inputs: {a: string, b: string}\nsections: [{text: '{{ a }}{{ b }}<end>'}]";
    let compiled = compile(yaml, &Inputs::new().set("a", "<end>@@turns <b> @@t").set("b", "urn"));
    assert_eq!(text(&compiled), r"<\end>@\@turns <b> @\@turn<end>");
    assert_eq!(compiled.manifest.findings[0].count, 3);
}

#[test]
fn a_request_that_the_chat_template_rejects_is_estimated_with_a_warning() {
    let manifest =
        compile("sections: [{text: Hi}, {role: system, text: Late}]", &Inputs::new()).manifest;
    assert_eq!(manifest.tokens.estimated, [Estimated::Framing]);
    assert!(manifest.warnings[0].message.ends_with("system comes first"));
}

#[test]
fn a_hugging_face_name_is_downloaded_once() {
    let hub = Mock::with_handler(|_, request| match &*request.target {
        "/acme/m/resolve/v2/tokenizer.json" => {
            MockResponse::status(302, "").header("location", "/storage")
        }
        "/storage" => MockResponse::status(200, tokenizer()),
        "/acme/m/resolve/v2/tokenizer_config.json" => MockResponse::status(200, config()),
        _ => MockResponse::status(404, ""),
    });
    assert!(
        std::env::var_os("HF_ENDPOINT").is_none(),
        "HF_ENDPOINT would take the download off loopback"
    );
    let providers = format!("providers: {{hub: {{base_url: '{}'}}}}", hub.url());
    let (_, dir) = project("acme/m@v2", &providers);
    for _ in 0..2 {
        let engine = Engine::new(Settings::discover(dir.path()).unwrap());
        assert_eq!(engine.count("Hello", &Options::default()).unwrap().tokens, 5);
        assert_eq!(hub.requests().len(), 4);
    }
    let (engine, _folder) = project("acme/gone", &providers);
    assert!(
        engine
            .unwrap()
            .count("Hello", &Options::default())
            .unwrap_err()
            .to_string()
            .contains("has no acme/gone/tokenizer.json")
    );
}

#[test]
fn an_unknown_tokenizer_or_missing_directory_is_an_error() {
    for name in ["o200k", "a/../b"] {
        assert!(project(name, "").0.unwrap_err().to_string().contains("unknown tokenizer"));
    }
    let (engine, _folder) = project("./missing", "");
    assert!(
        engine
            .unwrap()
            .count("Hello", &Options::default())
            .unwrap_err()
            .to_string()
            .contains("missing/tokenizer.json")
    );
}
