//! The words that every cuecard crate shares: messages, sources and their locators, model cards
//! and diagnostics. Nothing here reads a file, counts a token or decides anything.
//!
//! ```
//! use cuecard_core::{Locator, Message, Role};
//!
//! assert_eq!(Message::user("Hello").role, Role::User);
//! assert_eq!(Locator::Row(1742).to_string(), "row:1742");
//! ```

mod diagnostic;
mod digest;
mod error;
mod limits;
mod locator;
mod message;
mod model;
mod source;
mod table;
mod tool;

pub use diagnostic::{Diagnostic, Place, Severity, grouped, nearest};
pub use digest::Digest;
pub use error::{Error, ErrorKind};
pub use limits::Limits;
pub use locator::Locator;
pub use message::{Content, FunctionCall, ImageUrl, Message, Part, Role, ToolCall};
pub use model::{ImageRule, Modality, ModelCard, Price, StructuredOutput, Tokenizer};
pub use source::{Body, Chunk, Image, Passage, Source};
pub use table::{Row, Table, is_line_break, is_same_column};
pub use tool::Tool;
