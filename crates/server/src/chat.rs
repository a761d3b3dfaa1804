//! The OpenAI-compatible endpoints: chat completions, with or without streaming, and the model list.

use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::response::Response;
use cuecard::block_on;
use cuecard::keys::KeyRole;
use cuecard::store::Timestamp;
use cuecard_api::{ChatRequest, Completion, OperationError as Failure, operations};
use serde_json::{Value, json};

use crate::App;
use crate::error::ApiError;
use crate::events::event;
use crate::response::json_response;

/// The fields that a completion and all of its chunks share.
struct CompletionHeader {
    id: String,
    model: String,
    created: i64,
}

impl CompletionHeader {
    fn object(&self, object: &str, choices: &Value) -> Value {
        json!({"id": self.id, "object": object, "created": self.created, "model": self.model, "choices": choices})
    }

    fn chunk(&self, delta: &Value, finish_reason: Option<&str>) -> Value {
        self.object(
            "chat.completion.chunk",
            &json!([{"index": 0, "delta": delta, "finish_reason": finish_reason}]),
        )
    }
}

pub(crate) async fn completions(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    let admitted = app.admit(request, KeyRole::Client).await?;
    admitted
        .respond(move |engine, body, caller, events| {
            let request: ChatRequest = operations::read(operations::parse(&body)?)?;
            drop(body);
            let is_streamed = request.stream == Some(true);
            let model = request.model.clone();
            let include_usage = request
                .stream_options
                .as_ref()
                .is_some_and(|options| options.get("include_usage") == Some(&true.into()));
            let call = engine.chat(request, caller.options)?;
            let header = CompletionHeader {
                id: call.id.clone(),
                model,
                created: Timestamp::now().as_second(),
            };
            events.set_call_id(&call.id);
            let mut has_sent_role = false;
            let mut send = |mut delta: Value| {
                if !std::mem::replace(&mut has_sent_role, true) {
                    delta["role"] = "assistant".into();
                }
                events.send(&header.chunk(&delta, None));
            };
            let mut on_text = |text: &str| send(json!({"content": text}));
            let outcome = block_on(call.run(engine, is_streamed.then_some(&mut on_text)));
            app.metrics.record_usage(
                outcome.as_ref().map_or_else(|failed| &failed.bill, |reply| &reply.bill),
            );
            let reply = outcome.map_err(Failure::Run)?;
            let Completion { message, finish_reason, usage, account } =
                call.completion(&reply, is_streamed);
            if !is_streamed {
                let mut completion = header.object(
                    "chat.completion",
                    &json!([{"index": 0, "message": message, "finish_reason": finish_reason}]),
                );
                completion["usage"] = usage;
                completion["cuecard"] = account;
                return Ok(completion.to_string());
            }
            send(message);
            let mut last_chunk = header.chunk(&json!({}), Some(finish_reason));
            last_chunk["cuecard"] = account;
            let mut tail = event(&last_chunk);
            if include_usage {
                let mut usage_chunk = header.object("chat.completion.chunk", &json!([]));
                usage_chunk["usage"] = usage;
                tail += &event(&usage_chunk);
            }
            tail += "data: [DONE]\n\n";
            Ok(tail)
        })
        .await
}

/// Iterates over the text of an OpenAI `message`, whose content is a string or a list of parts.
pub(crate) fn texts(message: &Value) -> impl Iterator<Item = &str> {
    let parts = message["content"].as_array().into_iter().flatten().map(|part| &part["text"]);
    parts.chain([&message["content"]]).filter_map(Value::as_str)
}

fn model_object(id: &str) -> Value {
    json!({"id": id, "object": "model", "created": 0, "owned_by": "cuecard"})
}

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
