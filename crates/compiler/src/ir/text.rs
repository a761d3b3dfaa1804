//! Rendered text that tracks which parts come from the prompt's author and which from the caller.

use std::collections::BTreeSet;
use std::sync::Arc;

use cuecard_guard::SCAN_CONTEXT_BYTES;

/// Whether an input is trusted and, if it is not, when its text is wrapped in delimiter tags.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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

impl Trust {
    /// Returns whether the input's documents and tool results are wrapped in delimiter tags.
    pub(crate) fn uses_delimiters(self) -> bool {
        matches!(self, Self::Inline | Self::Delimited)
    }

    /// Returns a rank that is higher the more cautiously the text is treated.
    fn strictness(self) -> u8 {
        match self {
            Self::Trusted => 0,
            Self::Undelimited => 1,
            Self::Inline => 2,
            Self::Delimited => 3,
        }
    }
}

/// Records the inputs that a value derives from, and so how far the value is trusted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Taint {
    pub(crate) trust: Trust,
    /// The name of the least trusted contributing input, which labels the delimiter tags.
    pub(crate) input: Arc<str>,
    /// Whether the value is reference data rather than the user's own message.
    pub(crate) is_document: bool,
    /// The index of every contributing input, so that all of their guard policies apply.
    pub(crate) inputs: Arc<[usize]>,
}

impl Taint {
    /// Returns the taint of a value that derives from both. It is treated like the stricter one.
    pub(crate) fn combine(self, other: Self) -> Self {
        if self == other {
            return self;
        }
        let inputs: BTreeSet<usize> = self.inputs.iter().chain(&*other.inputs).copied().collect();
        let stricter = if self.precedence() > other.precedence() { self } else { other };
        Self { inputs: inputs.into_iter().collect(), ..stricter }
    }

    /// Orders taints by strictness. Ties are broken so that the order of combining does not matter.
    fn precedence(&self) -> (u8, &str, bool) {
        (self.trust.strictness(), &self.input, self.is_document)
    }
}

/// A run of text with a single origin.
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

/// Who wrote the text of a [`Span`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum SpanOrigin {
    /// Literal text of the template.
    Authored,
    /// A trusted value. Its whitespace is never trimmed.
    Trusted,
    /// A value that derives from an untrusted input.
    Untrusted(Taint),
}

/// The output of a template, before it is sanitized and delimited.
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

    /// Appends a printed value. `name` is the expression that printed it.
    pub(crate) fn push_value(&mut self, text: &str, name: &str, taint: Option<&Taint>) {
        let untrusted = taint.filter(|taint| taint.trust != Trust::Trusted);
        self.push(text, untrusted.cloned().map_or(SpanOrigin::Trusted, SpanOrigin::Untrusted));
        self.annotate_last_span(text, name, "");
    }

    pub(crate) fn append(&mut self, other: &Self) {
        self.has_empty_delimited_input |= other.has_empty_delimited_input;
        for span in &other.spans {
            self.push_part(span, &span.text, &span.cut_off);
        }
    }

    /// Appends `text`, which is part or all of `span`, and was followed by `cut_off`.
    fn push_part(&mut self, span: &Span, text: &str, cut_off: &str) {
        self.push(text, span.origin.clone());
        self.annotate_last_span(text, &span.name, cut_off);
    }

    /// Records the name and the truncated remainder of the `text` that was just pushed.
    fn annotate_last_span(&mut self, text: &str, name: &str, cut_off: &str) {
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
                *taint = next.combine(taint.clone());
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

    /// Returns the first `bytes` of [`plain`](Self::plain), followed by `marker`. A truncated value
    /// keeps its taint, so it is still delimited.
    pub(crate) fn truncated(&self, mut bytes: usize, marker: &str) -> Self {
        let mut prefix = Self { spans: Vec::new(), ..*self };
        for span in &self.spans {
            let (text, rest) = span.text.split_at(bytes.min(span.text.len()));
            bytes -= text.len();
            prefix.push_part(span, text, if rest.is_empty() { &span.cut_off } else { rest });
        }
        prefix.push_authored(marker);
        prefix
    }
}
