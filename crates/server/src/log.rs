//! The request log. It never includes a request's text, its path or a key's secret.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use cuecard::keys::Key;
use tracing::{Instrument as _, Level, debug_span, info};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt as _;
use tracing_subscriber::util::SubscriberInitExt as _;

use crate::App;
use crate::response::LogFields;

/// Writes the server's events to standard error, each as one line of JSON. A program that has its own
/// `tracing` subscriber does not need to call this.
pub fn log_to_stderr() {
    let json = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_current_span(false)
        .with_span_list(false)
        .with_target(false)
        .with_writer(std::io::stderr)
        // Otherwise a failure to write the log would be reported on standard error, which would panic.
        .log_internal_errors(false);
    // Other crates are not logged, because their events may quote a request.
    let this_crate = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::INFO);
    // This fails only if there is a subscriber already, which then keeps receiving the events.
    drop(tracing_subscriber::registry().with(json).with(this_crate).try_init());
}

/// A request extension that records the API key for the log once the request is authenticated.
#[derive(Clone, Default)]
pub(crate) struct LoggedKey(Arc<OnceLock<Arc<Key>>>);

impl LoggedKey {
    pub(crate) fn set(&self, key: &Arc<Key>) {
        self.0.get_or_init(|| key.clone());
    }
}

/// Middleware that logs and counts each request once its response headers are ready.
pub(crate) async fn log_request(
    State(app): State<Arc<App>>,
    mut request: Request,
    next: Next,
) -> Response {
    let started_at = Instant::now();
    let route =
        request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let method = request.method().clone();
    let key = LoggedKey::default();
    request.extensions_mut().insert(key.clone());
    let span = debug_span!("request", method = method.as_str(), route);
    let mut response = next.run(request).instrument(span).await;
    let seconds = started_at.elapsed().as_secs_f64();
    let status = response.status();
    let fields = response.extensions_mut().remove::<LogFields>().unwrap_or_default();
    let is_passing_health_check = route == "/healthz" && status.is_success();
    if !is_passing_health_check {
        info!(
            event = "request",
            method = method.as_str(),
            route,
            status = status.as_u16(),
            ms = (seconds * 1e6).round() / 1e3,
            key = key.0.get().map(|key| &key.name),
            call = fields.call,
            error = fields.error.map(tracing::field::display),
        );
    }
    app.metrics.record_request(route, status, seconds);
    response
}
