//! Parses the text of a cell as a number or a date. `where` and `stats` both use this module, so
//! they always agree.
//!
//! Some formats mean different things in different countries: `1.200`, `1,200`, `03/04/2027`. The
//! other cells of the column resolve the ambiguity. If they cannot, the cell is an error and is
//! never guessed.

mod amount;
mod date;

pub(crate) use self::amount::Amount;
use self::amount::{DecimalSeparator, Sign};
use self::date::DateOrder;
pub(crate) use self::date::is_like_date;
use crate::ir::Timestamp;

/// Placeholders for a missing value, matched case-insensitively.
const BLANKS: [&str; 9] = ["", "-", "–", "—", "na", "n/a", "nan", "null", "none"];

/// Returns whether `cell` has no value: it is blank, a placeholder, or struck through.
pub(crate) fn is_missing(cell: &str) -> bool {
    let cell = cell.trim();
    let struck = cell.strip_prefix("~~").and_then(|rest| rest.strip_suffix("~~"));
    // The accounting format shows a zero as `$ -`.
    let bare = cell.trim_start_matches(['$', '£', '€', '¥', ' ']);
    struck.is_some_and(|inside| !inside.contains("~~"))
        || BLANKS.iter().any(|blank| bare.eq_ignore_ascii_case(blank))
}

/// Whether `cell` is an amount in any notation.
pub(crate) fn is_amount(cell: &str) -> bool {
    [DecimalSeparator::Point, DecimalSeparator::Comma]
        .into_iter()
        .any(|separator| amount::parse(cell.trim(), separator).is_some())
}

/// The kind of file that a column comes from, which is evidence for its number format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A semicolon-separated table, which is common in countries that use a decimal comma.
    Semicolons,
    /// Any other table.
    Table,
    /// JSON or a prompt, which always use a decimal point.
    Code,
}

/// The reason why a cell cannot be parsed as an amount.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum AmountError {
    NotANumber,
    /// The column does not show whether `.` or `,` is its decimal separator.
    UnclearSeparator,
    /// The column does not show whether `CR` means a positive or a negative amount.
    UnclearCredit,
}

impl AmountError {
    /// Returns the error message. `quoted` is the cell as it should appear there.
    pub(crate) fn explain(self, quoted: &str) -> String {
        match self {
            Self::NotANumber => format!("{quoted} is not a number such as 1234.5"),
            Self::UnclearSeparator => {
                format!(
                    "it is unclear whether the separator in {quoted} marks thousands or decimals"
                )
            }
            Self::UnclearCredit => format!(
                "it is unclear whether {quoted} should be added to or subtracted from the amounts without CR"
            ),
        }
    }
}

/// The number and date formats of one column.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Notation {
    /// `None` if both separators fit every cell and there is no evidence for either.
    separator: Option<DecimalSeparator>,
    /// Whether `CR` is the column's only sign. That means negative on a card statement, but
    /// positive on a bank statement.
    has_unclear_credits: bool,
    date_order: Option<DateOrder>,
}

impl Notation {
    /// Infers the notation of a column from its `cells`.
    pub(crate) fn of(cells: impl Iterator<Item = impl AsRef<str>>, origin: Origin) -> Self {
        let mut evidence = Evidence::default();
        for cell in cells {
            evidence.add(cell.as_ref().trim());
        }
        Self {
            separator: evidence.separator(origin),
            has_unclear_credits: evidence.has_credit
                && evidence.has_unmarked
                && !evidence.has_negative,
            date_order: match (evidence.has_day_first, evidence.has_month_first) {
                (true, false) => Some(DateOrder::DayFirst),
                (false, true) => Some(DateOrder::MonthFirst),
                _ => None,
            },
        }
    }

    /// Infers the notation of a single `text` that is not in a column.
    pub(crate) fn of_text(text: &str) -> Self {
        Self::of([text].into_iter(), Origin::Code)
    }

