//! Maps the text of a compiled request back to its context items and guardrail findings, for highlighting.

use cuecard_compiler::{ChunkFingerprints, Compiled};
use cuecard_guard::{Action, FindingLocator, Kind};

/// Where the text of a [`TextSpan`] came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// Text from the prompt or a conversation turn, outside any delimiter tags.
    Message,
    /// An opening or closing delimiter tag.
    Marker,
    /// Text inside delimiter tags that has no locator, such as an input value or a table's header.
    Fenced,
    /// The context item at this index in the manifest.
    ContextItem(usize),
}

/// Consecutive lines of a request that have the same origin.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TextSpan<'a> {
    /// Where the lines came from.
    pub owner: Owner,
    /// The text of the lines.
    pub text: &'a str,
}

/// Annotates the texts of one request. Pass them in order, because a delimited block may open in one text and
/// close in the next, around an image.
pub struct Outline {
    fingerprints: ChunkFingerprints,
    traces: FindingLocator,
    /// The closing tag of the delimited block that is currently open.
    closing: Option<String>,
}

impl Outline {
    /// Creates an outline for the request in `compiled`.
    pub fn new(compiled: &Compiled) -> Self {
        Self {
            fingerprints: compiled.manifest.fingerprints(),
            traces: compiled.masks().finding_locator(),
            closing: None,
        }
    }

    /// Splits the request's next `text` wherever its origin changes.
    pub fn stretches<'t>(&mut self, text: &'t str) -> Vec<TextSpan<'t>> {
        let mut stretches: Vec<TextSpan<'t>> = Vec::new();
        let mut start = 0;
        let mut end = 0;
        while end < text.len() {
            let rest = &text[end..];
            let item = self.fingerprints.at(rest);
            let item_bytes = item.map_or(0, |(_, bytes)| bytes);
            let length = rest[item_bytes..].find('\n').map_or(rest.len(), |at| item_bytes + at + 1);
            let owner = item.map_or_else(
                || self.owner(rest[..length].trim_end()),
                |(index, _)| Owner::ContextItem(index),
            );
            if stretches.pop_if(|last| last.owner == owner).is_none() {
                start = end;
            }
            end += length;
            stretches.push(TextSpan { owner, text: &text[start..end] });
        }
        stretches
    }

    /// Returns the origin of a `line` that is not part of any chunk.
    fn owner(&mut self, line: &str) -> Owner {
        match self.closing.take() {
            Some(closing) if closing == line => Owner::Marker,
            Some(closing) => {
                self.closing = Some(closing);
                Owner::Fenced
            }
            None => {
                self.closing = cuecard_compiler::closing_delimiter(line);
                if self.closing.is_some() { Owner::Marker } else { Owner::Message }
            }
        }
    }

    /// Splits `text` into consecutive parts, each with the guardrail finding that it corresponds to, if any.
    pub fn runs<'t>(&'t self, text: &'t str) -> Vec<(&'t str, Option<&'t (Kind, Action)>)> {
        let mut runs = Vec::new();
        let mut position = 0;
        for (span, finding) in self.traces.find(text) {
            runs.extend([
                (&text[position..span.start], None),
                (&text[span.clone()], Some(finding)),
            ]);
            position = span.end;
        }
        runs.push((&text[position..], None));
        runs
    }
}
