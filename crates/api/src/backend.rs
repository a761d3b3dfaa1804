//! The traits that connect a front end to the engine: an [`Operation`], and a [`Backend`] that performs it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use cuecard_compiler::Prompt;
use cuecard_core::{Diagnostic, Reservation};
use cuecard_evaluator::{CheckFunction, Evaluator};
use cuecard_registry::{AuditInfo, Key, PRODUCTION, Permission};
use cuecard_runtime::Options;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::OperationError;
use crate::route::Route;

/// Performs operations, on an engine in this process or by sending them to a server.
pub trait Backend {
    /// Performs `request` for `caller`. This blocks the calling thread.
    fn perform<O: Operation>(&self, request: O, caller: &Caller) -> OperationResult<O>;

    /// Returns where the backend keeps its state, for use in messages.
    fn location(&self) -> String;
}

/// A request for one operation of the API.
pub trait Operation: Serialize + DeserializeOwned + JsonSchema {
    /// The result of the operation.
    type Response: Response;

    /// The operation's name in the OpenAPI document and in the Python package.
    const NAME: &str;

    /// The operation's HTTP route and required permission, or `None` if a server does not offer it.
    const ROUTE: Option<Route>;

    /// Executes the operation in this process. A front end calls [`Backend::perform`] instead.
    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self>;
}

/// The response or the error of the operation `O`.
pub type OperationResult<O> = Result<<O as Operation>::Response, OperationError>;

/// The response of an [`Operation`]: either a type that can be deserialized, or a [`Local`].
pub trait Response: Serialize + JsonSchema + Sized {
    /// Parses the response from a server's `json`. Returns `None` for a [`Local`], which cannot be parsed.
    fn from_json(json: &str) -> Option<serde_json::Result<Self>>;
}

impl<T: Serialize + DeserializeOwned + JsonSchema> Response for T {
    fn from_json(json: &str) -> Option<serde_json::Result<Self>> {
        Some(serde_json::from_str(json))
    }
}

/// A response that can be serialized but not deserialized, such as a compiled request. A backend must execute its
/// operation in this process.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Local<T> {
    /// The response.
    pub value: T,
    /// Memory that stays reserved until the response has been serialized and dropped.
    #[serde(skip)]
    _memory: Option<Reservation>,
}

impl<T> Local<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { value, _memory: None }
    }

    pub(crate) fn with_memory(value: T, memory: Reservation) -> Self {
        Self { value, _memory: Some(memory) }
    }
}

impl<T: JsonSchema> JsonSchema for Local<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

impl<T: Serialize + JsonSchema> Response for Local<T> {
    fn from_json(_: &str) -> Option<serde_json::Result<Self>> {
        None
    }
}

/// The settings that an operation takes from the front end, and never from the request.
#[derive(Clone, Default)]
pub struct Caller {
    /// The base options for calls, such as the granted scopes and the cancellation token.
    pub options: Options,
    /// The API key of the request. Without one, the caller has the store's own credentials, and may do anything.
    pub key: Option<Arc<Key>>,
    /// The author to record in the audit log.
    pub author: Option<String>,
    /// Prompts that are already loaded, keyed by the names used in an eval's arguments.
    pub loaded_prompts: BTreeMap<String, Arc<Prompt>>,
    /// The implementations of an eval's `function` checks, by name.
    pub check_functions: BTreeMap<String, Arc<CheckFunction>>,
}

impl Caller {
    /// Fails unless the caller has `permission`, which `what` needs.
    pub(crate) fn require(&self, permission: Permission, what: &str) -> Result<(), Diagnostic> {
        self.key.as_ref().map_or(Ok(()), |key| key.require(permission, what))
    }

    /// Fails if `label` is `production` and the caller may not move that.
    pub(crate) fn check_label(&self, label: &str) -> Result<(), Diagnostic> {
        if label == PRODUCTION {
            self.require(Permission::Administer, "moving `production`")
        } else {
            Ok(())
        }
    }

    /// Builds the audit log entry for a change that this caller makes.
    pub(crate) fn audit(
        &self,
        message: Option<String>,
        override_reason: Option<String>,
    ) -> AuditInfo {
        AuditInfo { author: self.author.clone(), message, override_reason }
    }

    /// Returns the caller's options with a request's model and token budget.
    pub(crate) fn options_for(
        &self,
        model: Option<String>,
        window: Option<u32>,
        reserve: Option<u32>,
    ) -> Options {
        Options {
            model,
            window: window.map(|tokens| tokens as usize),
            reserve: reserve.map(|tokens| tokens as usize),
            ..self.options.clone()
        }
    }
}
