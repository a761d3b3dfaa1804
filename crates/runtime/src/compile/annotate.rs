//! Maps the text of a compiled request back to its context items and guardrail findings, for highlighting.

use cuecard_compiler::{ChunkFingerprints, Compiled};
use cuecard_guard::{Action, FindingLocator, Kind};

/// Where the text of a [`TextSpan`] came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SpanOrigin {
    /// Text from the prompt or a conversation turn, outside any delimiter tags.
    Message,
    /// An opening or closing delimiter tag.
    DelimiterTag,
    /// Text inside delimiter tags that has no locator, such as an input value or a table's header.
    Delimited,
    /// The context item at this index in the manifest.
    ContextItem(usize),
}

/// Consecutive lines of a request that have the same origin.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TextSpan<'a> {
    /// Where the lines came from.
    pub origin: SpanOrigin,
    /// The text of the lines.
    pub text: &'a str,
}

/// Annotates the texts of one request. Pass them in order, because a delimited block may open in one text and
/// close in the next, around an image.
pub struct RequestAnnotator {
    fingerprints: ChunkFingerprints,
    findings: FindingLocator,
    /// The closing tag of the delimited block that is currently open.
    closing_tag: Option<String>,
}

impl RequestAnnotator {
    /// Creates an annotator for the request in `compiled`.
    pub fn new(compiled: &Compiled) -> Self {
        Self {
            fingerprints: compiled.manifest.fingerprints(),
            findings: compiled.masks().finding_locator(),
            closing_tag: None,
        }
    }

    /// Splits the request's next `text` wherever its origin changes.
    pub fn split_by_origin<'t>(&mut self, text: &'t str) -> Vec<TextSpan<'t>> {
        let mut spans: Vec<TextSpan<'t>> = Vec::new();
        let mut start = 0;
        let mut end = 0;
        while end < text.len() {
            let rest = &text[end..];
            let item = self.fingerprints.at(rest);
            let item_bytes = item.map_or(0, |(_, bytes)| bytes);
            let length = rest[item_bytes..].find('\n').map_or(rest.len(), |at| item_bytes + at + 1);
            let origin = item.map_or_else(
                || self.line_origin(rest[..length].trim_end()),
                |(index, _)| SpanOrigin::ContextItem(index),
            );
            if spans.pop_if(|last| last.origin == origin).is_none() {
                start = end;
            }
            end += length;
            spans.push(TextSpan { origin, text: &text[start..end] });
        }
        spans
    }

    /// Returns the origin of a `line` that is not part of any chunk.
    fn line_origin(&mut self, line: &str) -> SpanOrigin {
        match self.closing_tag.take() {
            Some(closing_tag) if closing_tag == line => SpanOrigin::DelimiterTag,
            Some(closing_tag) => {
                self.closing_tag = Some(closing_tag);
                SpanOrigin::Delimited
            }
            None => {
                self.closing_tag = cuecard_compiler::closing_delimiter(line);
                if self.closing_tag.is_some() {
                    SpanOrigin::DelimiterTag
                } else {
                    SpanOrigin::Message
                }
            }
        }
    }

    /// Splits `text` into consecutive parts, each with the guardrail finding that it corresponds to, if any.
    pub fn split_by_finding<'t>(
        &'t self,
        text: &'t str,
    ) -> Vec<(&'t str, Option<&'t (Kind, Action)>)> {
        let mut parts = Vec::new();
        let mut position = 0;
        for (span, finding) in self.findings.find(text) {
            parts.extend([
                (&text[position..span.start], None),
                (&text[span.clone()], Some(finding)),
            ]);
            position = span.end;
        }
        parts.push((&text[position..], None));
        parts
    }
}
