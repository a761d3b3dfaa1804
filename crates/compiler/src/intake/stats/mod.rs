//! Computes `stats`: the exact count, sum, minimum and maximum of columns over all eligible rows.
//!
//! A model that sees 50 of 2,000 rows cannot total them, and one that sees them all does it badly.
//! The results are presented as exact, so a cell that cannot be parsed is an error and is never
//! skipped.

mod column;
mod totals;

use cuecard_core::{Diagnostic, Item, Locator, Passage, Source};

use self::column::Column;
use crate::index::FilteredSource;
use crate::index::columns::{column, is_record};
use crate::ir::Statistics;

/// Returns the statistics of `columns` for each table that has one of them.
pub(super) fn compute<'a>(
    filtered_sources: &[FilteredSource],
    columns: &'a [String],
) -> Result<Vec<Statistics>, Diagnostic> {
    let mut all = Vec::new();
    if columns.is_empty() {
        return Ok(all);
    }
    for (position, filtered) in filtered_sources.iter().enumerate() {
        let source = filtered.source();
        for (location, all_rows) in tables(source, columns) {
            let has_column = |name: &&String| {
                all_rows.iter().any(|&index| column(source.item(index), name).is_some())
            };
            let read = |name: &'a String| Column::new(source, name, &all_rows);
            let columns: Vec<Column<'_>> = columns.iter().filter(has_column).map(read).collect();
            if let Some(&last) = all_rows.last()
                && matches!(source.item(last), Item::Row(row) if row.table().is_incomplete)
            {
                let why = "more rows seem to follow this one, in text that could not be read as part of the table";
                return Err(columns[0].error(last, why).hint(
                    "check the table with `cuecard inspect`, or use an export of it as CSV",
                ));
            }
            let totals = totals::find(source, &all_rows, &columns);
            let mut rows = all_rows;
            rows.retain(|&index| filtered.eligible.binary_search(&(index as u32)).is_ok());
            // Do not even name a table with no eligible rows, unless it is the only content.
            if rows.is_empty()
                && (filtered_sources.len() > 1 || location.is_some() || filtered.is_retrieved())
            {
                continue;
            }
            let is_eligible = |(index, _): &&(usize, &str)| rows.binary_search(index).is_ok();
            if let Some(&(index, why)) = totals.doubtful.iter().find(is_eligible) {
                return Err(columns[0].error(index, why));
            }
            let eligible = rows.len();
            rows.retain(|index| totals.certain.binary_search(index).is_err());
            let summary =
                |column: &Column<'_>| Ok((column.name.to_owned(), column.summary(&rows)?));
            let stats_locator = Locator::Custom("stats".to_owned());
            all.push(Statistics {
                source_index: position,
                locator: location
                    .map_or(stats_locator.clone(), |location| location.join(stats_locator)),
                rows: rows.len(),
                totals: eligible - rows.len(),
                columns: columns.iter().map(summary).collect::<Result<_, Diagnostic>>()?,
            });
        }
    }
    Ok(all)
}

/// Returns the location and rows of each table or list of records that has one of `columns`.
fn tables(source: &Source, columns: &[String]) -> Vec<(Option<Locator>, Vec<usize>)> {
    let list = |index: usize| match source.item(index) {
        Item::Json(Passage { locator: Locator::Path(path), .. }) => {
            let parent = &path[..path.rfind(['[', '.'])?];
            (parent != "$").then_some(parent)
        }
        _ => None,
    };
    let mut tables = Vec::new();
    for (position, block) in source.blocks().iter().enumerate() {
        let rows: Vec<usize> =
            source.chunk_range(position).filter(|&index| is_record(source.item(index))).collect();
        for rows in rows.chunk_by(|&a, &b| list(a) == list(b)) {
            let location = block.as_table().and_then(|table| table.locator.clone());
            let has_column = |name: &String| {
                rows.iter().any(|&index| column(source.item(index), name).is_some())
            };
            if columns.iter().any(has_column) {
                tables.push((
                    location.or(list(rows[0]).map(|path| Locator::Path(path.to_owned()))),
                    rows.to_vec(),
                ));
            }
        }
    }
    tables
}
