//! Finds total and subtotal rows, which would be counted twice in a sum.
//!
//! A label is not enough evidence, since a customer may be called Total. Neither is arithmetic,
//! since 1 + 2 = 3. A row is a total if its label and its value agree, or if it has an aggregate
//! formula. If they disagree, the row is doubtful, and `stats` returns an error instead of a sum.
//! An ordinary data row is called an entry.

use bigdecimal::{BigDecimal, Zero as _};
use cuecard_core::{Item, Source, TotalLabel};
use foldhash::HashMap;
use serde_json::{Map, Value};

use super::column::Column;
use crate::cells;

/// The maximum number of preceding entries that a subtotal is compared with.
const GROUP_ROWS: usize = 100;

const UNEXPLAINED: &str = "the row is called a total, but is not the sum of the rows beside it";
const UNLABELLED: &str = "the row may be a total of the other rows; label it Total if it is one";

const MAY_BE_BALANCE: &str =
    "the row may be a balance; label it Opening balance or Closing balance if it is one";

/// The indexes of total rows, in ascending order.
#[derive(Default)]
pub(super) struct Totals {
    /// Rows that are known to be totals.
    pub(super) certain: Vec<usize>,
    /// Rows that may be totals, each with the reason for the doubt.
    pub(super) doubtful: Vec<(usize, &'static str)>,
}

/// The evidence that a row is a total, apart from its numbers.
#[derive(Clone, Copy, Default)]
struct RowFeatures {
    label: Option<TotalLabel>,
    /// A summed cell of the row has an aggregate formula, such as `SUM`.
    is_formula: bool,
    /// The row has no text, and it leaves its first cell blank and some cell that the neighboring
    /// entry fills.
    is_unlabeled_figure: bool,
    /// The row has a blank cell where the neighboring entry has a value.
    is_sparse: bool,
    /// The row has a date or an ID in the same column as the neighboring entry.
    has_key: bool,
    /// The row has text in more than two cells. A total usually leaves most text columns blank.
    has_many_texts: bool,
}

impl RowFeatures {
    /// Returns whether nothing but its number could mark the row as a total.
    fn is_ordinary(self) -> bool {
        self.label.is_none() && !self.is_formula && !self.is_unlabeled_figure
    }

    fn is_named_total(self) -> bool {
        self.label >= Some(TotalLabel::Phrase)
    }
}

/// The decision about one row.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RowClass {
    Entry,
    Total,
    /// The row may be a total, for this reason.
    Doubtful(&'static str),
}

/// How a row's number relates to the entries around it, from the weakest match to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SumMatch {
    NoNumber,
    None,
    /// It is at least as large as every entry above it.
    Greatest,
    /// It is the mean of the entries above it.
    Mean,
    /// It equals the only entry of a group.
    OneRow,
    /// It is the sum of the last few entries above it.
    SomeRows,
    /// It is the sum of a whole group or of the table, allowing for rounding in each row.
    Rounded,
    /// It is the sum of a whole group or of the table.
    Exact,
}

/// Finds the totals among the `rows` of one table, using the values in `columns`.
pub(super) fn find(source: &Source, rows: &[usize], columns: &[Column<'_>]) -> Totals {
    let mut totals = Totals::default();
    if rows.len() < 2 {
        return totals;
    }
    let features = row_features(source, rows, columns);
    let mut sums: Vec<RunningSums> =
        columns.iter().map(|column| RunningSums::new(column, rows, &features)).collect();
    // A row whose label only hints at a total is nearly always an entry.
    let last_entry = features.iter().rposition(|features| {
        features.label <= Some(TotalLabel::Hint)
            && !features.is_unlabeled_figure
            && !features.is_formula
    });
    let subtotal_labels =
        features.iter().filter(|features| features.label >= Some(TotalLabel::TotalInName)).count();
    let mut classes = Vec::with_capacity(rows.len());
    for (position, &features) in features.iter().enumerate() {
        let is_at_an_end = position == 0 || position + 1 == rows.len();
        let class = if !features.is_ordinary() {
            let sum_match =
                sums.iter().map(|sums| sums.compare(position)).max().unwrap_or(SumMatch::NoNumber);
            let position_in_table = if Some(position) <= last_entry {
                TablePosition::AmongEntries
            } else if classes.last() == Some(&RowClass::Total) {
                TablePosition::BelowTotal
            } else {
                TablePosition::Foot
            };
            let has_subtotals = subtotal_labels > 1;
            classify(features, sum_match, position_in_table, has_subtotals)
        } else if is_at_an_end
            && !features.has_key
            && sums.iter().any(|sums| sums.is_sum_of_others(position))
        {
            RowClass::Doubtful(UNLABELLED)
        } else {
            RowClass::Entry
        };
        for sums in &mut sums {
            sums.advance(position, class);
        }
        classes.push(class);
    }
    // A grand total at the foot shows whether the doubtful rows above it are entries.
    let has_grand_total =
        features[rows.len() - 1].is_named_total() && classes[rows.len() - 1] == RowClass::Total;
    let resolved =
        if has_grand_total { sums.iter().find_map(RunningSums::resolve_doubts) } else { None };
    for (&index, class) in rows.iter().zip(classes) {
        match (class, resolved) {
            (RowClass::Total, _) | (RowClass::Doubtful(_), Some(RowClass::Total)) => {
                totals.certain.push(index);
            }
            (RowClass::Doubtful(why), None) => totals.doubtful.push((index, why)),
            _ => {}
        }
    }
    totals
}

/// The position of a row in its table. A row is at the foot if no entry follows it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TablePosition {
    AmongEntries,
    Foot,
    /// At the foot, directly below a total.
    BelowTotal,
}

