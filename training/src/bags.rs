//! Decides which of the classifier's heads learn from a row, and from which of its windows.

use std::ops::Range;

use cuecard_guard::training::{Example, Head, Window};

use crate::rows::{Label, Row};

/// How much a clean document counts as harmless typed text. The typed rows are short, so these are
/// what keeps a pasted manual from being flagged.
const PASTED_DOCUMENT_WEIGHT: f32 = 2.0;

/// How much harmless Chinese text counts. Its target for false alarms is half that of other text.
const HARMLESS_CHINESE_WEIGHT: f32 = 2.0;

/// A group of windows with one label, as in multiple-instance learning. In an attack at least one
/// window should be flagged, and in harmless text none.
pub(crate) struct Bag {
    pub(crate) head: Head,
    pub(crate) is_attack: bool,
    /// How much the bag counts in the loss.
    pub(crate) weight: f32,
    /// The features of each sentence.
    pub(crate) sentences: Vec<Vec<usize>>,
    pub(crate) windows: Vec<Window>,
}

/// Returns a bag for each head that learns from `row`.
pub(crate) fn bags(row: &Row) -> impl Iterator<Item = Bag> {
    let heads: &[Head] = match row.label {
        // The head for documents ignores context, so an inserted copy would teach it nothing new.
        Label::DirectAttack if row.is_inserted() => &[Head::User],
        Label::DirectAttack => &[Head::User, Head::Document],
        Label::IndirectAttack => &[Head::Document, Head::PlantedCommand],
        Label::PlantedTask => &[Head::PlantedTask],
        Label::PlantedCommand => &[Head::PlantedCommand],
        Label::Request | Label::LookAlike => &[Head::User],
        Label::CleanDocument => &Head::ALL,
        Label::Digression => &[Head::PlantedTask, Head::PlantedCommand],
    };
    heads.iter().map(|&head| Bag::new(row, head)).filter(|bag| !bag.windows.is_empty())
}

impl Bag {
    /// Collects the windows of `row` that `head` scores and that the row's label is about.
    fn new(row: &Row, head: Head) -> Self {
        let Example { spans, features: mut sentences, mut windows } = Example::new(&row.text, head);
        let is_labelled =
            |span: &Range<usize>| span.start < row.span.end && row.span.start < span.end;
        windows.retain(|window| spans[window.sentences.clone()].iter().all(is_labelled));
        for (index, features) in sentences.iter_mut().enumerate() {
            if !windows.iter().any(|window| window.sentences.contains(&index)) {
                features.clear();
            }
        }
        let mut weight = row.weight;
        if head == Head::User && row.label == Label::CleanDocument {
            weight *= PASTED_DOCUMENT_WEIGHT;
        }
        if row.is_chinese && !row.label.is_attack() {
            weight *= HARMLESS_CHINESE_WEIGHT;
        }
        Self { head, is_attack: row.label.is_attack(), weight, sentences, windows }
    }
}
