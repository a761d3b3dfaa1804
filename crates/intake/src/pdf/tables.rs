//! Assigns table cells to columns. A PDF has no table structure, so this relies on positions alone.

use std::collections::BTreeSet;

use super::fragments::Fragment;
use crate::table::is_number_like;

/// Fragments on one baseline, from left to right.
pub(super) type Row = Vec<Fragment>;

/// Edges within this many points of each other are aligned.
const ALIGNMENT_TOLERANCE: f32 = 0.6;

/// Splits fragments that are really adjacent cells, wherever another row has a column edge.
pub(super) fn split_touching_cells(rows: &mut [Row]) {
    let edges = |edge: fn(&[Fragment]) -> f32| {
        let mut edges: Vec<f32> = rows.iter().flat_map(|row| row.windows(2)).map(edge).collect();
        edges.sort_by(f32::total_cmp);
        edges
    };
    let lefts = edges(|pair| pair[1].left);
    let rights = edges(|pair| pair[0].right);
    let has = |edges: &[f32], x: f32| {
        edges
            .get(edges.partition_point(|&edge| edge < x - ALIGNMENT_TOLERANCE))
            .is_some_and(|&edge| edge < x + ALIGNMENT_TOLERANCE)
    };
    if lefts.is_empty() {
        return;
    }
    for row in rows {
        let cells = std::mem::take(row).into_iter();
        *row = cells
            .flat_map(|cell| {
                cell.split(|boundary| has(&lefts, boundary.left) || has(&rights, boundary.right))
            })
            .collect();
    }
}

/// A group of vertically aligned cells.
struct Stack {
    left: f32,
    right: f32,
    rows: BTreeSet<usize>,
    /// The number of numeric cells minus the number of other cells.
    numeric_balance: isize,
}

impl Stack {
    fn absorb(&mut self, other: &mut Self) {
        self.left = self.left.min(other.left);
        self.right = self.right.max(other.right);
        self.rows.extend(std::mem::take(&mut other.rows));
        self.numeric_balance += other.numeric_balance;
    }
}

/// Returns the right edge of each column in `rows`.
pub(super) fn column_ends(rows: &[Row]) -> Vec<f32> {
    let Some(fullest) = rows.iter().max_by_key(|row| row.len()) else { return Vec::new() };
    let is_in_one_column = |cell: &&Fragment| {
        let from = &fullest[fullest.partition_point(|other| other.right <= cell.left)..];
        from.get(1).is_none_or(|second| second.left >= cell.right)
    };
    let mut stacks = Vec::new();
    for (index, row) in rows.iter().enumerate().filter(|(_, row)| row.len() > 1) {
        stacks.extend(row.iter().filter(is_in_one_column).map(|cell| {
            let numeric_balance = if is_number_like(&cell.text) { 1 } else { -1 };
            Stack { left: cell.left, right: cell.right, rows: [index].into(), numeric_balance }
        }));
    }
    stacks.sort_by(|a, b| a.left.total_cmp(&b.left));
    stacks.dedup_by(|next, open| {
        let overlaps = next.left < open.right - ALIGNMENT_TOLERANCE;
        if overlaps {
            open.absorb(next);
        }
        overlaps
    });

    // Values may not be directly below their heading. Right-aligned numbers can be to its right,
    // and left-aligned words can be to the left of a centered heading.
    let header = rows.iter().position(|row| row.len() > 1).unwrap_or(0);
    // If the header is not full, the first column may hold row labels and have no heading.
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
            // In a table that continues without its header, adjacent numbers are separate columns.
            .filter(|before| before.numeric_balance < before.rows.len() as isize);
        match (before, rest.peek_mut().filter(is_bare_heading)) {
            (Some(before), after)
                if stack.numeric_balance > 0 || after.is_none() || before.rows.len() == 1 =>
            {
                before.absorb(&mut stack);
            }
            (_, Some(after)) if lacks_heading && stack.numeric_balance <= 0 && is_header_full => {
                after.absorb(&mut stack);
            }
            _ => columns.push(stack),
        }
    }
    columns.into_iter().map(|column| column.right - ALIGNMENT_TOLERANCE).collect()
}
