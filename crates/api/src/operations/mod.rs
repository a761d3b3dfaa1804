//! The engine's work as JSON in and JSON out, for the front ends whose callers do not write Rust.
//!
//! The HTTP server and the Python package both go through [`OPERATIONS`], so their arguments, defaults and
//! results cannot differ. The comments on the arguments here are those of the OpenAPI document.

mod calling;
mod evals;
mod registry;
mod scalars;
mod traffic;

use std::collections::BTreeMap;
use std::sync::Arc;

use cuecard_compiler::Prompt;
use cuecard_core::{Code, Diagnostic, Error};
use cuecard_evaluator::{CheckFunction, Evaluator};
use cuecard_registry::store::{Page, Paging};
use cuecard_registry::{Note, store};
use cuecard_runtime::{Options, RunError, with_exact_numbers};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::scalars::Unit;

/// The items of a page, unless it asks for another number; and the most that it may ask for.
const PAGE: u32 = 100;
const LARGEST_PAGE: u32 = 1000;

/// What an operation takes from its caller, and never from its arguments.
#[derive(Clone, Default)]
pub struct Caller {
    /// The scopes, the cancellation and the like.
    pub options: Options,
    /// Who the log names.
    pub author: Option<String>,
    /// Prompts that are already loaded, by what an eval's arguments call them.
    pub loaded: BTreeMap<String, Arc<Prompt>>,
    /// An eval's checks of the type `function`.
    pub functions: BTreeMap<String, Arc<CheckFunction>>,
}

impl Caller {
    fn note(&self, message: Option<String>, overriding: Option<String>) -> Note {
        Note { author: self.author.clone(), message, overriding }
    }
}

/// Why an operation gave no result. It serialises as the command line's errors do.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Failure {
    /// No model was called.
    Plain(Error),
    /// A run failed, perhaps with a reply and a bill.
    Run(Box<RunError>),
}

impl Failure {
    /// What went wrong.
    pub fn error(&self) -> &Error {
        match self {
            Self::Plain(error) => error,
            Self::Run(failed) => &failed.error,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Plain(error)
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Plain(diagnostic.into())
    }
}

/// The result as JSON text.
type Done = Result<String, Failure>;

trait Arguments: DeserializeOwned + JsonSchema {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done;
}

fn done(result: &impl Serialize) -> Done {
    Ok(store::encode(result)?)
}

/// One kind of work.
#[derive(Debug)]
pub struct Operation {
    /// Its name.
    pub name: &'static str,
    work: fn(&Evaluator, Value, &Caller) -> Done,
    schema: fn() -> Schema,
}

const fn operation<A: Arguments>(name: &'static str) -> Operation {
    Operation {
        name,
        work: |evaluator, arguments, caller| read::<A>(arguments)?.perform(evaluator, caller),
        schema: schema_of::<A>,
    }
}

/// All of them.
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

/// The operation called `name`.
pub fn find(name: &str) -> Option<&'static Operation> {
    OPERATIONS.iter().find(|operation| operation.name == name)
}

impl Operation {
    /// Does it, and gives the result as JSON text. It blocks its thread.
    pub fn perform(
        &self,
        evaluator: &impl AsRef<Evaluator>,
        arguments: Value,
        caller: &Caller,
    ) -> Result<String, Failure> {
        (self.work)(evaluator.as_ref(), arguments, caller)
    }

    /// The JSON Schema of its arguments, whose description says what it does.
    pub fn schema(&self) -> Value {
        (self.schema)().to_value()
    }
}

/// The JSON Schema of `T`, with no references.
pub fn schema_of<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    settings.into_generator().into_root_schema_for::<T>()
}

/// Two bytes of a body may take a hundred once they are parsed. This is the vectors of over 3,000 chunks.
const MOST_VALUES: usize = 5_000_000;

/// About how many values `json` has, by the commas and brackets outside its texts.
fn values_in(json: &[u8]) -> usize {
    let mut values = 0;
    let mut rest = json;
    while !rest.is_empty() {
        let (outside, from_quote) = rest.split_at(memchr::memchr(b'"', rest).unwrap_or(rest.len()));
        values += outside.iter().filter(|byte| b",[{".contains(byte)).count();
        rest = from_quote.get(cuecard_core::json_string_length(from_quote)..).unwrap_or_default();
    }
    values
}

/// About the most memory that working on the request with this `body` takes, besides reading its files.
pub fn memory_for(body: &[u8]) -> usize {
    /// A parsed value, the copy that a template sees, and what the allocator adds to each.
    const VALUE_BYTES: usize = 320;
    // Counting is not worth its time where the most that there could be is little.
    let values =
        if body.len() < 16 << 10 { body.len() / 4 } else { values_in(body).min(MOST_VALUES) };
    4 * body.len() + VALUE_BYTES * values
}

/// The JSON in `body`, with each number that would lose digits kept as text.
pub fn parse(body: &[u8]) -> Result<Value, Error> {
    let invalid = |error: &dyn std::fmt::Display| {
        Diagnostic::error(Code::InvalidRequest, format!("the body is not JSON: {error}"))
    };
    if body.len() > 2 * MOST_VALUES && values_in(body) > MOST_VALUES {
        let message =
            format!("the body has over {} values", cuecard_core::format_count(MOST_VALUES));
        Err(Diagnostic::error(Code::BodyTooLarge, message)
            .hint("send bulk data as a `files` input"))?;
    }
    let text = str::from_utf8(body).map_err(|error| invalid(&error))?;
    Ok(with_exact_numbers(text, serde_json::from_str(text).map_err(|error| invalid(&error))?))
}

/// `arguments` as a `T`.
pub fn read<T: DeserializeOwned>(arguments: Value) -> Result<T, Error> {
    // The parser's message may quote a whole value.
    serde_json::from_value(arguments)
        .map_err(|error| invalid(cuecard_core::truncate_text(&error.to_string(), 300)).into())
}

fn invalid(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::InvalidRequest, message)
}

fn page_size(limit: Option<u32>) -> Result<u32, Diagnostic> {
    Some(limit.unwrap_or(PAGE))
        .filter(|limit| (1..=LARGEST_PAGE).contains(limit))
        .ok_or_else(|| invalid(format!("`limit` is from 1 to {LARGEST_PAGE}")))
}

fn paging(limit: Option<u32>, after: Option<&str>) -> Result<Paging<'_>, Diagnostic> {
    Ok(Paging { after, limit: page_size(limit)? })
}

fn page(key: &str, Page { items, next, warnings }: &Page<impl Serialize>) -> Done {
    let mut result = json!({key: items, "next": next});
    if !warnings.is_empty() {
        result["warnings"] = json!(warnings);
    }
    done(&result)
}

/// A page of the `items` that the store gave when it was asked for `limit`. Its cursor is the last one's id.
fn stored_page<T: Serialize>(key: &str, items: &[T], limit: u32, id: impl Fn(&T) -> &str) -> Done {
    done(
        &json!({key: items, "next": items.last().filter(|_| items.len() == limit as usize).map(id)}),
    )
}
