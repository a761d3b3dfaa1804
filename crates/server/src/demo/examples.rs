//! The examples, which are inside the binary.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use cuecard::registry::PRODUCTION;
use cuecard::{Attachment, Engine, InputType, Result};

use super::history::note;
use crate::console::{Filled, Upload};

macro_rules! files {
    ($($folder:literal: $($name:literal),*;)*) => {
        &[$($((
            concat!($folder, "/", $name),
            include_bytes!(concat!("../../../../examples/", $folder, "/", $name)),
        )),*),*]
    };
}

/// Each file by its path, which is also its id as an [`Upload`].
pub(super) const FILES: &[(&str, &[u8])] = files! {
    "support": "prompt.yaml", "inputs.yaml", "fragments/vip.yaml", "policy.md", "orders.csv", "photo.jpg";
    "triage": "prompt.yaml", "inputs.yaml", "suite.yaml", "tickets.csv";
    "few-shot": "prompt.yaml", "inputs.yaml", "suite.yaml", "examples.csv";
    "music-release": "prompt.yaml", "inputs.yaml", "plan.md", "cover.png";
    "office-research": "prompt.yaml", "inputs.yaml", "review.pdf", "minutes.docx", "sales.xlsx";
    "retrieval": "prompt.yaml", "inputs.yaml";
    "software-delivery": "prompt.yaml", "inputs.yaml", "change.diff", "incidents.jsonl", "src/retry.js", "src/upload.js";
};

fn upload(id: &str) -> Upload {
    Upload { id: id.to_owned(), name: cuecard::front::file_name(id).to_owned(), encoding: None }
}

/// The tables in the folder `name`.
pub(super) fn tables(name: &str) -> impl Iterator<Item = Upload> {
    FILES
        .iter()
        .filter(move |(path, _)| Path::new(path).starts_with(name) && path.ends_with(".csv"))
        .map(|(path, _)| upload(path))
}

/// Writes them into `folder`, with each prompt on the simulated model.
pub(super) fn write(folder: &Path) -> io::Result<()> {
    for (name, bytes) in FILES {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        if !name.ends_with("prompt.yaml") {
            fs::write(path, bytes)?;
            continue;
        }
        let text = String::from_utf8_lossy(bytes);
        let lines = text.lines().filter(|line| !line.starts_with("# yaml-language-server"));
        let simulated = lines
            .map(|line| if line.starts_with("model:") { "model: simulated/model" } else { line });
        fs::write(path, String::from_iter(simulated.flat_map(|line| [line, "\n"])))?;
    }
    Ok(())
}

/// Puts each prompt in `folder` into production, and gives its inputs by its name.
pub(super) fn publish(engine: &Engine, folder: &Path) -> Result<BTreeMap<String, Filled>> {
    let publish = |example: &str| {
        let own = folder.join(example);
        let name = engine
            .publish(own.join("prompt.yaml"), &[PRODUCTION], &note("The example as it comes"))?
            .swap_remove(0)
            .name;
        let prompt = engine.resolve(&name)?;
        let inputs = engine.load_inputs(&prompt, own.join("inputs.yaml"))?;
        let mut filled = Filled::of(&inputs.to_json(), &prompt);
        for input in prompt.inputs().iter().filter(|input| input.kind == InputType::Files) {
            let file = |file: &Attachment| upload(&format!("{example}/{}", file.name));
            filled.uploads.insert(
                input.name.to_string(),
                inputs.attachments(&input.name).iter().map(file).collect(),
            );
        }
        Ok((name, filled))
    };
    FILES.iter().filter_map(|(path, _)| path.strip_suffix("/prompt.yaml")).map(publish).collect()
}