/// Classifies a row. `has_subtotals` means that several rows of the table are labeled as totals.
fn classify(
    features: RowFeatures,
    sum_match: SumMatch,
    position_in_table: TablePosition,
    has_subtotals: bool,
) -> RowClass {
    use TotalLabel::{Balance, Hint, Phrase, Plain, PossibleBalance, Statistic, TotalInName};
    let is_like_entry = features.has_key || features.has_many_texts;
    let is_at_foot = position_in_table != TablePosition::AmongEntries;
    let is_set_apart =
        position_in_table == TablePosition::BelowTotal || features.is_sparse && !features.has_key;
    match (features.label, sum_match) {
        _ if features.is_formula => RowClass::Total,
        (Some(Balance), _) | (Some(PossibleBalance), SumMatch::NoNumber) => RowClass::Total,
        (Some(PossibleBalance | Statistic), _) if is_set_apart && !features.has_many_texts => {
            RowClass::Total
        }
        (Some(PossibleBalance), _) => RowClass::Doubtful(MAY_BE_BALANCE),
        (Some(Statistic), SumMatch::Mean) if is_at_foot => RowClass::Total,
        (Some(Statistic), _) if is_at_foot && !is_like_entry => RowClass::Doubtful(UNEXPLAINED),
        (Some(Plain | Phrase | TotalInName), SumMatch::OneRow) if is_set_apart || has_subtotals => {
            RowClass::Total
        }
        (Some(Plain | Phrase), SumMatch::OneRow) if !is_like_entry => RowClass::Total,
        (Some(TotalInName | Hint), SumMatch::OneRow) if is_like_entry => RowClass::Entry,
        (_, SumMatch::OneRow) => RowClass::Doubtful(UNLABELLED),
        (Some(Plain | Phrase), SumMatch::NoNumber) if !features.has_many_texts => RowClass::Total,
        (Some(Plain | Phrase), SumMatch::SomeRows | SumMatch::Rounded | SumMatch::Exact) => {
            RowClass::Total
        }
        (Some(Plain), _)
            if is_at_foot && (!is_like_entry || position_in_table == TablePosition::BelowTotal) =>
        {
            RowClass::Total
        }
        (Some(Plain | Phrase), SumMatch::None | SumMatch::Greatest | SumMatch::Mean)
            if !features.has_many_texts =>
        {
            RowClass::Doubtful(UNEXPLAINED)
        }
        (Some(Phrase), SumMatch::Greatest) => RowClass::Doubtful(UNEXPLAINED),
        (Some(TotalInName), SumMatch::Exact) => RowClass::Total,
        (Some(Hint), SumMatch::Exact) if is_like_entry => RowClass::Doubtful(UNLABELLED),
        (Some(Hint), SumMatch::Exact) => RowClass::Total,
        (Some(TotalInName | Hint), SumMatch::Rounded) | (Some(TotalInName), SumMatch::SomeRows)
            if !is_like_entry =>
        {
            RowClass::Doubtful(UNLABELLED)
        }
        (Some(TotalInName), SumMatch::Greatest) if is_at_foot && !is_like_entry => {
            RowClass::Doubtful(UNEXPLAINED)
        }
        (None, SumMatch::Exact | SumMatch::Rounded) if features.is_unlabeled_figure => {
            RowClass::Total
        }
        (None, SumMatch::SomeRows) if features.is_unlabeled_figure => {
            RowClass::Doubtful(UNLABELLED)
        }
        (None, SumMatch::Greatest) if features.is_unlabeled_figure && is_at_foot => {
            RowClass::Doubtful(UNLABELLED)
        }
        _ => RowClass::Entry,
    }
}

