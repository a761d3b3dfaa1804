//! The table of all operations with JSON in and JSON out, for front ends whose callers do not write Rust.
//!
//! The REST router, the OpenAPI document and the Python package all use it, so their arguments, defaults and
//! results cannot differ.

use cuecard_registry::store;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

use crate::backend::{Backend, Caller, Operation};
use crate::error::OperationError;
use crate::operations;
use crate::route::Route;

/// An [`Operation`] without its types, which a backend of type `B` can perform.
#[derive(Debug)]
pub struct JsonOperation<B> {
    /// The operation's [name](Operation::NAME).
    pub name: &'static str,
    /// The operation's [route](Operation::ROUTE).
    pub route: Option<Route>,
    schema: fn() -> Schema,
    perform: fn(&B, Value, &Caller) -> Result<String, OperationError>,
}

impl<B: Backend + 'static> JsonOperation<B> {
    /// Every operation, in the order of the OpenAPI document.
    pub const ALL: &'static [Self] = &[
        Self::of::<operations::Compile>(),
        Self::of::<operations::Run>(),
        Self::of::<operations::Count>(),
        Self::of::<operations::Inspect>(),
        Self::of::<operations::Scan>(),
        Self::of::<operations::ListPrompts>(),
        Self::of::<operations::Publish>(),
        Self::of::<operations::ListVersions>(),
        Self::of::<operations::Promote>(),
        Self::of::<operations::Unlabel>(),
        Self::of::<operations::Rollback>(),
        Self::of::<operations::GetVersion>(),
        Self::of::<operations::Deprecate>(),
        Self::of::<operations::Archive>(),
        Self::of::<operations::ListEvents>(),
        Self::of::<operations::DiffPrompts>(),
        Self::of::<operations::ListExperiments>(),
        Self::of::<operations::CreateExperiment>(),
        Self::of::<operations::GetReport>(),
        Self::of::<operations::Assign>(),
        Self::of::<operations::Record>(),
        Self::of::<operations::Stop>(),
        Self::of::<operations::GiveFeedback>(),
        Self::of::<operations::ListFeedback>(),
        Self::of::<operations::ListCalls>(),
        Self::of::<operations::GetCall>(),
        Self::of::<operations::ListEvals>(),
        Self::of::<operations::Evaluate>(),
        Self::of::<operations::GetEval>(),
        Self::of::<operations::Optimize>(),
    ];

    const fn of<O: Operation>() -> Self {
        Self {
            name: O::NAME,
            route: O::ROUTE,
            schema: schema_of::<O>,
            perform: |backend, arguments, caller| {
                let response = backend.perform(operations::read::<O>(arguments)?, caller)?;
                Ok(store::encode(&response)?)
            },
        }
    }

    /// Returns the operation called `name`.
    pub fn find(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|operation| operation.name == name)
    }

    /// Performs the operation and returns its response as JSON text. This blocks the calling thread.
    pub fn perform(
        &self,
        backend: &B,
        arguments: Value,
        caller: &Caller,
    ) -> Result<String, OperationError> {
        (self.perform)(backend, arguments, caller)
    }

    /// Returns the JSON Schema of the operation's request. Its description says what the operation does.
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
