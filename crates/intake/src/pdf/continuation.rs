//! Joins the parts of a table that continues on the next page, with or without its header.

use std::cell::LazyCell;
use std::ops::Range;

use cuecard_core::TotalLabel;
use foldhash::HashSet;

use super::fragments::Fragment;
use super::layout::{Item, Layout};
use super::lines::Line;
use super::running::{MARGIN, without_page_number};
use super::tables::{PageTable, Row, has_amount, is_caption};

/// A table may have run out of room if it ends further down its page than this.
const MIN_BOTTOM_DEPTH: f32 = 0.55;

/// The most lines of text above or below a page break that a table continues past.
const MAX_LINES_BETWEEN: usize = 6;

/// Replaces each part of a table that continues the page before with [`Item::MoreRows`].
pub(super) fn join_tables(pages: &mut [&mut Layout]) {
    // The page and the position of the most recent table's first part.
    let mut origin = (0, 0);
    for number in 0..pages.len() {
        flag_rows_after_tables(pages[number]);
        let Some(last) = pages[number].body.iter().rposition(|item| item.bottom().is_some()) else {
            continue;
        };
        if matches!(pages[number].body[last], Item::Table(_)) {
            origin = (number, last);
        }
        let (earlier, [next, ..]) = pages.split_at_mut(number + 1) else { break };
        let Item::Table(table) = &earlier[origin.0].body[origin.1] else { continue };
        let Some(page_break) = PageBreak::after(table, earlier[number], last) else { continue };
        if let Some(more) = page_break.more_rows(next) {
            more.replace_in(next);
        } else if page_break.is_followed_by_rows(next)
            && let Item::Table(table) = &mut earlier[origin.0].body[origin.1]
        {
            table.is_incomplete = true;
        }
    }
}

/// Marks each table of `page` that is directly followed by text that looks like more of its rows.
fn flag_rows_after_tables(page: &mut Layout) {
    for index in 1..page.body.len() {
        if let [Item::Table(table), Item::Text(lines, _)] = &mut page.body[index - 1..=index] {
            let last = &table.lines[table.lines.len() - 1];
            let is_near = |line: &&Line| last.distance(line) < 8.0;
            let is_summary = |line: &Line| TotalLabel::of(&line.fragments[0].text).is_some();
            let ends_in_total = is_summary(last);
            let mut following = lines.iter().take(4).take_while(is_near);
            table.is_incomplete |= !ends_in_total
                && following.any(|line| table.resembles_row(line) && !is_summary(line));
        }
    }
}

/// The rows at the top of a page that continue a table.
enum MoreRows {
    /// The table at this position of the body repeats the header, and already has the rows.
    UnderHeader(usize),
    /// The lines in `range` of the item at `position` form `rows`.
    Lines { position: usize, range: Range<usize>, rows: Vec<Row> },
}

impl MoreRows {
    /// Replaces the content of `page` that the rows were read from.
    fn replace_in(self, page: &mut Layout) {
        let (Self::UnderHeader(position) | Self::Lines { position, .. }) = self;
        let item = page.body.remove(position);
        let bottom = item.bottom().unwrap_or_default();
        let replacement = match (self, item) {
            (Self::Lines { range, rows, .. }, Item::Text(mut lines, layout)) => {
                let bottom = lines[range.end - 1].y;
                let below = lines.split_off(range.end);
                lines.truncate(range.start);
                let text =
                    |lines: Vec<Line>| (!lines.is_empty()).then_some(Item::Text(lines, layout));
                [text(lines), Some(Item::MoreRows(rows, bottom)), text(below)]
                    .into_iter()
                    .flatten()
                    .collect()
            }
            (Self::Lines { rows, .. }, _) | (_, Item::Table(PageTable { rows, .. })) => {
                vec![Item::MoreRows(rows, bottom)]
            }
            (_, other) => vec![other],
        };
        page.body.splice(position..position, replacement);
    }
}

/// The end of a page whose last table may continue.
struct PageBreak<'a> {
    table: &'a PageTable,
    page: &'a Layout,
    /// Whether the table ends near the bottom of the page.
    is_at_bottom: bool,
}

impl<'a> PageBreak<'a> {
    /// Describes the end of `page`, where the item at `position` has the last rows of `table`.
    /// Returns `None` if much text follows those.
    fn after(table: &'a PageTable, page: &'a Layout, position: usize) -> Option<Self> {
        let row_size = table.lines[table.lines.len() - 1].size;
        let is_small_print =
            |line: &&Line| line.size < row_size - 0.4 || page.depth(line.y) > 1.0 - MARGIN;
        let below = page.body[position..].iter().flat_map(Item::text_lines);
        let is_at_bottom = page.depth(page.body[position].bottom()?) > MIN_BOTTOM_DEPTH;
        (below.filter(|line| !is_small_print(line)).count() <= MAX_LINES_BETWEEN).then_some(Self {
            table,
            page,
            is_at_bottom,
        })
    }

