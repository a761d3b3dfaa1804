//! Decides whether it is affordable to list the ways in which a value breaks a JSON Schema.
//!
//! A validator keeps the errors of every branch of an `anyOf`. If two branches refer back to the same
//! definition, the errors double with each level of the value, and a few hundred bytes fill any memory.

use serde_json::Value;

/// The most pairs of a subschema and a value that a list of errors may cover.
const MAX_STEPS: usize = 20_000;

/// The most bytes of the value that its errors may copy. The error of each branch has a copy of its own.
const MAX_COPIED_BYTES: usize = 16 << 20;

/// The deepest chain of subschemas that is followed.
const MAX_DEPTH: usize = 200;

/// Whether listing the errors of `value` against `schema` takes bounded time and memory.
pub fn can_list_errors(schema: &Value, value: &Value) -> bool {
    Walk { root: schema, steps: 0, copied_bytes: 0 }.visit(schema, value, 0).is_some()
}

/// Applies each subschema to every value that it could apply to.
struct Walk<'a> {
    root: &'a Value,
    steps: usize,
    copied_bytes: usize,
}

impl Walk<'_> {
    /// None once the work is too much, or cannot be estimated.
    fn visit(&mut self, schema: &Value, value: &Value, depth: usize) -> Option<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS || depth > MAX_DEPTH {
            return None;
        }
        let depth = depth + 1;
        let keywords = match schema {
            Value::Array(all) => {
                self.copied_bytes += all.len() * size(value);
                if self.copied_bytes > MAX_COPIED_BYTES {
                    return None;
                }
                return all.iter().try_for_each(|one| self.visit(one, value, depth));
            }
            Value::Object(keywords) => keywords,
            _ => return Some(()),
        };
        let children = || {
            value
                .as_array()
                .into_iter()
                .flatten()
                .chain(value.as_object().into_iter().flat_map(|members| members.values()))
        };
        for (keyword, inner) in keywords {
            let named = || inner.as_object().into_iter().flatten();
            match keyword.as_str() {
                "$ref" => self.visit(
                    self.root.pointer(inner.as_str()?.strip_prefix('#')?)?,
                    value,
                    depth,
                )?,
                "$dynamicRef" | "$recursiveRef" => return None,
                "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" => {
                    self.visit(inner, value, depth)?;
                }
                "dependentSchemas" | "dependencies" => {
                    named().try_for_each(|(_, one)| self.visit(one, value, depth))?;
                }
                "properties" => {
                    for (name, one) in named() {
                        if let Some(member) = value.get(name) {
                            self.visit(one, member, depth)?;
                        }
                    }
                }
                "propertyNames" => {
                    for (name, _) in value.as_object().into_iter().flatten() {
                        self.visit(inner, &name.as_str().into(), depth)?;
                    }
                }
                "patternProperties" => {
                    for (_, one) in named() {
                        children().try_for_each(|child| self.visit(one, child, depth))?;
                    }
                }
                "items"
                | "prefixItems"
                | "additionalItems"
                | "unevaluatedItems"
                | "contains"
                | "additionalProperties"
                | "unevaluatedProperties" => {
                    children().try_for_each(|child| self.visit(inner, child, depth))?;
                }
                _ => {}
            }
        }
        Some(())
    }
}

/// About how much memory `value` takes.
fn size(value: &Value) -> usize {
    let owned = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(members) => {
            members.iter().map(|(key, member)| size_of::<String>() + key.len() + size(member)).sum()
        }
        _ => 0,
    };
    size_of::<Value>() + owned
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn errors_that_double_with_each_level_are_not_listed() {
        let branch = json!({"properties": {"child": {"$ref": "#"}}});
        let schema = json!({"anyOf": [branch, branch]});
        let nested = |levels| (0..levels).fold(json!(1), |inner, _| json!({"child": inner}));
        assert!(super::can_list_errors(&schema, &nested(4)));
        assert!(!super::can_list_errors(&schema, &nested(24)));
    }

    #[test]
    fn errors_that_copy_a_large_value_or_double_for_a_key_are_not_listed() {
        let doubled = |levels| {
            (0..levels).fold(json!({"type": "null"}), |inner, _| json!({"anyOf": [inner, inner]}))
        };
        assert!(super::can_list_errors(&doubled(11), &json!([1])));
        assert!(!super::can_list_errors(&doubled(11), &json!(vec![1; 20_000])));
        assert!(!super::can_list_errors(&json!({"propertyNames": doubled(15)}), &json!({"a": 1})));
    }
}
