//! Joins the parts of a table that continues on the next page, with or without its header.

use cuecard_core::TotalLabel;

use super::layout::{Item, Layout};
use super::lines::Line;
use super::running::{MARGIN, without_page_number};
use super::tables::{PageTable, is_caption};

/// A table has run out of room if it ends further down its page than this.
const MIN_BOTTOM_DEPTH: f32 = 0.66;

/// The most lines of text above or below a page break that rows without a header continue past.
const MAX_LINES_BETWEEN: usize = 6;

/// Replaces each part of a table that continues the page before with [`Item::MoreRows`].
pub(super) fn join_tables(pages: &mut [&mut Layout]) {
    // The page and the position of the most recent table's first part.
    let mut origin = (0, 0);
    for number in 0..pages.len() {
        let is_rows = |item: &Item| !matches!(item, Item::Text(..));
        flag_rows_after_tables(pages[number]);
        let Some(last) = pages[number].body.iter().rposition(is_rows) else { continue };
        let bottom = match &pages[number].body[last] {
            Item::Table(table) => {
                origin = (number, last);
                table.lines[table.lines.len() - 1].y
            }
            Item::MoreRows(_, bottom) => *bottom,
            Item::Text(..) => continue,
        };
        let (earlier, [next, ..]) = pages.split_at_mut(number + 1) else { break };
        let Item::Table(table) = &earlier[origin.0].body[origin.1] else { continue };
        let page_break = PageBreak::new(table, earlier[number], last, bottom, next);
        let is_incomplete = !page_break.join(next) && page_break.is_followed_by_rows(next);
        if let Item::Table(table) = &mut earlier[origin.0].body[origin.1] {
            table.is_incomplete |= is_incomplete;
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

/// The end of a page whose last table may continue.
struct PageBreak<'a> {
    table: &'a PageTable,
    /// The text of the page outside tables, in lower case.
    page_text: String,
    /// Whether the table ends near the bottom of the page.
    is_at_bottom: bool,
    /// Whether only footers and footnotes follow the table.
    is_last: bool,
}

impl<'a> PageBreak<'a> {
    /// Describes the end of `page`, where the item at `position` has the last rows of `table`.
    fn new(
        table: &'a PageTable,
        page: &Layout,
        position: usize,
        bottom: f32,
        next: &Layout,
    ) -> Self {
        let below: Vec<&Line> = page.body[position..].iter().flat_map(Item::text_lines).collect();
        let next_text = lower_case_text(next.text_lines());
        let row_size = table.lines[table.lines.len() - 1].size;
        let is_footer = |line: &&Line| {
            page.depth(line.y) > 1.0 - MARGIN
                || line.size < row_size - 0.4
                || adds_nothing(line, &next_text)
        };
        let is_last = below.iter().all(is_footer);
        Self {
            table,
            page_text: lower_case_text(
                page.text_lines().chain(page.margins.iter().flatten()).chain(table.header_lines()),
            ),
            is_at_bottom: page.depth(bottom) > MIN_BOTTOM_DEPTH
                && (is_last || below.len() <= MAX_LINES_BETWEEN),
            is_last,
        }
    }

    /// Converts the rows at the top of `next` that continue the table. Returns whether there are any.
    fn join(&self, next: &mut Layout) -> bool {
        let mut new_lines = 0;
        for position in 0..next.body.len() {
            match &mut next.body[position] {
                Item::Table(part) => {
                    let bottom = part.lines[part.lines.len() - 1].y;
                    let rows = if !part.header.is_empty() && part.header == self.table.header {
                        (self.is_last && new_lines == 0).then(|| std::mem::take(&mut part.rows))
                    } else {
                        let (count, rows) = self.table.read_continuation(&part.lines, &next.rules);
                        let fits = count == part.lines.len()
                            && part.column_count() <= self.table.column_count();
                        (self.is_at_bottom && fits && (new_lines == 0 || part.header.is_empty()))
                            .then_some(rows)
                    };
                    let Some(rows) = rows else { return false };
                    next.body[position] = Item::MoreRows(rows, bottom);
                    return true;
                }
                Item::Text(lines, layout) => {
                    for start in 0..lines.len() {
                        if adds_nothing(&lines[start], &self.page_text) {
                            continue;
                        }
                        let may_be_row = self.is_at_bottom
                            && (new_lines == 0 || self.table.resembles_row(&lines[start]));
                        let (count, rows) = if may_be_row {
                            self.table.read_continuation(&lines[start..], &next.rules)
                        } else {
                            (0, Vec::new())
                        };
                        if count > 0 {
                            let rest = Item::Text(lines.split_off(start + count), *layout);
                            let more_rows = Item::MoreRows(rows, lines[start + count - 1].y);
                            lines.truncate(start);
                            next.body.splice(position + 1..position + 1, [more_rows, rest]);
                            next.body.retain(
                                |item| !matches!(item, Item::Text(lines, _) if lines.is_empty()),
                            );
                            return true;
                        }
                        new_lines += 1;
                        if new_lines > MAX_LINES_BETWEEN
                            || is_caption(&lines[start].fragments[0].text)
                        {
                            return false;
                        }
                    }
                }
                Item::MoreRows(..) => return false,
            }
        }
        false
    }

    /// Returns whether `next` seems to start with more rows.
    fn is_followed_by_rows(&self, next: &Layout) -> bool {
        let text = next.body.iter().take_while(|item| matches!(item, Item::Text(..)));
        let mut lines = text.flat_map(Item::text_lines).take(MAX_LINES_BETWEEN);
        let is_headless = |item: &Item| matches!(item, Item::Table(part) if part.header.is_empty());
        self.is_at_bottom
            && (lines.any(|line| self.table.resembles_row(line))
                || next.body.first().is_some_and(is_headless))
    }
}

fn lower_case_text<'a>(lines: impl Iterator<Item = &'a Line>) -> String {
    let texts: Vec<String> =
        lines.map(|line| without_page_number([line].into_iter()).0.to_lowercase()).collect();
    format!(" {}", texts.concat())
}

/// Returns whether `line` only repeats words of `other_text`, or says that a table continues.
fn adds_nothing(line: &Line, other_text: &str) -> bool {
    const CONTINUED: [&str; 7] =
        ["continued", "continues", "cont d", "fortsetzung", "suite", "续", "続"];
    let text = without_page_number([line].into_iter()).0.to_lowercase();
    let is_row = line.len() > 1 && text.contains(|c: char| c.is_ascii_digit());
    let is_repeated = if is_row {
        other_text.contains(&format!(" {text}"))
    } else {
        text.split_whitespace().all(|word| other_text.contains(&format!(" {word} ")))
    };
    is_repeated || CONTINUED.iter().any(|word| text.contains(word))
}
