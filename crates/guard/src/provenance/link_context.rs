//! Tracks where in a Markdown text a position is, as far as that decides what can be a link.

use super::link_syntax::{Incomplete, Link, Upcoming};

/// The length of the shortest code fence.
const FENCE_LENGTH: usize = 3;

/// What the text so far means for the text that follows.
#[derive(Default)]
pub(super) struct Context {
    previous: char,
    /// Whether only markup makes a link, as in the strings of JSON.
    is_data: bool,
    /// Whether the line has more than indentation and the markers of lists and block quotes.
    has_line_text: bool,
    /// Whether the latest `[` started a line, and has not been closed.
    is_in_definition_label: bool,
    tag: Option<Tag>,
    /// The number of backticks or tildes that start the line, as long as it has nothing else.
    fence_length: usize,
    has_fence_on_line: bool,
    is_in_fence: bool,
    is_in_code_span: bool,
}

/// An HTML tag that has not ended.
#[derive(Default)]
struct Tag {
    /// The quote that has opened an attribute's value.
    quote: Option<char>,
}

impl Context {
    /// Creates the context at the start of a string in JSON.
    pub(super) fn for_data() -> Self {
        Self { is_data: true, ..Self::default() }
    }

    pub(super) fn previous(&self) -> char {
        self.previous
    }

    /// Moves past `text`.
    pub(super) fn advance(&mut self, text: &str) {
        for c in text.chars() {
            self.advance_code(c);
            self.advance_tag(c);
            if c == '[' || (c == ']' && self.previous != '\\') {
                self.is_in_definition_label = c == '[' && !self.has_line_text;
            }
            let is_marker = c.is_ascii_whitespace() || c.is_ascii_digit() || ">-*+.)".contains(c);
            self.has_line_text = c != '\n' && (self.has_line_text || !is_marker);
            self.previous = c;
        }
    }

    fn advance_code(&mut self, c: char) {
        let continues_fence =
            matches!(c, '`' | '~') && (self.fence_length > 0 || !self.has_line_text);
        self.fence_length = if continues_fence { self.fence_length + 1 } else { 0 };
        // A line such as "```x```" has a code span, and opens no block.
        let is_span_after_all = self.has_fence_on_line && c == '`' && !continues_fence;
        if self.fence_length == FENCE_LENGTH || is_span_after_all {
            self.is_in_fence = !self.is_in_fence;
            self.has_fence_on_line = !is_span_after_all;
        }
        self.has_fence_on_line &= c != '\n';
        self.is_in_code_span = c != '\n' && (self.is_in_code_span ^ (c == '`'));
    }

    fn advance_tag(&mut self, c: char) {
        match &mut self.tag {
            None if self.previous == '<' && c.is_ascii_alphabetic() => {
                self.tag = Some(Tag::default());
            }
            Some(Tag { quote: None }) if c == '>' => self.tag = None,
            Some(Tag { quote }) if *quote == Some(c) => *quote = None,
            Some(Tag { quote: quote @ None }) if matches!(c, '"' | '\'') => *quote = Some(c),
            _ => {}
        }
    }

    /// Reads the link at the start of `text`, whose `first` character follows this context.
    ///
    /// A plain URL in code is not a link. Markup counts even there, since a text can make a renderer disagree about
    /// where code ends.
    pub(super) fn link_at(
        &self,
        text: Upcoming<'_>,
        first: char,
    ) -> Result<Option<Link>, Incomplete> {
        if first == ']'
            && self.is_in_definition_label
            && let Some(link) = text.definition()?
        {
            return Ok(Some(link));
        }
        if matches!(first, '!' | '[' | ']') {
            return text.inline_link();
        }
        let starts_word = match first {
            '/' => !self.previous.is_ascii_alphanumeric() && !matches!(self.previous, ':' | '/'),
            _ => first.is_ascii_alphabetic() && !self.previous.is_ascii_alphabetic(),
        };
        if !starts_word {
            return Ok(None);
        }
        if self.tag.is_some()
            && let Some(link) = text.html_attribute()?
        {
            return Ok(Some(link));
        }
        let may_be_code = self.previous != '<';
        if may_be_code && (self.is_data || self.is_in_fence) {
            return Ok(None);
        }
        let link = text.bare_url(self.previous)?;
        let is_code =
            link.is_some() && may_be_code && self.is_in_code_span && text.closes_code_span()?;
        Ok(link.filter(|_| !is_code))
    }
}
