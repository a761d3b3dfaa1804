//! Reads the rows of a batch, and maps their columns to the prompt's inputs.

use std::path::Path;

use cuecard_compiler::{Attachment, Inputs, Origin, exact_json};
use cuecard_core::{Code, Diagnostic, Digest, find_column, format_list};
use cuecard_runtime::{BoundPrompt, Options, Result, Runtime};
use indexmap::IndexSet;
use serde_json::{Map, Value, json};

/// A fingerprint is a digest after a letter, which keeps a spreadsheet from reading it as a number.
pub(super) const FINGERPRINT_LENGTH: usize = 1 + Digest::LENGTH;

/// A file of rows, and the prompt that is run on them.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub(super) runtime: &'a Runtime,
    pub(super) prompt: &'a BoundPrompt,
    pub(super) file: &'a Attachment,
    /// The directory that paths in the rows are relative to.
    pub(super) dir: &'a Path,
    pub(super) options: &'a Options,
}

/// One row, ready to be run.
pub(super) struct Row {
    /// The row's position, starting from 1.
    pub(super) number: usize,
    pub(super) fields: Map<String, Value>,
    /// The row's inputs on top of the shared ones, or why it has none.
    pub(super) inputs: Result<Inputs, Diagnostic>,
    /// A hash of everything that decides the row's requests. An earlier result counts only if it has the same one.
    pub(super) fingerprint: String,
}

/// What a first pass over the file finds.
#[derive(Default)]
pub(super) struct Survey {
    pub(super) rows: usize,
    pub(super) columns: IndexSet<String>,
    pub(super) warnings: Vec<Diagnostic>,
}

/// Adds the files among `inputs` to `digest`: their content if it is in memory, and else their size and time.
fn add_files(digest: &mut Digest, prompt: &BoundPrompt, inputs: &Inputs) {
    for file in prompt.prompt().inputs().iter().flat_map(|input| inputs.attachments(&input.name)) {
        match &file.origin {
            Origin::Bytes(bytes) => digest.update(bytes),
            Origin::Path(path) => digest.update(format!(
                "{:?}",
                path.metadata().ok().map(|file| (file.len(), file.modified().ok()))
            )),
        }
    }
}

impl<'a> Rows<'a> {
    /// Reads the whole file once, so that a fault in it, or a missing column, is found before anything is paid for.
    pub(super) fn survey(self) -> Result<Survey> {
        let mut survey = Survey::default();
        let mut first_error = None;
        for block in self.runtime.record_blocks(self.file, self.options)? {
            let block = block?;
            self.options.check_cancelled()?;
            for warning in block.warnings() {
                if survey.warnings.iter().all(|earlier| earlier.code != warning.code) {
                    survey.warnings.push(warning.clone());
                }
            }
            for position in block.positions() {
                survey.rows += 1;
                match block.get(position) {
                    Ok(record) => {
                        survey.columns.extend(record.fields.into_iter().map(|(name, _)| name));
                    }
                    Err(error) => first_error = first_error.or(Some(error)),
                }
            }
        }
        match first_error {
            Some(error) if survey.columns.is_empty() => Err(error.into()),
            _ if survey.rows == 0 => Ok(survey),
            _ => Ok(self.check_columns(&survey.columns).map(|()| survey)?),
        }
    }

    fn check_columns(self, columns: &IndexSet<String>) -> Result<(), Diagnostic> {
        let prompt = self.prompt.prompt();
        let has_column = |name: &str| find_column(columns, name).is_some();
        let shared = self.prompt.inputs().to_json();
        let needed = prompt.inputs().iter().filter(|input| {
            !input.optional && !prompt.has_step(&input.name) && !shared.contains_key(&*input.name)
        });
        let problem = match needed.map(|input| &input.name).find(|name| !has_column(name)) {
            Some(name) => format!("has no column for the input `{name}`"),
            None if prompt.inputs().iter().any(|input| has_column(&input.name)) => return Ok(()),
            None => "has no column for any input of the prompt".to_owned(),
        };
        let names = Vec::from_iter(columns.iter().map(|name| format!("`{name}`")));
        Err(Diagnostic::error(Code::MissingInput, format!("{} {problem}", self.file.file_name()))
            .hint(format!(
                "its columns are {}; rename one, or give the input one value for all rows",
                format_list(&names)
            )))
    }

    /// Iterates over the rows.
    pub(super) fn read(self) -> Result<impl Iterator<Item = Result<Row>> + Send + 'a> {
        let shared_hash = self.shared_hash()?;
        let records =
            self.runtime.record_blocks(self.file, self.options)?.flat_map(|block| match block {
                Ok(block) => {
                    Vec::from_iter(block.positions().map(|position| Ok(block.get(position))))
                }
                Err(error) => vec![Err(error)],
            });
        Ok(records.zip(1..).map(move |(record, number)| {
            let (fields, inputs) = match record? {
                Ok(record) => {
                    // A record's own fields have JSON numbers as text.
                    let fields = match record.json.and_then(|json| exact_json(&json.text)) {
                        Some(Value::Object(fields)) => fields,
                        _ => record.fields,
                    };
                    (fields, record.inputs.select_for(self.prompt.prompt(), self.dir))
                }
                Err(error) => (Map::new(), Err(error)),
            };
            let mut digest = Digest::default();
            digest.update(&shared_hash);
            digest.update(serde_json::to_vec(&fields).unwrap_or_default());
            let inputs = inputs.map(|inputs| {
                add_files(&mut digest, self.prompt, &inputs);
                self.prompt.inputs().clone().merge(&inputs)
            });
            Ok(Row { number, fields, inputs, fingerprint: format!("r{}", digest.finish()) })
        }))
    }

    /// Hashes what all rows have in common.
    fn shared_hash(self) -> Result<String> {
        let prompt = self.prompt.prompt();
        let Options { window, reserve, parameters, grants, .. } = self.options;
        let model = self.runtime.model(Some(prompt), self.options)?.id;
        let mut digest = Digest::default();
        digest.update(
            json!([
                prompt.identity().checksum,
                model,
                window,
                reserve,
                parameters,
                grants,
                self.prompt.inputs().to_json()
            ])
            .to_string(),
        );
        add_files(&mut digest, self.prompt, self.prompt.inputs());
        Ok(digest.finish())
    }
}
