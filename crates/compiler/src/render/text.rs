//! Rendered text that still knows which of its words are the author's and which the caller's.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use cuecard_core::{Row, is_line_break};
use cuecard_guard::{CONTEXT, Channel, ScanInput};

use super::shield::{Fence, Fencing};
use crate::budget::Meter;
use crate::guard::Marks;

/// A value of more characters than this is fenced, whatever its type.
const INLINE_CHARACTERS: usize = 200;

/// How an input's text is treated, from the most trusted to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Trust {
    /// The author's own.
    Trusted,
    /// Untrusted, and never fenced.
    Unfenced,
    /// Untrusted, and fenced unless it is a short line.
    Inline,
    /// Untrusted, and always fenced.
    Fenced,
}

/// The input that a value derives from. Of two, the greater is the less trusted.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Taint {
    pub(crate) trust: Trust,
    pub(crate) input: Arc<str>,
    /// Whether it is data to consult, and not the user's own words.
    pub(crate) is_document: bool,
    /// The index of every input that has a part in it, so that no one's policy is lost.
    pub(crate) inputs: Arc<[usize]>,
}

impl Taint {
    /// For a value that is made of both.
    pub(crate) fn and(self, other: Self) -> Self {
        if self == other {
            return self;
        }
        let inputs: BTreeSet<usize> = self.inputs.iter().chain(&*other.inputs).copied().collect();
        Self { inputs: inputs.into_iter().collect(), ..self.max(other) }
    }
}

#[derive(Debug, Clone)]
struct Span {
    text: String,
    /// What came next before it was truncated, by which the guard knows a value that the cut fell into.
    cut_off: String,
    /// The name or key that the template printed, which may say what kind of value it is.
    name: String,
    origin: Origin,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Origin {
    /// The template's own text.
    Authored,
    /// A trusted value, whose whitespace is its own.
    Trusted,
    Untrusted(Taint),
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Text {
    spans: Vec<Span>,
    /// Whether it prints a `text` input that is empty. There is then no fence, but fences are still
    /// explained: that may take a system message, and no value may decide whether there is one.
    pub(super) has_empty_fence: bool,
}

/// Text that is ready to send: its untrusted spans are screened, defused and fenced.
#[derive(Debug, Clone, Default)]
pub(crate) struct Sealed {
    pub(crate) text: String,
    pub(crate) fencing: Fencing,
    pub(crate) marks: Marks,
}

impl Text {
    pub(crate) fn push_authored(&mut self, text: &str) {
        self.push(text, Origin::Authored);
    }

    pub(super) fn push_value(&mut self, text: &str, name: &str, taint: Option<&Taint>) {
        let untrusted = taint.filter(|taint| taint.trust != Trust::Trusted);
        self.push(text, untrusted.cloned().map_or(Origin::Trusted, Origin::Untrusted));
        self.describe(text, name, "");
    }

    pub(crate) fn append(&mut self, other: &Self) {
        self.has_empty_fence |= other.has_empty_fence;
        other.spans.iter().for_each(|span| self.push_cut(span, &span.text, &span.cut_off));
    }

    fn push_cut(&mut self, span: &Span, text: &str, cut_off: &str) {
        self.push(text, span.origin.clone());
        self.describe(text, &span.name, cut_off);
    }

    /// Notes what is known of the `text` that was just pushed.
    fn describe(&mut self, text: &str, name: &str, cut_off: &str) {
        if let Some(last @ Span { origin: Origin::Untrusted(_), .. }) =
            self.spans.last_mut().filter(|_| !text.is_empty())
        {
            name.clone_into(&mut last.name);
            cut_off[..cut_off.floor_char_boundary(CONTEXT)].clone_into(&mut last.cut_off);
        }
    }

    fn push(&mut self, text: &str, origin: Origin) {
        match (self.spans.last_mut(), origin) {
            _ if text.is_empty() => {}
            // Values that touch are judged as one, or two halves could spell a marker.
            (
                Some(Span { text: last, origin: Origin::Untrusted(taint), .. }),
                Origin::Untrusted(next),
            ) => {
                last.push_str(text);
                *taint = next.and(taint.clone());
            }
            (Some(last), origin) if last.origin == origin => last.text.push_str(text),
            (_, origin) => {
                self.spans.push(Span {
                    text: text.to_owned(),
                    cut_off: String::new(),
                    name: String::new(),
                    origin,
                });
            }
        }
    }

    pub(super) fn is_at_line_start(&self) -> bool {
        self.spans.last().is_none_or(|last| last.text.ends_with('\n'))
    }

    /// Without the line feeds that the template leaves at its start and end.
    pub(super) fn trimmed(mut self) -> Self {
        if let Some(Span { text, origin: Origin::Authored, .. }) = self.spans.last_mut() {
            text.truncate(text.trim_end_matches('\n').len());
        }
        if let Some(Span { text, origin: Origin::Authored, .. }) = self.spans.first_mut() {
            text.drain(..text.len() - text.trim_start_matches('\n').len());
        }
        self
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.spans.iter().all(|span| span.text.trim().is_empty())
    }

    pub(crate) fn has_authored_words(&self) -> bool {
        self.spans
            .iter()
            .any(|span| span.origin == Origin::Authored && !span.text.trim().is_empty())
    }

    pub(crate) fn has_untrusted_words(&self) -> bool {
        self.spans.iter().any(|span| matches!(span.origin, Origin::Untrusted(_)))
    }

    /// The words alone, with no fences.
    pub(crate) fn plain(&self) -> String {
        self.spans.iter().map(|span| &*span.text).collect()
    }

    /// The first `bytes` of [`plain`](Self::plain), and then `mark`. A value that the cut falls into
    /// is still one, and so is fenced as before.
    pub(crate) fn start(&self, mut bytes: usize, mark: &str) -> Self {
        let mut start = Self { spans: Vec::new(), ..*self };
        for span in &self.spans {
            let (text, rest) = span.text.split_at(bytes.min(span.text.len()));
            bytes -= text.len();
            start.push_cut(span, text, if rest.is_empty() { &span.cut_off } else { rest });
        }
        start.push_authored(mark);
        start
    }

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
            let Origin::Untrusted(taint) = &span.origin else {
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
