//! The engine's operations with JSON arguments and results, for front ends whose callers do not use Rust.
//!
//! The HTTP server and the Python package both go through [`OPERATIONS`], so their arguments, defaults and results
//! cannot differ. The doc comments on the argument types become the descriptions in the OpenAPI document.
//!
//! ```
//! use cuecard::Engine;
//! use cuecard::operations::{Caller, find};
//!
//! let arguments = serde_json::json!({"text": "Hello", "model": "openai/gpt-5.4-mini"});
//! let counted = find("count").unwrap().perform(&Engine::default(), arguments, &Caller::default());
//! assert_eq!(counted.unwrap(), r#"{"tokens":1,"exact":true}"#);
//! ```

pub use cuecard_api::{
    Caller, OPERATIONS, Operation, OperationError, Unit, estimate_memory, find, parse, read,
    schema_of,
};
