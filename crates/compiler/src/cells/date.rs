//! Parses the date in a cell, including formats that put the year last.

use crate::ir::Timestamp;

/// Which of the first two numbers in `03/04/2027` is the day.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// A date of three numbers with the year last.
struct YearLast<'a> {
    first: u8,
    second: u8,
    year: &'a str,
    /// The text after the date, such as ` 09:30`.
    time: &'a str,
}

fn year_last(text: &str) -> Option<YearLast<'_>> {
    let (day, time) = text.split_at(text.find(' ').unwrap_or(text.len()));
    let mut parts = day.split(['/', '.', '-']);
    let mut short_number = || parts.next().filter(|part| part.len() <= 2)?.parse().ok();
    let first = short_number()?;
    let second = short_number()?;
    let year = parts.next().filter(|year| year.parse::<u16>().is_ok())?;
    let is_year = year.len() == 4 || (year.len() == 2 && day.contains('/'));
    (is_year && parts.next().is_none()).then_some(YearLast { first, second, year, time })
}

/// Returns the order of day and month in `text`, if one of its numbers is too large to be a month.
pub(super) fn evident_order(text: &str) -> Option<DateOrder> {
    let date = year_last(text)?;
    match (date.first, date.second) {
        (13.., ..=12) => Some(DateOrder::DayFirst),
        (..=12, 13..) => Some(DateOrder::MonthFirst),
        _ => None,
    }
}

/// Parses `text` as a date. `order` is the column's order for dates that put the year last.
pub(super) fn parse(text: &str, order: Option<DateOrder>) -> Option<Timestamp> {
    // Reject most cells cheaply, before running any parser.
    let has_year = text.as_bytes().windows(4).any(|four| four.iter().all(u8::is_ascii_digit));
    if !has_year
        || !(8..=40).contains(&text.len())
        || text.bytes().all(|byte| byte.is_ascii_digit())
    {
        return None;
    }
    let Some(YearLast { first, second, year, time }) = year_last(text) else {
        return Timestamp::parse(text);
    };
    let (month, day) = match order? {
        DateOrder::DayFirst => (second, first),
        DateOrder::MonthFirst => (first, second),
    };
    Timestamp::parse(&format!("{year}-{month:02}-{day:02}{time}"))
}

/// Returns whether `text` is a date or looks like one, such as `01/02/2027` or `1/2/27`.
pub(crate) fn is_like_date(text: &str) -> bool {
    year_last(text).is_some() || parse(text, None).is_some()
}
