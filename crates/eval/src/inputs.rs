//! The inputs of a case, as its result has them.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::Value;
use serde_json::value::RawValue;

/// Gives the inputs of the case at an index, as JSON.
pub type InputsOf = dyn Fn(usize) -> String + Send + Sync;

/// A JSON object. A suite's inputs may be far larger than its results, so a run need not hold a copy.
#[derive(Clone)]
pub struct CaseInputs(Kept);

#[derive(Clone)]
enum Kept {
    Here(Box<str>),
    InSuite(Arc<InputsOf>, usize),
}

impl CaseInputs {
    /// Those that `suite` gives for `index`, whenever they are asked for.
    pub fn in_suite(suite: Arc<InputsOf>, index: usize) -> Self {
        Self(Kept::InSuite(suite, index))
    }

    /// As JSON text.
    pub fn json(&self) -> Cow<'_, str> {
        match &self.0 {
            Kept::Here(json) => Cow::Borrowed(json),
            Kept::InSuite(suite, index) => Cow::Owned(suite(*index)),
        }
    }
}

impl From<Value> for CaseInputs {
    fn from(inputs: Value) -> Self {
        Self(Kept::Here(inputs.to_string().into()))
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
