//! Finds the rows that add up others, and would double a sum.
//!
//! A label is not enough, since a customer may be called Total too. A row is a total if it says so and
//! its figure is the sum of rows beside it, or if it says so plainly and no entry follows it.

use bigdecimal::BigDecimal;
use cuecard_core::{Item, Source, TotalLabel};
use serde_json::{Map, Value};

use super::amount::{self, Spelling};
use crate::intake::row::column;

/// The indexes of rows, rising.
#[derive(Default)]
pub(super) struct Totals {
    pub(super) sure: Vec<usize>,
    /// Those that are plainly called a total, and are not the sum of anything.
    pub(super) doubtful: Vec<usize>,
}

/// The totals among all the `rows` of one table, going by the columns `names`.
pub(super) fn find(source: &Source, rows: &[usize], names: &[&String]) -> Totals {
    let labelled = rows
        .iter()
        .enumerate()
        .filter_map(|(position, &index)| Some((position, label(source.item(index))?)));
    let mut labelled: Vec<(usize, TotalLabel)> = labelled.collect();
    if let [_, .., above, last] = *rows
        && is_bare(source.item(last), source.item(above))
    {
        labelled.push((rows.len() - 1, TotalLabel::Partly));
    }
    let mut totals = Totals::default();
    if labelled.is_empty() || rows.len() < 2 {
        return totals;
    }
    let value = |position: usize, name: &str| {
        let cell = column(source.item(rows[position]), name)?;
        let read = |spelling| amount::parse(cell.trim(), spelling).map(|(value, _)| value);
        read(Spelling::Point).or_else(|| read(Spelling::Comma))
    };
    // For each column, the sum of the rows before the first label, between each two, and after the last.
    let gaps = |name: &&String| -> Vec<BigDecimal> {
        let starts = [0].into_iter().chain(labelled.iter().map(|(position, _)| position + 1));
        let ends = labelled.iter().map(|(position, _)| *position).chain([rows.len()]);
        starts
            .zip(ends)
            .map(|(start, end)| (start..end).filter_map(|position| value(position, name)).sum())
            .collect()
    };
    let gaps: Vec<Vec<BigDecimal>> = names.iter().map(gaps).collect();
    let wholes: Vec<BigDecimal> = gaps.iter().map(|gaps| gaps.iter().sum()).collect();
    let mut above = vec![BigDecimal::default(); names.len()];
    for (nth, &(position, label)) in labelled.iter().enumerate() {
        let (mut adds_up, mut has_figure) = (false, false);
        for (column, name) in names.iter().enumerate() {
            above[column] += &gaps[column][nth];
            let Some(own) = value(position, name) else { continue };
            // Rows that were rounded one by one may miss their total by a cent or two.
            let slack = BigDecimal::new(2.into(), own.fractional_digit_count().max(2));
            let sums =
                [&gaps[column][nth], &gaps[column][nth + 1], &above[column], &wholes[column]];
            adds_up |= sums.iter().any(|sum| (*sum - &own).abs() <= slack);
            has_figure = true;
        }
        // A total leaves the columns of words blank, and an entry fills them.
        let is_plain = label == TotalLabel::Plain
            && !matches!(source.item(rows[position]), Item::Row(row) if row.cells().filter(|cell| cell.contains(char::is_alphabetic)).count() > 2);
        if adds_up || (is_plain && (!has_figure || position + labelled.len() - nth == rows.len())) {
            totals.sure.push(rows[position]);
        } else if is_plain {
            totals.doubtful.push(rows[position]);
        }
    }
    totals
}

/// Whether `row` is figures alone, and leaves blank what the row `above` starts with.
fn is_bare(row: Item<'_>, above: Item<'_>) -> bool {
    let (Item::Row(row), Item::Row(above)) = (row, above) else { return false };
    row.cell(0) == Some("") && above.cell(0) != Some("") && row.cells().all(|cell| !is_words(cell))
}

fn is_words(cell: &str) -> bool {
    cell.contains(char::is_alphabetic) && amount::parse(cell, Spelling::Point).is_none()
}

/// How `item` calls itself a total: in its first cell that has words, or after its group's name.
fn label(item: Item<'_>) -> Option<TotalLabel> {
    let of = |cells: &mut dyn Iterator<Item = &str>| {
        let mut words = cells.filter(|cell| is_words(cell));
        let is_plain = |cell| TotalLabel::of(cell) == Some(TotalLabel::Plain);
        TotalLabel::of(words.next()?)
            .or_else(|| words.take(2).any(is_plain).then_some(TotalLabel::Partly))
    };
    match item {
        Item::Row(row) => of(&mut row.cells()),
        Item::Json(record) => {
            let members: Map<String, Value> = serde_json::from_str(&record.text).ok()?;
            of(&mut members.values().filter_map(Value::as_str))
        }
        _ => None,
    }
}
