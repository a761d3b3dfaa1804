//! A template, which is validated once and then rendered into spans that track their origin.

use std::sync::Arc;

use cuecard_core::{Diagnostic, SourceLocation};
use minijinja::machinery::ast::Stmt;
use minijinja::{Environment, Error, Expression, OutputSpan, OutputSpanKind, Value, machinery};

use super::engine;
use super::flow::Flow;
use super::prepare::{original_range, prepare};
use super::scope::{Binding, NameReference, Program, ResolvedNames, Scope};
use super::tree::variable_name;
use crate::ir::{Locale, Taint, Text, Trust};
use crate::yaml::SourceAnchor;

const NAME: &str = "template";

/// A compiled Jinja template.
#[derive(Debug)]
pub(crate) struct Template {
    program: Program,
    /// The source as the author wrote it, before preprocessing.
    pub(crate) original: String,
    environment: Environment<'static>,
    /// The expression, if the template is a single `{{ … }}`.
    expression: Option<Expression<'static, 'static>>,
    /// The parts that are always printed, with their source offsets.
    fixed: Vec<(usize, FixedPart)>,
    /// Filled in by the loader, once it has resolved the [`references`](Self::references).
    pub(crate) reads: ResolvedNames,
}

/// Something that a template prints on every call.
#[derive(Debug)]
enum FixedPart {
    Text(String),
    /// A variable that is printed unchanged.
    Name(String),
}

/// Returns what `body` prints regardless of its values. For an `if`, it uses the shorter branch.
fn fixed(body: &[Stmt<'_>]) -> Vec<(usize, FixedPart)> {
    let bytes = |parts: &Vec<(usize, FixedPart)>| -> usize {
        parts
            .iter()
            .map(|(_, part)| if let FixedPart::Text(text) = part { text.len() } else { 0 })
            .sum()
    };
    let parts = |statement: &Stmt<'_>| match statement {
        Stmt::EmitRaw(raw) => {
            vec![(raw.span().start_offset as usize, FixedPart::Text(raw.raw.to_owned()))]
        }
        Stmt::EmitExpr(emit) => match variable_name(&emit.expr) {
            Some(name) => vec![(emit.span().start_offset as usize, FixedPart::Name(name))],
            None => Vec::new(),
        },
        Stmt::IfCond(branch) => {
            std::cmp::min_by_key(fixed(&branch.false_body), fixed(&branch.true_body), bytes)
        }
        _ => Vec::new(),
    };
    body.iter().flat_map(parts).collect()
}

impl Template {
    pub(crate) fn parse(
        source: &str,
        anchor: SourceAnchor,
        locale: Locale,
    ) -> Result<Self, Diagnostic> {
        let original = source.replace("\r\n", "\n");
        let source =
            prepare(&original).map_err(|error| explain(&error, &original, &original, &anchor))?;
        let explain = |error: Error| explain(&error, &original, &source, &anchor);
        let tree = machinery::parse(&source, NAME, engine::syntax()).map_err(explain)?;
        let mut environment = engine::templates(locale).clone();
        environment.add_template_owned(NAME, source.clone()).map_err(explain)?;
        let statements = if let Stmt::Template(all) = &tree { &all.children[..] } else { &[] };
        let inside = source.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
        let expression = match inside {
            Some(inside) if statements.len() == 1 => {
                engine::templates(locale).compile_expression_owned(inside.to_owned()).ok()
            }
            _ => None,
        };
        let fixed = fixed(statements);
        let flow = Flow::of_template(&tree);
        drop(tree);
        let program = Program { source, anchor, flow };
        program.check_calls()?;
        Ok(Self {
            program,
            original,
            environment,
            expression,
            fixed,
            reads: ResolvedNames::default(),
        })
    }

