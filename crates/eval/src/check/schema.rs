//! Builds the validator of an `is-json` check.
//!
//! JSON Schema ignores keywords that it does not know, so a misspelled schema would accept every
//! response.

use cuecard_core::Diagnostic;
use jsonschema::Validator;
use serde_json::Value;

use super::invalid_check;

/// Keywords whose value is a schema or a list of schemas.
const SUBSCHEMAS: &str = "additionalItems additionalProperties allOf anyOf contains else if items \
    not oneOf prefixItems propertyNames then unevaluatedItems unevaluatedProperties";

/// Keywords whose value maps names to schemas.
const NAMED_SUBSCHEMAS: &str = "dependencies dependentSchemas patternProperties properties";

/// Keywords that hold schemas for `$ref` to point at.
const DEFINITIONS: &str = "$defs definitions";

/// The other keywords that can reject a value.
const ASSERTIONS: &str = "$dynamicRef $recursiveRef $ref const dependentRequired enum \
    exclusiveMaximum exclusiveMinimum format maxContains maximum maxItems maxLength maxProperties \
    minContains minimum minItems minLength minProperties multipleOf pattern required type \
    uniqueItems";

/// Keywords that reject nothing. The last four come from OpenAPI and Gemini.
const ANNOTATIONS: &str = "$anchor $comment $dynamicAnchor $id $recursiveAnchor $schema \
    $vocabulary contentEncoding contentMediaType contentSchema default deprecated description \
    examples id readOnly title writeOnly discriminator example nullable propertyOrdering";

/// Formats that only describe a type.
const OPENAPI_FORMATS: [&str; 7] =
    ["int32", "int64", "float", "double", "byte", "binary", "password"];

const HINT: &str = "write a full JSON Schema, such as {type: object, required: [team]}";

/// Builds a validator, unless `schema` is invalid, has an unknown keyword or constrains nothing.
pub(super) fn validator(schema: &Value) -> Result<Validator, Diagnostic> {
    check_keywords(schema)?;
    if !can_reject(schema) {
        return Err(invalid_check("the schema of `is-json` accepts any JSON".into()).hint(HINT));
    }
    let mut schema = schema.clone();
    // These keywords accept any value that is not an object, such as the response `"sorry"`.
    if let Some(keywords) = schema.as_object_mut()
        && (keywords.contains_key("required") || keywords.contains_key("properties"))
    {
        keywords.entry("type").or_insert("object".into());
    }
    let mut options =
        jsonschema::options().should_validate_formats(true).should_ignore_unknown_formats(false);
    for format in OPENAPI_FORMATS {
        options = options.with_format(format, |_| true);
    }
    options
        .build(&schema)
        .map_err(|error| invalid_check(format!("`is-json` needs a JSON Schema: {error}")))
}

/// Whether `schema` has a keyword that can reject some value.
fn can_reject(schema: &Value) -> bool {
    let Value::Object(keywords) = schema else {
        return schema == false
            || schema.as_array().is_some_and(|schemas| schemas.iter().any(can_reject));
    };
    keywords.iter().any(|(keyword, value)| match keyword.as_str() {
        "required" => value.as_array().is_none_or(|names| !names.is_empty()),
        "then" | "else" => keywords.contains_key("if") && can_reject(value),
        "not" | "contains" | "oneOf" | "dependencies" => true,
        _ if is_in(SUBSCHEMAS, keyword) => can_reject(value),
        _ if is_in(NAMED_SUBSCHEMAS, keyword) => {
            value.as_object().is_none_or(|named| named.values().any(can_reject))
        }
        _ => is_in(ASSERTIONS, keyword),
    })
}

fn is_in(keywords: &str, keyword: &str) -> bool {
    keywords.split_whitespace().any(|known| known == keyword)
}

fn is_extension(keyword: &str) -> bool {
    keyword.starts_with("x-")
}

fn check_keywords(schema: &Value) -> Result<(), Diagnostic> {
    for subschema in schema.as_array().into_iter().flatten() {
        check_keywords(subschema)?;
    }
    for (keyword, kind) in [("required", "object"), ("properties", "object"), ("items", "array")] {
        if schema.get(keyword).is_some()
            && schema["type"].as_str().is_some_and(|declared| declared != kind)
        {
            let message = format!(
                "in the schema of `is-json`, `{keyword}` has no effect on the type {}",
                schema["type"]
            );
            return Err(invalid_check(message).hint(HINT));
        }
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        if is_in(SUBSCHEMAS, keyword) {
            check_keywords(value)?;
        } else if is_in(NAMED_SUBSCHEMAS, keyword) || is_in(DEFINITIONS, keyword) {
            for (_, subschema) in value.as_object().into_iter().flatten() {
                check_keywords(subschema)?;
            }
        } else if !(is_in(ASSERTIONS, keyword)
            || is_in(ANNOTATIONS, keyword)
            || is_extension(keyword))
        {
            let message = format!("the schema of `is-json` has the unknown keyword `{keyword}`");
            return Err(invalid_check(message).hint(HINT));
        }
    }
    Ok(())
}