    /// Returns the rows at the top of `next` that continue the table, if there are any.
    fn more_rows(&self, next: &Layout) -> Option<MoreRows> {
        let known_texts = LazyCell::new(|| {
            let lines = self
                .page
                .text_lines()
                .chain(self.page.margins.iter().flatten())
                .chain(self.table.header_lines());
            lines.flat_map(|line| &line.fragments).map(comparable_text).collect::<HashSet<_>>()
        });
        // The number of lines so far that are not on the page before. One may be another table's title.
        let mut new_lines = 0;
        for (position, item) in next.body.iter().enumerate() {
            if let Item::Table(part) = item {
                return self.rows_of_table(part, position, new_lines, next);
            }
            let lines = item.text_lines();
            for (start, line) in lines.iter().enumerate() {
                let is_row = self.table.resembles_row(line);
                if !is_row && adds_nothing(line, next, &known_texts) {
                    continue;
                }
                if is_row || (self.is_at_bottom && new_lines == 0) {
                    let (count, rows) = self.table.read_continuation(&lines[start..], &next.rules);
                    if count > 0 {
                        return Some(MoreRows::Lines {
                            position,
                            range: start..start + count,
                            rows,
                        });
                    }
                }
                new_lines += 1;
                let is_title = is_caption(&line.fragments[0].text)
                    || line.size > 1.15 * self.table.lines[0].size;
                if new_lines > MAX_LINES_BETWEEN || is_title {
                    return None;
                }
            }
        }
        None
    }

    /// Returns the rows of `part`, which follows `new_lines` on the page `next`, if they continue
    /// the table. Its first row may have been mistaken for a header.
    fn rows_of_table(
        &self,
        part: &PageTable,
        position: usize,
        new_lines: usize,
        next: &Layout,
    ) -> Option<MoreRows> {
        let follows_directly = self.is_at_bottom && new_lines == 0;
        if !part.header.is_empty() && part.header == self.table.header {
            return follows_directly.then_some(MoreRows::UnderHeader(position));
        }
        if !(follows_directly || part.header.is_empty())
            || part.column_count() > self.table.column_count()
        {
            return None;
        }
        let (count, rows) = self.table.read_continuation(&part.lines, &next.rules);
        (count == part.lines.len()).then_some(MoreRows::Lines { position, range: 0..count, rows })
    }

    /// Returns whether `next` seems to start with more rows, or is a scan that may.
    fn is_followed_by_rows(&self, next: &Layout) -> bool {
        let text = next.body.iter().take_while(|item| matches!(item, Item::Text(..)));
        let mut lines = text.flat_map(Item::text_lines).take(MAX_LINES_BETWEEN);
        let is_headless = |item: &Item| matches!(item, Item::Table(part) if part.header.is_empty());
        let has_rows = lines.any(|line| self.table.resembles_row(line))
            || next.body.first().is_some_and(is_headless);
        self.is_at_bottom && (has_rows || next.is_unreadable)
    }
}

/// Returns the words of `fragment` without any page number. A number alone is kept, since it may be
/// a title, as in `2026`.
fn comparable_text(fragment: &Fragment) -> String {
    let (text, _) = without_page_number([fragment].into_iter());
    if fragment.text.contains(char::is_alphabetic) { text } else { fragment.text.clone() }
}

/// Returns whether `line` of `page` is a page number, says that a table continues, or only repeats
/// `known_texts`.
fn adds_nothing(line: &Line, page: &Layout, known_texts: &HashSet<String>) -> bool {
    const CONTINUED: [&str; 9] = [
        "continued",
        "cont'd",
        "cont’d",
        "fortsetzung",
        "(suite)",
        "续表",
        "续上",
        "（续）",
        "続き",
    ];
    let text = line.text().to_lowercase();
    let is_in_margin = page.depth(line.y) < MARGIN / 2.0;
    let is_known = |fragment: &Fragment| {
        let text = comparable_text(fragment);
        text.is_empty() || known_texts.contains(&text) || (is_in_margin && text.len() < 4)
    };
    line.fragments.iter().all(is_known)
        || (!has_amount(line) && CONTINUED.iter().any(|word| text.contains(word)))
}
