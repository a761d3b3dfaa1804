//! The OpenAI-compatible endpoints: chat completions, with or without streaming, and the model list.

use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::response::Response;
use cuecard::keys::KeyRole;
use cuecard::store::Timestamp;
use cuecard_api::{Caller, ChatRequest, OperationError, operations};
use cuecard_core::conversation::{Block, Protocol};
use cuecard_wire::{ResponseHead, encode_response, stream_encoder};
use serde_json::{Value, json};

use crate::App;
use crate::error::ApiError;
use crate::events::EventSender;
use crate::response::json_response;

/// Handles `POST /v1/chat/completions`.
pub(crate) async fn completions(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    app.admit(request, KeyRole::Client).await?.respond(complete).await
}

/// Runs a chat completion. Returns the response body or, when streaming, the data of the last event.
async fn complete(
    app: Arc<App>,
    body: Vec<u8>,
    caller: Caller,
    events: EventSender,
) -> Result<String, ApiError> {
    let request: ChatRequest = operations::deserialize(operations::parse_json(&body)?)?;
    drop(body);
    let is_streamed = request.stream == Some(true);
    let model = request.model.clone();
    let stream_options = request.stream_options.as_ref();
    let include_usage =
        stream_options.is_some_and(|options| options.get("include_usage") == Some(&true.into()));
    let call = app.engine.chat(request, caller.options)?;
    let head = ResponseHead {
        id: call.id.clone(),
        model,
        created: Timestamp::now().as_second(),
        include_usage,
    };
    events.set_call_id(&call.id);

    let mut encoder = stream_encoder(Protocol::Chat, head.clone());
    let mut frames = Vec::new();
    let mut on_text = |text: &str| {
        encoder.encode_delta(0, &Block::text(text), &mut frames);
        for frame in frames.drain(..) {
            events.send(frame.data);
        }
    };
    let outcome = call.run(&app.engine, is_streamed.then_some(&mut on_text)).await;
    let usage = match &outcome {
        Ok(reply) => &reply.usage_summary,
        Err(failed) => &failed.usage_summary,
    };
    app.metrics.record_usage(usage);
    let response = call.response(&outcome.map_err(OperationError::Run)?);
    if !is_streamed {
        return Ok(encode_response(Protocol::Chat, &head, &response).to_text());
    }

    // Tool calls are sent whole, once they have been checked.
    for (index, block) in response.message.blocks.iter().enumerate() {
        if block.as_tool_use().is_some() {
            encoder.encode_delta(index + 1, block, &mut frames);
        }
    }
    encoder.finish(&response, &mut frames);
    let last_event = frames.pop().map(|frame| frame.data).unwrap_or_default();
    for frame in frames {
        events.send(frame.data);
    }
    Ok(last_event)
}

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
    let admitted = app.admit(request, KeyRole::Client).await?;
    let Path(id) = id.map_err(ApiError::invalid_request)?;
    let mut job = admitted.start(move |engine, _, _| {
        Ok(engine.check_chat_model(&id).map(|()| model_object(&id).to_string())?)
    });
    job.finish().await.map(json_response)
}

/// Handles `GET /v1/models`, which lists the prompts that can be served.
pub(crate) async fn models(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    let mut job = app.admit(request, KeyRole::Client).await?.start(|engine, _, _| {
        let models: Vec<_> = engine.servable()?.iter().map(|id| model_object(id)).collect();
        Ok(json!({"object": "list", "data": models}).to_string())
    });
    job.finish().await.map(json_response)
}
