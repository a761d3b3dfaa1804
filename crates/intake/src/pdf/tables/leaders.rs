//! Prepares lines for the search for aligned tables, by handling the characters that are only
//! layout: dots that lead to a value, rows of dashes, and currency signs at the edge of a column.

use super::columns::separates_values;
use super::values::{is_currency_sign, is_value};
use crate::pdf::fragments::Fragment;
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
    lines.iter().filter(|line| line.len() > 1 && body.contains(line.y)).nth(1)?;
    let rules = Rules { horizontal: rules.horizontal.clone(), vertical: Vec::new() };
    let mut cleaned = Cleaned { lines: Vec::new(), indexes: Vec::new(), rules };
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| body.contains(line.y)) {
        let is_dashes = |fragment: &Fragment| {
            fragment.text.len() > 3
                && fragment.text.chars().all(|c| matches!(c, '-' | '_' | '=' | '─' | '+' | ' '))
        };
        if line.fragments.iter().all(is_dashes) {
            cleaned.rules.horizontal.push(Rule { position: line.middle(), extent: line.extent() });
        } else {
            cleaned.lines.push(without_leaders(line));
            cleaned.indexes.push(index);
        }
    }
    cleaned.rules.horizontal.sort_by(|a, b| a.position.total_cmp(&b.position));
    Some(cleaned)
}

/// Returns `line` without its leading dots, and with one fragment for each value.
pub(super) fn without_leaders(line: &Line) -> Line {
    let mut fragments = Vec::with_capacity(line.len());
    for fragment in &line.fragments {
        if !fragment.text.contains("....") && !fragment.text.contains(". . . .") {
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
