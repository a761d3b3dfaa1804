//! Comparison and arithmetic for values that are often table cells, and therefore strings.
//!
//! A string that is compared with a number or a date is parsed as one. A missing or blank value is
//! never less than, equal to or greater than another. An ambiguous format is an error.

use std::cmp::Ordering;
use std::sync::{Arc, Mutex, PoisonError};

use cuecard_core::to_spreadsheet_precision;
use foldhash::HashSet;
use minijinja::value::{Object, Value, ValueKind};
use minijinja::{Error, ErrorKind, State};

use super::row::notation_in_row;
use crate::cells::{self, AmountError, Notation, is_like_date};
use crate::ir::{Timestamp, quoted};

/// The names that rewritten expressions use to call these functions, and that [`compare`] uses to
/// find its [`Lists`].
pub(super) const BLANK: &str = "__blank";
pub(super) const COMPARE: &str = "__compare";
pub(super) const TRUTH: &str = "__truth";
pub(super) const NUMBER: &str = "__number";
pub(super) const LISTS: &str = "__lists";

/// Evaluates `left operator right`, for an operator such as `<=` or `in`.
pub(super) fn compare(
    state: &State<'_, '_>,
    left: &Value,
    operator: &str,
    right: &Value,
) -> Result<bool, Error> {
    let holds = |test: fn(Ordering) -> bool| Ok(order(state, left, right)?.is_some_and(test));
    match operator {
        "==" => equal(state, left, right),
        "!=" => equal(state, left, right).map(|equal| !equal),
        "in" => contains(state, right, left),
        "not in" => contains(state, right, left).map(|is_member| !is_member),
        "<" => holds(Ordering::is_lt),
        "<=" => holds(Ordering::is_le),
        ">" => holds(Ordering::is_gt),
        ">=" => holds(Ordering::is_ge),
        _ => Err(Error::new(
            ErrorKind::InvalidOperation,
            format!("`{operator}` is not a comparison operator"),
        )),
    }
}

/// Converts a cell to a boolean.
pub(super) fn truth(cell: &Value) -> bool {
    cell.as_str().and_then(boolean).unwrap_or_else(|| cell.is_true())
}

/// Converts a cell to a number. A blank cell becomes NaN, so every comparison with it is false.
pub(super) fn number(state: &State<'_, '_>, cell: &Value) -> Result<Value, Error> {
    match cell.as_str() {
        _ if is_blank(cell) => Ok(f64::NAN.into()),
        Some(text) if cells::is_missing(text) => Ok(f64::NAN.into()),
        Some(text) => Ok(read_number(state, text).map_err(|why| amount_error(why, text))?.0),
        None => Ok(cell.clone()),
    }
}

/// Converts `value` to a number if it is a string that contains an amount. Other values are
/// unchanged.
pub(super) fn number_or_same(state: &State<'_, '_>, value: &Value) -> Result<Value, Error> {
    let read = value.as_str().map(|text| try_number(state, text)).transpose()?;
    Ok(read.flatten().map_or_else(|| value.clone(), |(number, _)| number))
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "on" | "1" | "1.0" | "是" => Some(true),
        "false" | "f" | "no" | "n" | "off" | "0" | "0.0" | "否" | "n/a" | "null" | "none" => {
            Some(false)
        }
        _ => None,
    }
}

pub(super) fn is_blank(value: &Value) -> bool {
    let is_nan = || value.is_number() && f64::try_from(value.clone()).is_ok_and(f64::is_nan);
    value.is_undefined() || value.is_none() || value.as_str() == Some("") || is_nan()
}

fn is_container(value: &Value) -> bool {
    matches!(value.kind(), ValueKind::Seq | ValueKind::Map)
}

fn equal(state: &State<'_, '_>, left: &Value, right: &Value) -> Result<bool, Error> {
    Ok(match (left.as_str(), right.as_str()) {
        // Two strings are never compared as numbers here, since the IDs `007` and `7` differ.
        (Some(a), Some(b)) if a == b => !a.is_empty(),
        (Some(a), Some(b)) => order_as_dates(state, a, b, false)? == Some(Ordering::Equal),
        // Otherwise `row.tags != "secret"` would hold for every list of tags.
        (Some(text), None) | (None, Some(text))
            if !text.is_empty() && [left, right].into_iter().any(is_container) =>
        {
            return Err(unreadable(format!(
                "a list or a map cannot equal {text:?}; test it with `in`"
            )));
        }
        _ => order(state, left, right)? == Some(Ordering::Equal),
    })
}

