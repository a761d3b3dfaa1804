//! The inputs of a case, as they appear in its result.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::Value;
use serde_json::value::RawValue;

/// A function that returns the JSON inputs of the case at an index.
pub type InputLoader = dyn Fn(usize) -> String + Send + Sync;

/// The inputs of a case, as a JSON object. A suite's inputs can be far larger than its results, so
/// they can be loaded on demand instead of being copied into the run.
#[derive(Clone)]
pub struct CaseInputs(Source);

#[derive(Clone)]
enum Source {
    /// The JSON text itself.
    Inline(Box<str>),
    /// A loader, and the index of the case to load.
    Suite(Arc<InputLoader>, usize),
}

impl CaseInputs {
    /// Creates inputs that are loaded by calling `suite` with `index` each time they are needed.
    pub fn in_suite(suite: Arc<InputLoader>, index: usize) -> Self {
        Self(Source::Suite(suite, index))
    }

    /// Returns the inputs as JSON text.
    pub fn json(&self) -> Cow<'_, str> {
        match &self.0 {
            Source::Inline(json) => Cow::Borrowed(json),
            Source::Suite(suite, index) => Cow::Owned(suite(*index)),
        }
    }
}

impl From<Value> for CaseInputs {
    fn from(inputs: Value) -> Self {
        Self(Source::Inline(inputs.to_string().into()))
    }
}

impl fmt::Debug for CaseInputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.json())
    }
}

impl Serialize for CaseInputs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(&self.json())
            .map_err(ser::Error::custom)?
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for CaseInputs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(Self::from)
    }
}
