//! Compiling and running, and their stages on their own.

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

use super::{Arguments, Caller, Done, Failure, Unit, done, invalid};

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

/// A published prompt's REF; or, to try one that is not, its files.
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

/// Compile a prompt and its inputs into a request that fits, with the manifest of what went into it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Compile {
    prompt: Source,
    /// By name. A `files` input is a list of files, each with `name` and `text` or `base64`.
    #[serde(default)]
    inputs: Map<String, Value>,
    /// In place of the prompt's.
    model: Option<String>,
    /// The tokens that the request and the reply may take together.
    window: Option<u32>,
    /// The tokens that are kept for the reply.
    reserve: Option<u32>,
}

fn options(caller: &Caller, model: Option<String>, [window, reserve]: [Option<u32>; 2]) -> Options {
    let [window, reserve] = [window, reserve].map(|tokens| Some(tokens? as usize));
    Options { model, window, reserve, ..caller.options.clone() }
}

impl Arguments for Compile {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done {
        let (prompt, options) = (
            self.prompt.serve(evaluator, None)?.prompt,
            options(caller, self.model, [self.window, self.reserve]),
        );
        let all = evaluator.runtime().compile_all(
            &prompt,
            &Inputs::from_json(self.inputs, &prompt)?,
            &options,
        )?;
        if prompt.is_split() { done(&BTreeMap::from([("requests", all)])) } else { done(&all[0]) }
    }
}

/// Compile a prompt, call its model, check the reply and record the call.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Run {
    prompt: Source,
    /// As for compiling.
    #[serde(default)]
    inputs: Map<String, Value>,
    /// The user, session or account that it is for. It gets its arm of a live experiment.
    unit: Option<Unit>,
    /// In place of the prompt's.
    model: Option<String>,
    /// The tokens that the request and the reply may take together.
    window: Option<u32>,
    /// The tokens that are kept for the reply.
    reserve: Option<u32>,
}

impl Arguments for Run {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done {
        let Served { prompt, attribution, warnings, .. } =
            self.prompt.serve(evaluator, self.unit.as_deref())?;
        let options = Options {
            record: Some(attribution),
            ..options(caller, self.model, [self.window, self.reserve])
        };
        let inputs =
            checked_inputs(evaluator, self.inputs, &prompt, &options).map_err(|error| {
                Failure::Run(
                    cuecard_runtime::Run::new(
                        evaluator.runtime(),
                        &prompt,
                        &Inputs::new(),
                        &options,
                    )
                    .refuse(error),
                )
            })?;
        let mut replies = block_on(evaluator.runtime().run_all(&prompt, &inputs, &options))
            .map_err(Failure::Run)?;
        replies[0].warnings.extend(warnings);
        if prompt.is_split() {
            done(&BTreeMap::from([("replies", replies)]))
        } else {
            done(&replies[0])
        }
    }
}

/// The inputs of a run, unless they or the model that it names are refused.
fn checked_inputs(
    evaluator: &Evaluator,
    inputs: Map<String, Value>,
    prompt: &Prompt,
    options: &Options,
) -> Result<Inputs> {
    // Some providers have an address by default, which is no reason for a request to reach it.
    if let Some(card) =
        options.model.as_ref().map(|model| evaluator.runtime().card(model)).transpose()?
        && !evaluator.runtime().settings().providers.is_configured(card.provider())
    {
        return Err(crate::chat::unconfigured(&card).into());
    }
    Ok(Inputs::from_json(inputs, prompt)?)
}

/// Count the tokens of a text, a document or an image.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Count {
    /// The text, unless there is a file.
    text: Option<String>,
    file: Option<File>,
    /// Default: that of the settings.
    model: Option<String>,
}

const ONE_SUBJECT: &str = "give either `text` or `file`";

impl Arguments for Count {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done {
        let options = options(caller, self.model, [None; 2]);
        done(&match (self.text, self.file) {
            (Some(text), None) => evaluator.runtime().count(&text, &options)?,
            (None, Some(file)) => evaluator.runtime().count_file(&file.attachment()?, &options)?,
            _ => Err(invalid(ONE_SUBJECT))?,
        })
    }
}

/// Show the chunks that a file is cut into, and whether a model can take it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Inspect {
    file: File,
    /// The model to route it to.
    model: Option<String>,
}

impl Arguments for Inspect {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done {
        let inspection = evaluator
            .runtime()
            .inspect(&self.file.attachment()?, &options(caller, self.model, [None; 2]))?;
        let memory = Reservation::default();
        memory.grow(2 * inspection.json_size()?, "the list of chunks")?;
        done(&inspection)
    }
}

/// Find injections and sensitive data in a text or a file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Scan {
    /// The text, unless there is a file.
    text: Option<String>,
    file: Option<File>,
    /// Whether it is judged as a document or a tool's result, and not as typed by a user.
    #[serde(default)]
    document: bool,
}

impl Arguments for Scan {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done {
        let channel = if self.document { Channel::Document } else { Channel::Typed };
        done(&match (self.text, self.file) {
            (Some(text), None) => {
                let (scan, _memory) = evaluator.runtime().scan_within_budget(&text, channel)?;
                return done(&scan);
            }
            (None, Some(file)) => {
                evaluator.runtime().scan_file(&file.attachment()?, channel, &caller.options)?
            }
            _ => Err(invalid(ONE_SUBJECT))?,
        })
    }
}
