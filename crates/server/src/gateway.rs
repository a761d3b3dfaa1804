//! The routes of OpenAI's and Anthropic's APIs. The `cuecard-gateway` crate handles their requests.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::post;
use cuecard::keys::Permission;
use cuecard_core::Usage;
use cuecard_gateway::{ClientApi, ClientRequest, ResponseSink};
use cuecard_wire::Frame;

use crate::App;
use crate::error::ApiError;
use crate::events::{EventSender, Part};

pub(crate) fn routes() -> Router<Arc<App>> {
    let mut router = Router::new();
    for api in ClientApi::ALL {
        let handler = async move |State(app), request| {
            handle(app, api, request).await.unwrap_or_else(|error| error.into_response_for(api))
        };
        router = router.route(api.path(), post(handler));
    }
    router
}

async fn handle(app: Arc<App>, api: ClientApi, request: Request) -> Result<Response, ApiError> {
    let headers = request.headers().clone();
    let is_beta =
        request.uri().query().is_some_and(|query| query.split('&').any(|pair| pair == "beta=true"));
    let admitted = app.admit(request, Permission::Call).await?;
    let response = admitted.respond_for(api, move |app, body, caller, events| async move {
        let request = ClientRequest { api, headers, is_beta, body, options: caller.options };
        Ok(app.gateway.handle(request, &Sink { app: &app, events }).await?)
    });
    Ok(response.await)
}

struct Sink<'a> {
    app: &'a App,
    events: EventSender,
}

impl ResponseSink for Sink<'_> {
    fn set_headers(&self, headers: HeaderMap) {
        if !headers.is_empty() {
            self.events.send_part(Part::Headers(headers));
        }
    }

    fn expect_stream(&self) {
        self.events.send_part(Part::StreamExpected);
    }

    fn start_stream(&self) {
        self.events.release_memory();
        self.events.send_part(Part::StreamStarted);
    }

    fn send(&self, frame: Frame) {
        self.events.send_part(Part::Event(frame));
    }

    fn report_usage(&self, usage: Usage, cost: Option<f64>) {
        self.app.metrics.record_usage(usage, cost);
    }
}
