//! A template: checked once, then rendered into spans that know whose words they are.

use std::sync::Arc;

use cuecard_core::Diagnostic;
use minijinja::machinery::{self, Token, ast::Stmt};
use minijinja::{Environment, Error, Expression, OutputSpan, OutputSpanKind, Value};

use super::engine;
use super::flow::Flow;
use super::scope::{Code, Mention, Reads, Scope};
use super::text::{Taint, Text, Trust};
use crate::load::Locale;
use crate::yaml::Site;

const NAME: &str = "template";

#[derive(Debug)]
pub(crate) struct Template {
    code: Code,
    environment: Environment<'static>,
    /// The expression, where the template is one `{{ … }}` and nothing else.
    expression: Option<Expression<'static, 'static>>,
    /// The text that it always prints, by offset.
    fixed: Vec<(usize, String)>,
    /// Filled in by the loader, once it has resolved the [`mentions`](Self::mentions).
    pub(crate) reads: Reads,
}

impl Template {
    pub(crate) fn parse(source: &str, site: Site, locale: Locale) -> Result<Self, Diagnostic> {
        let source = keep_line_ends(source);
        let explain = |error: Error| explain(&error, &source, &site);
        let tree = machinery::parse(&source, NAME, engine::syntax()).map_err(explain)?;
        let mut environment = engine::templates(locale);
        environment.add_template_owned(NAME, source.clone()).map_err(explain)?;
        let statements = if let Stmt::Template(all) = &tree { &all.children[..] } else { &[] };
        let inside = source.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
        let expression = inside
            .filter(|_| statements.len() == 1)
            .and_then(|inside| engine::ARGUMENTS.compile_expression_owned(inside.to_owned()).ok());
        let fixed = statements.iter().filter_map(|statement| match statement {
            Stmt::EmitRaw(raw) => Some((raw.span().start_offset as usize, raw.raw.to_owned())),
            _ => None,
        });
        let (fixed, flow) = (fixed.collect(), Flow::of_template(&tree));
        drop(tree);
        let code = Code { source, site, flow };
        code.check_calls()?;
        Ok(Self { code, environment, expression, fixed, reads: Reads::default() })
    }

    pub(crate) fn mentions(&self) -> Vec<Mention<'_>> {
        self.code.mentions()
    }

    pub(crate) fn is_one_expression(&self) -> bool {
        self.expression.is_some()
    }

    /// The text that it prints on every call: all of it, or what follows the first use of an input
    /// for which `after` holds.
    pub(crate) fn fixed_text(&self, after: Option<&dyn Fn(usize) -> bool>) -> String {
        let start = after.map_or(0, |after| {
            let changes = |name: &str| {
                self.reads.get(name).is_some_and(|link| link.inputs.iter().copied().any(after))
            };
            let uses = self.code.flow.uses.iter().filter(|(name, _)| changes(name));
            uses.map(|(_, used)| used.offset).min().unwrap_or(usize::MAX)
        });
        self.fixed.iter().filter(|(offset, _)| *offset >= start).map(|(_, text)| &**text).collect()
    }

    /// The value of a template that is one expression, as it is and not as text.
    pub(super) fn evaluate(&self, scope: &Scope<'_>) -> Result<Option<Value>, Diagnostic> {
        let Some(expression) = &self.expression else { return Ok(None) };
        let value = expression.eval(Value::from_pairs(scope.values(&self.reads)?.named));
        value
            .map(Some)
            .map_err(|error| engine::explain(&error, &self.code.source).at(self.code.site.start()))
    }

    pub(crate) fn render(&self, scope: &Scope<'_>) -> Result<Text, Diagnostic> {
        let values = scope.values(&self.reads)?;
        let mut text = Text::default();
        text.has_empty_fence = values
            .named
            .iter()
            .any(|(name, value)| value.as_str() == Some("") && self.fences(name));
        let template = self.environment.get_template(NAME);
        let (output, spans) = template
            .and_then(|template| template.render_with_spans(Value::from_pairs(values.named)))
            .map_err(|error| explain(&error, &self.code.source, &self.code.site))?;
        for span in &spans {
            let printed = &output[span.output_range()];
            if span.kind() != OutputSpanKind::Raw {
                self.push_printed(&mut text, printed, span, &values.texts);
            } else if text.is_at_line_start()
                && self.code.source[..span.source_range().start].ends_with("+%}")
            {
                // The tags of this line printed nothing, so it is no line.
                text.push_authored(printed.strip_prefix('\n').unwrap_or(printed));
            } else {
                text.push_authored(printed);
            }
        }
        Ok(text.trimmed())
    }

    /// Whether it prints something made from `name`, and that is always fenced.
    fn fences(&self, name: &str) -> bool {
        let taint = self.reads.get(name).and_then(|link| link.taint.as_ref());
        taint.is_some_and(|taint| taint.trust == Trust::Fenced)
            && self.code.flow.prints.values().any(|print| print.sources.contains(name))
    }

    fn push_printed(
        &self,
        text: &mut Text,
        printed: &str,
        span: &OutputSpan,
        rendered: &[(Arc<str>, Text)],
    ) {
        let Some(print) = self.code.flow.prints.get(&span.source_range().start) else {
            // Output that the syntax tree does not account for may hold any of the inputs.
            return text.push_value(printed, self.reads.taint().as_ref());
        };
        let is_printed = |name: &Arc<str>| print.is_direct && print.sources.contains(&**name);
        if let Some((_, whole)) = rendered.iter().find(|(name, _)| is_printed(name)) {
            return text.append(whole);
        }
        let links = print.sources.iter().filter_map(|name| self.reads.get(name));
        let taint: Option<&Taint> = links.filter_map(|link| link.taint.as_ref()).max();
        text.push_value(printed, taint);
    }
}

fn explain(error: &Error, source: &str, site: &Site) -> Diagnostic {
    let range = error.range().unwrap_or_default();
    let culprit = source.get(range.clone()).unwrap_or_default();
    engine::explain(error, culprit).at(site.place(source, range.start))
}

/// Marks each tag that ends a line of text so that it keeps that line's end.
///
/// Jinja's `trim_blocks` takes the line feed after every tag. That is right for a tag on a line of
/// its own, but after `Dear {% if vip %}VIP{% endif %}` it would glue the next line on.
fn keep_line_ends(source: &str) -> String {
    let source = source.replace("\r\n", "\n");
    let (mut marked, mut copied, mut is_alone) = (String::new(), 0, true);
    for (token, span) in machinery::tokenize(&source, false, engine::syntax()).map_while(Result::ok)
    {
        let (start, end) = (span.start_offset as usize, span.end_offset as usize);
        match token {
            Token::BlockStart => {
                let before = source[..start].trim_end_matches([' ', '\t']);
                is_alone = before.is_empty() || before.ends_with('\n');
            }
            Token::BlockEnd if &source[start..end] == "%}" => {
                let after = source[end..].trim_start_matches([' ', '\t']);
                if after.starts_with('\n') {
                    marked.push_str(&source[copied..start]);
                    marked.push_str(if is_alone { "%}" } else { "+%}" });
                    // Spaces after a tag that is alone would leave a blank line too.
                    copied = if is_alone { source.len() - after.len() } else { end };
                }
            }
            _ => {}
        }
    }
    marked + &source[copied..]
}
