//! Name resolution for templates and conditions. Names are resolved at load time, and receive their
//! values on each call.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use cuecard_core::conversation::Message;
use cuecard_core::{Code, Diagnostic, SourceLocation};
use minijinja::Value;

use super::BoundValue;
use super::compiled::Template;
use super::flow::Flow;
use crate::ir::{Taint, Text};
use crate::yaml::SourceAnchor;

/// The source of a template or condition, with the results of analyzing it.
#[derive(Debug)]
pub(super) struct Program {
    pub(super) source: String,
    pub(super) anchor: SourceAnchor,
    pub(super) flow: Flow,
}

impl Program {
    /// Rejects unknown filters and tests, which the engine would only report when it reached them.
    pub(super) fn check_calls(&self) -> Result<(), Diagnostic> {
        let mut calls = self.flow.calls.iter();
        match calls.find(|(_, (kind, name))| !kind.exists(name)) {
            None => Ok(()),
            Some((&offset, (kind, name))) => {
                let message = format!("there is no {} `{name}`", kind.noun());
                Err(Diagnostic::error(Code::TemplateSyntax, message)
                    .at(self.anchor.location_at(&self.source, offset)))
            }
        }
    }

    /// Returns the external names that are used, in order of appearance.
    pub(super) fn references(&self) -> Vec<NameReference<'_>> {
        let uses = self.flow.uses.iter();
        let mut references: Vec<_> = uses
            .map(|(name, used)| NameReference {
                name,
                is_guarded: used.is_guarded,
                is_local: used.is_local,
                is_printed: used.is_printed,
                position: SourcePosition { program: self, offset: used.offset },
            })
            .collect();
        references.sort_by_key(|reference| reference.position.offset);
        references
    }
}

/// A name that has not been resolved yet.
#[derive(Clone, Copy)]
pub(crate) struct NameReference<'a> {
    pub(crate) name: &'a str,
    /// Whether `is defined` or `default` allows the name to be missing.
    pub(crate) is_guarded: bool,
    /// Whether the template assigns the name before reading it.
    pub(crate) is_local: bool,
    /// Whether some `{{ … }}` contains only this name.
    pub(crate) is_printed: bool,
    pub(crate) position: SourcePosition<'a>,
}

/// Where a name first appears in a template or condition.
#[derive(Clone, Copy)]
pub(crate) struct SourcePosition<'a> {
    program: &'a Program,
    offset: usize,
}

impl NameReference<'_> {
    pub(crate) fn location(&self) -> Option<SourceLocation> {
        let SourcePosition { program, offset } = self.position;
        program.anchor.location_at(&program.source, offset)
    }
}

/// What a name refers to.
#[derive(Debug, Clone)]
pub(crate) enum Binding {
    /// The input at this index.
    Input(usize),
    /// The text of the section at this index.
    Section(usize),
    /// A constant fragment argument.
    Literal(Value),
    /// An argument that is itself a template.
    Template(Arc<Template>),
    /// Nothing outside the template. The name is undefined unless the template sets it.
    Absent,
}

/// What a name refers to, and which inputs its value comes from.
#[derive(Debug, Clone)]
pub(crate) struct ResolvedName {
    pub(crate) binding: Binding,
    /// The least trusted input whose text the value can contain.
    pub(crate) taint: Option<Taint>,
    /// Every input that the value depends on.
    pub(crate) inputs: BTreeSet<usize>,
}

impl ResolvedName {
    /// Creates a name whose value comes from the prompt's author and depends on no input.
    pub(crate) fn authored(binding: Binding) -> Self {
        Self { binding, taint: None, inputs: BTreeSet::new() }
    }

    pub(crate) fn as_input(&self) -> Option<usize> {
        if let Binding::Input(index) = self.binding { Some(index) } else { None }
    }
}

/// The resolved names of one template or condition.
#[derive(Debug, Default)]
pub(crate) struct ResolvedNames(Vec<(Arc<str>, ResolvedName)>);

impl FromIterator<(Arc<str>, ResolvedName)> for ResolvedNames {
    fn from_iter<I: IntoIterator<Item = (Arc<str>, ResolvedName)>>(resolved_names: I) -> Self {
        Self(resolved_names.into_iter().collect())
    }
}

impl ResolvedNames {
    pub(crate) fn with_name(mut self, name: &str, resolved: ResolvedName) -> Self {
        self.0.push((name.into(), resolved));
        self
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(|(_, resolved)| resolved.inputs.iter().copied())
    }

    pub(crate) fn taint(&self) -> Option<Taint> {
        self.0.iter().filter_map(|(_, resolved)| resolved.taint.clone()).reduce(Taint::combine)
    }

    pub(super) fn get(&self, name: &str) -> Option<&ResolvedName> {
        self.0.iter().find(|(read, _)| **read == *name).map(|(_, resolved)| resolved)
    }
}

/// The values of the names that one template or condition reads.
pub(super) struct Values {
    pub(super) named: Vec<(Arc<str>, Value)>,
    /// The values that are rendered text. They are printed as spans, so that they keep their
    /// delimiters.
    pub(super) texts: Vec<(Arc<str>, Text)>,
}

/// One call's inputs, and the sections that have been rendered so far.
pub(crate) struct Scope<'a> {
    inputs: &'a [BoundValue<'a>],
    /// Converted on first use: most histories are never read by a template.
    converted: Vec<OnceCell<Value>>,
    pub(crate) sections: Vec<Text>,
}

impl<'a> Scope<'a> {
    pub(crate) fn new(inputs: &'a [BoundValue<'a>]) -> Self {
        Self { inputs, converted: vec![OnceCell::new(); inputs.len()], sections: Vec::new() }
    }

    /// Returns the history that `name` refers to, if it is the only name in `reads` and is a `messages` input.
    pub(super) fn history_named(&self, name: &str, reads: &ResolvedNames) -> Option<&[Message]> {
        let [(read_name, resolved)] = &reads.0[..] else { return None };
        match resolved.binding {
            Binding::Input(index)
                if **read_name == *name
                    && let BoundValue::Messages(messages) = &self.inputs[index] =>
            {
                Some(messages)
            }
            _ => None,
        }
    }

    /// Returns this call's value of each name in `reads`.
    pub(super) fn values(&self, reads: &ResolvedNames) -> Result<Values, Diagnostic> {
        let mut values = Values { named: Vec::new(), texts: Vec::new() };
        let mut sections = Vec::new();
        for (name, resolved) in &reads.0 {
            let mut rendered = |text: Text| {
                let plain = Value::from(text.plain());
                values.texts.push((name.clone(), text));
                plain
            };
            let value = match &resolved.binding {
                Binding::Input(index) => {
                    self.converted[*index].get_or_init(|| self.inputs[*index].to_value()).clone()
                }
                Binding::Section(index) => rendered(self.sections[*index].clone()),
                Binding::Literal(value) => value.clone(),
                Binding::Template(template) => match template.evaluate(self)? {
                    Some(value) => value,
                    None => rendered(template.render(self)?),
                },
                Binding::Absent => continue,
            };
            match name.strip_prefix("sections.") {
                Some(id) => sections.push((id, value)),
                None => values.named.push((name.clone(), value)),
            }
        }
        if !sections.is_empty() {
            values.named.push(("sections".into(), Value::from_pairs(sections)));
        }
        Ok(values)
    }
}