    /// Returns a notation with only the properties on which `self` and `other` agree.
    pub(crate) fn shared_with(self, other: Self) -> Self {
        Self {
            separator: if self.separator == other.separator { self.separator } else { None },
            date_order: if self.date_order == other.date_order { self.date_order } else { None },
            has_unclear_credits: self.has_unclear_credits || other.has_unclear_credits,
        }
    }

    /// Parses `cell` as an amount.
    pub(crate) fn amount(self, cell: &str) -> Result<Amount<'_>, AmountError> {
        let cell = cell.trim();
        let amount = amount::parse(cell, self.separator.unwrap_or(DecimalSeparator::Point))
            .ok_or(AmountError::NotANumber)?;
        if self.separator.is_none() && has_separator(cell) {
            return Err(AmountError::UnclearSeparator);
        }
        if self.has_unclear_credits && amount.sign == Sign::Credit {
            return Err(AmountError::UnclearCredit);
        }
        Ok(amount)
    }

    /// Parses `cell` as a date. Returns `None` if it is not one, or if its day and month are
    /// ambiguous.
    pub(crate) fn date(self, cell: &str) -> Option<Timestamp> {
        date::parse(cell.trim(), self.date_order)
    }
}

/// Parses `cell` as a date whose day and month are unambiguous without the rest of the column.
pub(crate) fn plain_date(cell: &str) -> Option<Timestamp> {
    date::parse(cell.trim(), None)
}

/// Returns whether `cell` is only digits with an optional sign and decimal point, and has the same
/// value in every notation.
pub(crate) fn is_plain_number(cell: &str) -> bool {
    let unsigned = cell.strip_prefix('-').unwrap_or(cell);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    !whole.is_empty() && is_digits(whole) && is_digits(fraction) && fraction.len() != 3
}

fn has_separator(cell: &str) -> bool {
    cell.trim_end_matches('.').contains([',', '.'])
}

/// Evidence about a column's notation, collected from its cells.
#[derive(Default)]
struct Evidence {
    /// The number of cells that parse only with a decimal point.
    only_point: usize,
    /// The number of cells that parse only with a decimal comma.
    only_comma: usize,
    /// Whether there is an ambiguous cell like `1,200`.
    has_comma_group: bool,
    /// Whether there is an ambiguous cell like `1.234`.
    has_point_group: bool,
    /// Whether there is an ambiguous cell like `1.200`, which ends in a zero.
    has_round_point_group: bool,
    /// Whether there is a whole number like `950`.
    has_whole: bool,
    /// Whether there is a whole number with three digits, which is just under a thousand.
    has_hundreds: bool,
    /// Whether there is a currency of countries that use a decimal point.
    has_point_currency: bool,
    /// Whether there is a currency of countries that mostly use a decimal comma.
    has_comma_currency: bool,
    has_credit: bool,
    has_negative: bool,
    has_unmarked: bool,
    has_day_first: bool,
    has_month_first: bool,
}

impl Evidence {
    fn add(&mut self, cell: &str) {
        if is_plain_number(cell) {
            self.only_point += usize::from(cell.contains('.'));
            self.has_whole |= !cell.contains('.');
            self.has_hundreds |= cell.len() == 3 && !cell.contains(['.', '-']);
            self.has_negative |= cell.starts_with('-');
            self.has_unmarked |= cell.contains(|c| matches!(c, '1'..='9'));
            return;
        }
        let amount = match [DecimalSeparator::Point, DecimalSeparator::Comma]
            .map(|separator| amount::parse(cell, separator))
        {
            [Some(amount), None] => {
                self.only_point += 1;
                amount
            }
            [None, Some(amount)] => {
                self.only_comma += 1;
                amount
            }
            [Some(amount), Some(_)] => {
                let is_point_group = has_separator(cell) && !cell.contains(',');
                self.has_whole |= !has_separator(cell);
                self.has_comma_group |= cell.contains(',');
                self.has_point_group |= is_point_group;
                self.has_round_point_group |=
                    is_point_group && amount.value.normalized().fractional_digit_count() < 3;
                amount
            }
            [None, None] => {
                let order = date::evident_order(cell);
                self.has_day_first |= order == Some(DateOrder::DayFirst);
                self.has_month_first |= order == Some(DateOrder::MonthFirst);
                return;
            }
        };
        self.has_point_currency |= matches!(
            amount.unit,
            "$" | "US$" | "USD" | "£" | "GBP" | "¥" | "￥" | "元" | "円" | "₹"
        );
        self.has_comma_currency |= matches!(amount.unit, "€" | "EUR" | "R$" | "BRL");
        self.has_credit |= amount.sign == Sign::Credit;
        self.has_negative |= amount.sign == Sign::Negative;
        self.has_unmarked |= amount.sign == Sign::Unmarked;
    }

