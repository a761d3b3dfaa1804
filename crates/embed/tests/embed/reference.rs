//! Compares labels and probabilities with those of transformers.

use cuecard_embed::Classifier;
use serde::Deserialize;
use serde_json::json;

use crate::{MODELS, edited, fixture, load, read_json};

/// Rounding causes differences below 1e-6 here, and a wrong position bucket causes ones above 1e-3.
const TOLERANCE: f32 = 1e-5;

#[derive(Deserialize)]
struct Reference {
    labels: Vec<String>,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    text: String,
    probabilities: Vec<f32>,
}

fn assert_matches(classifier: &Classifier, model: &str) {
    assert_matches_file(classifier, &format!("{model}/reference.json"));
}

fn assert_matches_file(classifier: &Classifier, file: &str) {
    let reference =
        Reference::deserialize(read_json(&fixture(file))).expect("the reference is valid");
    assert_eq!(classifier.labels(), reference.labels);
    for Case { text, probabilities } in reference.cases {
        let windows = classifier.classify(&text).expect("the text can be classified");
        assert_eq!(windows.len(), 1, "{file}: {text}");
        assert_eq!(windows[0].span, 0..text.len());
        assert_eq!(windows[0].probabilities.len(), probabilities.len());
        for (actual, expected) in windows[0].probabilities.iter().zip(probabilities) {
            assert!(
                (actual - expected).abs() < TOLERANCE,
                "{file}: {actual} for {expected}: {text}"
            );
        }
    }
}

#[test]
fn every_architecture_matches_transformers() {
    for model in MODELS {
        assert_matches(&load(model), model);
    }
}

#[test]
#[ignore = "needs cross-encoder/nli-deberta-v3-xsmall in the directory that DEBERTA names"]
fn a_trained_deberta_matches_transformers() {
    let dir = std::env::var_os("DEBERTA").expect("DEBERTA is set");
    assert_matches_file(&Classifier::load(dir.as_ref()).unwrap(), "trained-reference.json");
}

#[test]
fn other_spellings_of_a_configuration_give_the_same_results() {
    for (model, changes) in [
        ("roberta", json!({"model_type": "xlm-roberta"})),
        ("deberta-v2", json!({"pos_att_type": "p2c|c2p", "max_relative_positions": 512})),
        ("deberta-v2", json!({"id2label": null, "architectures": null})),
    ] {
        let dir = edited(model, "config.json", &changes);
        assert_matches(&Classifier::load(dir.path()).unwrap(), model);
    }
}

#[test]
fn truncation_and_padding_in_the_tokenizer_are_ignored() {
    let changes = json!({
        "truncation": {"direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0},
        "padding": {
            "strategy": {"Fixed": 512}, "direction": "Right", "pad_to_multiple_of": null,
            "pad_id": 0, "pad_type_id": 0, "pad_token": "<unk>",
        },
    });
    let dir = edited("deberta-v2", "tokenizer.json", &changes);
    assert_matches(&Classifier::load(dir.path()).unwrap(), "deberta-v2");
}

#[test]
fn threads_can_share_a_classifier() {
    let classifier = load("deberta-v2");
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_matches(&classifier, "deberta-v2"));
        }
    });
}
