//! The API that the command line, the HTTP server and the Python package share.
//!
//! Each type in [`operations`] that implements [`Operation`] is a request, and declares its name, its HTTP route,
//! its required permission and the type of its response. A front end builds a request and gives it to a [`Backend`].
//! `cuecard::Engine` is the backend that executes it in this process. [`JsonOperation`] offers the same operations
//! with JSON in and JSON out.

mod backend;
mod error;
pub mod operations;
mod route;
mod scalars;
mod table;
mod times;

pub use self::backend::{Backend, Caller, Local, Operation, OperationResult, Response};
pub use self::error::{OperationError, invalid_request, unconfigured_provider};
pub use self::route::{Method, Route};
pub use self::scalars::{MetricValue, Unit};
pub use self::table::{JsonOperation, schema_of};
