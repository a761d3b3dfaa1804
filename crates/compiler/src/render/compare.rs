//! Comparison and arithmetic where one side is often a cell, and so text.
//!
//! Text that is compared with a number is read as one, and likewise with a date. What is missing or
//! blank is neither less, equal nor greater. A spelling that could mean two things is an error.

use std::cmp::Ordering;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashSet;
use minijinja::value::{Object, Value, ValueKind};
use minijinja::{Error, ErrorKind, State};

use crate::inputs::Moment;

/// The names under which rewritten expressions reach the functions here, and under which
/// [`compare`] finds its [`Lists`].
pub(super) const BLANK: &str = "__blank";
pub(super) const COMPARE: &str = "__compare";
pub(super) const TRUTH: &str = "__truth";
pub(super) const NUMBER: &str = "__number";
pub(super) const LISTS: &str = "__lists";

pub(super) fn compare(
    state: &State<'_, '_>,
    left: &Value,
    sign: &str,
    right: &Value,
) -> Result<bool, Error> {
    let holds = |test: fn(Ordering) -> bool| Ok(order(left, right)?.is_some_and(test));
    match sign {
        "==" => equal(left, right),
        "!=" => equal(left, right).map(|equal| !equal),
        "in" => contains(state, right, left),
        "not in" => contains(state, right, left).map(|found| !found),
        "<" => holds(Ordering::is_lt),
        "<=" => holds(Ordering::is_le),
        ">" => holds(Ordering::is_gt),
        ">=" => holds(Ordering::is_ge),
        _ => Err(Error::new(ErrorKind::InvalidOperation, format!("`{sign}` is no comparison"))),
    }
}

/// Whether a cell says yes.
pub(super) fn truth(cell: &Value) -> bool {
    cell.as_str().and_then(boolean).unwrap_or_else(|| cell.is_true())
}

