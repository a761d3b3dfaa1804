//! Pagination of the operations that return a list.

use std::borrow::Cow;

use cuecard_core::Diagnostic;
use cuecard_eval::RunSummary;
use cuecard_registry::{CallSummary, Event, Key, Page, Paging, PromptSummary, Report, Version};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, DeserializeOwned};
use serde::ser::SerializeMap as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use crate::error::invalid_request;

const DEFAULT_PAGE_SIZE: u32 = 100;

/// The largest `limit` that a request for a list may have.
pub const MAX_PAGE_SIZE: u32 = 1000;

/// Validates a request's page size and cursor.
pub(super) fn paging(limit: Option<u32>, after: Option<&str>) -> Result<Paging<'_>, Diagnostic> {
    let limit = limit.unwrap_or(DEFAULT_PAGE_SIZE);
    if !(1..=MAX_PAGE_SIZE).contains(&limit) {
        return Err(invalid_request(format!("`limit` must be from 1 to {MAX_PAGE_SIZE}")));
    }
    Ok(Paging { after, limit })
}

/// One page of a list. In JSON it has the items under [`ListItem::KEY`], `next`, and `warnings` if there are any.
#[derive(Debug, Clone)]
pub struct List<T>(pub Page<T>);

/// An item of a [`List`].
pub trait ListItem: Serialize + DeserializeOwned + JsonSchema {
    /// The JSON field that holds a list of these items.
    const KEY: &str;
}

impl ListItem for PromptSummary {
    const KEY: &str = "prompts";
}

impl ListItem for Version {
    const KEY: &str = "versions";
}

impl ListItem for Event {
    const KEY: &str = "events";
}

impl ListItem for Report {
    const KEY: &str = "experiments";
}

impl ListItem for CallSummary {
    const KEY: &str = "calls";
}

impl ListItem for Key {
    const KEY: &str = "keys";
}

impl ListItem for RunSummary {
    const KEY: &str = "evals";
}

impl<T: ListItem> Serialize for List<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Page { items, next, warnings } = &self.0;
        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry(T::KEY, items)?;
        fields.serialize_entry("next", next)?;
        if !warnings.is_empty() {
            fields.serialize_entry("warnings", warnings)?;
        }
        fields.end()
    }
}

impl<T: ListItem> JsonSchema for List<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}Page", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "description": "One page of a list. Pass `next` as `after` to get the following page.",
            "properties": {
                T::KEY: generator.subschema_for::<Vec<T>>(),
                "next": {"type": ["string", "null"]},
                "warnings": generator.subschema_for::<Vec<Diagnostic>>(),
            },
            "required": [T::KEY, "next"],
        })
    }
}

impl<'de, T: ListItem> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct ListJson {
            next: Option<String>,
            #[serde(default)]
            warnings: Vec<Diagnostic>,
            #[serde(flatten)]
            other_fields: Map<String, Value>,
        }

        let ListJson { next, warnings, mut other_fields } = ListJson::deserialize(deserializer)?;
        let items = other_fields.remove(T::KEY).ok_or_else(|| de::Error::missing_field(T::KEY))?;
        let items = serde_json::from_value(items).map_err(de::Error::custom)?;
        Ok(Self(Page { items, next, warnings }))
    }
}