/// Returns the features of each of `rows`.
fn row_features(source: &Source, rows: &[usize], columns: &[Column<'_>]) -> Vec<RowFeatures> {
    let is_words = |cell: &str| cell.contains(char::is_alphabetic) && !cells::is_amount(cell);
    let is_summed =
        |position: usize| columns.iter().any(|column| column.position == Some(position));
    let is_key =
        |cell: &str| cell.contains(|c: char| c.is_ascii_digit()) && !cells::is_amount(cell);
    // Most tables repeat a few texts many times.
    let mut known_labels: HashMap<&str, Option<TotalLabel>> = HashMap::default();
    let mut entry_above = None;
    let mut all = Vec::with_capacity(rows.len());
    for (position, &index) in rows.iter().enumerate() {
        let mut features = RowFeatures::default();
        match source.item(index) {
            Item::Row(row) => {
                let mut texts = 0;
                for cell in row.cells().filter(|cell| is_words(cell)) {
                    let label = *known_labels.entry(cell).or_insert_with(|| TotalLabel::of(cell));
                    // In a later column, "Total" or "Average" may be a plan or a rating.
                    let is_value = texts > 0
                        && matches!(
                            label,
                            Some(
                                TotalLabel::Plain
                                    | TotalLabel::Statistic
                                    | TotalLabel::PossibleBalance
                            )
                        );
                    features.label = features.label.max(if is_value {
                        Some(TotalLabel::TotalInName)
                    } else {
                        label
                    });
                    texts += 1;
                }
                features.has_many_texts = texts > 2;
                let aggregates = &row.table().aggregate_cells;
                let is_aggregate = |column| aggregates.binary_search(&(row.index, column)).is_ok();
                features.is_formula =
                    columns.iter().filter_map(|column| column.position).any(is_aggregate);
                let neighbor = entry_above.or_else(|| rows.get(position + 1).copied());
                if let Some(Item::Row(neighbor)) = neighbor.map(|index| source.item(index)) {
                    let pairs = || {
                        row.cells()
                            .zip(neighbor.cells())
                            .enumerate()
                            .filter(|(column, _)| !is_summed(*column))
                    };
                    let is_blank = |cell: &str| cell.trim().is_empty();
                    features.is_sparse =
                        pairs().any(|(_, (cell, other))| is_blank(cell) && !is_blank(other));
                    features.is_unlabeled_figure =
                        texts == 0 && features.is_sparse && row.cell(0).is_some_and(is_blank);
                    if !features.is_ordinary() || position == 0 || position + 1 == rows.len() {
                        features.has_key = pairs().any(|(column, (cell, other))| {
                            is_key(cell) && is_key(other) || column == 0 && cells::is_amount(cell)
                        });
                    }
                }
            }
            Item::Json(record) => {
                let members: Map<String, Value> =
                    serde_json::from_str(&record.text).unwrap_or_default();
                let mut texts =
                    members.values().filter_map(Value::as_str).filter(|text| is_words(text));
                let first = texts.next().and_then(TotalLabel::of);
                let later =
                    texts.filter_map(TotalLabel::of).max().min(Some(TotalLabel::TotalInName));
                features.label = first.max(later);
                // JSON is written by programs, which do not leave a total unlabeled.
                features.has_key = features.label <= Some(TotalLabel::Hint);
            }
            _ => features.has_key = true,
        }
        if features.is_ordinary() {
            entry_above = Some(index);
        }
        all.push(features);
    }
    all
}

/// The sum of some entries, and the number of them that are not zero.
#[derive(Clone, Default)]
struct Sum {
    value: BigDecimal,
    count: u32,
}

impl Sum {
    fn add(&mut self, value: &BigDecimal) {
        self.value += value;
        self.count += u32::from(!value.is_zero());
    }
}

/// The running sums of one column, updated as its rows are classified from top to bottom.
struct RunningSums {
    values: Vec<Option<BigDecimal>>,
    /// For each row that may be a total, the sum of the ordinary rows between it and the next such row.
    below: HashMap<usize, Sum>,
    /// The sum of all ordinary rows.
    all_entries: Sum,
    /// The sum of the entries above the current row.
    above: Sum,
    /// The sum of the entries since the last total.
    group: Sum,
    /// The sum of the doubtful rows above the current row.
    doubtful: Sum,
    greatest: BigDecimal,
    /// The positions of the entries above the current row.
    entries: Vec<usize>,
}

impl RunningSums {
    fn new(column: &Column<'_>, rows: &[usize], features: &[RowFeatures]) -> Self {
        let values: Vec<_> = rows.iter().map(|&index| column.value(index)).collect();
        let mut below = HashMap::default();
        let mut run = Sum::default();
        let mut all_entries = Sum::default();
        for (position, value) in values.iter().enumerate().rev() {
            if !features[position].is_ordinary() {
                below.insert(position, std::mem::take(&mut run));
            } else if let Some(value) = value {
                run.add(value);
                all_entries.add(value);
            }
        }
        Self {
            values,
            below,
            all_entries,
            above: Sum::default(),
            group: Sum::default(),
            doubtful: Sum::default(),
            greatest: BigDecimal::default(),
            entries: Vec::new(),
        }
    }

    /// Adds the row at `position`, classified as `class`, to the running sums.
    fn advance(&mut self, position: usize, class: RowClass) {
        match (class, &self.values[position]) {
            (RowClass::Total, _) => self.group = Sum::default(),
            (RowClass::Doubtful(_), Some(value)) => self.doubtful.add(value),
            (RowClass::Entry, Some(value)) => {
                self.above.add(value);
                self.group.add(value);
                if value.abs() > self.greatest {
                    self.greatest = value.abs();
                }
                self.entries.push(position);
            }
            (_, None) => {}
        }
    }

    /// Compares the number at `position` with the entries around it.
    fn compare(&self, position: usize) -> SumMatch {
        let Some(value) = &self.values[position] else { return SumMatch::NoNumber };
        let decimals = value.fractional_digit_count().max(0);
        let sums = [&self.group, &self.above, &self.below[&position], &self.all_entries];
        let differences = || {
            sums.iter()
                .filter(|sum| sum.count > 0)
                .map(|sum| ((&sum.value - value).abs(), sum.count))
        };
        // Rows that were rounded one by one may miss their total by a cent or two.
        let tolerance = BigDecimal::new(2.into(), decimals.max(2));
        let exact = differences().filter(|(difference, _)| *difference <= tolerance);
        match exact.map(|(_, count)| count).max() {
            Some(1) => return SumMatch::OneRow,
            Some(_) => return SumMatch::Exact,
            None => {}
        }
        let is_rounded = |(difference, count): (BigDecimal, u32)| {
            difference <= BigDecimal::new((count * 5).into(), decimals + 1)
                && difference * 20 < value.abs()
        };
        if differences().any(is_rounded) {
            return SumMatch::Rounded;
        }
        let mut sum = BigDecimal::default();
        for (count, &entry) in self.entries.iter().rev().take(GROUP_ROWS).enumerate() {
            sum += self.values[entry].as_ref().unwrap_or(&BigDecimal::default());
            if count > 0 && sum == *value {
                return SumMatch::SomeRows;
            }
        }
        let count = self.entries.len() as u64;
        if count > 1
            && (value * count - &self.above.value).abs() * 2
                <= BigDecimal::new(count.into(), decimals)
        {
            SumMatch::Mean
        } else if self.above.count > 1 && value.abs() >= self.greatest {
            SumMatch::Greatest
        } else {
            SumMatch::None
        }
    }

    /// Returns whether the ordinary row at `position` equals the sum of all others, and a
    /// coincidence is unlikely.
    fn is_sum_of_others(&self, position: usize) -> bool {
        let Some(value) = self.values[position].as_ref().filter(|value| !value.is_zero()) else {
            return false;
        };
        let others = self.all_entries.count - 1;
        let is_significant = others > 3
            || (others == 3 && value.abs() >= 100)
            || (others == 2 && value.normalized().digits() > 2);
        is_significant && value.double() == self.all_entries.value
    }

    /// Classifies the doubtful rows by whether the last row is the sum of the entries with or
    /// without them.
    fn resolve_doubts(&self) -> Option<RowClass> {
        let last = self.values.last()?.as_ref()?;
        if self.doubtful.value.is_zero() {
            None
        } else if *last == self.above.value {
            Some(RowClass::Total)
        } else {
            (*last == &self.above.value + &self.doubtful.value).then_some(RowClass::Entry)
        }
    }
}
