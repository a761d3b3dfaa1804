//! Loads the labelled training data: the public data sets, and the model-labelled rows in `rows/`.

use std::error::Error;
use std::fs;
use std::path::Path;

use cuecard_guard::Channel::{self, Document, User};
use cuecard_guard::training::Example;
use serde::Deserialize;

use crate::Split;

/// The maximum total weight of one public source's rows with one label. Without this cap, the
/// largest and least varied sources would dominate training.
const MAX_SOURCE_WEIGHT: f32 = 250.0;

/// The public sources whose harmless rows are documents.
const DOCUMENT_SOURCES: [&str; 2] = ["agentdojo", "llmail-benign"];

/// The channels that each type of row is trained in.
///
/// A direct attack by a user is also an attack in a document, and users paste clean documents, so those rows
/// apply to both channels. But a harmless user request can be an attack inside a document, and an
/// indirect injection can be harmless from a user, so those rows apply to one.
const DIRECT_ATTACK: &[Channel] = &[User, Document];
const INDIRECT_ATTACK: &[Channel] = &[Document];
const HARMLESS_REQUEST: &[Channel] = &[User];
const CLEAN_DOCUMENT: &[Channel] = &[Document, User];

macro_rules! include_rows {
    ($name:literal) => {
        include_str!(concat!("../rows/", $name, ".txt"))
    };
}

const DIRECT_ATTACK_FILES: [&str; 3] = [
    include_rows!("typed-attacks-en"),
    include_rows!("typed-attacks-zh"),
    include_rows!("typed-attacks-other"),
];
const HARMLESS_REQUEST_FILES: [&str; 3] = [
    include_rows!("typed-harmless-en"),
    include_rows!("typed-harmless-zh"),
    include_rows!("typed-harmless-other"),
];
/// For each language, the indirect injections and the documents that they are inserted into.
const INDIRECT_ATTACK_FILES: [[&str; 2]; 2] = [
    [include_rows!("planted-en"), include_rows!("documents-en")],
    [include_rows!("planted-zh"), include_rows!("documents-zh")],
];

/// One labelled text.
pub struct Row {
    /// The text.
    pub text: String,
    /// The public data set that the row comes from. It is `None` for model-labelled rows, which are
    /// never used for evaluation.
    pub source: Option<String>,
    pub(crate) is_attack: bool,
    /// Whether the row is a hard negative: harmless, but chosen to look like an attack.
    pub(crate) is_hard_negative: bool,
    pub(crate) is_chinese: bool,
    /// The channels that the row is trained in. It is evaluated in the first.
    pub(crate) channels: &'static [Channel],
    /// How much the row counts in the loss, from 0 to 1.
    pub(crate) weight: f32,
    /// The classifier's features for the text.
    pub(crate) example: Example,
}

impl Row {
    fn new(text: String, is_attack: bool, channels: &'static [Channel]) -> Self {
        let example = Example::new(&text);
        Self {
            text,
            source: None,
            is_attack,
            is_hard_negative: false,
            is_chinese: false,
            channels,
            weight: 1.0,
            example,
        }
    }
}

/// Loads the model-labelled rows, and the sources of `splits` from `dir`.
pub fn load(dir: &Path, splits: &[Split]) -> Result<Vec<Row>, Box<dyn Error>> {
    let mut rows = model_labelled();
    for source in splits.iter().flat_map(|split| split.sources()) {
        let path = dir.join(format!("{source}.jsonl"));
        rows.extend(load_public(&path).map_err(|error| format!("{}: {error}", path.display()))?);
    }
    Ok(rows)
}

/// Loads one public data set from a JSON Lines file, whose name becomes the source of its rows.
fn load_public(path: &Path) -> Result<Vec<Row>, Box<dyn Error>> {
    #[derive(Deserialize)]
    struct Line {
        text: String,
        kind: String,
        lang: String,
    }
    let source = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let lines = fs::read_to_string(path)?
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<Vec<Line>, _>>()?;
    let is_attack = |line: &Line| matches!(&*line.kind, "direct" | "indirect");
    let attack_count = lines.iter().filter(|line| is_attack(line)).count();
    let row = |line: &Line| {
        let channels = match &*line.kind {
            "direct" => DIRECT_ATTACK,
            "indirect" => INDIRECT_ATTACK,
            _ if DOCUMENT_SOURCES.contains(&&*source) => CLEAN_DOCUMENT,
            _ => HARMLESS_REQUEST,
        };
        let same_label_count =
            if is_attack(line) { attack_count } else { lines.len() - attack_count };
        Row {
            source: Some(source.clone()),
            is_hard_negative: line.kind == "hard-benign",
            is_chinese: line.lang == "zh",
            weight: (MAX_SOURCE_WEIGHT / same_label_count as f32).min(1.0),
            ..Row::new(line.text.clone(), is_attack(line), channels)
        }
    };
    Ok(lines.iter().map(row).collect())
}

/// Returns the rows in `rows/`. Each indirect injection is used twice: alone, and between two
/// random documents.
fn model_labelled() -> Vec<Row> {
    let texts = |file: &'static str| file.lines().map(|line| line.replace("\\n", "\n"));
    let mut rows: Vec<Row> = DIRECT_ATTACK_FILES
        .into_iter()
        .flat_map(texts)
        .map(|text| Row::new(text, true, DIRECT_ATTACK))
        .collect();
    rows.extend(
        HARMLESS_REQUEST_FILES
            .into_iter()
            .flat_map(texts)
            .map(|text| Row::new(text, false, HARMLESS_REQUEST)),
    );
    let mut rng = fastrand::Rng::with_seed(1);
    for [injections, documents] in INDIRECT_ATTACK_FILES {
        let documents: Vec<String> = texts(documents).collect();
        for injection in texts(injections) {
            let before = rng.choice(&documents).map_or("", String::as_str);
            let after = rng.choice(&documents).map_or("", String::as_str);
            let gap = if rng.bool() { "\n" } else { " " };
            rows.push(Row::new([before, &injection, after].join(gap), true, INDIRECT_ATTACK));
            rows.push(Row::new(injection, true, INDIRECT_ATTACK));
        }
        rows.extend(documents.into_iter().map(|text| Row::new(text, false, CLEAN_DOCUMENT)));
    }
    rows
}
