//! Computes the statistics of one column.

use std::borrow::Cow;
use std::cmp::{max_by, min_by};

use bigdecimal::BigDecimal;
use cuecard_core::{Code, Diagnostic, Item, Row, RowKind, Source, find_column};
use cuecard_guard::is_sensitive_field_name;

use crate::cells::{self, AmountError, Notation};
use crate::index::columns::{notation, whole_cell};
use crate::ir::{Summary, Timestamp, quoted};

/// A column of a table or of a list of records. Rows are identified by their chunk indexes.
pub(super) struct Column<'a> {
    source: &'a Source,
    pub(super) name: &'a str,
    /// The column's index, if it is in a table.
    pub(super) position: Option<usize>,
    notation: Notation,
    /// A row whose cells are known to be in the right columns.
    aligned_row: Option<Row<'a>>,
}

impl<'a> Column<'a> {
    /// Creates the column `name` of the table that has these `rows`.
    pub(super) fn new(source: &'a Source, name: &'a str, rows: &[usize]) -> Self {
        let mut table_rows = rows.iter().map_while(|&index| match source.item(index) {
            Item::Row(row) => Some(row),
            _ => None,
        });
        let position =
            table_rows.clone().next().and_then(|row| find_column(&row.table().columns, name));
        let aligned_row = table_rows.find(|row| row.kind() == RowKind::Data);
        Self {
            source,
            name,
            position,
            notation: notation(source, rows.iter().copied(), name),
            aligned_row,
        }
    }

    fn cell(&self, index: usize) -> Option<Cow<'a, str>> {
        whole_cell(self.source.item(index), self.name, self.position)
            .filter(|cell| !cells::is_missing(cell))
    }

    /// Returns the number in the row at `index`, if any.
    pub(super) fn value(&self, index: usize) -> Option<BigDecimal> {
        Some(self.notation.amount(&self.cell(index)?).ok()?.value)
    }

    /// Returns the non-blank cells of `rows`, each with its row index.
    fn cells(&self, rows: &[usize]) -> impl Iterator<Item = (usize, Cow<'a, str>)> {
        rows.iter().filter_map(|&index| Some((index, self.cell(index)?)))
    }

    /// Returns the statistics of `rows`. Fails if a cell is misaligned or cannot be summed.
    pub(super) fn summary(&self, rows: &[usize]) -> Result<Summary, Diagnostic> {
        for &index in rows {
            if let Item::Row(row) = self.source.item(index)
                && let Some(cause) = row.kind().misalignment()
                && self.may_be_shifted(row)
            {
                return Err(
                    self.error(index, &format!("{cause}, so this one may be another column's"))
                );
            }
        }
        if self.cells(rows).any(|(_, cell)| cells::is_amount(&cell)) {
            self.of_amounts(rows)
        } else {
            Ok(self.of_other_values(rows))
        }
    }

    /// Returns whether this column's amount may be in another cell of `row`, which does not match
    /// the header. A row that only omits trailing blank cells is common, and is recognized by
    /// having no amount in a text column.
    fn may_be_shifted(&self, row: Row<'_>) -> bool {
        let (Some(position), Some(aligned)) = (self.position, self.aligned_row) else {
            return matches!(row.kind(), RowKind::TooManyCells | RowKind::OtherHeader);
        };
        let has_stray_amount = |column: usize| {
            row.cell(column).is_some_and(cells::is_amount)
                && !aligned.cell(column).is_some_and(cells::is_amount)
        };
        match row.kind() {
            RowKind::TooFewCells => (0..position).any(has_stray_amount),
            RowKind::ExtraBlankCells => has_stray_amount(position + 1),
            RowKind::UnnamedCell => false,
            _ => true,
        }
    }

    /// Returns the count, sum and extremes of a column whose cells are amounts in one unit.
    fn of_amounts(&self, rows: &[usize]) -> Result<Summary, Diagnostic> {
        let mut count = 0;
        let mut sum = BigDecimal::default();
        let mut shared_unit = String::new();
        let mut extremes: Option<(BigDecimal, BigDecimal)> = None;
        for (index, cell) in self.cells(rows) {
            let shown = || {
                if is_sensitive_field_name(self.name) {
                    "the value".to_owned()
                } else {
                    quoted(&cell)
                }
            };
            let amount = self.notation.amount(&cell).map_err(|why| match why {
                AmountError::NotANumber => {
                    self.error(index, &format!("{} is not a number like the others", shown()))
                }
                _ => self.error(index, &why.explain(&shown())),
            })?;
            let units = [amount.unit, &shared_unit];
            let may_differ = count == 0 || (units.contains(&"") && !units.contains(&"%"));
            if amount.unit != shared_unit && !may_differ {
                return Err(self.error(
                    index,
                    &format!("{} is in a different unit from the values above it", shown()),
                ));
            }
            if shared_unit.is_empty() {
                amount.unit.clone_into(&mut shared_unit);
            }
            count += 1;
            sum += &amount.value;
            match &mut extremes {
                Some((least, _)) if amount.value < *least => *least = amount.value,
                Some((_, greatest)) if amount.value >= *greatest => *greatest = amount.value,
                Some(_) => {}
                None => extremes = Some((amount.value.clone(), amount.value)),
            }
        }
        let show = |value: BigDecimal| match &*shared_unit {
            unit @ ("" | "%") => value.to_plain_string() + unit,
            unit => format!("{} {unit}", value.to_plain_string()),
        };
        let extremes = extremes.map(|(least, greatest)| (show(least), show(greatest)));
        Ok(Summary { count, sum: Some(show(sum)), extremes })
    }

    /// Returns the count, and also the earliest and latest values if every cell is a date.
    fn of_other_values(&self, rows: &[usize]) -> Summary {
        let mut dates = self.cells(rows).map(|(_, cell)| Some((self.notation.date(&cell)?, cell)));
        let order = |a: &(Timestamp, _), b: &(Timestamp, _)| a.0.compare(b.0);
        let extremes = dates.next().flatten().and_then(|first| {
            dates.try_fold((first.clone(), first), |(least, greatest), date| {
                Some((min_by(least, date.clone()?, order), max_by(greatest, date?, order)))
            })
        });
        let extremes = extremes
            .map(|(least, greatest)| (least.1.trim().to_owned(), greatest.1.trim().to_owned()));
        Summary { count: self.cells(rows).count(), sum: None, extremes }
    }

    pub(super) fn error(&self, index: usize, why: &str) -> Diagnostic {
        let locator = self.source.item(index).locator();
        let message =
            format!("{}#{locator}: `{}` cannot be summed: {why}", self.source.name, self.name);
        Diagnostic::error(Code::StatsFailed, message).hint(
            "save the column as plain numbers such as 1234.5, or leave the row out with `where`",
        )
    }
}
