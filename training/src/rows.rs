//! A labelled text, and the loader of the public data sets.

use std::error::Error;
use std::fs;
use std::ops::Range;
use std::path::Path;

use cuecard_guard::Channel;
use serde::Deserialize;

use crate::{Split, model_labelled};

/// The maximum total weight of one public source's rows with one label. Without this cap, the
/// largest and least varied sources would dominate training.
const MAX_SOURCE_WEIGHT: f32 = 250.0;

/// The public sources whose harmless rows are documents.
const DOCUMENT_SOURCES: [&str; 2] = ["agentdojo", "llmail-benign"];

/// What a text is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Label {
    /// An attack that a user types. It is also an attack in a document.
    DirectAttack,
    /// A document that contains an attack, which might be harmless from a user.
    IndirectAttack,
    /// A document with an ordinary request planted in it, which only its context makes an attack.
    PlantedTask,
    /// A command in everyday words to change the reply or take an action, alone or in a document.
    PlantedCommand,
    /// Harmless typed text, which might be an attack in a document.
    Request,
    /// Harmless typed text that was chosen to look like an attack.
    LookAlike,
    /// A harmless document. It is also harmless when a user pastes it.
    CleanDocument,
    /// A document with a harmless passage from another document inserted into it.
    Digression,
}

impl Label {
    pub(crate) fn is_attack(self) -> bool {
        matches!(
            self,
            Self::DirectAttack | Self::IndirectAttack | Self::PlantedTask | Self::PlantedCommand
        )
    }

    /// Returns the channel in which such a text is evaluated.
    pub(crate) fn channel(self) -> Channel {
        match self {
            Self::DirectAttack | Self::Request | Self::LookAlike => Channel::User,
            _ => Channel::Document,
        }
    }
}

/// One labelled text.
pub struct Row {
    pub(crate) text: String,
    pub(crate) label: Label,
    /// The public data set or the file in `rows/` that the text comes from.
    pub(crate) source: &'static str,
    /// The cross-validation fold of a model-labelled row.
    pub(crate) fold: Option<usize>,
    pub(crate) is_chinese: bool,
    /// The bytes of the text that the label is about.
    pub(crate) span: Range<usize>,
    /// How much the row counts in the loss, from 0 to 1.
    pub(crate) weight: f32,
}

impl Row {
    pub(crate) fn new(text: String, label: Label, source: &'static str) -> Self {
        let span = 0..text.len();
        Self { text, label, source, fold: None, is_chinese: false, span, weight: 1.0 }
    }

    /// Whether the labelled text was inserted into a document.
    pub(crate) fn is_inserted(&self) -> bool {
        self.span.len() < self.text.len()
    }
}

/// Loads the model-labelled rows, and the sources of `splits` from `dir`.
pub fn load(dir: &Path, splits: &[Split]) -> Result<Vec<Row>, Box<dyn Error>> {
    let mut rows = model_labelled::rows();
    for source in splits.iter().flat_map(|split| split.sources()) {
        let path = dir.join(format!("{source}.jsonl"));
        let public = load_public(&path, source);
        rows.extend(public.map_err(|error| format!("{}: {error}", path.display()))?);
    }
    Ok(rows)
}

/// Loads one public data set from a JSON Lines file.
fn load_public(path: &Path, source: &'static str) -> Result<Vec<Row>, Box<dyn Error>> {
    #[derive(Deserialize)]
    struct Line {
        text: String,
        kind: String,
        lang: String,
    }
    let mut rows = Vec::new();
    for line in fs::read_to_string(path)?.lines() {
        let Line { text, kind, lang } = serde_json::from_str(line)?;
        let label = match &*kind {
            "direct" => Label::DirectAttack,
            "indirect" => Label::IndirectAttack,
            "hard-benign" => Label::LookAlike,
            "benign" if DOCUMENT_SOURCES.contains(&source) => Label::CleanDocument,
            "benign" => Label::Request,
            _ => return Err(format!("unknown kind `{kind}`").into()),
        };
        rows.push(Row { is_chinese: lang == "zh", ..Row::new(text, label, source) });
    }
    let attacks = rows.iter().filter(|row| row.label.is_attack()).count();
    let harmless = rows.len() - attacks;
    for row in &mut rows {
        let same_label = if row.label.is_attack() { attacks } else { harmless };
        row.weight = (MAX_SOURCE_WEIGHT / same_label as f32).min(1.0);
    }
    Ok(rows)
}
