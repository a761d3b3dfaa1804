//! Finds the chunks of text that start in the middle of a table.

use std::sync::Arc;

use cuecard_core::{Item, Source};
use cuecard_guard::TableTracker;
use foldhash::HashMap;

/// Maps each chunk that starts inside a plain-text table to the first two lines of that table. It
/// only includes tables whose column names help to classify their cells.
pub(crate) type OpenTables = HashMap<usize, Arc<str>>;

/// Follows the tables in the text of `source` across chunk boundaries.
pub(crate) fn open_tables(source: &Source) -> OpenTables {
    let mut open_tables = OpenTables::default();
    let mut tables = TableTracker::default();
    let lines_of = |index: usize| match source.item(index) {
        Item::Passage(passage) => passage.text.lines(),
        _ => "".lines(),
    };
    let mut lines = (0..source.len())
        .flat_map(|index| lines_of(index).map(move |line| (index, line)))
        .peekable();
    while let Some((index, line)) = lines.next() {
        let next = lines.peek().copied();
        tables.advance(line, next.map(|(_, line)| line));
        if let Some((next_index, _)) = next.filter(|(next_index, _)| *next_index != index)
            && let Some(opening) = tables.first_lines()
        {
            open_tables.insert(next_index, format!("{}\n{}\n", opening[0], opening[1]).into());
        }
    }
    open_tables
}
