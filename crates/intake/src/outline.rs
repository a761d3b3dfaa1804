//! Chunks documents that have structure but no line numbers, such as Word files and web pages.
//! Their parsers produce a list of [`Element`]s, which this module turns into chunks with locators.
//!
//! A chunk is normally one paragraph. Text that means little alone is merged with its neighbor: a
//! heading with the text below it, list items with each other, and a short paragraph with the next.

use cuecard_core::{Diagnostic, Locator, Passage, SourceBlock};

use crate::grid::{Area, Grid};
use crate::job::Job;
use crate::text::{CHUNK_BYTES, HeadingPath, push_parts};

/// A chunk with fewer bytes than this would be too small to justify the tokens for its label.
const MIN_CHUNK_BYTES: usize = 200;

/// A block-level element of a document.
pub(crate) enum Element {
    /// A heading's level, starting at 1, and its text.
    Heading(usize, String),
    Paragraph(String),
    /// Text that belongs with the text before it, such as a list item or a code block.
    Continuation(String),
    Table(DocumentTable),
}

impl Element {
    /// Marks the element as quoted from an earlier e-mail, by starting each of its lines with `>`.
    #[cfg(feature = "html")]
    pub(crate) fn mark_as_quoted(&mut self) {
        // Deeper quotations get no more marks, so that nesting cannot multiply the text's size.
        const MAX_MARKS: &str = "> > > > > > > > ";
        match self {
            Self::Table(table) if table.caption.starts_with("(quoted)") => {}
            Self::Table(table) => {
                table.caption = format!("(quoted) {}", table.caption).trim_end().to_owned();
            }
            Self::Paragraph(text) | Self::Continuation(text) if text.starts_with(MAX_MARKS) => {}
            Self::Heading(_, text) | Self::Paragraph(text) | Self::Continuation(text) => {
                *self = Self::Continuation(format!("> {}", text.replace('\n', "\n> ")));
            }
        }
    }
}

/// A table in a document. It may hold data, or may only position text on the page.
#[derive(Default)]
pub(crate) struct DocumentTable {
    pub(crate) caption: String,
    /// The number of header rows, if the document specifies it.
    pub(crate) header_rows: Option<usize>,
    /// The area and content of each cell, in row order.
    pub(crate) cells: Vec<(Area, Vec<Element>)>,
}

impl DocumentTable {
    /// Appends this to `out` as a table if it holds data. Otherwise, appends its cells' contents.
    pub(crate) fn push_to(self, out: &mut Vec<Element>) {
        let filled = || self.cells.iter().filter(|(_, content)| !content.is_empty());
        let areas: Vec<Area> = filled().map(|(area, _)| *area).collect();
        let rows = || areas.chunk_by(|a, b| a.top == b.top);
        let is_article = |content: &Vec<Element>| {
            content.len() > 1
                && content.iter().any(|element| matches!(element, Element::Heading(..)))
        };
        let has_header = self.header_rows.is_some_and(|rows| rows > 0);
        let min_multi_cell_rows = if has_header { 1 } else { 2 };
        let is_table = rows().count() > 1
            && rows().filter(|row| row.len() > 1).count() >= min_multi_cell_rows
            && (has_header || !filled().any(|(_, content)| is_article(content)));
        if is_table { out.push(Element::Table(self)) } else { self.flatten_into(out) }
    }

    /// Appends the caption and the cells' contents to `out`, discarding the table structure.
    pub(crate) fn flatten_into(self, out: &mut Vec<Element>) {
        if !self.caption.is_empty() {
            out.push(Element::Paragraph(self.caption));
        }
        out.extend(self.cells.into_iter().flat_map(|(_, content)| content));
    }

    fn grid(&self) -> Grid {
        Grid::from_cells(self.cells.iter().map(|(area, content)| (*area, plain(content))))
    }
}

/// Returns the text of `elements`, one per line, for use where structure cannot be kept.
pub(crate) fn plain(elements: &[Element]) -> String {
    let line = |element: &Element| match element {
        Element::Heading(_, text) | Element::Paragraph(text) | Element::Continuation(text) => {
            text.clone()
        }
        Element::Table(layout) if layout.caption.is_empty() => layout.grid().into_lines(),
        Element::Table(layout) => format!("{}\n{}", layout.caption, layout.grid().into_lines()),
    };
    elements.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Converts a document's elements into passages and tables.
pub(crate) fn blocks(
    elements: Vec<Element>,
    job: &mut Job,
) -> Result<Vec<SourceBlock>, Diagnostic> {
    let mut outline = Outline::default();
    let mut tables = 0;
    for element in elements {
        match element {
            Element::Heading(level, title) => outline.heading(level, &title),
            Element::Paragraph(text) => outline.text(&text, false),
            Element::Continuation(text) => outline.text(&text, true),
            Element::Table(layout) => {
                outline.end_block();
                tables += 1;
                let mut table = layout.grid().into_table(layout.header_rows, job)?;
                if !layout.caption.is_empty() {
                    table.title.insert(0, vec![layout.caption]);
                }
                table.locator = Some(Locator::Table(tables));
                table.headings = outline.heading_path.titles().to_vec();
                outline.blocks.push(SourceBlock::Table(table));
            }
        }
    }
    outline.end_block();
    Ok(outline.blocks)
}

#[derive(Default)]
struct Outline {
    blocks: Vec<SourceBlock>,
    passages: Vec<Passage>,
    heading_path: HeadingPath,
    paragraphs: usize,
    /// The number of the first paragraph in the current chunk.
    first_paragraph: usize,
    /// The text of the current chunk.
    chunk: String,
    /// The number of bytes in the current chunk, not counting its headings.
    body_bytes: usize,
}

impl Outline {
    fn heading(&mut self, level: usize, title: &str) {
        // A heading that is followed directly by a subheading stays in the same chunk as it.
        if self.body_bytes > 0 || !self.heading_path.is_subheading(level) {
            self.end_chunk();
        }
        self.heading_path.enter(level, title);
        self.append("\n", &format!("{} {title}", "#".repeat(level)));
    }

    fn text(&mut self, text: &str, is_continuation: bool) {
        let fits = self.chunk.len() + text.len() + 2 <= CHUNK_BYTES;
        if self.body_bytes > 0 && !(fits && (is_continuation || self.body_bytes < MIN_CHUNK_BYTES))
        {
            self.end_chunk();
        }
        self.append(if is_continuation || self.body_bytes == 0 { "\n" } else { "\n\n" }, text);
        self.body_bytes += text.len();
    }

    fn append(&mut self, separator: &str, text: &str) {
        self.paragraphs += 1;
        if self.chunk.is_empty() {
            self.first_paragraph = self.paragraphs;
        } else {
            self.chunk.push_str(separator);
        }
        self.chunk.push_str(text);
    }

    fn end_chunk(&mut self) {
        if !self.chunk.is_empty() {
            let headings = self.heading_path.titles().to_vec();
            let whole =
                Passage { headings, ..Passage::at(Locator::Paragraph(self.first_paragraph)) };
            push_parts(&mut self.passages, whole, &self.chunk);
        }
        self.chunk.clear();
        self.body_bytes = 0;
    }

    fn end_block(&mut self) {
        self.end_chunk();
        self.blocks.push(SourceBlock::Passages(std::mem::take(&mut self.passages)));
    }
}
