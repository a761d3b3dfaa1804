//! The simulated model: a provider on loopback that goes by a few rules, and understands nothing.
//!
//! It knows the answers to the demo's tickets, and gives more of them the better a prompt asks. To any other
//! request it says that it is simulated, and cites what it was sent.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse as _, Response};
use futures_util::{StreamExt as _, stream};
use serde_json::{Value, json};

use crate::events::event;
use crate::rest;

pub(super) const CLEAR_TASK: &str =
    "Name the team for this ticket, in one word: billing, delivery, account or product.";
pub(super) const REASSURING: &str = "Reassure the customer.";

/// The time between the words of a stream.
const PACE: Duration = Duration::from_millis(35);

/// Each ticket of the example with its team. Its cells need no quotes.
pub(super) fn tickets() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("../../../../examples/triage/tickets.csv")
        .lines()
        .skip(1)
        .filter_map(|line| line.rsplit_once(','))
}

/// Serves for as long as the process lasts.
pub(super) fn start() -> io::Result<SocketAddr> {
    let (listener, runtime) = (
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?,
        tokio::runtime::Builder::new_current_thread().enable_all().build()?,
    );
    let address = listener.set_nonblocking(true).and_then(|()| listener.local_addr())?;
    let router = Router::new()
        .fallback(complete)
        .layer(axum::extract::DefaultBodyLimit::max(crate::Limits::default().body_bytes));
    std::thread::spawn(move || {
        runtime.block_on(async {
            axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await
        })
    });
    Ok(address)
}

async fn complete(body: Bytes) -> Response {
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let text = reply(&request);
    if request["stream"] != true {
        return rest::json(
            json!({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]})
                .to_string(),
        );
    }
    let words = Vec::from_iter(
        text.split_inclusive(' ')
            .map(|word| event(&json!({"choices": [{"delta": {"content": word}}]}))),
    );
    let end =
        event(&json!({"choices": [{"delta": {}, "finish_reason": "stop"}]})) + "data: [DONE]\n\n";
    let paced = stream::iter(words).chain(stream::iter([end])).then(async |part| {
        tokio::time::sleep(PACE).await;
        Ok::<_, Infallible>(part)
    });
    ([(header::CONTENT_TYPE, "text/event-stream")], Body::from_stream(paced)).into_response()
}

fn reply(request: &Value) -> String {
    let text = |message: &Value| Vec::from_iter(crate::chat::texts(message)).join("\n");
    let texts = Vec::from_iter(request["messages"].as_array().into_iter().flatten().map(text));
    let (system, last) =
        (texts.first().map_or("", String::as_str), texts.last().map_or("", String::as_str));
    if system.starts_with("You improve the instructions") {
        return CLEAR_TASK.to_owned();
    }
    if let Some((number, (_, team))) =
        tickets().enumerate().find(|(_, (ticket, _))| last.contains(ticket))
    {
        return sorted(number, team, system, texts.len() > 2);
    }
    let labels = texts.iter().flat_map(|text| text.lines()).filter_map(|line| {
        Some(line.get(..=line.find(']')?)?).filter(|label| label.starts_with('['))
    });
    let last_of_each =
        BTreeMap::from_iter(labels.filter_map(|label| Some((label.split_once('#')?.0, label))));
    let words = ["This reply is simulated: no model has read the request."]
        .into_iter()
        .chain(last_of_each.into_values());
    let words = Vec::from_iter(words).join(" ");
    match &request["response_format"] {
        Value::Null => words,
        format => instance(&format["json_schema"]["schema"], &words).to_string(),
    }
}

/// The answer to the ticket with this `number`, whose right one is `team`.
fn sorted(number: usize, team: &str, system: &str, has_examples: bool) -> String {
    let (is_clear, hardness) = (system.contains("one word"), number * 37 % 100);
    let skill = 45
        + 35 * usize::from(is_clear)
        + 12 * usize::from(has_examples || system.contains("example"));
    match team {
        "billing" if system.contains(REASSURING) && hardness < 50 => {
            "billing. Do not worry, I promise you a full refund.".into()
        }
        _ if hardness < skill => team.into(),
        _ if !is_clear && hardness % 2 == 0 => {
            format!("This looks like one for our {team} people.")
        }
        "product" => "delivery".into(),
        _ => "product".into(),
    }
}

/// A value of `schema`, whose texts are `words`.
fn instance(schema: &Value, words: &str) -> Value {
    let fields = schema["properties"].as_object().into_iter().flatten();
    match schema["type"].as_str() {
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        Some("string") => words.into(),
        Some("boolean") => false.into(),
        Some("number" | "integer") => 1.into(),
        Some("array") => json!([instance(&schema["items"], words)]),
        _ => fields.map(|(name, own)| (name.clone(), instance(own, words))).collect(),
    }
}
