//! Writes the lines outside tables as text. Each paragraph becomes one line. Aligned text, such as
//! a form, gets one tab per column, so that values stay in place when others are blank.

use super::fragments::Fragment;
use super::lines::{self, Line};
use super::rules::Extent;
use super::tables::Columns;
use super::words::{push_reordered, push_wrapped};
use crate::inline::finish_markup;
use crate::table::is_number_like;

/// The maximum number of wrapped lines that are joined into one cell.
const MAX_CELL_LINES: usize = 20;

/// A single fragment wider than this many ems is running text, and ends a run of aligned lines.
const MAX_SINGLE_CELL_EMS: f32 = 16.0;

/// A gap of more than this many ems is not a space.
const MAX_SPACE_EMS: f32 = 2.5;

/// The measurements of a column of text that show where its paragraphs end.
#[derive(Clone, Copy)]
pub(super) struct TextLayout {
    right_margin: f32,
    /// The distance between the lines of a paragraph, in ems.
    line_spacing: f32,
}

impl TextLayout {
    pub(super) fn of(lines: &[Line]) -> Self {
        let right_margin = lines.iter().map(|line| line.extent().end).fold(f32::MIN, f32::max);
        let mut distances: Vec<f32> =
            lines.windows(2).map(|pair| pair[0].distance(&pair[1])).collect();
        distances.sort_by(f32::total_cmp);
        // Most distances are between the lines of one paragraph.
        let typical = distances.get(distances.len() / 3);
        Self { right_margin, line_spacing: typical.map_or(1.2, |typical| typical.clamp(1.0, 2.2)) }
    }

    /// Returns the text of `lines`, which are in the column that this layout describes.
    pub(super) fn write(self, mut lines: Vec<Line>) -> String {
        if lines.iter().any(|line| line.len() > 1) {
            lines.iter_mut().for_each(Line::join_marker);
            join_wide_spaces(&mut lines);
            let mut drawn: Vec<_> = lines.into_iter().flat_map(|line| line.fragments).collect();
            drawn.sort_by_key(|fragment| fragment.order);
            lines = lines::group(join_wrapped_cells(drawn), &[]);
        }
        let mut text = String::new();
        let mut above = None::<&Line>;
        for run in lines.chunk_by(are_aligned) {
            let columns = Columns::of(run);
            for line in run {
                let line_text = with_tabs(line, &columns);
                match above {
                    None => text = line_text,
                    Some(above) if self.ends_paragraph(above, line) => {
                        text.extend(["\n\n", &line_text]);
                    }
                    Some(above) if self.wraps(above, line) => push_wrapped(&mut text, &line_text),
                    Some(_) => text.extend(["\n", &line_text]),
                }
                above = Some(line);
            }
        }
        finish_markup(text)
    }

    fn ends_paragraph(self, above: &Line, below: &Line) -> bool {
        above.distance(below) > 1.25 * self.line_spacing && (above.len() == 1 || below.len() == 1)
    }

    /// Returns whether `below` continues a line that wrapped at the right margin.
    fn wraps(self, above: &Line, below: &Line) -> bool {
        let ([above], [below]) = (&above.fragments[..], &below.fragments[..]) else { return false };
        let starts_item = below.text.starts_with(|c: char| {
            c.is_ascii_digit() || matches!(c, '•' | '-' | '–' | '*' | '·' | '$' | '#')
        });
        above.ems() > 12.0
            && self.right_margin - above.right < 0.15 * (self.right_margin - above.left)
            && (above.size - below.size).abs() < 0.5
            && !above.text.ends_with(|c: char| c.is_ascii_digit())
            && !starts_item
    }
}

/// Joins the fragments on either side of each gap that is only a wide space, as after a sentence or
/// in justified text. A gap between columns is much wider, or lines up with a nearby line.
fn join_wide_spaces(lines: &mut [Line]) {
    for index in 0..lines.len() {
        let (above, [line, below @ ..]) = lines.split_at_mut(index) else { break };
        let neighbors: Vec<&Line> = above
            .iter()
            .rev()
            .take(2)
            .chain(below.iter().take(2))
            .filter(|other| other.distance(line) < 5.0)
            .collect();
        let widths: Vec<f32> =
            line.fragments.windows(2).map(|pair| pair[1].left - pair[0].right).collect();
        let is_justified = widths.len() > 2
            && widths.iter().all(|width| (width - widths[0]).abs() < 0.1 * widths[0]);
        line.join_where(|open, next| {
            let gap = Extent::new(open.right, next.left);
            let shares_gap = |other: &&Line| {
                other.fragments.windows(2).any(|pair| {
                    Extent::new(pair[0].right, pair[1].left).overlap(gap) > 0.5 * open.size
                })
            };
            let ends_sentence =
                open.text.ends_with(['.', '?', '!']) && open.ems() > MAX_SINGLE_CELL_EMS / 2.0;
            let is_narrow = gap.length() < MAX_SPACE_EMS * open.size;
            let are_numbers =
                open.text.ends_with(char::is_numeric) && next.text.starts_with(char::is_numeric);
            !are_numbers
                && ((is_narrow && ends_sentence)
                    || (is_narrow || is_justified) && !neighbors.iter().any(shares_gap))
        });
    }
}

