//! Compiles the prompts in `examples/`, and checks what they send.

use std::fs;

use cuecard::manifest::Reason;
use cuecard::{Compiled, Engine, Options};
use serde_json::{Value, json};

use crate::{compile, prompt, repository_root, sent_locators, text};

const EXAMPLES: [&str; 10] = [
    "batch",
    "local-model",
    "support",
    "software-delivery",
    "office-research",
    "music-release",
    "retrieval",
    "few-shot",
    "long-summary",
    "triage",
];

fn compile_example(name: &str, options: &Options) -> cuecard::Result<Compiled> {
    let engine = Engine::default();
    let dir = repository_root().join("examples").join(name);
    let prompt = engine.load(dir.join("prompt.yaml"))?;
    engine.compile(&prompt, &engine.load_inputs(&prompt, dir.join("inputs.yaml"))?, options)
}

#[test]
fn support_sends_the_relevant_context_and_no_other_customers_rows() {
    let compiled = compile_example("support", &Options::default()).unwrap();
    let sent = text(&compiled);
    let orders = fs::read_to_string(repository_root().join("examples/support/orders.csv")).unwrap();
    assert!(
        sent.contains(&format!("[orders.csv#row:1742] {}\n", orders.lines().nth(1742).unwrap()))
    );
    assert!(
        sent.contains("Goods damaged in transit") && sent.contains("How much will you refund?")
    );
    assert!(sent.starts_with("# Safety rules") && sent.ends_with("another customer's orders."));
    assert!(
        sent.lines()
            .filter(|line| line.starts_with("[orders.csv#"))
            .all(|row| row.contains(",C-0417,"))
    );
    assert!(sent.contains("of 300 rows shown; do not count or total them"));
    assert!(!sent_locators(&compiled, "history").contains(&"turn:1".to_owned()));
    let last = compiled.request.messages().last().unwrap();
    assert_eq!(last.images().count(), 1);
    assert!((7400..=7500).contains(&compiled.manifest.tokens.used));
    assert!(compiled.manifest.pieces.iter().all(|item| item.version.is_some()));
    assert_eq!(compiled.manifest.findings, []);
}

#[test]
fn support_ranks_the_relevant_order_and_policy_section_first() {
    let dir = repository_root().join("examples/support");
    let yaml = fs::read_to_string(dir.join("prompt.yaml")).unwrap();
    let one_of_each = yaml.replace("limit: 3", "limit: 1").replace("min_pieces: 1", "limit: 1");
    let prompt = prompt(&one_of_each.replace("use: fragments/vip.yaml", "text: VIP"));
    let inputs = Engine::default().load_inputs(&prompt, dir.join("inputs.yaml")).unwrap();
    let compiled = compile(&prompt, &inputs, &Options::default()).unwrap();
    assert_eq!(sent_locators(&compiled, "orders"), ["row:1742"]);
    assert_eq!(sent_locators(&compiled, "policy"), ["lines:135-139"]);
}

#[test]
fn an_image_is_rejected_for_a_text_only_model() {
    let error = compile_example("support", &Options::for_model("gpt-4")).unwrap_err();
    assert_eq!(
        error.first().message,
        "photo.jpg cannot be sent to openai/gpt-4: model lacks image input"
    );
}

#[test]
fn the_other_examples_send_the_passages_that_answer_their_questions() {
    for (name, passages) in [
        ("software-delivery", ["[change.diff#document]", "[retry.js#document]"]),
        (
            "office-research",
            [
                "[review.pdf#page:2] North\nNorth",
                "[sales.xlsx#sheet:Units/row:161] 2026-11-01,North,Heater,282",
            ],
        ),
        (
            "office-research",
            ["[minutes.docx#paragraph:4]", "[minutes.docx#table:1/row:1] North,Heater,1140"],
        ),
        ("retrieval", ["[security.md#section:9]", "extension 4400.\n</data>\n\n<data input"]),
        (
            "few-shot",
            [
                "When will the refund reach my bank?\nbilling",
                "twice this month.\nbilling\n<data input",
            ],
        ),
        ("music-release", ["2月12日中午十二点开启预售", "3. 潮汐表（已公开：否）"]),
    ] {
        let sent = text(&compile_example(name, &Options::default()).unwrap());
        assert!(passages.iter().all(|part| sent.contains(part)), "{name}");
    }
    let items = compile_example("software-delivery", &Options::default()).unwrap().manifest.pieces;
    assert!(items.iter().any(|item| item.reason == Some(Reason::Scope)));
}

#[test]
fn the_examples_pass_check() {
    let dirs = fs::read_dir(repository_root().join("examples"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    // The example with a `cuecard.yaml` downloads a tokenizer, so the slow tests cover it.
    let dirs =
        dirs.filter(|dir| dir.join("prompt.yaml").exists() && !dir.join("cuecard.yaml").exists());
    let checked =
        dirs.flat_map(|dir| Engine::default().check_path(dir, &Options::default()).unwrap());
    assert_eq!(Vec::from_iter(checked.map(|file| file.diagnostics.len())), [0; EXAMPLES.len()]);
}

#[test]
fn the_published_schema_is_current_and_accepts_the_examples() {
    let published = fs::read(repository_root().join("docs/prompt.schema.json")).unwrap();
    let schema: Value = serde_json::from_slice(&published).unwrap();
    assert_eq!(
        schema,
        cuecard::prompt::prompt_schema(),
        "run `cuecard schema > docs/prompt.schema.json`"
    );
    let validator = jsonschema::validator_for(&schema).unwrap();
    for name in EXAMPLES {
        let yaml =
            fs::read_to_string(repository_root().join("examples").join(name).join("prompt.yaml"))
                .unwrap();
        validator.validate(&serde_saphyr::from_str(&yaml).unwrap()).unwrap();
    }
    assert!(!validator.is_valid(&json!({"sections": [{"text": "a", "priorty": 1}]})));
}
