//! The parts of a protocol's JSON that the conversation types do not model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A format for requests and responses. Several providers may speak the same one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// OpenAI's Chat Completions, which most other servers also speak.
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Anthropic,
    /// Gemini's `generateContent`.
    Gemini,
}

impl Protocol {
    /// Every protocol.
    pub const ALL: [Self; 4] = [Self::Chat, Self::Responses, Self::Anthropic, Self::Gemini];
}

/// Where a message, block or tool came from, and its unknown fields.
///
/// The fields are sent only in the protocol that they came from, because other providers would reject them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Extra {
    /// The protocol that the element was decoded from, or `None` if cuecard created it.
    pub protocol: Option<Protocol>,
    /// How the element was written.
    pub notation: Notation,
    /// The map is boxed because most elements have no unknown fields. It is never empty.
    fields: Option<Box<Map<String, Value>>>,
}

impl Extra {
    /// Describes an element of `protocol` that has the given unknown `fields`.
    pub fn new(protocol: Protocol, fields: Map<String, Value>) -> Self {
        let mut extra = Self::from(protocol);
        extra.set_fields(fields);
        extra
    }

    /// Returns whether the element was decoded from `protocol`.
    #[inline]
    pub fn is_from(&self, protocol: Protocol) -> bool {
        self.protocol == Some(protocol)
    }

    /// Returns the unknown fields, if there are any.
    #[inline]
    pub fn fields(&self) -> Option<&Map<String, Value>> {
        self.fields.as_deref()
    }

    /// Returns the unknown field called `key`.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.fields()?.get(key)
    }

    /// Adds or replaces one unknown field.
    pub fn insert(&mut self, key: impl Into<String>, value: Value) {
        self.fields.get_or_insert_default().insert(key.into(), value);
    }

    /// Removes and returns all unknown fields.
    pub fn take_fields(&mut self) -> Map<String, Value> {
        self.fields.take().map(|fields| *fields).unwrap_or_default()
    }

    /// Replaces all unknown fields.
    pub fn set_fields(&mut self, fields: Map<String, Value>) {
        self.fields = (!fields.is_empty()).then(|| Box::new(fields));
    }

    /// Returns the names of the unknown fields that have a value. SDKs write many fields as null or an empty
    /// list, and nothing is lost when those are not sent.
    pub fn populated_keys(&self) -> impl Iterator<Item = &str> {
        let fields = self.fields().into_iter().flatten();
        let is_empty =
            |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
        fields.filter(move |(_, value)| !is_empty(value)).map(|(key, _)| key.as_str())
    }
}

impl From<Protocol> for Extra {
    fn from(protocol: Protocol) -> Self {
        Self { protocol: Some(protocol), ..Self::default() }
    }
}

/// Records which form an element had, where its protocol allows several that mean the same.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Notation {
    /// The content was a list or an object, although a string might have been enough.
    pub is_structured: bool,
    /// The element was outside its usual list, like Anthropic's `system` or an unknown item of a Responses `input`.
    pub is_top_level: bool,
    /// The element used a second name that the protocol has for it, such as `developer` for `system`.
    pub has_alternate_name: bool,
    /// The optional content or arguments were absent.
    pub omits_content: bool,
    /// The optional type or role was absent.
    pub omits_type: bool,
    /// The optional tool call ID was absent.
    pub omits_id: bool,
}
