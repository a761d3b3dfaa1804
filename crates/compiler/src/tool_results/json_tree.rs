//! Parses JSON into a tree that keeps each scalar as it was written, and prints the tree compactly.

use std::fmt::Write as _;

use indexmap::IndexMap;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::identifiers::is_identifier;

/// Deeper values are kept as text.
const MAX_DEPTH: usize = 24;

/// A list needs this many objects for a header to be shorter than their keys.
const MIN_TABLE_ROWS: usize = 3;

/// A JSON value.
pub(super) enum Node<'a> {
    /// A scalar's JSON text, and the index of its field in [`Tree::fields`].
    Scalar(&'a str, usize),
    Array(Vec<Node<'a>>),
    /// Each key is JSON text.
    Object(Vec<(&'a str, Node<'a>)>),
}

/// The scalars at one path, such as `$.orders[*].price`.
#[derive(Default)]
pub(super) struct Field<'a> {
    /// The last key of the path that is a name.
    pub(super) name: &'a str,
    /// The JSON text of each value.
    pub(super) values: Vec<&'a str>,
}

/// A JSON document.
pub(super) struct Tree<'a> {
    pub(super) root: Node<'a>,
    /// The fields by their paths.
    pub(super) fields: IndexMap<String, Field<'a>>,
    /// The keys that are identifiers rather than names, as JSON text.
    pub(super) identifier_keys: Vec<&'a str>,
}

/// The members of an object, including any with a repeated key.
struct Members<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// Returns a scalar's text without its quotes. Escapes stay as they are.
pub(super) fn unquoted(json: &str) -> &str {
    json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(json)
}

impl<'a> Tree<'a> {
    /// Parses an object or an array. JSON Lines are read as an array.
    pub(super) fn parse(json: &'a str) -> Option<Self> {
        let values: Result<Vec<&RawValue>, _> =
            serde_json::Deserializer::from_str(json).into_iter().collect();
        let values = values
            .ok()
            .filter(|values| values.iter().all(|value| value.get().starts_with(['{', '['])))?;
        let mut tree = Self {
            root: Node::Array(Vec::new()),
            fields: IndexMap::new(),
            identifier_keys: Vec::new(),
        };
        let path = &mut "$".to_owned();
        tree.root = match values[..] {
            [] => return None,
            [only] => tree.node(only.get(), path, "", 0),
            _ => tree.array(values, path, "", 0),
        };
        Some(tree)
    }

    fn node(&mut self, json: &'a str, path: &mut String, name: &'a str, depth: usize) -> Node<'a> {
        let parent_length = path.len();
        if depth < MAX_DEPTH
            && json.starts_with('{')
            && let Ok(Members(members)) = serde_json::from_str(json)
            && !members.is_empty()
        {
            let member = |(key, value): (&'a RawValue, &'a RawValue)| {
                let key = key.get();
                let is_name = !is_identifier(unquoted(key))
                    || key.bytes().filter(u8::is_ascii_digit).count() == 1;
                if !is_name {
                    self.identifier_keys.push(key);
                }
                path.truncate(parent_length);
                path.extend([".", if is_name { unquoted(key) } else { "*" }]);
                (
                    key,
                    self.node(
                        value.get(),
                        path,
                        if is_name { unquoted(key) } else { name },
                        depth + 1,
                    ),
                )
            };
            return Node::Object(members.into_iter().map(member).collect());
        }
        if depth < MAX_DEPTH
            && json.starts_with('[')
            && let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json)
            && !items.is_empty()
        {
            return self.array(items, path, name, depth);
        }
        let index = self.fields.get_index_of(path.as_str());
        let index = index.unwrap_or_else(|| {
            self.fields.insert_full(path.clone(), Field { name, values: Vec::new() }).0
        });
        self.fields[index].values.push(json);
        Node::Scalar(json, index)
    }

    fn array(
        &mut self,
        items: Vec<&'a RawValue>,
        path: &mut String,
        name: &'a str,
        depth: usize,
    ) -> Node<'a> {
        *path += "[*]";
        let length = path.len();
        let item = |item: &'a RawValue| {
            path.truncate(length);
            self.node(item.get(), path, name, depth + 1)
        };
        Node::Array(items.into_iter().map(item).collect())
    }
}

impl Node<'_> {
    /// Returns the JSON of the scalars whose field `is_kept`, without whitespace. A list of objects that have the
    /// same keys becomes an object with `columns` and `rows`.
    pub(super) fn to_text(&self, is_kept: &[bool]) -> String {
        let mut json = String::new();
        self.write(is_kept, &mut json);
        json
    }

    /// Returns whether the field of every scalar in this value `is_kept`.
    pub(super) fn is_complete(&self, is_kept: &[bool]) -> bool {
        match self {
            Self::Scalar(_, field) => is_kept[*field],
            Self::Array(items) => items.iter().all(|item| item.is_complete(is_kept)),
            Self::Object(members) => members.iter().all(|(_, value)| value.is_complete(is_kept)),
        }
    }

    fn is_shown(&self, is_kept: &[bool]) -> bool {
        match self {
            Self::Scalar(_, field) => is_kept[*field],
            Self::Array(items) => items.iter().any(|item| item.is_shown(is_kept)),
            Self::Object(members) => members.iter().any(|(_, value)| value.is_shown(is_kept)),
        }
    }

    fn write(&self, is_kept: &[bool], json: &mut String) {
        match self {
            Self::Scalar(text, _) => *json += text,
            Self::Object(_) => {
                write_list(json, ["{", "}"], self.members(is_kept), |json, (key, value)| {
                    json.extend([key, ":"]);
                    value.write(is_kept, json);
                });
            }
            Self::Array(items) => match columns(items, is_kept) {
                Some(columns) => {
                    write!(json, r#"{{"columns":[{}],"rows":"#, columns.join(","))
                        .expect("a string can grow");
                    write_list(json, ["[", "]}"], items.iter(), |json, row| {
                        write_list(json, ["[", "]"], row.members(is_kept), |json, (_, cell)| {
                            cell.write(is_kept, json);
                        });
                    });
                }
                None => {
                    // An item that is left out keeps its position.
                    write_list(json, ["[", "]"], items.iter(), |json, item| {
                        if item.is_shown(is_kept) {
                            item.write(is_kept, json);
                        } else {
                            json.push('…');
                        }
                    });
                }
            },
        }
    }

    /// Iterates over the members that are shown, if this is an object.
    fn members(&self, is_kept: &[bool]) -> impl Iterator<Item = (&str, &Self)> {
        let members = if let Self::Object(members) = self { &members[..] } else { &[] };
        members
            .iter()
            .filter(|(_, value)| value.is_shown(is_kept))
            .map(|(key, value)| (*key, value))
    }
}

/// Returns the keys of `items`, if they are objects that all show the same keys.
fn columns<'n>(items: &'n [Node<'_>], is_kept: &'n [bool]) -> Option<Vec<&'n str>> {
    let keys = |item: &'n Node<'_>| item.members(is_kept).map(|(key, _)| key);
    let columns: Vec<&str> = keys(items.first()?).collect();
    let is_uniform = || items.iter().all(|item| keys(item).eq(columns.iter().copied()));
    (items.len() >= MIN_TABLE_ROWS && !columns.is_empty() && is_uniform()).then_some(columns)
}

fn write_list<T>(
    json: &mut String,
    [open, close]: [&str; 2],
    items: impl Iterator<Item = T>,
    write: impl Fn(&mut String, T),
) {
    *json += open;
    for (index, item) in items.enumerate() {
        *json += if index > 0 { "," } else { "" };
        write(json, item);
    }
    *json += close;
}
