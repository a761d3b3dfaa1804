//! Which column each cell of a table's rows is in. A PDF has only their positions to go by.

use std::collections::BTreeSet;

use super::fragments::Fragment;
use crate::table::is_figure;

/// Fragments on one baseline, from left to right.
pub(super) type Row = Vec<Fragment>;

/// Edges that are this many points apart, or fewer, are in line.
const IN_LINE: f32 = 0.6;

/// Parts cells that stand so close that they were taken for one, where another row shows a column's edge.
pub(super) fn part_cells(rows: &mut [Row]) {
    let edges = |edge: fn(&[Fragment]) -> f32| {
        let mut edges: Vec<f32> = rows.iter().flat_map(|row| row.windows(2)).map(edge).collect();
        edges.sort_by(f32::total_cmp);
        edges
    };
    let (lefts, rights) = (edges(|pair| pair[1].left), edges(|pair| pair[0].right));
    let has = |edges: &[f32], x: f32| {
        edges
            .get(edges.partition_point(|&edge| edge < x - IN_LINE))
            .is_some_and(|&edge| edge < x + IN_LINE)
    };
    for row in rows.iter_mut().filter(|_| !lefts.is_empty()) {
        let cells = std::mem::take(row).into_iter();
        *row = cells
            .flat_map(|cell| cell.split(|seam| has(&lefts, seam.left) || has(&rights, seam.right)))
            .collect();
    }
}

/// Cells that lie one below another.
struct Stack {
    left: f32,
    right: f32,
    rows: BTreeSet<usize>,
    /// How many more of its cells are figures than are not.
    figures: isize,
}

impl Stack {
    fn absorb(&mut self, other: &mut Self) {
        (self.left, self.right) = (self.left.min(other.left), self.right.max(other.right));
        self.rows.extend(std::mem::take(&mut other.rows));
        self.figures += other.figures;
    }
}

/// Where each column of `rows` ends.
pub(super) fn column_ends(rows: &[Row]) -> Vec<f32> {
    let Some(fullest) = rows.iter().max_by_key(|row| row.len()) else { return Vec::new() };
    let is_in_one_column = |cell: &&Fragment| {
        let from = &fullest[fullest.partition_point(|other| other.right <= cell.left)..];
        from.get(1).is_none_or(|second| second.left >= cell.right)
    };
    let mut stacks = Vec::new();
    for (index, row) in rows.iter().enumerate().filter(|(_, row)| row.len() > 1) {
        stacks.extend(row.iter().filter(is_in_one_column).map(|cell| {
            let figures = if is_figure(&cell.text) { 1 } else { -1 };
            Stack { left: cell.left, right: cell.right, rows: [index].into(), figures }
        }));
    }
    stacks.sort_by(|a, b| a.left.total_cmp(&b.left));
    stacks.dedup_by(|next, open| {
        (next.left < open.right - IN_LINE).then(|| open.absorb(next)).is_some()
    });

    // Values need not lie right below their heading: figures are set to the right of it, and words
    // to the left of one that is centred.
    let header = rows.iter().position(|row| row.len() > 1).unwrap_or(0);
    // Else the first column may be one of row labels, which has no heading.
    let is_header_full = rows[header].len() == fullest.len();
    let mut columns: Vec<Stack> = Vec::new();
    let mut rest = stacks.into_iter().peekable();
    while let Some(mut stack) = rest.next() {
        let lacks_heading = !stack.rows.contains(&header);
        let is_bare_heading =
            |next: &&mut Stack| next.rows.len() == 1 && next.rows.contains(&header);
        let before = columns
            .last_mut()
            .filter(|before| lacks_heading && before.rows.is_disjoint(&stack.rows))
            // Where a table goes on without its header, figures beside figures are another column.
            .filter(|before| before.figures < before.rows.len() as isize);
        match (before, rest.peek_mut().filter(is_bare_heading)) {
            (Some(before), after)
                if stack.figures > 0 || after.is_none() || before.rows.len() == 1 =>
            {
                before.absorb(&mut stack);
            }
            (_, Some(after)) if lacks_heading && stack.figures <= 0 && is_header_full => {
                after.absorb(&mut stack);
            }
            _ => columns.push(stack),
        }
    }
    columns.into_iter().map(|column| column.right - IN_LINE).collect()
}
