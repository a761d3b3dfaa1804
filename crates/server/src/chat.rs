//! OpenAI's chat completions, whole and streamed, and its list of models.

use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::response::Response;
use cuecard::block_on;
use cuecard::front::{ChatRequest, Completion};
use cuecard::keys::KeyRole;
use cuecard::operations::{self, Failure};
use cuecard::store::Timestamp;
use serde_json::{Value, json};

use crate::events::event;
use crate::refusal::ApiError;
use crate::{App, rest};

/// What every chunk of a completion says.
struct Head {
    id: String,
    model: String,
    created: i64,
}

impl Head {
    fn with(&self, object: &str, choices: &Value) -> Value {
        json!({"id": self.id, "object": object, "created": self.created, "model": self.model, "choices": choices})
    }

    fn chunk(&self, delta: &Value, finish_reason: Option<&str>) -> Value {
        self.with(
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
            let (is_streamed, model) = (request.stream == Some(true), request.model.clone());
            let has_usage = request
                .stream_options
                .as_ref()
                .is_some_and(|options| options.get("include_usage") == Some(&true.into()));
            let call = engine.chat(request, caller.options)?;
            let head = Head { id: call.id.clone(), model, created: Timestamp::now().as_second() };
            events.name_call(&call.id);
            let mut has_begun = false;
            let mut send = |mut delta: Value| {
                if !std::mem::replace(&mut has_begun, true) {
                    delta["role"] = "assistant".into();
                }
                events.send(&head.chunk(&delta, None));
            };
            let mut on_text = |text: &str| send(json!({"content": text}));
            let outcome = block_on(call.run(engine, is_streamed.then_some(&mut on_text)));
            app.metrics
                .count(outcome.as_ref().map_or_else(|failed| &failed.bill, |reply| &reply.bill));
            let reply = outcome.map_err(Failure::Run)?;
            let Completion { message, finish_reason, usage, account } =
                call.completion(&reply, is_streamed);
            if !is_streamed {
                let mut whole = head.with(
                    "chat.completion",
                    &json!([{"index": 0, "message": message, "finish_reason": finish_reason}]),
                );
                (whole["usage"], whole["cuecard"]) = (usage, account);
                return Ok(whole.to_string());
            }
            send(message);
            let (mut last, mut counts) = (
                head.chunk(&json!({}), Some(finish_reason)),
                head.with("chat.completion.chunk", &json!([])),
            );
            (last["cuecard"], counts["usage"]) = (account, usage);
            Ok([
                event(&last),
                if has_usage { event(&counts) } else { String::new() },
                "data: [DONE]\n\n".into(),
            ]
            .concat())
        })
        .await
}

/// The texts of a `message` in OpenAI's form, whose content is one text or a list of parts.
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
    let Path(id) = id.map_err(rest::invalid)?;
    let mut job = admitted.start(move |engine, _, _| {
        Ok(engine.check_chat_model(&id).map(|()| model_object(&id).to_string())?)
    });
    job.finish().await.map(rest::json)
}

pub(crate) async fn models(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    let mut job = app.admit(request, KeyRole::Client).await?.start(|engine, _, _| {
        Ok(json!({"object": "list", "data": Vec::from_iter(engine.servable()?.iter().map(|id| model_object(id)))}).to_string())
    });
    job.finish().await.map(rest::json)
}
