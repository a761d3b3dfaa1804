//! The prompt that is being optimised, as files: drafts of it, and the file that is written in the end.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use cuecard_compiler::{ChangelogEntry, Document, Prompt, PromptSource, as_template, compare};
use cuecard_core::{Code, Diagnostic};
use cuecard_eval::Draft;
use cuecard_registry::{PromptFiles, store};
use cuecard_runtime::{Result, disk};
use serde_json::{Map, Value, json};

use crate::handle::Evaluator;

pub(super) struct Source {
    /// What reports call it.
    pub(super) reference: String,
    pub prompt: Arc<Prompt>,
    pub(super) files: PromptFiles,
    manuscript: PromptSource,
}

impl Source {
    pub(super) fn of(evaluator: &Evaluator, reference: &str) -> Result<Self> {
        let (prompt, files) = evaluator.registry().with_files(reference)?;
        Self::new(reference, prompt, files)
    }

    /// The plainest prompt for `task`, called `name`: that as its system text, and then each of `inputs`.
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
            String::from_iter(names.clone().map(|name| format!("  {name}: text\n"))),
            json!(text),
            String::from_iter(names.map(line)),
        );
        let files = PromptFiles {
            main: "task.yaml".into(),
            files: BTreeMap::from([("task.yaml".into(), yaml)]),
        };
        Self::new("the task", Arc::new(files.load()?), files)
    }

    fn new(reference: &str, prompt: Arc<Prompt>, files: PromptFiles) -> Result<Self> {
        let manuscript =
            PromptSource::new(Document::new(&files.main, &files.files[&files.main]), &prompt)?;
        Ok(Self { reference: reference.to_owned(), prompt, files, manuscript })
    }

    pub(super) fn start(&self) -> Draft {
        Draft { texts: self.manuscript.texts(), examples: Vec::new() }
    }

    /// Its files as `draft` has them, with `keys` set at the top.
    pub(super) fn revised(&self, draft: &Draft, keys: Map<String, Value>) -> Result<PromptFiles> {
        let turns =
            Vec::from_iter(draft.examples.iter().flat_map(|one| [&*one.user, &one.assistant]));
        let mut files = self.files.clone();
        files
            .files
            .insert(files.main.clone(), self.manuscript.revised(&draft.texts, &turns, keys)?);
        Ok(files)
    }

    /// The prompt of `draft`, unless it does not load or differs in more than its words.
    pub(super) fn load(&self, draft: &Draft) -> Result<Prompt> {
        let prompt = self.revised(draft, Map::new())?.load()?;
        match compare(&self.prompt, &prompt).first() {
            Some(effect) => Err(Diagnostic::error(Code::InvalidPrompt, &effect.message).into()),
            None => Ok(prompt),
        }
    }

    /// The files of `draft` as the next version, whose changelog says `change`.
    pub(super) fn next_version(&self, draft: &Draft, change: String) -> Result<PromptFiles> {
        let (mut metadata, date) =
            (self.prompt.metadata().clone(), store::now().strftime("%F").to_string());
        metadata.version = metadata.version.as_deref().map(raised);
        metadata.last_modified = metadata.last_modified.map(|_| date.clone());
        let entry = ChangelogEntry {
            version: metadata.version.clone(),
            date: Some(date),
            change: Some(change),
            author: Some("cuecard optimize".into()),
        };
        let is_newest_first = metadata.changelog.first().map(|one| &one.date)
            > metadata.changelog.last().map(|one| &one.date);
        metadata
            .changelog
            .insert(if is_newest_first { 0 } else { metadata.changelog.len() }, entry);
        let mut metadata = without_blanks(json!(metadata));
        // These are read from the top of the file as well, and stay there.
        metadata
            .as_object_mut()
            .into_iter()
            .for_each(|all| all.retain(|key, _| !self.manuscript.has(key)));
        // The new file's stem must not rename the prompt.
        self.revised(
            draft,
            Map::from_iter([
                ("name".into(), json!(self.prompt.identity().name)),
                ("metadata".into(), metadata),
            ]),
        )
    }

    /// Refuses an `output` that is taken, or beside which its fragments cannot stand.
    pub(super) fn check_output(&self, output: &Path, evaluator: &Evaluator) -> Result<()> {
        evaluator.runtime().settings().reading(output)?;
        if !cuecard_runtime::is_path(output) {
            Err(Diagnostic::error(
                Code::InvalidName,
                format!("{} does not end in .yaml, as a prompt file does", output.display()),
            ))?;
        }
        disk::check_free(output)
            .map_err(|taken| taken.hint("name another file, or remove that one"))?;
        for (name, text) in self.files.files.iter().filter(|(name, _)| **name != self.files.main) {
            let path = disk::folder(output).join(name);
            if disk::document(&path, &evaluator.runtime().settings().limits)
                .ok()
                .is_none_or(|own| *own.text != **text)
            {
                disk::check_free(&path).map_err(|taken| {
                    taken.hint(
                        "the prompt needs another fragment of that name; write into another folder",
                    )
                })?;
            }
        }
        Ok(())
    }
}

/// Writes the prompt file at `output`, and beside it those of its fragments that are not there.
pub(super) fn write(files: &PromptFiles, output: &Path) -> Result<(), Diagnostic> {
    for (name, text) in &files.files {
        let path =
            if *name == files.main { output.to_owned() } else { disk::folder(output).join(name) };
        if *name == files.main || !path.exists() {
            disk::write_whole(&path, disk::Making::New, |out| out.write_all(text.as_bytes()))?;
        }
    }
    Ok(())
}

/// `version` with its last number one higher.
fn raised(version: &str) -> String {
    let end = version.rfind(|c: char| c.is_ascii_digit()).map_or(0, |last| last + 1);
    let head = version[..end].trim_end_matches(|c: char| c.is_ascii_digit());
    version[head.len()..end].parse::<u64>().map_or_else(
        |_| format!("{version}.1"),
        |number| format!("{head}{}{}", u128::from(number) + 1, &version[end..]),
    )
}

fn without_blanks(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            let said =
                fields.into_iter().filter(|(_, value)| !value.is_null() && *value != json!([]));
            said.map(|(key, value)| (key, without_blanks(value))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_blanks).collect(),
        other => other,
    }
}
