//! Extracts the classifier's features for training, exactly as a scan does.

use std::ops::Range;

use super::context::Context;
use super::head::Head;
use super::model::{self, Window};
use super::parsed::ParsedText;
use super::{features, sentences};
use crate::normalize::NormalizedText;

/// What one head of the classifier sees of a text.
pub struct Example {
    /// The byte range of each sentence in the text.
    pub spans: Vec<Range<usize>>,
    /// The features of each sentence.
    pub features: Vec<Vec<usize>>,
    /// The runs of sentences that the head scores.
    pub windows: Vec<Window>,
}

impl Example {
    /// Extracts the features and windows of `text` for `head`.
    pub fn new(text: &str, head: Head) -> Self {
        let normalized = NormalizedText::new(text);
        let parsed = ParsedText::new(&normalized.text);
        let sentences = sentences::split(&parsed);
        let context = Context::new(&parsed, &sentences, head.channel());
        let mut features = vec![Vec::new(); sentences.len()];
        for (index, extracted) in features.iter_mut().enumerate() {
            features::extract(&parsed, &sentences[index], |feature| extracted.push(feature));
            if head.uses_context() {
                context.extract(index, |feature| extracted.push(feature));
            }
        }
        let spans =
            sentences.iter().map(|sentence| normalized.original(&parsed.span(&sentence.tokens)));
        let windows =
            (0..sentences.len()).flat_map(|first| model::windows(&parsed, &sentences, first));
        let windows = windows.filter(|window| head.scores(&context, &window.sentences));
        Self { spans: spans.collect(), features, windows: windows.collect() }
    }
}
