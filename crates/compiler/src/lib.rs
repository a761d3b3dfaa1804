//! Compiles a prompt and one call's inputs into a request and the manifest of what went into it.
//!
//! The compiler is pure: it has no file, clock, network or randomness, and sees the world through
//! the two functions that it is handed, one for fragments and one for attachments. Data flows one
//! way, and the modules are named after the stages: `load → render → intake → rank → budget → emit`.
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
mod check;
mod compile;
mod emit;
mod inputs;
mod intake;
mod load;
mod manifest;
mod rank;
mod render;
mod wording;
mod yaml;

pub use check::check;
pub use compile::{Compiled, Context, Reader, compile};
pub use emit::Request;
pub use inputs::{Attachment, Inputs, Origin};
pub use load::{
    ChangelogEntry, Fragments, Input, InputDeclaration, InputType, Locale, Metadata, OutputFormat,
    Overflow, Prompt, PromptBuilder, Section, prompt_schema,
};
pub use manifest::{
    Finding, Manifest, Piece, PromptIdentity, Reason, SectionSummary, Status, Tokens,
};
pub use yaml::{Document, Located};
