//! Interprets a model's `tokenizer` setting.

use std::path::Path;

use cuecard_core::{Code, Diagnostic, Tokenizer};

use crate::files::disk;

/// The file that holds a Hugging Face tokenizer.
pub(crate) const TOKENIZER_FILE: &str = "tokenizer.json";

/// Resolves `name` to a built-in tokenizer, a local directory or a Hugging Face model. A relative path starts
/// at `dir`, the directory of the settings file.
pub(super) fn resolve(name: &str, dir: &Path) -> Result<Tokenizer, Diagnostic> {
    if let Some(built_in) = Tokenizer::BUILT_IN.into_iter().find(|known| known.to_string() == name)
    {
        return Ok(built_in);
    }
    let path_in_home = name.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
    let path = path_in_home.unwrap_or_else(|| dir.join(name));
    let is_valid_segment = |segment: &str| {
        segment.starts_with(|c: char| c.is_ascii_alphanumeric())
            && segment.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    if path.is_file() && path.ends_with(TOKENIZER_FILE) {
        return Ok(Tokenizer::Directory(disk::parent_dir(&path).into()));
    }
    if path.is_dir() || name.starts_with(['.', '~']) || Path::new(name).is_absolute() {
        return Ok(Tokenizer::Directory(path));
    }
    let (repository, revision) = split_revision(name);
    if let Some((owner, model)) = repository.split_once('/')
        && [owner, model, revision].into_iter().all(is_valid_segment)
    {
        return Ok(Tokenizer::Hub(name.to_owned()));
    }
    Err(Diagnostic::error(Code::InvalidModel, format!("unknown tokenizer `{name}`")).hint(
        "name a directory such as ./qwen, a model on Hugging Face such as Qwen/Qwen3-8B, \
         or o200k_base, cl100k_base, estimate or estimate_large",
    ))
}

/// Splits `owner/model@revision` into the repository and the revision, which defaults to `main`.
pub(crate) fn split_revision(name: &str) -> (&str, &str) {
    name.split_once('@').unwrap_or((name, "main"))
}
