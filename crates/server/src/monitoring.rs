//! The health check and the metrics.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse as _, Response};
use cuecard::Code;
use cuecard::keys::Permission;
use cuecard_core::{MemoryBudget, Usage};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use serde_json::json;

use crate::App;
use crate::error::ApiError;
use crate::response::json_response;

/// The names and values of a Prometheus metric's labels.
type Labels = Vec<(&'static str, String)>;

/// The Prometheus metrics that accumulate while the server runs.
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
    pub(crate) fn record_request(&self, route: String, status: StatusCode, seconds: f64) {
        self.requests
            .get_or_create(&vec![("route", route.clone()), ("status", status.as_str().to_owned())])
            .inc();
        self.seconds.get_or_create(&vec![("route", route)]).observe(seconds);
    }

    pub(crate) fn record_usage(&self, usage: Usage, cost: Option<f64>) {
        for (kind, tokens) in
            [("prompt", usage.prompt_tokens), ("completion", usage.completion_tokens)]
        {
            self.tokens.get_or_create(&vec![("kind", kind.to_owned())]).inc_by(tokens as u64);
        }
        self.dollars.inc_by(cost.unwrap_or(0.0));
    }
}

/// Handles `GET /healthz`. A replica can serve requests without its database, so `status` is always `ok`. `store` is
/// `away` while the database is unreachable, and `unwritable` while only writes fail.
pub(crate) async fn health(State(app): State<Arc<App>>) -> Response {
    // Reading the API keys tests whether the database is reachable.
    let is_reachable = app.key_for_secret("").await.is_ok() && !app.engine.is_store_unavailable();
    let store = if !is_reachable {
        "away"
    } else if app.engine.is_store_writable() {
        "ok"
    } else {
        "unwritable"
    };
    json_response(json!({"status": "ok", "store": store}).to_string())
}

/// Handles `GET /metrics`.
pub(crate) async fn metrics(
    State(app): State<Arc<App>>,
    head: Parts,
) -> Result<Response, ApiError> {
    app.authorize(&head, Permission::Compile).await?;
    let metrics = &app.metrics;
    let backlog = app.engine.backlog();
    let mut registry = Registry::with_prefix("cuecard");
    registry.register("requests", "Requests by route and status", metrics.requests.clone());
    registry.register(
        "request_seconds",
        "Time until the response headers are ready",
        metrics.seconds.clone(),
    );
    registry.register(
        "chat_tokens",
        "Tokens of calls through the model APIs",
        metrics.tokens.clone(),
    );
    registry.register(
        "chat_dollars",
        "Cost of calls through the model APIs, for models with a known price",
        metrics.dollars.clone(),
    );
    for (name, help, value) in [
        (
            "requests_under_way",
            "Requests in progress",
            app.limits.concurrency - app.limiter.available(),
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
    let content_type = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, content_type)], text).into_response())
}