/// Orders two values. Returns `None` if either is blank or their types cannot be compared.
fn order(state: &State<'_, '_>, left: &Value, right: &Value) -> Result<Option<Ordering>, Error> {
    use ValueKind::{Bool, Number, String};
    let a = left.as_str().unwrap_or_default();
    let b = right.as_str().unwrap_or_default();
    Ok(match (left.kind(), right.kind()) {
        _ if is_blank(left) || is_blank(right) => None,
        (Number | Bool, String) => order(state, right, left)?.map(Ordering::reverse),
        (String, Number) => match read_number(state, a) {
            Ok((a, _)) => Some(order_numbers(&a, right)),
            // A string without digits, such as `n/a`, counts as blank.
            Err(_) if !a.contains(char::is_numeric) || cells::is_missing(a) => None,
            Err(why) => return Err(amount_error(why, a)),
        },
        (String, Bool) => boolean(a).map(|a| a.cmp(&right.is_true())),
        (String, String) if [a, b].into_iter().any(is_like_date) => {
            order_as_dates(state, a, b, true)?
        }
        (String, String) => match (try_number(state, a)?, try_number(state, b)?) {
            (Some((_, this)), Some((_, that)))
                if this != that && !this.is_empty() && !that.is_empty() =>
            {
                return Err(unreadable(format!(
                    "{} and {} are in different units",
                    quoted(a),
                    quoted(b)
                )));
            }
            (_, Some((b, _))) => order(state, left, &b)?,
            (Some((a, _)), _) => order(state, &a, right)?,
            (None, None) => Some(order_as_text(a, b)?),
        },
        (Number, Number) => Some(order_numbers(left, right)),
        (Number | Bool, Number | Bool) => Some(left.cmp(right)),
        (this, that) => (this == that).then(|| left.cmp(right)),
    })
}

/// Compares fractions to 15 digits, as a spreadsheet does, so that `3 * 0.7` equals 2.1. Integers
/// may be IDs, and are compared exactly.
fn order_numbers(left: &Value, right: &Value) -> Ordering {
    if let (Ok(a), Ok(b)) = (f64::try_from(left.clone()), f64::try_from(right.clone()))
        && (a.fract() != 0.0 || b.fract() != 0.0)
        && (a - b).abs() < a.abs() * 1e-13
    {
        return to_spreadsheet_precision(a).total_cmp(&to_spreadsheet_precision(b));
    }
    left.cmp(right)
}

/// Compares strings alphabetically. That would put `9 kg` after `12 kg`, so quantities are rejected
/// unless their digits line up, as in `09:30` and `12:15`.
fn order_as_text(a: &str, b: &str) -> Result<Ordering, Error> {
    let is_quantity =
        |text: &str| text.chars().find(|c| c.is_alphanumeric()).is_some_and(char::is_numeric);
    let is_aligned = |(x, y): (char, char)| x == y || (x.is_ascii_digit() && y.is_ascii_digit());
    if is_quantity(a) && is_quantity(b) && !a.chars().zip(b.chars()).all(is_aligned) {
        return Err(amount_error(AmountError::NotANumber, a));
    }
    Ok(a.cmp(b))
}

/// Compares two strings as dates. Returns `None` if they are not dates.
///
/// An invalid date is an error. With `must_be_dates`, that includes any string with a digit.
/// Otherwise it is a string that looks like a date and is compared with a valid one.
fn order_as_dates(
    state: &State<'_, '_>,
    a: &str,
    b: &str,
    must_be_dates: bool,
) -> Result<Option<Ordering>, Error> {
    let dates = [a, b].map(|text| read_date(state, text));
    if let [Some(a), Some(b)] = dates {
        return Ok(Some(a.compare(b)));
    }
    let should_be_date = |text: &str| {
        if must_be_dates {
            text.contains(char::is_numeric) && !cells::is_missing(text)
        } else {
            dates.iter().any(Option::is_some) && is_like_date(text)
        }
    };
    match [a, b].into_iter().zip(dates).find(|(text, date)| date.is_none() && should_be_date(text))
    {
        Some((text, _)) => {
            Err(unreadable(format!("{} is not a date such as 2027-01-31", quoted(text))))
        }
        None => Ok(None),
    }
}

