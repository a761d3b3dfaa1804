//! The example projects, which are embedded in the binary.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use cuecard::registry::PRODUCTION;
use cuecard::{Attachment, Engine, InputType, Result};

use super::history::audit;
use crate::console::{InputForm, Upload};

macro_rules! files {
    ($($dir:literal: $($name:literal),*;)*) => {
        &[$($((
            concat!($dir, "/", $name),
            include_bytes!(concat!("../../../../examples/", $dir, "/", $name)),
        )),*),*]
    };
}

/// The path and content of each file. The path is also the file's [`Upload`] ID.
pub(super) const FILES: &[(&str, &[u8])] = files! {
    "support": "prompt.yaml", "inputs.yaml", "fragments/vip.yaml", "policy.md", "orders.csv", "photo.jpg";
    "triage": "prompt.yaml", "inputs.yaml", "suite.yaml", "tickets.csv";
    "few-shot": "prompt.yaml", "inputs.yaml", "suite.yaml", "examples.csv";
    "music-release": "prompt.yaml", "inputs.yaml", "plan.md", "cover.png";
    "office-research": "prompt.yaml", "inputs.yaml", "review.pdf", "minutes.docx", "sales.xlsx";
    "retrieval": "prompt.yaml", "inputs.yaml";
    "software-delivery": "prompt.yaml", "inputs.yaml", "change.diff", "incidents.jsonl", "src/retry.js", "src/upload.js";
};

/// Returns a reference to the example file whose path is `id`.
fn upload(id: &str) -> Upload {
    Upload { id: id.to_owned(), name: cuecard_core::file_name(id).to_owned(), encoding: None }
}

/// Returns the CSV files of the example `name`.
pub(super) fn csv_files(name: &str) -> impl Iterator<Item = Upload> {
    FILES
        .iter()
        .filter(move |(path, _)| Path::new(path).starts_with(name) && path.ends_with(".csv"))
        .map(|(path, _)| upload(path))
}

/// Writes the examples into `dir`, changing each prompt to use the simulated model.
pub(super) fn write(dir: &Path) -> io::Result<()> {
    for (name, bytes) in FILES {
        let path = dir.join(name);
        fs::create_dir_all(path.parent().unwrap_or(dir))?;
        if !name.ends_with("prompt.yaml") {
            fs::write(path, bytes)?;
            continue;
        }
        let text = String::from_utf8_lossy(bytes);
        let mut prompt = String::new();
        for line in text.lines().filter(|line| !line.starts_with("# yaml-language-server")) {
            prompt += if line.starts_with("model:") { "model: simulated/model" } else { line };
            prompt.push('\n');
        }
        fs::write(path, prompt)?;
    }
    Ok(())
}

/// Publishes each example in `dir` to production, and returns the sample inputs by prompt name.
pub(super) fn publish(engine: &Engine, dir: &Path) -> Result<BTreeMap<String, InputForm>> {
    let mut samples = BTreeMap::new();
    for example in FILES.iter().filter_map(|(path, _)| path.strip_suffix("/prompt.yaml")) {
        let example_dir = dir.join(example);
        let prompt_path = example_dir.join("prompt.yaml");
        let mut published =
            engine.publish(prompt_path, &[PRODUCTION], &audit("The example as it comes"))?;
        let name = published.swap_remove(0).name;
        let prompt = engine.resolve(&name)?;
        let inputs = engine.load_inputs(&prompt, example_dir.join("inputs.yaml"))?;
        let mut form = InputForm::from_json(&inputs.to_json(), &prompt);
        for input in prompt.inputs().iter().filter(|input| input.kind == InputType::Files) {
            let to_upload = |file: &Attachment| upload(&format!("{example}/{}", file.name));
            let uploads = inputs.attachments(&input.name).iter().map(to_upload).collect();
            form.uploads.insert(input.name.to_string(), uploads);
        }
        samples.insert(name, form);
    }
    Ok(samples)
}
