//! `stats`: the exact count, sum, least and greatest value of columns, over all eligible rows.
//!
//! A model that sees fifty rows of two thousand cannot total them, and one that sees all does it
//! badly. A figure given as exact must be so: a cell that cannot be read is an error, never skipped.

mod amount;

use std::borrow::Cow;
use std::cmp::{max_by, min_by};
use std::ops::Range;

use bigdecimal::BigDecimal;
use cuecard_core::{Diagnostic, Item, Locator, Source};

use self::amount::Spelling;
use super::Offer;
use super::row::{column, has_columns, spans_with};
use crate::inputs::Moment;

/// The figures of one table.
pub(crate) struct Statistics {
    /// The index of its offer.
    pub(crate) offer: usize,
    pub(crate) locator: Locator,
    pub(crate) rows: usize,
    /// The rows that are left out because they are totals of others.
    pub(crate) totals: usize,
    pub(crate) columns: Vec<(String, Summary)>,
}

#[derive(Default)]
pub(crate) struct Summary {
    /// The cells that are not blank.
    pub(crate) count: usize,
    /// Of amounts only.
    pub(crate) sum: Option<String>,
    /// The least and the greatest, of amounts and dates.
    pub(crate) extremes: Option<(String, String)>,
}

pub(super) fn of(offers: &[Offer], columns: &[String]) -> Result<Vec<Statistics>, Diagnostic> {
    let mut all = Vec::new();
    for (position, offer) in offers.iter().enumerate().filter(|_| !columns.is_empty()) {
        let source = offer.source();
        let spans: Vec<Vec<Range<usize>>> =
            columns.iter().map(|name| spans_with(source, name)).collect();
        for span in (0..source.blocks().len()).map(|block| source.span(block)) {
            let names: Vec<&String> = columns
                .iter()
                .zip(&spans)
                .filter(|(_, has)| has.contains(&span))
                .map(|(name, _)| name)
                .collect();
            if names.is_empty() {
                continue;
            }
            let eligible = &offer.eligible
                [offer.eligible.partition_point(|&chunk| (chunk as usize) < span.start)..];
            let inside = eligible
                .iter()
                .map(|&chunk| chunk as usize)
                .take_while(|index| span.contains(index));
            let mut rows: Vec<usize> = inside.filter(|&index| is_row(source.item(index))).collect();
            let (all_rows, totals) = (rows.len(), totals(source, span.clone(), &names));
            rows.retain(|index| totals.binary_search(index).is_err());
            let summary =
                |name: &String| Ok((name.clone(), Column { source, name, rows: &rows }.summary()?));
            let own = Locator::Given("stats".to_owned());
            let place = source.blocks()[source.block_of(span.start)]
                .as_table()
                .and_then(|table| table.place.clone());
            all.push(Statistics {
                offer: position,
                locator: place.map_or(own.clone(), |place| place.join(own)),
                rows: rows.len(),
                totals: all_rows - rows.len(),
                columns: names.into_iter().map(summary).collect::<Result<_, Diagnostic>>()?,
            });
        }
    }
    Ok(all)
}

fn is_row(item: Item<'_>) -> bool {
    has_columns(item) && !matches!(item, Item::Row(row) if row.is_continued())
}

/// The rows that add up others, and would double a sum. A row is one if it says so, and is the last
/// or has a sum of rows above it; a customer may be called Total too.
fn totals(source: &Source, span: Range<usize>, names: &[&String]) -> Vec<usize> {
    let is_labelled =
        |&index: &usize| matches!(source.item(index), Item::Row(row) if row.is_labelled_total());
    let labelled: Vec<usize> = span.clone().filter(is_labelled).collect();
    let value = |index: usize, name: &str| {
        let cell = column(source.item(index), name)?;
        let read = |spelling| amount::parse(cell.trim(), spelling).map(|(value, _)| value);
        read(Spelling::Point).or_else(|| read(Spelling::Comma))
    };
    let (mut totals, mut start) = (Vec::new(), span.start);
    for &index in &labelled {
        let adds_up = |name: &&String| {
            let sum: BigDecimal = (start..index).filter_map(|above| value(above, name)).sum();
            index > start && value(index, name) == Some(sum)
        };
        let follows_total = start == index && totals.last() == Some(&(index.wrapping_sub(1)));
        if (index + 1 == span.end && index > span.start)
            || follows_total
            || names.iter().any(adds_up)
        {
            totals.push(index);
        }
        start = index + 1;
    }
    totals
}

struct Column<'a> {
    source: &'a Source,
    name: &'a str,
    rows: &'a [usize],
}

