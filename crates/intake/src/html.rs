//! A web page as a reader sees it: headings, paragraphs, lists, code and tables, with no script,
//! style or hidden element. The tree is the one that a browser builds, whatever tags are left open.

use cuecard_core::{Block, Diagnostic};
use ego_tree::NodeRef;
use html5ever::driver::{self, ParseOpts};
use html5ever::tendril::TendrilSink as _;
use html5ever::tree_builder::TreeBuilderOpts;
use scraper::node::Element as Tag;
use scraper::{Html, HtmlTreeSink, Node};

use crate::grid::Area;
use crate::inline::{picture, push_raised};
use crate::job::Job;
use crate::outline::{self, Element, Layout, plain};
use cuecard_core::is_unspaced;

/// The clock is read between slices of this size: deep nesting takes the parser quadratic time.
const SLICE_BYTES: usize = 16 << 10;

/// Eight times what browsers allow.
const MAX_DEPTH: usize = 4096;

/// The standard's own bound on `colspan`.
const MAX_SPAN: u32 = 1000;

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
    }
    let page = parser.finish();
    let mut walker = Walker::default();
    let mut elements = walker.elements(page.tree.root());
    if walker.is_too_deep {
        let message = format!("{}: its elements lie over {MAX_DEPTH} deep", job.file);
        return Err(Diagnostic::error("nesting-too-deep", message));
    }
    let has_main_heading = elements.iter().any(|element| matches!(element, Element::Heading(1, _)));
    if !has_main_heading && !walker.title.is_empty() {
        elements.insert(0, Element::Paragraph(walker.title));
    }
    job.left_out(walker.hidden, "hidden elements with text are");
    outline::blocks(elements, job)
}

#[derive(Default)]
struct Walker {
    out: Vec<Element>,
    /// The paragraph in the making.
    line: String,
    /// The white space since its last word, if any: whether that holds a line break.
    space: Option<bool>,
    /// The next number of each open list, where it has numbers.
    lists: Vec<Option<i64>>,
    /// What goes before the next paragraph, which opens an item.
    marker: Option<String>,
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

    fn children(&mut self, parent: NodeRef<'_, Node>) {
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
            "input" => self.apart(field(tag)),
            "select" => {
                let options = || node.descendants().filter(|one| is(*one, "option"));
                let is_selected = |one: &NodeRef<'_, Node>| {
                    one.value().as_element().and_then(|tag| tag.attr("selected")).is_some()
                };
                let shown = options().find(is_selected).or(options().next());
                self.apart(&shown.map(source_text).unwrap_or_default());
            }
            "math" => {
                self.words(&tag.attr("alttext").map_or_else(|| source_text(node), str::to_owned))
            }
            "sup" => {
                let raised = self.one_line(node);
                if self.space.is_some() {
                    self.words(&raised)
                } else {
                    push_raised(&mut self.line, &raised)
                }
            }
            "del" | "s" | "strike" => match self.one_line(node) {
                struck if struck.is_empty() => {}
                struck => self.words(&format!("~~{struck}~~")),
            },
            name @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                self.end_paragraph();
                let (level, title) = (usize::from(name.as_bytes()[1] - b'0'), self.one_line(node));
                self.out.extend((!title.is_empty()).then_some(Element::Heading(level, title)));
            }
            "pre" | "textarea" | "listing" | "xmp" => {
                self.end_paragraph();
                let code = source_text(node);
                let code = code.trim_end().trim_start_matches('\n');
                self.out.extend((!code.is_empty()).then(|| Element::Sequel(code.to_owned())));
            }
            "table" => {
                self.end_paragraph();
                self.table(node, tag);
            }
            name @ ("ul" | "ol" | "menu") => {
                self.end_paragraph();
                self.lists.push((name == "ol").then(|| number(tag, "start").unwrap_or(1)));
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
            name if is_block(name) => self.block(node),
            _ => self.children(node),
        }
    }

    fn block(&mut self, node: NodeRef<'_, Node>) {
        self.end_paragraph();
        self.children(node);
        self.end_paragraph();
    }

    fn next_marker(&mut self, item: &Tag) -> String {
        let indent = "  ".repeat(self.lists.len().saturating_sub(1).min(8));
        let Some(Some(next)) = self.lists.last_mut() else { return indent + "- " };
        let own = number(item, "value").unwrap_or(*next);
        *next = own.saturating_add(1);
        format!("{indent}{own}. ")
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
                let is_wrap =
                    has_break && self.line.ends_with(is_unspaced) && word.starts_with(is_unspaced);
                self.line.extend((!is_wrap).then_some(' '));
            }
            self.line.push_str(word);
        }
    }

    fn apart(&mut self, text: &str) {
        if !text.is_empty() {
            self.words(&format!(" {text} "));
        }
    }

    fn end_paragraph(&mut self) {
        let text = self.line.trim();
        if !text.is_empty() {
            self.out.push(match self.marker.take() {
                Some(marker) => Element::Sequel(marker + text),
                None => Element::Paragraph(text.to_owned()),
            });
        }
        self.line.clear();
    }

    fn table(&mut self, node: NodeRef<'_, Node>, tag: &Tag) {
        let mut layout = Layout::default();
        let (mut top, mut header_rows, mut has_names) = (0, 0, false);
        let mut groups: Vec<_> = self.shown_children(node);
        groups.sort_by_key(|(_, group)| (group.name() != "thead", group.name() == "tfoot"));
        for (group, group_tag) in groups {
            if group_tag.name() == "caption" {
                layout.caption = self.one_line(group);
                continue;
            }
            let rows = self.shown_children(group);
            let end = top + rows.len() as u32;
            // For each column, the first row that no cell from above reaches into.
            let mut free_from: Vec<u32> = Vec::new();
            for (row, _) in rows {
                let (mut left, mut is_names) = (0, true);
                for (cell, tag) in self
                    .shown_children(row)
                    .into_iter()
                    .filter(|(_, tag)| matches!(tag.name(), "td" | "th"))
                {
                    left += free_from.iter().skip(left).take_while(|&&free| free > top).count();
                    let columns = number(tag, "colspan").unwrap_or(1).clamp(1, MAX_SPAN);
                    let rows = number(tag, "rowspan")
                        .map_or(1, |rows| if rows == 0 { u32::MAX } else { rows });
                    let area = Area::spanning(top, left as u32, rows.min(end - top), columns);
                    let right = left + columns as usize;
                    free_from.resize(free_from.len().max(right), 0);
                    free_from[left..right].fill(area.bottom + 1);
                    let content = self.elements(cell);
                    has_names |= tag.name() == "th";
                    is_names &= tag.name() == "th" || content.is_empty();
                    layout.cells.push((area, content));
                    left = right;
                }
                header_rows +=
                    u32::from(header_rows == top && (is_names || group_tag.name() == "thead"));
                top += 1;
            }
        }
        layout.header_rows = (has_names || header_rows > 0)
            .then_some(header_rows as usize)
            .filter(|&rows| rows < top as usize);
        let mut contents = layout.cells.iter().flat_map(|(_, content)| content);
        let frames_table =
            !has_names && contents.any(|element| matches!(element, Element::Table(_)));
        match frames_table || matches!(tag.attr("role"), Some("presentation" | "none")) {
            true => layout.dissolve(&mut self.out),
            false => layout.push_to(&mut self.out),
        }
    }

    fn shown_children<'a>(
        &mut self,
        parent: NodeRef<'a, Node>,
    ) -> Vec<(NodeRef<'a, Node>, &'a Tag)> {
        let tags = parent.children().filter_map(|node| Some((node, node.value().as_element()?)));
        let is_content = |tag: &Tag| !is_never_shown(tag.name()) && tag.name() != "colgroup";
        tags.filter(|(node, tag)| is_content(tag) && self.is_shown(*node, tag)).collect()
    }
}

