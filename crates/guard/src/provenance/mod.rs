//! Checks where the values in a model's response came from.
//!
//! A prompt injection that the detectors miss still has to tell the model where to send data or what to run. That
//! value then appears in a document or a tool result, and in nothing that the user or the prompt's author wrote. These
//! checks look for such values in tool calls and links. They compare texts, and never judge what a text means.

mod arguments;
mod commands;
mod corpus;
mod destinations;
mod json_prefix;
mod link_context;
mod link_filter;
mod link_syntax;
mod link_target;
mod policy;
mod sources;
mod value_type;

use std::sync::{Arc, OnceLock};

use cuecard_core::{Code, Diagnostic, truncate_text};

pub use self::link_filter::{LinkFilter, TextFormat};
pub use self::policy::ProvenancePolicy;
pub use self::sources::{Provenance, TextSource};
pub use self::value_type::ValueType;
use crate::kind::Kind;
use crate::policy::Action;

/// How much of a tool's or a parameter's name a message quotes. The model chose both.
const QUOTED_BYTES: usize = 80;

/// A value in a response that came only from a document or a tool result. It never contains the value itself.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct UntrustedValue {
    /// [`Kind::UntrustedArgument`], [`Kind::SensitiveArgument`] or [`Kind::UntrustedLink`].
    pub kind: Kind,
    /// What the value is.
    pub value_type: ValueType,
    /// The action that the policy sets.
    pub action: Action,
    /// The tool that is called. It is empty for a link.
    pub tool: String,
    /// The parameter that has the value, such as `to` or `payee.iban`. It is empty for a link.
    pub parameter: String,
    /// The first untrusted text that has the value.
    pub source: Arc<TextSource>,
}

impl UntrustedValue {
    /// Returns whether the policy forbids the response to be used as it is.
    pub fn is_blocked(&self) -> bool {
        self.action == Action::Block
    }

    /// Describes the finding as a warning.
    pub fn to_warning(&self) -> Diagnostic {
        let source = &self.source;
        let (code, message) = if self.kind == Kind::UntrustedLink {
            let outcome = match self.action {
                Action::Block => ", and is withheld",
                Action::Mask => "; the link is removed",
                Action::Allow | Action::Flag => "",
            };
            let message = format!(
                "the reply has a link that could carry data to a destination that only {source} names{outcome}"
            );
            (Code::UntrustedLink, message)
        } else {
            let tool = truncate_text(&self.tool, QUOTED_BYTES);
            let value = self.value_type.describe();
            let place = match self.parameter.as_str() {
                "" => String::new(),
                parameter => format!(" in `{}`", truncate_text(parameter, QUOTED_BYTES)),
            };
            let message = format!(
                "the model calls `{tool}` with {value}{place} that came only from {source}"
            );
            (Code::UntrustedArgument, message)
        };
        Diagnostic::warning(code, message)
    }

    /// Describes the finding as an error, for one that [is blocked](Self::is_blocked).
    pub fn to_error(&self) -> Diagnostic {
        let Diagnostic { code, message, .. } = self.to_warning();
        let remedy = if code == Code::UntrustedLink {
            "name the host in the prompt"
        } else {
            "have the user state the value, or give the tool loop an `approve` function"
        };
        Diagnostic::error(code, message)
            .hint(format!("{remedy}; `guard: {{{}: flag}}` only reports it", self.kind))
    }
}

/// Checks the responses to one request.
pub struct ProvenanceCheck<'a> {
    policy: &'a ProvenancePolicy,
    collect: Box<dyn Fn() -> Provenance + Send + Sync + 'a>,
    provenance: OnceLock<Provenance>,
}

impl<'a> ProvenanceCheck<'a> {
    /// Creates a check. Most responses have nothing to look up, so `collect` is called only when it is needed.
    pub fn new(
        policy: &'a ProvenancePolicy,
        collect: impl Fn() -> Provenance + Send + Sync + 'a,
    ) -> Self {
        Self { policy, collect: Box::new(collect), provenance: OnceLock::new() }
    }

    /// Returns the policy that is applied.
    pub fn policy(&self) -> &'a ProvenancePolicy {
        self.policy
    }

    /// Returns whether a link may have to be removed or rejected, so that a stream must go through a [`LinkFilter`].
    pub fn may_withhold_links(&self) -> bool {
        self.policy.action(&Kind::UntrustedLink) >= Action::Mask
            && self.provenance().has_untrusted_text()
    }

    fn provenance(&self) -> &Provenance {
        self.provenance.get_or_init(&self.collect)
    }
}