/// A cell as a number. A blank one is not-a-number, so that no comparison with the result holds.
pub(super) fn number(cell: &Value) -> Result<Value, Error> {
    match cell.as_str() {
        _ if is_blank(cell) => Ok(f64::NAN.into()),
        Some(text) => parse_number(text).ok_or_else(|| not_a(A_NUMBER, text)),
        None => Ok(cell.clone()),
    }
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

fn equal(left: &Value, right: &Value) -> Result<bool, Error> {
    Ok(match (left.as_str(), right.as_str()) {
        // Two texts are never read as numbers here: the ids `007` and `7` are not equal.
        (Some(a), Some(b)) if a == b => !a.is_empty(),
        (Some(a), Some(b)) => order_as_dates(a, b, false)? == Some(Ordering::Equal),
        // Otherwise `row.tags != "secret"` would hold for every list of tags.
        (Some(text), None) | (None, Some(text))
            if !text.is_empty() && [left, right].into_iter().any(is_container) =>
        {
            return Err(unreadable(format!(
                "a list or a map cannot equal {text:?}; test it with `in`"
            )));
        }
        _ => order(left, right)? == Some(Ordering::Equal),
    })
}

fn order(left: &Value, right: &Value) -> Result<Option<Ordering>, Error> {
    use ValueKind::{Bool, Number, String};
    let (a, b) = (left.as_str().unwrap_or_default(), right.as_str().unwrap_or_default());
    Ok(match (left.kind(), right.kind()) {
        _ if is_blank(left) || is_blank(right) => None,
        (Number | Bool, String) => order(right, left)?.map(Ordering::reverse),
        (String, Number) => match parse_number(a) {
            // Without a digit it is a blank, such as `n/a`.
            None if a.contains(char::is_numeric) => return Err(not_a(A_NUMBER, a)),
            parsed => parsed.map(|a| a.cmp(right)),
        },
        (String, Bool) => boolean(a).map(|a| a.cmp(&right.is_true())),
        (String, String) if [a, b].into_iter().any(is_like_date) => order_as_dates(a, b, true)?,
        (String, String) => match (parse_number(a), parse_number(b)) {
            (_, Some(b)) => order(left, &b)?,
            (Some(a), _) => order(&a, right)?,
            _ => Some(a.cmp(b)),
        },
        (Number | Bool, Number | Bool) => Some(left.cmp(right)),
        (this, that) => (this == that).then(|| left.cmp(right)),
    })
}

/// How two texts stand as dates; none if they are not dates. One that is meant as a date but cannot
/// be read is an error: any with a digit if the two `must_be_dates`, else one beside a real date.
fn order_as_dates(a: &str, b: &str, must_be_dates: bool) -> Result<Option<Ordering>, Error> {
    let dates = [a, b].map(date);
    if let [Some(a), Some(b)] = dates {
        return Ok(Some(a.compare(b)));
    }
    let is_meant = |text: &str| match must_be_dates {
        true => text.contains(char::is_numeric),
        false => dates.iter().any(Option::is_some) && is_like_date(text),
    };
    match [a, b].into_iter().zip(dates).find(|(text, date)| date.is_none() && is_meant(text)) {
        Some((text, _)) => Err(not_a("a date such as 2027-01-31", text)),
        None => Ok(None),
    }
}

fn date(text: &str) -> Option<Moment> {
    // Most cells are turned away here, before any parser runs.
    let has_year = text.as_bytes().windows(4).any(|four| four.iter().all(u8::is_ascii_digit));
    let is_bare_number = || text.bytes().all(|byte| byte.is_ascii_digit());
    (has_year && (8..=40).contains(&text.len()) && !is_bare_number())
        .then(|| Moment::parse(text))?
}

/// Whether `text` is a date, or is spelt like one, as `01/02/2027` and `1/2/27` are.
fn is_like_date(text: &str) -> bool {
    let day = text.split(' ').next().unwrap_or_default();
    let mut lengths =
        day.split(['/', '.', '-']).map(|part| part.parse::<u16>().ok().map(|_| part.len()));
    match [(); 4].map(|()| lengths.next()) {
        [Some(Some(1..=2)), Some(Some(1..=2)), Some(Some(year)), None] => {
            year == 4 || (year == 2 && day.contains('/'))
        }
        _ => date(text).is_some(),
    }
}

const A_NUMBER: &str = "a number such as 1234.5";

fn not_a(expected: &str, text: &str) -> Error {
    unreadable(format!("{} is not {expected}", crate::guard::quoted(text)))
}

fn unreadable(detail: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail).with_source(Unreadable)
}

/// Marks an error as lying in a value that is there, and not in one that is missing.
#[derive(Debug, thiserror::Error)]
#[error("the value cannot be read")]
pub(super) struct Unreadable;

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
    Ok(lists.members(whole)?.has(part))
}

/// The lists that one condition has searched, as sets, so that `row.id in ids` does not take the
/// rows times the ids.
#[derive(Debug, Default)]
pub(super) struct Lists(Mutex<Vec<(Value, Arc<Members>)>>);

impl Object for Lists {}

impl Lists {
    /// More than a condition names. The least recently used goes, so a list in each row does no harm.
    const KEPT: usize = 8;

    fn members(&self, list: &Value) -> Result<Arc<Members>, Error> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let members =
            match known.iter().position(|(other, _)| minijinja::tests::is_sameas(list, other)) {
                Some(index) => known.remove(index).1,
                None => {
                    let items: HashSet<Value> = list.try_iter()?.collect();
                    let spelt =
                        list.try_iter()?.filter_map(|item| parse_number(item.as_str()?)).collect();
                    Arc::new(Members { items, spelt })
                }
            };
        known.insert(0, (list.clone(), members.clone()));
        known.truncate(Self::KEPT);
        Ok(members)
    }
}

#[derive(Debug)]
struct Members {
    items: HashSet<Value>,
    /// The numbers that its texts spell.
    spelt: HashSet<Value>,
}

impl Members {
    fn has(&self, part: &Value) -> bool {
        self.items.contains(part)
            || self.spelt.contains(part)
            || part
                .as_str()
                .and_then(parse_number)
                .is_some_and(|number| self.items.contains(&number))
    }
}
