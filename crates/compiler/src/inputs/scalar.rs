//! Numbers, booleans and times from the text that they were typed as.

use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::Pieces;
use serde_json::{Number, Value};

/// The most significant digits that every `f64` keeps.
const EXACT_DIGITS: usize = 15;

/// `text` as a boolean or a number if it is one that loses nothing, and otherwise as it is: so
/// `02134`, `0x1F` and a tracking number of twenty digits stay text.
pub(crate) fn typed_scalar(text: &str) -> Value {
    let digits = || text.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
    let is_exact = |number: &Number| {
        let is_whole = !text.contains(['.', 'e', 'E']);
        !number.is_f64() || number.to_string() == text || (!is_whole && digits() <= EXACT_DIGITS)
    };
    match text {
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => text.parse().ok().filter(is_exact).map_or_else(|| text.into(), Value::Number),
    }
}

/// The clock time that `text` shows, in any spelling that leaves no doubt which number is the day.
pub(crate) fn parse_datetime(text: &str) -> Option<DateTime> {
    const DATES: [&str; 8] = [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y.%m.%d",
        "%Y年%m月%d日",
        "%d %b %Y",
        "%d %B %Y",
        "%b %d, %Y",
        "%B %d, %Y",
    ];
    if let Ok(pieces) = Pieces::parse(text) {
        return Some(pieces.date().to_datetime(pieces.time().unwrap_or_default()));
    }
    let parse = |date: &&str| {
        let with_time = |time| DateTime::strptime(format!("{date} {time}"), text).ok();
        let midnight = Date::strptime(date, text).ok().map(DateTime::from);
        // `1/2/03` is no date of the year 1.
        midnight
            .or_else(|| with_time("%H:%M:%S"))
            .or_else(|| with_time("%H:%M"))
            .filter(|time| time.year() >= 1000)
    };
    let starts_with_year = text.bytes().take(4).all(|byte| byte.is_ascii_digit());
    let (year_first, named) = DATES.split_at(4);
    match starts_with_year {
        true => year_first.iter().find_map(parse),
        false if text.contains(' ') => named.iter().find_map(parse),
        false => None,
    }
}
