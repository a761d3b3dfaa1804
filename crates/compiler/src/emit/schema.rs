//! Fits a JSON Schema to what each provider's structured output takes. A reply is always checked against
//! the schema as it was written, so a constraint that is left out here still holds.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

/// The keywords whose value is a map of schemas, and those whose value is one or a list.
const NAMED: [&str; 3] = ["properties", "$defs", "definitions"];
const NESTED: [&str; 5] = ["items", "prefixItems", "anyOf", "oneOf", "allOf"];

/// What OpenAI's strict mode takes beside [`NAMED`].
const STRICT_KEYWORDS: &str = "type enum const required additionalProperties items anyOf $ref $schema title \
    description default pattern format minLength maxLength minItems maxItems minimum maximum exclusiveMinimum \
    exclusiveMaximum multipleOf";

/// Its ceilings on properties, values of enums, levels and, roughly, the characters of all names.
const STRICT_CEILINGS: [usize; 4] = [5000, 1000, 10, 120_000];

const ANTHROPIC_KEYWORDS: [&str; 7] =
    ["type", "enum", "const", "required", "$ref", "title", "description"];
const ANTHROPIC_FORMATS: [&str; 10] =
    ["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];

/// The most optional properties that Anthropic takes, and the most of several types.
const ANTHROPIC_OPTIONAL: usize = 24;
const ANTHROPIC_UNIONS: usize = 16;

fn children(schema: &Value) -> impl Iterator<Item = &Value> {
    let named = NAMED.iter().filter_map(|key| schema[key].as_object()).flat_map(Map::values);
    let nested = NESTED.iter().filter_map(|key| schema.get(key));
    let nested = nested
        .flat_map(|inner| inner.as_array().map_or(std::slice::from_ref(inner), Vec::as_slice));
    named.chain(nested)
}

/// `schema`, and every schema inside it.
fn all(schema: &Value) -> Vec<&Value> {
    [schema].into_iter().chain(children(schema).flat_map(all)).collect()
}

/// Calls `change` on each schema inside `schema`, and then on itself.
fn rewrite(schema: &mut Value, change: &impl Fn(&mut Map<String, Value>)) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(|one| rewrite(one, change)),
        Value::Object(keywords) => {
            for (key, inner) in keywords.iter_mut() {
                match inner {
                    Value::Object(named) if NAMED.contains(&key.as_str()) => {
                        named.values_mut().for_each(|one| rewrite(one, change));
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
        schema["required"].as_array().is_some_and(|all| all.iter().any(|one| one == name))
    };
    schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| !is_required(name))
        .count()
}

/// Whether OpenAI's strict mode takes `schema`: it is an object, every object is closed and requires all
/// its properties, and it keeps to that mode's keywords and ceilings.
pub(super) fn is_strict(schema: &Value) -> bool {
    let is_closed =
        |one: &Value| one["additionalProperties"] == false && optional_properties(one) == 0;
    let is_known = |(key, value): (&String, &Value)| match key.as_str() {
        "format" => value != "uri" && ANTHROPIC_FORMATS.iter().any(|format| value == format),
        key => NAMED.contains(&key) || STRICT_KEYWORDS.split(' ').any(|known| known == key),
    };
    let is_sound = |one: &&Value| {
        one.as_object().is_some_and(|keywords| keywords.iter().all(is_known))
            && !is_untyped(one)
            && (one["$ref"].is_null()
                || one.as_object().is_some_and(|keywords| keywords.len() == 1))
            && (one["type"] != "array" || one["items"].is_object())
            && (!is_object(one) || is_closed(one))
    };
    let inner = all(schema);
    let properties =
        inner.iter().filter_map(|one| one["properties"].as_object()).map(Map::len).sum();
    let values = inner.iter().filter_map(|one| one["enum"].as_array()).map(Vec::len).sum();
    let sizes = [properties, values, levels(schema), schema.to_string().len()];
    schema["type"] == "object"
        && inner.iter().all(is_sound)
        && sizes.iter().zip(STRICT_CEILINGS).all(|(&size, most)| size <= most)
}

fn is_untyped(schema: &Value) -> bool {
    ["type", "anyOf", "oneOf", "enum", "const", "$ref"].iter().all(|key| schema.get(key).is_none())
}

/// How deep objects lie inside each other.
fn levels(schema: &Value) -> usize {
    usize::from(is_object(schema)) + children(schema).map(levels).max().unwrap_or(0)
}

/// `schema` with its objects closed, and the constraints that Anthropic refuses moved into descriptions.
/// None if closing would forbid what it asks for, or if it is recursive or too large.
pub(super) fn for_anthropic(schema: &Value) -> Option<Value> {
    let inner = all(schema);
    let is_open = |one: &&Value| {
        let more = &one["additionalProperties"];
        is_object(one) && *more != false && (!more.is_null() || one["properties"].is_null())
    };
    let unions = inner
        .iter()
        .filter(|one| one["type"].is_array() || one["anyOf"].is_array() || one["oneOf"].is_array());
    if inner.iter().any(|one| is_open(one) || is_untyped(one) || one["allOf"].is_array())
        || inner.iter().map(|one| optional_properties(one)).sum::<usize>() > ANTHROPIC_OPTIONAL
        || unions.count() > ANTHROPIC_UNIONS
        || is_recursive(schema)
    {
        return None;
    }
    let mut fitted = schema.clone();
    rewrite(&mut fitted, &|keywords| {
        let (given, mut unsupported) = (Value::Object(std::mem::take(keywords)), Map::new());
        for (key, value) in given.as_object().into_iter().flatten() {
            let (key, kept) = match key.as_str() {
                "$schema" | "$id" | "$comment" | "additionalProperties" => continue,
                // It finds that no value of an enum has a type which is a list.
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
            if kept { &mut *keywords } else { &mut unsupported }
                .insert(key.to_owned(), value.clone());
        }
        keywords.extend(is_object(&given).then(|| ("additionalProperties".into(), false.into())));
        describe(keywords, unsupported);
    });
    Some(fitted)
}

/// Whether a `$ref` leads back to where it is, or out of the schema.
fn is_recursive(schema: &Value) -> bool {
    let references = |inner| all(inner).into_iter().filter_map(|one: &Value| one["$ref"].as_str());
    references(schema).collect::<BTreeSet<_>>().into_iter().any(|start| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![start]);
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

/// `schema` with `const` as an `enum`, and nothing beside a `$ref`, as Gemini demands.
pub(super) fn for_gemini(schema: &Value) -> Value {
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

/// Tells the model in the description what the API will not hold it to.
fn describe(keywords: &mut Map<String, Value>, constraints: Map<String, Value>) {
    if !constraints.is_empty() {
        let own = keywords.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{own} {}", Value::Object(constraints));
        keywords.insert("description".into(), description.trim_start().into());
    }
}
