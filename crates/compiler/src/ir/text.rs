//! Rendered text that still knows which of its words are the author's and which the caller's.

use std::collections::BTreeSet;
use std::sync::Arc;

use cuecard_guard::CONTEXT;

/// How an input's text is treated, from the most trusted to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Trust {
    /// The author's own.
    Trusted,
    /// Untrusted, and never fenced.
    Undelimited,
    /// Untrusted, and fenced unless it is a short line.
    Inline,
    /// Untrusted, and always fenced.
    Delimited,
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
pub(crate) struct Span {
    pub(crate) text: String,
    /// What came next before it was truncated, by which the guard knows a value that the cut fell into.
    pub(crate) cut_off: String,
    /// The name or key that the template printed, which may say what kind of value it is.
    pub(crate) name: String,
    pub(crate) origin: SpanOrigin,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum SpanOrigin {
    /// The template's own text.
    Authored,
    /// A trusted value, whose whitespace is its own.
    Trusted,
    Untrusted(Taint),
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Text {
    pub(crate) spans: Vec<Span>,
    /// Whether it prints a `text` input that is empty. There is then no fence, but fences are still
    /// explained: that may take a system message, and no value may decide whether there is one.
    pub(crate) has_empty_delimited_input: bool,
}

impl Text {
    pub(crate) fn push_authored(&mut self, text: &str) {
        self.push(text, SpanOrigin::Authored);
    }

    pub(crate) fn push_value(&mut self, text: &str, name: &str, taint: Option<&Taint>) {
        let untrusted = taint.filter(|taint| taint.trust != Trust::Trusted);
        self.push(text, untrusted.cloned().map_or(SpanOrigin::Trusted, SpanOrigin::Untrusted));
        self.describe(text, name, "");
    }

    pub(crate) fn append(&mut self, other: &Self) {
        self.has_empty_delimited_input |= other.has_empty_delimited_input;
        other.spans.iter().for_each(|span| self.push_cut(span, &span.text, &span.cut_off));
    }

    fn push_cut(&mut self, span: &Span, text: &str, cut_off: &str) {
        self.push(text, span.origin.clone());
        self.describe(text, &span.name, cut_off);
    }

    /// Notes what is known of the `text` that was just pushed.
    fn describe(&mut self, text: &str, name: &str, cut_off: &str) {
        if let Some(last @ Span { origin: SpanOrigin::Untrusted(_), .. }) =
            self.spans.last_mut().filter(|_| !text.is_empty())
        {
            name.clone_into(&mut last.name);
            cut_off[..cut_off.floor_char_boundary(CONTEXT)].clone_into(&mut last.cut_off);
        }
    }

    fn push(&mut self, text: &str, origin: SpanOrigin) {
        match (self.spans.last_mut(), origin) {
            _ if text.is_empty() => {}
            // Values that touch are judged as one, or two halves could spell a marker.
            (
                Some(Span { text: last, origin: SpanOrigin::Untrusted(taint), .. }),
                SpanOrigin::Untrusted(next),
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

    pub(crate) fn is_at_line_start(&self) -> bool {
        self.spans.last().is_none_or(|last| last.text.ends_with('\n'))
    }

    /// Without the line feeds that the template leaves at its start and end.
    pub(crate) fn trimmed(mut self) -> Self {
        if let Some(Span { text, origin: SpanOrigin::Authored, .. }) = self.spans.last_mut() {
            text.truncate(text.trim_end_matches('\n').len());
        }
        if let Some(Span { text, origin: SpanOrigin::Authored, .. }) = self.spans.first_mut() {
            text.drain(..text.len() - text.trim_start_matches('\n').len());
        }
        self
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.spans.iter().all(|span| span.text.trim().is_empty())
    }

    pub(crate) fn has_authored_text(&self) -> bool {
        self.spans
            .iter()
            .any(|span| span.origin == SpanOrigin::Authored && !span.text.trim().is_empty())
    }

    pub(crate) fn has_untrusted_text(&self) -> bool {
        self.spans.iter().any(|span| matches!(span.origin, SpanOrigin::Untrusted(_)))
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
}
