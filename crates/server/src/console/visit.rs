//! One request for a page: who asks, in which language, and for what.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Query, Request, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse as _, Response};
use axum::routing::{MethodRouter, get};
use cuecard::Engine;
use cuecard::keys::KeyRole;
use cuecard::store::{Page, Paging};
use maud::{Markup, html};

use super::lang::Lang;
use super::layout::{Frame, View};
use super::session;
use super::widgets::{diagnostics, link};
use crate::App;
use crate::observe::Noted;
use crate::refusal::ApiError;

/// The rows of a list on one page.
const ROWS: u32 = 50;

pub(super) struct Visit {
    pub(super) app: Arc<App>,
    pub(super) t: Lang,
    /// The name or id in its path, if that has one.
    pub(super) id: String,
    path: String,
    query: BTreeMap<String, String>,
}

pub(super) type Shown = Result<View, ApiError>;

impl Visit {
    pub(super) fn engine(&self) -> &Engine {
        &self.app.engine
    }

    /// The field `name` of its query, unless that is blank.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// The page of a list whose cursor is in the field `name`.
    pub(super) fn paging(&self, name: &str) -> Paging<'_> {
        Paging { after: self.get(name), limit: ROWS }
    }

    /// The links to the first page of that list and to the `next`.
    pub(super) fn pager(&self, name: &str, next: Option<&str>) -> Markup {
        let to = |cursor: Option<&str>| {
            let others = self
                .query
                .iter()
                .filter(|(own, _)| *own != name)
                .map(|(own, value)| (&**own, &**value));
            link(&self.path, &Vec::from_iter(others.chain(cursor.map(|cursor| (name, cursor)))))
        };
        html! {
            @if next.is_some() || self.get(name).is_some() {
                div.pager {
                    @if self.get(name).is_some() { a.button href=(to(None)) { (self.t.of("First page", "第一页")) } }
                    @if next.is_some() { a.button href=(to(next)) rel="next" { (self.t.of("Next page", "下一页")) } }
                }
            }
        }
    }
}

/// A page of a list whose cursor is an item's `id`. `fetch` gives up to so many items.
pub(super) fn by_id<T>(
    fetch: impl FnOnce(u32) -> cuecard::Result<Vec<T>>,
    id: impl Fn(&T) -> &str,
) -> cuecard::Result<Page<T>> {
    let mut items = fetch(ROWS + 1)?;
    let has_more = items.len() > ROWS as usize;
    items.truncate(ROWS as usize);
    Ok(Page {
        next: items.last().filter(|_| has_more).map(|last| id(last).to_owned()),
        items,
        warnings: Vec::new(),
    })
}

/// The route of the page that `show` makes.
pub(super) fn page(show: fn(&Visit) -> Shown) -> MethodRouter<Arc<App>> {
    get(move |State(app), id: Result<Path<String>, PathRejection>, request| {
        respond(app, id.map(|Path(id)| id).unwrap_or_default(), request, show)
    })
}

async fn respond(
    app: Arc<App>,
    id: String,
    request: Request,
    show: fn(&Visit) -> Shown,
) -> Response {
    let (mut frame, path) =
        (Frame::new(&request, app.demo.is_some()), request.uri().path().to_owned());
    let query = Query::try_from_uri(request.uri()).map(|Query(query)| query).unwrap_or_default();
    let (t, visit) = (frame.t, Visit { app: app.clone(), t: frame.t, id, path, query });
    let shown = match app.admit(request, KeyRole::Admin).await {
        Ok(admitted) => {
            frame.key = Some(admitted.key.name.clone());
            admitted.start(move |_, _, _| show(&visit)).finish().await
        }
        Err(refusal) => Err(refusal),
    };
    let (status, error) = shown.as_ref().map_or_else(
        |refusal| (refusal.status(), Some(refusal.error().first().code)),
        |_| (StatusCode::OK, None),
    );
    let view = shown.unwrap_or_else(|refusal| match status {
        StatusCode::UNAUTHORIZED => View::new(t.of("Sign in", "登录"), session::form(t)),
        _ => {
            let title = t.of("This page cannot be shown", "无法显示此页面");
            View::new(title, html! { div.card.narrow { h1 { (title) } (diagnostics(refusal.error().diagnostics())) } })
        }
    });
    let mut response = (status, Html(frame.around(&view).into_string())).into_response();
    response.extensions_mut().insert(Noted { error, ..Noted::default() });
    response
}
