//! The web console, for people who write and evaluate prompts.
//!
//! Pages read data through the `cuecard` crate and are rendered with maud, which escapes every value. Nothing
//! here is pre-escaped. Forms submit to the REST API, so the console has no separate way to change state.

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
mod page_request;
mod playground;
mod prompts;
mod session;
mod uploads;
mod widgets;

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::response::Response;
use axum::routing::{get, post, put};

use self::page_request::page;
pub(crate) use self::playground::InputForm;
pub(crate) use self::uploads::{Upload, Uploads};
use crate::App;

/// The content security policy. It allows only this server's files, and no inline scripts or styles.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/", page(playground::page))
        .route("/prompts", page(prompts::list))
        .route("/prompts/{id}", page(prompts::details))
        .route("/diff", page(diff::page))
        .route("/evals", page(evals::list))
        .route("/evals/{id}", page(evals::run))
        .route("/experiments", page(experiments::list))
        .route("/experiments/{id}", page(experiments::report))
        .route("/calls", page(calls::list))
        .route("/calls/{id}", page(calls::details))
        .route("/new/eval", page(evals::form))
        .route("/new/experiment", page(experiments::form))
        .route("/assets/{name}", get(assets::serve))
        .route("/console/session", post(session::sign_in).delete(session::sign_out))
        .route("/console/uploads/{id}", put(uploads::store))
        .route("/console/preview", post(playground::preview))
        .route("/console/run", post(playground::run))
        .route("/console/eval", post(evals::start))
        .layer(axum::middleware::map_response(add_security_headers))
}

async fn add_security_headers(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
