//! The functions that a tool loop may call, and the loop's limits.

use std::fmt::Display;
use std::pin::Pin;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Tool, ToolCall};
use cuecard_guard::UntrustedValue;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// More steps than an ordinary task takes, and few enough that a model which never stops costs little.
const DEFAULT_MAX_STEPS: usize = 20;

/// An async function with one argument.
type Handler<A, T> = dyn Fn(A) -> Pin<Box<dyn Future<Output = T> + Send>> + Send + Sync;

/// A function that returns the text of a result or of an error.
type Function = Handler<ToolCall, Result<String, String>>;

/// A tool call that waits for a decision.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// The call, with masked personal data restored.
    pub call: ToolCall,
    /// The arguments that came only from a document or a tool result. Without an approver, one that
    /// [is blocked](UntrustedValue::is_blocked) would end the run.
    pub untrusted: Vec<UntrustedValue>,
}

/// The decision on one tool call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Approval {
    /// The function is called.
    Allow,
    /// The function is not called. The model is told so, with the reason if there is one.
    Deny(Option<String>),
}

/// The functions that a run lets the model call. Pass it as [`Options::tools`](super::Options::tools).
#[derive(Clone)]
#[must_use]
#[cfg_attr(not(feature = "providers"), expect(dead_code, reason = "only a run reads the limits"))]
pub struct Toolbox {
    pub(crate) functions: Vec<(Tool, Arc<Function>)>,
    pub(crate) max_steps: usize,
    pub(crate) max_cost: Option<f64>,
    pub(crate) approver: Option<Arc<Handler<ApprovalRequest, Approval>>>,
}

impl Default for Toolbox {
    fn default() -> Self {
        Self { functions: Vec::new(), max_steps: DEFAULT_MAX_STEPS, max_cost: None, approver: None }
    }
}

/// Returns the JSON Schema of `T`, without the keywords that tell a model nothing.
pub(super) fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.meta_schema = None);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

impl Toolbox {
    /// Creates an empty toolbox.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a `function` whose parameters are the fields of `A`. A string that it returns is sent as it is, and any other
    /// value as JSON. An error is sent to the model too, and does not end the run.
    pub fn function<A, T, E, F>(
        self,
        name: &str,
        description: &str,
        function: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Result<Self, Diagnostic>
    where
        A: DeserializeOwned + JsonSchema,
        T: Serialize,
        E: Display,
        F: Future<Output = Result<T, E>> + Send + 'static,
    {
        let definition =
            json!({"name": name, "description": description, "parameters": schema_of::<A>()});
        self.tool(json!({"type": "function", "function": definition}), move |call| {
            let running = serde_json::from_str(&call.function.arguments).map(&function);
            async move {
                let value = running
                    .map_err(|error| error.to_string())?
                    .await
                    .map_err(|error| error.to_string())?;
                Ok(match serde_json::to_value(value).map_err(|error| error.to_string())? {
                    Value::String(text) => text,
                    other => other.to_string(),
                })
            }
        })
    }

    /// Adds a tool with a `definition` in OpenAI's format. `handler` gets each call whose arguments match it, and returns
    /// the text of the result or of an error.
    pub fn tool<F>(
        mut self,
        definition: Value,
        handler: impl Fn(ToolCall) -> F + Send + Sync + 'static,
    ) -> Result<Self, Diagnostic>
    where
        F: Future<Output = Result<String, String>> + Send + 'static,
    {
        let tool = Tool::try_from(definition)
            .map_err(|problem| Diagnostic::error(Code::InvalidValue, problem))?;
        if self.functions.iter().any(|(other, _)| other.name() == tool.name()) {
            return Err(Diagnostic::error(
                Code::DuplicateTool,
                format!("two tools are named `{}`", tool.name()),
            ));
        }
        self.functions.push((tool, Arc::new(move |call| Box::pin(handler(call)))));
        Ok(self)
    }

    /// Returns whether the loop has a result for each of `calls`. An invalid call is answered with an error.
    #[cfg(feature = "providers")]
    pub(crate) fn answers_all(
        &self,
        calls: &[ToolCall],
        are_invalid: impl Iterator<Item = bool>,
    ) -> bool {
        calls.iter().zip(are_invalid).all(|(call, is_invalid)| {
            let name = &call.function.name;
            is_invalid
                || name == cuecard_compiler::READER_TOOL
                || self.functions.iter().any(|(tool, _)| tool.name() == name)
        })
    }

    /// Limits the number of responses, including the final answer. Default: 20.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Sends no further request once the run has cost this many US dollars.
    pub fn max_cost(self, dollars: f64) -> Self {
        Self { max_cost: Some(dollars), ..self }
    }

    /// Asks `approver` about each call before any function of that step runs.
    pub fn approve<F>(self, approver: impl Fn(ApprovalRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Approval> + Send + 'static,
    {
        Self { approver: Some(Arc::new(move |request| Box::pin(approver(request)))), ..self }
    }
}
