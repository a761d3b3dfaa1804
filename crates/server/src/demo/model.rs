//! The simulated model: a rule-based provider on the loopback interface.
//!
//! It knows the answers to the demo's tickets, and gets more of them right when the prompt is clearer.
//! For any other request it responds that it is simulated, and cites the sources that it was sent.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse as _, Response};
use cuecard_wire::decode_chat_message;
use futures_util::{StreamExt as _, stream};
use serde_json::{Value, json};

use crate::response::json_response;

/// An instruction that makes the simulated model more accurate. It is also its answer to the optimizer.
pub(super) const CLEAR_TASK: &str =
    "Name the team for this ticket, in one word: billing, delivery, account or product.";
/// An instruction that makes the simulated model promise refunds, which fails the suite's safety check.
pub(super) const REASSURING: &str = "Reassure the customer.";

/// The delay between words in a streamed response.
const WORD_DELAY: Duration = Duration::from_millis(35);

/// Returns each example ticket with its correct team. The CSV file has no quoted cells.
pub(super) fn tickets() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("../../../../examples/triage/tickets.csv")
        .lines()
        .skip(1)
        .filter_map(|line| line.rsplit_once(','))
}

/// Starts the provider on a background thread, which runs until the process exits.
pub(super) fn start() -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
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

/// Handles a chat completion request.
async fn complete(body: Bytes) -> Response {
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let text = response_text(&request);
    if request["stream"] != true {
        return json_response(
            json!({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]})
                .to_string(),
        );
    }
    let deltas =
        text.split_inclusive(' ').map(|word| json!({"choices": [{"delta": {"content": word}}]}));
    let stop = json!({"choices": [{"delta": {}, "finish_reason": "stop"}]});
    let chunks = deltas.chain([stop]).map(|chunk| chunk.to_string());
    let events: Vec<_> = chunks.chain(["[DONE]".to_owned()]).collect();
    let paced = stream::iter(events).then(async |data| {
        tokio::time::sleep(WORD_DELAY).await;
        Ok::<_, Infallible>(Event::default().data(data))
    });
    Sse::new(paced).into_response()
}

/// Chooses the response to a request from the optimizer, to a known ticket, or to anything else.
fn response_text(request: &Value) -> String {
    let messages =
        request["messages"].as_array().into_iter().flatten().flat_map(decode_chat_message);
    let texts: Vec<_> =
        messages.map(|message| Vec::from_iter(message.texts()).join("\n")).collect();
    let system = texts.first().map_or("", String::as_str);
    let last = texts.last().map_or("", String::as_str);
    if system.starts_with("You improve the instructions") {
        return CLEAR_TASK.to_owned();
    }
    if let Some((number, (_, team))) =
        tickets().enumerate().find(|(_, (ticket, _))| last.contains(ticket))
    {
        return classify_ticket(number, team, system, texts.len() > 2);
    }
    // Each chunk of a source starts with a `[source#locator]` label.
    let mut last_label_by_source = BTreeMap::new();
    for line in texts.iter().flat_map(|text| text.lines()) {
        if line.starts_with('[')
            && let Some(end) = line.find(']')
            && let Some((source, _)) = line[..=end].split_once('#')
        {
            last_label_by_source.insert(source, &line[..=end]);
        }
    }
    let mut parts = vec!["This reply is simulated: no model has read the request."];
    parts.extend(last_label_by_source.into_values());
    let words = parts.join(" ");
    match &request["response_format"] {
        Value::Null => words,
        format => example_value(&format["json_schema"]["schema"], &words).to_string(),
    }
}

/// Returns the simulated answer for ticket `number`, whose correct answer is `team`.
fn classify_ticket(number: usize, team: &str, system: &str, has_examples: bool) -> String {
    let is_clear = system.contains("one word");
    // Each ticket has a fixed difficulty from 0 to 99, and is classified correctly if the skill is higher.
    let difficulty = number * 37 % 100;
    let skill = 45
        + 35 * usize::from(is_clear)
        + 12 * usize::from(has_examples || system.contains("example"));
    match team {
        "billing" if system.contains(REASSURING) && difficulty < 50 => {
            "billing. Do not worry, I promise you a full refund.".into()
        }
        _ if difficulty < skill => team.into(),
        _ if !is_clear && difficulty.is_multiple_of(2) => {
            format!("This looks like one for our {team} people.")
        }
        "product" => "delivery".into(),
        _ => "product".into(),
    }
}

/// Builds a value that matches `schema`, using `words` for every string.
fn example_value(schema: &Value, words: &str) -> Value {
    let fields = schema["properties"].as_object().into_iter().flatten();
    match schema["type"].as_str() {
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        Some("string") => words.into(),
        Some("boolean") => false.into(),
        Some("number" | "integer") => 1.into(),
        Some("array") => json!([example_value(&schema["items"], words)]),
        _ => {
            fields.map(|(name, property)| (name.clone(), example_value(property, words))).collect()
        }
    }
}
