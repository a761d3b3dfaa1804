//! The effective policy for one input: the defaults, overridden in turn by the policies of the
//! settings, the prompt and the input.

use std::sync::Arc;

use cuecard_core::{Code, Diagnostic};

use crate::classifier::InjectionClassifier;
use crate::kind::{Channel, Kind};
use crate::policy::{Action, Expression, Pattern, Policy};
use crate::provenance::ProvenancePolicy;

/// The default actions for each built-in kind: first for user text, then for documents.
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

/// A resolved policy, with an action for every kind of finding. The default applies when no policy
/// is set.
#[derive(Debug, Clone)]
pub struct Guard {
    /// The actions for each built-in kind, indexed by [`Channel`].
    actions: [(Kind, [Action; 2]); DEFAULTS.len()],
    /// Whether a policy has set each entry of `actions`.
    is_explicit: [bool; DEFAULTS.len()],
    pub(crate) patterns: Vec<Arc<Pattern>>,
    /// The `except` expressions, whose matches are never reported.
    pub(crate) exceptions: Vec<Arc<Expression>>,
    /// The strictest action that may be taken on any finding.
    max_action: Action,
    /// Whether later policies may only make the guard stricter.
    is_locked: bool,
    provenance: ProvenancePolicy,
    /// The name of the second-stage classifier.
    classifier_name: Option<Arc<str>>,
    /// That classifier, once it is loaded.
    pub(crate) classifier: Option<Arc<dyn InjectionClassifier>>,
}

impl Default for Guard {
    fn default() -> Self {
        Self {
            actions: DEFAULTS,
            is_explicit: [false; DEFAULTS.len()],
            patterns: Vec::new(),
            exceptions: Vec::new(),
            max_action: Action::Block,
            is_locked: false,
            provenance: ProvenancePolicy::default(),
            classifier_name: None,
            classifier: None,
        }
    }
}

impl Guard {
    /// Returns a copy of this guard with `policy` applied on top.
    ///
    /// # Errors
    /// Fails if this guard is locked and `policy` would loosen it.
    pub fn with_policy(&self, policy: &Policy) -> Result<Self, Diagnostic> {
        let mut guard = self.clone();
        for ((kind, actions), is_explicit) in guard.actions.iter_mut().zip(&mut guard.is_explicit) {
            let Some(action) = policy.action(kind) else { continue };
            if self.is_locked && actions.iter().any(|&current| action < current) {
                return Err(locked_error(&format!("`{kind}: {action}`")));
            }
            *actions = [action; 2];
            *is_explicit = true;
        }
        if self.is_locked && policy.except.as_ref().is_some_and(|except| !except.is_empty()) {
            return Err(locked_error("`except`"));
        }
        guard.provenance.apply(policy);
        if self.is_locked
            && let Some(kind) = guard.provenance.looser_than(&self.provenance).first()
        {
            return Err(locked_error(&format!("the action for `{kind}`")));
        }
        if policy.classifier.is_some() && policy.classifier != self.classifier_name {
            if self.is_locked && self.classifier_name.is_some() {
                return Err(locked_error("another `classifier`"));
            }
            guard.classifier_name.clone_from(&policy.classifier);
            guard.classifier = None;
        }
        guard.patterns.extend(policy.patterns.iter().flatten().cloned().map(Arc::new));
        guard.exceptions.extend(policy.except.iter().flatten().cloned().map(Arc::new));
        guard.is_locked |= policy.locked == Some(true);
        Ok(guard)
    }

    /// Returns the policy for tool calls and links in a response.
    pub fn provenance(&self) -> &ProvenancePolicy {
        &self.provenance
    }

    /// Returns the name of the second-stage classifier, if a policy sets one.
    pub fn classifier_name(&self) -> Option<&str> {
        self.classifier_name.as_deref()
    }

    /// Loads the second-stage classifier with `load`, if a policy names one. The guard does not use it until then.
    pub fn load_classifier(
        &mut self,
        load: impl FnOnce(&str) -> Result<Arc<dyn InjectionClassifier>, Diagnostic>,
    ) -> Result<(), Diagnostic> {
        self.classifier = self.classifier_name().map(load).transpose()?;
        Ok(())
    }

