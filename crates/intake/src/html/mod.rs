//! A web page as a reader sees it: headings, paragraphs, lists, code and tables, with no script,
//! style or hidden element. The tree is the one that a browser builds, whatever tags are left open.

mod table;
mod tags;

use cuecard_core::{Block, Code, Diagnostic};
use ego_tree::NodeRef;
use html5ever::driver::{self, ParseOpts};
use html5ever::tendril::TendrilSink as _;
use html5ever::tree_builder::TreeBuilderOpts;
use scraper::node::Element as Tag;
use scraper::{Html, HtmlTreeSink, Node};

use self::tags::{
    chosen, field, formula, icon, is, is_block, is_hidden, is_never_shown, is_struck, number,
    source_text,
};
use crate::inline::{Look, finished, is_set_solid, picture, without_ends};
use crate::job::Job;
use crate::numerals::spell;
use crate::outline::{self, Element, plain};

/// The clock and the depth are read between slices of this size: deep nesting takes the parser quadratic time.
const SLICE_BYTES: usize = 16 << 10;

/// Text of fewer bytes than this before a block is a label, and no paragraph.
const LABEL_BYTES: usize = 40;

/// Eight times what browsers allow.
const MAX_DEPTH: usize = 4096;

fn too_deep(job: &Job) -> Diagnostic {
    Diagnostic::error(
        Code::NestingTooDeep,
        format!("{}: its elements lie over {MAX_DEPTH} deep", job.file),
    )
}

pub(crate) fn read(mut text: &str, job: &mut Job) -> Result<Vec<Block>, Diagnostic> {
    // No script runs, so what a page shows without one is read.
    let tree_builder = TreeBuilderOpts { scripting_enabled: false, ..TreeBuilderOpts::default() };
    let options = ParseOpts { tree_builder, ..ParseOpts::default() };
    let mut parser = driver::parse_document(HtmlTreeSink::new(Html::new_document()), options);
    while !text.is_empty() {
        job.check_time()?;
        let slice;
        (slice, text) = text.split_at(text.floor_char_boundary(SLICE_BYTES));
        parser.process(slice.into());
        let so_far = parser.tokenizer.sink.sink.0.borrow();
        if so_far
            .tree
            .nodes()
            .next_back()
            .is_some_and(|newest| newest.ancestors().nth(MAX_DEPTH).is_some())
        {
            return Err(too_deep(job));
        }
    }
    let page = parser.finish();
    let mut walker = Walker::default();
    let mut elements = walker.elements(page.tree.root());
    if walker.is_too_deep {
        return Err(too_deep(job));
    }
    let has_main_heading = elements.iter().any(|element| matches!(element, Element::Heading(1, _)));
    if !has_main_heading && !walker.title.is_empty() {
        elements.insert(0, Element::Paragraph(walker.title));
    }
    job.left_out(walker.hidden, "hidden elements with text are");
    outline::blocks(elements, job)
}

struct List {
    next: i64,
    step: i64,
    style: &'static str,
}

