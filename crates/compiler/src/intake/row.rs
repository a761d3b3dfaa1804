//! A chunk as columns: what `row` is in `where` and `each`, and what `rank_fields` and `stats` name.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use cuecard_core::{Block, Item, Source, find_column};
use indexmap::IndexMap;
use minijinja::value::{Enumerator, Object, Serde, Value};
use serde_json::value::RawValue;

use crate::inputs::{exact_json, typed_scalar};
use crate::world::Parsed;

/// What a chunk that is no row has in place of columns, and every chunk has besides in `each`.
pub(super) const OWN: [&str; 4] = ["text", "source", "locator", "score"];

/// The members of a JSON object, each parsed only when it is asked for.
type Members = IndexMap<String, Box<RawValue>>;

fn members(item: Item<'_>) -> Members {
    match item {
        Item::Json(value) if value.is_record => {
            serde_json::from_str(&value.text).unwrap_or_default()
        }
        _ => Members::default(),
    }
}

/// Whether `item` is a row, a whole record or what a retriever found.
pub(super) fn has_columns(item: Item<'_>) -> bool {
    matches!(item, Item::Row(_) | Item::Excerpt(_))
        || matches!(item, Item::Json(value) if value.is_record)
}

pub(super) fn column_names(item: Item<'_>) -> Vec<String> {
    match item {
        Item::Row(row) => row.table().columns.clone(),
        Item::Excerpt(excerpt) => {
            excerpt.fields.keys().cloned().chain(OWN.map(String::from)).collect()
        }
        _ => members(item).into_keys().collect(),
    }
}

/// The text that `item` shows in the column `name`, if it has that column. A null is blank.
pub(crate) fn column<'a>(item: Item<'a>, name: &str) -> Option<Cow<'a, str>> {
    let text = |json: &str| match json {
        "null" => String::new(),
        _ => serde_json::from_str(json).unwrap_or_else(|_| json.to_owned()),
    };
    match item {
        Item::Row(row) => {
            Some(row.shown().nth(find_column(&row.table().columns, name)?).unwrap_or_default())
        }
        Item::Excerpt(excerpt) => match find_column(excerpt.fields.keys(), name) {
            Some(position) => {
                Some(text(&excerpt.fields.values().nth(position)?.to_string()).into())
            }
            None if name == "score" => Some(excerpt.score?.to_string().into()),
            None => {
                OWN.contains(&name).then(|| if name == "text" { item.text() } else { "".into() })
            }
        },
        _ => {
            let members = members(item);
            Some(text(members[find_column(members.keys(), name)?].get()).into())
        }
    }
}

/// Whether any chunk of `source` has the column `name`.
pub(super) fn is_anywhere(source: &Source, name: &str) -> bool {
    source.blocks().iter().enumerate().any(|(position, block)| match block {
        Block::Table(table) => find_column(&table.columns, name).is_some(),
        _ => source.span(position).any(|index| column(source.item(index), name).is_some()),
    })
}

/// Makes the chunks of one source into values for the template engine.
#[derive(Debug)]
pub(crate) struct Rows {
    parsed: Arc<Parsed>,
    /// Columns that have been looked up once for all rows of a table.
    known: Vec<(String, usize)>,
    shows_own: bool,
}

impl Rows {
    /// For `where`, over a block in which the columns are as `known` says.
    pub(super) fn to_test(parsed: &Arc<Parsed>, known: Vec<(String, usize)>) -> Arc<Self> {
        Arc::new(Self { parsed: parsed.clone(), known, shows_own: false })
    }

    /// For `each`.
    pub(crate) fn to_print(parsed: &Arc<Parsed>) -> Arc<Self> {
        Arc::new(Self { parsed: parsed.clone(), known: Vec::new(), shows_own: true })
    }

    pub(crate) fn value(self: &Arc<Self>, index: usize) -> Value {
        Value::from_object(RowValue { rows: self.clone(), index, members: OnceLock::new() })
    }
}

#[derive(Debug)]
struct RowValue {
    rows: Arc<Rows>,
    index: usize,
    members: OnceLock<Members>,
}

impl RowValue {
    fn item(&self) -> Item<'_> {
        self.rows.parsed.source.item(self.index)
    }

    fn cell(&self, name: &str) -> Option<Value> {
        match self.item() {
            Item::Row(row) => {
                let known = self.rows.known.iter().find(|(known, _)| known == name);
                let column = known
                    .map(|(_, column)| *column)
                    .or_else(|| find_column(&row.table().columns, name))?;
                Some(row.cell(column).unwrap_or_default().into())
            }
            Item::Excerpt(excerpt) => Some(
                Serde(excerpt.fields.values().nth(find_column(excerpt.fields.keys(), name)?)?)
                    .into(),
            ),
            item => {
                let members = self.members.get_or_init(|| members(item));
                let json = members[find_column(members.keys(), name)?].get();
                let value = match json.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
                    // As a float, one long id would equal its neighbours, and 89.90 would print as 89.9.
                    true => {
                        let typed = typed_scalar(json);
                        let printed = self.rows.shows_own.then(|| typed.to_string());
                        if printed.is_none_or(|text| text == json) { typed } else { json.into() }
                    }
                    false if self.rows.shows_own && json.starts_with(['[', '{']) => {
                        exact_json(json)?
                    }
                    false => serde_json::from_str(json).ok()?,
                };
                Some(Serde(value).into())
            }
        }
    }

    fn own(&self, name: &str) -> Option<Value> {
        let item = match self.item() {
            Item::Excerpt(excerpt) if name == "score" => return excerpt.score.map(Value::from),
            item @ Item::Excerpt(_) => item,
            _ if !self.rows.shows_own => return None,
            Item::Row(row) => Item::Row(row.whole()),
            item => item,
        };
        match name {
            "text" => Some(item.text().trim_end_matches('\n').into()),
            "source" => Some((*self.rows.parsed.source.name).into()),
            "locator" => Some(item.locator().to_string().into()),
            _ => None,
        }
    }
}

impl Object for RowValue {
    fn get_value(self: &Arc<Self>, name: &Value) -> Option<Value> {
        self.get_value_by_str(name.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        self.cell(name).or_else(|| self.own(name))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let names = match has_columns(self.item()) {
            true => column_names(self.item()),
            false => OWN.map(String::from).into(),
        };
        let present = names.into_iter().filter(|name| self.get_value_by_str(name).is_some());
        Enumerator::Values(present.map(Value::from).collect())
    }
}
