//! A request body, split into its top-level fields and the items of its lists.
//!
//! Most of an agent's request repeats the previous one. Finding where each message ends takes a fraction of the time
//! of validating it, so the body is only split here, and a message is validated when it is first seen.

use std::borrow::Cow;
use std::fmt::Display;

use cuecard_api::invalid_request;
use cuecard_core::{Diagnostic, json_string_length};
use indexmap::IndexMap;
use serde::de::IgnoredAny;

use crate::json::{string, to_text};

/// Returns the error for a body that cannot be parsed.
pub(crate) fn not_json(cause: impl Display) -> Diagnostic {
    invalid_request(format!("the body is not JSON: {cause}"))
}

/// Fails unless `json` is valid.
pub(crate) fn check_syntax(json: &str) -> Result<(), Diagnostic> {
    serde_json::from_str::<IgnoredAny>(json).map(drop).map_err(not_json)
}

/// The fields of a request, in order.
pub(crate) struct Body<'a> {
    pub(crate) fields: IndexMap<String, Field<'a>>,
}

/// The value of a top-level field, as JSON text.
pub(crate) struct Field<'a> {
    /// The items of a list, or else the one value.
    pub(crate) items: Vec<Cow<'a, str>>,
    is_list: bool,
}

impl<'a> Body<'a> {
    /// Splits `bytes`. This only finds where each item ends, and does not check the item itself.
    pub(crate) fn split(bytes: &'a [u8]) -> Result<Self, Diagnostic> {
        let source = str::from_utf8(bytes).map_err(not_json)?.trim_start_matches('\u{feff}');
        let mut cursor = Cursor { rest: source };
        match cursor.fields().filter(|_| cursor.rest.trim_ascii().is_empty()) {
            Some(fields) => Ok(Self { fields }),
            None => check_syntax(source).and(Err(invalid_request("the body is not a JSON object"))),
        }
    }

    /// Returns the JSON of the field `key`, unless it is absent, null or a list.
    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        let field = self.fields.get(key).filter(|field| !field.is_list)?;
        field.items.first().map(|json| &**json).filter(|json| *json != "null")
    }

    /// Returns whether the field `key` has a value other than null, false or an empty list.
    pub(crate) fn is_set(&self, key: &str) -> bool {
        let first = self.fields.get(key).and_then(|field| field.items.first());
        first.is_some_and(|json| !matches!(&**json, "null" | "false"))
    }

    /// Sets the field `key` to the string `text`. An existing field keeps its place.
    pub(crate) fn set_text(&mut self, key: &str, text: &str) {
        self.set_json(key, to_text(text));
    }

    /// Sets the field `key` to a JSON value that is not a list.
    pub(crate) fn set_json(&mut self, key: &str, json: String) {
        self.fields.insert(key.to_owned(), Field { items: vec![json.into()], is_list: false });
    }

    /// Iterates over the JSON of every item of every field.
    pub(crate) fn items(&self) -> impl Iterator<Item = &str> {
        self.fields.values().flat_map(|field| &field.items).map(|json| &**json)
    }

    /// Joins the fields again.
    pub(crate) fn to_text(&self) -> String {
        let key_bytes: usize = self.fields.keys().map(|key| key.len() + 8).sum();
        let item_bytes: usize = self.items().map(|item| item.len() + 1).sum();
        let mut json = String::with_capacity(key_bytes + item_bytes + 2);
        json.push('{');
        for (index, (key, field)) in self.fields.iter().enumerate() {
            let (open, close) = if field.is_list { (":[", "]") } else { (":", "") };
            json.extend([if index > 0 { "," } else { "" }, &to_text(key), open]);
            for (index, item) in field.items.iter().enumerate() {
                json.extend([if index > 0 { "," } else { "" }, item]);
            }
            json += close;
        }
        json + "}"
    }
}

/// A position in JSON text. Its methods return `None` if the text is not what they expect.
struct Cursor<'a> {
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    /// Reads an object.
    fn fields(&mut self) -> Option<IndexMap<String, Field<'a>>> {
        self.skip('{').then_some(())?;
        let fields = self.sequence('}', |cursor| {
            let key = string(cursor.value()?)?.into_owned();
            cursor.skip(':').then_some(())?;
            let is_list = cursor.skip('[');
            let item = |cursor: &mut Self| cursor.value().map(Cow::from);
            let items = if is_list { cursor.sequence(']', item)? } else { vec![item(cursor)?] };
            Some((key, Field { items, is_list }))
        });
        fields.map(IndexMap::from_iter)
    }

    /// Reads entries that are separated by commas, and the `closing` bracket after them.
    fn sequence<T>(
        &mut self,
        closing: char,
        entry: impl Fn(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut entries = Vec::new();
        while !self.skip(closing) {
            (entries.is_empty() || self.skip(',')).then_some(())?;
            entries.push(entry(self)?);
        }
        Some(entries)
    }

    /// Skips `punctuation` if it comes next, and returns whether it did.
    fn skip(&mut self, punctuation: char) -> bool {
        self.rest
            .trim_ascii_start()
            .strip_prefix(punctuation)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    /// Reads the text up to the next punctuation that is outside of all strings and brackets.
    fn value(&mut self) -> Option<&'a str> {
        let bytes = self.rest.as_bytes();
        let mut depth = 0_usize;
        let mut end = 0;
        loop {
            match bytes.get(end)? {
                b',' | b':' | b']' | b'}' if depth == 0 => break,
                b'"' => end += json_string_length(&bytes[end..]) - 1,
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth -= 1,
                _ => {}
            }
            end += 1;
        }
        let (value, rest) = self.rest.split_at(end);
        self.rest = rest;
        Some(value.trim_ascii()).filter(|value| !value.is_empty())
    }
}
