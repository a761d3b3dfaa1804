//! The built-in tool with which the model reads a part of a tool result that was shortened.

use std::collections::BTreeMap;
use std::sync::Arc;

use cuecard_core::Tool;
use serde::Deserialize;
use serde_json::json;

use super::json_tree::{Node, Tree, unquoted};
use crate::ir::Locale;

/// The name of the tool.
pub const READER_TOOL: &str = "read_omitted";

/// The whole text of each shortened result, by the name that the model is told. The texts are already masked, because a
/// part may lack the label that shows a value to be sensitive.
pub(crate) type WholeResults = BTreeMap<String, Arc<str>>;

#[derive(Deserialize)]
struct Arguments {
    result: String,
    locator: String,
}

pub(crate) fn reader_tool(locale: Locale) -> Tool {
    let properties = json!({
        "result": {"type": "string"},
        "locator": {
            "type": "string",
            "description": "lines:40-80, chars:1-2000, $.orders[3], $.orders[*].notes, $..notes, $.text/lines:5-9",
        },
    });
    let function = json!({
        "name": READER_TOOL,
        "description": locale.reader_description(),
        "parameters": {"type": "object", "properties": properties, "required": ["result", "locator"]},
    });
    Tool::try_from(json!({"type": "function", "function": function}))
        .expect("the definition is valid")
}

/// Returns the part of one of `results` that the JSON `arguments` ask for, or an explanation for the model.
pub(crate) fn read_part(results: &WholeResults, arguments: &str) -> Result<String, String> {
    let Arguments { result, locator } =
        serde_json::from_str(arguments).map_err(|error| error.to_string())?;
    let whole = results.get(result.trim()).ok_or_else(|| {
        format!(
            "`result` must be one of: {}",
            Vec::from_iter(results.keys().map(String::as_str)).join(", ")
        )
    })?;
    part(whole, locator.trim())
}

fn part(text: &str, locator: &str) -> Result<String, String> {
    if locator == "document" {
        return Ok(text.to_owned());
    }
    if let Some(path) = locator.strip_prefix('$') {
        let range_start = ["/line", "/chars:"].iter().find_map(|start| path.rfind(start));
        return match range_start {
            Some(start) => part(&json_part(text, &path[..start])?, &path[start + 1..]),
            None => json_part(text, path),
        };
    }
    let unknown =
        || "`locator` must be like `lines:40-80`, `chars:1-2000` or `$.orders[3]`".to_owned();
    let (unit, range) = locator.split_once(':').ok_or_else(unknown)?;
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let number = |text: &str| text.trim().parse::<usize>().map_err(|_| unknown());
    let skipped = number(first)?.saturating_sub(1);
    let count = number(last)?.saturating_sub(skipped);
    let (part, total): (String, usize) = match unit {
        "line" | "lines" => {
            (text.split_inclusive('\n').skip(skipped).take(count).collect(), text.lines().count())
        }
        "chars" => (text.chars().skip(skipped).take(count).collect(), text.chars().count()),
        _ => return Err(unknown()),
    };
    if part.is_empty() { Err(format!("the result has only {unit}:1-{total}")) } else { Ok(part) }
}

/// Returns the values at `path`, each with its own path. A single string is returned as plain text.
fn json_part(text: &str, path: &str) -> Result<String, String> {
    let tree = Tree::parse(text).ok_or("the result is not JSON, so use `lines:` or `chars:`")?;
    let mut found = Vec::new();
    select(&tree.root, "$".to_owned(), path, &mut found);
    if let [(_, Node::Scalar(json, _))] = found[..]
        && let Ok(text) = serde_json::from_str(json)
    {
        return Ok(text);
    }
    let all_fields = vec![true; tree.fields.len()];
    let lines: Vec<_> =
        found.iter().map(|(path, node)| format!("{path}: {}", node.to_text(&all_fields))).collect();
    if lines.is_empty() {
        Err("the result has no value at that path".to_owned())
    } else {
        Ok(lines.join("\n"))
    }
}

/// Adds the values below `node` that match the `rest` of a path. Keys are not quoted, as in the manifest's locators.
fn select<'t>(
    node: &'t Node<'t>,
    path: String,
    rest: &str,
    found: &mut Vec<(String, &'t Node<'t>)>,
) {
    if rest.is_empty() {
        return found.push((path, node));
    }
    let children: Vec<(String, &Node<'_>)> = match node {
        Node::Scalar(..) => Vec::new(),
        Node::Array(items) => {
            items.iter().zip(0..).map(|(item, index)| (format!("[{index}]"), item)).collect()
        }
        Node::Object(members) => {
            members.iter().map(|(key, value)| (format!(".{}", unquoted(key)), value)).collect()
        }
    };
    let is_at_any_depth = rest.starts_with("..");
    let here = if is_at_any_depth { &rest[1..] } else { rest };
    for (step, child) in children {
        let wildcard = if step.starts_with('[') { "[*]" } else { ".*" };
        let after = here.strip_prefix(&step).or_else(|| here.strip_prefix(wildcard));
        match after.filter(|after| after.is_empty() || after.starts_with(['.', '['])) {
            Some(after) => select(child, [&*path, &step].concat(), after, found),
            None if is_at_any_depth => select(child, [&*path, &step].concat(), rest, found),
            None => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::part;

    #[test]
    fn every_kind_of_locator_gives_its_part_unaltered() {
        let json = r#"{"rows": [{"id": 12345678901234567890123, "a b": "x"}, {"id": 2.50}], "text": "one\ntwo\n三"}"#;
        for (text, locator, expected) in [
            ("a\nb\nc", "lines:2-9", "b\nc"),
            ("你好世界", "chars:2-3", "好世"),
            (json, "$.rows[*].id", "$.rows[0].id: 12345678901234567890123\n$.rows[1].id: 2.50"),
            (json, "$.rows[1]", r#"$.rows[1]: {"id":2.50}"#),
            (json, "$..a b", "x"),
            (json, "$.text/lines:3-3", "三"),
        ] {
            assert_eq!(part(text, locator).as_deref(), Ok(expected), "{locator}");
        }
        assert_eq!(part("a\nb", "lines:7-9").unwrap_err(), "the result has only lines:1-2");
        assert!(part(json, "$.row").is_err() && part(json, "page 2").is_err());
    }
}
