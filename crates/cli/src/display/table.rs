//! Lines cells up in columns, by their width on a terminal.

use std::io::{self, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthStr as _;

use super::{BOLD, inert};

/// Writes `rows` under `headings`; the first cell of each row has its style. A heading that starts
/// with `>` aligns its column to the right.
pub(super) fn table<const N: usize>(
    out: &mut dyn Write,
    headings: [&str; N],
    rows: impl IntoIterator<Item = (Style, [String; N])>,
) -> io::Result<()> {
    wide_table(out, &headings, rows.into_iter().map(|(style, cells)| (style, cells.into())))
}

/// The like of [`table`], for any number of columns.
pub(super) fn wide_table(
    out: &mut dyn Write,
    headings: &[&str],
    rows: impl IntoIterator<Item = (Style, Vec<String>)>,
) -> io::Result<()> {
    let names = headings.iter().map(|heading| heading.trim_start_matches('>').to_owned()).collect();
    let on_one_line = |cell: String| inert(&cell).replace('\n', "\\n").replace('\t', " ");
    let rows = [(BOLD, names)].into_iter().chain(rows);
    let rows = Vec::from_iter(
        rows.map(|(style, cells)| (style, Vec::from_iter(cells.into_iter().map(on_one_line)))),
    );
    let width =
        |column: usize| rows.iter().map(|(_, cells)| cells[column].width()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..headings.len()).map(width));
    for (index, (style, cells)) in rows.iter().enumerate() {
        let mut line = String::new();
        for (column, cell) in cells.iter().enumerate() {
            let padding = " ".repeat(widths[column] - cell.width());
            let style = if column == 0 || index == 0 { *style } else { Style::new() };
            let cell = format!("{style}{cell}{style:#}");
            line.extend(if headings[column].starts_with('>') {
                [padding, cell]
            } else {
                [cell, padding]
            });
            line.push_str("  ");
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}
