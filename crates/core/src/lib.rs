//! Types shared by every cuecard crate: conversations, sources and their locators, model metadata and
//! diagnostics. This crate does not read files, count tokens or make policy decisions.
//!
//! ```
//! use cuecard_core::conversation::Message;
//! use cuecard_core::{Locator, Role};
//!
//! assert_eq!(Message::text(Role::User, "Hello").texts().next(), Some("Hello"));
//! assert_eq!(Locator::Row(1742).to_string(), "row:1742");
//! ```

mod allocator;
mod byte_cache;
mod chat_message;
mod chunk;
mod code;
mod column;
pub mod conversation;
mod diagnostic;
mod digest;
mod error;
mod format;
mod image;
mod json;
mod limits;
mod locator;
mod memo;
mod memory;
mod model;
mod price;
mod reasoning;
mod schema_cost;
mod script;
mod source;
mod spelling;
mod store_location;
mod table;
mod tool;
mod total_label;
mod usage;
mod vector;

pub use byte_cache::ByteCache;
pub use chat_message::{ChatMessage, Content, FunctionCall, Part, ToolCall};
pub use chunk::{Chunk, Excerpt, Item, Passage};
pub use code::{Class, Code, ErrorKind};
pub use column::{column_key, find_column, is_same_column};
pub use conversation::Role;
pub use diagnostic::{Audience, Diagnostic, Severity, SourceLocation};
pub use digest::Digest;
pub use error::Error;
pub use format::{format_cost, format_count, format_list, truncate_text};
pub use image::{Change, Image, ImageUrl, PdfPage, PreparedImage};
pub use json::json_string_length;
pub use limits::Limits;
pub use locator::Locator;
pub use memo::Memo;
pub use memory::{MemoryBudget, MemoryLimit, Reservation};
pub use model::{
    Api, ImageRule, Modality, ModelInfo, OpenAiApi, StructuredOutput, Tokenizer, Unsupported,
};
pub use price::{LongPrice, Price};
pub use reasoning::{Effort, Excluded, Reasoning};
pub use schema_cost::can_list_errors;
pub use script::{is_line_break, is_unspaced};
pub use source::{Source, SourceBlock, file_name};
pub use spelling::{is_misspelling, nearest};
pub use store_location::StoreLocation;
pub use table::{
    OMISSION_MARKER, Row, RowKind, Table, join_cells, to_spreadsheet_precision,
    with_omission_markers,
};
pub use tool::Tool;
pub use total_label::TotalLabel;
pub use usage::{Stop, Usage};
pub use vector::cosine;
