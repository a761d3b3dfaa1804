//! The source files of the prompt being optimised: applies drafts to them, and writes the final version.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use cuecard_compiler::{ChangelogEntry, Document, Prompt, PromptSource, as_template, compare};
use cuecard_core::{Code, Diagnostic};
use cuecard_eval::Draft;
use cuecard_registry::{PromptFiles, store};
use cuecard_runtime::{Result, disk};
use serde_json::{Map, Value, json};

use crate::evaluator::Evaluator;

/// The prompt being optimised, with the source files that drafts are applied to.
pub(super) struct EditablePrompt {
    /// The name of the prompt in reports.
    pub(super) reference: String,
    pub(crate) prompt: Arc<Prompt>,
    pub(super) files: PromptFiles,
    /// Edits the main file while keeping its comments and layout.
    editor: PromptSource,
}

impl EditablePrompt {
    pub(super) fn from_reference(evaluator: &Evaluator, reference: &str) -> Result<Self> {
        let (prompt, files) = evaluator.registry().load_with_files(reference)?;
        Self::new(reference, prompt, files)
    }

    /// Builds a minimal prompt called `name`, with `task` as its system text followed by each of `inputs`.
    pub(super) fn for_task(
        task: &str,
        name: &str,
        inputs: &[String],
        model: Option<&String>,
    ) -> Result<Self> {
        let text = as_template(task.trim()).filter(|text| !text.is_empty());
        let text = text.ok_or_else(|| {
            Diagnostic::error(Code::InvalidPrompt, "the task is empty, or holds `endraw`")
        })?;
        let names = inputs.iter().map(|name| name.trim().to_lowercase().replace([' ', '-'], "_"));
        let line = |name: String| {
            if inputs.len() > 1 {
                format!("  - text: \"{name}: {{{{ {name} }}}}\"\n")
            } else {
                format!("  - text: \"{{{{ {name} }}}}\"\n")
            }
        };
        let yaml = format!(
            "name: {}\n{}inputs:\n{}sections:\n  - role: system\n    text: {}\n{}",
            json!(name),
            model.map(|model| format!("model: {}\n", json!(model))).unwrap_or_default(),
            names.clone().map(|name| format!("  {name}: text\n")).collect::<String>(),
            json!(text),
            names.map(line).collect::<String>(),
        );
        let files = PromptFiles {
            main: "task.yaml".into(),
            files: BTreeMap::from([("task.yaml".into(), yaml)]),
        };
        Self::new("the task", Arc::new(files.load()?), files)
    }

    fn new(reference: &str, prompt: Arc<Prompt>, files: PromptFiles) -> Result<Self> {
        let editor =
            PromptSource::new(Document::new(&files.main, &files.files[&files.main]), &prompt)?;
        Ok(Self { reference: reference.to_owned(), prompt, files, editor })
    }

    /// Returns the draft that leaves the prompt unchanged.
    pub(super) fn original_draft(&self) -> Draft {
        Draft { texts: self.editor.texts(), examples: Vec::new() }
    }

    /// Returns the files with `draft` applied and the top-level `keys` set.
    pub(super) fn revised(&self, draft: &Draft, keys: Map<String, Value>) -> Result<PromptFiles> {
        let turns: Vec<_> = draft
            .examples
            .iter()
            .flat_map(|example| [&*example.user, &example.assistant])
            .collect();
        let mut files = self.files.clone();
        files.files.insert(files.main.clone(), self.editor.revised(&draft.texts, &turns, keys)?);
        Ok(files)
    }

    /// Loads the prompt with `draft` applied. Fails if anything other than its wording has changed.
    pub(super) fn load(&self, draft: &Draft) -> Result<Prompt> {
        let prompt = self.revised(draft, Map::new())?.load()?;
        match compare(&self.prompt, &prompt).first() {
            Some(effect) => Err(Diagnostic::error(Code::InvalidPrompt, &effect.message).into()),
            None => Ok(prompt),
        }
    }

    /// Returns the files with `draft` applied as the next version, with `change` in its changelog.
    pub(super) fn next_version(&self, draft: &Draft, change: String) -> Result<PromptFiles> {
        let mut metadata = self.prompt.metadata().clone();
        let date = store::now().strftime("%F").to_string();
        metadata.version = metadata.version.as_deref().map(bump_version);
        metadata.last_modified = metadata.last_modified.map(|_| date.clone());
        let entry = ChangelogEntry {
            version: metadata.version.clone(),
            date: Some(date),
            change: Some(change),
            author: Some("cuecard optimize".into()),
        };
        let is_newest_first = metadata.changelog.first().map(|entry| &entry.date)
            > metadata.changelog.last().map(|entry| &entry.date);
        metadata
            .changelog
            .insert(if is_newest_first { 0 } else { metadata.changelog.len() }, entry);
        let mut metadata = without_blanks(json!(metadata));
        // Metadata keys that the file sets at its top level stay there.
        if let Some(fields) = metadata.as_object_mut() {
            fields.retain(|key, _| !self.editor.has(key));
        }
        // The new file's stem must not rename the prompt.
        self.revised(
            draft,
            Map::from_iter([
                ("name".into(), json!(self.prompt.identity().name)),
                ("metadata".into(), metadata),
            ]),
        )
    }

    /// Fails if `output` already exists, or if a fragment would overwrite a different file next to it.
    pub(super) fn check_output(&self, output: &Path, evaluator: &Evaluator) -> Result<()> {
        evaluator.runtime().settings().check_path_access(output)?;
        if !cuecard_runtime::is_path(output) {
            return Err(Diagnostic::error(
                Code::InvalidName,
                format!("{} does not end in .yaml, as a prompt file does", output.display()),
            )
            .into());
        }
        disk::ensure_absent(output)
            .map_err(|error| error.hint("name another file, or remove that one"))?;
        for (name, text) in self.files.files.iter().filter(|(name, _)| **name != self.files.main) {
            let path = disk::parent_dir(output).join(name);
            if disk::read_document(&path, &evaluator.runtime().settings().limits)
                .ok()
                .is_none_or(|existing| *existing.text != **text)
            {
                disk::ensure_absent(&path).map_err(|error| {
                    error.hint(
"the prompt needs another fragment of that name; write into another directory",
                    )
                })?;
            }
        }
        Ok(())
    }
}

/// Writes the prompt file to `output`, and any missing fragments next to it.
pub(super) fn write(files: &PromptFiles, output: &Path) -> Result<(), Diagnostic> {
    for (name, text) in &files.files {
        let path = if *name == files.main {
            output.to_owned()
        } else {
            disk::parent_dir(output).join(name)
        };
        if *name == files.main || !path.exists() {
            disk::write_atomic(&path, disk::WriteMode::New, |out| out.write_all(text.as_bytes()))?;
        }
    }
    Ok(())
}

/// Increments the last number in `version`.
fn bump_version(version: &str) -> String {
    let end = version.rfind(|c: char| c.is_ascii_digit()).map_or(0, |last| last + 1);
    let head = version[..end].trim_end_matches(|c: char| c.is_ascii_digit());
    version[head.len()..end].parse::<u64>().map_or_else(
        |_| format!("{version}.1"),
        |number| format!("{head}{}{}", u128::from(number) + 1, &version[end..]),
    )
}

/// Removes null and empty-list fields at every depth.
fn without_blanks(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            let kept =
                fields.into_iter().filter(|(_, value)| !value.is_null() && *value != json!([]));
            kept.map(|(key, value)| (key, without_blanks(value))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_blanks).collect(),
        other => other,
    }
}