/// Returns the notation of the column that contains `text`, or else infers it from `text` alone.
fn notation(state: &State<'_, '_>, text: &str) -> Notation {
    let in_row = state.lookup("row").and_then(|row| notation_in_row(&row, text));
    in_row.unwrap_or_else(|| Notation::of_text(text))
}

fn read_date(state: &State<'_, '_>, text: &str) -> Option<Timestamp> {
    cells::plain_date(text)
        .or_else(|| is_like_date(text).then(|| notation(state, text).date(text))?)
}

/// Parses `text` as a number and its unit.
fn read_number<'a>(state: &State<'_, '_>, text: &'a str) -> Result<(Value, &'a str), AmountError> {
    if cells::is_plain_number(text) {
        return Ok((parse_number(text).ok_or(AmountError::NotANumber)?, ""));
    }
    if !cells::is_amount(text) {
        return Err(AmountError::NotANumber);
    }
    let amount = notation(state, text).amount(text)?;
    Ok((parse_number(&amount.value.to_plain_string()).ok_or(AmountError::NotANumber)?, amount.unit))
}

/// Like [`read_number`], but returns `None` for text that is not a number. An ambiguous number is
/// still an error.
fn try_number<'a>(state: &State<'_, '_>, text: &'a str) -> Result<Option<(Value, &'a str)>, Error> {
    match read_number(state, text) {
        Ok(read) => Ok(Some(read)),
        Err(why) if cells::is_amount(text) => Err(amount_error(why, text)),
        Err(_) => Ok(None),
    }
}

fn amount_error(why: AmountError, text: &str) -> Error {
    unreadable(why.explain(&quoted(text)))
}

fn unreadable(detail: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail).with_source(UnreadableValue)
}

/// Marks an error as caused by an invalid value rather than a missing one.
#[derive(Debug, thiserror::Error)]
#[error("the value cannot be read")]
pub(super) struct UnreadableValue;

fn parse_number(text: &str) -> Option<Value> {
    let float = || text.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::from);
    text.parse::<i128>().ok().map(Value::from).or_else(float)
}

fn contains(state: &State<'_, '_>, whole: &Value, part: &Value) -> Result<bool, Error> {
    if is_blank(whole) || is_blank(part) {
        return Ok(false);
    }
    if let Some(text) = whole.as_str() {
        return Ok(text.contains(&part.to_string()));
    }
    let lists =
        state.lookup(LISTS).and_then(|lists| lists.downcast_object::<Lists>()).unwrap_or_default();
    let members = lists.members(whole)?;
    if members.items.contains(part) || members.parsed_numbers.contains(part) {
        return Ok(true);
    }
    Ok(members.has_numbers && members.items.contains(&number_or_same(state, part)?))
}

/// Caches the lists that a condition searches as hash sets, so that `row.id in ids` does not scan
/// the list for every row.
#[derive(Debug, Default)]
pub(super) struct Lists(Mutex<Vec<(Value, Arc<Members>)>>);

impl Object for Lists {}

impl Lists {
    /// More lists than a condition normally uses. The least recently used one is evicted, so
    /// per-row lists cannot displace the shared ones.
    const KEPT: usize = 8;

    fn members(&self, list: &Value) -> Result<Arc<Members>, Error> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let members =
            match known.iter().position(|(other, _)| minijinja::tests::is_sameas(list, other)) {
                Some(index) => known.remove(index).1,
                None => {
                    let items: HashSet<Value> = list.try_iter()?.collect();
                    let parsed_numbers =
                        list.try_iter()?.filter_map(|item| parse_number(item.as_str()?)).collect();
                    let has_numbers = list.try_iter()?.any(|item| item.is_number());
                    Arc::new(Members { items, parsed_numbers, has_numbers })
                }
            };
        known.insert(0, (list.clone(), members.clone()));
        known.truncate(Self::KEPT);
        Ok(members)
    }
}

/// The items of one list, prepared for membership tests.
#[derive(Debug)]
struct Members {
    items: HashSet<Value>,
    /// The list's strings that parse as numbers.
    parsed_numbers: HashSet<Value>,
    has_numbers: bool,
}
