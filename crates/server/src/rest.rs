//! The REST API. Each route runs one engine operation, with arguments taken from the path and from either
//! the query string or the JSON body.

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{Query, RawPathParams, Request, State};
use axum::response::Response;
use axum::routing::{MethodFilter, on};
use cuecard::Engine;
use cuecard_api::operations::Run;
use cuecard_api::{JsonOperation, Method, Operation as _, Route, operations};
use serde_json::{Map, Value, json};

use crate::App;
use crate::error::ApiError;
use crate::events::Part;

/// Builds a route for each operation that a server offers.
pub(crate) fn routes() -> Router<Arc<App>> {
    let mut router = Router::new();
    for operation in JsonOperation::ALL {
        let Some(route) = operation.route else { continue };
        let filter = match route.method {
            Method::Get => MethodFilter::GET,
            Method::Post => MethodFilter::POST,
            Method::Put => MethodFilter::PUT,
            Method::Delete => MethodFilter::DELETE,
        };
        let handler = move |State(app), path_params, request| {
            perform(app, route, operation, path_params, request)
        };
        router = router.route(route.path, on(filter, handler));
    }
    router
}

/// Handles a request for `operation`. Arguments in the URL take precedence over those in the body.
async fn perform(
    app: Arc<App>,
    Route { method, permission, .. }: Route,
    operation: &'static JsonOperation<Engine>,
    path_params: Result<RawPathParams, RawPathParamsRejection>,
    request: Request,
) -> Result<Response, ApiError> {
    let query = Query::<Vec<(String, String)>>::try_from_uri(request.uri());
    let admitted = app.admit(request, permission).await?;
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

    let response = admitted.respond(move |app, body, caller, events| async move {
        let parsed_body = if body.is_empty() || !method.has_body() {
            Map::new().into()
        } else {
            operations::parse_json(&body)?
        };
        drop(body);
        let Value::Object(mut arguments) = parsed_body else {
            return Err(ApiError::invalid_request("the body is not a JSON object"));
        };
        arguments.extend(url_arguments);
        if operation.name == Run::NAME {
            // A run spends most of its time waiting for the model, which must not hold a thread.
            let request: Run = operations::deserialize(arguments.into())?;
            let is_streamed = request.stream;
            if is_streamed {
                events.send_part(Part::StreamExpected);
            }
            let mut send_text = |text: &str| events.send(json!({"delta": text}).to_string());
            let on_text = is_streamed.then_some(&mut send_text as _);
            let response = request.execute_async(app.engine.as_ref(), &caller, on_text).await?;
            if is_streamed {
                events.send_part(Part::StreamStarted);
            }
            return serde_json::to_string(&response).map_err(|_| ApiError::internal());
        }
        Ok(operation.perform(&app.engine, arguments.into(), &caller)?)
    });
    response.await
}
