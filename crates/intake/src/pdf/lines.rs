//! Groups fragments into lines by their baselines.

use super::content::MIDDLE_HEIGHT;
use super::fragments::{Fragment, GAP};
use super::rules::{Extent, Rule, within};
use crate::table::is_number_like;

/// The maximum length of a list number or bullet, in characters.
const MAX_MARKER_CHARS: usize = 5;

/// The fragments on one baseline, from left to right. There is at least one.
#[derive(Debug, Clone)]
pub(super) struct Line {
    pub(super) fragments: Vec<Fragment>,
    /// The baseline of the largest fragment.
    pub(super) y: f32,
    /// The font size of the largest fragment.
    pub(super) size: f32,
}

impl Line {
    pub(super) fn len(&self) -> usize {
        self.fragments.len()
    }

    pub(super) fn extent(&self) -> Extent {
        Extent::new(self.fragments[0].left, self.fragments[self.len() - 1].right)
    }

    /// Returns the font of the last fragment. A row's label may be bold, as a header is.
    pub(super) fn last_font(&self) -> u32 {
        self.fragments[self.len() - 1].font
    }

    /// Returns the fragments' texts, separated by spaces.
    pub(super) fn text(&self) -> String {
        let texts: Vec<&str> = self.fragments.iter().map(|fragment| &*fragment.text).collect();
        texts.join(" ")
    }

    /// Returns the vertical position of the middle of a lower-case letter.
    pub(super) fn middle(&self) -> f32 {
        self.y - MIDDLE_HEIGHT * self.size
    }

    /// Returns the vertical distance to `other`, in ems.
    pub(super) fn distance(&self, other: &Self) -> f32 {
        (other.y - self.y).abs() / self.size.min(other.size)
    }

    /// Returns whether some of the line `below` was drawn shortly before some of this line. Most
    /// programs draw a table one cell at a time, so the two lines are then in one row.
    pub(super) fn is_interleaved_with(&self, below: &Self) -> bool {
        let last = self.fragments.iter().map(|fragment| fragment.order).max().unwrap_or(0);
        let first = self.fragments.iter().map(|fragment| fragment.order).min().unwrap_or(0);
        let is_among =
            |fragment: &Fragment| (first.saturating_sub(2)..last).contains(&fragment.order);
        below.fragments.iter().any(is_among) && (last - first) as usize <= 4 * self.len()
    }

    /// Joins each fragment with the one before it if `should_join` returns true for the pair.
    pub(super) fn join_where(&mut self, should_join: impl Fn(&Fragment, &Fragment) -> bool) {
        self.fragments.dedup_by(|next, open| {
            let joins = should_join(open, next);
            if joins {
                open.append(next);
            }
            joins
        });
    }

    /// Joins a bullet or an item's number with the text after it.
    pub(super) fn join_marker(&mut self) {
        // A symbol font may map its bullets to any character.
        let is_symbol = |marker: &Fragment, text: &Fragment| {
            marker.text.chars().count() == 1 && marker.font != text.font && text.ems() > 12.0
        };
        if let [marker, text] = &self.fragments[..]
            && (is_marker(&marker.text) || is_symbol(marker, text))
            && text.ems() > 2.0
            && !is_number_like(&text.text)
        {
            self.join_where(|_, _| true);
        }
    }
}

/// Groups `fragments` into lines from top to bottom. Fragments that nearly touch are joined, unless
/// one of the `vertical_rules` is between them.
pub(super) fn group(mut fragments: Vec<Fragment>, vertical_rules: &[Rule]) -> Vec<Line> {
    fragments.sort_by(|a, b| a.y.total_cmp(&b.y));
    let mut lines: Vec<Line> = Vec::new();
    for fragment in fragments {
        match lines.last_mut() {
            Some(line) if fragment.y - line.y < 0.42 * fragment.size.max(line.size) => {
                if fragment.size > line.size + 0.5 {
                    line.y = fragment.y;
                    line.size = fragment.size;
                }
                line.fragments.push(fragment);
            }
            _ => lines.push(Line { y: fragment.y, size: fragment.size, fragments: vec![fragment] }),
        }
    }
    for line in lines.iter_mut().filter(|line| line.len() > 1) {
        line.fragments.sort_by(|a, b| a.left.total_cmp(&b.left));
        line.join_where(|open, next| {
            let gap = Extent::new(open.right, next.left);
            gap.length() < GAP * open.size && !is_ruled(gap, next, vertical_rules)
        });
    }
    lines
}

/// Splits `fragment` at each gap that one of `vertical_rules` passes through.
pub(super) fn split_at_rules(fragment: &Fragment, vertical_rules: &[Rule]) -> Vec<Fragment> {
    fragment.split(|gap| is_ruled(gap.extent, fragment, vertical_rules))
}

/// Returns whether one of `vertical_rules` passes through `gap`, at the height of `fragment`.
pub(super) fn is_ruled(gap: Extent, fragment: &Fragment, vertical_rules: &[Rule]) -> bool {
    // Text that overflows its cell overlaps the start of the next cell's text.
    let gap = if gap.length() < 0.15 * fragment.size {
        Extent::new(gap.end - 0.7 * fragment.size, gap.end)
    } else {
        gap
    };
    let rules = within(vertical_rules, gap.widened(0.15 * fragment.size));
    rules.iter().any(|rule| rule.extent.contains(fragment.middle()))
}

/// Whether `text` is a bullet or an item's number, such as `.1`, `4.2` or `(a)`.
pub(super) fn is_marker(text: &str) -> bool {
    text.chars().count() <= MAX_MARKER_CHARS
        && text.chars().filter(|c| c.is_alphabetic()).count() <= 1
        && !text.chars().all(char::is_alphanumeric)
}
