//! Numbers that a line break or a tab splits, as in a wrapped e-mail, a PDF or pasted cells.
//!
//! Rows and columns of ordinary figures are split in the same way, and one in ten passes the Luhn check. So
//! the parts count only if no other figure adjoins them, or if their shape or a label shows what they are.

use std::cell::LazyCell;
use std::ops::Range;

use super::card;
use super::label::Label;
use super::named::is_by_chance;
use super::numbers::{Number, classify, opens};
use crate::kind::{Hit, Kind};

/// The longest break, with the indentation or the quote marks of the next line.
const MAX_BREAK: usize = 64;

/// The most groups of digits in one number, if a break falls inside a group.
const MAX_GROUPS: usize = 7;

/// A group of digits.
struct Group {
    span: Range<usize>,
    follows_break: bool,
}

/// Collects the numbers of a text that only breaks separate, and searches each such series.
#[derive(Default)]
pub(super) struct Wrapped {
    series: Vec<Group>,
    has_break: bool,
    /// What was found, and whether a label confirms it.
    found: Vec<(Hit, bool)>,
    /// For each unlabelled series with as many digits as a card, whether it passes for one.
    peers: Vec<bool>,
}

/// Whether `gap` is a line break, tabs or a wide space, after at most the hyphen of the number.
pub(super) fn is_break(gap: &str) -> bool {
    if gap.len() > MAX_BREAK {
        return false;
    }
    let inner = gap.strip_prefix('-').or(gap.strip_suffix('-')).unwrap_or(gap);
    let (line_end, next_line) = inner.split_once(['\n', '\r', '\x0c']).unwrap_or((inner, ""));
    (inner.len() > 1 || inner.starts_with(['\t', '\n', '\r', '\x0c']))
        && line_end.bytes().all(|byte| matches!(byte, b' ' | b'\t'))
        && next_line.bytes().all(|byte| byte.is_ascii_whitespace() || byte == b'>')
}

impl Wrapped {
    /// Adds the next number of `text`, which has these `groups` of digits.
    pub(super) fn add(&mut self, text: &str, groups: &[Range<usize>]) {
        let follows_break =
            self.series.last().is_some_and(|last| is_break(&text[last.span.end..groups[0].start]));
        if !follows_break {
            self.end_series(text);
        }
        self.has_break |= follows_break;
        // No wrapped number reaches further into a long one. Its last group shows where the next gap starts.
        let (head, rest) = groups.split_at(groups.len().min(MAX_GROUPS));
        for (index, span) in head.iter().chain(rest.last()).enumerate() {
            self.series
                .push(Group { span: span.clone(), follows_break: follows_break && index == 0 });
        }
    }

    pub(super) fn finish(mut self, text: &str, hits: &mut Vec<Hit>) {
        self.end_series(text);
        let is_chance = is_by_chance(self.peers.into_iter());
        let sure = self
            .found
            .into_iter()
            .filter(|(hit, is_labelled)| *is_labelled || hit.kind != Kind::Card || !is_chance);
        hits.extend(sure.map(|(hit, _)| hit));
    }

    fn end_series(&mut self, text: &str) {
        let mut first = 0;
        while self.has_break && first < self.series.len() {
            let starts_line = first == 0 || self.series[first].follows_break;
            first += if starts_line { self.search_from(text, first) } else { 1 };
        }
        self.series.clear();
        self.has_break = false;
    }

    /// Whether the groups in `range` are four of four digits, and no more of that kind adjoin them, unless on
    /// another line when these share one.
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

    /// Looks for a number that starts with the group at `first`, and returns how many groups to move on by.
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
            let is_whole = first == 0 && end == self.series.len();
            // It is written in groups and wraps once, as no column or row of figures does.
            let is_four_by_four = self.is_four_by_four(text, first..end);
            let is_shaped = breaks == 1 && groups.len() > 2 || is_four_by_four;
            // Only a resident id has a check that is strong enough without any of these.
            let is_labelled =
                || first == 0 && (label.mentions(&Kind::Card) || label.mentions(&Kind::Ssn));
            if !(is_whole || is_shaped || (breaks == 1 && digits >= 17) || is_labelled())
                || !opens(before)
            {
                continue;
            }
            let is_credible = |hit: &Hit| match hit.kind {
                Kind::Phone => hit.rule == "international" && is_whole,
                Kind::ResidentId => true,
                Kind::Card if is_labelled() => true,
                Kind::Card => {
                    is_whole && (hit.rule != card::BARE || breaks == 1)
                        || is_shaped && hit.rule != card::BARE
                }
                _ => is_whole || is_shaped || is_labelled(),
            };
            let read = |is_inside_group| {
                read(text, groups, is_inside_group, is_whole, &|| &*label).filter(is_credible)
            };
            let found = read(false).or_else(|| read(true));
            if (is_whole || is_four_by_four) && digits >= 14 && !is_labelled() {
                self.peers.push(found.is_some());
            }
            if let Some(hit) = found {
                self.found.push((hit, is_labelled()));
                return end - first;
            }
        }
        1
    }
}

/// What `groups` are once they are put on one line. A break stands for a separator, or for nothing if it
/// `is_inside_group`.
fn read<'a>(
    text: &str,
    groups: &[Group],
    is_inside_group: bool,
    is_whole: bool,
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
    let number =
        Number { text: &line, before: &text[..start], digits: &digits, groups: &lengths, is_whole };
    let hit = classify(&number, &text[end..], label)?;
    // The hit may go on past the digits, to a check letter.
    let suffix = hit.span.end - (start + line.len());
    Some(Hit { span: hit.span.start..end + suffix, ..hit })
}
