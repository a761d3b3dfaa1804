//! The health check, metrics and request log. None of them includes a request's text, path or key secret.

use std::io::Write as _;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse as _, Response};
use cuecard::Code;
use cuecard::keys::{Key, KeyRole};
use cuecard::reply::UsageSummary;
use cuecard::store::Timestamp;
use cuecard_core::MemoryBudget;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use serde_json::{Value, json};

use crate::App;
use crate::error::ApiError;
use crate::response::{LogFields, json_response};

/// A request extension that records the API key for the log once the request is authenticated.
#[derive(Clone, Default)]
pub(crate) struct RequestKey(Arc<OnceLock<Arc<Key>>>);

impl RequestKey {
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
    pub(crate) fn record_usage(&self, summary: &UsageSummary) {
        for (kind, tokens) in [
            ("prompt", summary.usage.prompt_tokens),
            ("completion", summary.usage.completion_tokens),
        ] {
            self.tokens.get_or_create(&vec![("kind", kind.to_owned())]).inc_by(tokens as u64);
        }
        self.dollars.inc_by(summary.cost.unwrap_or(0.0));
    }
}

/// Writes `entry` to standard error as one line of JSON, with a timestamp.
pub(crate) fn log(mut entry: Value) {
    entry["at"] = json!(Timestamp::now());
    // If standard error cannot be written, there is nowhere to report the failure.
    drop(std::io::stderr().write_all(format!("{entry}\n").as_bytes()));
}

/// Middleware that logs and counts each request once its response headers are ready.
pub(crate) async fn request(
    State(app): State<Arc<App>>,
    mut request: Request,
    next: Next,
) -> Response {
    let route =
        request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let start = Instant::now();
    let method = request.method().clone();
    let request_key = RequestKey::default();
    request.extensions_mut().insert(request_key.clone());
    let mut response = next.run(request).await;
    let seconds = start.elapsed().as_secs_f64();
    let status = response.status();
    let fields = response.extensions_mut().remove::<LogFields>().unwrap_or_default();
    if !(route == "/healthz" && status.is_success()) {
        log(json!({
            "event": "request", "method": method.as_str(), "route": route, "status": status.as_u16(), "ms": (seconds * 1e6).round() / 1e3,
            "key": request_key.0.get().map(|key| &key.name), "call": fields.call, "error": fields.error,
        }));
    }
    app.metrics
        .requests
        .get_or_create(&vec![("route", route.clone()), ("status", status.as_str().to_owned())])
        .inc();
    app.metrics.seconds.get_or_create(&vec![("route", route)]).observe(seconds);
    response
}

/// Reports health. A replica can serve requests without its database, so the status is always `ok`.
pub(crate) async fn health(State(app): State<Arc<App>>) -> Response {
    // Reading the API keys tests whether the database is reachable.
    let is_up = app.engine.authenticate("").is_ok() && !app.engine.is_store_unavailable();
    let store = match (is_up, app.engine.is_store_writable()) {
        (false, _) => "away",
        (true, false) => "unwritable",
        (true, true) => "ok",
    };
    json_response(json!({"status": "ok", "store": store}).to_string())
}

pub(crate) async fn metrics(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    app.key(&request, KeyRole::Client)?;
    let metrics = &app.metrics;
    let backlog = app.engine.backlog();
    let mut registry = Registry::with_prefix("cuecard");
    registry.register("requests", "Requests by route and status", metrics.requests.clone());
    registry.register(
        "request_seconds",
        "Time until the response headers are ready",
        metrics.seconds.clone(),
    );
    registry.register("chat_tokens", "Tokens of chat completions", metrics.tokens.clone());
    registry.register(
        "chat_dollars",
        "Cost of chat completions, for models with a known price",
        metrics.dollars.clone(),
    );
    for (name, help, value) in [
        (
            "requests_under_way",
            "Requests in progress",
            app.limits.concurrency - app.capacity.available(),
        ),
        ("records_waiting", "Call records waiting to be written", backlog.waiting),
        (
            "records_dropped",
            "Call records that were dropped while the database was unavailable",
            backlog.dropped as usize,
        ),
        (
            "store_away",
            "1 while the database is unavailable",
            app.engine.is_store_unavailable().into(),
        ),
        (
            "store_unwritable",
            "1 while writes to the database fail",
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
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)
        .map_err(|error| ApiError::new(Code::Io, error.to_string()))?;
    Ok((
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        text,
    )
        .into_response())
}