impl List {
    fn new(node: NodeRef<'_, Node>, tag: &Tag) -> Self {
        let (first, step) = match tag.attr("reversed") {
            Some(_) => (node.children().filter(|child| is(*child, "li")).count() as i64, -1),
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

#[derive(Default)]
struct Walker {
    out: Vec<Element>,
    /// The paragraph in the making.
    line: String,
    /// The white space since its last word, if any: whether that holds a line break.
    space: Option<bool>,
    /// Each open list, where it has numbers.
    lists: Vec<Option<List>>,
    /// What goes before the next paragraph, which opens an item.
    marker: Option<String>,
    /// Whether what comes goes on with a paragraph that a list or a quotation broke into.
    is_interrupted: bool,
    is_struck: bool,
    title: String,
    hidden: usize,
    depth: usize,
    is_too_deep: bool,
}

impl Walker {
    /// What is inside `node`, apart from all around it.
    fn elements(&mut self, node: NodeRef<'_, Node>) -> Vec<Element> {
        let outer = (
            std::mem::take(&mut self.out),
            std::mem::take(&mut self.line),
            self.space,
            self.marker.take(),
        );
        self.children(node);
        self.end_paragraph();
        let inner = std::mem::take(&mut self.out);
        (self.out, self.line, self.space, self.marker) = outer;
        inner
    }

    fn one_line(&mut self, node: NodeRef<'_, Node>) -> String {
        plain(&self.elements(node)).replace('\n', " ")
    }

    /// The same for text that goes on with the paragraph, and so gets that one's look.
    fn bare_line(&mut self, node: NodeRef<'_, Node>) -> String {
        let outer = std::mem::take(&mut self.is_struck);
        let line = self.one_line(node);
        self.is_struck = outer;
        line
    }

    fn look(&self) -> Look {
        Look { is_struck: self.is_struck, is_raised: false }
    }

    fn children(&mut self, parent: NodeRef<'_, Node>) {
        let outer = self.is_struck;
        self.is_struck |= parent.value().as_element().is_some_and(is_struck);
        self.depth += 1;
        self.is_too_deep |= self.depth > MAX_DEPTH;
        for node in parent.children() {
            match node.value() {
                _ if self.is_too_deep => break,
                Node::Text(text) => self.words(text),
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
                // Two in a row are how old pages end a paragraph.
                if self.line.ends_with('\n') { self.end_paragraph() } else { self.line.push('\n') }
            }
            "img" => self.apart(&tag.attr("alt").and_then(picture).unwrap_or_default()),
            "svg" | "i" | "span" if let Some(label) = icon(node, tag) => {
                self.apart(&picture(&label).unwrap_or_default());
            }
            "input" => self.apart(field(tag)),
            "select" => self.apart(&chosen(node, tag)),
            "math" => {
                self.words(&tag.attr("alttext").map_or_else(|| formula(node, 0), str::to_owned));
            }
            "sup" => {
                let raised = self.bare_line(node);
                if self.space.is_some() {
                    self.words(&raised);
                } else {
                    Look { is_raised: true, ..self.look() }
                        .push(&mut self.line, |line| *line += &raised);
                }
            }
            name @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                self.end_paragraph();
                self.is_interrupted = false;
                let (level, title) = (usize::from(name.as_bytes()[1] - b'0'), self.one_line(node));
                self.out.extend((!title.is_empty()).then_some(Element::Heading(level, title)));
            }
            "pre" | "textarea" | "listing" | "xmp" => {
                self.interrupt();
                let code = source_text(node);
                let code = code.trim_end().trim_start_matches('\n');
                let mut text = String::new();
                Look { is_struck: self.is_struck || is_struck(tag), is_raised: false }
                    .push(&mut text, |text| *text += code);
                self.out.extend((!code.is_empty()).then(|| Element::Sequel(finished(text))));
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
            // Links that touch are a menu, which a style sheet spaces out.
            "a" if node.prev_sibling().is_some_and(|before| is(before, "a")) => {
                self.words(" ");
                self.children(node);
            }
            "button" | "label" => {
                self.words(" ");
                self.children(node);
                self.words(" ");
            }
            _ if let Some("cell" | "gridcell" | "columnheader" | "rowheader") =
                tag.attr("role") =>
            {
                let (cell, is_first) = (
                    self.bare_line(node),
                    node.prev_siblings().all(|one| !one.value().is_element()),
                );
                self.words(&if is_first { cell } else { format!(" | {cell}") });
            }
            name if is_block(name) || tag.attr("role") == Some("row") => self.block(node),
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

    /// Ends the text before a block. If there is any, the block lies inside its paragraph.
    fn interrupt(&mut self) {
        let is_running = self.line.trim().len() > LABEL_BYTES;
        self.end_paragraph();
        self.is_interrupted |= is_running;
    }

    fn next_marker(&mut self, item: &Tag) -> String {
        let indent = "  ".repeat(self.lists.len().saturating_sub(1).min(8));
        let Some(Some(list)) = self.lists.last_mut() else { return indent + "- " };
        let own = number(item, "value").unwrap_or(list.next);
        list.next = own.saturating_add(list.step);
        format!(
            "{indent}{}. ",
            u32::try_from(own).map_or(own.to_string(), |own| spell(own, list.style))
        )
    }

    /// Adds `text` with each run of white space as one space.
    fn words(&mut self, mut text: &str) {
        let is_space = |c: char| c.is_ascii_whitespace() || c == '\u{a0}';
        while !text.is_empty() {
            let rest = text.trim_start_matches(is_space);
            if rest.len() < text.len() {
                let has_break = text[..text.len() - rest.len()].contains('\n');
                self.space = Some(has_break || self.space == Some(true));
            }
            let word;
            (word, text) = rest.split_at(rest.find(is_space).unwrap_or(rest.len()));
            if word.is_empty() {
                break;
            }
            if let Some(has_break) =
                self.space.take().filter(|_| !self.line.is_empty() && !self.line.ends_with('\n'))
            {
                // Where the source of a Chinese page wraps, no space is shown.
                let is_wrap = has_break
                    && without_ends(&self.line).ends_with(is_set_solid)
                    && word.starts_with(is_set_solid);
                self.line.extend((!is_wrap).then_some(' '));
            }
            self.look().push(&mut self.line, |line| *line += word);
        }
    }

    fn apart(&mut self, text: &str) {
        if !text.is_empty() {
            self.words(&format!(" {text} "));
        }
    }

    fn end_paragraph(&mut self) {
        self.line = finished(std::mem::take(&mut self.line));
        let text = self.line.trim();
        if !text.is_empty() {
            self.out.push(match self.marker.take() {
                Some(marker) => Element::Sequel(marker + text),
                None if self.is_interrupted => Element::Sequel(text.to_owned()),
                None => Element::Paragraph(text.to_owned()),
            });
        }
        self.line.clear();
    }
}
