//! Converts the fragments of one region to text. Each paragraph becomes one line. Table rows get
//! one tab per column, so that values stay under their headings when other cells are blank.

use unicode_bidi::BidiInfo;

use super::fragments::Fragment;
use super::tables::{Row, column_ends, split_touching_cells};
use super::words::push_wrapped;
use crate::table::is_number_like;

/// The maximum number of wrapped lines that are joined into one cell.
const MAX_CELL_LINES: usize = 20;

/// The maximum length of a list number or bullet, in characters.
const MAX_MARKER_CHARS: usize = 5;

/// A single fragment wider than this many ems is running text, and ends a table.
const MAX_SINGLE_CELL_EMS: f32 = 16.0;

pub(super) fn text(region: Vec<Fragment>) -> String {
    let mut rows = rows(join_wrapped_cells(region));
    let margin = rows.iter().map(|row| row[row.len() - 1].right).fold(0.0, f32::max);
    let mut steps: Vec<f32> = rows.windows(2).map(|pair| step(&pair[0], &pair[1])).collect();
    steps.sort_by(f32::total_cmp);
    // Estimate the line spacing. Most gaps are between the lines of one paragraph.
    let line_spacing = steps.get(steps.len() / 3).map_or(1.2, |typical| typical.clamp(1.0, 2.2));

    // A table row may have only one cell, such as a subheading.
    let is_cells = |row: &Row| row.len() > 1 || row[0].ems() < MAX_SINGLE_CELL_EMS;
    let is_one_table = |a: &Row, b: &Row| {
        (a.len() > 1 && b.len() > 1 && step(a, b) < 5.0)
            || (is_cells(a)
                && is_cells(b)
                && step(a, b) < 2.4
                && (a[0].size - b[0].size).abs() < 1.5)
    };
    let lengths: Vec<usize> = rows.chunk_by(is_one_table).map(<[Row]>::len).collect();
    let mut text = String::new();
    let mut above = None::<&Row>;
    let mut rest = &mut rows[..];
    for length in lengths {
        let (run, remaining) = rest.split_at_mut(length);
        rest = remaining;
        split_touching_cells(run);
        let run = &*run;
        let columns = column_ends(run);
        for row in run {
            let line = line(row, &columns);
            match above {
                None => text = line,
                Some(above)
                    if step(above, row) > 1.25 * line_spacing
                        && (above.len() == 1 || row.len() == 1) =>
                {
                    text.extend(["\n\n", &line]);
                }
                Some(above) if wraps(above, row, margin) => push_wrapped(&mut text, &line),
                Some(_) => text.extend(["\n", &line]),
            }
            above = Some(row);
        }
    }
    text
}

/// Returns the vertical distance from `above` to `below`, in ems.
fn step(above: &Row, below: &Row) -> f32 {
    (below[0].y - above[0].y) / above[0].size.min(below[0].size)
}

/// Returns whether `below` continues a line that wrapped at the right `margin`.
fn wraps(above: &Row, below: &Row, margin: f32) -> bool {
    let [above] = &above[..] else { return false };
    let [below] = &below[..] else { return false };
    let starts_item = below.text.starts_with(|c: char| {
        c.is_ascii_digit() || matches!(c, '•' | '-' | '–' | '*' | '·' | '$' | '#')
    });
    above.ems() > 12.0
        && margin - above.right < 0.15 * (margin - above.left)
        && (above.size - below.size).abs() < 0.5
        && !above.text.ends_with(|c: char| c.is_ascii_digit())
        && !starts_item
}

/// Joins the lines of each table cell that wraps. Such lines are drawn consecutively, and are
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
                cell.boundaries.clear();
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

/// Groups fragments into rows by baseline, and joins those that are adjacent within a row.
fn rows(mut fragments: Vec<Fragment>) -> Vec<Row> {
    fragments.sort_by(|a, b| a.y.total_cmp(&b.y));
    let mut rows: Vec<Row> = Vec::new();
    for fragment in fragments {
        match rows.last_mut() {
            Some(row) if fragment.y - row[0].y < 0.45 * fragment.size.max(row[0].size) => {
                row.push(fragment);
            }
            _ => rows.push(vec![fragment]),
        }
    }
    for row in &mut rows {
        row.sort_by(|a, b| a.left.total_cmp(&b.left));
        let is_marked = row.len() == 2
            && is_marker(&row[0].text)
            && row[1].ems() > 3.0
            && !is_number_like(&row[1].text);
        row.dedup_by(|next, open| {
            let gap = next.left - open.right;
            let joins = gap < 0.9 * open.size || is_marked;
            if joins {
                let needs_space =
                    gap < -open.size || next.text.starts_with(|c| open.is_space(gap, c));
                open.append(if needs_space { " " } else { "" }, next);
            }
            joins
        });
    }
    rows
}

/// Whether `text` is a bullet or an item's number, such as `.1`, `4.2` or `(a)`.
fn is_marker(text: &str) -> bool {
    text.chars().count() <= MAX_MARKER_CHARS
        && text.chars().filter(|c| c.is_alphabetic()).count() <= 1
        && !text.chars().all(char::is_alphanumeric)
}

/// Formats `row` as a line, with tabs that move each cell to its column.
fn line(row: &Row, column_ends: &[f32]) -> String {
    let mut line = String::new();
    let mut reached = 0;
    for (index, cell) in row.iter().enumerate() {
        let column = column_ends
            .partition_point(|&end| end <= cell.left)
            .max(reached + usize::from(index > 0));
        line.extend(std::iter::repeat_n('\t', column - reached));
        push_reordered(&mut line, &cell.text);
        reached = column;
    }
    line
}

/// Appends `text` to `line`, converting between visual and logical order. Arabic and Hebrew are
/// laid out on the page in the reverse of their reading order.
pub(super) fn push_reordered(line: &mut String, text: &str) {
    if text.is_ascii() || !text.contains(|c| matches!(c, '\u{590}'..='\u{8ff}')) {
        return line.push_str(text);
    }
    let bidi = BidiInfo::new(text, None);
    for paragraph in &bidi.paragraphs {
        line.push_str(&bidi.reorder_line(paragraph, paragraph.range.clone()));
    }
}
