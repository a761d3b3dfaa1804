//! Token counts, model metadata and prices, compared with what providers publish.

use cuecard::files::RouteStatus;
use cuecard::inputs::Tool;
use cuecard::manifest::Estimated;
use cuecard::models::Models;
use cuecard::tokens::Counter;
use cuecard::{Engine, Inputs, Options, Settings};
use serde_json::{Value, json};

use crate::{compile, prompt, public_data};

#[test]
#[ignore = "needs the public data that CUECARD_TEST_DATA names"]
fn requests_cost_what_openai_billed() {
    let path = public_data("formats/openai-cookbook/token_counts.json");
    let requests: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let prompt = prompt(
        "inputs: {all: {type: messages, trusted: true}, tools: {type: tools, optional: true}}\nsections: [{from: all}]",
    );
    let mut checked = 0;
    for request in requests {
        let inputs = Inputs::new()
            .set("all", request["messages"].clone())
            .set("tools", request["tools"].clone());
        for (model, billed) in request["prompt_tokens"].as_object().unwrap() {
            let tokens =
                compile(&prompt, &inputs, &Options::for_model(model)).unwrap().manifest.tokens;
            assert_eq!((json!(tokens.used), tokens.exact), (billed.clone(), true), "{model}");
            checked += 1;
        }
    }
    assert_eq!(checked, 8);
}

#[test]
fn images_cost_what_the_providers_publish() {
    let settings = Settings::parse(
        "models: {a/small: {window: 9, image: {patches: {budget: 1536, side: 9000, multiplier: 1}}}, a/qwen: {window: 9}}",
    );
    let models = settings.unwrap().models;
    for (model, width, height, tokens) in [
        ("gpt-4o", 200, 200, 255),
        ("gpt-4o", 1000, 1000, 765),
        ("gpt-4o", 1920, 1080, 1105),
        ("gpt-4o", 2048, 4096, 1105),
        ("gpt-6-astra", 1024, 1024, 1229),
        ("gpt-6-astra", 2048, 2048, 3000),
        ("gpt-6-astra", 4096, 512, 2458),
        ("a/small", 1800, 2400, 1452),
        ("claude-sonnet-4-6", 1000, 1000, 1296),
        ("claude-sonnet-4-6", 1920, 1080, 1560),
        ("claude-sonnet-4-6", 1075, 1520, 1551),
        ("claude-sonnet-4-6", 3840, 2160, 1560),
        ("claude-opus-4-7", 1920, 1080, 2691),
        ("claude-opus-4-7", 3840, 2160, 4784),
        ("gemini-2.5-pro", 384, 200, 258),
        ("gemini-2.5-pro", 960, 540, 1548),
        ("a/qwen", 1024, 1024, 1369 + 2),
        ("qwen3-vl-plus", 1920, 1080, 2040 + 2),
    ] {
        let model_info = models.get(model).unwrap();
        assert_eq!(
            Counter::new(&model_info).image(width, height),
            tokens,
            "{model} {width}x{height}"
        );
    }
}

#[test]
fn counts_without_a_published_formula_are_labeled_as_estimates() {
    let nested = json!({"type": "function", "function": {"name": "f", "parameters": {"properties": {"a": {"type": "array"}}}}});
    let tools = [Tool::try_from(nested).unwrap()];
    let messages = [cuecard::conversation::Message::text(cuecard::Role::User, "Hi")];
    let estimates = |model, tools| {
        Counter::new(&Models::default().get(model).unwrap())
            .estimated_parts(&messages, tools, false)
    };
    assert_eq!(estimates("gpt-4o", &[]), []);
    assert_eq!(estimates("gpt-4o", &tools), [Estimated::Tools]);
    assert_eq!(estimates("gpt-5", &[]), [Estimated::Framing]);
    assert_eq!(estimates("claude-opus-5", &[]), [Estimated::Text, Estimated::Framing]);
}

#[test]
fn settings_override_and_add_models() {
    let yaml = "model: mine/big\nmodels:\n  openai/gpt-4o: {window: 5000}\n  mine/big: {like: gpt-4o, margin: 2}";
    let engine = Engine::new(Settings::parse(yaml).unwrap());
    let snapshot = engine.settings().models.get("gpt-4o-2024-08-06").unwrap();
    assert_eq!(
        (&*snapshot.id, snapshot.window, snapshot.max_output),
        ("openai/gpt-4o-2024-08-06", 5000, 16_384)
    );
    let count = engine.count("hello world", &Options::default()).unwrap();
    assert_eq!((count.tokens, count.exact), (4, false));

    let error_for = |yaml| Settings::parse(yaml).unwrap_err().to_string();
    assert!(error_for("models: {a/b: {window: 9, message_overhead: -1}}").contains("non-negative"));
    assert!(error_for("models: {a/b: {max_output: 9}}").contains("needs a `window`"));
}

#[test]
fn a_media_type_needs_both_a_parser_and_model_support() {
    for (media_type, model, expected) in [
        ("text/plain", "gpt-4", Ok("text_adapter")),
        ("application/json; charset=utf-8", "gpt-4", Ok("text_adapter")),
        ("IMAGE/PNG", "gpt-4o", Ok("image_adapter")),
        ("image/png", "gpt-4", Err("model lacks image input")),
        ("audio/wav", "gpt-4o", Err("no parser for media type")),
    ] {
        let route = Engine::default().route(media_type, model).unwrap();
        let status = if expected.is_ok() { RouteStatus::Ready } else { RouteStatus::Unsupported };
        assert_eq!(
            (route.status, route.adapter, route.reason),
            (status, expected.ok(), expected.err())
        );
    }
}

#[test]
fn long_requests_use_a_higher_price_and_fine_tuned_models_have_none() {
    let models = cuecard::models::Models::default();
    let price = models.get("claude-haiku-5-5").unwrap().price.unwrap();
    let cost = |prompt_tokens, cached_tokens| {
        let usage = cuecard::reply::Usage {
            prompt_tokens,
            cached_tokens,
            completion_tokens: 1000,
            ..Default::default()
        };
        format!("{:.4}", usage.cost(&price))
    };
    assert_eq!(
        [cost(100_000, 0), cost(150_000, 0), cost(150_000, 100_000)],
        ["0.0105", "0.0775", "0.0325"]
    );
    let tuned = models.get("ft:gpt-4o-mini-2024-07-18:shop::a1").unwrap();
    assert_eq!((tuned.provider(), tuned.window, tuned.price.clone()), ("openai", 128_000, None));
}
