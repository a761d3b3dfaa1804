//! Resolves the names in templates and conditions to inputs, fragment arguments and sections. This
//! also determines the trust level of each printed value.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, SourceLocation};
use minijinja::value::Serde;
use serde_json::Value;

use super::expand::Loader;
use super::fragments::Fragment;
use super::section::SectionKind;
use super::{InputDeclaration, InputType};
use crate::ir::{Taint, Trust};
use crate::template::{Binding, Condition, NameReference, ResolvedName, ResolvedNames, Template};
use crate::yaml::{Document, Located, SourceAnchor};

/// The lexical scope of a section: the file that contains it, and that file's arguments.
#[derive(Clone)]
pub(super) struct FileScope {
    pub(super) document: Document,
    /// The enclosing fragments, outermost first.
    pub(super) fragments: Vec<Arc<Fragment>>,
    pub(super) arguments: Vec<Rc<Argument>>,
    /// The prefix of section IDs inside a group.
    pub(super) prefix: String,
}

/// An argument that `with` passes to a fragment.
pub(super) struct Argument {
    pub(super) name: String,
    pub(super) resolved: ResolvedName,
    /// Whether the fragment reads the argument. If not, the author is warned.
    pub(super) is_used: Cell<bool>,
}

impl InputDeclaration {
    fn to_resolved_name(&self, index: usize) -> ResolvedName {
        let taint = Taint {
            trust: self.trust,
            input: self.name.clone(),
            inputs: [index].into(),
            is_document: self.is_document,
        };
        ResolvedName { binding: Binding::Input(index), taint: Some(taint), inputs: [index].into() }
    }
}

fn contains_template(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains("{{") || text.contains("{%"),
        Value::Array(items) => items.iter().any(contains_template),
        Value::Object(members) => members.values().any(contains_template),
        _ => false,
    }
}

