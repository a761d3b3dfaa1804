//! Operations that compile and run prompts.

use std::sync::Arc;

use cuecard_compiler::{Compiled, Inputs, Prompt};
use cuecard_core::conversation::Protocol;
use cuecard_evaluator::Evaluator;
use cuecard_providers::block_on;
use cuecard_registry::{Permission, PromptFiles, Served};
use cuecard_runtime::{Options, Reply, Result, TextCallback};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::backend::{Caller, Local, Operation, OperationResult};
use crate::error::{OperationError, unconfigured_provider};
use crate::route::{Method, Route};
use crate::scalars::Unit;

/// A reference to a published prompt, or the files of an unpublished one.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`prompt` is a REF, or a map of `main` and `files`")]
pub enum PromptSource {
    /// A prompt reference, such as `support@2`.
    Reference(String),
    /// The text of a prompt file, its fragments and its chained steps.
    Files(PromptFiles),
}

impl PromptSource {
    /// Loads the prompt. In a running A/B test, the user ID `unit` selects the variant.
    fn serve(self, evaluator: &Evaluator, unit: Option<&str>, caller: &Caller) -> Result<Served> {
        match self {
            Self::Reference(reference) => {
                evaluator.registry().serve_within_limits(&reference, unit, &caller.options)
            }
            Self::Files(files) => {
                // Otherwise a client could send anything to the providers, with the guardrails turned off.
                caller.require(Permission::Read, "a prompt that is not published")?;
                Served::new(Arc::new(files.load()?), unit)
            }
        }
    }
}

/// Compile a prompt and its inputs into a request that fits the context window, with a manifest of its contents.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Compile {
    /// A reference to a published prompt, or the files of an unpublished one.
    pub prompt: PromptSource,
    /// The inputs by name. A `files` input is a list of files, each with `name` and `text` or `base64`.
    #[serde(default)]
    pub inputs: Map<String, Value>,
    /// The model to use, overriding the prompt's.
    pub model: Option<String>,
    /// The protocol to write the request in, instead of the provider's usual one.
    pub api: Option<Protocol>,
    /// The context window: the most tokens for the request and the response together.
    pub window: Option<u32>,
    /// The tokens reserved for the response.
    pub reserve: Option<u32>,
}

impl Operation for Compile {
    type Response = Local<CompileResponse>;
    const NAME: &str = "compile";
    const ROUTE: Option<Route> = Some(Route::new(Method::Post, "/v1/compile", Permission::Compile));

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        let prompt = self.prompt.serve(evaluator, None, caller)?.prompt;
        let options =
            Options { api: self.api, ..caller.options_for(self.model, self.window, self.reserve) };
        let inputs = Inputs::from_json(self.inputs, &prompt)?;
        let mut requests = evaluator.runtime().compile_all(&prompt, &inputs, &options)?;
        Ok(Local::new(if prompt.is_split() {
            CompileResponse::Split { requests }
        } else {
            CompileResponse::Single(Box::new(requests.swap_remove(0)))
        }))
    }
}

/// The result of [`Compile`].
#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum CompileResponse {
    /// The request of an ordinary prompt.
    Single(Box<Compiled>),
    /// The result for a prompt with `overflow: split`.
    Split {
        /// The requests, in order.
        requests: Vec<Compiled>,
    },
}

/// Compile a prompt, call its model, validate the response and record the call.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Run {
    /// A reference to a published prompt, or the files of an unpublished one.
    pub prompt: PromptSource,
    /// The inputs by name, as for compiling.
    #[serde(default)]
    pub inputs: Map<String, Value>,
    /// The ID of the user, session or account. In a running experiment, it determines the arm.
    pub unit: Option<Unit>,
    /// The model to use, overriding the prompt's.
    pub model: Option<String>,
    /// The protocol to write the request in, instead of the provider's usual one.
    pub api: Option<Protocol>,
    /// The context window: the most tokens for the request and the response together.
    pub window: Option<u32>,
    /// The tokens reserved for the response.
    pub reserve: Option<u32>,
    /// Over HTTP, whether to send server-sent events: `{"delta": TEXT}` as text arrives, and last the response or an error.
    #[serde(default)]
    pub stream: bool,
    /// Whether to fail with `needs-split`, before any call, if the prompt takes several requests. `stream` implies it.
    #[serde(default)]
    pub single: bool,
}

impl Operation for Run {
    type Response = Local<RunResponse>;
    const NAME: &str = "run";
    const ROUTE: Option<Route> = Some(Route::new(Method::Post, "/v1/run", Permission::Call));

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        block_on(self.execute_async(evaluator, caller, None))
    }
}

impl Run {
    /// Executes the operation without holding a thread while the model responds. The first poll reads the
    /// prompt from the database, so it must happen on a thread that may block. The text is streamed to
    /// `on_text` if there is one.
    pub async fn execute_async(
        self,
        evaluator: &Evaluator,
        caller: &Caller,
        on_text: Option<&mut TextCallback<'_>>,
    ) -> OperationResult<Self> {
        let runtime = evaluator.runtime();
        let Served { prompt, attribution, warnings, .. } =
            self.prompt.serve(evaluator, self.unit.as_deref(), caller)?;
        let options = Options {
            record: Some(attribution),
            api: self.api,
            ..caller.options_for(self.model, self.window, self.reserve)
        };
        let inputs =
            checked_inputs(evaluator, self.inputs, &prompt, &options).map_err(|error| {
                let no_inputs = Inputs::new();
                let run = cuecard_runtime::Run::new(runtime, &prompt, &no_inputs, &options);
                OperationError::Run(run.reject(error))
            })?;
        let run = cuecard_runtime::Run::new(runtime, &prompt, &inputs, &options);
        let is_split = prompt.is_split() && !self.single && !self.stream;
        let replies = if is_split {
            run.run_all().await
        } else {
            run.run_one(on_text).await.map(|reply| vec![reply])
        };
        let mut replies = replies.map_err(OperationError::Run)?;
        replies[0].warnings.extend(warnings);
        Ok(Local::new(if is_split {
            RunResponse::Split { replies }
        } else {
            RunResponse::Single(Box::new(replies.swap_remove(0)))
        }))
    }
}

/// The result of [`Run`].
#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum RunResponse {
    /// The response to an ordinary prompt.
    Single(Box<Reply>),
    /// The result for a prompt with `overflow: split`.
    Split {
        /// The response to each request, in order.
        replies: Vec<Reply>,
    },
}

/// Parses the inputs of a run, after checking that the requested model's provider is configured.
fn checked_inputs(
    evaluator: &Evaluator,
    inputs: Map<String, Value>,
    prompt: &Prompt,
    options: &Options,
) -> Result<Inputs> {
    // Some providers have a default address, but a request must not reach one that the operator did not configure.
    if let Some(model) = &options.model {
        let runtime = evaluator.runtime();
        let model_info = runtime.model_info(model)?;
        if !runtime.settings().providers.is_configured(model_info.provider()) {
            return Err(unconfigured_provider(model_info.provider()).into());
        }
    }
    Ok(Inputs::from_json(inputs, prompt)?)
}
