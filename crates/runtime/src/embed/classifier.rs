//! Runs a Hugging Face text classifier as the second stage of the guard's prompt injection detector.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Memo};
use cuecard_embed::Classifier;
use cuecard_guard::InjectionClassifier;

use super::model_files::ModelFiles;
use crate::cache::Cache;
use crate::config::{Options, Settings};

const HINT: &str = "name a text classifier with `tokenizer.json`, safetensors weights and a DeBERTa-v2, DeBERTa-v3, BERT, DistilBERT or RoBERTa encoder";

/// The names that classifiers give to the label of harmless text. A model that has none of them uses its first label.
const HARMLESS_LABELS: [&str; 7] =
    ["benign", "safe", "legit", "legitimate", "harmless", "normal", "clean"];

/// The probability from which a text is an attack. It is where such models draw the line themselves.
const THRESHOLD: f32 = 0.5;

/// A loaded classifier, with its results so far.
#[derive(Debug)]
struct LocalClassifier {
    model: Classifier,
    /// The index of the label for harmless text, or `None` if the model has only a label for attacks.
    harmless_label: Option<usize>,
    results: Memo<Arc<[Range<usize>]>>,
}

impl LocalClassifier {
    fn new(model: Classifier) -> Self {
        let labels = model.labels();
        let is_harmless = |label: &String| HARMLESS_LABELS.contains(&&*label.to_ascii_lowercase());
        let harmless_label =
            labels.iter().position(is_harmless).or((labels.len() > 1).then_some(0));
        Self { model, harmless_label, results: Memo::default() }
    }

    fn is_attack(&self, probabilities: &[f32]) -> bool {
        self.harmless_label.map_or(probabilities[0], |harmless| 1.0 - probabilities[harmless])
            > THRESHOLD
    }
}

impl InjectionClassifier for LocalClassifier {
    fn find_injections(&self, text: &str) -> Result<Vec<Range<usize>>, Diagnostic> {
        let key = self.results.key(text);
        if let Some(spans) = self.results.get(key) {
            return Ok(spans.to_vec());
        }
        let windows = self.model.classify(text).map_err(|error| {
            Diagnostic::error(Code::InvalidModel, format!("the classifier failed: {error}"))
        })?;
        let attacks = windows.into_iter().filter(|window| self.is_attack(&window.probabilities));
        let mut spans = Vec::from_iter(attacks.map(|window| window.span));
        spans.dedup_by(|next, previous| {
            let overlaps = next.start <= previous.end;
            if overlaps {
                previous.end = next.end;
            }
            overlaps
        });
        self.results.put_with_heap(key, spans[..].into(), size_of_val(&spans[..]));
        Ok(spans)
    }
}

/// Returns the classifier that a guard policy calls `name`. It is loaded only once.
pub(crate) fn classifier(
    name: &str,
    settings: &Settings,
    options: &Options,
    cache: &Cache,
) -> Result<Arc<dyn InjectionClassifier>, Diagnostic> {
    let files = ModelFiles {
        location: &settings.classifier_location(name)?,
        cache_subdir: "classifiers",
        required: &Classifier::REQUIRED_FILES,
        optional: &[],
        hint: HINT,
    };
    cache.classifiers.get_or_insert_with(&files.id(), || {
        let load = |dir: &Path| {
            Classifier::load(dir).map_err(|error| files.load_error("classifier", &error))
        };
        let model = files.load(settings, options, load)?;
        let weight = model.weight();
        Ok((Arc::new(LocalClassifier::new(model)) as Arc<dyn InjectionClassifier>, weight))
    })
}
