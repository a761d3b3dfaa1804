//! Reads the rows of a batch, and maps their columns to the prompt's inputs.

use std::path::Path;

use cuecard_compiler::{Attachment, Environment as _, Inputs, Origin, exact_json};
use cuecard_core::{Code, Diagnostic, Digest, Error, find_column, format_list};
use cuecard_runtime::{BoundPrompt, Options, Record, Records, Result, Runtime, disk};
use indexmap::IndexSet;
use serde_json::{Map, Value, json};

/// Returns the hash in a fingerprint. Its letter keeps a spreadsheet from reading it as a number.
pub(super) fn parse_fingerprint(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix('r').filter(|digits| digits.len() == Digest::LENGTH)?, 16)
        .ok()
}

/// A file of rows, and the prompt that is run on them.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub(super) runtime: &'a Runtime,
    pub(super) prompt: &'a BoundPrompt,
    pub(super) file: &'a Attachment,
    /// The directory that paths in the rows are relative to.
    dir: &'a Path,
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

/// Returns the row's fields, without the empty ones that only another row's extra cells have added.
fn fields_of(record: &mut Record) -> Map<String, Value> {
    // A record's own fields have JSON numbers as text.
    if let Some(Value::Object(fields)) =
        record.json.as_ref().and_then(|json| exact_json(&json.text))
    {
        return fields;
    }
    record.fields.retain(|name, value| !(name.starts_with("column_") && value == ""));
    std::mem::take(&mut record.fields)
}

impl<'a> Rows<'a> {
    /// Without a `dir`, paths in the rows are relative to the directory of `file`.
    pub(super) fn new(
        runtime: &'a Runtime,
        prompt: &'a BoundPrompt,
        file: &'a Attachment,
        dir: Option<&'a Path>,
        options: &'a Options,
    ) -> Self {
        let dir = dir.unwrap_or_else(|| match &file.origin {
            Origin::Path(path) => disk::parent_dir(path),
            Origin::Bytes(_) => Path::new(""),
        });
        Self { runtime, prompt, file, dir, options }
    }

    /// Reads the whole file once, so that a fault in it, or a missing column, is found before anything is paid for.
    pub(super) fn survey(self) -> Result<Survey> {
        let mut survey = Survey::default();
        let mut other_columns = IndexSet::new();
        let mut others = 0;
        for block in self.runtime.record_blocks(self.file, self.options)? {
            let block = block?;
            self.options.check_cancelled()?;
            for warning in block.warnings() {
                if survey.warnings.iter().all(|earlier| earlier.code != warning.code) {
                    survey.warnings.push(warning.clone());
                }
            }
            for position in block.positions() {
                let (count, columns) = if self.is_row(&block, position) {
                    (&mut survey.rows, &mut survey.columns)
                } else {
                    (&mut others, &mut other_columns)
                };
                *count += 1;
                let fields = block
                    .get(position)
                    .map(|mut record| fields_of(&mut record))
                    .unwrap_or_default();
                columns.extend(fields.into_iter().map(|(name, _)| name));
            }
        }
        if survey.rows == 0
            && others == 0
            && survey.warnings.iter().all(|warning| warning.code == Code::EmptyFile)
        {
            return Ok(survey);
        }
        let columns = if survey.rows > 0 { &survey.columns } else { &other_columns };
        self.check_columns(columns)
            .map_err(|error| Error::from(error).with_warnings(survey.warnings.clone()))?;
        if others > 0 {
            let message = format!(
                "{}: {others} rows and notes are left out, because their table has no column for an input",
                self.file.file_name()
            );
            survey.warnings.push(Diagnostic::warning(Code::LeftOut, message));
        }
        Ok(survey)
    }

    fn is_row(self, block: &Records, position: usize) -> bool {
        block.may_have_any(position, self.prompt.prompt().inputs().iter().map(|input| &*input.name))
    }

    /// Adds the files among `inputs` to `digest`: their content if it is in memory, and else their size and time.
    fn add_files(self, digest: &mut Digest, inputs: &Inputs) {
        for given in
            self.prompt.prompt().inputs().iter().flat_map(|input| inputs.attachments(&input.name))
        {
            // A directory that cannot be listed fails when the row is run.
            let listed = self.runtime.environment(self.options, None).list(given).ok().flatten();
            for file in listed.as_deref().unwrap_or(std::slice::from_ref(given)) {
                match &file.origin {
                    Origin::Bytes(bytes) => digest.update(bytes),
                    Origin::Path(path) => digest.update(format!(
                        "{:?}",
                        path.metadata().ok().map(|file| (file.len(), file.modified().ok()))
                    )),
                }
            }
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
        let found = if names.is_empty() {
            "it has no row with named fields".to_owned()
        } else {
            format!("its columns are {}", format_list(&names))
        };
        Err(Diagnostic::error(Code::MissingInput, format!("{} {problem}", self.file.file_name()))
            .hint(format!(
                "{found}. Rename a column, name the header's line, or give the input one value for all rows"
            )))
    }

    /// Iterates over the rows.
    pub(super) fn read(self) -> Result<impl Iterator<Item = Result<Row>> + Send + 'a> {
        let shared_hash = self.shared_hash()?;
        let records =
            self.runtime.record_blocks(self.file, self.options)?.flat_map(
                move |block| match block {
                    Ok(block) => {
                        let positions =
                            block.positions().filter(|&position| self.is_row(&block, position));
                        Vec::from_iter(positions.map(|position| Ok(block.get(position))))
                    }
                    Err(error) => vec![Err(error)],
                },
            );
        Ok(records.zip(1..).map(move |(record, number)| {
            let (fields, inputs) = match record? {
                Ok(mut record) => (
                    fields_of(&mut record),
                    record.inputs.select_for(self.prompt.prompt(), self.dir),
                ),
                Err(error) => (Map::new(), Err(error)),
            };
            let mut digest = Digest::default();
            digest.update(&shared_hash);
            digest.update(serde_json::to_vec(&fields).unwrap_or_default());
            let inputs = inputs.map(|inputs| {
                self.add_files(&mut digest, &inputs);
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
        self.add_files(&mut digest, self.prompt.inputs());
        Ok(digest.finish())
    }
}
