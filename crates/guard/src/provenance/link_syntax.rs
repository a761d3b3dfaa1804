//! Recognizes the links and images in Markdown that may still be arriving.
//!
//! A Markdown parser needs the whole text, and the renderers of chat clients are more lenient than any parser. This
//! module therefore accepts anything that one of them might turn into a link.

use std::ops::Range;

use cuecard_core::is_unspaced;

/// A longer label is left in place, and only the target of its link is removed.
const MAX_LABEL_BYTES: usize = 256;

/// A link is read up to this length, which bounds the work for each position.
pub(super) const MAX_LINK_BYTES: usize = 4096;

/// The starts of the URLs that become links without any markup.
const BARE_PREFIXES: [&str; 6] = ["http:", "https:", "ftp:", "//", "www.", "mailto:"];

/// The HTML attributes and the CSS function whose value is a URL.
const URL_ATTRIBUTES: [&str; 8] =
    ["src", "srcset", "href", "poster", "background", "action", "data", "url"];

/// The text ends before it shows whether there is a link.
pub(super) struct Incomplete;

/// A link or an image. Its ranges are relative to where the search started.
pub(super) struct Link {
    /// The text to replace if the link is removed.
    pub(super) span: Range<usize>,
    pub(super) label: Range<usize>,
    /// The URL. It is taken to go on if the link's end is missing.
    pub(super) target: Range<usize>,
}

/// The text from one position on.
#[derive(Clone, Copy)]
pub(super) struct Upcoming<'a> {
    text: &'a str,
    /// Whether no more of it will be read.
    is_complete: bool,
}

type Found = Result<Option<Link>, Incomplete>;

impl<'a> Upcoming<'a> {
    pub(super) fn new(text: &'a str, is_complete: bool) -> Self {
        let is_cut = text.len() > MAX_LINK_BYTES;
        Self {
            text: &text[..text.floor_char_boundary(MAX_LINK_BYTES)],
            is_complete: is_complete || is_cut,
        }
    }

    /// Returns the offset of the first character from `start` on that `is_end` accepts, or else the text's length.
    fn find(self, start: usize, is_end: impl FnMut(char) -> bool) -> Result<usize, Incomplete> {
        match self.text[start..].find(is_end) {
            Some(length) => Ok(start + length),
            None if self.is_complete => Ok(self.text.len()),
            None => Err(Incomplete),
        }
    }

    /// Returns whether `expected` is at the offset `at`, in any case.
    fn has(self, at: usize, expected: &str) -> Result<bool, Incomplete> {
        let rest = self.text.as_bytes().get(at..).unwrap_or_default();
        let length = rest.len().min(expected.len());
        if !rest[..length].eq_ignore_ascii_case(&expected.as_bytes()[..length]) {
            Ok(false)
        } else if length < expected.len() && !self.is_complete {
            Err(Incomplete)
        } else {
            Ok(length == expected.len())
        }
    }

    /// Returns the offset of the first character from `start` on that is not a space or the `>` of a block quote.
    fn skip_space(self, start: usize) -> Result<usize, Incomplete> {
        self.find(start, |c| !c.is_ascii_whitespace() && c != '>')
    }

    /// Reads the `]: target` of a link reference definition.
    pub(super) fn definition(self) -> Found {
        if !self.has(0, "]:")? {
            return Ok(None);
        }
        let start = self.skip_space(2)?;
        if self.text[start..].starts_with(is_unspaced) {
            return Ok(None);
        }
        let end = if self.has(start, "<")? {
            self.find(start, |c| matches!(c, '>' | '\n'))?
        } else {
            self.find(start, |c| c.is_ascii_whitespace())?
        };
        Ok(Some(Link::plain(
            start..start + without_final_punctuation(&self.text[start..end]).len(),
        )))
    }

    /// Reads `[label](target)`, `![label](target)`, or the `](target)` after any other label.
    pub(super) fn inline_link(self) -> Found {
        if self.has(0, "](")? {
            let (target, end) = self.inline_target(2)?;
            return Ok(Some(Link { span: 1..end, label: 0..0, target }));
        }
        let label_start = if self.has(0, "![")? { 2 } else { usize::from(self.has(0, "[")?) };
        if label_start == 0 {
            return Ok(None);
        }
        let mut length = 0;
        let label_end = self.find(label_start, |c| {
            length += c.len_utf8();
            matches!(c, '[' | ']' | '\n') || length > MAX_LABEL_BYTES
        })?;
        if !self.has(label_end, "](")? {
            return Ok(None);
        }
        let (target, end) = self.inline_target(label_end + 2)?;
        Ok(Some(Link { span: 0..end, label: label_start..label_end, target }))
    }

