//! The table of all operations with JSON in and JSON out, for front ends whose callers do not write Rust.
//!
//! The REST router, the OpenAPI document and the Python package all use it, so their arguments, defaults and
//! results cannot differ.

use cuecard_registry::store;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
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
    response_schema: fn(&mut SchemaGenerator) -> Schema,
    perform: fn(&B, Value, &Caller) -> Result<String, OperationError>,
}

impl<B: Backend + 'static> JsonOperation<B> {
    /// Every operation, in the order of the OpenAPI document.
    pub const ALL: &'static [Self] = &[
        Self::new::<operations::Compile>(),
        Self::new::<operations::Run>(),
        Self::new::<operations::Count>(),
        Self::new::<operations::Inspect>(),
        Self::new::<operations::Scan>(),
        Self::new::<operations::ListPrompts>(),
        Self::new::<operations::Publish>(),
        Self::new::<operations::ListVersions>(),
        Self::new::<operations::Promote>(),
        Self::new::<operations::Unlabel>(),
        Self::new::<operations::Rollback>(),
        Self::new::<operations::GetVersion>(),
        Self::new::<operations::Deprecate>(),
        Self::new::<operations::Archive>(),
        Self::new::<operations::ListEvents>(),
        Self::new::<operations::DiffPrompts>(),
        Self::new::<operations::ListExperiments>(),
        Self::new::<operations::CreateExperiment>(),
        Self::new::<operations::GetReport>(),
        Self::new::<operations::Assign>(),
        Self::new::<operations::Record>(),
        Self::new::<operations::Stop>(),
        Self::new::<operations::GiveFeedback>(),
        Self::new::<operations::ListFeedback>(),
        Self::new::<operations::ListCalls>(),
        Self::new::<operations::GetCall>(),
        Self::new::<operations::GetUsage>(),
        Self::new::<operations::Erase>(),
        Self::new::<operations::Prune>(),
        Self::new::<operations::ListKeys>(),
        Self::new::<operations::CreateKey>(),
        Self::new::<operations::RevokeKey>(),
        Self::new::<operations::ListEvals>(),
        Self::new::<operations::Evaluate>(),
        Self::new::<operations::GetEval>(),
        Self::new::<operations::Optimize>(),
    ];

    const fn new<O: Operation>() -> Self {
        Self {
            name: O::NAME,
            route: O::ROUTE,
            schema: schema_of::<O>,
            response_schema: SchemaGenerator::subschema_for::<O::Response>,
            perform: |backend, arguments, caller| {
                let response = backend.perform(operations::deserialize::<O>(arguments)?, caller)?;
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

    /// Returns the JSON Schema of the operation's response, and adds the types that it refers to to `generator`.
    pub fn response_schema(&self, generator: &mut SchemaGenerator) -> Value {
        (self.response_schema)(generator).to_value()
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
