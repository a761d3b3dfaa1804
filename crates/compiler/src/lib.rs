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
mod pipeline;
mod rank;
mod shorten;
mod template;
mod yaml;

pub use analysis::{Aspect, Effect, PromptSource, as_template, check, compare};
pub use emit::Request;
pub use env::{Context, Environment, Inherited, Repair};
pub use index::{Parsed, Reading, Selections};
pub use inputs::Literal;
pub use ir::{
    Attachment, ChunkFingerprints, ContextItem, Finding, Inputs, Locale, Manifest, Origin, Portion,
    PromptIdentity, Reason, Retrieved, SectionSummary, Status, Tokens, closing_marker, exact_json,
};
pub use load::{
    Arrange, CAP_FIELDS, Cache, ChangelogEntry, Fragments, Input, InputDeclaration, InputType,
    Metadata, OutputFormat, Overflow, Prompt, PromptBuilder, ReplyRules, Section, Step, Verdict,
    prompt_schema,
};
pub use pipeline::{Compiled, compile, compile_all, compile_part, prepare};
pub use yaml::{Document, Located};
