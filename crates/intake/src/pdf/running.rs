//! Removes running headers and footers, which are the lines that repeat in the margins of
//! consecutive pages. The first occurrence is kept, since it may be the only place that names the
//! document or the account.

use super::fragments::Fragment;
use super::layout::{Item, Layout};
use super::lines::{self, Line};
use super::rules::Extent;

/// The share of a page's height that is its top or bottom margin.
pub(super) const MARGIN: f32 = 0.125;

/// A page number may be further from the edge, as in LaTeX's default layout.
const PAGE_NUMBER_MARGIN: f32 = 0.2;

/// The most lines in a running header or footer.
const MAX_LINES: usize = 4;

/// A running header is at least this many ems from the body.
const MIN_BODY_DISTANCE: f32 = 1.7;

/// A line that is aligned with the next, and closer than this many ems, is a row of a table.
const MAX_ROW_DISTANCE: f32 = 2.8;

/// A line at the top or bottom of a page.
struct Candidate {
    y: f32,
    /// The text without its page number.
    text: String,
    page_number: Option<usize>,
    /// Whether the next line towards the middle of the page is far from this one.
    is_set_off: bool,
}

/// Removes the running lines from the bodies of `pages`, and moves those that are new to their
/// margins.
pub(super) fn remove(pages: &mut [&mut Layout]) {
    for edge in [Edge::Top, Edge::Bottom] {
        let all = Candidates(pages.iter().map(|page| candidates(page, edge)).collect());
        for (index, page) in pages.iter_mut().enumerate() {
            let mut kept = Vec::new();
            for line in all.running_lines(index) {
                let removed = take_lines(page, line.y);
                if !all.is_repeat(line, index) {
                    kept.extend(removed);
                }
            }
            kept.sort_by(|a, b| a.y.total_cmp(&b.y));
            page.margins[edge as usize] = kept;
        }
    }
}

#[derive(Clone, Copy)]
enum Edge {
    Top,
    Bottom,
}

/// The lines at one edge of every page.
struct Candidates(Vec<Vec<Candidate>>);

impl Candidates {
    /// Returns whether `line` of the page at `index` is also on the page `offset` pages later.
    fn is_on(&self, line: &Candidate, index: usize, offset: isize) -> bool {
        let other_page = index.checked_add_signed(offset).and_then(|other| self.0.get(other));
        other_page.is_some_and(|others| others.iter().any(|other| line.matches(other, offset)))
    }

    /// Returns whether `line` is on three left pages in a row, or on three right pages.
    fn alternates(&self, line: &Candidate, index: usize) -> bool {
        let is_on = |offset| self.is_on(line, index, offset);
        (is_on(-2) && (is_on(-4) || is_on(2))) || (is_on(2) && is_on(4))
    }

    fn is_repeat(&self, line: &Candidate, index: usize) -> bool {
        self.is_on(line, index, -1) || (self.is_on(line, index, -2) && self.alternates(line, index))
    }

    /// Returns the running lines of the page at `index`. They are set off from its body.
    fn running_lines(&self, index: usize) -> Vec<&Candidate> {
        let is_running = |line: &&Candidate| {
            self.is_on(line, index, -1)
                || self.is_on(line, index, 1)
                || self.alternates(line, index)
        };
        let mut running: Vec<&Candidate> = self.0[index].iter().take_while(is_running).collect();
        while running.pop_if(|innermost| !innermost.is_set_off).is_some() {}
        running
    }
}

/// Returns the vertical extent of a page without its first and last lines, if they look like a
/// running header and footer. Those have aligned parts and often a rule, as a table's header does.
pub(super) fn body_extent(fragments: &[Fragment], page: Extent) -> Extent {
    let limit = |edge: f32| {
        let from_edge = |fragment: &Fragment| (fragment.y - edge).abs();
        let outermost = fragments.iter().min_by(|a, b| from_edge(a).total_cmp(&from_edge(b)))?;
        let offset = |fragment: &Fragment| (fragment.y - outermost.y).abs() / outermost.size;
        let distance =
            fragments.iter().map(offset).filter(|&offset| offset > 0.5).fold(f32::MAX, f32::min);
        let parts = fragments.iter().filter(|fragment| offset(fragment) <= 0.5).take(4);
        let line = lines::group(parts.cloned().collect(), &[]);
        let is_short = line.iter().map(Line::len).sum::<usize>() <= 3;
        let next_line =
            fragments.iter().filter(|fragment| (offset(fragment) - distance).abs() < 0.45);
        let is_aligned = |part: &Fragment| {
            next_line.clone().any(|other| {
                other.extent().overlap(part.extent()) > 0.0
                    && other.font == part.font
                    && other.size == part.size
            })
        };
        let parts = || line.iter().flat_map(|line| &line.fragments);
        let is_row = distance < MAX_ROW_DISTANCE && parts().count() > 1 && parts().all(is_aligned);
        let depth = from_edge(outermost) / page.length();
        let has_page_number = without_page_number(parts()).1.is_some();
        let is_running = if has_page_number {
            depth < MARGIN && distance > MIN_BODY_DISTANCE
        } else {
            depth < MARGIN / 2.0 && distance > 2.6
        };
        (is_short && is_running && !is_row)
            .then(|| outermost.y + (outermost.y - edge).signum() * 0.5 * outermost.size)
    };
    Extent::new(limit(page.start).unwrap_or(f32::MIN), limit(page.end).unwrap_or(f32::MAX))
}

impl Candidate {
    /// Returns whether `other` is the same line on the page that is `offset` pages later.
    fn matches(&self, other: &Self, offset: isize) -> bool {
        (self.y - other.y).abs() < 3.0
            && self.text == other.text
            && self.page_number.and_then(|number| number.checked_add_signed(offset))
                == other.page_number
    }
}

