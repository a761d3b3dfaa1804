//! Aligns table cells by their display width in a terminal.

use std::io::{self, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthStr as _;

use super::{BOLD, escape_controls};

/// Writes `rows` under `headings`. A row's style applies to its first cell. A heading that starts
/// with `>` right-aligns its column.
pub(super) fn table<const N: usize>(
    out: &mut dyn Write,
    headings: [&str; N],
    rows: impl IntoIterator<Item = (Style, [String; N])>,
) -> io::Result<()> {
    dynamic_table(out, &headings, rows.into_iter().map(|(style, cells)| (style, cells.into())))
}

/// Writes a [`table`] whose number of columns is known only at run time.
pub(super) fn dynamic_table(
    out: &mut dyn Write,
    headings: &[&str],
    rows: impl IntoIterator<Item = (Style, Vec<String>)>,
) -> io::Result<()> {
    let names = headings.iter().map(|heading| heading.trim_start_matches('>').to_owned()).collect();
    let on_one_line = |cell: String| escape_controls(&cell).replace('\n', "\\n").replace('\t', " ");
    let rows = [(BOLD, names)].into_iter().chain(rows);
    let rows: Vec<(Style, Vec<String>)> =
        rows.map(|(style, cells)| (style, cells.into_iter().map(on_one_line).collect())).collect();
    let width =
        |column: usize| rows.iter().map(|(_, cells)| cells[column].width()).max().unwrap_or(0);
    let widths: Vec<_> = (0..headings.len()).map(width).collect();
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
