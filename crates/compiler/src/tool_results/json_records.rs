//! Chooses the records of a JSON document that are sent in addition to its outline.

use std::cmp::Reverse;

use super::identifiers::is_identifier;
use super::json_tree::{Node, Tree, unquoted};
use super::task::Task;

/// The most records that stay whole because the task names them or because they report an error.
const MAX_SINGLED_OUT: usize = 3;

/// A value that reports an error contains one of these.
const ERROR_MARKS: [&str; 12] = [
    r#""ERROR""#,
    r#":"error""#,
    r#""FATAL""#,
    r#":"fatal""#,
    r#":"failed""#,
    r#":"FAILED""#,
    r#"失败""#,
    r#"错误""#,
    r#":"异常""#,
    "error: ",
    "Error: ",
    "Traceback (",
];

/// An item of a list, or a scalar that is in no list.
pub(super) struct Record<'t> {
    pub(super) path: String,
    pub(super) node: &'t Node<'t>,
    /// The record's compact JSON.
    pub(super) json: String,
    /// Whether it is one of a few that report an error or have an identifier which the task names.
    pub(super) is_singled_out: bool,
}

/// Returns the records of `tree`, most important first.
pub(super) fn records<'t>(tree: &'t Tree<'t>, task: &Task) -> Vec<Record<'t>> {
    let mut records = Vec::new();
    collect(&tree.root, "$".to_owned(), &vec![true; tree.fields.len()], &mut records);
    let has_named_value = |(_, value): &(&str, Node<'_>)| matches!(value, Node::Scalar(text, _) if is_identifier(unquoted(text)) && task.names(unquoted(text)));
    let is_named = |record: &Record<'_>| matches!(record.node, Node::Object(members) if members.iter().any(has_named_value));
    let is_error = |record: &Record<'_>| ERROR_MARKS.iter().any(|mark| record.json.contains(mark));
    let named: Vec<usize> = (0..records.len()).filter(|&index| is_named(&records[index])).collect();
    // A value that many records share, such as a date, does not single any of them out.
    let named = if named.len() <= MAX_SINGLED_OUT && records.len() > 2 * MAX_SINGLED_OUT {
        &named[..]
    } else {
        &[]
    };
    let errors: Vec<usize> = (0..records.len())
        .filter(|&index| is_error(&records[index]))
        .take(MAX_SINGLED_OUT)
        .collect();
    for &index in named.iter().chain(&errors) {
        records[index].is_singled_out = true;
    }
    records.sort_by_cached_key(|record| {
        Reverse((record.is_singled_out, task.mentions_in(&record.json)))
    });
    records
}

fn collect<'t>(
    node: &'t Node<'t>,
    path: String,
    all_fields: &[bool],
    records: &mut Vec<Record<'t>>,
) {
    let record = |path, node: &'t Node<'t>| Record {
        path,
        node,
        json: node.to_text(all_fields),
        is_singled_out: false,
    };
    match node {
        Node::Scalar(..) => records.push(record(path, node)),
        Node::Array(items) if items.len() == 1 => {
            collect(&items[0], path + "[0]", all_fields, records);
        }
        Node::Array(items) => records.extend(
            items.iter().zip(0..).map(|(item, index)| record(format!("{path}[{index}]"), item)),
        ),
        Node::Object(members) => {
            for (key, value) in members {
                collect(value, format!("{path}.{}", unquoted(key)), all_fields, records);
            }
        }
    }
}
