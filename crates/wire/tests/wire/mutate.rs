//! Random changes to a JSON value.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub(crate) enum Mutation {
    /// Adds a field that no protocol has to one of the objects.
    AddUnknownField(Index, Value),
    /// Replaces one of the values with an arbitrary one.
    Replace(Index, Value),
    /// Removes one field or list item.
    Remove(Index),
    /// Replaces one of the values with a copy of another, which gives valid pieces in unusual places.
    Copy(Index, Index),
}

fn any_json() -> impl Strategy<Value = Value> {
    let common =
        vec![json!(null), json!(""), json!(" "), json!(true), json!(false), json!([]), json!({})];
    let leaf = prop_oneof![
        select(common),
        any::<i32>().prop_map(Value::from),
        "\\PC{0,8}".prop_map(Value::from)
    ];
    leaf.prop_recursive(2, 6, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("[a-z]{1,5}", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

pub(crate) fn unknown_fields() -> impl Strategy<Value = Vec<Mutation>> {
    let field =
        (any::<Index>(), any_json()).prop_map(|(at, value)| Mutation::AddUnknownField(at, value));
    prop::collection::vec(field, 0..8)
}

pub(crate) fn any_mutations() -> impl Strategy<Value = Vec<Mutation>> {
    let mutation = prop_oneof![
        (any::<Index>(), any_json()).prop_map(|(at, value)| Mutation::Replace(at, value)),
        any::<Index>().prop_map(Mutation::Remove),
        any::<(Index, Index)>().prop_map(|(from, to)| Mutation::Copy(from, to)),
    ];
    (prop::collection::vec(mutation, 1..5), unknown_fields())
        .prop_map(|(first, second)| [first, second].concat())
}

/// Collects the JSON pointer of everything inside `value`.
fn collect_pointers(value: &Value, pointer: &str, pointers: &mut Vec<String>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect()
        }
        _ => Vec::new(),
    };
    for (key, child) in children {
        let pointer = format!("{pointer}/{key}");
        collect_pointers(child, &pointer, pointers);
        pointers.push(pointer);
    }
}

pub(crate) fn mutated(mut root: Value, mutations: &[Mutation]) -> Value {
    for mutation in mutations {
        let mut pointers = Vec::new();
        collect_pointers(&root, "", &mut pointers);
        match mutation {
            Mutation::AddUnknownField(at, value) => {
                pointers.push(String::new());
                pointers.retain(|pointer| root.pointer(pointer).unwrap().is_object());
                root.pointer_mut(at.get::<String>(&pointers)).unwrap()["x_unknown"] = value.clone();
            }
            Mutation::Replace(at, value) => {
                *root.pointer_mut(at.get::<String>(&pointers)).unwrap() = value.clone();
            }
            Mutation::Copy(from, to) => {
                let copy = root.pointer(from.get::<String>(&pointers)).unwrap().clone();
                *root.pointer_mut(to.get::<String>(&pointers)).unwrap() = copy;
            }
            Mutation::Remove(at) => {
                let (parent, key) = at.get::<String>(&pointers).rsplit_once('/').unwrap();
                match root.pointer_mut(parent).unwrap() {
                    Value::Array(items) => drop(items.remove(key.parse().unwrap())),
                    object => drop(object.as_object_mut().unwrap().shift_remove(key)),
                }
            }
        }
    }
    root
}
