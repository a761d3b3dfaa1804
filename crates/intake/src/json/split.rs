//! Cuts compact JSON into chunks along its structure, each named by its path.

use std::fmt;

use cuecard_core::{Locator, Passage};
use foldhash::HashMap;
use serde::de::{Deserializer as _, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::push_value;
use crate::Grain;
use crate::text::CHUNK_BYTES;

/// Adds the chunks of `json`, the value at `path`.
pub(super) fn split(json: &str, path: &str, grain: Grain, out: &mut Vec<Passage>) {
    let must_open = match grain {
        Grain::Size => json.len() > CHUNK_BYTES,
        Grain::Records => json.contains("[{"),
    };
    let before = out.len();
    let members = Members { path, grain, out };
    // A string, a number or an object with a key that cannot be decoded does not open.
    if !must_open || serde_json::Deserializer::from_str(json).deserialize_any(members).is_err() {
        out.truncate(before);
        push_value(out, Locator::Path(path.to_owned()), None, json, grain);
    }
}

struct Members<'a> {
    path: &'a str,
    grain: Grain,
    out: &'a mut Vec<Passage>,
}

impl Members<'_> {
    /// Adds a run of plain items, the last of which lies before index `end`, as one slice.
    fn flush(&mut self, run: &mut Vec<&str>, end: usize) {
        let (path, start) = (self.path, end - run.len());
        let (path, json) = match run[..] {
            [] => return,
            [only] => (format!("{path}[{start}]"), only.to_owned()),
            _ => (format!("{path}[{start}:{end}]"), format!("[{}]", run.join(","))),
        };
        push_value(self.out, Locator::Path(path), None, &json, self.grain);
        run.clear();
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
            let is_plain = !json.starts_with(['{', '[']);
            if !is_plain || run_bytes + json.len() >= CHUNK_BYTES {
                self.flush(&mut run, index);
                run_bytes = 1;
            }
            let path = || format!("{}[{index}]", self.path);
            if is_plain {
                run.push(json);
                run_bytes += json.len() + 1;
            } else if self.grain == Grain::Records && json.starts_with('{') {
                push_value(self.out, Locator::Path(path()), None, json, self.grain);
            } else {
                split(json, &path(), self.grain, self.out);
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
            let times = seen.entry(key).and_modify(|times| *times += 1).or_insert(1);
            if *times > 1 {
                path = format!("{path}~{times}");
            }
            split(value.get(), &path, self.grain, self.out);
        }
        Ok(())
    }
}
