//! Groups a page's rules into grids, which are sets of rules that meet.

use crate::pdf::fragments::Fragment;
use crate::pdf::rules::{Extent, MAX_RULE_GAP, Rule, Rules, coverage, within};

/// Rules are compared in pairs, so a page with more pairs than this is not searched. It is a map or
/// a drawing.
const MAX_RULE_PAIRS: usize = 4_000_000;

/// The most grids on one page that may be tables.
const MAX_GRIDS: usize = 100;

/// A set of rules that meet.
pub(super) struct Grid {
    pub(super) rules: Rules,
    pub(super) width: Extent,
    height: Extent,
}

/// Returns the grids that have at least two columns. The smallest come first, since a table may be
/// inside a frame.
pub(super) fn find(rules: &Rules) -> Vec<Grid> {
    let Rules { horizontal, vertical } = rules;
    if horizontal.len() * vertical.len() > MAX_RULE_PAIRS || vertical.is_empty() {
        return Vec::new();
    }
    let mut is_horizontal_taken = vec![false; horizontal.len()];
    let mut is_vertical_taken = vec![false; vertical.len()];
    let mut grids = Vec::new();
    for (index, &start) in vertical.iter().enumerate() {
        if std::mem::replace(&mut is_vertical_taken[index], true) {
            continue;
        }
        let mut connected = Rules { horizontal: Vec::new(), vertical: vec![start] };
        let mut visited_vertical = 0;
        let mut visited_horizontal = 0;
        while let Some(&rule) = connected.vertical.get(visited_vertical) {
            visited_vertical += 1;
            take_crossing(rule, horizontal, &mut is_horizontal_taken, &mut connected.horizontal);
            while let Some(&rule) = connected.horizontal.get(visited_horizontal) {
                visited_horizontal += 1;
                take_crossing(rule, vertical, &mut is_vertical_taken, &mut connected.vertical);
            }
        }
        grids.extend(Grid::new(connected));
    }
    grids.sort_by(|a, b| a.area().total_cmp(&b.area()));
    grids.truncate(MAX_GRIDS);
    grids
}

/// Moves the `candidates` that meet `rule` to `connected`.
fn take_crossing(
    rule: Rule,
    candidates: &[Rule],
    is_taken: &mut [bool],
    connected: &mut Vec<Rule>,
) {
    let reach = rule.extent.widened(MAX_RULE_GAP);
    let first = candidates.partition_point(|other| other.position < reach.start);
    for (other, index) in within(candidates, reach).iter().zip(first..) {
        if !is_taken[index] && other.extent.widened(MAX_RULE_GAP).contains(rule.position) {
            is_taken[index] = true;
            connected.push(*other);
        }
    }
}

/// Returns the sorted `positions`, keeping one of each group that is a double or a thick line.
fn distinct(positions: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut positions: Vec<f32> = positions.collect();
    positions.sort_by(f32::total_cmp);
    positions.dedup_by(|next, kept| *next - *kept <= MAX_RULE_GAP);
    positions
}

impl Grid {
    fn new(mut rules: Rules) -> Option<Self> {
        rules.merge_segments();
        let width = Extent::around(rules.horizontal.iter().map(|rule| rule.extent))?;
        let height = Extent::around(rules.vertical.iter().map(|rule| rule.extent))?;
        let height = rules
            .horizontal
            .iter()
            .fold(height, |height, rule| height.union(Extent::new(rule.position, rule.position)));
        let grid = Self { rules, width, height };
        (grid.column_edges(height).len() > 2).then_some(grid)
    }

    fn area(&self) -> f32 {
        self.width.length() * self.height.length()
    }

    /// Returns the positions of the vertical rules within `height`, and of the grid's sides.
    pub(super) fn column_edges(&self, height: Extent) -> Vec<f32> {
        let rules =
            self.rules.vertical.iter().filter(|rule| rule.extent.overlap(height) > MAX_RULE_GAP);
        distinct(rules.map(|rule| rule.position).chain([self.width.start, self.width.end]))
    }

    /// Returns whether most rules within `height` run across the whole grid, as a table's do.
    pub(super) fn is_regular(&self, height: Extent) -> bool {
        let is_mostly_long = |rules: &[Rule], positions: Vec<f32>, extent: Extent| {
            let near = |position: f32| {
                within(rules, Extent::new(position, position).widened(MAX_RULE_GAP))
            };
            let long = positions.iter().filter(|&&position| {
                near(position).is_empty() || coverage(near(position), extent) > 0.45
            });
            4 * long.count() >= 3 * positions.len()
        };
        let Rules { horizontal, vertical } = &self.rules;
        let row_edges =
            distinct(within(horizontal, height.widened(1.0)).iter().map(|rule| rule.position));
        is_mostly_long(vertical, self.column_edges(height), height)
            && is_mostly_long(horizontal, row_edges, self.width)
    }

    /// Returns the vertical extent of each table in the grid. A frame may also hold a title, notes,
    /// or several tables with different columns.
    pub(super) fn sections(&self, fragments: &[Fragment]) -> Vec<Extent> {
        let positions = self.rules.horizontal.iter().map(|rule| rule.position);
        let row_edges = distinct(positions.chain([self.height.start, self.height.end]));
        let all_edges = self.column_edges(self.height);
        let mut sections: Vec<(Extent, Vec<f32>)> = Vec::new();
        let mut follows_text = false;
        for band in row_edges.windows(2).map(|pair| Extent::new(pair[0], pair[1])) {
            let edges =
                self.column_edges(Extent::new(band.center(), band.center()).widened(MAX_RULE_GAP));
            let is_divided = edges.len() > 2;
            if !is_divided && !self.has_aligned_cells(band, &all_edges, fragments) {
                follows_text = true;
                continue;
            }
            match sections.last_mut() {
                Some((height, known))
                    if !follows_text || is_subset(&edges, known) || is_subset(known, &edges) =>
                {
                    height.end = band.end;
                    *known = distinct(known.iter().chain(&edges).copied());
                }
                _ => sections.push((band, edges)),
            }
            follows_text = false;
        }
        sections.into_iter().map(|(height, _)| height).collect()
    }

    /// Returns whether the text in `band`, which has no vertical rules, is in the columns between
    /// `edges`.
    fn has_aligned_cells(&self, band: Extent, edges: &[f32], fragments: &[Fragment]) -> bool {
        let inside = fragments.iter().filter(|fragment| fragment.is_inside(self.width, band));
        let column = |x: f32| edges.partition_point(|&edge| edge < x);
        let spans: Vec<[usize; 2]> = inside
            .map(|fragment| [column(fragment.left + 1.0), column(fragment.right - 1.0)])
            .collect();
        let within_column = spans.iter().filter(|[first, last]| first == last).count();
        spans.iter().any(|span| span[0] != spans[0][0]) && 2 * within_column >= spans.len()
    }
}

fn is_subset(edges: &[f32], others: &[f32]) -> bool {
    edges.iter().all(|edge| others.iter().any(|other| (edge - other).abs() <= MAX_RULE_GAP))
}
