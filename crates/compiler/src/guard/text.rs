//! Sanitizes rendered text for sending.

use std::borrow::Cow;
use std::ops::Range;

use cuecard_core::{Row, is_line_break};
use cuecard_guard::{Channel, ScanInput};

use super::{BudgetContext, ScanResult};
use crate::ir::{Delimiter, Delimiting, Span, SpanOrigin, Taint, Text, Trust};

/// A value with more characters than this is wrapped in delimiter tags, whatever its type.
const INLINE_CHARACTERS: usize = 200;

/// Text that is ready to send. Its untrusted spans are sanitized, escaped and delimited.
#[derive(Debug, Clone, Default)]
pub(crate) struct SanitizedText {
    pub(crate) text: String,
    pub(crate) delimiting: Delimiting,
    pub(crate) scan_result: ScanResult,
}

impl Text {
    /// Returns the text to send. `row` is the table row that an `each` template rendered, if any.
    pub(crate) fn sanitize(
        &self,
        context: BudgetContext<'_>,
        row: Option<Row<'_>>,
    ) -> SanitizedText {
        self.assemble(context, |span, taint, before, scan_result| {
            let whole: Cow<'_, str> = if span.cut_off.is_empty() {
                span.text.as_str().into()
            } else {
                [&*span.text, &span.cut_off].concat().into()
            };
            let channel = if taint.is_document { Channel::Document } else { Channel::User };
            let scan_input = ScanInput {
                shown: 0..span.text.len(),
                names: [&span.name, before],
                row,
                ..ScanInput::new(&whole, channel)
            };
            let text = context.guard_context.scanner_for(&taint.inputs).sanitize(
                &scan_input,
                None,
                scan_result,
            );
            if text == span.text { span.text.as_str().into() } else { text.into_owned().into() }
        })
    }

    /// Returns the text that would be sent if the guard found nothing. Its size shows whether the
    /// text is worth scanning.
    pub(crate) fn render_unsanitized(&self, context: BudgetContext<'_>) -> SanitizedText {
        self.assemble(context, |span, _, _, _| span.text.as_str().into())
    }

    /// Returns the text just before the span at `index`, which may label it, as in `{{ key }}: ` or
    /// `Order `.
    fn preceding_label(&self, index: usize) -> String {
        const BYTES: usize = 48;
        let tail = |span: &Span| {
            span.text[span.text.ceil_char_boundary(span.text.len().saturating_sub(BYTES))..]
                .to_owned()
        };
        let preceding_label: String =
            self.spans[index.saturating_sub(2)..index].iter().map(tail).collect();
        preceding_label.trim_end().rsplit(['\n', '.']).next().unwrap_or_default().to_owned()
    }

    /// Joins the spans, passing each untrusted one through `sanitize`, escaping it and delimiting
    /// it. `sanitize` also receives the span's [preceding label](Self::preceding_label).
    fn assemble(
        &self,
        context: BudgetContext<'_>,
        sanitize: impl for<'s> Fn(&'s Span, &Taint, &str, &mut ScanResult) -> Cow<'s, str>,
    ) -> SanitizedText {
        let delimiting =
            if self.has_empty_delimited_input { Delimiting::Declared } else { Delimiting::None };
        let mut output = SanitizedText { delimiting, ..SanitizedText::default() };
        let mut inline = Vec::new();
        for (index, span) in self.spans.iter().enumerate() {
            let SpanOrigin::Untrusted(taint) = &span.origin else {
                output.text.push_str(&span.text);
                continue;
            };
            let mut scan_result = ScanResult::default();
            let text = sanitize(span, taint, &self.preceding_label(index), &mut scan_result);
            let text = context.escaper.escape(&text, &mut scan_result.escaped_tokens);
            let delimiting = match taint.trust {
                Trust::Delimited => Delimiting::Declared,
                Trust::Inline if !can_be_inline(&text) => Delimiting::ContentDependent,
                _ if scan_result.is_suspect => Delimiting::ContentDependent,
                _ => Delimiting::None,
            };
            let kind = if taint.is_document { "document" } else { "input" };
            match delimiting {
                Delimiting::None => {
                    inline.push(output.text.len()..output.text.len() + text.len());
                    output.text += &text;
                }
                _ if scan_result.is_suspect => {
                    output.text += &Delimiter::suspect(kind, &taint.input, &text, context.locale);
                }
                _ => output.text += &Delimiter::enclose(kind, &taint.input, &text),
            }
            output.delimiting = output.delimiting.max(delimiting);
            output.scan_result.merge(scan_result.attributed_to(Some(&taint.input)));
        }
        if !inline.is_empty() {
            // A value may complete a control token that starts in the template, as in `From: <{{
            // address }}>`.
            let holds_value = |token: &Range<usize>| {
                let next = inline.partition_point(|value| value.end <= token.start);
                inline.get(next).is_some_and(|value| value.start < token.end)
            };
            if let Cow::Owned(escaped) = context.escaper.escape_where(
                &output.text,
                &mut output.scan_result.escaped_tokens,
                holds_value,
            ) {
                output.text = escaped;
            }
        }
        output
    }
}

/// Returns whether an untrusted `value` is safe to print without delimiter tags.
fn can_be_inline(value: &str) -> bool {
    // The following template text or value could complete a delimiter that this value starts.
    let tail =
        value.rsplit_once('<').map(|(_, tail)| tail.trim_start_matches('/').to_ascii_lowercase());
    let starts_marker = tail.is_some_and(|tail| Delimiter::TAG.starts_with(&tail));
    value.chars().nth(INLINE_CHARACTERS).is_none()
        && !value.contains(is_line_break)
        && !Delimiter::occurs_in(value)
        && !starts_marker
}
