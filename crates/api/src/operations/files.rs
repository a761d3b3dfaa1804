//! Operations that count the tokens of a text or a file, inspect it, or scan it.

use std::path::{Path, PathBuf};

use cuecard_compiler::Attachment;
use cuecard_core::{Diagnostic, Reservation};
use cuecard_evaluator::Evaluator;
use cuecard_guard::Channel;
use cuecard_registry::Permission;
use cuecard_runtime::Inspection;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::backend::{Caller, Local, Operation, OperationResult};
use crate::error::invalid_request;
use crate::route::{Method, Route};

const TEXT_OR_FILE: &str = "give either `text` or `file`";

/// A file in a request.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, from = "Map<String, Value>")]
#[schemars(with = "Map<String, Value>")]
pub enum FileInput {
    /// An entry in the form that a `files` input takes. It is validated when the operation runs.
    Entry(Map<String, Value>),
    /// A file on this machine. A server rejects it.
    Path {
        /// The file's path.
        path: PathBuf,
    },
}

impl From<Map<String, Value>> for FileInput {
    fn from(entry: Map<String, Value>) -> Self {
        Self::Entry(entry)
    }
}

impl FileInput {
    pub(super) fn attachment(self) -> Result<Attachment, Diagnostic> {
        match self {
            Self::Entry(entry) => Attachment::from_json(entry.into(), Path::new("")),
            Self::Path { path } => Ok(Attachment::path(path)),
        }
    }
}

/// Count the tokens of a text, a document or an image.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Count {
    /// The text. Give either this or `file`.
    pub text: Option<String>,
    /// A file: `{"name": …, "text": …}` or `{"name": …, "base64": …}`, with any of `media_type`, `encoding`,
    /// `separator`, `header_line` and `include_hidden`.
    pub file: Option<FileInput>,
    /// The model to count for. Defaults to the model in the settings.
    pub model: Option<String>,
}

impl Operation for Count {
    type Response = Local<cuecard_runtime::Count>;
    const NAME: &str = "count";
    const ROUTE: Option<Route> = Some(Route::new(Method::Post, "/v1/count", Permission::Compile));

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        let options = caller.options_for(self.model, None, None);
        let count = match (self.text, self.file) {
            (Some(text), None) => evaluator.runtime().count(&text, &options)?,
            (None, Some(file)) => evaluator.runtime().count_file(&file.attachment()?, &options)?,
            _ => return Err(invalid_request(TEXT_OR_FILE).into()),
        };
        Ok(Local::new(count))
    }
}

/// Show the chunks that a file is split into, and whether a model accepts the file.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inspect {
    /// A file: `{"name": …, "text": …}` or `{"name": …, "base64": …}`, with any of `media_type`, `encoding`,
    /// `separator`, `header_line` and `include_hidden`.
    pub file: FileInput,
    /// The model to route it to.
    pub model: Option<String>,
}

impl Operation for Inspect {
    type Response = Local<Inspection>;
    const NAME: &str = "inspect";
    const ROUTE: Option<Route> = Some(Route::new(Method::Post, "/v1/inspect", Permission::Compile));

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        let options = caller.options_for(self.model, None, None);
        let inspection = evaluator.runtime().inspect(&self.file.attachment()?, &options)?;
        let memory = Reservation::default();
        memory.acquire(2 * inspection.json_size(), "the list of chunks")?;
        Ok(Local::with_memory(inspection, memory))
    }
}

/// Find prompt injection and sensitive data in a text or a file.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scan {
    /// The text. Give either this or `file`.
    pub text: Option<String>,
    /// A file: `{"name": …, "text": …}` or `{"name": …, "base64": …}`, with any of `media_type`, `encoding`,
    /// `separator`, `header_line` and `include_hidden`.
    pub file: Option<FileInput>,
    /// Whether to scan it as a document or a tool result, rather than as text typed by a user.
    #[serde(default)]
    pub document: bool,
}

impl Operation for Scan {
    type Response = Local<cuecard_runtime::Scan>;
    const NAME: &str = "scan";
    const ROUTE: Option<Route> = Some(Route::new(Method::Post, "/v1/scan", Permission::Compile));

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        let runtime = evaluator.runtime();
        let channel = if self.document { Channel::Document } else { Channel::User };
        match (self.text, self.file) {
            (Some(text), None) => {
                let (scan, memory) = runtime.scan_within_budget(&text, channel)?;
                Ok(Local::with_memory(scan, memory))
            }
            (None, Some(file)) => {
                Ok(Local::new(runtime.scan_file(&file.attachment()?, channel, &caller.options)?))
            }
            _ => Err(invalid_request(TEXT_OR_FILE).into()),
        }
    }
}
