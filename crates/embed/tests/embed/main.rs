//! Tests of the classifier on the tiny models that `fixtures/make.py` writes.

mod errors;
mod reference;
mod windows;

use std::path::{Path, PathBuf};

use cuecard_embed::Classifier;
use serde_json::Value;
use tempfile::TempDir;

const MODELS: [&str; 4] = ["bert", "deberta-v2", "distilbert", "roberta"];

fn fixture(model: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(model)
}

fn load(model: &str) -> Classifier {
    Classifier::load(&fixture(model)).expect("the fixture loads")
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).expect("the file exists")).expect("it is JSON")
}

/// Returns a copy of the required files of `model`.
fn copy(model: &str) -> TempDir {
    let dir = TempDir::new().expect("a temporary directory can be made");
    for name in Classifier::REQUIRED_FILES {
        std::fs::copy(fixture(model).join(name), dir.path().join(name)).expect("the file exists");
    }
    dir
}

/// Returns a copy of `model` in which the JSON file `name` has the keys and values of `changes`.
fn edited(model: &str, name: &str, changes: &Value) -> TempDir {
    let dir = copy(model);
    let path = dir.path().join(name);
    let mut content = read_json(&path);
    for (key, value) in changes.as_object().expect("the changes are an object") {
        content[key] = value.clone();
    }
    std::fs::write(path, content.to_string()).expect("the copy is writable");
    dir
}
