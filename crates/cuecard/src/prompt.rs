//! The declarations of a [`Prompt`](crate::Prompt), and the options of a [`PromptBuilder`](crate::PromptBuilder).

pub use cuecard_compiler::{
    Arrange, Cache, ChangelogEntry, InputDeclaration, Locale, Metadata, OutputFormat, Overflow,
    PromptIdentity, ReplyRules, Step, Verdict, prompt_schema,
};
#[doc(hidden)]
pub use cuecard_runtime::Preview;
pub use cuecard_runtime::{Checked, init};
