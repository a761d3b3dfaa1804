//! The OpenAPI document, generated from the table of operations.

use cuecard::keys::Permission;
use cuecard::{Engine, Error, RunError};
use cuecard_api::{JsonOperation, Method, Route, schema_of};
use cuecard_gateway::{ChatRequest, ClientApi};
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

/// Builds the `content` object of a JSON body that matches `schema`.
fn json_content(schema: &Value) -> Value {
    json!({"application/json": {"schema": schema}})
}

/// Describes a route whose arguments match `schema`, and whose result matches `response`.
fn describe_route(
    name: &str,
    Route { method, path, permission }: Route,
    mut schema: Value,
    response: &Value,
) -> Value {
    let in_path = |name: &str| path.contains(&format!("{{{name}}}"));
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    let properties = schema["properties"].as_object().cloned().unwrap_or_default();
    let (url_fields, body_fields): (Vec<_>, Vec<_>) =
        properties.into_iter().partition(|(name, _)| in_path(name) || !method.has_body());
    let parameter = |(name, mut property): (String, Value)| {
        // A URL cannot express null, so use only the first type of a nullable parameter.
        if let Some(values) = property.get_mut("enum").and_then(Value::as_array_mut) {
            values.retain(|value| !value.is_null());
        }
        if let Some(first) = property["anyOf"].get(0).cloned() {
            property["anyOf"] = json!([first]);
        } else if let Some(first) = property["type"].get(0).cloned() {
            property["type"] = first;
        }
        json!({
            "name": name,
            "in": if in_path(&name) { "path" } else { "query" },
            "required": required.contains(&name.as_str().into()),
            "schema": property,
        })
    };
    let error = json!({
        "description": "The request was rejected or failed",
        "content": json_content(&json!({"$ref": "#/components/schemas/Error"})),
    });
    let mut route = json!({
        "operationId": name,
        "summary": schema["description"],
        "description": format!("Requires an API key with the role {}.", permission.describe_roles()),
        "parameters": url_fields.into_iter().map(parameter).collect::<Vec<_>>(),
        "responses": {
            "200": {
                "description": "The result, as the command line prints it with `--json`",
                "content": json_content(response),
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
            json!({"required": schema["required"] != json!([]), "content": json_content(&schema)});
    }
    route
}

/// Returns the name and the request schema of `api`. Its vendor documents the other fields.
fn model_api_schema(api: ClientApi) -> (&'static str, Value) {
    let (name, description) = match api {
        ClientApi::Chat => return ("chat", schema_of::<ChatRequest>().to_value()),
        ClientApi::Responses => ("responses", "A request to OpenAI's Responses API."),
        ClientApi::Messages => ("messages", "A request to Anthropic's Messages API."),
        ClientApi::CountTokens => ("count_tokens", "Count the tokens of a Messages request."),
        ClientApi::Embeddings => ("embeddings", "A request to OpenAI's embeddings API."),
    };
    let properties = json!({"model": {"type": "string"}});
    (
        name,
        json!({"description": description, "type": "object", "required": ["model"], "properties": properties}),
    )
}

/// Builds the document that is served at `/openapi.json`.
pub fn document() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .for_serialize()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut generator = settings.into_generator();
    let any_object = json!({"type": "object"});
    let mut paths = json!({});
    let mut add = |name: &str, route: Route, schema: Value, response: &Value| {
        let method = match route.method {
            Method::Get => "get",
            Method::Post => "post",
            Method::Put => "put",
            Method::Delete => "delete",
        };
        paths[route.path][method] = describe_route(name, route, schema, response);
    };
    let string_schema = json!({"type": "string"});
    for api in ClientApi::ALL {
        let (name, schema) = model_api_schema(api);
        add(name, Route::new(Method::Post, api.path(), Permission::Call), schema, &any_object);
    }
    let schema = json!({"description": "List the prompts in the format of OpenAI's model list."});
    add("models", Route::new(Method::Get, "/v1/models", Permission::Compile), schema, &any_object);
    let schema = json!({
        "description": "Show a prompt or a provider's model in the format of an OpenAI model.",
        "required": ["id"],
        "properties": {"id": string_schema},
    });
    add(
        "model",
        Route::new(Method::Get, "/v1/models/{id}", Permission::Compile),
        schema,
        &any_object,
    );
    for operation in JsonOperation::<Engine>::ALL {
        // An operation without a route still adds its types, which the Python package uses.
        let response = operation.response_schema(&mut generator);
        if let Some(route) = operation.route {
            add(operation.name, route, operation.schema(), &response);
        }
    }
    for api in ClientApi::ALL {
        paths[api.path()]["post"]["responses"]["200"] = json!({
            "description": "The response in the format of the vendor's API, or a stream of its events",
            "content": {"application/json": {}, "text/event-stream": {}},
        });
    }
    let errors = [generator.subschema_for::<Error>(), generator.subschema_for::<RunError>()];
    let run = &mut paths["/v1/run"]["post"]["responses"];
    run["200"]["content"]["text/event-stream"] = json!({});
    run["default"]["content"] = json_content(&json!({"anyOf": errors}));
    json!({
        "openapi": "3.1.0",
        "info": {"title": "cuecard", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"key": []}, {"keyHeader": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}, "keyHeader": {"type": "apiKey", "in": "header", "name": "x-api-key"}},
            "schemas": generator.take_definitions(true),
        },
    })
}
