//! The model list in OpenAI's format.

use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::response::Response;
use cuecard::keys::Permission;
use serde_json::{Value, json};

use crate::App;
use crate::error::ApiError;
use crate::response::json_response;

/// Describes a prompt or a model in the format of OpenAI's model list.
fn model_object(id: &str) -> Value {
    json!({"id": id, "object": "model", "created": 0, "owned_by": "cuecard"})
}

/// Handles `GET /v1/models/{id}`.
pub(crate) async fn model(
    State(app): State<Arc<App>>,
    id: Result<Path<String>, PathRejection>,
    request: Request,
) -> Result<Response, ApiError> {
    let admitted = app.admit(request, Permission::Compile).await?;
    let Path(id) = id.map_err(ApiError::invalid_request)?;
    let mut job = admitted.start_async(|app, _, _| async move {
        app.gateway.check_model(&id)?;
        Ok(model_object(&id).to_string())
    });
    job.finish().await.map(json_response)
}

/// Handles `GET /v1/models`, which lists the prompts that can be served.
pub(crate) async fn models(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    let mut job = app.admit(request, Permission::Compile).await?.start(|engine, _, _| {
        let models: Vec<_> = engine.servable()?.iter().map(|id| model_object(id)).collect();
        Ok(json!({"object": "list", "data": models}).to_string())
    });
    job.finish().await.map(json_response)
}
