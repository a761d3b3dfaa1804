//! Splits compact JSON into chunks along its structure. Each chunk is located by its JSON path.

use std::collections::BTreeMap;
use std::fmt;

use cuecard_core::{Code, Diagnostic, Locator, Passage, is_same_column};
use foldhash::HashMap;
use serde::de::{self, Deserializer as _, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{RECORD_BYTES, push_record};
use crate::JsonSplit;
use crate::job::Job;
use crate::text::{CHUNK_BYTES, push_parts};

/// Every chunk repeats its path, so an object is not split if a member's path would exceed this.
const PATH_BYTES: usize = 256;

/// A list item up to this size is too small for its own locator, and is grouped with its neighbors.
const TINY_BYTES: usize = 6;

/// The amount of text before a value that the guardrails read to find the value's key.
const LEAD_IN_BYTES: usize = 96;

/// Splits one document into chunks.
pub(super) struct Splitter<'a> {
    /// The whole document. All JSON text passed between these methods is a slice of it.
    pub(super) document: &'a str,
    pub(super) grain: JsonSplit<'a>,
    pub(super) out: Vec<Passage>,
    pub(super) job: &'a mut Job,
}

impl Splitter<'_> {
    /// Adds the chunks for `json`, the value at `path`. Objects in lists are handled by
    /// [`Members`].
    pub(super) fn split(&mut self, json: &str, path: &str) -> Result<(), Diagnostic> {
        match self.grain {
            JsonSplit::Records(keys) if has_key(json, keys) => {
                if json.contains('[') {
                    // A parsed value takes many times the size of its text.
                    self.job.charge_bytes(if json.len() > RECORD_BYTES {
                        8 * json.len()
                    } else {
                        0
                    })?;
                    if serde_json::from_str(json).is_ok_and(|value| lists_have_key(&value, keys)) {
                        return Err(self.ambiguous_rows_error(path));
                    }
                }
                self.push(json, json, path, true)
            }
            JsonSplit::Size if json.len() <= CHUNK_BYTES => self.push(json, json, path, false),
            _ => {
                let is_opened = self.open(json, path)?;
                if is_opened { Ok(()) } else { self.push(json, json, path, false) }
            }
        }
    }

    /// Builds the error for an object that has a filter's key and contains a list of objects that
    /// have it too.
    ///
    /// The object may be an envelope, as in `{"status": "ok", "orders": [{"status": "open"}]}`, or
    /// one record with nested parts. A wrong guess would include data that the filter should
    /// exclude.
    fn ambiguous_rows_error(&self, path: &str) -> Diagnostic {
        let message = format!(
            "{}: it is unclear what a row is, since both `{path}` and the objects in a list inside it \
             have a key that `where` tests",
            self.job.file
        );
        Diagnostic::error(Code::WhereFailed, message)
            .hint("give the rows as a JSON list, or as JSON Lines")
    }

    /// Adds `json` as the chunk at `path`. The slice `start` gives its position in the document.
    fn push(
        &mut self,
        json: &str,
        start: &str,
        path: &str,
        is_record: bool,
    ) -> Result<(), Diagnostic> {
        let before = &self.document[..start.as_ptr().addr() - self.document.as_ptr().addr()];
        let near = &before[before.ceil_char_boundary(before.len().saturating_sub(LEAD_IN_BYTES))..];
        let preceding_keys = near.rsplit(',').next().unwrap_or_default().into();
        self.job.charge_bytes(size_of::<Passage>() + path.len())?;
        let whole = Passage { preceding_keys, ..Passage::at(Locator::Path(path.to_owned())) };
        if is_record {
            push_record(&mut self.out, whole, json, self.grain);
        } else {
            push_parts(&mut self.out, whole, json);
        }
        Ok(())
    }

    /// Adds the members of a list or an object as chunks. Returns `false` if `json` cannot be
    /// split.
    fn open(&mut self, json: &str, path: &str) -> Result<bool, Diagnostic> {
        let before = self.out.len();
        let mut failure = None;
        let members = Members { path, splitter: self, failure: &mut failure };
        if serde_json::Deserializer::from_str(json).deserialize_any(members).is_err() {
            self.out.truncate(before);
        }
        match failure {
            Some(error) => Err(error),
            None => Ok(self.out.len() > before),
        }
    }
}

