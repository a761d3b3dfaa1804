//! Starts a project.

use std::path::{Path, PathBuf};

use cuecard_compiler::prompt_schema;

use crate::{Result, disk, settings};

/// Writes settings, a prompt with inputs that compile, and the prompt file's schema into `folder`,
/// and gives their paths. If any of them exists, it writes nothing.
pub fn init(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    let folder = folder.as_ref();
    let schema = format!("{:#}\n", prompt_schema());
    let files = [
        (settings::FILE_NAME, include_str!("../starter/settings.yaml")),
        ("prompt.yaml", include_str!("../starter/prompt.yaml")),
        ("inputs.yaml", include_str!("../starter/inputs.yaml")),
        ("handbook.md", include_str!("../starter/handbook.md")),
        ("prompt.schema.json", &schema),
    ]
    .map(|(name, text)| (folder.join(name), text));
    files
        .iter()
        .try_for_each(|(path, _)| disk::check_free(path))
        .map_err(|taken| taken.cli_hint("name a new folder: `cuecard init FOLDER`"))?;
    let write = |(path, text): (PathBuf, &str)| {
        disk::write_whole(&path, disk::Making::New, |out| out.write_all(text.as_bytes()))?;
        Ok(path)
    };
    files.into_iter().map(write).collect()
}