/// Returns whether two consecutive lines may share columns.
fn are_aligned(above: &Line, below: &Line) -> bool {
    let has_cells = |line: &Line| line.len() > 1 || line.fragments[0].ems() < MAX_SINGLE_CELL_EMS;
    let distance = above.distance(below);
    (above.len() > 1 && below.len() > 1 && distance < 5.0)
        || (has_cells(above)
            && has_cells(below)
            && distance < 2.4
            && (above.size - below.size).abs() < 1.5)
}

/// Returns the text of `line`, with tabs that move each fragment to its column.
fn with_tabs(line: &Line, columns: &Columns) -> String {
    let mut text = String::new();
    let mut reached = 0;
    for (index, fragment) in columns.split_at_gutters(line).iter().enumerate() {
        let column = columns.column_of(fragment).max(reached + usize::from(index > 0));
        text.extend(std::iter::repeat_n('\t', column - reached));
        push_reordered(&mut text, &fragment.text);
        reached = column;
    }
    text
}

/// Joins the lines of each cell that wraps. Such lines are drawn consecutively, and are
/// beside the cell that was drawn before or after them.
fn join_wrapped_cells(drawn: Vec<Fragment>) -> Vec<Fragment> {
    let is_next_line = |above: &Fragment, below: &Fragment| {
        (0.7..1.45).contains(&((below.y - above.y) / above.size))
            && below.left < above.right
            && above.left < below.right
    };
    let mut joins = vec![false; drawn.len()];
    let mut start = 0;
    for stack in drawn.chunk_by(is_next_line) {
        let end = start + stack.len();
        let first = &stack[0];
        let last = &stack[stack.len() - 1];
        let is_before =
            |cell: &&Fragment| cell.right < first.left && cell.y > first.y - first.size / 2.0;
        let is_after =
            |cell: &&Fragment| cell.left > last.right && cell.y < last.y - last.size / 2.0;
        let lines = match (drawn[..start].last().filter(is_before), drawn.get(end).filter(is_after))
        {
            (Some(before), _) => {
                0..stack
                    .iter()
                    .take_while(|line| line.left > before.right && !is_number_like(&line.text))
                    .count()
            }
            (_, Some(after)) => {
                let is_beside = |line: &&Fragment| {
                    line.right < after.left && line.y > after.y - 1.3 * line.size
                };
                stack.len() - stack.iter().rev().take_while(is_beside).count()..stack.len()
            }
            _ => 0..0,
        };
        if (2..=MAX_CELL_LINES).contains(&lines.len()) {
            joins[start + lines.start + 1..start + lines.end].fill(true);
        }
        start = end;
    }
    // Each cell is paired with the baseline of its last line.
    let mut cells: Vec<(Fragment, f32)> = Vec::with_capacity(drawn.len());
    for (fragment, joins) in drawn.into_iter().zip(joins) {
        let y = fragment.y;
        match cells.last_mut() {
            Some((cell, bottom)) if joins => {
                cell.gaps.clear();
                push_wrapped(&mut cell.text, &fragment.text);
                cell.left = cell.left.min(fragment.left);
                cell.right = cell.right.max(fragment.right);
                *bottom = y;
            }
            _ => cells.push((fragment, y)),
        }
    }
    // Cells may be aligned to the top, middle or bottom of their row. Move them all to the row's
    // highest baseline.
    let mut start = 0;
    while let Some((first, bottom)) = cells.get(start) {
        let mut top = first.y;
        let mut bottom = *bottom;
        let mut end = start + 1;
        while let Some((next, next_bottom)) = cells.get(end).filter(|(next, next_bottom)| {
            next.left > cells[end - 1].0.right
                && next.y < bottom + next.size / 4.0
                && *next_bottom > top - next.size / 4.0
        }) {
            top = top.min(next.y);
            bottom = bottom.max(*next_bottom);
            end += 1;
        }
        for (cell, _) in &mut cells[start..end] {
            cell.y = top;
        }
        start = end;
    }
    cells.into_iter().map(|(cell, _)| cell).collect()
}
