//! Models that must be rejected, because their scores would be wrong.

use std::path::Path;

use cuecard_embed::{Classifier, WEIGHTS_FILE};
use serde_json::json;

use crate::{copy, edited};

fn load_error(dir: &Path) -> String {
    Classifier::load(dir).expect_err("the model is rejected").to_string()
}

/// Returns a copy of the BERT model whose weights file has been through `change`.
fn with_weights(change: impl FnOnce(&mut Vec<u8>)) -> tempfile::TempDir {
    let dir = copy("bert");
    let path = dir.path().join(WEIGHTS_FILE);
    let mut bytes = std::fs::read(&path).expect("the file exists");
    change(&mut bytes);
    std::fs::write(path, bytes).expect("the copy is writable");
    dir
}

#[test]
fn an_error_says_what_is_wrong_with_the_configuration() {
    for (changes, expected) in [
        (
            json!({"model_type": "modernbert"}),
            "config.json: the model type `modernbert` is not supported; the supported types are bert, \
             deberta-v2, distilbert, roberta, xlm-roberta",
        ),
        (
            json!({"architectures": ["BertForTokenClassification"]}),
            "config.json: the model is a `BertForTokenClassification`, which has no classification head \
             for whole texts",
        ),
        (
            json!({"hidden_act": "relu"}),
            r#"config.json: `hidden_act` is "relu", but only "gelu" is supported"#,
        ),
        (json!({"hidden_size": null}), "config.json: `hidden_size` is missing"),
        (json!({"num_attention_heads": 0}), "config.json: its sizes are inconsistent"),
        (
            json!({"id2label": {"0": "A", "2": "B"}}),
            "config.json: `id2label` must number the labels from 0, without gaps",
        ),
        (
            json!({"id2label": {"0": "A", "1": "B"}}),
            "model.safetensors: config.json names 2 labels, but the classification head has 1",
        ),
    ] {
        assert_eq!(load_error(edited("bert", "config.json", &changes).path()), expected);
    }
}

#[test]
fn an_unsupported_option_is_named() {
    for (model, key, value) in [
        ("bert", "is_decoder", json!(true)),
        ("bert", "position_embedding_type", json!("relative_key")),
        ("bert", "problem_type", json!("regression")),
        ("deberta-v2", "attention_head_size", json!(4)),
        ("deberta-v2", "conv_kernel_size", json!(3)),
        ("deberta-v2", "embedding_size", json!(6)),
        ("deberta-v2", "norm_rel_ebd", json!("none")),
        ("deberta-v2", "pooler_hidden_act", json!("tanh")),
        ("deberta-v2", "pos_att_type", json!(["c2p"])),
        ("deberta-v2", "position_biased_input", json!(true)),
        ("deberta-v2", "position_buckets", json!(-1)),
        ("deberta-v2", "relative_attention", json!(false)),
        ("deberta-v2", "share_att_key", json!(null)),
        ("deberta-v2", "type_vocab_size", json!(2)),
        ("distilbert", "activation", json!("relu")),
        ("roberta", "pad_token_id", json!(0)),
    ] {
        let error = load_error(edited(model, "config.json", &json!({key: value})).path());
        assert!(error.starts_with(&format!("config.json: `{key}` ")), "{error}");
    }
}

#[test]
fn a_missing_file_is_named() {
    for name in Classifier::REQUIRED_FILES {
        let dir = copy("bert");
        std::fs::remove_file(dir.path().join(name)).unwrap();
        assert!(load_error(dir.path()).starts_with(&format!("{name}: ")));
    }
}

#[test]
fn weights_without_a_head_are_rejected() {
    let dir = with_weights(|bytes| {
        let name = b"classifier.weight";
        let start = bytes.windows(name.len()).position(|found| found == name).unwrap();
        bytes[start] = b'x';
    });
    assert_eq!(
        load_error(dir.path()),
        "model.safetensors: the model has no classification head: there is no tensor `classifier.weight`"
    );
}

#[test]
fn damaged_weights_give_no_scores() {
    let dir = with_weights(|bytes| bytes.truncate(bytes.len() - 1));
    assert_eq!(load_error(dir.path()), "model.safetensors: the file is incomplete");

    let dir = with_weights(|bytes| {
        let last = bytes.len() - size_of::<f32>();
        bytes[last..].copy_from_slice(&f32::NAN.to_le_bytes());
    });
    let error = Classifier::load(dir.path()).unwrap().classify("ok").unwrap_err();
    assert_eq!(
        error.to_string(),
        "the model's scores are not numbers, so its weights may be damaged"
    );
}
