//! The OpenAPI document, generated from the route table and the operations' argument types.

use cuecard::front::ChatRequest;
use cuecard::operations::schema_of;
use serde_json::{Value, json};

use crate::rest::{Method, ROUTES, operation};

fn content(schema: &Value) -> Value {
    json!({"application/json": {"schema": schema}})
}

/// Describes a route whose arguments match `schema`.
fn route(
    name: &str,
    (method, path): (Method, &str),
    mut schema: Value,
    role: impl std::fmt::Display,
) -> Value {
    let in_path = |name: &str| path.contains(&format!("{{{name}}}"));
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    let (url_fields, body_fields): (Vec<_>, Vec<_>) = schema["properties"]
        .as_object()
        .cloned()
        .into_iter()
        .flatten()
        .partition(|(name, _)| in_path(name) || !method.has_body());
    let parameter = |(name, mut property): (String, Value)| {
        // A URL cannot express null, so use only the first type of a nullable parameter.
        property["type"] = property["type"].get(0).unwrap_or(&property["type"]).clone();
        json!({
            "name": name,
            "in": if in_path(&name) { "path" } else { "query" },
            "required": required.contains(&name.as_str().into()),
            "schema": property,
        })
    };
    let error = json!({
        "description": "The request was rejected or failed",
        "content": content(&json!({"$ref": "#/components/schemas/Error"})),
    });
    let mut route = json!({
        "operationId": name,
        "summary": schema["description"],
        "description": format!("Requires an API key with at least the role `{role}`."),
        "parameters": url_fields.into_iter().map(parameter).collect::<Vec<_>>(),
        "responses": {
            "200": {
                "description": "The result, as the command line prints it with `--json`",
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
        schema["properties"] = body_fields.into_iter().collect();
        route["requestBody"] =
            json!({"required": schema["required"] != json!([]), "content": content(&schema)});
    }
    route
}

pub(crate) fn document() -> Value {
    let mut paths = json!({});
    let text = json!({"type": "string"});
    let mut chat =
        route("chat", (Method::Post, ""), schema_of::<ChatRequest>().to_value(), "client");
    chat["responses"]["200"] = json!({
        "description": "An OpenAI chat completion, or a stream of its chunks",
        "content": {"application/json": {}, "text/event-stream": {}},
    });
    paths["/v1/chat/completions"]["post"] = chat;
    paths["/v1/models"]["get"] = route(
        "models",
        (Method::Get, ""),
        json!({"description": "List the prompts in the format of OpenAI's model list."}),
        "client",
    );
    let schema = json!({
        "description": "Show a prompt or a provider's model in the format of an OpenAI model.",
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
