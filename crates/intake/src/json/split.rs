//! Cuts compact JSON into chunks along its structure, each named by its path.

use std::fmt;

use cuecard_core::{Locator, Passage, is_same_column};
use foldhash::HashMap;
use serde::de::{self, Deserializer as _, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{RECORD_BYTES, push_record, push_value};
use crate::Grain;
use crate::text::CHUNK_BYTES;

/// Every chunk repeats its path, so an object whose members' paths would be longer is not opened.
const PATH_BYTES: usize = 256;

/// An item of a list that is no longer than this is not worth a locator of its own.
const TINY_BYTES: usize = 6;

/// Adds the chunks of the document `json`.
pub(super) fn split(json: &str, grain: Grain<'_>, out: &mut Vec<Passage>) {
    match grain {
        // An envelope, as in `{"status": "ok", "orders": [{"status": "open"}]}`, is not a record
        // for having a key that its records have too.
        Grain::Records(keys) if has_key(json, keys) => {
            if !open(json, "$", grain, out)
                || !out.iter().any(|one| one.is_record && has_key(&one.text, keys))
            {
                out.clear();
                push_record(out, Locator::Path("$".to_owned()), None, json, grain);
            }
        }
        _ => member(json, "$", grain, out),
    }
}

/// Adds the chunks of `json`, the value at `path`, which is not an object in a list.
fn member(json: &str, path: &str, grain: Grain<'_>, out: &mut Vec<Passage>) {
    let locator = Locator::Path(path.to_owned());
    let stays_whole = match grain {
        Grain::Records(keys) if has_key(json, keys) => {
            return push_record(out, locator, None, json, grain);
        }
        Grain::Records(_) => false,
        Grain::Size => json.len() <= CHUNK_BYTES,
    };
    if stays_whole || !open(json, path, grain, out) {
        push_value(out, locator, None, json);
    }
}

/// Adds the members of a list or an object, and says whether `json` was one that can be opened.
fn open(json: &str, path: &str, grain: Grain<'_>, out: &mut Vec<Passage>) -> bool {
    let before = out.len();
    let opened =
        serde_json::Deserializer::from_str(json).deserialize_any(Members { path, grain, out });
    if opened.is_err() {
        out.truncate(before);
    }
    out.len() > before
}

/// Whether `json` is an object with one of `keys`.
fn has_key(json: &str, keys: &[String]) -> bool {
    let members = || {
        serde_json::from_str::<std::collections::BTreeMap<String, IgnoredAny>>(json)
            .unwrap_or_default()
    };
    json.starts_with('{')
        && members().keys().any(|own| keys.iter().any(|key| is_same_column(own, key)))
}

struct Members<'a> {
    path: &'a str,
    grain: Grain<'a>,
    out: &'a mut Vec<Passage>,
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

    fn item(&mut self, json: &str, index: usize) {
        let path = format!("{}[{index}]", self.path);
        if json.starts_with('{') && (self.grain != Grain::Size || json.len() <= RECORD_BYTES) {
            push_record(self.out, Locator::Path(path), None, json, self.grain);
        } else {
            member(json, &path, self.grain, self.out);
        }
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
                self.item(json, index);
            }
            index += 1;
        }
        self.flush(&mut run, index);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let mut seen: HashMap<String, usize> = HashMap::default();
        while let Some((key, value)) = members.next_entry::<String, &RawValue>()? {
            let is_word = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_');
            let mut path = match is_word {
                true => format!("{}.{key}", self.path),
                false => format!("{}[{}]", self.path, serde_json::Value::from(key.as_str())),
            };
            if path.len() > PATH_BYTES {
                return Err(de::Error::custom("the path is too long"));
            }
            let times = seen.entry(key).and_modify(|times| *times += 1).or_insert(1);
            if *times > 1 {
                path = format!("{path}~{times}");
            }
            member(value.get(), &path, self.grain, self.out);
        }
        Ok(())
    }
}
