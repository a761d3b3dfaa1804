//! Reads the fields of a JSON object that a decoder knows, and keeps the others.

use cuecard_core::conversation::{
    Block, BlockKind, Extra, Notation, Parameters, Protocol, ToolDefinition,
};
use serde_json::{Map, Value};
use smallvec::SmallVec;

/// JSON that does not have the format that its protocol specifies.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DecodeError(pub(crate) String);

impl DecodeError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

/// Decodes each item of the list called `name`. An error says which item it is about.
pub(crate) fn for_each_item<'a>(
    name: &str,
    items: &'a [Value],
    mut decode: impl FnMut(&'a Value) -> Result<(), DecodeError>,
) -> Result<(), DecodeError> {
    for (index, item) in items.iter().enumerate() {
        decode(item).map_err(|error| DecodeError(format!("in `{name}[{index}]`: {error}")))?;
    }
    Ok(())
}

/// A JSON object that is being decoded. A field stays unknown unless it is taken, so a field with an
/// unexpected type is passed on like any other that cuecard does not understand.
pub(crate) struct Fields<'a> {
    protocol: Protocol,
    object: &'a Map<String, Value>,
    taken: SmallVec<[&'static str; 8]>,
    /// The unknown fields of the nested objects that were taken.
    nested: Vec<(String, Value)>,
    pub(crate) notation: Notation,
}

impl<'a> Fields<'a> {
    /// Starts decoding `value`. If it is not an object, the error describes it as `what`.
    pub(crate) fn new(
        protocol: Protocol,
        what: &str,
        value: &'a Value,
    ) -> Result<Self, DecodeError> {
        match value {
            Value::Object(object) => Ok(Self::of_object(protocol, object)),
            _ => Err(DecodeError(format!("{what} must be an object"))),
        }
    }

    fn of_object(protocol: Protocol, object: &'a Map<String, Value>) -> Self {
        let notation = Notation::default();
        Self { protocol, object, taken: SmallVec::new(), nested: Vec::new(), notation }
    }

    /// Returns the field `key` without taking it.
    pub(crate) fn get(&self, key: &str) -> Option<&'a Value> {
        // These objects have only a few fields, so a scan is faster than hashing the key.
        self.object.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// Takes the field `key` if `parse` accepts it.
    pub(crate) fn take<T>(
        &mut self,
        key: &'static str,
        parse: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Option<T> {
        let parsed = parse(self.get(key)?)?;
        self.taken.push(key);
        Some(parsed)
    }

    pub(crate) fn str(&mut self, key: &'static str) -> Option<&'a str> {
        self.take(key, Value::as_str)
    }

    pub(crate) fn string(&mut self, key: &'static str) -> Option<String> {
        self.str(key).map(str::to_owned)
    }

    pub(crate) fn list(&mut self, key: &'static str) -> Option<&'a [Value]> {
        self.take(key, |value| value.as_array().map(Vec::as_slice))
    }

    /// Takes the field `key` if it is `true`, and returns whether it was.
    pub(crate) fn flag(&mut self, key: &'static str) -> bool {
        self.take(key, |value| (*value == true).then_some(())).is_some()
    }

    /// Takes a list that has at least one item, if `decode` accepts all of them.
    pub(crate) fn items<T>(
        &mut self,
        key: &'static str,
        decode: impl FnMut(&'a Value) -> Option<T>,
    ) -> Vec<T> {
        let decode_all = |value: &'a Value| {
            let items = value.as_array().filter(|items| !items.is_empty())?;
            items.iter().map(decode).collect()
        };
        self.take(key, decode_all).unwrap_or_default()
    }

    /// Takes the object `key` if `decode` accepts it. Its unknown fields are kept under the same key.
    pub(crate) fn nested<T>(
        &mut self,
        key: &'static str,
        decode: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let mut inner = Self::of_object(self.protocol, self.get(key)?.as_object()?);
        inner.notation = self.notation;
        let decoded = decode(&mut inner)?;
        self.taken.push(key);
        self.notation = inner.notation;
        if let Some(unknown) = inner.into_unknown() {
            self.nested.push((key.to_owned(), unknown.into()));
        }
        Some(decoded)
    }

    /// Takes content that is either a string or a list of blocks.
    pub(crate) fn content<B: FromIterator<Block>>(
        &mut self,
        key: &'static str,
        decode_block: impl FnMut(&'a Value) -> Result<Block, DecodeError>,
    ) -> Result<B, DecodeError> {
        if let Some(blocks) = self.list(key) {
            self.notation.is_structured = true;
            return blocks.iter().map(decode_block).collect();
        }
        let text = self.string(key);
        self.notation.omits_content = text.is_none();
        let block = text.map(|text| Block::new(BlockKind::Text(text), self.protocol.into()));
        Ok(block.into_iter().collect())
    }

    fn into_unknown(self) -> Option<Map<String, Value>> {
        if self.taken.len() == self.object.len() && self.nested.is_empty() {
            return None;
        }
        let unknown = self.object.iter().filter(|(key, _)| !self.taken.contains(&key.as_str()));
        let unknown = unknown.map(|(key, value)| (key.clone(), value.clone()));
        Some(unknown.chain(self.nested).collect())
    }

    pub(crate) fn into_extra(self) -> Extra {
        let mut extra = Extra::from(self.protocol);
        extra.notation = self.notation;
        if let Some(unknown) = self.into_unknown() {
            extra.set_fields(unknown);
        }
        extra
    }

    pub(crate) fn into_parameters(self) -> Parameters {
        Parameters { protocol: self.protocol, fields: self.into_unknown().unwrap_or_default() }
    }

    /// Decodes the object as a block. If `decode` does not recognize it, all of it is kept as an unknown block.
    pub(crate) fn into_block(mut self, decode: impl FnOnce(&mut Self) -> Option<Block>) -> Block {
        match decode(&mut self) {
            Some(block) => Block { extra: self.into_extra(), ..block },
            None => Block::new(BlockKind::Unknown, Extra::new(self.protocol, self.object.clone())),
        }
    }

    /// Decodes the object as a tool. If `decode` does not recognize it, all of it is kept as an unknown tool.
    pub(crate) fn into_tool(
        mut self,
        decode: impl FnOnce(&mut Self) -> Option<ToolDefinition>,
    ) -> ToolDefinition {
        match decode(&mut self) {
            Some(tool) => ToolDefinition { extra: self.into_extra(), ..tool },
            None => {
                let extra = Extra::new(self.protocol, self.object.clone());
                ToolDefinition { function: None, cache: None, extra }
            }
        }
    }
}
