//! Extracts the visible content of a web page: headings, paragraphs, lists, code and tables.
//! Scripts, styles and hidden elements are omitted. Unclosed tags are handled as a browser does.

mod parsing;
mod table;
mod tags;

use cuecard_core::{Diagnostic, SourceBlock};
use ego_tree::NodeRef;
use scraper::Node;
use scraper::node::Element as Tag;

pub(crate) use self::parsing::declared_encoding;
use self::parsing::{MAX_DEPTH, parse, too_deep};
use self::tags::{
    baseline, field, formula, icon, is_displayed_as_block, is_element, is_hidden, is_never_shown,
    is_struck, number, selected_options, source_text,
};
use crate::inline::{
    Baseline, TextStyle, finish_markup, is_unspaced_script, picture, trim_end_markers,
};
use crate::job::Job;
use crate::numerals::format_numeral;
use crate::outline::{self, Element, plain};

/// Text before a block that is no longer than this is treated as a label and not as a paragraph.
const LABEL_BYTES: usize = 40;

/// Estimates the memory that the tree of a page needs.
pub(crate) fn memory_estimate(bytes: &[u8]) -> usize {
    500 * memchr::memchr_iter(b'<', bytes).count()
}

pub(crate) fn read(text: &str, job: &mut Job) -> Result<Vec<SourceBlock>, Diagnostic> {
    outline::blocks(elements(text, false, job)?, job)
}

/// Returns the visible content of a page. If `marks_quotes` is set, the lines of each block
/// quotation start with `>`, as in a plain-text e-mail.
pub(crate) fn elements(
    text: &str,
    marks_quotes: bool,
    job: &mut Job,
) -> Result<Vec<Element>, Diagnostic> {
    let page = parse(text, job)?;
    let mut walker = Walker { marks_quotes, ..Walker::default() };
    let mut elements = walker.elements(page.tree.root());
    if walker.is_too_deep {
        return Err(too_deep(job));
    }
    let has_main_heading = elements.iter().any(|element| matches!(element, Element::Heading(1, _)));
    if !has_main_heading && !walker.title.is_empty() {
        elements.insert(0, Element::Paragraph(walker.title));
    }
    job.warn_omitted(walker.hidden, "hidden elements with text are");
    Ok(elements)
}

/// The numbering state of an `<ol>` element.
struct List {
    next: i64,
    step: i64,
    style: &'static str,
}

impl List {
    fn new(node: NodeRef<'_, Node>, tag: &Tag) -> Self {
        let (first, step) = match tag.attr("reversed") {
            Some(_) => {
                (node.children().filter(|child| is_element(*child, "li")).count() as i64, -1)
            }
            None => (1, 1),
        };
        let style = match tag.attr("type") {
            Some("a") => "lowerLetter",
            Some("A") => "upperLetter",
            Some("i") => "lowerRoman",
            Some("I") => "upperRoman",
            _ => "decimal",
        };
        Self { next: number(tag, "start").unwrap_or(first), step, style }
    }
}

/// Walks the DOM tree and collects its visible content as [`Element`]s.
#[derive(Default)]
struct Walker {
    out: Vec<Element>,
    /// The text of the current paragraph.
    line: String,
    /// `Some` if whitespace follows the last word. The value is whether it includes a line break.
    space: Option<bool>,
    /// The open lists, outermost first. An unordered list is `None`.
    lists: Vec<Option<List>>,
    /// The bullet or number to put before the next paragraph, which starts a list item.
    marker: Option<String>,
    /// Whether the next text continues a paragraph that a list or a quotation interrupted.
    is_interrupted: bool,
    is_struck: bool,
    title: String,
    /// The number of hidden elements with text that were skipped.
    hidden: usize,
    depth: usize,
    is_too_deep: bool,
    marks_quotes: bool,
}

