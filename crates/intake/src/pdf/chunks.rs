//! Converts the laid-out pages of a document into passages and tables with locators.

use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Image, Locator, Passage, RowKind, SourceBlock, Table};

use super::headings::Heading;
use super::layout::{Item, Layout};
use super::lines::Line;
use super::tables::{PageTable, Row, is_caption};
use super::text::TextLayout;
use super::words::resolve_hyphens;
use crate::grid::{Area, Grid};
use crate::job::Job;
use crate::text::{CHUNK_BYTES, HeadingPath, push_parts};

/// A part of the document whose hyphens are not resolved yet.
enum Draft {
    Text(Section),
    Table(TableDraft),
    Image(Image),
}

/// Consecutive text of one page, under one heading.
struct Section {
    page: usize,
    headings: Vec<Arc<str>>,
    text: String,
}

struct TableDraft {
    headings: Vec<Arc<str>>,
    caption: Option<String>,
    header: Vec<Vec<String>>,
    rows: Vec<Row>,
    /// For each page that the table is on, the index of its first row there and its locator.
    parts: Vec<(usize, Locator)>,
    is_incomplete: bool,
}

/// Collects the content of a document, one page at a time.
#[derive(Default)]
pub(super) struct Document {
    drafts: Vec<Draft>,
    heading_path: HeadingPath,
    page: usize,
    tables_on_page: usize,
    /// The position in `drafts` of the last table in a page's body.
    open_table: usize,
    /// Whether the last section has only headings or a running header so far.
    is_section_bare: bool,
    /// Whether the next text starts a new section.
    is_section_ended: bool,
    /// The caption at the end of the last text, if it has one.
    caption: Option<String>,
}

impl Document {
    /// Adds the next page, and its `image` if the page is sent as one.
    pub(super) fn push_page(
        &mut self,
        layout: Layout,
        headings: Vec<Heading>,
        image: Option<Image>,
    ) {
        self.page += 1;
        self.tables_on_page = 0;
        self.is_section_ended = true;
        self.caption = None;
        let first_draft = self.drafts.len();
        let [header, footer] = layout.margins;
        self.push_margin(header);
        let mut headings = headings.into_iter().peekable();
        for (position, item) in layout.body.into_iter().enumerate() {
            let Item::Text(lines, text_layout) = item else {
                while let Some(heading) = headings.next_if(|heading| heading.start.0 <= position) {
                    self.enter(&heading);
                }
                self.push_item(item, true);
                continue;
            };
            let mut lines = lines.into_iter();
            let mut done = 0;
            while let Some(heading) = headings.next_if(|heading| heading.start.0 <= position) {
                let start = heading.start.1.max(done);
                self.push_lines(text_layout, lines.by_ref().take(start - done).collect(), true);
                self.enter(&heading);
                self.push_lines(text_layout, lines.by_ref().take(heading.lines).collect(), false);
                done = start + heading.lines;
            }
            self.push_lines(text_layout, lines.collect(), true);
        }
        self.push_margin(footer);
        for item in layout.rotated {
            self.push_item(item, false);
        }
        for heading in headings {
            self.heading_path.enter(heading.level, &heading.title);
        }
        self.join_short_page(first_draft);
        self.drafts.extend(image.map(Draft::Image));
    }

    fn enter(&mut self, heading: &Heading) {
        self.heading_path.enter(heading.level, &heading.title);
        self.is_section_ended |= !self.is_section_bare;
        if !self.is_section_ended
            && let Some(Draft::Text(section)) = self.drafts.last_mut()
        {
            section.headings = self.heading_path.titles().to_vec();
        }
    }

    /// Adds a running header or footer. Its parts are far apart, but they are not columns.
    fn push_margin(&mut self, mut lines: Vec<Line>) {
        for line in &mut lines {
            line.join_where(|_, _| true);
        }
        self.push_lines(TextLayout::of(&lines), lines, false);
    }

    fn push_lines(&mut self, layout: TextLayout, lines: Vec<Line>, is_body: bool) {
        if lines.is_empty() {
            return;
        }
        let last_lines = &lines[lines.len().saturating_sub(3)..];
        let caption_start = last_lines.iter().rposition(|line| is_caption(&line.fragments[0].text));
        self.caption = caption_start
            .map(|start| layout.write(last_lines[start..].to_vec()).replace(['\n', '\t'], " "));
        let text = layout.write(lines);
        match self.drafts.last_mut() {
            Some(Draft::Text(section)) if !self.is_section_ended => {
                section.text.extend(["\n\n", &text]);
            }
            _ => {
                let headings = self.heading_path.titles().to_vec();
                self.drafts.push(Draft::Text(Section { page: self.page, headings, text }));
                self.is_section_bare = true;
            }
        }
        self.is_section_ended = false;
        self.is_section_bare &= !is_body;
    }

    fn push_item(&mut self, item: Item, is_in_body: bool) {
        if let Item::Text(lines, layout) = item {
            return self.push_lines(layout, lines, true);
        }
        self.tables_on_page += 1;
        self.is_section_ended = true;
        let locator = Locator::Page(self.page).join(Locator::Table(self.tables_on_page));
        let caption = self.caption.take();
        match (item, self.drafts.get_mut(self.open_table)) {
            (Item::MoreRows(mut rows, _), Some(Draft::Table(table))) => {
                if let Some(last) = table.rows.last_mut()
                    && rows.first().is_some_and(|first| first.is_remainder_of(last))
                {
                    last.append(&rows.remove(0));
                }
                table.parts.push((table.rows.len(), locator));
                table.rows.extend(rows);
            }
            (Item::Table(PageTable { header, rows, is_incomplete, .. }), _) => {
                if is_in_body {
                    self.open_table = self.drafts.len();
                }
                let headings = self.heading_path.titles().to_vec();
                let parts = vec![(0, locator)];
                self.drafts.push(Draft::Table(TableDraft {
                    headings,
                    caption,
                    header,
                    rows,
                    parts,
                    is_incomplete,
                }));
            }
            _ => {}
        }
    }

