//! Detects numbers that are split by a line break or a tab, as in a wrapped email, a PDF or pasted
//! cells.
//!
//! Rows and columns of ordinary figures are split in the same way, and one in ten passes the Luhn
//! check. The parts therefore count as one value only if no other figure adjoins them, or if their
//! format or a label identifies them.

use std::cell::LazyCell;
use std::ops::Range;

use super::card;
use super::fields::passes_by_chance;
use super::label::Label;
use super::numbers::{Number, can_start_after, classify};
use crate::kind::{Hit, Kind};

/// The maximum length of a break, including the indentation or quote markers of the next line.
const MAX_BREAK_BYTES: usize = 64;

/// The maximum number of digit groups in one number, allowing for a break inside a group.
const MAX_GROUPS: usize = 7;

/// A group of digits.
struct Group {
    span: Range<usize>,
    follows_break: bool,
}

/// A hit that may still be dropped as a chance match.
struct Candidate {
    hit: Hit,
    /// Whether a label confirms the hit.
    is_labelled: bool,
}

/// Collects each series of numbers that are separated only by breaks, and searches it for values.
#[derive(Default)]
pub(super) struct WrappedNumbers {
    /// The digit groups of the current series.
    series: Vec<Group>,
    /// Whether the current series contains a break.
    has_break: bool,
    candidates: Vec<Candidate>,
    /// For each unlabelled series with enough digits for a card, whether it matched.
    unlabelled_results: Vec<bool>,
}

/// Whether `gap` is a line break, tabs or several spaces, optionally with the number's hyphen.
pub(super) fn is_break(gap: &str) -> bool {
    if gap.len() > MAX_BREAK_BYTES {
        return false;
    }
    let inner = gap.strip_prefix('-').or(gap.strip_suffix('-')).unwrap_or(gap);
    let (line_end, next_line) = inner.split_once(['\n', '\r', '\x0c']).unwrap_or((inner, ""));
    (inner.len() > 1 || inner.starts_with(['\t', '\n', '\r', '\x0c']))
        && line_end.bytes().all(|byte| matches!(byte, b' ' | b'\t'))
        && next_line.bytes().all(|byte| byte.is_ascii_whitespace() || byte == b'>')
}

impl WrappedNumbers {
    /// Adds the next number of `text`, which has these `groups` of digits.
    pub(super) fn add(&mut self, text: &str, groups: &[Range<usize>]) {
        let follows_break =
            self.series.last().is_some_and(|last| is_break(&text[last.span.end..groups[0].start]));
        if !follows_break {
            self.end_series(text);
        }
        self.has_break |= follows_break;
        // A wrapped number cannot extend further than this into a long number. The last group is
        // kept because it shows where the next gap starts.
        let (head, rest) = groups.split_at(groups.len().min(MAX_GROUPS));
        for (index, span) in head.iter().chain(rest.last()).enumerate() {
            self.series
                .push(Group { span: span.clone(), follows_break: follows_break && index == 0 });
        }
    }

    /// Adds the values that were found to `hits`, except for card numbers that matched by chance.
    pub(super) fn finish(mut self, text: &str, hits: &mut Vec<Hit>) {
        self.end_series(text);
        let is_chance = passes_by_chance(self.unlabelled_results.into_iter());
        for Candidate { hit, is_labelled } in self.candidates {
            if is_labelled || hit.kind != Kind::Card || !is_chance {
                hits.push(hit);
            }
        }
    }

    /// Searches the current series for values, and starts a new one.
    fn end_series(&mut self, text: &str) {
        let mut first = 0;
        while self.has_break && first < self.series.len() {
            let starts_line = first == 0 || self.series[first].follows_break;
            first += if starts_line { self.search_from(text, first) } else { 1 };
        }
        self.series.clear();
        self.has_break = false;
    }

    /// Whether `range` is four groups of four digits with no other four-digit group next to them.
    /// If the four are on one line, a neighbour on another line is allowed.
    fn is_four_by_four(&self, text: &str, range: Range<usize>) -> bool {
        let has_four =
            |index: usize| self.series.get(index).is_some_and(|group| group.span.len() == 4);
        if range.len() != 4 || !range.clone().all(has_four) {
            return false;
        }
        let starts_line = |index: usize| {
            text[self.series[index - 1].span.end..self.series[index].span.start].contains('\n')
        };
        let is_one_line = !(range.start + 1..range.end).any(starts_line);
        (range.start == 0 || !has_four(range.start - 1) || is_one_line && starts_line(range.start))
            && (!has_four(range.end) || is_one_line && starts_line(range.end))
    }

