//! Extracts the identifiers from the text of a turn.

use super::identifiers::{is_identifier, is_identifier_name};
use super::json_tree::{Tree, unquoted};

/// The longest value that counts as an identifier because of its field's name.
const MAX_NAMED_BYTES: usize = 100;

/// Returns the identifiers in `text`, which may be JSON. The guard's placeholders are left out.
pub(crate) fn identifiers_in(text: &str) -> Vec<String> {
    let Some(tree) = Tree::parse(text) else { return in_prose(text).map(str::to_owned).collect() };
    let mut found: Vec<String> =
        tree.identifier_keys.iter().map(|key| unquoted(key).to_owned()).collect();
    for field in tree.fields.values() {
        for json in &field.values {
            let value = serde_json::from_str(json).unwrap_or_else(|_| (*json).to_owned());
            let is_word = value.len() <= MAX_NAMED_BYTES
                && !value.contains(|c: char| c.is_whitespace() || "[{<".contains(c));
            if is_word
                && is_identifier_name(field.name)
                && !["", "null", "true", "false"].contains(&&*value)
            {
                found.push(value);
            } else {
                found.extend(in_prose(&value).map(str::to_owned));
            }
        }
    }
    found
}

fn in_prose(text: &str) -> impl Iterator<Item = &str> {
    let words = text
        .split(|c: char| c.is_whitespace() || "\"'`,;(){}<>]*|，。；：、！？（）“”".contains(c));
    // Chinese has no spaces around an ID, but a part of a path would be a wrong value.
    let words =
        words.filter(|word| word.is_ascii() || !word.contains(['/', '\\']) || word.contains("://"));
    let parts = words.flat_map(|word| word.split(|c: char| !c.is_ascii())).flat_map(|part| {
        let (before, bracketed) = part.split_once('[').unwrap_or((part, ""));
        [before, if bracketed.contains('_') { "" } else { bracketed }]
    });
    parts
        .map(|part| part.trim_end_matches(['.', ':', '-', '?', '!']))
        .filter(|part| is_identifier(part))
}
