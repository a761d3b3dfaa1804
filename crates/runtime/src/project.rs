//! Creates the starter files of a new project.

use std::path::{Path, PathBuf};

use cuecard_compiler::prompt_schema;

use crate::Result;
use crate::config::SETTINGS_FILE;
use crate::files::disk;

/// Writes a settings file, an example prompt with its inputs, and the JSON Schema for prompt files into `dir`.
/// Returns their paths. If any of them already exists, nothing is written.
pub fn init(dir: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    let dir = dir.as_ref();
    let schema = format!("{:#}\n", prompt_schema());
    let files = [
        (SETTINGS_FILE, include_str!("../starter/settings.yaml")),
        ("prompt.yaml", include_str!("../starter/prompt.yaml")),
        ("inputs.yaml", include_str!("../starter/inputs.yaml")),
        ("handbook.md", include_str!("../starter/handbook.md")),
        ("prompt.schema.json", &schema),
    ]
    .map(|(name, text)| (dir.join(name), text));
    for (path, _) in &files {
        disk::ensure_absent(path)
            .map_err(|error| error.cli_hint("name a new directory: `cuecard init FOLDER`"))?;
    }
    let mut paths = Vec::new();
    for (path, text) in files {
        disk::write_atomic(&path, disk::WriteMode::New, |out| out.write_all(text.as_bytes()))?;
        paths.push(path);
    }
    Ok(paths)
}