impl Walker {
    /// Returns the content of `node`, leaving the state of the surrounding paragraph unchanged.
    fn elements(&mut self, node: NodeRef<'_, Node>) -> Vec<Element> {
        let outer_elements = std::mem::take(&mut self.out);
        let outer_line = std::mem::take(&mut self.line);
        let outer_space = self.space;
        let outer_marker = self.marker.take();
        self.children(node);
        self.end_paragraph();
        self.line = outer_line;
        self.space = outer_space;
        self.marker = outer_marker;
        std::mem::replace(&mut self.out, outer_elements)
    }

    fn one_line(&mut self, node: NodeRef<'_, Node>) -> String {
        plain(&self.elements(node)).replace('\n', " ")
    }

    /// Returns the content of `node` as one line without inherited styles. The caller adds it to
    /// the current paragraph, which applies them.
    fn unstyled_line(&mut self, node: NodeRef<'_, Node>) -> String {
        let outer = std::mem::take(&mut self.is_struck);
        let line = self.one_line(node);
        self.is_struck = outer;
        line
    }

    fn text_style(&self) -> TextStyle {
        TextStyle { is_struck: self.is_struck, baseline: Baseline::Normal }
    }

    fn children(&mut self, parent: NodeRef<'_, Node>) {
        let outer = self.is_struck;
        self.is_struck |= parent.value().as_element().is_some_and(is_struck);
        self.depth += 1;
        self.is_too_deep |= self.depth > MAX_DEPTH;
        for node in parent.children() {
            match node.value() {
                _ if self.is_too_deep => break,
                Node::Text(text) => self.push_words(text),
                Node::Element(tag) if self.is_shown(node, tag) => self.element(node, tag),
                _ => {}
            }
        }
        self.depth -= 1;
        self.is_struck = outer;
    }

    fn is_shown(&mut self, node: NodeRef<'_, Node>, tag: &Tag) -> bool {
        let is_hidden = is_hidden(tag);
        self.hidden += usize::from(is_hidden && !source_text(node).trim().is_empty());
        !is_hidden
    }

