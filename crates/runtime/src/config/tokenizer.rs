//! Interprets a model's `tokenizer` setting.

use std::path::Path;

use cuecard_core::{Code, Diagnostic, Tokenizer};

use super::model_location::ModelLocation;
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
    match ModelLocation::resolve(name, dir) {
        Some(ModelLocation::Path(path)) if path.is_file() && path.ends_with(TOKENIZER_FILE) => {
            return Ok(Tokenizer::Directory(disk::parent_dir(&path).into()));
        }
        Some(ModelLocation::Path(path)) => return Ok(Tokenizer::Directory(path)),
        Some(ModelLocation::Hub(name)) => return Ok(Tokenizer::Hub(name)),
        None => {}
    }
    Err(Diagnostic::error(Code::InvalidModel, format!("unknown tokenizer `{name}`")).hint(
        "name a directory such as ./qwen, a model on Hugging Face such as Qwen/Qwen3-8B, \
         or o200k_base, cl100k_base, estimate or estimate_large",
    ))
}
