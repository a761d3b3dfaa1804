//! Turns rendered text into the text that is sent.

use std::borrow::Cow;
use std::ops::Range;

use cuecard_core::{Row, is_line_break};
use cuecard_guard::{Channel, ScanInput};

use super::{Marks, Meter};
use crate::ir::{Fence, Fencing, Span, SpanOrigin, Taint, Text, Trust};

/// A value of more characters than this is fenced, whatever its type.
const INLINE_CHARACTERS: usize = 200;

/// Text that is ready to send: its untrusted spans are screened, defused and fenced.
#[derive(Debug, Clone, Default)]
pub(crate) struct Sealed {
    pub(crate) text: String,
    pub(crate) fencing: Fencing,
    pub(crate) marks: Marks,
}

impl Text {
    /// As it is sent. With `row`, it is what `each` made of that.
    pub(crate) fn seal(&self, meter: Meter<'_>, row: Option<Row<'_>>) -> Sealed {
        self.sealed(meter, |span, taint, before, marks| {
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
            let text = meter.watch.over(&taint.inputs).screen(&subject, None, marks);
            if text == span.text { span.text.as_str().into() } else { text.into_owned().into() }
        })
    }

    /// As it would be sent if the guard found nothing. This tells whether it is worth scanning.
    pub(crate) fn unscreened(&self, meter: Meter<'_>) -> Sealed {
        self.sealed(meter, |span, _, _, _| span.text.as_str().into())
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
        meter: Meter<'_>,
        screen: impl for<'s> Fn(&'s Span, &Taint, &str, &mut Marks) -> Cow<'s, str>,
    ) -> Sealed {
        let fencing = if self.has_empty_fence { Fencing::ByType } else { Fencing::None };
        let mut sealed = Sealed { fencing, ..Sealed::default() };
        let mut inline = Vec::new();
        for (index, span) in self.spans.iter().enumerate() {
            let SpanOrigin::Untrusted(taint) = &span.origin else {
                sealed.text.push_str(&span.text);
                continue;
            };
            let mut marks = Marks::default();
            let text = screen(span, taint, &self.lead(index), &mut marks);
            let text = meter.shield.defuse(&text, &mut marks.defused);
            let fencing = match taint.trust {
                Trust::Fenced => Fencing::ByType,
                Trust::Inline if !can_be_inline(&text) => Fencing::ByValue,
                _ if marks.is_suspect => Fencing::ByValue,
                _ => Fencing::None,
            };
            let kind = if taint.is_document { "document" } else { "input" };
            match fencing {
                Fencing::None => {
                    inline.push(sealed.text.len()..sealed.text.len() + text.len());
                    sealed.text += &text;
                }
                _ if marks.is_suspect => {
                    sealed.text += &Fence::suspect(kind, &taint.input, &text, meter.locale);
                }
                _ => sealed.text += &Fence::enclose(kind, &taint.input, &text),
            }
            sealed.fencing = sealed.fencing.max(fencing);
            sealed.marks.absorb(marks.of_input(Some(&taint.input)));
        }
        if !inline.is_empty() {
            // A value may finish a token that the author's own `<` begins, as in `From: <{{ address }}>`.
            let holds_value = |token: &Range<usize>| {
                let next = inline.partition_point(|value| value.end <= token.start);
                inline.get(next).is_some_and(|value| value.start < token.end)
            };
            if let Cow::Owned(harmless) =
                meter.shield.defuse_where(&sealed.text, &mut sealed.marks.defused, holds_value)
            {
                sealed.text = harmless;
            }
        }
        sealed
    }
}

fn can_be_inline(value: &str) -> bool {
    // The template's next characters and another value could finish a marker that this one starts.
    let tail =
        value.rsplit_once('<').map(|(_, tail)| tail.trim_start_matches('/').to_ascii_lowercase());
    let starts_marker = tail.is_some_and(|tail| Fence::TAG.starts_with(&tail));
    value.chars().nth(INLINE_CHARACTERS).is_none()
        && !value.contains(is_line_break)
        && !Fence::occurs_in(value)
        && !starts_marker
}
