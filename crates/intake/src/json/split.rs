//! Cuts compact JSON into chunks along its structure, each named by its path.

use std::collections::BTreeMap;
use std::fmt;

use cuecard_core::{Locator, Passage, is_same_column};
use foldhash::HashMap;
use serde::de::{self, Deserializer as _, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{RECORD_BYTES, push_record, push_value};
use crate::Grain;
use crate::text::CHUNK_BYTES;

/// Every chunk repeats its path, so an object whose members' paths would be longer is not opened.
const PATH_BYTES: usize = 256;

/// An item of a list that is no longer than this is not worth a locator of its own.
const TINY_BYTES: usize = 6;

/// The path of an object that has a filter's key, as do the objects in a list inside it.
///
/// It may be an envelope, as in `{"status": "ok", "orders": [{"status": "open"}]}`, or one record
/// with its parts. Either guess would let through what the filter is there to keep out.
pub(super) struct Unclear(pub(super) String);

/// Adds the chunks of `json`, the value at `path`, which is not an object in a list.
pub(super) fn split(
    json: &str,
    path: &str,
    grain: Grain<'_>,
    out: &mut Vec<Passage>,
) -> Result<(), Unclear> {
    let locator = Locator::Path(path.to_owned());
    match grain {
        Grain::Records(keys) if has_key(json, keys) => {
            if json.contains('[')
                && serde_json::from_str(json).is_ok_and(|value| lists_have_key(&value, keys))
            {
                return Err(Unclear(path.to_owned()));
            }
            push_record(out, locator, None, json, grain);
        }
        Grain::Size if json.len() <= CHUNK_BYTES => push_value(out, locator, None, json),
        _ if open(json, path, grain, out)? => {}
        _ => push_value(out, locator, None, json),
    }
    Ok(())
}

/// Adds the members of a list or an object, and says whether `json` was one that can be opened.
fn open(json: &str, path: &str, grain: Grain<'_>, out: &mut Vec<Passage>) -> Result<bool, Unclear> {
    let (before, mut unclear) = (out.len(), None);
    let members = Members { path, grain, out, unclear: &mut unclear };
    if serde_json::Deserializer::from_str(json).deserialize_any(members).is_err() {
        out.truncate(before);
    }
    unclear.map_or(Ok(out.len() > before), Err)
}

fn is_among(own: &str, keys: &[String]) -> bool {
    keys.iter().any(|key| is_same_column(own, key))
}

/// Whether `json` is an object with one of `keys`.
fn has_key(json: &str, keys: &[String]) -> bool {
    let members = || serde_json::from_str::<BTreeMap<String, IgnoredAny>>(json).unwrap_or_default();
    json.starts_with('{') && members().keys().any(|own| is_among(own, keys))
}

fn lists_have_key(value: &Value, keys: &[String]) -> bool {
    let is_record = |item: &Value| {
        item.as_object().is_some_and(|object| object.keys().any(|own| is_among(own, keys)))
    };
    match value {
        Value::Array(items) => {
            items.iter().any(|item| is_record(item) || lists_have_key(item, keys))
        }
        Value::Object(members) => members.values().any(|member| lists_have_key(member, keys)),
        _ => false,
    }
}

struct Members<'a> {
    path: &'a str,
    grain: Grain<'a>,
    out: &'a mut Vec<Passage>,
    /// Why the visit was broken off, where that is to be reported.
    unclear: &'a mut Option<Unclear>,
}

impl Members<'_> {
    /// Adds a run of small items, the last of which lies before index `end`, as one slice.
    fn flush(&mut self, run: &mut Vec<&str>, end: usize) {
        let (path, start) = (self.path, end - run.len());
        let (path, json) = match run[..] {
            [] => return,
            [only] => (format!("{path}[{start}]"), only.to_owned()),
            _ => (format!("{path}[{start}:{end}]"), format!("[{}]", run.join(","))),
        };
        push_value(self.out, Locator::Path(path), None, &json);
        run.clear();
    }

    fn item<E: de::Error>(&mut self, json: &str, index: usize) -> Result<(), E> {
        let path = format!("{}[{index}]", self.path);
        if json.starts_with('{') && (self.grain != Grain::Size || json.len() <= RECORD_BYTES) {
            push_record(self.out, Locator::Path(path), None, json, self.grain);
            return Ok(());
        }
        self.member(json, &path)
    }

    fn member<E: de::Error>(&mut self, json: &str, path: &str) -> Result<(), E> {
        split(json, path, self.grain, self.out).map_err(|unclear| {
            *self.unclear = Some(unclear);
            E::custom("its records are unclear")
        })
    }
}

impl<'de> Visitor<'de> for Members<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or an object")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        let (mut run, mut run_bytes, mut index) = (Vec::new(), 1, 0);
        while let Some(item) = items.next_element::<&RawValue>()? {
            let json = item.get();
            let is_small = json.len() <= TINY_BYTES || !json.starts_with(['{', '[']);
            if !is_small || run_bytes + json.len() >= CHUNK_BYTES {
                self.flush(&mut run, index);
                run_bytes = 1;
            }
            if is_small {
                run.push(json);
                run_bytes += json.len() + 1;
            } else {
                self.item(json, index)?;
            }
            index += 1;
        }
        self.flush(&mut run, index);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        let mut seen: HashMap<String, usize> = HashMap::default();
        while let Some((key, value)) = members.next_entry::<String, &RawValue>()? {
            let is_word = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_');
            let mut path = match is_word {
                true => format!("{}.{key}", self.path),
                false => format!("{}[{}]", self.path, Value::from(key.as_str())),
            };
            if path.len() > PATH_BYTES {
                return Err(de::Error::custom("the path is too long"));
            }
            let times = seen.entry(key).and_modify(|times| *times += 1).or_insert(1);
            if *times > 1 {
                path = format!("{path}~{times}");
            }
            self.member(value.get(), &path)?;
        }
        Ok(())
    }
}
