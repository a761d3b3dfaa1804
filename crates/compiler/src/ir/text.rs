//! Rendered text that tracks which parts come from the prompt's author and which from the caller.

use std::collections::BTreeSet;
use std::sync::Arc;

use cuecard_guard::SCAN_CONTEXT_BYTES;

/// How an input's text is treated, from the most trusted to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Trust {
    /// Supplied by the prompt's author.
    Trusted,
    /// Untrusted, but not wrapped in delimiter tags.
    Undelimited,
    /// Untrusted, and wrapped in delimiter tags unless it is a single short line.
    Inline,
    /// Untrusted, and always wrapped in delimiter tags.
    Delimited,
}

/// Records the inputs that a value derives from. A greater taint is less trusted.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Taint {
    pub(crate) trust: Trust,
    pub(crate) input: Arc<str>,
    /// Whether the value is reference data rather than the user's own message.
    pub(crate) is_document: bool,
    /// The index of every contributing input, so that all of their guard policies apply.
    pub(crate) inputs: Arc<[usize]>,
}

impl Taint {
    /// Returns the taint of a value that derives from both.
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
    /// The text that followed before truncation. The guard uses it to recognize a sensitive value
    /// that was cut in two.
    pub(crate) cut_off: String,
    /// The variable or key that the template printed, which may indicate the kind of value.
    pub(crate) name: String,
    pub(crate) origin: SpanOrigin,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum SpanOrigin {
    /// Literal text of the template.
    Authored,
    /// A trusted value. Its whitespace is never trimmed.
    Trusted,
    Untrusted(Taint),
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Text {
    pub(crate) spans: Vec<Span>,
    /// Whether the text prints an empty `text` input. No delimiters are printed then, but they are
    /// still explained. The explanation may need a system message, and an input's content must not
    /// decide whether there is one.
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
        for span in &other.spans {
            self.push_cut(span, &span.text, &span.cut_off);
        }
    }

    fn push_cut(&mut self, span: &Span, text: &str, cut_off: &str) {
        self.push(text, span.origin.clone());
        self.describe(text, &span.name, cut_off);
    }

    /// Records the name and the truncated remainder of the `text` that was just pushed.
    fn describe(&mut self, text: &str, name: &str, cut_off: &str) {
        if !text.is_empty()
            && let Some(last @ Span { origin: SpanOrigin::Untrusted(_), .. }) =
                self.spans.last_mut()
        {
            name.clone_into(&mut last.name);
            cut_off[..cut_off.floor_char_boundary(SCAN_CONTEXT_BYTES)]
                .clone_into(&mut last.cut_off);
        }
    }

    fn push(&mut self, text: &str, origin: SpanOrigin) {
        match (self.spans.last_mut(), origin) {
            _ if text.is_empty() => {}
            // Merge adjacent values, or two halves could combine into a delimiter.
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

    /// Removes the template's leading and trailing newlines.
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

    /// Returns the text without any delimiter tags.
    pub(crate) fn plain(&self) -> String {
        self.spans.iter().map(|span| &*span.text).collect()
    }

    /// Returns the first `bytes` of [`plain`](Self::plain), followed by `mark`. A truncated value
    /// keeps its taint, so it is still delimited.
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
