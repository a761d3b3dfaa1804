//! Adapts a JSON Schema to each provider's structured output. A response is always validated
//! against the original schema, so constraints that are removed here still apply.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

/// Keywords whose value is a map of schemas.
const NAMED: [&str; 3] = ["properties", "$defs", "definitions"];
/// Keywords whose value is a schema or a list of schemas.
const NESTED: [&str; 5] = ["items", "prefixItems", "anyOf", "oneOf", "allOf"];

/// The keywords that OpenAI's strict mode accepts in addition to [`NAMED`].
const STRICT_KEYWORDS: &str = "type enum const required additionalProperties items anyOf $ref $schema title \
    description default pattern format minLength maxLength minItems maxItems minimum maximum exclusiveMinimum \
    exclusiveMaximum multipleOf";

/// Strict mode's limits on properties, enum values, nesting depth and, approximately, the total
/// length of all names.
const STRICT_LIMITS: [usize; 4] = [5000, 1000, 10, 120_000];

const ANTHROPIC_KEYWORDS: [&str; 7] =
    ["type", "enum", "const", "required", "$ref", "title", "description"];
const ANTHROPIC_FORMATS: [&str; 10] =
    ["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];

/// The maximum number of optional properties that Anthropic accepts.
const ANTHROPIC_OPTIONAL: usize = 24;
/// The maximum number of union types that Anthropic accepts.
const ANTHROPIC_UNIONS: usize = 16;

fn children(schema: &Value) -> impl Iterator<Item = &Value> {
    let named = NAMED.iter().filter_map(|key| schema[key].as_object()).flat_map(Map::values);
    let nested = NESTED.iter().filter_map(|key| schema.get(key));
    let nested = nested
        .flat_map(|inner| inner.as_array().map_or(std::slice::from_ref(inner), Vec::as_slice));
    named.chain(nested)
}

/// Returns `schema` and all of its subschemas.
fn all(schema: &Value) -> Vec<&Value> {
    [schema].into_iter().chain(children(schema).flat_map(all)).collect()
}

/// Calls `change` on each subschema, and then on `schema` itself.
fn rewrite(schema: &mut Value, change: &impl Fn(&mut Map<String, Value>)) {
    match schema {
        Value::Array(schemas) => {
            for inner in schemas {
                rewrite(inner, change);
            }
        }
        Value::Object(keywords) => {
            for (key, inner) in keywords.iter_mut() {
                match inner {
                    Value::Object(named) if NAMED.contains(&key.as_str()) => {
                        for subschema in named.values_mut() {
                            rewrite(subschema, change);
                        }
                    }
                    _ if NESTED.contains(&key.as_str()) => rewrite(inner, change),
                    _ => {}
                }
            }
            change(keywords);
        }
        _ => {}
    }
}

fn is_object(schema: &Value) -> bool {
    let kind = &schema["type"];
    kind == "object" || kind.as_array().is_some_and(|kinds| kinds.contains(&"object".into()))
}

fn optional_properties(schema: &Value) -> usize {
    let is_required = |name: &String| {
        schema["required"].as_array().is_some_and(|all| all.iter().any(|required| required == name))
    };
    schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| !is_required(name))
        .count()
}

/// Returns whether OpenAI's strict mode accepts `schema`. The root must be an object, every object
/// must require all its properties and forbid others, and the schema must stay within the supported
/// keywords and limits.
pub fn is_strict(schema: &Value) -> bool {
    let is_closed =
        |node: &Value| node["additionalProperties"] == false && optional_properties(node) == 0;
    let is_known = |(key, value): (&String, &Value)| match key.as_str() {
        "format" => value != "uri" && ANTHROPIC_FORMATS.iter().any(|format| value == format),
        key => NAMED.contains(&key) || STRICT_KEYWORDS.split(' ').any(|known| known == key),
    };
    let is_supported = |node: &&Value| {
        node.as_object().is_some_and(|keywords| keywords.iter().all(is_known))
            && !is_untyped(node)
            && (node["$ref"].is_null()
                || node.as_object().is_some_and(|keywords| keywords.len() == 1))
            && (node["type"] != "array" || node["items"].is_object())
            && (!is_object(node) || is_closed(node))
    };
    let inner = all(schema);
    let properties =
        inner.iter().filter_map(|node| node["properties"].as_object()).map(Map::len).sum();
    let values = inner.iter().filter_map(|node| node["enum"].as_array()).map(Vec::len).sum();
    let sizes = [properties, values, levels(schema), schema.to_string().len()];
    schema["type"] == "object"
        && inner.iter().all(is_supported)
        && sizes.iter().zip(STRICT_LIMITS).all(|(&size, limit)| size <= limit)
}

