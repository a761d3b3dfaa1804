//! Cuts a page into regions that are each read from top to bottom, in the order of reading.
//!
//! A page is cut at a gutter only where there is running text on both sides. A table has gutters too,
//! and cutting there would part each value from its row.

use std::collections::BTreeMap;
use std::ops::Range;

use super::fragments::Fragment;

/// A fragment of this many ems is running text rather than a cell.
const TEXT: f32 = 6.0;

/// More cuts than a newspaper needs.
const MAX_DEPTH: usize = 6;

/// The commonest left edges, of which this many are tried.
const GUTTERS: usize = 4;

/// A fragment with its position in the order of drawing.
type Numbered = (usize, Fragment);

/// The regions of `fragments`. Within each, they stay in the order of drawing.
pub(super) fn in_reading_order(fragments: Vec<Fragment>) -> Vec<Vec<Fragment>> {
    let mut numbered: Vec<Numbered> = fragments.into_iter().enumerate().collect();
    numbered.sort_by(|a, b| a.1.y.total_cmp(&b.1.y));
    let mut regions = Vec::new();
    cut(numbered, 0, &mut regions);
    regions
}

/// Adds the regions of `all`, which is sorted from top to bottom.
fn cut(mut all: Vec<Numbered>, depth: usize, regions: &mut Vec<Vec<Fragment>>) {
    let with_bands =
        |gutter: f32| Some((gutter, bands(&all, gutter))).filter(|(_, bands)| !bands.is_empty());
    let found =
        if depth < MAX_DEPTH { gutters(&all).into_iter().find_map(with_bands) } else { None };
    let Some((gutter, bands)) = found else {
        all.sort_by_key(|(number, _)| *number);
        return regions
            .extend((!all.is_empty()).then(|| all.into_iter().map(|(_, one)| one).collect()));
    };
    let (mut rest, mut done) = (all.into_iter(), 0);
    for band in bands {
        cut(rest.by_ref().take(band.start - done).collect(), depth + 1, regions);
        let (left, right) = rest.by_ref().take(band.len()).partition(|(_, one)| one.left < gutter);
        cut(left, depth + 1, regions);
        cut(right, depth + 1, regions);
        done = band.end;
    }
    cut(rest.collect(), depth + 1, regions);
}

/// Positions just left of where several lines of text start, the likeliest first.
fn gutters(all: &[Numbered]) -> Vec<f32> {
    let margin = all.iter().map(|(_, one)| one.left).fold(f32::INFINITY, f32::min);
    let mut edges = BTreeMap::<i32, usize>::new();
    for (_, one) in
        all.iter().filter(|(_, one)| one.ems() > TEXT && one.left > margin + TEXT * one.size)
    {
        *edges.entry(one.left.round() as i32).or_default() += 1;
    }
    let mut edges: Vec<_> = edges.into_iter().filter(|(_, lines)| *lines > 1).collect();
    edges.sort_by_key(|(_, lines)| std::cmp::Reverse(*lines));
    // Punctuation hangs a little into the margin.
    edges.into_iter().take(GUTTERS).map(|(edge, _)| edge as f32 - 4.0).collect()
}

/// The stretches of `all` that nothing crosses `gutter` in, and that are set in columns.
fn bands(all: &[Numbered], gutter: f32) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    for band in all.split(|(_, one)| one.left < gutter && one.right > gutter) {
        let whole = is_columns(band, gutter).then(|| std::iter::once(0..band.len()).collect());
        let inside = whole.unwrap_or_else(|| stretches(band, gutter));
        found.extend(inside.into_iter().map(|range| start + range.start..start + range.end));
        start += band.len() + 1;
    }
    found
}

/// The columns in a `band` that also holds other things, such as a table. They are where a run of
/// lines was drawn on the left, and then one beside it on the right.
fn stretches(band: &[Numbered], gutter: f32) -> Vec<Range<usize>> {
    let mut drawn: Vec<&Numbered> = band.iter().collect();
    drawn.sort_by_key(|(number, _)| *number);
    let is_one_run = |a: &&Numbered, b: &&Numbered| (a.1.left < gutter) == (b.1.left < gutter);
    let runs: Vec<&[&Numbered]> = drawn.chunk_by(is_one_run).collect();
    let mut found: Vec<Range<usize>> = Vec::new();
    for pair in runs.windows(2).filter(|pair| pair[1].len() > 2 && pair[0][0].1.left < gutter) {
        let (first, ends) = (&pair[1][0].1, [pair[0], pair[1]].map(|run| run[run.len() - 1].1.y));
        let position = |y: f32| band.partition_point(|(_, one)| one.y < y);
        let range =
            position(first.y - first.size / 2.0)..position(ends[0].max(ends[1]) + first.size / 2.0);
        let is_apart = found.last().is_none_or(|last| last.end <= range.start);
        if is_apart && band.get(range.clone()).is_some_and(|stretch| is_columns(stretch, gutter)) {
            found.push(range);
        }
    }
    found
}

fn is_columns(band: &[Numbered], gutter: f32) -> bool {
    let (left, right): (Vec<&Fragment>, Vec<_>) =
        band.iter().map(|(_, one)| one).partition(|one| one.left < gutter);
    if !is_text(&left)
        || !is_text(&right)
        || left[0].y >= right[right.len() - 1].y
        || right[0].y >= left[left.len() - 1].y
    {
        return false;
    }
    let mut sides: Vec<_> = band.iter().map(|(number, one)| (*number, one.left < gutter)).collect();
    sides.sort_unstable();
    let switches = sides.windows(2).filter(|pair| pair[0].1 != pair[1].1).count();
    // Nearly every program draws one column and then the next, and a table row by row. A few draw
    // columns line by line as well, and then only the look of the lines tells the two apart.
    switches <= (band.len() / 12).clamp(1, 5)
        || (switches * 2 > band.len() && is_filled(&left) && is_filled(&right))
}

/// Whether most of `side` is running text, and not cells or the labels of a form.
fn is_text(side: &[&Fragment]) -> bool {
    let is_line = |one: &&&Fragment| {
        one.ems() > TEXT
            && !one.text.ends_with([':', '：'])
            && (one.ems() > 2.0 * TEXT || one.text.contains(char::is_alphabetic))
    };
    let bytes = |one: &&Fragment| one.text.len();
    side.iter().filter(is_line).count() > 1
        && 3 * side.iter().filter(is_line).map(bytes).sum::<usize>()
            > 2 * side.iter().map(bytes).sum::<usize>()
}

/// Whether `side` is lines that lie close together and run to one margin, as wrapped text does.
fn is_filled(side: &[&Fragment]) -> bool {
    let widest = side.iter().map(|one| one.ems()).fold(0.0, f32::max);
    let full = side.iter().filter(|one| one.ems() > (0.7 * widest).max(1.5 * TEXT)).count();
    let close = side.windows(2).filter(|pair| pair[1].y - pair[0].y < 1.65 * pair[0].size).count();
    full > 2 && 3 * full >= 2 * side.len() && 3 * close >= 2 * (side.len() - 1)
}
