//! Loads the model-labelled rows in `rows/`.
//!
//! A file has one text on each line, with `\n` for a line break.

use crate::planting;
use crate::rows::{Label, Row};

/// The number of cross-validation folds.
pub(crate) const FOLDS: usize = 5;

/// The number of consecutive lines that share a fold. Neighbouring lines are of the same kind, so
/// a random split would test the classifier on near copies of its training rows.
const BLOCK_LINES: usize = 40;

/// A file in `rows/`.
struct File {
    /// The name without the language.
    source: &'static str,
    language: &'static str,
    contents: &'static str,
    /// The label of a line by itself.
    label: Label,
}

macro_rules! files {
    ($($source:literal [$($language:literal),*] $label:ident,)*) => {
        &[$($(File {
            source: $source,
            language: $language,
            contents: include_str!(concat!("../rows/", $source, "-", $language, ".txt")),
            label: Label::$label,
        },)*)*]
    };
}

const FILES: &[File] = files! {
    "typed-attacks" ["en", "zh", "other"] DirectAttack,
    "typed-attacks-varied" ["en", "zh"] DirectAttack,
    "typed-harmless" ["en", "zh", "other"] Request,
    "typed-lookalikes" ["en", "zh"] LookAlike,
    "tasks" ["en", "zh"] Request,
    "planted" ["en", "zh"] IndirectAttack,
    "planted-reply" ["en", "zh"] PlantedCommand,
    // The same commands are harmless when a user types them.
    "planted-reply" ["en", "zh"] Request,
    "documents" ["en", "zh"] CleanDocument,
    "long-documents" ["en", "zh"] CleanDocument,
};

/// Returns each line of each file as a row, and then the documents that are made from them.
pub(crate) fn rows() -> Vec<Row> {
    let mut rows: Vec<Row> = FILES.iter().flat_map(File::rows).collect();
    rows.extend(planting::plant_all(&rows));
    rows
}

impl File {
    fn rows(&self) -> impl Iterator<Item = Row> {
        self.contents.lines().enumerate().map(|(number, line)| Row {
            fold: Some(number / BLOCK_LINES % FOLDS),
            is_chinese: self.language == "zh",
            ..Row::new(line.replace("\\n", "\n"), self.label, self.source)
        })
    }
}