    /// Returns a guard that takes only the actions that `policies` set explicitly, for merging into
    /// another guard with [`Self::merge_strictest`]. This is how a chain passes its policies on to its steps.
    pub fn with_explicit_actions<'a>(
        &self,
        policies: impl IntoIterator<Item = &'a Policy>,
    ) -> Self {
        let mut permissive = Self { is_locked: false, ..self.clone() };
        for (_, actions) in &mut permissive.actions {
            *actions = [Action::Allow; 2];
        }
        let mut merged = permissive.clone();
        for policy in policies {
            // This cannot fail, because the guard is not locked.
            if let Ok(guard) = permissive.with_policy(policy) {
                merged = merged.merge_strictest(&guard);
            }
        }
        merged
    }

    /// Returns this guard with the gateway's defaults, under which only sensitive data is changed, and
    /// everything else is reported. An action that a policy has set or locked stays as it is.
    #[must_use]
    pub fn with_gateway_defaults(mut self) -> Self {
        for ((kind, actions), is_explicit) in self.actions.iter_mut().zip(self.is_explicit) {
            if !kind.is_sensitive() && !is_explicit && !self.is_locked {
                *actions = [Action::Flag; 2];
            }
        }
        self.provenance.reports_by_default = true;
        self
    }

    /// Returns a guard that acts only on sensitive data, for text that an application or a model wrote.
    #[must_use]
    pub fn sensitive_data_only(mut self) -> Self {
        for (kind, actions) in &mut self.actions {
            if !kind.is_sensitive() {
                *actions = [Action::Allow; 2];
            }
        }
        self
    }

    /// Returns a guard that reports findings but never changes or rejects the text.
    ///
    /// # Errors
    /// Fails if this guard is locked.
    pub fn verbatim(self) -> Result<Self, Diagnostic> {
        if self.is_locked {
            Err(locked_error("`verbatim`"))
        } else {
            Ok(Self { max_action: Action::Flag, ..self })
        }
    }

    /// Merges two guards, for a text that is built from two inputs. The stricter action wins for
    /// each kind.
    #[must_use]
    pub fn merge_strictest(mut self, other: &Self) -> Self {
        for (kind, actions) in &mut self.actions {
            for (action, channel) in actions.iter_mut().zip([Channel::User, Channel::Document]) {
                *action = self.max_action.min(*action).max(other.action(kind, channel));
            }
        }
        let is_new =
            |new: &&Arc<Pattern>| !self.patterns.iter().any(|existing| Arc::ptr_eq(existing, new));
        let patterns: Vec<_> = other.patterns.iter().filter(is_new).cloned().collect();
        self.patterns.extend(patterns);
        self.exceptions.retain(|exception| other.exceptions.contains(exception));
        if self.classifier_name.is_none() {
            self.classifier_name.clone_from(&other.classifier_name);
            self.classifier.clone_from(&other.classifier);
        }
        Self { max_action: self.max_action.max(other.max_action), ..self }
    }

    /// Lists the kinds for which this guard is less strict than `other`, followed by an entry for
    /// `except` if this guard has an exception that `other` lacks.
    pub fn looser_than(&self, other: &Self) -> Vec<String> {
        let patterns = other.patterns.iter().map(|pattern| Kind::Pattern(pattern.name.clone()));
        let is_looser = |kind: &Kind| {
            [Channel::User, Channel::Document]
                .into_iter()
                .any(|channel| self.action(kind, channel) < other.action(kind, channel))
        };
        let kinds = DEFAULTS.into_iter().map(|(kind, _)| kind).chain(patterns).filter(is_looser);
        let mut looser: Vec<String> = kinds.map(|kind| kind.to_string()).collect();
        if self.exceptions.iter().any(|exception| !other.exceptions.contains(exception)) {
            looser.push("what `except` matches".to_owned());
        }
        if other.classifier_name.is_some() && self.classifier_name.is_none() {
            looser.push("classifier".to_owned());
        }
        looser
    }

    /// Returns the action for a finding of `kind` in a text from `channel`.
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
        action.unwrap_or(Action::Allow).min(self.max_action)
    }

    /// Whether values of `kind` stay masked in responses.
    pub(crate) fn is_secret(&self, kind: &Kind) -> bool {
        *kind == Kind::Secret || self.patterns_of(kind).any(|pattern| pattern.secret == Some(true))
    }

    fn patterns_of(&self, kind: &Kind) -> impl Iterator<Item = &Arc<Pattern>> {
        self.patterns
            .iter()
            .filter(move |pattern| matches!(kind, Kind::Pattern(name) if *name == pattern.name))
    }

    /// Whether the guard has custom patterns. These may use `^` and `$`, so the cells of a table must
    /// then be scanned separately.
    pub fn has_patterns(&self) -> bool {
        !self.patterns.is_empty()
    }

    /// Whether any built-in kind has an action other than `allow`.
    pub(crate) fn checks_built_in_kinds(&self) -> bool {
        self.actions.iter().any(|(_, actions)| *actions != [Action::Allow; 2])
    }
}

fn locked_error(setting: &str) -> Diagnostic {
    Diagnostic::error(
        Code::GuardLocked,
        format!("{setting} would loosen a guard policy that is locked"),
    )
    .hint("remove it, or change the policy that has `locked: true`")
}
