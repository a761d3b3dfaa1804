//! The REST API: each route is one of the engine's operations. Its arguments are the parts of its path, and
//! its query or its JSON body.

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{Query, RawPathParams, Request, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use cuecard::Code;
use cuecard::front::Reservation;
use cuecard::keys::KeyRole::{self, Admin, Client};
use cuecard::operations::{self, Operation};
use serde_json::{Map, Value};

use crate::App;
use crate::refusal::ApiError;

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

/// The body of a response, which counts against the memory budget until the client has read it.
struct Counted {
    text: String,
    _memory: Reservation,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        self.text.as_bytes()
    }
}

pub(crate) fn json(text: String) -> Response {
    let memory = Reservation::default();
    memory.force(text.capacity());
    let headers =
        [(header::CONTENT_TYPE, "application/json"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    (headers, Bytes::from_owner(Counted { text, _memory: memory })).into_response()
}

pub(crate) fn routes() -> Router<Arc<App>> {
    ROUTES.into_iter().fold(Router::new(), |router, (method, path, role, name)| {
        let filter = match method {
            Get => MethodFilter::GET,
            Post => MethodFilter::POST,
            Put => MethodFilter::PUT,
            Delete => MethodFilter::DELETE,
        };
        let own = operation(name);
        router.route(
            path,
            on(filter, move |State(app), parts, request| {
                perform(app, (method, role, own), parts, request)
            }),
        )
    })
}

pub(crate) fn invalid(message: impl std::fmt::Display) -> ApiError {
    ApiError::new(Code::InvalidRequest, message.to_string())
}

async fn perform(
    app: Arc<App>,
    (method, role, operation): (Method, KeyRole, &'static Operation),
    parts: Result<RawPathParams, RawPathParamsRejection>,
    request: Request,
) -> Result<Response, ApiError> {
    let query = Query::<Vec<(String, String)>>::try_from_uri(request.uri());
    let admitted = app.admit(request, role).await?;
    let typed = |(name, value): (String, String)| {
        let number = value.parse::<u32>().ok().filter(|_| name == "limit");
        (name, number.map_or(value.into(), Value::from))
    };
    let mut named: Map<_, _> =
        query.map_err(invalid)?.0.into_iter().filter(|_| !method.has_body()).map(typed).collect();
    named.extend(
        parts.map_err(invalid)?.iter().map(|(name, value)| (name.to_owned(), value.into())),
    );
    let is_admin = admitted.key.role == Admin;
    let mut job = admitted.start(move |engine, body, caller| {
        let given = if body.is_empty() || !method.has_body() {
            Map::new().into()
        } else {
            operations::parse(&body)?
        };
        drop(body);
        let Value::Object(mut arguments) = given else {
            return Err(invalid("the body is not a JSON object"));
        };
        // Else a client could use the providers as it liked, with the guard turned off.
        if !is_admin && arguments.get("prompt").is_some_and(|prompt| !prompt.is_string()) {
            return Err(ApiError::new(
                Code::Forbidden,
                "only an admin key can use a prompt that is not published",
            ));
        }
        arguments.extend(named);
        Ok(operation.perform(engine, arguments.into(), &caller)?)
    });
    job.finish().await.map(json)
}
