//! Warnings about retired models.
//!
//! The dates here are long past or far ahead, so that no test depends on the day on which it runs.

use cuecard::{Diagnostic, Engine, Inputs, Options, Settings, block_on};
use cuecard_mock::{Mock, MockResponse, WireFormat};

use crate::prompt;

const MODELS: &str = "models:
  mock/old: {window: 8000, retires: 2020-01-31}
  mock/older: {window: 8000, retires: 2019-06-30}
  mock/new: {window: 8000, retires: 9999-01-01}
  mock/copy: {like: mock/old}";

const OLD: &str = "the model `mock/old` was retired on 2020-01-31";
const OLDER: &str = "the model `mock/older` was retired on 2019-06-30";

fn engine(more_settings: &str) -> Engine {
    Engine::new(Settings::parse(&format!("{MODELS}\n{more_settings}")).unwrap())
}

fn engine_for(server: &Mock) -> Engine {
    engine(&format!("providers: {{mock: {{base_url: '{}'}}}}", server.url()))
}

fn retirement_warnings(diagnostics: &[Diagnostic]) -> Vec<&str> {
    let warnings = diagnostics.iter().filter(|diagnostic| diagnostic.code == "model-retired");
    warnings.map(|warning| warning.message.as_str()).collect()
}

#[test]
fn compile_and_check_warn_once_for_each_retired_model_that_may_be_used() {
    let engine = engine("model: mock/older");
    let inputs = Inputs::new();
    let other_fallback = Options { fallback: vec!["mock/old".into()], ..Options::default() };
    for (keys, options, expected) in [
        ("model: mock/old", Options::default(), vec![OLD]),
        ("model: mock/new", Options::default(), vec![]),
        ("model: mock/copy", Options::default(), vec![]),
        ("", Options::default(), vec![OLDER]),
        ("model: old\nfallback: [mock/old, mock/older]", Options::default(), vec![OLD, OLDER]),
        ("model: mock/old\nfallback: [mock/older]", Options::for_model("mock/new"), vec![]),
        ("model: mock/new\nfallback: [mock/older]", other_fallback, vec![OLD]),
    ] {
        let prompt = prompt(&format!("{keys}\nsections: [{{text: Hello}}]"));
        assert_eq!(retirement_warnings(&engine.check(&prompt, &options)), expected, "{keys}");
        let compiled = engine.compile(&prompt, &inputs, &options).unwrap();
        assert_eq!(retirement_warnings(&compiled.manifest.warnings), expected, "{keys}");
        let bound = engine.bind(prompt, Inputs::new(), &options).unwrap();
        assert_eq!(bound.compile_all(&inputs, &options).unwrap(), [compiled]);
    }
}

#[test]
fn a_chain_warns_of_the_model_of_a_step() {
    let dir = tempfile::tempdir().unwrap();
    let outer = "model: mock/new
inputs: {draft: {type: text, prompt: step.yaml}}
sections: [{text: '{{ draft }}'}]";
    std::fs::write(dir.path().join("outer.yaml"), outer).unwrap();
    std::fs::write(dir.path().join("step.yaml"), "model: mock/old\nsections: [{text: Hi}]")
        .unwrap();
    let server =
        Mock::start([WireFormat::OpenAi.reply("A draft."), WireFormat::OpenAi.reply("Done.")]);
    let engine = engine_for(&server);
    let prompt = engine.load(dir.path().join("outer.yaml")).unwrap();

    assert_eq!(retirement_warnings(&engine.check(&prompt, &Options::default())), [OLD]);
    let response = block_on(engine.run(&prompt, &Inputs::new(), &Options::default())).unwrap();
    assert_eq!(retirement_warnings(&response.warnings), [OLD]);
    assert!(retirement_warnings(&response.steps[0].reply.warnings).is_empty());
}

#[test]
fn a_run_that_the_provider_rejects_still_reports_the_retirement_date() {
    let server = Mock::start([MockResponse::status(404, "no such model")]);
    let engine = engine_for(&server);
    let prompt = prompt("model: mock/old\nsections: [{text: Hello}]");
    let failed = block_on(engine.run(&prompt, &Inputs::new(), &Options::default())).unwrap_err();
    assert_eq!(retirement_warnings(failed.error.diagnostics()), [OLD]);
}

#[test]
fn built_in_dates_apply_to_model_snapshots_and_can_be_overridden() {
    let engine = engine("  openai/gpt-4.1: {retires: 2027-04-14}\n  openai/gpt-4: {window: 99}");
    let date = |id| engine.settings().models.get(id).unwrap().retires.map(|date| date.to_string());
    assert_eq!(date("gpt-4o-2024-08-06").as_deref(), Some("2027-01-14"));
    assert_eq!(date("gpt-4.1").as_deref(), Some("2027-04-14"));
    assert_eq!(date("gpt-4").as_deref(), Some("2026-10-23"));
    assert_eq!(date("gpt-5.4-mini"), None);
    assert!(Settings::parse("models: {a/b: {window: 9, retires: soon}}").is_err());
}
