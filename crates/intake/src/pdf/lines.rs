//! Sets the fragments of one region as text: a paragraph on one line, and the cells of a table's row
//! with a tab for each column, so that a value stays under its heading where others are blank.

use unicode_bidi::BidiInfo;

use super::fragments::Fragment;
use super::tables::{Row, column_ends, part_cells};
use super::words::push_wrapped;
use crate::table::is_figure;

/// The most lines of a cell that are joined.
const CELL_LINES: usize = 20;

/// A list's number or bullet is no longer than this, in characters.
const MARKER: usize = 5;

/// A line of more ems than this is text, and ends a table.
const LONE_CELL: f32 = 16.0;

pub(super) fn text(region: Vec<Fragment>) -> String {
    let mut rows = rows(with_whole_cells(region));
    let margin = rows.iter().map(|row| row[row.len() - 1].right).fold(0.0, f32::max);
    let mut steps: Vec<f32> = rows.windows(2).map(|pair| step(&pair[0], &pair[1])).collect();
    steps.sort_by(f32::total_cmp);
    // Most steps are from one line of a paragraph to the next, whatever the spacing.
    let leading = steps.get(steps.len() / 3).map_or(1.2, |usual| usual.clamp(1.0, 2.2));

    // A row of a table may have one cell only, as a subheading has.
    let is_cells = |row: &Row| row.len() > 1 || row[0].ems() < LONE_CELL;
    let is_one_table = |a: &Row, b: &Row| {
        (a.len() > 1 && b.len() > 1 && step(a, b) < 5.0)
            || (is_cells(a)
                && is_cells(b)
                && step(a, b) < 2.4
                && (a[0].size - b[0].size).abs() < 1.5)
    };
    let lengths: Vec<usize> = rows.chunk_by(is_one_table).map(<[Row]>::len).collect();
    let (mut text, mut above, mut rest) = (String::new(), None::<&Row>, &mut rows[..]);
    for length in lengths {
        let run;
        (run, rest) = rest.split_at_mut(length);
        part_cells(run);
        let (run, columns) = (&*run, column_ends(run));
        for row in run {
            let line = line(row, &columns);
            match above {
                None => text = line,
                Some(above)
                    if step(above, row) > 1.25 * leading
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

/// How far `below` is below `above`, in ems.
fn step(above: &Row, below: &Row) -> f32 {
    (below[0].y - above[0].y) / above[0].size.min(below[0].size)
}

/// Whether `below` goes on with a line that was full.
fn wraps(above: &Row, below: &Row, margin: f32) -> bool {
    let ([above], [below]) = (&above[..], &below[..]) else { return false };
    let starts_item = below.text.starts_with(|c: char| {
        c.is_ascii_digit() || matches!(c, '•' | '-' | '–' | '*' | '·' | '$' | '#')
    });
    above.ems() > 12.0
        && margin - above.right < 0.15 * (margin - above.left)
        && (above.size - below.size).abs() < 0.5
        && !above.text.ends_with(|c: char| c.is_ascii_digit())
        && !starts_item
}

/// Joins the lines of each cell that wraps. They were drawn one after another, and beside the cell
/// that was drawn before or after them.
fn with_whole_cells(drawn: Vec<Fragment>) -> Vec<Fragment> {
    let is_next_line = |above: &Fragment, below: &Fragment| {
        (0.7..1.45).contains(&((below.y - above.y) / above.size))
            && below.left < above.right
            && above.left < below.right
    };
    let mut joins = vec![false; drawn.len()];
    let mut start = 0;
    for stack in drawn.chunk_by(is_next_line) {
        let (end, first, last) = (start + stack.len(), &stack[0], &stack[stack.len() - 1]);
        let is_before =
            |cell: &&Fragment| cell.right < first.left && cell.y > first.y - first.size / 2.0;
        let is_after =
            |cell: &&Fragment| cell.left > last.right && cell.y < last.y - last.size / 2.0;
        let lines = match (drawn[..start].last().filter(is_before), drawn.get(end).filter(is_after))
        {
            (Some(before), _) => {
                0..stack
                    .iter()
                    .take_while(|line| line.left > before.right && !is_figure(&line.text))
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
        if (2..=CELL_LINES).contains(&lines.len()) {
            joins[start + lines.start + 1..start + lines.end].fill(true);
        }
        start = end;
    }
    // Each with the baseline of its last line.
    let mut cells: Vec<(Fragment, f32)> = Vec::with_capacity(drawn.len());
    for (fragment, joins) in drawn.into_iter().zip(joins) {
        let y = fragment.y;
        match cells.last_mut() {
            Some((cell, bottom)) if joins => {
                cell.seams.clear();
                push_wrapped(&mut cell.text, &fragment.text);
                (cell.left, cell.right, *bottom) =
                    (cell.left.min(fragment.left), cell.right.max(fragment.right), y);
            }
            _ => cells.push((fragment, y)),
        }
    }
    // Cells may be set at the top, middle or foot of their row; they all take its highest baseline.
    let mut start = 0;
    while let Some((first, bottom)) = cells.get(start) {
        let (mut top, mut bottom, mut end) = (first.y, *bottom, start + 1);
        while let Some((next, its_bottom)) = cells.get(end).filter(|(next, its_bottom)| {
            next.left > cells[end - 1].0.right
                && next.y < bottom + next.size / 4.0
                && *its_bottom > top - next.size / 4.0
        }) {
            (top, bottom, end) = (top.min(next.y), bottom.max(*its_bottom), end + 1);
        }
        cells[start..end].iter_mut().for_each(|(cell, _)| cell.y = top);
        start = end;
    }
    cells.into_iter().map(|(cell, _)| cell).collect()
}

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
            && !is_figure(&row[1].text);
        row.dedup_by(|next, open| {
            let gap = next.left - open.right;
            let joins = gap < 0.9 * open.size || is_marked;
            if joins {
                let is_apart = gap < -open.size || next.text.starts_with(|c| open.is_space(gap, c));
                open.append(if is_apart { " " } else { "" }, next);
            }
            joins
        });
    }
    rows
}

/// Whether `text` is a bullet or an item's number, such as `.1`, `4.2` or `(a)`.
fn is_marker(text: &str) -> bool {
    text.chars().count() <= MARKER
        && text.chars().filter(|c| c.is_alphabetic()).count() <= 1
        && !text.chars().all(char::is_alphanumeric)
}

fn line(row: &Row, column_ends: &[f32]) -> String {
    let (mut line, mut reached) = (String::new(), 0);
    for (index, cell) in row.iter().enumerate() {
        let column = column_ends
            .partition_point(|&end| end <= cell.left)
            .max(reached + usize::from(index > 0));
        line.extend(std::iter::repeat_n('\t', column - reached));
        push_turned(&mut line, &cell.text);
        reached = column;
    }
    line
}

/// Arabic and Hebrew lie on the page in the reverse of the order in which they are read. This turns the one
/// order into the other.
pub(super) fn push_turned(line: &mut String, text: &str) {
    if text.is_ascii() || !text.contains(|c| matches!(c, '\u{590}'..='\u{8ff}')) {
        return line.push_str(text);
    }
    let bidi = BidiInfo::new(text, None);
    line.extend(bidi.paragraphs.iter().map(|one| bidi.reorder_line(one, one.range.clone())));
}
