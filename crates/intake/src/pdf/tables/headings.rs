//! Reads the cells of a table's header, and finds the columns that each one names.

use super::Frame;
use super::body::{merged_span, push_cell_line};
use super::columns::Span;
use crate::inline::finish_markup;
use crate::pdf::fragments::Fragment;
use crate::pdf::lines::Line;
use crate::pdf::rules::{Extent, within};

/// A cell of the header.
struct Heading {
    span: Span,
    text: String,
    /// The row of the header that it starts in.
    level: usize,
    /// The index of its last line.
    line: usize,
}

/// Returns the rows of the header, each with one text per column. A cell that spans several rows or
/// columns is repeated in each.
pub(super) fn read(lines: &[Line], frame: Frame<'_>) -> Vec<Vec<String>> {
    let mut headings: Vec<Heading> = Vec::new();
    for (index, placed) in place(lines, frame).into_iter().enumerate() {
        for (fragment, span) in placed {
            let above = headings
                .iter_mut()
                .filter(|heading| heading.span.overlaps(span))
                .max_by_key(|heading| heading.level);
            let is_ruled_off = |above: &Heading| {
                frame.rule_coverage(
                    &lines[above.line],
                    &lines[index],
                    frame.columns.extent_of(span),
                ) > 0.9
            };
            match above {
                Some(above)
                    if above.line == index || (above.span == span && !is_ruled_off(above)) =>
                {
                    push_cell_line(&mut above.text, &fragment.text);
                    above.line = index;
                }
                _ => {
                    let level = above.map_or(0, |above| above.level + 1);
                    let mut text = String::new();
                    push_cell_line(&mut text, &fragment.text);
                    headings.push(Heading { span, text, level, line: index });
                }
            }
        }
    }
    let levels = headings.iter().map(|heading| heading.level + 1).max().unwrap_or(0);
    let text_at = |level: usize, column: usize| {
        let started = headings
            .iter()
            .filter(|heading| heading.span.contains(column) && heading.level <= level);
        let heading = started.max_by_key(|heading| heading.level);
        heading.map(|heading| finish_markup(heading.text.replace('\n', " "))).unwrap_or_default()
    };
    (0..levels)
        .map(|level| (0..frame.columns.len()).map(|column| text_at(level, column)).collect())
        .collect()
}

/// Returns the fragments of each line, with the columns that they name.
fn place(lines: &[Line], frame: Frame<'_>) -> Vec<Vec<(Fragment, Span)>> {
    let mut placed: Vec<Vec<(Fragment, Span)>> = Vec::new();
    // A line is placed after those below it, since they show whether it names groups of columns.
    for index in (0..lines.len()).rev() {
        let fragments = split_headings(&lines[index], index + 1 == lines.len(), frame);
        let below: Vec<&(Fragment, Span)> = placed.iter().rev().flatten().collect();
        let has_label = frame.columns.column_of(&fragments[0]) == 0;
        let groups = repeating_groups(
            &fragments[usize::from(has_label)..],
            placed.last().map_or(&[], |line| line),
        );
        let is_last_in_column = |fragment: &Fragment, own: Span| {
            frame.columns.0[own.first].overlap(fragment.extent()) > 0.0
                && !below.iter().any(|(_, span)| span.overlaps(own))
        };
        let span_of = |position: usize| {
            let fragment = &fragments[position];
            let own = frame.columns.span_of(fragment.extent());
            merged_span(fragment, lines, index, frame)
                .or_else(|| {
                    (below.is_empty()
                        || own.is_single() && (frame.is_ruled || is_last_in_column(fragment, own)))
                    .then_some(own)
                })
                .or_else(|| underlined_span(&fragments, position, frame))
                .or_else(|| {
                    groups
                        .get(position.checked_sub(has_label.into())?)
                        .copied()
                        .filter(|group| group.overlaps(own))
                })
                .or_else(|| span_of_next_line(fragment, &below))
                .unwrap_or_else(|| centered_span(&fragments, position, frame))
        };
        let mut spans: Vec<Span> = (0..fragments.len()).map(span_of).collect();
        remove_overlaps(&mut spans);
        placed.push(fragments.into_iter().zip(spans).collect());
    }
    placed.reverse();
    placed
}

