//! Prepares lines for the search for aligned tables, by handling the characters that are only
//! layout: dots that lead to a value, rows of dashes, and currency signs at the edge of a column.

use super::columns::separates_values;
use super::values::{is_currency_sign, is_plain_number, is_value};
use crate::pdf::fragments::{Fragment, Gap};
use crate::pdf::lines::Line;
use crate::pdf::rules::{Extent, Rule, Rules};

/// The lines of a region, ready to be searched.
pub(super) struct Cleaned {
    pub(super) lines: Vec<Line>,
    /// For each line, its index among the original lines.
    pub(super) indexes: Vec<usize>,
    /// The horizontal rules, including those that are typed as dashes.
    pub(super) rules: Rules,
}

/// Prepares the `lines` within `body`. Returns `None` if too few have several cells to be a table.
pub(super) fn clean(lines: &[Line], rules: &Rules, body: Extent) -> Option<Cleaned> {
    let has_cells = |line: &&Line| line.len() > 1 && body.contains(line.y);
    let mut from_first = lines.iter().skip_while(|line| !has_cells(line)).skip(1);
    from_first.find(|line| has_cells(line) || has_leader(&line.fragments[0]))?;
    let rules = Rules { horizontal: rules.horizontal.clone(), vertical: Vec::new() };
    let mut cleaned = Cleaned { lines: Vec::new(), indexes: Vec::new(), rules };
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| body.contains(line.y)) {
        let is_dashes = |fragment: &Fragment| {
            fragment.text.len() > 3
                && fragment
                    .text
                    .chars()
                    .all(|c| matches!(c, '-' | '_' | '=' | '─' | '+' | '|' | ' '))
        };
        if line.fragments.iter().all(is_dashes) {
            cleaned.rules.horizontal.push(Rule { position: line.middle(), extent: line.extent() });
        } else {
            cleaned.lines.push(without_leaders(line));
            cleaned.indexes.push(index);
        }
    }
    split_touching_cells(&mut cleaned.lines);
    cleaned.rules.horizontal.sort_by(|a, b| a.position.total_cmp(&b.position));
    Some(cleaned)
}

/// Splits each fragment where a number is followed by separately drawn text, at the same position in
/// several lines. A spreadsheet prints right-aligned numbers close to the next column's text.
pub(super) fn split_touching_cells(lines: &mut [Line]) {
    const MIN_LINES: usize = 2;
    let position = |fragment: &Fragment, gap: &Gap| {
        let may_split = gap.starts_run && !gap.has_space && gap.extent.length() > 0.0;
        let (before, after) = may_split.then(|| fragment.words_around(gap))?;
        (is_plain_number(before)
            && after.chars().count() > 1
            && after.starts_with(char::is_alphanumeric))
        .then_some(gap.extent.end.round() as i32)
    };
    let mut counts = foldhash::HashMap::<i32, usize>::default();
    for fragment in lines.iter().filter(|line| line.len() > 1).flat_map(|line| &line.fragments) {
        for position in fragment.gaps.iter().filter_map(|gap| position(fragment, gap)) {
            *counts.entry(position).or_default() += 1;
        }
    }
    counts.retain(|_, count| *count >= MIN_LINES);
    for line in lines.iter_mut().filter(|line| !counts.is_empty() && line.len() > 1) {
        let is_shared = |fragment: &Fragment, gap: &Gap| {
            position(fragment, gap).is_some_and(|position| counts.contains_key(&position))
        };
        line.fragments = line
            .fragments
            .iter()
            .flat_map(|fragment| fragment.split(|gap| is_shared(fragment, gap)))
            .collect();
    }
}

/// Returns `line` without the bars that a plain-text table has around its cells.
fn without_bars(line: &Line) -> Option<Line> {
    let is_boxed = line.fragments[0].text.starts_with("| ") || line.fragments[0].text == "|";
    let split = |fragment: &Fragment| {
        fragment.split(|gap| matches!(fragment.words_around(gap), ("|", _) | (_, "|")))
    };
    let cells =
        is_boxed.then(|| line.fragments.iter().flat_map(split).filter(|cell| cell.text != "|"))?;
    Some(Line { fragments: cells.collect(), ..*line }).filter(|line| line.len() > 0)
}

/// Returns `line` without its leading dots, and with one fragment for each value.
pub(super) fn without_leaders(line: &Line) -> Line {
    let unboxed = without_bars(line);
    let line = unboxed.as_ref().unwrap_or(line);
    let mut fragments = Vec::with_capacity(line.len());
    for fragment in &line.fragments {
        if !has_leader(fragment) {
            fragments.extend(fragment.split(|gap| separates_values(fragment, gap)));
            continue;
        }
        let parts = fragment.split(|gap| {
            let (last_word, next_word) = fragment.words_around(gap);
            (last_word.ends_with("..") || last_word == ".") != next_word.chars().all(|c| c == '.')
        });
        for part in parts {
            fragments.extend(
                trim_dots(&part)
                    .iter()
                    .flat_map(|part| part.split(|gap| separates_values(part, gap))),
            );
        }
    }
    if fragments.is_empty() {
        return line.clone();
    }
    let mut line = Line { fragments, ..*line };
    line.join_where(|open, next| {
        is_currency_sign(&open.text) && (is_value(&next.text) || next.text.chars().count() == 1)
    });
    line
}

fn has_leader(fragment: &Fragment) -> bool {
    fragment.text.contains("....") || fragment.text.contains(". . . .")
}

/// Removes the dots at the end of `fragment`. Returns `None` if it has nothing else.
fn trim_dots(fragment: &Fragment) -> Option<Fragment> {
    /// The width of a dot in a proportional font, in ems.
    const DOT_WIDTH: f32 = 0.26;
    if !fragment.text.ends_with("..") && !fragment.text.ends_with(" .") && fragment.text != "." {
        return Some(fragment.clone());
    }
    let text = fragment.text.trim_end_matches(['.', ' ']);
    let dots = (fragment.text.len() - text.len()) as f32;
    let right =
        (fragment.right - DOT_WIDTH * dots * fragment.size).max(fragment.left + fragment.size);
    let gaps = fragment.gaps.iter().filter(|gap| gap.offset < text.len()).copied().collect();
    (!text.is_empty()).then(|| Fragment { text: text.to_owned(), right, gaps, ..*fragment })
}
