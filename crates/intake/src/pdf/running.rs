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
    for side in [0, 1] {
        let all: Vec<Vec<Candidate>> =
            pages.iter().map(|page| candidates(page, side == 1)).collect();
        for (index, page) in pages.iter_mut().enumerate() {
            let is_on = |line: &Candidate, offset: isize| {
                let other_page = index.checked_add_signed(offset).and_then(|other| all.get(other));
                other_page
                    .is_some_and(|others| others.iter().any(|other| line.matches(other, offset)))
            };
            // Left and right pages may have different headers.
            let alternates = |line: &Candidate| {
                [[-4, -2], [-2, 2], [2, 4]]
                    .iter()
                    .any(|offsets| offsets.iter().all(|&offset| is_on(line, offset)))
            };
            let is_running =
                |line: &&Candidate| is_on(line, -1) || is_on(line, 1) || alternates(line);
            let mut running: Vec<&Candidate> = all[index].iter().take_while(is_running).collect();
            while running.pop_if(|innermost| !innermost.is_set_off).is_some() {}
            for line in running {
                let is_repeat = is_on(line, -1) || (is_on(line, -2) && alternates(line));
                let removed = take_lines(page, line.y);
                if !is_repeat {
                    page.margins[side].extend(removed);
                }
            }
            page.margins[side].sort_by(|a, b| a.y.total_cmp(&b.y));
        }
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
        let depth = from_edge(outermost) / page.length();
        let has_page_number = without_page_number(line.iter()).1.is_some();
        let is_running = if has_page_number {
            depth < MARGIN && distance > MIN_BODY_DISTANCE
        } else {
            depth < MARGIN / 2.0 && distance > 2.6
        };
        (is_short && is_running)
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
fn candidates(page: &Layout, is_bottom: bool) -> Vec<Candidate> {
    let from_edge = |y: f32| if is_bottom { 1.0 - page.depth(y) } else { page.depth(y) };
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
        let (text, page_number) = without_page_number(pair[0].iter().map(|(line, _)| *line));
        let margin = if text.is_empty() { PAGE_NUMBER_MARGIN } else { MARGIN };
        let is_set_off = line.distance(pair[1][0].0) > MIN_BODY_DISTANCE;
        (from_edge(line.y) < margin && pair[0].iter().all(|(_, is_text)| *is_text))
            .then_some(Candidate { y: line.y, text, page_number, is_set_off })
    };
    rows.windows(2).map_while(candidate).collect()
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

/// Returns the text of `lines` without its page number, and that number. Other numbers stay, since
/// `Invoice 1001` on one page and `Invoice 1002` on the next are different lines.
pub(super) fn without_page_number<'a>(
    lines: impl Iterator<Item = &'a Line>,
) -> (String, Option<usize>) {
    const PAGE_WORDS: [&str; 8] = ["page", "p", "pg", "seite", "página", "pagina", "sheet", "第"];
    let mut text = String::new();
    let mut page_number = None;
    let fragments = lines.flat_map(|line| &line.fragments);
    for phrase in fragments.flat_map(|fragment| fragment.text.split(['|', '·', '•', '—'])) {
        let mut words = words(phrase);
        let is_page_word =
            |word: &str| PAGE_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known));
        let is_total = |word: &str| {
            word.parse::<usize>().is_ok() || matches!(word, "of" | "von" | "页" | "頁")
        };
        let position = match words.iter().position(|word| is_page_word(word)) {
            Some(word) => Some(word + 1),
            // This is a number alone, or `3 / 12`, or `A-3`.
            None if words.len() == 2 && phrase.contains(['-', '–']) && words[0].len() <= 2 => {
                Some(1)
            }
            None if words.len() <= 3
                && !phrase.contains([',', '.'])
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
