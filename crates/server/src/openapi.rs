//! The OpenAPI document, made from the table of routes and the types that read their arguments.

use cuecard::front::ChatRequest;
use cuecard::operations::schema_of;
use serde_json::{Value, json};

use crate::rest::{Method, ROUTES, operation};

fn content(schema: &Value) -> Value {
    json!({"application/json": {"schema": schema}})
}

/// The description of a route whose arguments have `schema`.
fn route(
    name: &str,
    (method, path): (Method, &str),
    mut schema: Value,
    role: impl std::fmt::Display,
) -> Value {
    let in_path = |name: &str| path.contains(&format!("{{{name}}}"));
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    let (outside, inside): (Vec<_>, Vec<_>) = schema["properties"]
        .as_object()
        .cloned()
        .into_iter()
        .flatten()
        .partition(|(name, _)| in_path(name) || !method.has_body());
    let parameter = |(name, mut own): (String, Value)| {
        // There is no null in a URL.
        own["type"] = own["type"].get(0).unwrap_or(&own["type"]).clone();
        json!({
            "name": name,
            "in": if in_path(&name) { "path" } else { "query" },
            "required": required.contains(&name.as_str().into()),
            "schema": own,
        })
    };
    let error = json!({
        "description": "A refusal or a failure",
        "content": content(&json!({"$ref": "#/components/schemas/Error"})),
    });
    let mut route = json!({
        "operationId": name,
        "summary": schema["description"],
        "description": format!("It needs at least a key of the role `{role}`."),
        "parameters": Vec::from_iter(outside.into_iter().map(parameter)),
        "responses": {
            "200": {
                "description": "The result, as the command line gives it with `--json`",
                "content": content(&json!({"type": "object"})),
            },
            "default": error,
        },
    });
    if method.has_body() {
        schema["required"] = required
            .iter()
            .filter(|name| name.as_str().is_some_and(|name| !in_path(name)))
            .cloned()
            .collect();
        schema["properties"] = inside.into_iter().collect();
        route["requestBody"] =
            json!({"required": schema["required"] != json!([]), "content": content(&schema)});
    }
    route
}

pub(crate) fn document() -> Value {
    let (mut paths, text) = (json!({}), json!({"type": "string"}));
    let mut chat =
        route("chat", (Method::Post, ""), schema_of::<ChatRequest>().to_value(), "client");
    chat["responses"]["200"] = json!({
        "description": "OpenAI's completion, or its chunks",
        "content": {"application/json": {}, "text/event-stream": {}},
    });
    paths["/v1/chat/completions"]["post"] = chat;
    paths["/v1/models"]["get"] = route(
        "models",
        (Method::Get, ""),
        json!({"description": "List the prompts as OpenAI lists models."}),
        "client",
    );
    let schema = json!({
        "description": "Show a prompt or a provider's model as OpenAI shows a model.",
        "required": ["id"],
        "properties": {"id": text},
    });
    paths["/v1/models/{id}"]["get"] =
        route("model", (Method::Get, "/v1/models/{id}"), schema, "client");
    for (method, path, role, name) in ROUTES {
        let verb = match method {
            Method::Get => "get",
            Method::Post => "post",
            Method::Put => "put",
            Method::Delete => "delete",
        };
        paths[path][verb] = route(name, (method, path), operation(name).schema(), role);
    }
    let error = json!({
        "type": "object",
        "required": ["code", "message"],
        "properties": {"code": text, "message": text, "hint": {"type": ["string", "null"]}},
    });
    json!({
        "openapi": "3.1.0",
        "info": {"title": "cuecard", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "schemas": {"Error": {"type": "object", "required": ["error"], "properties": {"error": error}}},
        },
    })
}