/// Returns the lines in the top or bottom margin of `page`, starting at its edge.
fn candidates(page: &Layout, edge: Edge) -> Vec<Candidate> {
    let from_edge = |y: f32| match edge {
        Edge::Top => page.depth(y),
        Edge::Bottom => 1.0 - page.depth(y),
    };
    let table_lines = page.body.iter().flat_map(|item| match item {
        Item::Table(table) => &table.lines[..],
        _ => &[],
    });
    // Each line is paired with whether it is outside tables.
    let mut lines: Vec<(&Line, bool)> = page
        .text_lines()
        .map(|line| (line, true))
        .chain(table_lines.map(|line| (line, false)))
        .collect();
    lines.sort_by(|a, b| from_edge(a.0.y).total_cmp(&from_edge(b.0.y)));
    // The columns of a page may each have a part of the header.
    let rows: Vec<_> = lines.chunk_by(|a, b| a.0.y == b.0.y).take(MAX_LINES + 1).collect();
    let candidate = |pair: &[&[(&Line, bool)]]| {
        let line = pair[0][0].0;
        if from_edge(line.y) >= PAGE_NUMBER_MARGIN {
            return None;
        }
        let (text, page_number) =
            without_page_number(pair[0].iter().flat_map(|(line, _)| &line.fragments));
        let margin = if text.is_empty() { PAGE_NUMBER_MARGIN } else { MARGIN };
        let is_set_off = line.distance(pair[1][0].0) > MIN_BODY_DISTANCE;
        let is_content = pair[0].iter().any(|(line, is_text)| !is_text || has_money(line));
        (from_edge(line.y) < margin && !is_content).then_some(Candidate {
            y: line.y,
            text,
            page_number,
            is_set_off,
        })
    };
    rows.windows(2).map_while(candidate).collect()
}

/// Returns whether `line` has an amount with two decimals. Two invoices may have the same total.
fn has_money(line: &Line) -> bool {
    let is_money = |word: &str| {
        matches!(word.as_bytes(), [.., b'0'..=b'9', b'.' | b',', b'0'..=b'9', b'0'..=b'9'])
    };
    line.fragments.iter().any(|fragment| fragment.text.split(' ').any(is_money))
}

/// Removes the lines of text at `y` from the body of `page`, and returns them.
fn take_lines(page: &mut Layout, y: f32) -> Vec<Line> {
    let mut taken = Vec::new();
    for item in &mut page.body {
        if let Item::Text(lines, _) = item {
            taken.extend(lines.extract_if(.., |line| line.y == y));
        }
    }
    page.body.retain(|item| !matches!(item, Item::Text(lines, _) if lines.is_empty()));
    taken
}

/// Returns the text of `fragments` without its page number, and that number. Other numbers stay, since
/// `Invoice 1001` on one page and `Invoice 1002` on the next are different lines.
pub(super) fn without_page_number<'a>(
    fragments: impl Iterator<Item = &'a Fragment>,
) -> (String, Option<usize>) {
    const PAGE_WORDS: [&str; 8] = ["page", "p", "pg", "seite", "página", "pagina", "sheet", "第"];
    let mut text = String::new();
    let mut page_number = None;

    for phrase in fragments.flat_map(|fragment| fragment.text.split(['|', '·', '•', '—'])) {
        let mut words = words(phrase);
        let is_page_word =
            |word: &str| PAGE_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known));
        let is_total = |word: &str| {
            word.parse::<usize>().is_ok() || matches!(word, "of" | "von" | "页" | "頁")
        };
        let position = match words.iter().position(|word| is_page_word(word)) {
            Some(word) if matches!(words.get(word + 1), Some(&("number" | "no"))) => Some(word + 2),
            Some(word) => Some(word + 1),
            // This is a number alone, or `3 / 12`, or `A-3`.
            None if words.len() == 2 && phrase.contains(['-', '–']) && words[0].len() <= 2 => {
                Some(1)
            }
            None if (words.len() <= 2
                || (words.len() == 3 && words[1].contains(char::is_alphabetic)))
                && !phrase.contains([',', '.', ':'])
                && words.iter().skip(1).all(|word| is_total(word)) =>
            {
                Some(0)
            }
            None => None,
        };
        let number = position
            .and_then(|position| Some((position, parse_page_number(words.get(position)?)?)));
        if let Some((position, number)) = number.filter(|_| page_number.is_none()) {
            page_number = Some(number);
            let totals = words[position + 1..].iter().take_while(|word| is_total(word)).count();
            words.drain(position.saturating_sub(1)..=position + totals);
        }
        words.into_iter().for_each(|word| text.extend([word, " "]));
    }
    (text, page_number)
}

/// Splits `phrase` into runs of letters and runs of digits.
fn words(phrase: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for mut rest in phrase.split(|c: char| !c.is_alphanumeric()) {
        while let Some(first) = rest.chars().next() {
            let end = rest
                .find(|c: char| c.is_ascii_digit() != first.is_ascii_digit())
                .unwrap_or(rest.len());
            words.push(&rest[..end]);
            rest = &rest[end..];
        }
    }
    words
}

/// Parses digits, or the lower-case Roman numeral of a page in the front matter.
fn parse_page_number(word: &str) -> Option<usize> {
    const ONES: [&str; 10] = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"];
    let ones = word.trim_start_matches('x');
    let roman =
        || Some(10 * (word.len() - ones.len()) + ONES.iter().position(|known| *known == ones)?);
    if word.len() > 6 { None } else { word.parse().ok().or_else(roman) }
}
