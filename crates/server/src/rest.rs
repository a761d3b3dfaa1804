//! The REST API. Each route runs one engine operation, with arguments taken from the path and from either
//! the query string or the JSON body.

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{Query, RawPathParams, Request, State};
use axum::response::Response;
use axum::routing::{MethodFilter, on};
use cuecard::Code;
use cuecard::keys::KeyRole::{self, Admin, Client};
use cuecard::operations::{self, Operation};
use serde_json::{Map, Value};

use crate::App;
use crate::error::ApiError;
use crate::response::json_response;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Method {
    Get,
    Post,
    Put,
    Delete,
}

use Method::{Delete, Get, Post, Put};

impl Method {
    pub(crate) fn has_body(self) -> bool {
        matches!(self, Post | Put)
    }
}

/// Each route's method, path, minimum role and operation name.
pub(crate) const ROUTES: [(Method, &str, KeyRole, &str); 29] = [
    (Post, "/v1/compile", Client, "compile"),
    (Post, "/v1/run", Client, "run"),
    (Post, "/v1/count", Client, "count"),
    (Post, "/v1/inspect", Client, "inspect"),
    (Post, "/v1/scan", Client, "scan"),
    (Get, "/v1/prompts", Client, "prompts"),
    (Post, "/v1/prompts", Admin, "publish"),
    (Get, "/v1/prompts/{name}/versions", Admin, "versions"),
    (Put, "/v1/prompts/{name}/labels/{label}", Admin, "promote"),
    (Delete, "/v1/prompts/{name}/labels/{label}", Admin, "unlabel"),
    (Post, "/v1/prompts/{name}/labels/{label}/rollback", Admin, "rollback"),
    (Get, "/v1/versions/{prompt}", Admin, "show"),
    (Post, "/v1/versions/{prompt}/deprecate", Admin, "deprecate"),
    (Post, "/v1/versions/{prompt}/archive", Admin, "archive"),
    (Get, "/v1/log", Admin, "log"),
    (Get, "/v1/diff", Admin, "diff"),
    (Get, "/v1/experiments", Admin, "experiments"),
    (Post, "/v1/experiments", Admin, "create_experiment"),
    (Get, "/v1/experiments/{id}", Admin, "report"),
    (Post, "/v1/experiments/{id}/assign", Client, "assign"),
    (Post, "/v1/experiments/{id}/record", Client, "record"),
    (Post, "/v1/experiments/{id}/stop", Admin, "stop"),
    (Post, "/v1/feedback", Client, "feedback"),
    (Get, "/v1/feedback", Admin, "feedback_on"),
    (Get, "/v1/calls", Admin, "calls"),
    (Get, "/v1/calls/{id}", Admin, "call"),
    (Get, "/v1/evals", Admin, "evals"),
    (Post, "/v1/evals", Admin, "evaluate"),
    (Get, "/v1/evals/{id}", Admin, "eval_run"),
];

pub(crate) fn operation(name: &str) -> &'static Operation {
    operations::find(name).expect("each route names an operation")
}

pub(crate) fn routes() -> Router<Arc<App>> {
    let mut router = Router::new();
    for (method, path, role, name) in ROUTES {
        let filter = match method {
            Get => MethodFilter::GET,
            Post => MethodFilter::POST,
            Put => MethodFilter::PUT,
            Delete => MethodFilter::DELETE,
        };
        let operation = operation(name);
        let handler = move |State(app), path_params, request| {
            perform(app, method, role, operation, path_params, request)
        };
        router = router.route(path, on(filter, handler));
    }
    router
}

async fn perform(
    app: Arc<App>,
    method: Method,
    role: KeyRole,
    operation: &'static Operation,
    path_params: Result<RawPathParams, RawPathParamsRejection>,
    request: Request,
) -> Result<Response, ApiError> {
    let query = Query::<Vec<(String, String)>>::try_from_uri(request.uri());
    let admitted = app.admit(request, role).await?;
    let Query(query) = query.map_err(ApiError::invalid_request)?;
    let mut url_arguments = Map::new();
    if !method.has_body() {
        for (name, text) in query {
            let value = match text.parse::<u32>() {
                Ok(number) if name == "limit" => Value::from(number),
                _ => Value::from(text),
            };
            url_arguments.insert(name, value);
        }
    }
    for (name, value) in &path_params.map_err(ApiError::invalid_request)? {
        url_arguments.insert(name.to_owned(), value.into());
    }
    let is_admin = admitted.key.role == Admin;
    let mut job = admitted.start(move |engine, body, caller| {
        let parsed_body = if body.is_empty() || !method.has_body() {
            Map::new().into()
        } else {
            operations::parse(&body)?
        };
        drop(body);
        let Value::Object(mut arguments) = parsed_body else {
            return Err(ApiError::invalid_request("the body is not a JSON object"));
        };
        // Otherwise a client key could send anything to the providers, with the guardrails turned off.
        if !is_admin && arguments.get("prompt").is_some_and(|prompt| !prompt.is_string()) {
            return Err(ApiError::new(
                Code::Forbidden,
                "only an admin key can use a prompt that is not published",
            ));
        }
        arguments.extend(url_arguments);
        Ok(operation.perform(engine, arguments.into(), &caller)?)
    });
    job.finish().await.map(json_response)
}
