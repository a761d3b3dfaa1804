//! Documents with a structure but no lines, such as Word files and web pages. Their readers give a
//! list of [`Element`]s, and this turns it into located chunks.
//!
//! A chunk is a paragraph. What means little alone joins a neighbour: a heading the text below it,
//! a list its items, a short paragraph the next.

use cuecard_core::{Block, Diagnostic, Locator, Passage};

use crate::grid::{Area, Grid};
use crate::job::Job;
use crate::text::{CHUNK_BYTES, Trail, push_parts};

/// A chunk of fewer bytes than this would be outweighed by its own label.
const SHORT: usize = 200;

pub(crate) enum Element {
    /// With its level, from 1.
    Heading(usize, String),
    Paragraph(String),
    /// What belongs with the text before it: an item of a list, a block of code.
    Sequel(String),
    Table(Layout),
}

/// Cells in rows and columns: a table of data, or only a way to place text on the page.
#[derive(Default)]
pub(crate) struct Layout {
    pub(crate) caption: String,
    /// How many rows are its header, where the document says.
    pub(crate) header_rows: Option<usize>,
    /// Row by row.
    pub(crate) cells: Vec<(Area, Vec<Element>)>,
}

impl Layout {
    /// Adds it as a table if it is one, and else its cells' contents one after another.
    pub(crate) fn push_to(self, out: &mut Vec<Element>) {
        let filled = || self.cells.iter().filter(|(_, content)| !content.is_empty());
        let areas: Vec<Area> = filled().map(|(area, _)| *area).collect();
        let rows = || areas.chunk_by(|a, b| a.top == b.top);
        let is_article = |content: &Vec<Element>| {
            content.len() > 1 && content.iter().any(|one| matches!(one, Element::Heading(..)))
        };
        let is_marked = self.header_rows.is_some_and(|rows| rows > 0);
        let is_table = rows().count() > 1
            && rows().filter(|row| row.len() > 1).count() >= if is_marked { 1 } else { 2 }
            && (is_marked || !filled().any(|(_, content)| is_article(content)));
        if is_table { out.push(Element::Table(self)) } else { self.dissolve(out) }
    }

    pub(crate) fn dissolve(self, out: &mut Vec<Element>) {
        out.extend((!self.caption.is_empty()).then_some(Element::Paragraph(self.caption)));
        out.extend(self.cells.into_iter().flat_map(|(_, content)| content));
    }

    fn grid(&self) -> Grid {
        Grid::of_cells(self.cells.iter().map(|(area, content)| (*area, plain(content))))
    }
}

/// The text of `elements`, a line each, for a place that has no structure of its own.
pub(crate) fn plain(elements: &[Element]) -> String {
    let line = |element: &Element| match element {
        Element::Heading(_, text) | Element::Paragraph(text) | Element::Sequel(text) => {
            text.clone()
        }
        Element::Table(layout) if layout.caption.is_empty() => layout.grid().into_lines(),
        Element::Table(layout) => format!("{}\n{}", layout.caption, layout.grid().into_lines()),
    };
    elements.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub(crate) fn blocks(elements: Vec<Element>, job: &mut Job) -> Result<Vec<Block>, Diagnostic> {
    let mut outline = Outline::default();
    let mut tables = 0;
    for element in elements {
        match element {
            Element::Heading(level, title) => outline.heading(level, &title),
            Element::Paragraph(text) => outline.text(&text, false),
            Element::Sequel(text) => outline.text(&text, true),
            Element::Table(layout) => {
                outline.end_block();
                tables += 1;
                let mut table = layout.grid().into_table(layout.header_rows, job)?;
                if !layout.caption.is_empty() {
                    table.title.insert(0, vec![layout.caption]);
                }
                table.place = Some(Locator::Table(tables));
                table.headings = outline.trail.titles().to_vec();
                outline.blocks.push(Block::Table(table));
            }
        }
    }
    outline.end_block();
    Ok(outline.blocks)
}

#[derive(Default)]
struct Outline {
    blocks: Vec<Block>,
    passages: Vec<Passage>,
    trail: Trail,
    paragraphs: usize,
    /// The chunk in the making: its first paragraph's number, its text, and how much of that lies
    /// below its headings.
    first: usize,
    open: String,
    body: usize,
}

impl Outline {
    fn heading(&mut self, level: usize, title: &str) {
        // A heading with nothing under it but a deeper one stays with that one.
        if self.body > 0 || !self.trail.deepens(level) {
            self.end_chunk();
        }
        self.trail.enter(level, title);
        self.append("\n", &format!("{} {title}", "#".repeat(level)));
    }

    fn text(&mut self, text: &str, is_sequel: bool) {
        let fits = self.open.len() + text.len() + 2 <= CHUNK_BYTES;
        if self.body > 0 && !(fits && (is_sequel || self.body < SHORT)) {
            self.end_chunk();
        }
        self.append(if is_sequel || self.body == 0 { "\n" } else { "\n\n" }, text);
        self.body += text.len();
    }

    fn append(&mut self, separator: &str, text: &str) {
        self.paragraphs += 1;
        match self.open.is_empty() {
            true => self.first = self.paragraphs,
            false => self.open.push_str(separator),
        }
        self.open.push_str(text);
    }

    fn end_chunk(&mut self) {
        if !self.open.is_empty() {
            let headings = self.trail.titles().to_vec();
            let whole = Passage { headings, ..Passage::at(Locator::Paragraph(self.first)) };
            push_parts(&mut self.passages, whole, &self.open);
        }
        self.open.clear();
        self.body = 0;
    }

    fn end_block(&mut self) {
        self.end_chunk();
        self.blocks.push(Block::Passages(std::mem::take(&mut self.passages)));
    }
}
