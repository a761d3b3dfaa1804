//! Health, metrics and the log. None of them has a request's text, path or key.

use std::io::Write as _;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse as _, Response};
use cuecard::Code;
use cuecard::front::MemoryBudget;
use cuecard::keys::{Key, KeyRole};
use cuecard::reply::UsageSummary;
use cuecard::store::Timestamp;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use serde_json::{Value, json};

use crate::refusal::ApiError;
use crate::{App, rest};

/// What a response tells the log.
#[derive(Clone, Default)]
pub(crate) struct Noted {
    pub(crate) call: Option<String>,
    pub(crate) error: Option<cuecard::Code>,
}

/// Where a request's key is noted for the log, once that is known.
#[derive(Clone, Default)]
pub(crate) struct Author(Arc<OnceLock<Arc<Key>>>);

impl Author {
    pub(crate) fn set(&self, key: &Arc<Key>) {
        self.0.get_or_init(|| key.clone());
    }
}

type Labels = Vec<(&'static str, String)>;

pub(crate) struct Metrics {
    requests: Family<Labels, Counter>,
    seconds: Family<Labels, Histogram>,
    tokens: Family<Labels, Counter>,
    dollars: Counter<f64, AtomicU64>,
}

impl Default for Metrics {
    fn default() -> Self {
        // From half a millisecond to two minutes.
        let seconds = Family::<_, _>::new_with_constructor(|| {
            Histogram::new(exponential_buckets(0.0005, 4.0, 10))
        });
        Self {
            requests: Family::default(),
            seconds,
            tokens: Family::default(),
            dollars: Counter::default(),
        }
    }
}

impl Metrics {
    pub(crate) fn count(&self, bill: &UsageSummary) {
        for (kind, tokens) in
            [("prompt", bill.usage.prompt_tokens), ("completion", bill.usage.completion_tokens)]
        {
            self.tokens.get_or_create(&vec![("kind", kind.to_owned())]).inc_by(tokens as u64);
        }
        self.dollars.inc_by(bill.cost.unwrap_or(0.0));
    }
}

/// Writes `entry`, with the time, as a line of JSON on standard error.
pub(crate) fn log(mut entry: Value) {
    entry["at"] = json!(Timestamp::now());
    // If that cannot be written, there is nowhere left to say so.
    drop(std::io::stderr().write_all(format!("{entry}\n").as_bytes()));
}

/// Logs and counts each request, when the head of its response is ready.
pub(crate) async fn request(
    State(app): State<Arc<App>>,
    mut request: Request,
    next: Next,
) -> Response {
    let route =
        request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let (start, method, author) = (Instant::now(), request.method().clone(), Author::default());
    request.extensions_mut().insert(author.clone());
    let mut response = next.run(request).await;
    let (seconds, status, noted) = (
        start.elapsed().as_secs_f64(),
        response.status(),
        response.extensions_mut().remove::<Noted>().unwrap_or_default(),
    );
    if !(route == "/healthz" && status.is_success()) {
        log(json!({
            "event": "request", "method": method.as_str(), "route": route, "status": status.as_u16(), "ms": (seconds * 1e6).round() / 1e3,
            "key": author.0.get().map(|key| &key.name), "call": noted.call, "error": noted.error,
        }));
    }
    app.metrics
        .requests
        .get_or_create(&vec![("route", route.clone()), ("status", status.as_str().to_owned())])
        .inc();
    app.metrics.seconds.get_or_create(&vec![("route", route)]).observe(seconds);
    response
}

/// A replica whose store is away still serves, so it is still healthy.
pub(crate) async fn health(State(app): State<Arc<App>>) -> Response {
    // Reading the keys is what shows whether the store answers.
    let is_up = app.engine.authenticate("").is_ok() && !app.engine.is_store_away();
    let store = match (is_up, app.engine.is_store_writable()) {
        (false, _) => "away",
        (true, false) => "unwritable",
        (true, true) => "ok",
    };
    rest::json(json!({"status": "ok", "store": store}).to_string())
}

pub(crate) async fn metrics(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    app.key(&request, KeyRole::Client)?;
    let (own, backlog, mut registry, mut text) =
        (&app.metrics, app.engine.backlog(), Registry::with_prefix("cuecard"), String::new());
    registry.register("requests", "Requests by route and status", own.requests.clone());
    registry.register(
        "request_seconds",
        "The time until the head of a response",
        own.seconds.clone(),
    );
    registry.register("chat_tokens", "Tokens of chat completions", own.tokens.clone());
    registry.register(
        "chat_dollars",
        "Their cost, where the model has a price",
        own.dollars.clone(),
    );
    for (name, help, value) in [
        (
            "requests_under_way",
            "Requests that are being worked on",
            app.limits.concurrency - app.capacity.free(),
        ),
        ("records_waiting", "Call records that are still to be written", backlog.waiting),
        (
            "records_dropped",
            "Call records that were dropped while the store was away",
            backlog.dropped as usize,
        ),
        ("store_away", "1 while the store does not answer", app.engine.is_store_away().into()),
        (
            "store_unwritable",
            "1 while writes to the store fail",
            (!app.engine.is_store_writable()).into(),
        ),
        (
            "memory_reserved_bytes",
            "Memory that work in progress has reserved",
            MemoryBudget::process().reserved(),
        ),
    ] {
        let gauge: Gauge = Gauge::default();
        gauge.set(value as i64);
        registry.register(name, help, gauge);
    }
    prometheus_client::encoding::text::encode(&mut text, &registry)
        .map_err(|error| ApiError::new(Code::Io, error.to_string()))?;
    Ok((
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        text,
    )
        .into_response())
}
