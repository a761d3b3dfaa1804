//! The engine's operations as JSON in and JSON out, for front ends whose callers do not write Rust.
//!
//! The HTTP server and the Python package both use [`OPERATIONS`], so their arguments, defaults and results
//! cannot differ. The doc comments on the argument types become descriptions in the OpenAPI document.

mod body;
mod calling;
mod evals;
mod registry;
mod traffic;

use std::collections::BTreeMap;
use std::sync::Arc;

use cuecard_compiler::Prompt;
use cuecard_core::Diagnostic;
use cuecard_evaluator::{CheckFunction, Evaluator};
use cuecard_registry::store::{Page, Paging};
use cuecard_registry::{AuditInfo, store};
use cuecard_runtime::Options;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::body::{estimate_memory, parse, read};
use crate::error::{OperationError, invalid_request};

const DEFAULT_PAGE_SIZE: u32 = 100;
const MAX_PAGE_SIZE: u32 = 1000;

/// The settings that an operation takes from the front end, and never from the request's arguments.
#[derive(Clone, Default)]
pub struct Caller {
    /// The base options for calls, such as the granted scopes and the cancellation token.
    pub options: Options,
    /// The author to record in the audit log.
    pub author: Option<String>,
    /// Prompts that are already loaded, keyed by the names used in an eval's arguments.
    pub loaded: BTreeMap<String, Arc<Prompt>>,
    /// The implementations of an eval's `function` checks, by name.
    pub functions: BTreeMap<String, Arc<CheckFunction>>,
}

impl Caller {
    fn note(&self, message: Option<String>, override_reason: Option<String>) -> AuditInfo {
        AuditInfo { author: self.author.clone(), message, override_reason }
    }
}

/// The result as JSON text.
type JsonResult = Result<String, OperationError>;

trait Arguments: DeserializeOwned + JsonSchema {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult;
}

fn encode(result: &impl Serialize) -> JsonResult {
    Ok(store::encode(result)?)
}

/// One operation of the API.
#[derive(Debug)]
pub struct Operation {
    /// The operation's name.
    pub name: &'static str,
    work: fn(&Evaluator, Value, &Caller) -> JsonResult,
    schema: fn() -> Schema,
}

const fn operation<A: Arguments>(name: &'static str) -> Operation {
    Operation {
        name,
        work: |evaluator, arguments, caller| read::<A>(arguments)?.perform(evaluator, caller),
        schema: schema_of::<A>,
    }
}

/// All operations.
pub static OPERATIONS: &[Operation] = &[
    operation::<calling::Compile>("compile"),
    operation::<calling::Run>("run"),
    operation::<calling::Count>("count"),
    operation::<calling::Inspect>("inspect"),
    operation::<calling::Scan>("scan"),
    operation::<registry::Prompts>("prompts"),
    operation::<registry::Publish>("publish"),
    operation::<registry::Versions>("versions"),
    operation::<registry::Show>("show"),
    operation::<registry::Deprecate>("deprecate"),
    operation::<registry::Archive>("archive"),
    operation::<registry::Promote>("promote"),
    operation::<registry::Rollback>("rollback"),
    operation::<registry::Unlabel>("unlabel"),
    operation::<registry::Log>("log"),
    operation::<registry::Diff>("diff"),
    operation::<traffic::Experiments>("experiments"),
    operation::<traffic::CreateExperiment>("create_experiment"),
    operation::<traffic::Report>("report"),
    operation::<traffic::Assign>("assign"),
    operation::<traffic::Record>("record"),
    operation::<traffic::Stop>("stop"),
    operation::<traffic::GiveFeedback>("feedback"),
    operation::<traffic::ReadFeedback>("feedback_on"),
    operation::<traffic::Calls>("calls"),
    operation::<traffic::Call>("call"),
    operation::<evals::Evaluate>("evaluate"),
    operation::<evals::Evals>("evals"),
    operation::<evals::EvalRun>("eval_run"),
    operation::<evals::Optimize>("optimize"),
];

/// Returns the operation called `name`.
pub fn find(name: &str) -> Option<&'static Operation> {
    OPERATIONS.iter().find(|operation| operation.name == name)
}

impl Operation {
    /// Performs the operation and returns its result as JSON text. This blocks the calling thread.
    pub fn perform(
        &self,
        evaluator: &impl AsRef<Evaluator>,
        arguments: Value,
        caller: &Caller,
    ) -> Result<String, OperationError> {
        (self.work)(evaluator.as_ref(), arguments, caller)
    }

    /// Returns the JSON Schema of the operation's arguments. Its description says what the operation does.
    pub fn schema(&self) -> Value {
        (self.schema)().to_value()
    }
}

/// Returns the JSON Schema of `T`, with all subschemas inlined.
pub fn schema_of<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<T>()
}

fn page_size(limit: Option<u32>) -> Result<u32, Diagnostic> {
    let limit = limit.unwrap_or(DEFAULT_PAGE_SIZE);
    if !(1..=MAX_PAGE_SIZE).contains(&limit) {
        return Err(invalid_request(format!("`limit` must be from 1 to {MAX_PAGE_SIZE}")));
    }
    Ok(limit)
}

fn paging(limit: Option<u32>, after: Option<&str>) -> Result<Paging<'_>, Diagnostic> {
    Ok(Paging { after, limit: page_size(limit)? })
}

fn encode_page(key: &str, Page { items, next, warnings }: &Page<impl Serialize>) -> JsonResult {
    let mut result = json!({key: items, "next": next});
    if !warnings.is_empty() {
        result["warnings"] = json!(warnings);
    }
    encode(&result)
}
