//! Splits a page into regions in reading order. Each region is read from top to bottom.
//!
//! A page is split at a gutter (the vertical gap between columns) only if there is running text on
//! both sides. Tables have gutters too, and splitting there would separate values from their rows.

use std::collections::BTreeMap;
use std::ops::Range;

use super::fragments::Fragment;

/// A fragment wider than this many ems is running text rather than a table cell.
const MIN_TEXT_EMS: f32 = 6.0;

/// The limit on recursive splits, which is more than a newspaper layout needs.
const MAX_DEPTH: usize = 6;

/// The number of most common left edges that are tried as gutters.
const MAX_GUTTERS: usize = 4;

/// A fragment and its index in drawing order.
type Numbered = (usize, Fragment);

/// Groups `fragments` into regions. Within each region, they stay in drawing order.
pub(super) fn in_reading_order(fragments: Vec<Fragment>) -> Vec<Vec<Fragment>> {
    let mut numbered: Vec<Numbered> = fragments.into_iter().enumerate().collect();
    numbered.sort_by(|a, b| a.1.y.total_cmp(&b.1.y));
    let mut regions = Vec::new();
    split_regions(numbered, 0, &mut regions);
    regions
}

/// Adds the regions of `all`, which is sorted from top to bottom.
fn split_regions(mut all: Vec<Numbered>, depth: usize, regions: &mut Vec<Vec<Fragment>>) {
    let with_bands = |gutter: f32| {
        let bands = bands(&all, gutter);
        (!bands.is_empty()).then_some((gutter, bands))
    };
    let found =
        if depth < MAX_DEPTH { gutters(&all).into_iter().find_map(with_bands) } else { None };
    let Some((gutter, bands)) = found else {
        all.sort_by_key(|(number, _)| *number);
        if !all.is_empty() {
            regions.push(all.into_iter().map(|(_, fragment)| fragment).collect());
        }
        return;
    };
    let mut rest = all.into_iter();
    let mut done = 0;
    for band in bands {
        split_regions(rest.by_ref().take(band.start - done).collect(), depth + 1, regions);
        let (left, right) =
            rest.by_ref().take(band.len()).partition(|(_, fragment)| fragment.left < gutter);
        split_regions(left, depth + 1, regions);
        split_regions(right, depth + 1, regions);
        done = band.end;
    }
    split_regions(rest.collect(), depth + 1, regions);
}

/// Returns candidate gutters, most likely first. Each is just left of where several lines start.
fn gutters(all: &[Numbered]) -> Vec<f32> {
    let margin = all.iter().map(|(_, fragment)| fragment.left).fold(f32::INFINITY, f32::min);
    let mut edges = BTreeMap::<i32, usize>::new();
    for (_, fragment) in all.iter().filter(|(_, fragment)| {
        fragment.ems() > MIN_TEXT_EMS && fragment.left > margin + MIN_TEXT_EMS * fragment.size
    }) {
        *edges.entry(fragment.left.round() as i32).or_default() += 1;
    }
    let mut edges: Vec<_> = edges.into_iter().filter(|(_, lines)| *lines > 1).collect();
    edges.sort_by_key(|(_, lines)| std::cmp::Reverse(*lines));
    // Punctuation hangs a little into the margin.
    edges.into_iter().take(MAX_GUTTERS).map(|(edge, _)| edge as f32 - 4.0).collect()
}

/// Returns the ranges of `all` that are laid out in columns, with no fragment crossing `gutter`.
fn bands(all: &[Numbered], gutter: f32) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    for band in all.split(|(_, fragment)| fragment.left < gutter && fragment.right > gutter) {
        let inside = if is_columns(band, gutter) {
            std::iter::once(0..band.len()).collect()
        } else {
            column_ranges(band, gutter)
        };
        found.extend(inside.into_iter().map(|range| start + range.start..start + range.end));
        start += band.len() + 1;
    }
    found
}