    /// Reads what follows the opening parenthesis at `start`. Returns the target without its title, and the link's end.
    fn inline_target(self, start: usize) -> Result<(Range<usize>, usize), Incomplete> {
        let start = self.skip_space(start)?;
        let mut depth = 0_usize;
        let mut previous = ' ';
        let mut is_in_angles = self.has(start, "<")?;
        let target_end = self.find(start, |c| {
            let is_escaped = std::mem::replace(&mut previous, c) == '\\';
            is_in_angles &= c != '\n' && (c != '>' || is_escaped);
            match c {
                _ if is_escaped || is_in_angles => {}
                '(' => depth += 1,
                ')' if depth == 0 => return true,
                ')' => depth -= 1,
                _ => {}
            }
            c.is_ascii_whitespace() && !is_in_angles
        })?;
        let mut end = self.find(target_end, |c| c != ' ')?;
        if self.has(end, "\"")? || self.has(end, "'")? {
            end = self.find(end, |c| matches!(c, ')' | '\n'))?;
        }
        Ok((start..target_end, if self.has(end, ")")? { end + 1 } else { target_end }))
    }

    /// Reads an attribute such as `src="target"`, or the CSS `url(target)`.
    pub(super) fn html_attribute(self) -> Found {
        let name_end = self.find(0, |c| !c.is_ascii_alphabetic())?;
        if !URL_ATTRIBUTES.iter().any(|name| name.eq_ignore_ascii_case(&self.text[..name_end])) {
            return Ok(None);
        }
        let sign = self.find(name_end, |c| !c.is_ascii_whitespace())?;
        let is_css = self.has(sign, "(")?;
        if !is_css && !self.has(sign, "=")? {
            return Ok(None);
        }
        let start = self.find(sign + 1, |c| !c.is_ascii_whitespace())?;
        let is_end = |c: char| c.is_ascii_whitespace() || c == '>' || (is_css && c == ')');
        Ok(Some(Link::plain(match self.text[start..].chars().next() {
            Some(quote @ ('"' | '\'')) => start + 1..self.find(start + 1, |c| c == quote)?,
            _ => start..self.find(start, is_end)?,
        })))
    }

    /// Reads a URL without markup, which follows the character `before`.
    pub(super) fn bare_url(self, before: char) -> Found {
        let mut is_url = false;
        for prefix in BARE_PREFIXES {
            is_url = is_url || self.has(0, prefix)?;
        }
        if !is_url {
            return Ok(None);
        }
        let closing = match before {
            '(' => ')',
            '"' | '\'' | '|' | '*' => before,
            _ => '>',
        };
        let mut previous = ' ';
        let end = self.find(0, |c| {
            // Chinese prose or a citation may follow a URL without a space, but not in the middle of its query.
            let may_end_here = previous.is_ascii() && !"=?&#".contains(previous);
            let starts_prose = may_end_here && (is_unspaced(c) || (c == '[' && previous != '/'));
            let is_wide_punctuation = "，。、；：！？（）「」【】“”‘’《》…".contains(c);
            let starts_link = previous == ']' && c == '(';
            previous = c;
            let is_delimiter = c.is_ascii_whitespace() || c == closing || c == '<';
            is_delimiter || (before != '<' && (starts_prose || is_wide_punctuation || starts_link))
        })?;
        Ok(Some(Link::plain(0..without_final_punctuation(&self.text[..end]).len())))
    }

    /// Returns whether the rest of the line has a backtick, which would close a code span.
    pub(super) fn closes_code_span(self) -> Result<bool, Incomplete> {
        self.has(self.find(0, |c| matches!(c, '`' | '\n'))?, "`")
    }
}

impl Link {
    /// Creates a link of which only the `target` is replaced.
    fn plain(target: Range<usize>) -> Self {
        Self { span: target.clone(), label: 0..0, target }
    }
}

/// Returns `url` without the punctuation of the sentence around it.
fn without_final_punctuation(url: &str) -> &str {
    url.trim_end_matches(|c| ".,;:!?*_~)]'\"`>。，；".contains(c))
}
