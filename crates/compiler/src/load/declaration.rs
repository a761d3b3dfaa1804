//! A loaded input, with its options resolved.

use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, SourceLocation};
use cuecard_guard::Policy;

use super::spec::{InputEntry, InputType};
use crate::ir::{InputValue, Trust};
use crate::yaml::{Document, Located};

/// An input that a [`Prompt`](super::Prompt) takes.
#[derive(Debug, Clone)]
pub struct InputDeclaration {
    /// The input's name.
    pub name: Arc<str>,
    /// The input's type.
    pub kind: InputType,
    /// Whether a call may omit the input.
    pub optional: bool,
    /// The author's description of the input.
    pub description: Option<String>,
    pub(crate) default: Option<InputValue>,
    pub(crate) trust: Trust,
    pub(crate) guard: Option<Policy>,
    pub(crate) is_verbatim: bool,
    /// Whether a template prints the input as a document, and not as the user's words.
    pub(crate) is_document: bool,
    /// False if the input was inferred from a name in a template.
    pub(crate) is_declared: bool,
    /// Whether the input is read only by the steps of a chain.
    pub(crate) is_only_for_steps: bool,
    pub(crate) location: Option<SourceLocation>,
}

impl InputDeclaration {
    /// Returns whether the input is declared as `trusted`.
    pub fn is_trusted(&self) -> bool {
        self.trust == Trust::Trusted
    }

    /// Returns an error if the input's guard options contradict each other.
    pub(super) fn check_guard(&self) -> Option<Diagnostic> {
        let conflict = match self.trust {
            Trust::Trusted if self.is_verbatim || self.guard.is_some() => {
                "is trusted, and so is never scanned; `guard` and `verbatim` do nothing"
            }
            Trust::Undelimited if self.is_verbatim => {
                "is `verbatim`, which always uses delimiter tags, but has `fence: false`"
            }
            _ if self.guard.as_ref().is_some_and(Policy::applies_to_responses) => {
                let message = format!(
                    "the `guard` of the input `{}` has a key that is about responses",
                    self.name
                );
                let error = Diagnostic::error(Code::InvalidPrompt, message);
                return Some(
                    error
                        .hint("move that key to the prompt's own `guard`")
                        .at(self.location.clone()),
                );
            }
            _ if self.is_document
                && matches!(self.kind, InputType::Messages | InputType::Tools) =>
            {
                "is a `document`, but its type has roles or definitions of its own"
            }
            Trust::Trusted if self.is_document && self.kind != InputType::Chunks => {
                "is both `trusted` and a `document`"
            }
            _ => return None,
        };
        let error =
            Diagnostic::error(Code::InvalidPrompt, format!("the input `{}` {conflict}", self.name));
        Some(error.hint("remove one of the two keys").at(self.location.clone()))
    }

    pub(super) fn new(name: &str, entry: &Located<InputEntry>, document: &Document) -> Self {
        let input = &entry.0;
        let trust = match (input.trusted, input.fence, input.kind) {
            (Some(true), ..) => Trust::Trusted,
            (_, Some(false), _) => Trust::Undelimited,
            _ if input.verbatim == Some(true) => Trust::Delimited,
            (.., InputType::Text | InputType::Chunks) => Trust::Delimited,
            _ => Trust::Inline,
        };
        let default = input.default.as_ref().map(|default| match document.source_text(default) {
            Some(text) if default.is_number() || default.is_boolean() => {
                InputValue::Unparsed(text.into())
            }
            _ => InputValue::Json(default.value.clone()),
        });
        Self {
            name: name.into(),
            kind: input.kind,
            optional: input.optional == Some(true) || default.is_some(),
            description: input.description.clone(),
            default,
            trust,
            guard: input.guard.clone(),
            is_verbatim: input.verbatim == Some(true),
            is_document: input.kind == InputType::Chunks || input.document == Some(true),
            is_declared: true,
            is_only_for_steps: false,
            location: document.location_of(entry),
        }
    }
}