fn is_untyped(schema: &Value) -> bool {
    ["type", "anyOf", "oneOf", "enum", "const", "$ref"].iter().all(|key| schema.get(key).is_none())
}

/// Returns the nesting depth of objects.
fn levels(schema: &Value) -> usize {
    usize::from(is_object(schema)) + children(schema).map(levels).max().unwrap_or(0)
}

/// Adapts `schema` for Anthropic. Objects forbid additional properties, and unsupported constraints
/// move into descriptions. Returns `None` if the schema needs additional properties, is recursive,
/// or is too large.
pub fn for_anthropic(schema: &Value) -> Option<Value> {
    let inner = all(schema);
    let is_open = |node: &&Value| {
        let more = &node["additionalProperties"];
        is_object(node) && *more != false && (!more.is_null() || node["properties"].is_null())
    };
    let unions = inner.iter().filter(|node| {
        node["type"].is_array() || node["anyOf"].is_array() || node["oneOf"].is_array()
    });
    if inner.iter().any(|node| is_open(node) || is_untyped(node) || node["allOf"].is_array())
        || inner.iter().map(|node| optional_properties(node)).sum::<usize>() > ANTHROPIC_OPTIONAL
        || unions.count() > ANTHROPIC_UNIONS
        || is_recursive(schema)
    {
        return None;
    }
    let mut fitted = schema.clone();
    rewrite(&mut fitted, &|keywords| {
        let given = Value::Object(std::mem::take(keywords));
        let mut unsupported = Map::new();
        for (key, value) in given.as_object().into_iter().flatten() {
            let (key, kept) = match key.as_str() {
                "$schema" | "$id" | "$comment" | "additionalProperties" => continue,
                // Anthropic rejects an enum whose `type` is a list, claiming that no value matches
                // it.
                "type" if value.is_array() && given["enum"].is_array() => continue,
                "oneOf" => ("anyOf", true),
                "minItems" => ("minItems", *value == 0 || *value == 1),
                "format" => ("format", ANTHROPIC_FORMATS.iter().any(|format| value == format)),
                key => (
                    key,
                    NAMED.contains(&key)
                        || ANTHROPIC_KEYWORDS.contains(&key)
                        || ["items", "anyOf"].contains(&key),
                ),
            };
            let target = if kept { &mut *keywords } else { &mut unsupported };
            target.insert(key.to_owned(), value.clone());
        }
        if is_object(&given) {
            keywords.insert("additionalProperties".into(), false.into());
        }
        describe(keywords, unsupported);
    });
    Some(fitted)
}

/// Returns whether any `$ref` is cyclic or points outside the schema.
fn is_recursive(schema: &Value) -> bool {
    let references =
        |inner| all(inner).into_iter().filter_map(|node: &Value| node["$ref"].as_str());
    references(schema).collect::<BTreeSet<_>>().into_iter().any(|start| {
        let mut seen = BTreeSet::new();
        let mut next = vec![start];
        while let Some(reference) = next.pop() {
            let Some(target) = reference.strip_prefix('#').and_then(|path| schema.pointer(path))
            else {
                return true;
            };
            next.extend(references(target).filter(|found| seen.insert(*found)));
        }
        seen.contains(start)
    })
}

/// Adapts `schema` for Gemini, which needs `const` written as `enum` and allows no keywords next to
/// a `$ref`.
pub fn for_gemini(schema: &Value) -> Value {
    let mut fitted = schema.clone();
    rewrite(&mut fitted, &|keywords| {
        keywords.shift_remove("$schema");
        if let Some(only) = keywords.shift_remove("const") {
            keywords.insert("enum".into(), json!([only]));
        }
        let ignored = ["pattern", "minLength", "maxLength"].into_iter();
        let ignored = ignored.filter_map(|key| keywords.shift_remove_entry(key)).collect();
        describe(keywords, ignored);
        if keywords.contains_key("$ref") {
            keywords.retain(|key, _| key.starts_with('$'));
        }
    });
    fitted
}

/// Appends constraints that the API does not enforce to the description, so that the model still
/// sees them.
fn describe(keywords: &mut Map<String, Value>, constraints: Map<String, Value>) {
    if !constraints.is_empty() {
        let existing = keywords.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{existing} {}", Value::Object(constraints));
        keywords.insert("description".into(), description.trim_start().into());
    }
}
