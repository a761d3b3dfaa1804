//! The policy that is in force for one input: the defaults under the settings, the prompt's and its own.

use std::sync::Arc;

use cuecard_core::{Code, Diagnostic};

use crate::kind::{Channel, Kind};
use crate::policy::{Action, Expression, Pattern, Policy};

/// Each kind with its default for typed text, and for a document.
const DEFAULTS: [(Kind, [Action; 2]); 10] = [
    (Kind::Injection, [Action::Flag; 2]),
    (Kind::ForgedRole, [Action::Block, Action::Mask]),
    (Kind::Secret, [Action::Mask; 2]),
    (Kind::Card, [Action::Mask; 2]),
    (Kind::ResidentId, [Action::Mask; 2]),
    (Kind::Ssn, [Action::Mask; 2]),
    (Kind::Iban, [Action::Mask; 2]),
    (Kind::Phone, [Action::Flag; 2]),
    (Kind::Email, [Action::Flag; 2]),
    (Kind::Invisible, [Action::Mask; 2]),
];

/// An action for every kind. The default is what holds when nothing is set.
#[derive(Debug, Clone)]
pub struct Guard {
    actions: [(Kind, [Action; 2]); DEFAULTS.len()],
    pub(crate) patterns: Vec<Arc<Pattern>>,
    pub(crate) exceptions: Vec<Arc<Expression>>,
    /// The most that is done about anything.
    ceiling: Action,
    is_locked: bool,
}

impl Default for Guard {
    fn default() -> Self {
        Self {
            actions: DEFAULTS,
            patterns: Vec::new(),
            exceptions: Vec::new(),
            ceiling: Action::Block,
            is_locked: false,
        }
    }
}

impl Guard {
    /// With `policy` laid over it.
    ///
    /// # Errors
    /// If it is locked, and `policy` would loosen it.
    pub fn with(&self, policy: &Policy) -> Result<Self, Diagnostic> {
        let mut guard = self.clone();
        for (kind, actions) in &mut guard.actions {
            let Some(action) = policy.action(kind) else { continue };
            if self.is_locked && actions.iter().any(|&before| action < before) {
                return Err(loosened(&format!("`{kind}: {action}`")));
            }
            *actions = [action; 2];
        }
        if self.is_locked && policy.except.iter().flatten().next().is_some() {
            return Err(loosened("`except`"));
        }
        guard.patterns.extend(policy.patterns.iter().flatten().cloned().map(Arc::new));
        guard.exceptions.extend(policy.except.iter().flatten().cloned().map(Arc::new));
        guard.is_locked |= policy.locked == Some(true);
        Ok(guard)
    }

    /// What `policies` ask for, and no more: to be joined by [`Self::and`] to another prompt's guard.
    pub fn only<'a>(&self, policies: impl IntoIterator<Item = &'a Policy>) -> Self {
        let mut none = Self { is_locked: false, ..self.clone() };
        none.actions.iter_mut().for_each(|(_, actions)| *actions = [Action::Allow; 2]);
        // An open guard takes any policy.
        policies
            .into_iter()
            .filter_map(|policy| none.with(policy).ok())
            .fold(none.clone(), |all, next| all.and(&next))
    }

    /// For text that is reported on, but never changed or refused.
    ///
    /// # Errors
    /// If it is locked.
    pub fn verbatim(self) -> Result<Self, Diagnostic> {
        if self.is_locked {
            Err(loosened("`verbatim`"))
        } else {
            Ok(Self { ceiling: Action::Flag, ..self })
        }
    }

    /// For a text that is made of two inputs: it does about each kind the more of what the two do.
    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        for (kind, actions) in &mut self.actions {
            for (action, channel) in actions.iter_mut().zip([Channel::Typed, Channel::Document]) {
                *action = self.ceiling.min(*action).max(other.action(kind, channel));
            }
        }
        let is_new = |new: &&Arc<Pattern>| !self.patterns.iter().any(|own| Arc::ptr_eq(own, new));
        let patterns: Vec<_> = other.patterns.iter().filter(is_new).cloned().collect();
        self.patterns.extend(patterns);
        self.exceptions.retain(|exception| other.exceptions.contains(exception));
        Self { ceiling: self.ceiling.max(other.ceiling), ..self }
    }

    /// The names of the kinds about which it does less than `other`, and `except` if it has a new one.
    pub fn looser_than(&self, other: &Self) -> Vec<String> {
        let patterns = other.patterns.iter().map(|pattern| Kind::Pattern(pattern.name.clone()));
        let is_looser = |kind: &Kind| {
            [Channel::Typed, Channel::Document]
                .into_iter()
                .any(|channel| self.action(kind, channel) < other.action(kind, channel))
        };
        let kinds = DEFAULTS.into_iter().map(|(kind, _)| kind).chain(patterns).filter(is_looser);
        let has_exception = self.exceptions.iter().any(|own| !other.exceptions.contains(own));
        kinds
            .map(|kind| kind.to_string())
            .chain(has_exception.then(|| "what `except` matches".to_owned()))
            .collect()
    }

    pub(crate) fn action(&self, kind: &Kind, channel: Channel) -> Action {
        let action = match kind {
            Kind::Pattern(_) => {
                self.patterns_of(kind).map(|pattern| pattern.action.unwrap_or(Action::Mask)).max()
            }
            _ => self
                .actions
                .iter()
                .find(|(known, _)| known == kind)
                .map(|(_, actions)| actions[channel as usize]),
        };
        action.unwrap_or(Action::Allow).min(self.ceiling)
    }

    /// Whether values of `kind` are never restored.
    pub(crate) fn is_secret(&self, kind: &Kind) -> bool {
        *kind == Kind::Secret || self.patterns_of(kind).any(|pattern| pattern.secret == Some(true))
    }

    fn patterns_of(&self, kind: &Kind) -> impl Iterator<Item = &Arc<Pattern>> {
        self.patterns
            .iter()
            .filter(move |pattern| matches!(kind, Kind::Pattern(name) if *name == pattern.name))
    }

    /// Whether it has patterns of the user's own, which may be anchored to a cell's start and end.
    pub fn has_patterns(&self) -> bool {
        !self.patterns.is_empty()
    }

    /// Whether any built-in kind is of interest.
    pub(crate) fn looks_for_anything(&self) -> bool {
        self.actions.iter().any(|(_, actions)| *actions != [Action::Allow; 2])
    }
}

fn loosened(what: &str) -> Diagnostic {
    Diagnostic::error(
        Code::GuardLocked,
        format!("{what} would loosen a guard policy that is locked"),
    )
    .hint("remove it, or change the policy that has `locked: true`")
}
