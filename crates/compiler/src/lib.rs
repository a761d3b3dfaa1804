//! Compiles a prompt and one call's inputs into a request and the manifest of what went into it.
//!
//! The compiler is pure: it has no file, clock, network or randomness, and sees outside only through
//! a function that gives fragments, and a [`Environment`] that gives files, pixels and vectors. Data flows one
//! way, and the modules are named after the stages: `load → render → intake → rank → guard → budget → emit`.
//! Most programs want the `cuecard` crate, which adds the files and the table of models.
//!
//! ```
//! use cuecard_compiler::{Document, Prompt};
//!
//! let file = Document::new("greet.yaml", "sections: [{text: 'Hello, {{ name }}.'}]");
//! let prompt = Prompt::parse(&file, &|path| Err(format!("there is no {path}"))).unwrap();
//! assert_eq!(prompt.inputs()[0].name.as_ref(), "name");
//! ```

mod budget;
mod call;
mod cells;
mod check;
mod compare;
mod compile;
mod emit;
mod guard;
mod imprint;
mod inputs;
mod intake;
mod load;
mod manifest;
mod rank;
mod render;
mod wording;
mod world;
mod yaml;

pub use check::check;
pub use compare::{Aspect, Effect, compare};
pub use compile::{
    Compiled, Context, Inherited, Repair, compile, compile_all, compile_part, prepare,
};
pub use emit::Request;
pub use imprint::ChunkFingerprints;
pub use inputs::{Attachment, Inputs, Literal, Origin, Retrieved, Step, exact_json};
pub use intake::Selections;
pub use load::{
    Arrange, CAP_FIELDS, Cache, ChangelogEntry, Fragments, Input, InputDeclaration, InputType,
    Locale, Metadata, OutputFormat, Overflow, Prompt, PromptBuilder, PromptSource, ReplyRules,
    Section, Verdict, as_template, prompt_schema,
};
pub use manifest::{
    ContextItem, Finding, Manifest, Portion, PromptIdentity, Reason, SectionSummary, Status, Tokens,
};
pub use render::closing_marker;
pub use world::{Environment, Parsed, Reading};
pub use yaml::{Document, Located};
