//! Splits libpq's two forms of connection string into keys and values.
//!
//! The driver's parser rejects most of the TLS keys, and a general URL parser rejects lists of
//! hosts. No error here quotes the text, because any part of a malformed string may be the password.

use cuecard_core::Diagnostic;
use percent_encoding::percent_decode_str;

use crate::Result;
use crate::error::database_error;

type Pairs = Vec<(String, String)>;

/// Returns the keys and values of a URL or a `key=value` string, in the order they are written.
pub(super) fn split(text: &str) -> Result<Pairs> {
    let text = text.trim();
    match text.strip_prefix("postgres://").or_else(|| text.strip_prefix("postgresql://")) {
        Some(url) => split_url(url).ok_or_else(malformed),
        None => split_key_values(text).ok_or_else(malformed),
    }
}

pub(super) fn malformed() -> Diagnostic {
    database_error("the location is neither a file path nor a valid PostgreSQL connection string").hint(
        "write `postgres://user:password@host/database` with special characters percent-encoded, \
         or `host=… dbname=… password='…'`, or a path that starts with `./` or `/`",
    )
}

/// Splits `user:password@host:port,host:port/dbname?key=value&key=value`.
fn split_url(url: &str) -> Option<Pairs> {
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    // Splitting at the last `@` keeps an unencoded `@` or `/` inside the password.
    let (credentials, address) = url.rsplit_once('@').unwrap_or(("", url));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (authority, dbname) = address.split_once('/').unwrap_or((address, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) =
        authority.split(',').map(split_host_and_port).collect::<Option<_>>()?;

    let mut pairs = vec![
        ("user".to_owned(), decode(user)?),
        ("password".to_owned(), decode(password)?),
        ("host".to_owned(), decode(&hosts.join(","))?),
        ("port".to_owned(), ports.join(",")),
        ("dbname".to_owned(), decode(dbname)?),
    ];
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (key, value) = pair.split_once('=')?;
        // URL builders write the spaces between options as `+`. In a password it is a plus sign.
        let value = if key == "options" { value.replace('+', " ") } else { value.to_owned() };
        pairs.push((decode(key)?, decode(&value)?));
    }
    Some(pairs)
}

fn split_host_and_port(address: &str) -> Option<(&str, &str)> {
    let Some(bracketed) = address.strip_prefix('[') else {
        return Some(address.split_once(':').unwrap_or((address, "")));
    };
    let (ipv6_address, rest) = bracketed.split_once(']')?;
    Some((ipv6_address, rest.strip_prefix(':').unwrap_or(rest)))
}

fn decode(text: &str) -> Option<String> {
    percent_decode_str(text).decode_utf8().ok().map(String::from)
}

/// Splits `key=value key = 'quoted value'`.
fn split_key_values(mut text: &str) -> Option<Pairs> {
    let mut pairs = Vec::new();
    while !text.is_empty() {
        let (key, rest) = text.split_once('=')?;
        let (value, rest) = take_value(rest.trim_start())?;
        pairs.push((key.trim_end().to_owned(), value));
        text = rest.trim_start();
    }
    Some(pairs)
}

/// Returns the value at the start of `text`, and what follows it. A backslash escapes a character.
fn take_value(text: &str) -> Option<(String, &str)> {
    let quoted = text.strip_prefix('\'');
    let mut characters = quoted.unwrap_or(text).chars();
    let mut value = String::new();
    loop {
        match characters.next() {
            Some('\\') => value.push(characters.next()?),
            Some('\'') if quoted.is_some() => break,
            Some(space) if space.is_whitespace() && quoted.is_none() => break,
            Some(character) => value.push(character),
            None if quoted.is_some() => return None,
            None => break,
        }
    }
    Some((value, characters.as_str()))
}
