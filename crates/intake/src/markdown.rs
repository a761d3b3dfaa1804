//! Splits Markdown at its headings, and its long tables into rows. A full parser finds them, so a
//! `#` or a table in a code block is not mistaken for one.

use std::ops::Range;

use cuecard_core::{Locator, SourceBlock, Table, find_column};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::JsonSplit;
use crate::table::{Body, RowLayout, unique_names};
use crate::text::{CHUNK_BYTES, Chunker, HeadingPath, name_only_passage};

/// A part of the text that affects how it is split. Its range covers whole lines.
enum Landmark {
    Heading {
        level: usize,
        span: Range<usize>,
        title: String,
    },
    /// A table, with the range of the text of each of its rows. The first is the header.
    Table {
        span: Range<usize>,
        rows: Vec<Range<usize>>,
    },
}

/// Splits `text`, which is under `heading_path`, and updates that path with its headings.
///
/// A table stays in the text if it fits in one chunk and `grain` does not ask for its columns.
pub(crate) fn blocks(
    text: &str,
    grain: JsonSplit<'_>,
    heading_path: &mut HeadingPath,
) -> Vec<SourceBlock> {
    let mut blocks = Vec::new();
    let mut chunker = Chunker::default();
    // The text from `start` is not in a chunk yet. `body` is where its last heading ends.
    let mut start = 0;
    let mut body = 0;
    let mut short_tables = Vec::new();
    let mut tables = 0;
    for landmark in landmarks(text) {
        match landmark {
            Landmark::Heading { level, span, title } => {
                // A heading that is followed directly by a subheading stays in the same chunk as it.
                let is_bare = text[body..span.start.max(body)].trim().is_empty();
                if !is_bare || !heading_path.is_subheading(level) {
                    chunker.push(
                        &text[start..span.start],
                        heading_path.titles(),
                        &std::mem::take(&mut short_tables),
                    );
                    start = span.start;
                }
                heading_path.enter(level, &title);
                body = span.end;
            }
            Landmark::Table { span, rows } => {
                tables += 1;
                let header = cells(&text[rows[0].clone()]);
                let is_needed = matches!(grain, JsonSplit::Records(keys) if keys.iter().any(|key| find_column(&header, key).is_some()));
                // The parser stops reading the rows of a table once it has filled in very many cells.
                let has_all_rows = rows.len() + 1 == text[span.clone()].lines().count();
                if rows.len() < 2 || !has_all_rows || (span.len() <= CHUNK_BYTES && !is_needed) {
                    short_tables.extend(
                        (span.len() <= CHUNK_BYTES).then(|| span.start - start..span.end - start),
                    );
                    continue;
                }
                chunker.push(
                    &text[start..span.start],
                    heading_path.titles(),
                    &std::mem::take(&mut short_tables),
                );
                blocks.push(SourceBlock::Passages(chunker.take_passages()));
                let header_line = chunker.skip(&text[span.clone()]);
                let mut table =
                    table(&header, rows[1..].iter().map(|row| &text[row.clone()]), header_line);
                table.locator = Some(Locator::Table(tables));
                table.headings = heading_path.titles().to_vec();
                blocks.push(SourceBlock::Table(table));
                start = span.end;
                body = span.end;
            }
        }
    }
    chunker.push(&text[start..], heading_path.titles(), &short_tables);
    let mut passages = chunker.take_passages();
    if blocks.is_empty() {
        name_only_passage(&mut passages);
    }
    blocks.push(SourceBlock::Passages(passages));
    blocks
}

fn landmarks(text: &str) -> Vec<Landmark> {
    let whole_lines = |span: Range<usize>| {
        let start = text[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
        let last = span.start + text[span].trim_end().len();
        start..text[last..].find('\n').map_or(text.len(), |newline| last + newline + 1)
    };
    let mut landmarks = Vec::new();
    let mut is_in_heading = false;
    let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS | Options::ENABLE_TABLES;
    for (event, span) in Parser::new_ext(text, options).into_offset_iter() {
        match (event, landmarks.last_mut()) {
            (Event::Start(Tag::Heading { level, .. }), _) => {
                is_in_heading = true;
                landmarks.push(Landmark::Heading {
                    level: level as usize,
                    span: whole_lines(span),
                    title: String::new(),
                });
            }
            (Event::End(TagEnd::Heading(_)), _) => is_in_heading = false,
            (event, Some(Landmark::Heading { title, .. })) if is_in_heading => match event {
                Event::Text(words) | Event::Code(words) => title.push_str(&words),
                Event::SoftBreak | Event::HardBreak => title.push(' '),
                _ => {}
            },
            (Event::Start(Tag::Table(_)), _) => {
                landmarks.push(Landmark::Table { span: whole_lines(span), rows: Vec::new() });
            }
            (Event::Start(Tag::TableHead | Tag::TableRow), Some(Landmark::Table { rows, .. })) => {
                rows.push(span);
            }
            _ => {}
        }
    }
    landmarks
}

/// Splits a row at its unescaped pipes. The parser would drop the cells beyond the header's last.
fn cells(row: &str) -> Vec<String> {
    let row = row.trim();
    let mut cells: Vec<String> = Vec::new();
    for part in row.strip_prefix('|').unwrap_or(row).split('|') {
        match cells.last_mut() {
            Some(open) if open.ends_with('\\') => {
                open.pop();
                open.extend(["|", part]);
            }
            _ => cells.push(part.to_owned()),
        }
    }
    cells.pop_if(|last| last.is_empty());
    cells.iter().map(|cell| without_emphasis(cell.trim()).to_owned()).collect()
}

/// Removes the markup from a cell that is all bold, italic or code, so that `**12**` is a number.
fn without_emphasis(cell: &str) -> &str {
    let inner = |marker: &&str| {
        let inner = cell.strip_prefix(marker)?.strip_suffix(marker)?;
        let is_emphasis = inner.contains(char::is_alphanumeric)
            && !inner.contains(marker)
            && inner.trim() == inner;
        is_emphasis.then_some(inner)
    };
    ["**", "*", "`"].iter().find_map(inner).unwrap_or(cell)
}

/// Builds a table whose header is on `header_line`. The line after that has only dashes.
fn table<'a>(header: &[String], rows: impl Iterator<Item = &'a str>, header_line: usize) -> Table {
    let mut body = Body::new(header, header.len());
    let mut width = header.len();
    for (row, line) in rows.zip(header_line + 2..) {
        let mut cells = cells(row);
        // Markdown fills a short row with blank cells.
        cells.resize(cells.len().max(header.len()), String::new());
        width = width.max(cells.len());
        body.push(&cells, RowLayout { line, cells: cells.len(), follows_gap: false });
    }
    let mut table = body.finish(usize::MAX);
    table.columns = unique_names(header, width).0;
    table
}
