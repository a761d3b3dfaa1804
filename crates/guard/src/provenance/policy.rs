//! The part of a guard's policy that applies to responses.

use crate::kind::Kind;
use crate::policy::{Action, Policy};
use crate::sensitive_tool::SensitiveTool;

/// The default action for each kind of untrusted value.
const DEFAULTS: [(Kind, Action); 3] = [
    (Kind::UntrustedArgument, Action::Flag),
    (Kind::SensitiveArgument, Action::Block),
    (Kind::UntrustedLink, Action::Mask),
];

/// What to do about untrusted values in a response, and which tools are sensitive.
#[derive(Debug, Clone, Default)]
pub struct ProvenancePolicy {
    /// The action that a policy has set for each entry of `DEFAULTS`.
    actions: [Option<Action>; DEFAULTS.len()],
    /// Whether an action that no policy has set is `flag`, as in the gateway.
    pub(crate) reports_by_default: bool,
    sensitive_tools: Vec<SensitiveTool>,
}

impl ProvenancePolicy {
    /// Applies `policy` on top of this one. A sensitive tool stays sensitive.
    pub(crate) fn apply(&mut self, policy: &Policy) {
        // `all` is about inputs. It can turn a check of responses down, but never one for the tools that are marked.
        let lowered = policy.all.filter(|all| *all <= Action::Flag);
        let actions = [
            policy.untrusted_argument.or(lowered),
            policy.sensitive_argument,
            policy.untrusted_link.or(lowered),
        ];
        for (current, action) in self.actions.iter_mut().zip(actions) {
            *current = action.or(*current);
        }
        self.sensitive_tools.extend(policy.sensitive_tools.iter().flatten().cloned());
    }

    /// Returns the action for a finding of `kind`.
    pub fn action(&self, kind: &Kind) -> Action {
        let Some(index) = DEFAULTS.iter().position(|(known, _)| known == kind) else {
            return Action::Allow;
        };
        let default = if self.reports_by_default { Action::Flag } else { DEFAULTS[index].1 };
        match self.actions[index].unwrap_or(default) {
            // A call cannot be made without one of its arguments.
            Action::Mask if *kind != Kind::UntrustedLink => Action::Block,
            action => action,
        }
    }

    /// Returns whether some tool call could be rejected.
    pub fn may_block_calls(&self) -> bool {
        self.action(&Kind::UntrustedArgument) == Action::Block
            || (!self.sensitive_tools.is_empty()
                && self.action(&Kind::SensitiveArgument) == Action::Block)
    }

    /// Returns the tools and parameters that are marked as sensitive.
    pub fn sensitive_tools(&self) -> &[SensitiveTool] {
        &self.sensitive_tools
    }

    /// Lists the kinds and the sensitive tools about which this policy is less strict than `other`.
    pub fn looser_than(&self, other: &Self) -> Vec<String> {
        let kinds = DEFAULTS.iter().map(|(kind, _)| kind);
        let kinds = kinds.filter(|kind| self.action(kind) < other.action(kind));
        let unmarked = other.sensitive_tools.iter().filter(|marked| {
            !self.sensitive_tools.iter().any(|own| own.covers(marked.tool(), marked.parameter()))
        });
        kinds.map(Kind::to_string).chain(unmarked.map(|marked| marked.0.clone())).collect()
    }
}
