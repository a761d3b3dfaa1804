//! Comparison in conditions, where one side is often a cell and so text.
//!
//! Text that is compared with a number is read as one, and likewise with a date. What is missing or
//! blank is neither less, equal nor greater. A spelling that could mean two things is an error.

use std::cmp::Ordering;

use jiff::civil::DateTime;
use minijinja::value::{Value, ValueKind};
use minijinja::{Error, ErrorKind};

use crate::inputs::parse_datetime;

/// The names under which conditions call [`compare`] and [`truth`].
pub(super) const COMPARE: &str = "__compare";
pub(super) const TRUTH: &str = "__truth";

pub(super) fn compare(left: &Value, operator: &str, right: &Value) -> Result<bool, Error> {
    let order = || order(left, right, true);
    Ok(match operator {
        "==" => equal(left, right)?,
        "!=" => !equal(left, right)?,
        "in" => contains(right, left)?,
        "not in" => !contains(right, left)?,
        "<" => order()?.is_some_and(Ordering::is_lt),
        "<=" => order()?.is_some_and(Ordering::is_le),
        ">" => order()?.is_some_and(Ordering::is_gt),
        _ => order()?.is_some_and(Ordering::is_ge),
    })
}

/// Whether a cell says yes.
pub(super) fn truth(cell: &Value) -> bool {
    cell.as_str().and_then(boolean).unwrap_or_else(|| cell.is_true())
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "y" | "1" | "是" => Some(true),
        "false" | "no" | "n" | "0" | "否" => Some(false),
        _ => None,
    }
}

fn equal(left: &Value, right: &Value) -> Result<bool, Error> {
    Ok((left.is_none() && right.is_none()) || order(left, right, false)? == Some(Ordering::Equal))
}

fn contains(whole: &Value, part: &Value) -> Result<bool, Error> {
    if [whole, part].iter().any(|value| value.is_undefined() || value.is_none()) {
        return Ok(false);
    }
    if let Some(text) = whole.as_str() {
        return Ok(text.contains(&part.to_string()));
    }
    whole.try_iter()?.try_fold(false, |found, item| Ok(found || equal(part, &item)?))
}

/// How `left` stands to `right`. Two texts are read as numbers only `for_sorting`: the ids `007`
/// and `7` are not equal.
fn order(left: &Value, right: &Value, for_sorting: bool) -> Result<Option<Ordering>, Error> {
    use ValueKind::{Bool, None as Null, Number, String, Undefined};
    let (a, b) = (left.as_str().unwrap_or_default(), right.as_str().unwrap_or_default());
    Ok(match (left.kind(), right.kind()) {
        (Undefined | Null, _) | (_, Undefined | Null) => None,
        (Number | Bool, String) => order(right, left, for_sorting)?.map(Ordering::reverse),
        (String, Number) => read(a, number, "a number such as 1234.5")?.map(|a| a.cmp(right)),
        (String, Bool) => boolean(a).map(|a| a.cmp(&right.is_true())),
        (String, String) if a == b => (!a.is_empty() || !for_sorting).then_some(Ordering::Equal),
        (String, String) => match (date(a), date(b)) {
            (Some(a), Some(b)) => Some(a.cmp(&b)),
            (None, Some(_)) => read(a, date, "a date such as 2027-01-31").map(|_| None)?,
            (Some(_), None) => read(b, date, "a date such as 2027-01-31").map(|_| None)?,
            (None, None) if !for_sorting => Some(a.cmp(b)),
            (None, None) => match (number(a), number(b)) {
                (_, Some(b)) => order(left, &b, true)?,
                (Some(a), _) => order(&a, right, true)?,
                _ => (!a.is_empty() && !b.is_empty()).then(|| a.cmp(b)),
            },
        },
        (this, that) if this == that || !for_sorting => Some(left.cmp(right)),
        _ => None,
    })
}

/// `text` as read by `parse`. Without a digit it is a blank, such as `n/a`; with one it must parse.
fn read<T>(text: &str, parse: fn(&str) -> Option<T>, expected: &str) -> Result<Option<T>, Error> {
    match parse(text) {
        None if text.contains(char::is_numeric) => {
            let text = &text[..text.floor_char_boundary(60)];
            Err(Error::new(ErrorKind::InvalidOperation, format!("{text:?} is not {expected}")))
        }
        parsed => Ok(parsed),
    }
}

fn number(text: &str) -> Option<Value> {
    let float = || text.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::from);
    text.parse::<i128>().ok().map(Value::from).or_else(float)
}

fn date(text: &str) -> Option<DateTime> {
    // Most cells are turned away here, before any parser runs.
    let has_year = text.len() >= 8
        && text.as_bytes().windows(4).any(|four| four.iter().all(u8::is_ascii_digit));
    let is_bare_number = || text.bytes().all(|byte| byte.is_ascii_digit());
    if has_year && text.len() <= 40 && !is_bare_number() { parse_datetime(text) } else { None }
}
