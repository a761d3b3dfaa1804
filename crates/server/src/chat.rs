//! OpenAI's chat completions, whole and streamed, and its list of models.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::http::header;
use axum::response::{IntoResponse as _, Response};
use cuecard::operations::{self, Failure};
use cuecard::{ChatCall, ChatRequest, KeyRole, Reply, Stop, Timestamp, block_on};
use futures_util::{StreamExt as _, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::timeout_at;

use crate::App;
use crate::admission::Job;
use crate::observe::Noted;
use crate::refusal::Refusal;
use crate::rest;

/// What every chunk of a completion says, and what the log is told of it.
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

fn event(data: &Value) -> String {
    format!("data: {data}\n\n")
}

/// What a run sends to the request's task.
enum Piece {
    /// A stream has begun, with this event.
    First(Noted, String),
    Next(String),
}

pub(crate) async fn completions(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, Refusal> {
    // A reply is bounded by its cap, so a slow reader can cost no more than that.
    let ((sender, mut pieces), counted) = (mpsc::unbounded_channel(), app.clone());
    let mut job = app.admit(request, KeyRole::Client).await?.start(move |engine, body, caller| {
        let request: ChatRequest = operations::read(operations::parse(&body)?)?;
        drop(body);
        let (is_streamed, model) = (request.stream == Some(true), request.model.clone());
        let has_usage = request
            .stream_options
            .as_ref()
            .is_some_and(|options| options.get("include_usage") == Some(&true.into()));
        let call = engine.chat(request, caller.options)?;
        let head = Head { id: call.id.clone(), model, created: Timestamp::now().as_second() };
        let (noted, mut has_begun) =
            (Noted { call: Some(call.id.clone()), ..Noted::default() }, false);
        let mut send = |mut delta: Value| {
            let is_first = !std::mem::replace(&mut has_begun, true);
            if is_first {
                delta["role"] = "assistant".into();
            }
            let text = event(&head.chunk(&delta, None));
            // A client that has left has called the run off.
            drop(sender.send(if is_first {
                Piece::First(noted.clone(), text)
            } else {
                Piece::Next(text)
            }));
        };
        let mut on_text = |text: &str| send(json!({"content": text}));
        let outcome = block_on(call.run(engine, is_streamed.then_some(&mut on_text)));
        counted
            .metrics
            .count(outcome.as_ref().map_or_else(|failed| &failed.bill, |reply| &reply.bill));
        let reply = outcome.map_err(Failure::Run)?;
        let finish_reason = finish_reason(&reply);
        let (mut message, extra) = (json!(reply.message), extra(&call, &reply));
        if !is_streamed {
            let mut whole = head.with(
                "chat.completion",
                &json!([{"index": 0, "message": message, "finish_reason": finish_reason}]),
            );
            (whole["usage"], whole["cuecard"]) = (usage(&reply), extra);
            return Ok((noted, whole.to_string()));
        }
        // Tool calls are sent whole, once they have been checked.
        message
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|field, _| field != "content" && field != "role"));
        message
            .get_mut("tool_calls")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .zip(0..)
            .for_each(|(call, index)| call["index"] = json!(index));
        send(message);
        let (mut last, mut counts) = (
            head.chunk(&json!({}), Some(finish_reason)),
            head.with("chat.completion.chunk", &json!([])),
        );
        (last["cuecard"], counts["usage"]) = (extra, usage(&reply));
        Ok((
            noted,
            [
                event(&last),
                if has_usage { event(&counts) } else { String::new() },
                "data: [DONE]\n\n".into(),
            ]
            .concat(),
        ))
    });
    // Until the first piece, a failure can still have its own status.
    let (noted, mut response) = match timeout_at(job.deadline, pieces.recv()).await {
        Ok(Some(Piece::First(noted, first))) => (noted, streamed(first, pieces, job)),
        _ => job.finish().await.map(|(noted, whole)| (noted, rest::json(whole)))?,
    };
    response.headers_mut().extend(
        noted.call.as_ref().and_then(|id| {
            Some((header::HeaderName::from_static("x-request-id"), id.parse().ok()?))
        }),
    );
    response.extensions_mut().insert(noted);
    Ok(response)
}

/// A stream that fails ends with an error and no `[DONE]`, so that no client takes a part for the whole.
fn streamed(
    first: String,
    pieces: mpsc::UnboundedReceiver<Piece>,
    job: Job<(Noted, String)>,
) -> Response {
    let rest = stream::unfold(Some((pieces, job)), async |state| {
        let (mut pieces, mut job) = state?;
        match timeout_at(job.deadline, pieces.recv()).await {
            Ok(Some(Piece::Next(text))) => Some((text, Some((pieces, job)))),
            _ => Some((
                job.finish().await.map_or_else(|refusal| event(&refusal.body()), |(_, end)| end),
                None,
            )),
        }
    });
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    (headers, Body::from_stream(stream::iter([first]).chain(rest).map(Ok::<_, Infallible>)))
        .into_response()
}

/// OpenAI's word for why `reply` ends.
fn finish_reason(reply: &Reply) -> &'static str {
    match reply.stop {
        Stop::Length => "length",
        Stop::Refusal => "content_filter",
        _ if reply.message.tool_calls.is_empty() => "stop",
        _ => "tool_calls",
    }
}

fn usage(Reply { bill, .. }: &Reply) -> Value {
    let own = bill.usage;
    json!({
        "prompt_tokens": own.prompt_tokens,
        "completion_tokens": own.completion_tokens,
        "total_tokens": own.prompt_tokens + own.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": own.cached_tokens},
        "completion_tokens_details": {"reasoning_tokens": own.reasoning_tokens},
    })
}

fn extra(ChatCall { id, served, .. }: &ChatCall, reply: &Reply) -> Value {
    let manifest = &reply.compiled.manifest;
    let warnings =
        Vec::from_iter(served.warnings.iter().chain(&manifest.warnings).chain(&reply.warnings));
    json!({
        "call_id": id, "prompt": manifest.prompt, "model": manifest.model, "arm": served.attribution.arm, "cost": reply.bill.cost,
        "sections": manifest.sections, "citations": reply.citations, "warnings": warnings,
    })
}

fn model_object(id: &str) -> Value {
    json!({"id": id, "object": "model", "created": 0, "owned_by": "cuecard"})
}

pub(crate) async fn model(
    State(app): State<Arc<App>>,
    id: Result<Path<String>, PathRejection>,
    request: Request,
) -> Result<Response, Refusal> {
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
) -> Result<Response, Refusal> {
    let mut job = app.admit(request, KeyRole::Client).await?.start(|engine, _, _| {
        Ok(json!({"object": "list", "data": Vec::from_iter(engine.servable()?.iter().map(|id| model_object(id)))}).to_string())
    });
    job.finish().await.map(rest::json)
}
