//! The operations that the HTTP server and the Python package share, and the chat completions gateway.

mod chat;
mod operations;

pub use self::chat::{ChatCall, ChatRequest, Completion, check_chat_model, prepare_chat};
pub use self::operations::{
    Caller, Failure, OPERATIONS, Operation, Unit, find, memory_for, parse, read, schema_of,
};
