//! Rendered text that still knows which of its words are the author's and which the caller's.

use std::sync::Arc;

use cuecard_core::is_line_break;

use super::shield::{Fence, Fencing, Shield};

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
}

#[derive(Debug, Clone)]
struct Span {
    text: String,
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

/// Text that is ready to send: its untrusted spans are defused and fenced.
#[derive(Debug, Clone, Default)]
pub(crate) struct Sealed {
    pub(crate) text: String,
    pub(crate) fencing: Fencing,
    /// The number of control tokens that were made harmless.
    pub(crate) defused: usize,
}

impl Text {
    pub(crate) fn push_authored(&mut self, text: &str) {
        self.push(text, Origin::Authored);
    }

    pub(super) fn push_value(&mut self, text: &str, taint: Option<&Taint>) {
        let untrusted = taint.filter(|taint| taint.trust != Trust::Trusted);
        self.push(text, untrusted.cloned().map_or(Origin::Trusted, Origin::Untrusted));
    }

    pub(crate) fn append(&mut self, other: &Self) {
        self.has_empty_fence |= other.has_empty_fence;
        other.spans.iter().for_each(|span| self.push(&span.text, span.origin.clone()));
    }

    fn push(&mut self, text: &str, origin: Origin) {
        match (self.spans.last_mut(), origin) {
            _ if text.is_empty() => {}
            // Values that touch are judged as one, or two halves could spell a marker.
            (
                Some(Span { text: last, origin: Origin::Untrusted(taint) }),
                Origin::Untrusted(next),
            ) => {
                last.push_str(text);
                *taint = next.max(taint.clone());
            }
            (Some(last), origin) if last.origin == origin => last.text.push_str(text),
            (_, origin) => self.spans.push(Span { text: text.to_owned(), origin }),
        }
    }

    pub(super) fn is_at_line_start(&self) -> bool {
        self.spans.last().is_none_or(|last| last.text.ends_with('\n'))
    }

    /// Without the line feeds that the template leaves at its start and end.
    pub(super) fn trimmed(mut self) -> Self {
        if let Some(Span { text, origin: Origin::Authored }) = self.spans.last_mut() {
            text.truncate(text.trim_end_matches('\n').len());
        }
        if let Some(Span { text, origin: Origin::Authored }) = self.spans.first_mut() {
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

    /// The words alone, with no fences.
    pub(crate) fn plain(&self) -> String {
        self.spans.iter().map(|span| &*span.text).collect()
    }

    /// The first `bytes` of [`plain`](Self::plain), and then `mark`. A value that the cut falls into
    /// is still one, and so is fenced as before.
    pub(crate) fn start(&self, mut bytes: usize, mark: &str) -> Self {
        let mut start = Self { spans: Vec::new(), ..*self };
        for span in &self.spans {
            let text = &span.text[..bytes.min(span.text.len())];
            bytes -= text.len();
            start.push(text, span.origin.clone());
        }
        start.push_authored(mark);
        start
    }

    pub(crate) fn seal(&self, shield: Shield) -> Sealed {
        let fencing = if self.has_empty_fence { Fencing::ByType } else { Fencing::None };
        let mut sealed = Sealed { fencing, ..Sealed::default() };
        for span in &self.spans {
            let text = &span.text;
            let Origin::Untrusted(taint) = &span.origin else {
                sealed.text.push_str(text);
                continue;
            };
            let text = shield.defuse(text, &mut sealed.defused);
            let fencing = match taint.trust {
                Trust::Fenced => Fencing::ByType,
                Trust::Inline if !can_be_inline(&text) => Fencing::ByValue,
                _ => Fencing::None,
            };
            sealed.fencing = sealed.fencing.max(fencing);
            match fencing {
                Fencing::None => sealed.text.push_str(&text),
                _ => {
                    let kind = if taint.is_document { "document" } else { "input" };
                    sealed.text.push_str(&Fence::enclose(kind, &taint.input, &text));
                }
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
