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
use super::section::Kind;
use super::{InputDeclaration, InputType};
use crate::ir::{Taint, Trust};
use crate::template::{Binding, Condition, Link, NameReference, Reads, Template};
use crate::yaml::{Document, Located, SourceAnchor};

/// The lexical scope of a section: the file that contains it, and that file's arguments.
#[derive(Clone)]
pub(super) struct Frame {
    pub(super) document: Document,
    /// The enclosing fragments, outermost first.
    pub(super) fragments: Vec<Arc<Fragment>>,
    pub(super) arguments: Vec<Rc<Argument>>,
    /// The prefix of section IDs inside a group.
    pub(super) prefix: String,
}

pub(super) struct Argument {
    pub(super) name: String,
    pub(super) link: Link,
    pub(super) is_used: Cell<bool>,
}

impl InputDeclaration {
    fn link(&self, index: usize) -> Link {
        let taint = Taint {
            trust: self.trust,
            input: self.name.clone(),
            inputs: [index].into(),
            is_document: self.kind == InputType::Chunks,
        };
        Link { binding: Binding::Input(index), taint: Some(taint), inputs: [index].into() }
    }
}

fn holds_template(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains("{{") || text.contains("{%"),
        Value::Array(items) => items.iter().any(holds_template),
        Value::Object(members) => members.values().any(holds_template),
        _ => false,
    }
}