impl Loader<'_> {
    /// Parses a template and resolves its names.
    pub(super) fn template(
        &mut self,
        text: &Located<String>,
        scope: &FileScope,
    ) -> Option<Template> {
        let parsed = Template::parse(text, SourceAnchor::new(&scope.document, text), self.locale);
        let mut template = self.report(parsed)?;
        template.reads = self.resolve_all(&template.references(), scope, false);
        Some(template)
    }

    /// Loads an `each` template. Its `row` is a chunk of `input`, which is always delimited unless
    /// the input opts out.
    pub(super) fn row_template(
        &mut self,
        text: &Located<String>,
        scope: &FileScope,
        input: usize,
    ) -> Option<Template> {
        let parsed = Template::parse(text, SourceAnchor::new(&scope.document, text), self.locale);
        let mut template = self.report(parsed)?;
        let InputDeclaration { trust, ref name, .. } = self.inputs[input];
        let trust = if trust == Trust::Inline { Trust::Delimited } else { trust };
        let taint =
            Some(Taint { trust, input: name.clone(), inputs: [input].into(), is_document: true });
        let row = ResolvedName { binding: Binding::Absent, taint, inputs: [input].into() };
        template.reads =
            self.resolve_all(&template.references(), scope, true).with_name("row", row);
        Some(template)
    }

    /// Parses a condition and resolves its names. `has_row` is true for `where`, which reads `row`.
    pub(super) fn condition(
        &mut self,
        text: &Located<String>,
        scope: &FileScope,
        has_row: bool,
    ) -> Option<Condition> {
        let mut condition =
            self.report(Condition::parse(text, SourceAnchor::new(&scope.document, text)))?;
        condition.reads = self.resolve_all(&condition.references(), scope, has_row);
        Some(condition)
    }

    /// Loads a fragment argument. A string that is a single `{{ expression }}` passes its value
    /// unchanged, even a list or a map.
    pub(super) fn argument(
        &mut self,
        value: &Located<Value>,
        scope: &FileScope,
    ) -> Option<ResolvedName> {
        let Value::String(text) = &value.value else {
            if contains_template(value) {
                let nested = Diagnostic::error(
                    Code::InvalidSection,
                    "a template inside a list or map is not rendered",
                )
                .hint("make the whole argument one expression: `user: \"{{ {'name': name} }}\"`");
                return self.report(Err(nested.at(scope.document.location_of(value))));
            }
            return Some(ResolvedName::authored(Binding::Literal(Serde(&value.value).into())));
        };
        let parsed = Template::parse(text, SourceAnchor::new(&scope.document, value), self.locale);
        let mut template = self.report(parsed)?;
        let references = template.references();
        if let [name] = &references[..]
            && template.is_one_expression()
            && name.is_printed
        {
            return self.lookup(&NameReference { is_printed: false, ..*name }, scope);
        }
        template.reads = self.resolve_all(&references, scope, false);
        let taint = template.reads.taint();
        let inputs = template.reads.inputs().collect();
        Some(ResolvedName { binding: Binding::Template(Arc::new(template)), taint, inputs })
    }

    fn resolve_all(
        &mut self,
        references: &[NameReference<'_>],
        scope: &FileScope,
        has_row: bool,
    ) -> ResolvedNames {
        let references =
            references.iter().filter(|reference| !(has_row && reference.name == "row"));
        references
            .filter_map(|reference| Some((reference.name.into(), self.lookup(reference, scope)?)))
            .collect()
    }

    /// Resolves a name and checks how it is used. Records an error if either fails.
    fn lookup(&mut self, reference: &NameReference<'_>, scope: &FileScope) -> Option<ResolvedName> {
        let resolved =
            self.resolve_name(reference, scope).and_then(|resolved| match resolved.as_input() {
                Some(index)
                    if reference.is_printed
                        && matches!(
                            self.inputs[index].kind,
                            InputType::Files | InputType::Chunks
                        ) =>
                {
                    let name = reference.name;
                    let kind = self.inputs[index].kind;
                    let message =
                        format!("`{name}` is a `{kind}` input, which a template cannot print");
                    Err(Diagnostic::error(Code::FilesInTemplate, message)
                        .hint(format!("give it a section of its own: `- from: {name}`")))
                }
                _ => Ok(resolved),
            });
        self.report(resolved.map_err(|error| error.at(reference.location())))
    }

    /// Resolves a name to a section, a fragment argument or an input, in that order.
    fn resolve_name(
        &mut self,
        reference: &NameReference<'_>,
        scope: &FileScope,
    ) -> Result<ResolvedName, Diagnostic> {
        let name = reference.name;
        if let Some(id) = name.strip_prefix("sections.") {
            return self.resolve_section(id, scope);
        }
        if let Some(argument) = scope.arguments.iter().rfind(|argument| argument.name == name) {
            argument.is_used.set(true);
            return Ok(argument.resolved.clone());
        }
        // The options of a built-in fragment come only from `with`. An input that happens to be
        // called `name` must not become the assistant's name.
        let fragment = scope.fragments.last();
        if reference.is_guarded && fragment.is_some_and(|fragment| fragment.is_built_in) {
            return Ok(ResolvedName::authored(Binding::Absent));
        }
        if let Some(index) = self.inputs.iter().position(|input| *input.name == *name) {
            let input = &mut self.inputs[index];
            input.optional &= input.is_declared || reference.is_guarded || reference.is_local;
            return Ok(input.to_resolved_name(index));
        }
        if reference.is_local || (reference.is_guarded && fragment.is_some()) {
            return Ok(ResolvedName::authored(Binding::Absent));
        }
        if !self.infers_inputs {
            return Err(self.undeclared(name, scope));
        }
        self.inputs.push(InputDeclaration {
            name: name.into(),
            kind: InputType::Json,
            optional: reference.is_guarded,
            description: None,
            default: None,
            trust: Trust::Inline,
            guard: None,
            is_verbatim: false,
            is_document: false,
            is_declared: false,
            is_only_for_steps: false,
            location: reference.location(),
        });
        Ok(self.inputs[self.inputs.len() - 1].to_resolved_name(self.inputs.len() - 1))
    }

    fn undeclared(&self, name: &str, scope: &FileScope) -> Diagnostic {
        let known = self.inputs.iter().map(|input| &*input.name);
        let known = known.chain(scope.arguments.iter().map(|argument| argument.name.as_str()));
        let undeclared =
            Diagnostic::error(Code::UndeclaredInput, format!("`{name}` is not an input"));
        match (cuecard_core::nearest(name, known), scope.fragments.last()) {
            (Some(suggestion), _) => undeclared.hint(format!("did you mean `{suggestion}`?")),
            (None, None) => undeclared.hint("declare it under `inputs`"),
            (None, Some(fragment)) => undeclared.hint(format!(
                "pass it to `{}` in `with`, or declare it under `inputs`",
                fragment.name
            )),
        }
    }

    /// Resolves `sections.ID` to an earlier section, preferring one in the same group.
    fn resolve_section(&mut self, id: &str, scope: &FileScope) -> Result<ResolvedName, Diagnostic> {
        let position = |id: &str| self.plans.iter().position(|plan| *plan.id == *id);
        let Some(index) = position(&format!("{}{id}", scope.prefix)).or_else(|| position(id))
        else {
            let message = format!("there is no section `{id}` before this one");
            let earlier = self.plans.iter().map(|plan| &*plan.id);
            return Err(Diagnostic::error(Code::UnknownSection, message).suggest(id, earlier));
        };
        let plan = &mut self.plans[index];
        plan.is_read = true;
        let SectionKind::Text(alternatives) = &plan.kind else {
            let message = format!(
                "`sections.{id}` has no text until its items are selected to fit the budget"
            );
            return Err(Diagnostic::error(Code::UnknownSection, message)
                .hint("only a `text`, `use` or `first` section can be read"));
        };
        let taints =
            alternatives.iter().filter_map(|alternative| alternative.template.reads.taint());
        // Reading a section that requires a scope does not make that section's inputs required.
        let inputs = if plan.requires.is_empty() { plan.inputs() } else { BTreeSet::new() };
        Ok(ResolvedName {
            binding: Binding::Section(index),
            taint: taints.reduce(Taint::combine),
            inputs,
        })
    }

    /// Returns the index of the input that `from` or `rank_by` names.
    pub(super) fn input(
        &mut self,
        name: &str,
        scope: &FileScope,
        location: Option<SourceLocation>,
    ) -> Option<usize> {
        let argument = scope.arguments.iter().rfind(|argument| argument.name == name);
        let passed = argument.and_then(|argument| argument.resolved.as_input());
        if let Some(argument) = argument {
            argument.is_used.set(true);
        }
        let index = passed.or_else(|| self.inputs.iter().position(|input| *input.name == *name));
        self.report(index.ok_or_else(|| self.undeclared(name, scope).at(location)))
    }
}