    /// Joins the sections of the current page, which start at `first_draft`, if it has no table and
    /// fits in one chunk.
    fn join_short_page(&mut self, first_draft: usize) {
        let length = |draft: &Draft| {
            if let Draft::Text(section) = draft { section.text.len() + 2 } else { 0 }
        };
        if self.tables_on_page > 0
            || self.drafts[first_draft..].iter().map(length).sum::<usize>() > CHUNK_BYTES
        {
            return;
        }
        let rest = self.drafts.split_off((first_draft + 1).min(self.drafts.len()));
        for draft in rest {
            if let (Some(Draft::Text(first)), Draft::Text(section)) =
                (self.drafts.last_mut(), draft)
            {
                first.text.extend(["\n\n", &section.text]);
            }
        }
    }

    pub(super) fn into_blocks(mut self, job: &mut Job) -> Result<Vec<SourceBlock>, Diagnostic> {
        resolve_hyphens(self.drafts.iter_mut().flat_map(Draft::texts).collect());
        // The parts of a page are scanned as one text, so its sections must stay on separate lines.
        let sections = self.drafts.iter_mut().filter_map(|draft| {
            if let Draft::Text(section) = draft { Some(section) } else { None }
        });
        let mut next_page = 0;
        for section in sections.rev() {
            if std::mem::replace(&mut next_page, section.page) == section.page {
                section.text.push('\n');
            }
        }
        let mut blocks = Vec::new();
        for draft in self.drafts {
            match draft {
                Draft::Text(Section { page, headings, text }) => {
                    if !matches!(blocks.last(), Some(SourceBlock::Passages(_))) {
                        blocks.push(SourceBlock::Passages(Vec::new()));
                    }
                    if let Some(SourceBlock::Passages(passages)) = blocks.last_mut() {
                        let whole = Passage { headings, ..Passage::at(Locator::Page(page)) };
                        push_parts(passages, whole, &text);
                    }
                }
                Draft::Table(table) => blocks.push(SourceBlock::Table(table.finish(job)?)),
                Draft::Image(image) => blocks.push(SourceBlock::Image(image)),
            }
        }
        number_parts(&mut blocks);
        Ok(blocks)
    }
}

impl Draft {
    fn texts(&mut self) -> Vec<&mut String> {
        match self {
            Self::Text(section) => vec![&mut section.text],
            Self::Table(TableDraft { caption, header, rows, .. }) => {
                let cells =
                    rows.iter_mut().flat_map(|row| &mut row.cells).map(|cell| &mut cell.text);
                caption.iter_mut().chain(header.iter_mut().flatten()).chain(cells).collect()
            }
            Self::Image(_) => Vec::new(),
        }
    }
}

impl TableDraft {
    fn finish(mut self, job: &mut Job) -> Result<Table, Diagnostic> {
        let mut grid = Grid::default();
        for (names, row) in self.header.iter().zip(0..) {
            for (name, column) in names.iter().zip(0..) {
                grid.set(row, column, name);
            }
        }
        for (row, top) in self.rows.iter().zip(self.header.len() as u32..) {
            for cell in &row.cells {
                let columns = cell.span.last - cell.span.first + 1;
                grid.set(top, cell.span.first as u32, &cell.text);
                grid.merge(Area::spanning(
                    top,
                    cell.span.first as u32,
                    cell.rows as u32,
                    columns as u32,
                ));
            }
        }
        let mut table = grid.into_table_with_header(self.header.len(), job)?;
        let uncertain: Vec<usize> = (0..table.len())
            .filter(|&index| self.rows[index].is_uncertain && !self.rows[index].is_summary)
            .collect();
        for index in (0..table.len()).filter(|&index| self.rows[index].is_summary) {
            table.set_kind(index, RowKind::Footer);
        }
        for &index in &uncertain {
            table.set_kind(index, RowKind::Unaligned);
        }
        table.locator = Some(self.parts.remove(0).1);
        table.continuations = self.parts;
        table.headings = self.headings;
        table.title = Vec::from_iter(self.caption.map(|caption| vec![caption]));
        table.is_incomplete = self.is_incomplete;
        job.within.clone_from(&table.locator);
        if let Some(&index) = uncertain.first() {
            let locator = table.row(index).locator();
            job.warn(
                Code::RaggedRows,
                format!("the cells of {locator} do not line up with the columns"),
            );
        }
        job.within = None;
        Ok(table)
    }
}

/// Numbers the passages of each page that has several, across the tables between them.
fn number_parts(blocks: &mut [SourceBlock]) {
    let passages = blocks.iter_mut().flat_map(|block| match block {
        SourceBlock::Passages(passages) => &mut passages[..],
        _ => &mut [],
    });
    let mut passages: Vec<&mut Passage> = passages.collect();
    let page = |passage: &Passage| match &passage.locator {
        Locator::Within(levels) => levels[0].clone(),
        whole => whole.clone(),
    };
    for parts in passages.chunk_by_mut(|a, b| page(a) == page(b)).filter(|parts| parts.len() > 1) {
        for (passage, number) in parts.iter_mut().zip(1..) {
            passage.locator = page(passage).join(Locator::Part(number));
        }
    }
}