impl Loader<'_> {
    pub(super) fn template(&mut self, text: &Located<String>, frame: &Frame) -> Option<Template> {
        let parsed = Template::parse(text, SourceAnchor::new(&frame.document, text), self.locale);
        let mut template = self.report(parsed)?;
        template.reads = self.resolve(&template.references(), frame, false);
        Some(template)
    }

    /// Loads an `each` template. Its `row` is a chunk of `input`, which is always delimited unless
    /// the input opts out.
    pub(super) fn row_template(
        &mut self,
        text: &Located<String>,
        frame: &Frame,
        input: usize,
    ) -> Option<Template> {
        let parsed = Template::parse(text, SourceAnchor::new(&frame.document, text), self.locale);
        let mut template = self.report(parsed)?;
        let InputDeclaration { trust, ref name, .. } = self.inputs[input];
        let trust = if trust == Trust::Inline { Trust::Delimited } else { trust };
        let taint =
            Some(Taint { trust, input: name.clone(), inputs: [input].into(), is_document: true });
        let row = Link { binding: Binding::Absent, taint, inputs: [input].into() };
        template.reads = self.resolve(&template.references(), frame, true).with("row", row);
        Some(template)
    }

    pub(super) fn condition(
        &mut self,
        text: &Located<String>,
        frame: &Frame,
        on_rows: bool,
    ) -> Option<Condition> {
        let mut condition =
            self.report(Condition::parse(text, SourceAnchor::new(&frame.document, text)))?;
        condition.reads = self.resolve(&condition.references(), frame, on_rows);
        Some(condition)
    }

    /// Loads a fragment argument. A string that is a single `{{ expression }}` passes its value
    /// unchanged, even a list or a map.
    pub(super) fn argument(&mut self, value: &Located<Value>, frame: &Frame) -> Option<Link> {
        let Value::String(text) = &value.value else {
            if holds_template(value) {
                let nested = Diagnostic::error(
                    Code::InvalidSection,
                    "a template inside a list or map is not rendered",
                )
                .hint("make the whole argument one expression: `user: \"{{ {'name': name} }}\"`");
                return self.report(Err(nested.at(frame.document.location_of(value))));
            }
            return Some(Link::authored(Binding::Literal(Serde(&value.value).into())));
        };
        let parsed = Template::parse(text, SourceAnchor::new(&frame.document, value), self.locale);
        let mut template = self.report(parsed)?;
        let references = template.references();
        if let [name] = &references[..]
            && template.is_one_expression()
            && name.is_printed
        {
            return self.lookup(&NameReference { is_printed: false, ..*name }, frame);
        }
        template.reads = self.resolve(&references, frame, false);
        let taint = template.reads.taint();
        let inputs = template.reads.inputs().collect();
        Some(Link { binding: Binding::Template(Arc::new(template)), taint, inputs })
    }

    fn resolve(&mut self, references: &[NameReference<'_>], frame: &Frame, on_rows: bool) -> Reads {
        let references =
            references.iter().filter(|reference| !(on_rows && reference.name == "row"));
        references
            .filter_map(|reference| Some((reference.name.into(), self.lookup(reference, frame)?)))
            .collect()
    }

    fn lookup(&mut self, reference: &NameReference<'_>, frame: &Frame) -> Option<Link> {
        let link = self.link(reference, frame).and_then(|link| match link.as_input() {
            Some(index)
                if reference.is_printed
                    && matches!(self.inputs[index].kind, InputType::Files | InputType::Chunks) =>
            {
                let name = reference.name;
                let kind = self.inputs[index].kind;
                let message =
                    format!("`{name}` is a `{kind}` input, which a template cannot print");
                Err(Diagnostic::error(Code::FilesInTemplate, message)
                    .hint(format!("give it a section of its own: `- from: {name}`")))
            }
            _ => Ok(link),
        });
        self.report(link.map_err(|error| error.at(reference.place())))
    }

    fn link(&mut self, reference: &NameReference<'_>, frame: &Frame) -> Result<Link, Diagnostic> {
        let name = reference.name;
        if let Some(id) = name.strip_prefix("sections.") {
            return self.section_link(id, frame);
        }
        if let Some(argument) = frame.arguments.iter().rfind(|argument| argument.name == name) {
            argument.is_used.set(true);
            return Ok(argument.link.clone());
        }
        // The options of a built-in fragment come only from `with`. An input that happens to be
        // called `name` must not become the assistant's name.
        let fragment = frame.fragments.last();
        if reference.is_guarded && fragment.is_some_and(|fragment| fragment.is_built_in) {
            return Ok(Link::authored(Binding::Absent));
        }
        if let Some(index) = self.inputs.iter().position(|input| *input.name == *name) {
            let input = &mut self.inputs[index];
            input.optional &= input.is_declared || reference.is_guarded || reference.is_local;
            return Ok(input.link(index));
        }
        if reference.is_local || (reference.is_guarded && fragment.is_some()) {
            return Ok(Link::authored(Binding::Absent));
        }
        if !self.infers_inputs {
            return Err(self.undeclared(name, frame));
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
            is_declared: false,
            is_for_steps: false,
            place: reference.place(),
        });
        Ok(self.inputs[self.inputs.len() - 1].link(self.inputs.len() - 1))
    }

    fn undeclared(&self, name: &str, frame: &Frame) -> Diagnostic {
        let known = self.inputs.iter().map(|input| &*input.name);
        let known = known.chain(frame.arguments.iter().map(|argument| argument.name.as_str()));
        let undeclared =
            Diagnostic::error(Code::UndeclaredInput, format!("`{name}` is not an input"));
        match (cuecard_core::nearest(name, known), frame.fragments.last()) {
            (Some(meant), _) => undeclared.hint(format!("did you mean `{meant}`?")),
            (None, None) => undeclared.hint("declare it under `inputs`"),
            (None, Some(fragment)) => undeclared.hint(format!(
                "pass it to `{}` in `with`, or declare it under `inputs`",
                fragment.name
            )),
        }
    }

    fn section_link(&mut self, id: &str, frame: &Frame) -> Result<Link, Diagnostic> {
        let position = |id: &str| self.plans.iter().position(|plan| *plan.id == *id);
        let Some(index) = position(&format!("{}{id}", frame.prefix)).or_else(|| position(id))
        else {
            let message = format!("there is no section `{id}` before this one");
            let earlier = self.plans.iter().map(|plan| &*plan.id);
            return Err(Diagnostic::error(Code::UnknownSection, message).suggest(id, earlier));
        };
        let plan = &mut self.plans[index];
        plan.is_read = true;
        let Kind::Text(alternatives) = &plan.kind else {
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
        Ok(Link { binding: Binding::Section(index), taint: taints.reduce(Taint::and), inputs })
    }

    /// Returns the index of the input that `from` or `rank_by` names.
    pub(super) fn input(
        &mut self,
        name: &str,
        frame: &Frame,
        place: Option<SourceLocation>,
    ) -> Option<usize> {
        let argument = frame.arguments.iter().rfind(|argument| argument.name == name);
        let passed = argument.and_then(|argument| argument.link.as_input());
        if let Some(argument) = argument {
            argument.is_used.set(true);
        }
        let index = passed.or_else(|| self.inputs.iter().position(|input| *input.name == *name));
        self.report(index.ok_or_else(|| self.undeclared(name, frame).at(place)))
    }
}
