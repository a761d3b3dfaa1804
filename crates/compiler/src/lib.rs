//! Compiles a prompt and the inputs of one call into a request and a manifest of its content.
//!
//! The compiler is pure: it uses no files, clock, network or randomness. The caller supplies
//! fragments through a function, and files, images and embeddings through an [`Environment`]. Most
//! programs should use the `cuecard` crate, which adds file access and model metadata.
//!
//! The modules form layers, and each imports only from those listed before it:
//!
//! - Shared types and loading: `ir`, `yaml`, `cells`, `index`, `template`, `load`, `shorten`, `tool_results`, `memos` and `env`.
//! - Stages of a call: `inputs`, `guard`, `rank`, `intake`, `emit` and `budget`.
//! - Entry points: `pipeline`, which runs the stages, and `analysis`.
//!
//! ```
//! use cuecard_compiler::{Document, Prompt};
//!
//! let file = Document::new("greet.yaml", "sections: [{text: 'Hello, {{ name }}.'}]");
//! let prompt = Prompt::parse(&file, &|path| Err(format!("there is no {path}"))).unwrap();
//! assert_eq!(prompt.inputs()[0].name.as_ref(), "name");
//! ```

mod analysis;
mod budget;
mod cells;
mod emit;
mod env;
mod guard;
mod index;
mod inputs;
mod intake;
mod ir;
mod load;
mod memos;
mod pipeline;
mod rank;
mod shorten;
mod template;
mod tool_results;
mod yaml;

pub use analysis::{Aspect, Effect, PromptSource, as_template, check, compare};
pub use emit::{Request, adapt_to_model};
pub use env::{Context, Environment, ImageRequest, Inherited, Repair};
pub use guard::{check_blocked, warnings as guard_warnings};
pub use index::{IndexedSource, ReadOptions, Selections};
pub use inputs::Literal;
pub use ir::{
    Attachment, ChunkFingerprints, ContextItem, Finding, Inputs, KeptAs, Locale, Manifest, Origin,
    PromptIdentity, Reason, Retrieved, SectionSummary, SplitPosition, Status, Tokens,
    closing_delimiter, exact_json,
};
pub use load::messages::parse_messages;
pub use load::{
    Arrange, Cache, ChangelogEntry, Fragments, Input, InputDeclaration, InputType,
    MAX_TOKENS_FIELDS, Metadata, OutputFormat, Overflow, Prompt, PromptBuilder, ReplyRules,
    Section, Step, Summarizer, TOOL_STEPS_INPUT, Verdict, prompt_schema,
};
pub use memos::Memos;
pub use pipeline::{Compiled, compile, compile_all, compile_part, prepare};
pub use tool_results::{READER_TOOL, Shortened, shorten_tool_result, task_of_result};
pub use yaml::{Document, Located};