impl Column<'_> {
    /// The cells that are not blank, each with the index of its row.
    fn cells(&self) -> impl Iterator<Item = (usize, Cow<'_, str>)> {
        let is_blank = |cell: &str| {
            ["", "-", "–", "—", "na", "n/a", "nan", "null", "none"]
                .iter()
                .any(|blank| cell.trim().eq_ignore_ascii_case(blank))
        };
        let cells = self
            .rows
            .iter()
            .filter_map(|&index| Some((index, column(self.source.item(index), self.name)?)));
        cells.filter(move |(_, cell)| !is_blank(cell))
    }

    fn summary(&self) -> Result<Summary, Diagnostic> {
        let is_amount = |cell: &str| {
            [Spelling::Point, Spelling::Comma]
                .iter()
                .any(|&spelling| amount::parse(cell.trim(), spelling).is_some())
        };
        if !self.cells().any(|(_, cell)| is_amount(&cell)) {
            return Ok(self.of_other_values());
        }
        let could_be_decimal = |cell: &str| {
            cell.contains(',') && amount::parse(cell.trim(), Spelling::Comma).is_some()
        };
        match self.of_amounts(Spelling::Point) {
            Ok(_)
                if let Some((index, cell)) = self.cells().next()
                    && self.cells().all(|(_, cell)| could_be_decimal(&cell)) =>
            {
                Err(self.refusal(
                    index,
                    &format!(
                        "it is unclear whether the comma in {cell:?} marks thousands or decimals"
                    ),
                ))
            }
            Ok(summary) => Ok(summary),
            // The cell to name is the one that spoils the better reading.
            Err(first) => self.of_amounts(Spelling::Comma).map_err(|second| {
                let (index, what) = first.max(second);
                self.refusal(index, &what)
            }),
        }
    }

    /// Or the first row that is no amount in this `spelling`, and why.
    fn of_amounts(&self, spelling: Spelling) -> Result<Summary, (usize, String)> {
        let (mut count, mut sum, mut shared_unit) = (0, BigDecimal::default(), String::new());
        let mut extremes: Option<(BigDecimal, BigDecimal)> = None;
        for (index, cell) in self.cells() {
            let quoted = || format!("{:?}", &cell[..cell.floor_char_boundary(60)]);
            let (value, unit) = amount::parse(cell.trim(), spelling)
                .ok_or_else(|| (index, format!("{} is not a number like the others", quoted())))?;
            let may_differ = count == 0
                || ([unit, &shared_unit].contains(&"") && ![unit, &shared_unit].contains(&"%"));
            if unit != shared_unit && !may_differ {
                return Err((
                    index,
                    format!("{} is in another unit than those above it", quoted()),
                ));
            }
            if shared_unit.is_empty() {
                unit.clone_into(&mut shared_unit);
            }
            (count, sum) = (count + 1, sum + &value);
            let (least, greatest) = extremes.unwrap_or_else(|| (value.clone(), value.clone()));
            extremes = Some((least.min(value.clone()), greatest.max(value)));
        }
        let show = |value: BigDecimal| match &*shared_unit {
            unit @ ("" | "%") => value.to_plain_string() + unit,
            unit => format!("{} {unit}", value.to_plain_string()),
        };
        Ok(Summary {
            count,
            sum: Some(show(sum)),
            extremes: extremes.map(|(least, greatest)| (show(least), show(greatest))),
        })
    }

    fn of_other_values(&self) -> Summary {
        let mut dates = self.cells().map(|(_, cell)| Some((Moment::parse(cell.trim())?, cell)));
        let order = |a: &(Moment, _), b: &(Moment, _)| a.0.compare(b.0);
        let extremes = dates.next().flatten().and_then(|first| {
            dates.try_fold((first.clone(), first), |(least, greatest), date| {
                Some((min_by(least, date.clone()?, order), max_by(greatest, date?, order)))
            })
        });
        let extremes = extremes
            .map(|(least, greatest)| (least.1.trim().to_owned(), greatest.1.trim().to_owned()));
        Summary { count: self.cells().count(), sum: None, extremes }
    }

    fn refusal(&self, index: usize, what: &str) -> Diagnostic {
        let (file, locator, name) =
            (&self.source.name, self.source.item(index).locator(), self.name);
        Diagnostic::error(
            "stats-failed",
            format!("{file}#{locator}: `{name}` cannot be summed: {what}"),
        )
        .hint("save the column as plain numbers such as 1234.5, or leave the row out with `where`")
    }
}
