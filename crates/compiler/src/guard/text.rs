//! Turns rendered text into the text that is sent.

use std::borrow::Cow;
use std::ops::Range;

use cuecard_core::{Row, is_line_break};
use cuecard_guard::{Channel, ScanInput};

use super::{BudgetContext, ScanResult};
use crate::ir::{Delimiter, Delimiting, Span, SpanOrigin, Taint, Text, Trust};

/// A value of more characters than this is fenced, whatever its type.
const INLINE_CHARACTERS: usize = 200;

/// Text that is ready to send: its untrusted spans are screened, defused and fenced.
#[derive(Debug, Clone, Default)]
pub(crate) struct SanitizedText {
    pub(crate) text: String,
    pub(crate) delimiting: Delimiting,
    pub(crate) scan_result: ScanResult,
}

impl Text {
    /// As it is sent. With `row`, it is what `each` made of that.
    pub(crate) fn sanitize(
        &self,
        context: BudgetContext<'_>,
        row: Option<Row<'_>>,
    ) -> SanitizedText {
        self.sealed(context, |span, taint, before, scan_result| {
            let whole: Cow<'_, str> = if span.cut_off.is_empty() {
                span.text.as_str().into()
            } else {
                [&*span.text, &span.cut_off].concat().into()
            };
            let channel = if taint.is_document { Channel::Document } else { Channel::Typed };
            let subject = ScanInput {
                shown: 0..span.text.len(),
                names: [&span.name, before],
                row,
                ..ScanInput::new(&whole, channel)
            };
            let text = context.guard_context.scanner_for(&taint.inputs).sanitize(
                &subject,
                None,
                scan_result,
            );
            if text == span.text { span.text.as_str().into() } else { text.into_owned().into() }
        })
    }

    /// As it would be sent if the guard found nothing. This tells whether it is worth scanning.
    pub(crate) fn render_unsanitized(&self, context: BudgetContext<'_>) -> SanitizedText {
        self.sealed(context, |span, _, _, _| span.text.as_str().into())
    }

    /// The end of the line before the span at `index`, if that is a label: `{{ key }}: ` or `Order `.
    fn lead(&self, index: usize) -> String {
        const BYTES: usize = 48;
        let tail = |span: &Span| {
            span.text[span.text.ceil_char_boundary(span.text.len().saturating_sub(BYTES))..]
                .to_owned()
        };
        let lead: String = self.spans[index.saturating_sub(2)..index].iter().map(tail).collect();
        lead.trim_end().rsplit(['\n', '.']).next().unwrap_or_default().to_owned()
    }

    fn sealed(
        &self,
        context: BudgetContext<'_>,
        sanitize: impl for<'s> Fn(&'s Span, &Taint, &str, &mut ScanResult) -> Cow<'s, str>,
    ) -> SanitizedText {
        let delimiting =
            if self.has_empty_delimited_input { Delimiting::ByType } else { Delimiting::None };
        let mut sealed = SanitizedText { delimiting, ..SanitizedText::default() };
        let mut inline = Vec::new();
        for (index, span) in self.spans.iter().enumerate() {
            let SpanOrigin::Untrusted(taint) = &span.origin else {
                sealed.text.push_str(&span.text);
                continue;
            };
            let mut scan_result = ScanResult::default();
            let text = sanitize(span, taint, &self.lead(index), &mut scan_result);
            let text = context.escaper.escape(&text, &mut scan_result.escaped_tokens);
            let delimiting = match taint.trust {
                Trust::Delimited => Delimiting::ByType,
                Trust::Inline if !can_be_inline(&text) => Delimiting::ByValue,
                _ if scan_result.is_suspect => Delimiting::ByValue,
                _ => Delimiting::None,
            };
            let kind = if taint.is_document { "document" } else { "input" };
            match delimiting {
                Delimiting::None => {
                    inline.push(sealed.text.len()..sealed.text.len() + text.len());
                    sealed.text += &text;
                }
                _ if scan_result.is_suspect => {
                    sealed.text += &Delimiter::suspect(kind, &taint.input, &text, context.locale);
                }
                _ => sealed.text += &Delimiter::enclose(kind, &taint.input, &text),
            }
            sealed.delimiting = sealed.delimiting.max(delimiting);
            sealed.scan_result.merge(scan_result.of_input(Some(&taint.input)));
        }
        if !inline.is_empty() {
            // A value may finish a token that the author's own `<` begins, as in `From: <{{ address }}>`.
            let holds_value = |token: &Range<usize>| {
                let next = inline.partition_point(|value| value.end <= token.start);
                inline.get(next).is_some_and(|value| value.start < token.end)
            };
            if let Cow::Owned(escaped) = context.escaper.escape_where(
                &sealed.text,
                &mut sealed.scan_result.escaped_tokens,
                holds_value,
            ) {
                sealed.text = escaped;
            }
        }
        sealed
    }
}

fn can_be_inline(value: &str) -> bool {
    // The template's next characters and another value could finish a marker that this one starts.
    let tail =
        value.rsplit_once('<').map(|(_, tail)| tail.trim_start_matches('/').to_ascii_lowercase());
    let starts_marker = tail.is_some_and(|tail| Delimiter::TAG.starts_with(&tail));
    value.chars().nth(INLINE_CHARACTERS).is_none()
        && !value.contains(is_line_break)
        && !Delimiter::occurs_in(value)
        && !starts_marker
}
