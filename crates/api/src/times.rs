//! Parses the times in requests: a date in UTC, a timestamp, or a duration from now such as `24h` or `30d`.

use cuecard_core::{Diagnostic, truncate_text};
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use crate::error::invalid_request;

/// Parses the start of a range. A duration lies in the past.
pub(crate) fn start(text: Option<&str>) -> Result<Option<Timestamp>, Diagnostic> {
    parse(text, Ok, |span| -span.abs())
}

/// Parses the exclusive end of a range. A date includes that whole day, and a duration lies in the past.
pub(crate) fn end(text: Option<&str>) -> Result<Option<Timestamp>, Diagnostic> {
    parse(text, Date::tomorrow, |span| -span.abs())
}

/// Parses when something expires. It lasts through a date, and a duration lies in the future.
pub(crate) fn expiry(text: Option<&str>) -> Result<Option<Timestamp>, Diagnostic> {
    parse(text, Date::tomorrow, |span| span)
}

/// Parses `text`, unless it is blank. `day` gives the day whose start a date stands for, and `offset` the distance from
/// now that a duration stands for.
fn parse(
    text: Option<&str>,
    day: fn(Date) -> Result<Date, jiff::Error>,
    offset: fn(Span) -> Span,
) -> Result<Option<Timestamp>, Diagnostic> {
    let Some(text) = text.map(str::trim).filter(|text| !text.is_empty()) else { return Ok(None) };
    if let Ok(timestamp) = text.parse() {
        return Ok(Some(timestamp));
    }
    let utc = TimeZone::UTC;
    let time = match text.parse::<Span>() {
        Ok(span) => utc.to_datetime(Timestamp::now()).checked_add(offset(span)),
        Err(_) if text.contains(':') => text.parse(),
        Err(_) => text.parse().and_then(day).map(DateTime::from),
    };
    time.and_then(|time| utc.to_timestamp(time)).map(Some).map_err(|_| {
        invalid_request(format!("`{}` is not a time", truncate_text(text, 60)))
            .hint("write `2027-01-31`, `2027-01-31T09:30:00Z` or `7d`; in a URL, write the `+` of an offset as `%2B`")
    })
}