    pub(crate) fn references(&self) -> Vec<NameReference<'_>> {
        self.program.references()
    }

    pub(crate) fn is_one_expression(&self) -> bool {
        self.expression.is_some()
    }

    /// Returns the text that is printed on every call, from the source offset `start`. `sections`
    /// holds the fixed text of each earlier section.
    pub(crate) fn fixed_text(&self, start: usize, sections: &[String]) -> String {
        let text = |part: &FixedPart| match part {
            FixedPart::Text(text) => Some(text.clone()),
            FixedPart::Name(name) => match &self.reads.get(name)?.binding {
                Binding::Section(index) => sections.get(*index).cloned(),
                Binding::Template(argument) => Some(argument.fixed_text(0, sections)),
                _ => None,
            },
        };
        self.fixed
            .iter()
            .filter(|(offset, _)| *offset >= start)
            .filter_map(|(_, part)| text(part))
            .collect()
    }

    /// Returns the offset of the first use of an input that satisfies `test`.
    pub(crate) fn first_read(&self, test: impl Fn(usize) -> bool) -> Option<usize> {
        let reads = |name: &str| {
            self.reads.get(name).is_some_and(|resolved| resolved.inputs.iter().copied().any(&test))
        };
        self.program
            .flow
            .uses
            .iter()
            .filter(|(name, _)| reads(name))
            .map(|(_, used)| used.offset)
            .min()
    }

    pub(crate) fn location(&self) -> Option<SourceLocation> {
        self.program.anchor.start()
    }

    /// Evaluates a template that is a single expression, without converting the value to text.
    pub(super) fn evaluate(&self, scope: &Scope<'_>) -> Result<Option<Value>, Diagnostic> {
        let Some(expression) = &self.expression else { return Ok(None) };
        let value = expression.eval(Value::from_pairs(scope.values(&self.reads)?.named));
        value.map(Some).map_err(|error| {
            engine::explain(&error, &self.original).at(self.program.anchor.start())
        })
    }

    pub(crate) fn render(&self, scope: &Scope<'_>) -> Result<Text, Diagnostic> {
        self.render_row(scope, None)
    }

    /// Like [`Self::render`], but also sets `row` for an `each` template.
    pub(crate) fn render_row(
        &self,
        scope: &Scope<'_>,
        row: Option<&Value>,
    ) -> Result<Text, Diagnostic> {
        let mut values = scope.values(&self.reads)?;
        if let Some(row) = row {
            values.named.push(("row".into(), row.clone()));
        }
        let has_empty_delimited_input = values
            .named
            .iter()
            .any(|(name, value)| value.as_str() == Some("") && self.prints_delimited(name));
        let mut text = Text { has_empty_delimited_input, ..Text::default() };
        let template = self.environment.get_template(NAME);
        let (output, spans) = template
            .and_then(|template| template.render_with_spans(Value::from_pairs(values.named)))
            .map_err(|error| {
                explain(&error, &self.original, &self.program.source, &self.program.anchor)
            })?;
        for span in &spans {
            let printed = &output[span.output_range()];
            if span.kind() != OutputSpanKind::Raw {
                self.push_printed(&mut text, printed, span, &values.texts);
            } else if text.is_at_line_start()
                && self.program.source[..span.source_range().start].ends_with("+%}")
            {
                // The tags on this line printed nothing, so drop the empty line.
                text.push_authored(printed.strip_prefix('\n').unwrap_or(printed));
            } else {
                text.push_authored(printed);
            }
        }
        Ok(text.trimmed())
    }

    /// Returns whether the template prints a value derived from `name` that is always delimited.
    fn prints_delimited(&self, name: &str) -> bool {
        let taint = self.reads.get(name).and_then(|resolved| resolved.taint.as_ref());
        taint.is_some_and(|taint| taint.trust == Trust::Delimited)
            && self.program.flow.prints.values().any(|print| print.sources.contains(name))
    }

    /// Appends the output of one `{{ … }}` with the taint of the names that it derives from.
    fn push_printed(
        &self,
        text: &mut Text,
        printed: &str,
        span: &OutputSpan,
        rendered: &[(Arc<str>, Text)],
    ) {
        let Some(print) = self.program.flow.prints.get(&span.source_range().start) else {
            // Output that is not in the syntax tree may contain any of the inputs.
            return text.push_value(printed, "", self.reads.taint().as_ref());
        };
        let is_printed = |name: &Arc<str>| print.is_direct && print.sources.contains(&**name);
        if let Some((_, whole)) = rendered.iter().find(|(name, _)| is_printed(name)) {
            return text.append(whole);
        }
        let resolved_names = print.sources.iter().filter_map(|name| self.reads.get(name));
        let taint =
            resolved_names.filter_map(|resolved| resolved.taint.clone()).reduce(Taint::combine);
        // For `{{ order.id | upper }}`, the name is `order.id`.
        let name = self.program.source[span.source_range()].split('|').next().unwrap_or_default();
        text.push_value(printed, name, taint.as_ref());
    }
}

/// Converts an engine `error` to a diagnostic that points into the author's source.
fn explain(error: &Error, original: &str, prepared: &str, anchor: &SourceAnchor) -> Diagnostic {
    let range = error.range().unwrap_or_default();
    let (source, range) = original_range(original, prepared, &range)
        .map_or((prepared, range), |range| (original, range));
    let expression = source.get(range.clone()).unwrap_or_default();
    engine::explain(error, expression).at(anchor.location_at(source, range.start))
}
