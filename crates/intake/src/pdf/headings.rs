//! Finds the headings of a document, from its outline or else from its font sizes.

use super::running::MARGIN;
use std::collections::BTreeMap;

use super::bookmarks::Bookmark;
use super::layout::{Item, Layout};
use super::lines::Line;
use super::words::push_reordered;
use crate::inline::finish_markup;

/// A heading's font is at least this much larger than the body's.
const MIN_SIZE_RATIO: f32 = 1.14;

/// The most lines in a heading, and the most characters in each.
const MAX_LINES: usize = 3;
const MAX_LINE_CHARS: usize = 100;

/// A heading, and where it is on its page.
pub(super) struct Heading {
    /// The index of the item in the page's body, and of the line in that item.
    pub(super) start: (usize, usize),
    /// The number of lines that the page shows it on, which may be none for a bookmark.
    pub(super) lines: usize,
    /// The nesting level. A smaller number is further out.
    pub(super) level: usize,
    pub(super) title: String,
}

/// Returns the headings of each page, from top to bottom.
pub(super) fn find(pages: &[&mut Layout], bookmarks: Vec<Bookmark>) -> Vec<Vec<Heading>> {
    // Some programs write a single bookmark with the name of the file, or one for each page.
    if bookmarks.len() < 2
        || bookmarks.iter().all(|bookmark| bookmark.title.to_lowercase().starts_with("page "))
    {
        let body_size = body_size(pages);
        return pages.iter().map(|page| by_font_size(page, body_size)).collect();
    }
    let mut headings: Vec<Vec<Heading>> = pages.iter().map(|_| Vec::new()).collect();
    for bookmark in bookmarks {
        let on_page = &mut headings[bookmark.page];
        let after = on_page.last().map_or((0, 0), |last| (last.start.0, last.start.1 + last.lines));
        let (start, lines) = locate(&bookmark, pages[bookmark.page], after);
        on_page.push(Heading { start, lines, level: bookmark.level, title: bookmark.title });
    }
    headings
}

/// Returns the position of the line at or `after` which `bookmark` points, and whether that line
/// has its title, as a number of lines.
fn locate(bookmark: &Bookmark, page: &Layout, after: (usize, usize)) -> ((usize, usize), usize) {
    let key = |text: &str| -> String {
        text.chars().filter(|c| c.is_alphabetic()).flat_map(char::to_lowercase).collect()
    };
    let title = key(&bookmark.title);
    let lines = page.body.iter().enumerate().flat_map(|(item, content)| {
        content.text_lines().iter().enumerate().map(move |(index, line)| ((item, index), line))
    });
    let is_below = |line: &Line| bookmark.y.is_none_or(|y| line.y > y - 2.0 * line.size);
    let mut candidates = lines.filter(|(position, line)| *position >= after && is_below(line));
    let is_title = |line: &Line| {
        let length: usize = line.fragments.iter().map(|fragment| fragment.text.len()).sum();
        if length > bookmark.title.len() + 24 {
            return false;
        }
        let text = key(&line.text());
        !text.is_empty()
            && (text.ends_with(&title)
                || (title.starts_with(&text) && 2 * text.len() > title.len()))
    };
    match candidates.clone().find(|(_, line)| is_title(line)) {
        Some((position, _)) => (position, 1),
        None => {
            let first_below = candidates.find(|(_, line)| bookmark.y.is_none_or(|y| line.y > y));
            let end = if bookmark.y.is_some() && page.text_lines().next().is_some() {
                (page.body.len(), 0)
            } else {
                after
            };
            (first_below.filter(|_| bookmark.y.is_some()).map_or(end, |(position, _)| position), 0)
        }
    }
}

/// Returns a font size in half points, so that nearly equal sizes compare as equal.
fn half_points(size: f32) -> usize {
    (2.0 * size).round() as usize
}

/// Returns the size of most of the prose. Tables often have smaller type, so they count only if
/// there is little else.
fn body_size(pages: &[&mut Layout]) -> f32 {
    const MIN_PROSE_BYTES: usize = 400;
    let count = |with_tables: bool| {
        let mut bytes = BTreeMap::<usize, usize>::new();
        for item in pages.iter().flat_map(|page| &page.body) {
            let lines = match item {
                Item::Table(table) if with_tables => &table.lines,
                _ => item.text_lines(),
            };
            for fragment in lines.iter().flat_map(|line| &line.fragments) {
                *bytes.entry(half_points(fragment.size)).or_default() += fragment.text.len();
            }
        }
        bytes.into_iter().max_by_key(|(_, bytes)| *bytes)
    };
    let most = count(false).filter(|(_, bytes)| *bytes >= MIN_PROSE_BYTES).or_else(|| count(true));
    most.map_or(0.0, |(size, _)| size as f32 / 2.0)
}

fn by_font_size(page: &Layout, body_size: f32) -> Vec<Heading> {
    let is_same_block =
        |a: &Line, b: &Line| half_points(a.size) == half_points(b.size) && a.distance(b) < 1.6;
    let is_heading_line = |line: &Line| {
        line.size >= MIN_SIZE_RATIO * body_size
            && line.len() <= if page.depth(line.y) < MARGIN / 2.0 { 1 } else { 2 }
            && page.depth(line.y) < 1.0 - MARGIN / 2.0
            && line.fragments.iter().all(|fragment| fragment.size > body_size)
            && line.text().chars().count() <= MAX_LINE_CHARS
    };
    let mut headings = Vec::new();
    for (item, content) in page.body.iter().enumerate() {
        let mut index = 0;
        for block in content.text_lines().chunk_by(is_same_block) {
            if block.len() <= MAX_LINES && block.iter().all(is_heading_line) {
                let mut title = String::new();
                push_reordered(
                    &mut title,
                    &block.iter().map(Line::text).collect::<Vec<_>>().join(" "),
                );
                let is_sentence = (title.ends_with(['.', '。', ','])
                    || title.starts_with(char::is_lowercase))
                    && title.len() > 40;
                if title.chars().filter(|c| c.is_alphabetic()).count() > 1 && !is_sentence {
                    let level = usize::MAX - half_points(block[0].size);
                    headings.push(Heading {
                        start: (item, index),
                        lines: block.len(),
                        level,
                        title: finish_markup(title),
                    });
                }
            }
            index += block.len();
        }
    }
    headings
}
