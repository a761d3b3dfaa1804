//! The types for messages, tools, files and retrieved chunks that go into [`Inputs`](crate::Inputs).

pub use cuecard_compiler::{Origin, Retrieved};
pub use cuecard_core::{Content, FunctionCall, ImageUrl, Part, Tool, ToolCall};
pub use cuecard_intake::TableLayout;
