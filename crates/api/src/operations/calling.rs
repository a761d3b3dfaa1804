//! Operations that compile and run prompts, count tokens, and inspect or scan inputs.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use cuecard_compiler::{Attachment, Inputs, Prompt};
use cuecard_core::Reservation;
use cuecard_evaluator::Evaluator;
use cuecard_guard::Channel;
use cuecard_providers::block_on;
use cuecard_registry::{PromptFiles, Served};
use cuecard_runtime::{Options, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Arguments, Caller, JsonResult, encode};
use crate::error::{OperationError, invalid_request, unconfigured_provider};
use crate::scalars::Unit;

/// A file: `{"name": …, "text": …}` or `{"name": …, "base64": …}`, with any of `media_type`, `encoding`,
/// `separator`, `header_line` and `include_hidden`.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct File(Map<String, Value>);

impl File {
    pub(super) fn attachment(self) -> Result<Attachment> {
        Ok(Attachment::from_json(self.0.into(), Path::new(""))?)
    }
}

/// A reference to a published prompt, or the files of an unpublished one.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`prompt` is a REF, or a map of `main` and `files`")]
enum Source {
    Reference(String),
    Files(PromptFiles),
}

impl Source {
    fn serve(self, evaluator: &Evaluator, unit: Option<&str>) -> Result<Served> {
        match self {
            Self::Reference(reference) => evaluator.registry().serve(&reference, unit),
            Self::Files(files) => Served::new(Arc::new(files.load()?), unit),
        }
    }
}

/// Compile a prompt and its inputs into a request that fits the context window, with a manifest of its contents.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Compile {
    prompt: Source,
    /// The inputs by name. A `files` input is a list of files, each with `name` and `text` or `base64`.
    #[serde(default)]
    inputs: Map<String, Value>,
    /// The model to use, overriding the prompt's.
    model: Option<String>,
    /// The context window: the most tokens for the request and the response together.
    window: Option<u32>,
    /// The tokens reserved for the response.
    reserve: Option<u32>,
}

fn options(caller: &Caller, model: Option<String>, [window, reserve]: [Option<u32>; 2]) -> Options {
    let [window, reserve] = [window, reserve].map(|tokens| Some(tokens? as usize));
    Options { model, window, reserve, ..caller.options.clone() }
}

impl Arguments for Compile {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult {
        let prompt = self.prompt.serve(evaluator, None)?.prompt;
        let options = options(caller, self.model, [self.window, self.reserve]);
        let all = evaluator.runtime().compile_all(
            &prompt,
            &Inputs::from_json(self.inputs, &prompt)?,
            &options,
        )?;
        if prompt.is_split() {
            encode(&BTreeMap::from([("requests", all)]))
        } else {
            encode(&all[0])
        }
    }
}

/// Compile a prompt, call its model, validate the response and record the call.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Run {
    prompt: Source,
    /// The inputs by name, as for compiling.
    #[serde(default)]
    inputs: Map<String, Value>,
    /// The ID of the user, session or account. In a running experiment, it determines the arm.
    unit: Option<Unit>,
    /// The model to use, overriding the prompt's.
    model: Option<String>,
    /// The context window: the most tokens for the request and the response together.
    window: Option<u32>,
    /// The tokens reserved for the response.
    reserve: Option<u32>,
}

impl Arguments for Run {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult {
        let Served { prompt, attribution, warnings, .. } =
            self.prompt.serve(evaluator, self.unit.as_deref())?;
        let options = Options {
            record: Some(attribution),
            ..options(caller, self.model, [self.window, self.reserve])
        };
        let inputs =
            checked_inputs(evaluator, self.inputs, &prompt, &options).map_err(|error| {
                OperationError::Run(
                    cuecard_runtime::Run::new(
                        evaluator.runtime(),
                        &prompt,
                        &Inputs::new(),
                        &options,
                    )
                    .reject(error),
                )
            })?;
        let mut replies = block_on(evaluator.runtime().run_all(&prompt, &inputs, &options))
            .map_err(OperationError::Run)?;
        replies[0].warnings.extend(warnings);
        if prompt.is_split() {
            encode(&BTreeMap::from([("replies", replies)]))
        } else {
            encode(&replies[0])
        }
    }
}

/// Parses the inputs of a run, after checking that the requested model's provider is configured.
fn checked_inputs(
    evaluator: &Evaluator,
    inputs: Map<String, Value>,
    prompt: &Prompt,
    options: &Options,
) -> Result<Inputs> {
    // Some providers have a default address, but a request must not reach one that the operator did not configure.
    if let Some(model_info) =
        options.model.as_ref().map(|model| evaluator.runtime().model_info(model)).transpose()?
        && !evaluator.runtime().settings().providers.is_configured(model_info.provider())
    {
        return Err(unconfigured_provider(&model_info).into());
    }
    Ok(Inputs::from_json(inputs, prompt)?)
}

/// Count the tokens of a text, a document or an image.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Count {
    /// The text. Give either this or `file`.
    text: Option<String>,
    file: Option<File>,
    /// The model to count for. Defaults to the model in the settings.
    model: Option<String>,
}

const TEXT_OR_FILE: &str = "give either `text` or `file`";

impl Arguments for Count {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult {
        let options = options(caller, self.model, [None; 2]);
        encode(&match (self.text, self.file) {
            (Some(text), None) => evaluator.runtime().count(&text, &options)?,
            (None, Some(file)) => evaluator.runtime().count_file(&file.attachment()?, &options)?,
            _ => return Err(invalid_request(TEXT_OR_FILE).into()),
        })
    }
}

/// Show the chunks that a file is split into, and whether a model accepts the file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Inspect {
    file: File,
    /// The model to route it to.
    model: Option<String>,
}

impl Arguments for Inspect {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult {
        let inspection = evaluator
            .runtime()
            .inspect(&self.file.attachment()?, &options(caller, self.model, [None; 2]))?;
        let memory = Reservation::default();
        memory.grow(2 * inspection.json_size(), "the list of chunks")?;
        encode(&inspection)
    }
}

/// Find prompt injection and sensitive data in a text or a file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Scan {
    /// The text. Give either this or `file`.
    text: Option<String>,
    file: Option<File>,
    /// Whether to scan it as a document or a tool result, rather than as text typed by a user.
    #[serde(default)]
    document: bool,
}

impl Arguments for Scan {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult {
        let channel = if self.document { Channel::Document } else { Channel::Typed };
        encode(&match (self.text, self.file) {
            (Some(text), None) => {
                let (scan, _memory) = evaluator.runtime().scan_within_budget(&text, channel)?;
                return encode(&scan);
            }
            (None, Some(file)) => {
                evaluator.runtime().scan_file(&file.attachment()?, channel, &caller.options)?
            }
            _ => return Err(invalid_request(TEXT_OR_FILE).into()),
        })
    }
}