fn is(node: NodeRef<'_, Node>, name: &str) -> bool {
    node.value().as_element().is_some_and(|tag| tag.name() == name)
}

fn number<T: std::str::FromStr>(tag: &Tag, name: &str) -> Option<T> {
    tag.attr(name)?.trim().parse().ok()
}

/// What a form's field shows.
fn field(tag: &Tag) -> &str {
    match tag.attr("type").unwrap_or_default().to_ascii_lowercase().as_str() {
        "checkbox" | "radio" => tag.attr("checked").map_or("☐", |_| "☒"),
        "hidden" | "password" => "",
        _ => tag.attr("value").unwrap_or_default(),
    }
}

/// The text inside `root`, with its white space as it is.
fn source_text(root: NodeRef<'_, Node>) -> String {
    let (mut text, mut pending) = (String::new(), Vec::from_iter(root.children().rev()));
    while let Some(node) = pending.pop() {
        match node.value() {
            Node::Text(words) => text.push_str(words),
            Node::Element(tag) if tag.name() == "br" => text.push('\n'),
            Node::Element(tag) if !is_never_shown(tag.name()) && !is_hidden(tag) => {
                if is_block(tag.name()) && !text.is_empty() && !text.ends_with('\n') {
                    text.push('\n');
                }
                pending.extend(node.children().rev());
            }
            _ => {}
        }
    }
    text
}

/// Whether the element itself says that it is hidden. Style sheets are not applied.
fn is_hidden(tag: &Tag) -> bool {
    let hides = |rule: &str| {
        let rule = rule.replace(char::is_whitespace, "").to_ascii_lowercase();
        rule.starts_with("display:none") || rule.starts_with("visibility:hidden")
    };
    // A page may hide all of itself until its script has run.
    !matches!(tag.name(), "html" | "body")
        && tag.attrs().any(|(name, value)| match name {
            "hidden" => value != "until-found",
            "style" => value.split(';').any(hides),
            _ => false,
        })
}

fn is_never_shown(name: &str) -> bool {
    matches!(
        name,
        "script"
            | "style"
            | "template"
            | "iframe"
            | "noembed"
            | "noframes"
            | "datalist"
            | "rp"
            | "rt"
            | "annotation"
            | "defs"
            | "metadata"
    )
}

fn is_block(name: &str) -> bool {
    matches!(
        name,
        "address"
            | "article"
            | "aside"
            | "blockquote"
            | "center"
            | "dd"
            | "details"
            | "dialog"
            | "div"
            | "dl"
            | "dt"
            | "fieldset"
            | "figcaption"
            | "figure"
            | "footer"
            | "form"
            | "header"
            | "hgroup"
            | "hr"
            | "legend"
            | "main"
            | "nav"
            | "p"
            | "section"
            | "summary"
            | "text"
    )
}
