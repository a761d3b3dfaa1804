//! The console: pages for the people who write and judge prompts.
//!
//! A page reads through the `cuecard` crate and is rendered by maud, which escapes every value; nothing here is
//! ever pre-escaped. A form sends its fields to the REST API, so the console changes nothing in a way of its own.

mod assets;
mod calls;
mod charts;
mod diff;
mod evals;
mod experiments;
mod forms;
mod lang;
mod layout;
mod manifest;
mod playground;
mod prompts;
pub(crate) mod session;
mod uploads;
mod visit;
mod widgets;

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::response::Response;
use axum::routing::{get, post, put};

pub(crate) use self::playground::Filled;
pub(crate) use self::uploads::{Upload, Uploads};
use self::visit::page;
use crate::App;

/// Only this server's own files are loaded, and no script or style that stands in a page is run.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/", page(playground::page))
        .route("/prompts", page(prompts::list))
        .route("/prompts/{id}", page(prompts::one))
        .route("/diff", page(diff::page))
        .route("/evals", page(evals::list))
        .route("/evals/{id}", page(evals::run))
        .route("/experiments", page(experiments::list))
        .route("/experiments/{id}", page(experiments::report))
        .route("/calls", page(calls::list))
        .route("/calls/{id}", page(calls::one))
        .route("/new/eval", page(evals::form))
        .route("/new/experiment", page(experiments::form))
        .route("/assets/{name}", get(assets::serve))
        .route("/console/session", post(session::begin).delete(session::end))
        .route("/console/uploads/{id}", put(uploads::take))
        .route("/console/preview", post(playground::preview))
        .route("/console/run", post(playground::run))
        .route("/console/eval", post(evals::start))
        .layer(axum::middleware::map_response(guarded))
}

async fn guarded(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