/// Returns the fragments of `line`. Headings that nearly touch are split if each part lines up with
/// the edge or the center of a column.
fn split_headings(line: &Line, is_last: bool, frame: Frame<'_>) -> Vec<Fragment> {
    let columns = frame.columns;
    let is_aligned = |part: &Fragment| {
        let span = columns.span_of(part.extent());
        let column = columns.extent_of(span);
        let offsets = [
            part.left - column.start,
            part.right - column.end,
            part.extent().center() - column.center(),
        ];
        span.is_single() && offsets.iter().any(|offset| offset.abs() < 0.3 * part.size)
    };
    let is_group_name =
        |position: usize| underlined_span(&line.fragments, position, frame).is_some();
    if !is_last && !frame.is_ruled && (0..line.len()).any(is_group_name) {
        return line.fragments.clone();
    }
    let mut fragments = Vec::new();
    for fragment in columns.split_at_gutters(line).into_owned() {
        let mut left = fragment.left;
        let parts = fragment.split(|gap| {
            let column = columns.span_of(Extent::new(left, gap.extent.start)).last;
            let is_in_gutter = gap.extent.end > columns.0[column].end;
            if is_in_gutter {
                left = gap.extent.end;
            }
            is_in_gutter
        });
        let is_several = parts.len() == columns.overlapped(fragment.extent()).len()
            && parts.iter().all(is_aligned);
        if is_several && !frame.is_ruled {
            fragments.extend(parts);
        } else {
            fragments.push(fragment);
        }
    }
    fragments
}

/// Returns the columns above a rule that underlines only the fragment at `position`.
fn underlined_span(fragments: &[Fragment], position: usize, frame: Frame<'_>) -> Option<Span> {
    let fragment = &fragments[position];
    let rules =
        within(&frame.rules.horizontal, Extent::new(fragment.y, fragment.y + 1.4 * fragment.size));
    let rule = rules.iter().find(|rule| rule.extent.contains(fragment.extent().center()))?;
    let underlined = fragments.iter().filter(|other| rule.extent.contains(other.extent().center()));
    let span = frame.columns.inside(rule.extent)?;
    (underlined.count() == 1 && !span.is_single() && span.first > 0).then_some(span)
}

/// Returns the columns of each of the `groups`, if the names `below` repeat once for each, as in
/// `Units, Value, Units, Value`.
fn repeating_groups(groups: &[Fragment], below: &[(Fragment, Span)]) -> Vec<Span> {
    let count = groups.len();
    if count < 2 || groups[0].text == groups[1].text {
        return Vec::new();
    }
    let repeats = |&length: &usize| {
        let names = &below[below.len() - count * length..];
        names[0].0.text != names[1].0.text
            && names.iter().zip(&names[length..]).all(|(a, b)| a.0.text == b.0.text)
    };
    let Some(length) = (2..=below.len() / count).rev().find(repeats) else { return Vec::new() };
    let groups = below[below.len() - count * length..].chunks(length);
    groups.map(|group| Span { first: group[0].1.first, last: group[length - 1].1.last }).collect()
}

/// Returns the columns of the heading directly below `fragment`, if the two are lines of one
/// heading.
fn span_of_next_line(fragment: &Fragment, below: &[&(Fragment, Span)]) -> Option<Span> {
    let is_next_line = |other: &Fragment| other.y - fragment.y < 1.6 * fragment.size;
    let mut under = below.iter().filter(|(other, _)| {
        is_next_line(other) && other.extent().overlap(fragment.extent()) > 0.0
    });
    let (next, span) = under.next()?;
    let offsets = [
        next.left - fragment.left,
        next.right - fragment.right,
        next.extent().center() - fragment.extent().center(),
    ];
    let is_aligned = offsets.iter().any(|offset| offset.abs() < 0.6 * fragment.size);
    (is_aligned && under.all(|(_, other)| other == span)).then_some(*span)
}

/// Returns the widest range of columns that the fragment at `position` is centered over.
fn centered_span(fragments: &[Fragment], position: usize, frame: Frame<'_>) -> Span {
    let columns = frame.columns;
    let fragment = &fragments[position];
    let own = columns.span_of(fragment.extent());
    let center = fragment.extent().center();
    let is_inside_column = own.is_single() && columns.0[own.first].contains(center);
    if own.first == 0 || (is_inside_column && fragments.len() > 2) {
        return own;
    }
    // A column belongs to the nearer of two neighboring names.
    let halfway = |other: &Fragment| other.extent().center().midpoint(center);
    let start = position
        .checked_sub(1)
        .map(|before| &fragments[before])
        .filter(|before| columns.column_of(before) > 0);
    let reach = Extent::new(
        start.map_or(f32::MIN, halfway),
        fragments.get(position + 1).map_or(f32::MAX, halfway),
    );
    let Some(nearest) = columns.inside(reach) else { return own };
    let leftmost = nearest.first.max(1);
    let end = nearest.last + 1;
    let candidates = (leftmost..=own.first)
        .flat_map(|first| (own.last..end).map(move |last| Span { first, last }));
    let centered = candidates
        .filter(|span| (columns.extent_of(*span).center() - center).abs() < 1.3 * fragment.size);
    centered.max_by_key(|span| span.last - span.first).unwrap_or(own)
}

/// Narrows the spans of one line so that no two of them share a column.
fn remove_overlaps(spans: &mut [Span]) {
    for index in 1..spans.len() {
        let [left, right] = [spans[index - 1], spans[index]];
        if left.last >= right.first && right.last > left.last {
            spans[index].first = left.last + 1;
        } else if left.last >= right.first && left.first < right.first {
            spans[index - 1].last = right.first - 1;
        }
    }
}