/// Finds the two-column ranges in a `band` that also has other content, such as a table. They are
/// where a run of lines was drawn on the left, followed by a run beside it on the right.
fn column_ranges(band: &[Numbered], gutter: f32) -> Vec<Range<usize>> {
    let mut drawn: Vec<&Numbered> = band.iter().collect();
    drawn.sort_by_key(|(number, _)| *number);
    let is_one_run = |a: &&Numbered, b: &&Numbered| (a.1.left < gutter) == (b.1.left < gutter);
    let runs: Vec<&[&Numbered]> = drawn.chunk_by(is_one_run).collect();
    let mut found: Vec<Range<usize>> = Vec::new();
    // Many short runs are the wrapped cells of a table.
    let min_lines = if runs.len() > 6 { 9 } else { 3 };
    for pair in
        runs.windows(2).filter(|pair| pair[1].len() >= min_lines && pair[0][0].1.left < gutter)
    {
        let first = &pair[1][0].1;
        let ends = [pair[0], pair[1]].map(|run| run[run.len() - 1].1.y);
        let position = |y: f32| band.partition_point(|(_, fragment)| fragment.y < y);
        let range =
            position(first.y - first.size / 2.0)..position(ends[0].max(ends[1]) + first.size / 2.0);
        let is_apart = found.last().is_none_or(|last| last.end <= range.start);
        if is_apart
            && band.get(range.clone()).is_some_and(|fragments| is_columns(fragments, gutter))
        {
            found.push(range);
        }
    }
    found
}

fn is_columns(band: &[Numbered], gutter: f32) -> bool {
    let (left, right): (Vec<&Fragment>, Vec<_>) =
        band.iter().map(|(_, fragment)| fragment).partition(|fragment| fragment.left < gutter);
    // Beside wrapped prose, the other column may have a table or a figure.
    let has_text = (is_text(&left) && is_text(&right))
        || (is_prose(&left) && right.len() > 1)
        || (is_prose(&right) && left.len() > 1);
    if !has_text || left[0].y >= right[right.len() - 1].y || right[0].y >= left[left.len() - 1].y {
        return false;
    }
    let mut sides: Vec<_> =
        band.iter().map(|(number, fragment)| (*number, fragment.left < gutter)).collect();
    sides.sort_unstable();
    let switches = sides.windows(2).filter(|pair| pair[0].1 != pair[1].1).count();
    // Nearly every program draws text one column at a time, and tables one row at a time. A few
    // draw columns line by line too, and then only the shape of the lines distinguishes them.
    switches <= (band.len() / 12).clamp(1, 5)
        || (switches * 2 > band.len()
            && is_text(&left)
            && is_text(&right)
            && is_filled(&left)
            && is_filled(&right))
}

/// Whether most of `side` is running text, and not cells or the labels of a form.
fn is_text(side: &[&Fragment]) -> bool {
    let is_line = |fragment: &&&Fragment| {
        fragment.ems() > MIN_TEXT_EMS
            && !fragment.text.ends_with([':', '：'])
            && (fragment.ems() > 2.0 * MIN_TEXT_EMS || fragment.text.contains(char::is_alphabetic))
    };
    let bytes = |fragment: &&Fragment| fragment.text.len();
    side.iter().filter(is_line).count() > 1
        && 3 * side.iter().filter(is_line).map(bytes).sum::<usize>()
            > 2 * side.iter().map(bytes).sum::<usize>()
}

/// Returns whether the lines in `side` are closely spaced and fill the column, as wrapped text
/// does.
fn is_filled(side: &[&Fragment]) -> bool {
    let widest = side.iter().map(|fragment| fragment.ems()).fold(0.0, f32::max);
    let full = side
        .iter()
        .filter(|fragment| fragment.ems() > (0.7 * widest).max(1.5 * MIN_TEXT_EMS))
        .count();
    let close = side.windows(2).filter(|pair| pair[1].y - pair[0].y < 1.65 * pair[0].size).count();
    full > 2 && 3 * full >= 2 * side.len() && 3 * close >= 2 * (side.len() - 1)
}

/// Returns whether `side` is paragraphs whose sentences run from line to line.
fn is_prose(side: &[&Fragment]) -> bool {
    let continues = |line: &&&Fragment| {
        line.ems() > 2.0 * MIN_TEXT_EMS && line.text.starts_with(char::is_lowercase)
    };
    side.len() > 4 && 2 * side.iter().filter(continues).count() > side.len() && is_filled(side)
}
