//! The operations that the HTTP server and the Python package share, and the chat completions gateway.

mod chat;
mod error;
mod operations;
mod scalars;

pub use self::chat::{ChatCall, ChatRequest, Completion, check_chat_model, prepare_chat};
pub use self::error::OperationError;
pub use self::operations::{
    Caller, OPERATIONS, Operation, estimate_memory, find, parse, read, schema_of,
};
pub use self::scalars::Unit;
