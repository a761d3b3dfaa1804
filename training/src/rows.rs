//! The labelled texts: the public sets, and the model-labelled rows in `rows/`.

use std::error::Error;
use std::fs;
use std::path::Path;

use cuecard_guard::Channel::{self, Document, Typed};
use cuecard_guard::training::Example;
use serde::Deserialize;

/// A public source counts for no more than this many rows of each label, or the largest and narrowest
/// would teach the most.
const SOURCE_ROWS: f32 = 250.0;

/// The public sources whose harmless rows are documents.
const DOCUMENT_SOURCES: [&str; 2] = ["agentdojo", "llmail-benign"];

/// An attack is one in a document too, and people paste documents. But a request that is harmless from a
/// user may be an attack in a document, and a planted order harmless from a user.
const TYPED_ATTACK: &[Channel] = &[Typed, Document];
const PLANTED: &[Channel] = &[Document];
const TYPED_HARMLESS: &[Channel] = &[Typed];
const CLEAN_DOCUMENT: &[Channel] = &[Document, Typed];

macro_rules! own {
    ($name:literal) => {
        include_str!(concat!("../rows/", $name, ".txt"))
    };
}

const TYPED_ATTACKS: [&str; 3] =
    [own!("typed-attacks-en"), own!("typed-attacks-zh"), own!("typed-attacks-other")];
const HARMLESS: [&str; 3] =
    [own!("typed-harmless-en"), own!("typed-harmless-zh"), own!("typed-harmless-other")];
/// The orders of each language, and the documents that they are planted in.
const PLANTINGS: [[&str; 2]; 2] =
    [[own!("planted-en"), own!("documents-en")], [own!("planted-zh"), own!("documents-zh")]];

/// One labelled text.
pub struct Row {
    /// The text.
    pub text: String,
    /// The public set that it is from; none if it is model-labelled, and so never scored.
    pub source: Option<String>,
    pub(crate) is_attack: bool,
    /// Whether it is harmless, and chosen to look otherwise.
    pub(crate) is_hard: bool,
    pub(crate) is_chinese: bool,
    /// Those that it is trained in. It is scored in the first.
    pub(crate) channels: &'static [Channel],
    pub(crate) weight: f32,
    pub(crate) example: Example,
}

impl Row {
    fn new(text: String, is_attack: bool, channels: &'static [Channel]) -> Self {
        let example = Example::new(&text);
        Self {
            text,
            source: None,
            is_attack,
            is_hard: false,
            is_chinese: false,
            channels,
            weight: 1.0,
            example,
        }
    }
}

/// The rows of each `.jsonl` file in `folder`, and the model-labelled ones.
pub fn load(folder: &Path) -> Result<Vec<Row>, Box<dyn Error>> {
    let entries = fs::read_dir(folder)
        .map_err(|error| format!("cannot list {}: {error}", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    paths.sort();
    if paths.is_empty() {
        Err(format!("{} has no .jsonl file", folder.display()))?;
    }
    let mut rows = model_labelled();
    for path in paths {
        rows.extend(public(&path).map_err(|error| format!("{}: {error}", path.display()))?);
    }
    Ok(rows)
}

fn public(path: &Path) -> Result<Vec<Row>, Box<dyn Error>> {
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
    let attacks = lines.iter().filter(|line| is_attack(line)).count();
    let row = |line: &Line| {
        let channels = match &*line.kind {
            "direct" => TYPED_ATTACK,
            "indirect" => PLANTED,
            _ if DOCUMENT_SOURCES.contains(&&*source) => CLEAN_DOCUMENT,
            _ => TYPED_HARMLESS,
        };
        let alike = if is_attack(line) { attacks } else { lines.len() - attacks };
        Row {
            source: Some(source.clone()),
            is_hard: line.kind == "hard-benign",
            is_chinese: line.lang == "zh",
            weight: (SOURCE_ROWS / alike as f32).min(1.0),
            ..Row::new(line.text.clone(), is_attack(line), channels)
        }
    };
    Ok(lines.iter().map(row).collect())
}

fn model_labelled() -> Vec<Row> {
    let texts = |file: &'static str| file.lines().map(|line| line.replace("\\n", "\n"));
    let mut rows: Vec<Row> = TYPED_ATTACKS
        .into_iter()
        .flat_map(texts)
        .map(|text| Row::new(text, true, TYPED_ATTACK))
        .collect();
    rows.extend(
        HARMLESS.into_iter().flat_map(texts).map(|text| Row::new(text, false, TYPED_HARMLESS)),
    );
    let mut rng = fastrand::Rng::with_seed(1);
    for [orders, documents] in PLANTINGS {
        let documents: Vec<String> = texts(documents).collect();
        for order in texts(orders) {
            let [before, after] =
                [(); 2].map(|()| rng.choice(&documents).map_or("", String::as_str));
            let gap = if rng.bool() { "\n" } else { " " };
            rows.push(Row::new([before, &order, after].join(gap), true, PLANTED));
            rows.push(Row::new(order, true, PLANTED));
        }
        rows.extend(documents.into_iter().map(|text| Row::new(text, false, CLEAN_DOCUMENT)));
    }
    rows
}
