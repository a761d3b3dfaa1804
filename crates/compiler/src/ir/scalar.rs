//! Parses numbers, booleans and timestamps from text.

use std::cmp::Ordering;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use serde_json::{Number, Value};

/// The number of significant digits that an `f64` always preserves.
const EXACT_DIGITS: usize = 15;

/// Parses `text` as a boolean or a number if that loses nothing, and otherwise keeps it as a
/// string. So `02134`, `0x1F` and a 20-digit tracking number stay strings.
pub(crate) fn parse_scalar(text: &str) -> Value {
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

/// A date with an optional time and UTC offset.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Timestamp {
    date: Date,
    time: Option<Time>,
    offset: Option<Offset>,
}

impl Timestamp {
    /// Parses any format in which the day and month are unambiguous.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        const YEAR_FIRST: [&str; 4] = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"];
        const MONTH_NAMED: [&str; 5] =
            ["%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y"];
        if let Ok(pieces) = Pieces::parse(text) {
            return Some(Self {
                date: pieces.date(),
                time: pieces.time(),
                offset: pieces.to_numeric_offset(),
            });
        }
        let parse = |date: &&str| {
            let parsed = ["", " %H:%M:%S", " %H:%M"]
                .iter()
                .find_map(|time| strtime::parse([date, *time].concat(), text).ok())?;
            let time = parsed.hour().and_then(|_| parsed.to_time().ok());
            Some(Self { date: parsed.to_date().ok()?, time, offset: None })
        };
        let starts_with_year = text.bytes().take(4).all(|byte| byte.is_ascii_digit());
        let timestamp = if starts_with_year {
            YEAR_FIRST.iter().find_map(parse)
        } else if text.contains(char::is_alphabetic) {
            MONTH_NAMED.iter().find_map(parse)
        } else {
            None
        };
        // Reject short years, so that `1 Feb 03` is not read as the year 3.
        timestamp.filter(|timestamp| timestamp.date.year() >= 1000)
    }

    /// Returns the local date and time, ignoring the offset.
    pub(crate) fn local_datetime(self) -> DateTime {
        self.date.to_datetime(self.time.unwrap_or_default())
    }

    /// Compares at the precision that both values have: the instant, the local time, or only the
    /// date.
    pub(crate) fn compare(self, other: Self) -> Ordering {
        let instant =
            |timestamp: Self| timestamp.offset?.to_timestamp(timestamp.local_datetime()).ok();
        match (instant(self), instant(other)) {
            (Some(this), Some(that)) => this.cmp(&that),
            _ if self.time.is_some() && other.time.is_some() => {
                self.local_datetime().cmp(&other.local_datetime())
            }
            _ => self.date.cmp(&other.date),
        }
    }
}