    /// Looks for a value that starts at the group `first`, and returns the number of groups to
    /// advance by.
    fn search_from(&mut self, text: &str, first: usize) -> usize {
        let before = &text[..self.series[first].span.start];
        let label = LazyCell::new(|| Label::before(before));
        for end in (first + 2..=self.series.len().min(first + MAX_GROUPS)).rev() {
            let groups = &self.series[first..end];
            let digits: usize = groups.iter().map(|group| group.span.len()).sum();
            let breaks = groups[1..].iter().filter(|group| group.follows_break).count();
            if breaks == 0 || !(9..20).contains(&digits) {
                continue;
            }
            let is_standalone = first == 0 && end == self.series.len();
            // A number that is written in groups and wraps once is unlike a row or column of
            // figures.
            let is_four_by_four = self.is_four_by_four(text, first..end);
            let has_known_format = breaks == 1 && groups.len() > 2 || is_four_by_four;
            let is_labelled =
                || first == 0 && (label.mentions(&Kind::Card) || label.mentions(&Kind::Ssn));
            // Only a resident ID has a checksum that is strong enough without any of these signs.
            let may_be_resident_id = breaks == 1 && digits >= 17;
            let is_candidate =
                is_standalone || has_known_format || may_be_resident_id || is_labelled();
            if !is_candidate || !can_start_after(before) {
                continue;
            }
            let is_credible = |hit: &Hit| match hit.kind {
                Kind::Phone => hit.rule == "international" && is_standalone,
                Kind::ResidentId => true,
                Kind::Card if is_labelled() => true,
                Kind::Card => {
                    is_standalone && (hit.rule != card::BARE_LUHN_RULE || breaks == 1)
                        || has_known_format && hit.rule != card::BARE_LUHN_RULE
                }
                _ => is_standalone || has_known_format || is_labelled(),
            };
            let classify_as = |is_inside_group| {
                classify_unwrapped(text, groups, is_inside_group, is_standalone, &|| &*label)
                    .filter(is_credible)
            };
            let credible_hit = classify_as(false).or_else(|| classify_as(true));
            if (is_standalone || is_four_by_four) && digits >= 14 && !is_labelled() {
                self.unlabelled_results.push(credible_hit.is_some());
            }
            if let Some(hit) = credible_hit {
                self.candidates.push(Candidate { hit, is_labelled: is_labelled() });
                return end - first;
            }
        }
        1
    }
}

/// Joins `groups` on one line and classifies the result. Each break becomes a separator, or is
/// removed if `is_inside_group` is set.
fn classify_unwrapped<'a>(
    text: &str,
    groups: &[Group],
    is_inside_group: bool,
    is_standalone: bool,
    label: &dyn Fn() -> &'a Label,
) -> Option<Hit> {
    let start = groups[0].span.start;
    let mut end = start;
    let mut line = String::new();
    for group in groups {
        let gap = &text[end..group.span.start];
        line += match gap {
            _ if !group.follows_break || line.is_empty() => gap,
            _ if is_inside_group => "",
            _ if gap.contains('-') || line.contains('-') => "-",
            _ => " ",
        };
        line += &text[group.span.clone()];
        end = group.span.end;
    }
    let digits: Vec<u8> = line.bytes().filter(u8::is_ascii_digit).collect();
    let lengths: Vec<usize> = line
        .split(|c: char| !c.is_ascii_digit())
        .map(str::len)
        .filter(|&length| length > 0)
        .collect();
    let number = Number {
        text: &line,
        before: &text[..start],
        digits: &digits,
        groups: &lengths,
        is_standalone,
    };
    let hit = classify(&number, &text[end..], label)?;
    // The hit may extend past the digits to include a check letter.
    let suffix = hit.span.end - (start + line.len());
    Some(Hit { span: hit.span.start..end + suffix, ..hit })
}