    fn element(&mut self, node: NodeRef<'_, Node>, tag: &Tag) {
        match tag.name() {
            name if is_never_shown(name) => {}
            "title" if self.title.is_empty() => self.title = self.one_line(node),
            "title" => {}
            "br" => {
                self.space = None;
                // Older pages end a paragraph with two consecutive line breaks.
                if self.line.ends_with('\n') { self.end_paragraph() } else { self.line.push('\n') }
            }
            "img" => self.push_separated(&tag.attr("alt").and_then(picture).unwrap_or_default()),
            "svg" | "i" | "span" if let Some(label) = icon(node, tag) => {
                self.push_separated(&picture(&label).unwrap_or_default());
            }
            "input" => self.push_separated(field(tag)),
            "select" => self.push_separated(&selected_options(node, tag)),
            "math" => {
                self.push_words(
                    &tag.attr("alttext").map_or_else(|| formula(node, 0), str::to_owned),
                );
            }
            _ if let Some(baseline) = baseline(tag) => {
                let script = self.unstyled_line(node);
                if self.space.is_some() {
                    self.push_words(&script);
                } else {
                    TextStyle { baseline, ..self.text_style() }
                        .push(&mut self.line, |line| *line += &script);
                }
            }
            name @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                self.end_paragraph();
                self.is_interrupted = false;
                let level = usize::from(name.as_bytes()[1] - b'0');
                let title = self.one_line(node);
                if !title.is_empty() {
                    self.out.push(Element::Heading(level, title));
                }
            }
            "pre" | "textarea" | "listing" | "xmp" => {
                self.interrupt();
                let code = source_text(node);
                let code = code.trim_end().trim_start_matches('\n');
                let mut text = String::new();
                TextStyle {
                    is_struck: self.is_struck || is_struck(tag),
                    baseline: Baseline::Normal,
                }
                .push(&mut text, |text| *text += code);
                if !code.is_empty() {
                    self.out.push(Element::Continuation(finish_markup(text)));
                }
            }
            "blockquote" if self.marks_quotes => {
                self.end_paragraph();
                let start = self.out.len();
                self.block(node);
                self.out[start..].iter_mut().for_each(Element::mark_as_quoted);
            }
            "table" => {
                self.end_paragraph();
                self.table(node, tag);
            }
            name @ ("ul" | "ol" | "menu") => {
                self.lists.push((name == "ol").then(|| List::new(node, tag)));
                self.block(node);
                self.lists.pop();
            }
            "li" => {
                self.end_paragraph();
                self.marker = Some(self.next_marker(tag));
                self.block(node);
                self.marker = None;
            }
            // Adjacent links are usually a menu, whose spacing comes from a style sheet.
            "a" if node.prev_sibling().is_some_and(|before| is_element(before, "a")) => {
                self.push_words(" ");
                self.children(node);
            }
            "button" | "label" => {
                self.push_words(" ");
                self.children(node);
                self.push_words(" ");
            }
            _ if let Some("cell" | "gridcell" | "columnheader" | "rowheader") =
                tag.attr("role") =>
            {
                let cell = self.unstyled_line(node);
                let is_first = node.prev_siblings().all(|sibling| !sibling.value().is_element());
                self.push_words(&if is_first { cell } else { format!(" | {cell}") });
            }
            _ if is_displayed_as_block(tag) || tag.attr("role") == Some("row") => self.block(node),
            _ => self.children(node),
        }
    }

    fn block(&mut self, node: NodeRef<'_, Node>) {
        self.interrupt();
        let outer = self.is_interrupted;
        self.children(node);
        self.end_paragraph();
        self.is_interrupted = outer;
    }

    /// Ends the text before a block. If that text is longer than a label, the block is treated as
    /// part of its paragraph.
    fn interrupt(&mut self) {
        let is_paragraph = self.line.trim().len() > LABEL_BYTES;
        self.end_paragraph();
        self.is_interrupted |= is_paragraph;
    }

    fn next_marker(&mut self, item: &Tag) -> String {
        let indent = "  ".repeat(self.lists.len().saturating_sub(1).min(8));
        let Some(Some(list)) = self.lists.last_mut() else { return indent + "- " };
        let value = number(item, "value").unwrap_or(list.next);
        list.next = value.saturating_add(list.step);
        let label = match u32::try_from(value) {
            Ok(value) => format_numeral(value, list.style),
            Err(_) => value.to_string(),
        };
        format!("{indent}{label}. ")
    }

    /// Appends `text` to the current paragraph, collapsing each run of whitespace to one space.
    fn push_words(&mut self, mut text: &str) {
        let is_space = |c: char| c.is_ascii_whitespace() || c == '\u{a0}';
        while !text.is_empty() {
            let rest = text.trim_start_matches(is_space);
            if rest.len() < text.len() {
                let has_break = text[..text.len() - rest.len()].contains('\n');
                self.space = Some(has_break || self.space == Some(true));
            }
            let (word, after_word) = rest.split_at(rest.find(is_space).unwrap_or(rest.len()));
            text = after_word;
            if word.is_empty() {
                break;
            }
            if let Some(has_break) = self.space.take()
                && !self.line.is_empty()
                && !self.line.ends_with('\n')
            {
                // A line break in the source between two Chinese characters is not shown as a
                // space.
                let is_wrap = has_break
                    && trim_end_markers(&self.line).ends_with(is_unspaced_script)
                    && word.starts_with(is_unspaced_script);
                if !is_wrap {
                    self.line.push(' ');
                }
            }
            self.text_style().push(&mut self.line, |line| *line += word);
        }
    }

    /// Appends `text` with a space on each side, unless it is empty.
    fn push_separated(&mut self, text: &str) {
        if !text.is_empty() {
            self.push_words(&format!(" {text} "));
        }
    }

    fn end_paragraph(&mut self) {
        self.line = finish_markup(std::mem::take(&mut self.line));
        let text = self.line.trim();
        if !text.is_empty() {
            self.out.push(match self.marker.take() {
                Some(marker) => Element::Continuation(marker + text),
                None if self.is_interrupted => Element::Continuation(text.to_owned()),
                None => Element::Paragraph(text.to_owned()),
            });
        }
        self.line.clear();
    }
}
