//! Handles a request for a console page: authentication, language, query parameters and pagination.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Query, Request, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse as _, Response};
use axum::routing::{MethodRouter, get};
use cuecard::Engine;
use cuecard::keys::Permission;
use cuecard::store::Paging;
use maud::{Markup, html};

use super::lang::Lang;
use super::layout::{Layout, View};
use super::session;
use super::widgets::{diagnostics, url_with_query};
use crate::App;
use crate::error::ApiError;
use crate::response::LogFields;

/// The number of rows on one page of a list.
const PAGE_SIZE: u32 = 50;

/// What a function that renders a page knows about the request.
pub(super) struct PageRequest {
    pub(super) app: Arc<App>,
    pub(super) lang: Lang,
    /// The name or ID in the request's path, or an empty string.
    pub(super) id: String,
    path: String,
    query: BTreeMap<String, String>,
}

pub(super) type PageResult = Result<View, ApiError>;

impl PageRequest {
    pub(super) fn engine(&self) -> &Engine {
        &self.app.engine
    }

    /// Returns the query parameter `name`, unless it is blank.
    pub(super) fn query_param(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Returns the paging for a list whose cursor is in the query parameter `name`.
    pub(super) fn paging(&self, name: &str) -> Paging<'_> {
        Paging { after: self.query_param(name), limit: PAGE_SIZE }
    }

    /// Renders links to the first and `next` pages of the list whose cursor is in the query parameter `name`.
    pub(super) fn pager(&self, name: &str, next: Option<&str>) -> Markup {
        let url_for = |cursor: Option<&str>| {
            let others = self
                .query
                .iter()
                .filter(|(key, _)| *key != name)
                .map(|(key, value)| (&**key, &**value));
            let query: Vec<_> = others.chain(cursor.map(|cursor| (name, cursor))).collect();
            url_with_query(&self.path, &query)
        };
        html! {
            @if next.is_some() || self.query_param(name).is_some() {
                div.pager {
                    @if self.query_param(name).is_some() { a.button href=(url_for(None)) { (self.lang.pick("First page", "第一页")) } }
                    @if next.is_some() { a.button href=(url_for(next)) rel="next" { (self.lang.pick("Next page", "下一页")) } }
                }
            }
        }
    }
}

/// Builds the route for a page that `render` produces.
pub(super) fn page(render: fn(&PageRequest) -> PageResult) -> MethodRouter<Arc<App>> {
    get(move |State(app), id: Result<Path<String>, PathRejection>, request| {
        respond(app, id.map(|Path(id)| id).unwrap_or_default(), request, render)
    })
}

/// Requires a key that may read, renders the page on a blocking thread, and wraps it in the layout.
async fn respond(
    app: Arc<App>,
    id: String,
    request: Request,
    render: fn(&PageRequest) -> PageResult,
) -> Response {
    let mut layout = Layout::new(&request, app.demo.is_some());
    let path = request.uri().path().to_owned();
    let query = Query::try_from_uri(request.uri()).map(|Query(query)| query).unwrap_or_default();
    let lang = layout.lang;
    let page_request = PageRequest { app: app.clone(), lang, id, path, query };
    let result = match app.admit(request, Permission::Read).await {
        Ok(admitted) => {
            layout.key_name = Some(admitted.key.name.clone());
            admitted.start(move |_, _, _| render(&page_request)).finish().await
        }
        Err(error) => Err(error),
    };
    let (status, error, view) = match result {
        Ok(view) => (StatusCode::OK, None, view),
        Err(error) => (error.status(), Some(error.error().first().code), error_view(lang, &error)),
    };
    let mut response = (status, Html(layout.render(&view).into_string())).into_response();
    response.extensions_mut().insert(LogFields { error, ..LogFields::default() });
    response
}

/// Renders the sign-in form if `error` is a lack of credentials, and otherwise the error's diagnostics.
fn error_view(lang: Lang, error: &ApiError) -> View {
    if error.status() == StatusCode::UNAUTHORIZED {
        return View::new(lang.pick("Sign in", "登录"), session::form(lang));
    }
    let title = lang.pick("This page cannot be shown", "无法显示此页面");
    let body =
        html! { div.card.narrow { h1 { (title) } (diagnostics(error.error().diagnostics())) } };
    View::new(title, body)
}
