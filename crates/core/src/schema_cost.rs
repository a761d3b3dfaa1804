//! Decides whether it is affordable to list all the JSON Schema validation errors for a value.
//!
//! A validator keeps the errors of every branch of an `anyOf`. If two branches refer back to the same
//! definition, the errors double at each nesting level, and a value of a few hundred bytes can exhaust memory.

use serde_json::Value;

/// The maximum number of (subschema, value) pairs that validation may visit.
const MAX_STEPS: usize = 20_000;

/// The maximum number of bytes that the errors may copy. Each branch's error has its own copy of the value.
const MAX_COPIED_BYTES: usize = 16 << 20;

/// The maximum depth of nested subschemas.
const MAX_DEPTH: usize = 200;

/// Returns whether listing the errors of `value` against `schema` takes bounded time and memory.
pub fn can_list_errors(schema: &Value, value: &Value) -> bool {
    CostEstimator { root: schema, steps: 0, copied_bytes: 0 }.visit(schema, value, 0).is_some()
}

/// Applies each subschema to every value that it could apply to.
struct CostEstimator<'a> {
    /// The whole schema, against which `$ref` is resolved.
    root: &'a Value,
    steps: usize,
    copied_bytes: usize,
}

impl CostEstimator<'_> {
    /// Returns `None` if the cost exceeds a limit or cannot be estimated.
    fn visit(&mut self, schema: &Value, value: &Value, depth: usize) -> Option<()> {
        self.steps += 1;
        if self.steps > MAX_STEPS || depth > MAX_DEPTH {
            return None;
        }
        let depth = depth + 1;
        let keywords = match schema {
            Value::Array(branches) => {
                self.copied_bytes += branches.len() * memory_bytes(value);
                if self.copied_bytes > MAX_COPIED_BYTES {
                    return None;
                }
                return branches
                    .iter()
                    .try_for_each(|subschema| self.visit(subschema, value, depth));
            }
            Value::Object(keywords) => keywords,
            _ => return Some(()),
        };
        let children = || {
            let items = value.as_array().into_iter().flatten();
            let members = value.as_object().into_iter().flat_map(|members| members.values());
            items.chain(members)
        };
        for (keyword, argument) in keywords {
            let named_subschemas = || argument.as_object().into_iter().flatten();
            match keyword.as_str() {
                "$ref" => {
                    let pointer = argument.as_str()?.strip_prefix('#')?;
                    self.visit(self.root.pointer(pointer)?, value, depth)?;
                }
                "$dynamicRef" | "$recursiveRef" => return None,
                "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" => {
                    self.visit(argument, value, depth)?;
                }
                "dependentSchemas" | "dependencies" => {
                    for (_, subschema) in named_subschemas() {
                        self.visit(subschema, value, depth)?;
                    }
                }
                "properties" => {
                    for (name, subschema) in named_subschemas() {
                        if let Some(member) = value.get(name) {
                            self.visit(subschema, member, depth)?;
                        }
                    }
                }
                "propertyNames" => {
                    for (name, _) in value.as_object().into_iter().flatten() {
                        self.visit(argument, &name.as_str().into(), depth)?;
                    }
                }
                "patternProperties" => {
                    for (_, subschema) in named_subschemas() {
                        for child in children() {
                            self.visit(subschema, child, depth)?;
                        }
                    }
                }
                "items"
                | "prefixItems"
                | "additionalItems"
                | "unevaluatedItems"
                | "contains"
                | "additionalProperties"
                | "unevaluatedProperties" => {
                    for child in children() {
                        self.visit(argument, child, depth)?;
                    }
                }
                _ => {}
            }
        }
        Some(())
    }
}

/// Returns the approximate memory usage of `value` in bytes.
fn memory_bytes(value: &Value) -> usize {
    let heap_bytes = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(memory_bytes).sum(),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| size_of::<String>() + key.len() + memory_bytes(member))
            .sum(),
        _ => 0,
    };
    size_of::<Value>() + heap_bytes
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
