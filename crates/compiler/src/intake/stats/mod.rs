//! `stats`: the exact count, sum, least and greatest value of columns, over all eligible rows.
//!
//! A model that sees fifty rows of two thousand cannot total them, and one that sees all does it
//! badly. A figure given as exact must be so: a cell that cannot be read is an error, never skipped.

mod amount;
mod totals;

use std::borrow::Cow;
use std::cmp::{max_by, min_by};

use bigdecimal::BigDecimal;
use cuecard_core::{Diagnostic, Item, Locator, Passage, Source};
use cuecard_guard::names_sensitive_data;

use self::amount::Spelling;
use super::Offer;
use super::row::{column, has_columns};
use crate::guard::quoted;
use crate::inputs::Moment;

/// The figures of one table.
#[derive(Clone)]
pub(crate) struct Statistics {
    /// The index of its offer.
    pub(crate) offer: usize,
    pub(crate) locator: Locator,
    pub(crate) rows: usize,
    /// The rows that are left out because they are totals of others.
    pub(crate) totals: usize,
    pub(crate) columns: Vec<(String, Summary)>,
}

#[derive(Default, Clone)]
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
        for (place, every_row) in tables(source, columns) {
            let has = |name: &&String| {
                every_row.iter().any(|&index| column(source.item(index), name).is_some())
            };
            let names: Vec<&String> = columns.iter().filter(has).collect();
            let totals = totals::find(source, &every_row, &names);
            let mut rows = every_row;
            rows.retain(|&index| offer.eligible.binary_search(&(index as u32)).is_ok());
            // Even the name of what has no row in the call stays out, unless it is all that was given.
            if rows.is_empty() && (offers.len() > 1 || place.is_some() || offer.is_retrieved()) {
                continue;
            }
            if let Some(&index) =
                totals.doubtful.iter().find(|index| rows.binary_search(index).is_ok())
            {
                let what = "the row is called a total, but is not the sum of the rows beside it";
                return Err(Column { source, name: names[0], rows: &rows }.refusal(index, what));
            }
            let eligible = rows.len();
            rows.retain(|index| totals.sure.binary_search(index).is_err());
            let summary =
                |name: &String| Ok((name.clone(), Column { source, name, rows: &rows }.summary()?));
            let own = Locator::Given("stats".to_owned());
            all.push(Statistics {
                offer: position,
                locator: place.map_or(own.clone(), |place| place.join(own)),
                rows: rows.len(),
                totals: eligible - rows.len(),
                columns: names.into_iter().map(summary).collect::<Result<_, Diagnostic>>()?,
            });
        }
    }
    Ok(all)
}

/// The place and the rows of each table, or list of records, that has one of `columns`.
fn tables(source: &Source, columns: &[String]) -> Vec<(Option<Locator>, Vec<usize>)> {
    let list = |index: usize| match source.item(index) {
        Item::Json(Passage { locator: Locator::Path(path), .. }) => {
            Some(&path[..path.rfind(['[', '.'])?]).filter(|parent| *parent != "$")
        }
        _ => None,
    };
    let mut tables = Vec::new();
    for (position, block) in source.blocks().iter().enumerate() {
        let rows: Vec<usize> =
            source.span(position).filter(|&index| is_row(source.item(index))).collect();
        for rows in rows.chunk_by(|&a, &b| list(a) == list(b)) {
            let place = block.as_table().and_then(|table| table.place.clone());
            let has = |name: &String| {
                rows.iter().any(|&index| column(source.item(index), name).is_some())
            };
            if columns.iter().any(has) {
                tables.push((
                    place.or(list(rows[0]).map(|path| Locator::Path(path.to_owned()))),
                    rows.to_vec(),
                ));
            }
        }
    }
    tables
}

fn is_row(item: Item<'_>) -> bool {
    has_columns(item) && !matches!(item, Item::Row(row) if row.is_continued())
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
        let is_shifted = |&&index: &&usize| matches!(self.source.item(index), Item::Row(row) if row.is_overlong());
        if let Some(&index) = self.rows.iter().find(is_shifted) {
            return Err(self.refusal(
                index,
                "the row has more cells than the header, so this one may be another column's",
            ));
        }
        let is_amount = |cell: &str| {
            [Spelling::Point, Spelling::Comma]
                .iter()
                .any(|&spelling| amount::parse(cell.trim(), spelling).is_some())
        };
        if !self.cells().any(|(_, cell)| is_amount(&cell)) {
            return Ok(self.of_other_values());
        }
        match self.of_amounts(Spelling::Point) {
            Ok(_) if let Some((index, cell)) = self.ambiguous() => Err(self.refusal(
                index,
                &format!("it is unclear whether {cell:?} has thousands or decimals"),
            )),
            Ok(summary) => Ok(summary),
            // The cell to name is the one that spoils the better reading.
            Err(first) => self.of_amounts(Spelling::Comma).map_err(|second| {
                let (index, what) = first.max(second);
                self.refusal(index, &what)
            }),
        }
    }

    /// A cell such as `1,250`, if the whole column could as well have decimal commas. That is so in
    /// a file with semicolons; in any other, a whole number beside it speaks for thousands.
    fn ambiguous(&self) -> Option<(usize, Cow<'_, str>)> {
        let has_semicolons = self.source.tables().any(|table| table.has_semicolons);
        let fits = |cell: &str| {
            (has_semicolons || cell.contains(','))
                && amount::parse(cell.trim(), Spelling::Comma).is_some()
        };
        self.cells()
            .all(|(_, cell)| fits(&cell))
            .then(|| self.cells().find(|(_, cell)| cell.contains([',', '.'])))?
    }

    /// Or the first row that is no amount in this `spelling`, and why.
    fn of_amounts(&self, spelling: Spelling) -> Result<Summary, (usize, String)> {
        let (mut count, mut sum, mut shared_unit) = (0, BigDecimal::default(), String::new());
        let mut extremes: Option<(BigDecimal, BigDecimal)> = None;
        for (index, cell) in self.cells() {
            let quoted = || {
                if names_sensitive_data(self.name) { "the value".to_owned() } else { quoted(&cell) }
            };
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