    /// Returns the column's decimal separator, or `None` if the evidence is ambiguous.
    fn separator(&self, origin: Origin) -> Option<DecimalSeparator> {
        if self.only_point + self.only_comma > 0 {
            return Some(if self.only_comma > self.only_point {
                DecimalSeparator::Comma
            } else {
                DecimalSeparator::Point
            });
        }
        let is_unclear = match origin {
            Origin::Semicolons => true,
            // A whole number next to `1,200` suggests that the comma groups thousands.
            _ if self.has_comma_group => {
                !self.has_whole && !self.has_point_group && !self.has_point_currency
            }
            // A program that wrote 1.2 as `1.200` would also have written 950 as `950.000`.
            Origin::Table => {
                self.has_comma_currency
                    || (self.has_round_point_group && self.has_whole)
                    || (self.has_point_group && self.has_hundreds)
            }
            Origin::Code => false,
        };
        (!is_unclear).then_some(DecimalSeparator::Point)
    }
}

#[cfg(test)]
mod tests {
    use super::{AmountError, Notation, Origin};

    #[test]
    fn the_column_decides_an_ambiguous_amount() {
        for (cells, origin, first) in [
            (&["1.200", "9,50"][..], Origin::Table, Ok("1200")),
            (&["1.200", "9.50"], Origin::Semicolons, Ok("1.200")),
            (&["1.200", "950"], Origin::Table, Err(AmountError::UnclearSeparator)),
            (&["1.200", "950"], Origin::Code, Ok("1.200")),
            (&["1.234", "950"], Origin::Table, Err(AmountError::UnclearSeparator)),
            (&["CHF95.00"], Origin::Table, Ok("95.00")),
            (&["Rs. 95"], Origin::Table, Ok("95")),
            (&["1.125", "2"], Origin::Table, Ok("1.125")),
            (&["1,200", "950"], Origin::Table, Ok("1200")),
            (&["$1,200", "$2,500"], Origin::Table, Ok("1200")),
            (&["1,200", "2,500"], Origin::Table, Err(AmountError::UnclearSeparator)),
            (&["1,5", "2.50", "3.25"], Origin::Table, Err(AmountError::NotANumber)),
            (&["20.00 CR", "5.00 DR"], Origin::Table, Ok("20.00")),
            (&["20.00 CR", "5.00"], Origin::Table, Err(AmountError::UnclearCredit)),
        ] {
            let read = Notation::of(cells.iter(), origin).amount(cells[0]);
            assert_eq!(
                read.map(|amount| amount.value.to_plain_string()),
                first.map(String::from),
                "{cells:?}"
            );
        }
    }

    #[test]
    fn the_column_decides_an_ambiguous_date() {
        let first = |cells: [&str; 2]| {
            Notation::of(cells.iter(), Origin::Table)
                .date(cells[0])
                .map(|date| date.local_datetime().to_string())
        };
        assert_eq!(first(["03/04/2027", "25/04/2027"]).unwrap(), "2027-04-03T00:00:00");
        assert_eq!(first(["3/4/2027 9:30", "4/25/2027"]).unwrap(), "2027-03-04T09:30:00");
        assert_eq!(first(["03/04/2027", "05/04/2027"]), None);
    }
}