fn is_among(candidate: &str, keys: &[String]) -> bool {
    keys.iter().any(|key| is_same_column(candidate, key))
}

/// Whether `json` is an object with one of `keys`.
fn has_key(json: &str, keys: &[String]) -> bool {
    let members = || serde_json::from_str::<BTreeMap<String, IgnoredAny>>(json).unwrap_or_default();
    json.starts_with('{') && members().keys().any(|candidate| is_among(candidate, keys))
}

fn lists_have_key(value: &Value, keys: &[String]) -> bool {
    let is_record = |item: &Value| {
        item.as_object()
            .is_some_and(|object| object.keys().any(|candidate| is_among(candidate, keys)))
    };
    match value {
        Value::Array(items) => {
            items.iter().any(|item| is_record(item) || lists_have_key(item, keys))
        }
        Value::Object(members) => members.values().any(|member| lists_have_key(member, keys)),
        _ => false,
    }
}

/// A serde visitor that passes each member of a list or an object to the splitter.
struct Members<'a, 'd> {
    path: &'a str,
    splitter: &'a mut Splitter<'d>,
    /// The error that stopped the visit, if it should be reported to the user.
    failure: &'a mut Option<Diagnostic>,
}

impl Members<'_, '_> {
    /// Stops the visit if `outcome` is an error, and saves that error.
    fn check<E: de::Error>(&mut self, outcome: Result<(), Diagnostic>) -> Result<(), E> {
        outcome.map_err(|failure| {
            *self.failure = Some(failure);
            E::custom("it cannot be split")
        })
    }

    /// Adds a run of small list items as one chunk. `end` is the index after the last item.
    fn flush<E: de::Error>(&mut self, run: &mut Vec<&str>, end: usize) -> Result<(), E> {
        let path = self.path;
        let start = end - run.len();
        let (path, json) = match run[..] {
            [] => return Ok(()),
            [only] => (format!("{path}[{start}]"), only.to_owned()),
            _ => (format!("{path}[{start}:{end}]"), format!("[{}]", run.join(","))),
        };
        let pushed = self.splitter.push(&json, run[0], &path, false);
        run.clear();
        self.check(pushed)
    }

    fn item<E: de::Error>(&mut self, json: &str, index: usize) -> Result<(), E> {
        let path = format!("{}[{index}]", self.path);
        if json.starts_with('{')
            && (self.splitter.grain != JsonSplit::Size || json.len() <= RECORD_BYTES)
        {
            let pushed = self.splitter.push(json, json, &path, true);
            return self.check(pushed);
        }
        self.member(json, &path)
    }

    fn member<E: de::Error>(&mut self, json: &str, path: &str) -> Result<(), E> {
        let split = self.splitter.split(json, path);
        self.check(split)
    }
}

impl<'de> Visitor<'de> for Members<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or an object")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        let mut run = Vec::new();
        let mut run_bytes = 1;
        let mut index = 0;
        while let Some(item) = items.next_element::<&RawValue>()? {
            let json = item.get();
            let is_small = json.len() <= TINY_BYTES || !json.starts_with(['{', '[']);
            if !is_small || run_bytes + json.len() >= CHUNK_BYTES {
                self.flush(&mut run, index)?;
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
        self.flush(&mut run, index)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        let mut seen: HashMap<String, usize> = HashMap::default();
        while let Some((key, value)) = members.next_entry::<String, &RawValue>()? {
            let is_word = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_');
            let mut path = if is_word {
                format!("{}.{key}", self.path)
            } else {
                format!("{}[{}]", self.path, Value::from(key.as_str()))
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
