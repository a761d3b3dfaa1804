//! Sends a gateway client's request, and returns the provider's response without interpreting it.

use bytes::Bytes;
use reqwest::header::HeaderMap;
use reqwest::{StatusCode, Url};
use tokio::time::Instant;

use crate::network::Network;
use crate::retry::Attempts;
use crate::{Endpoint, EventStream, Operation, ProviderError, api_error, transport};

/// A request in the endpoint's protocol.
pub struct ForwardedRequest<'a> {
    /// What the request asks for.
    pub operation: Operation,
    /// The provider's name for the model.
    pub model: &'a str,
    /// The client's headers. Those from the endpoint's settings replace them.
    pub headers: &'a HeaderMap,
    /// Whether the client asked for Anthropic's beta API with `?beta=true`.
    pub is_beta: bool,
    /// The JSON body.
    pub body: Bytes,
}

/// A provider's response, which may be an error.
pub struct ForwardedResponse {
    /// The HTTP status.
    pub status: StatusCode,
    /// The HTTP headers.
    pub headers: HeaderMap,
    /// The body, with the provider's credentials redacted.
    pub body: ForwardedBody,
    /// What the response means, if its status is an error.
    pub failure: Option<ProviderError>,
}

/// The body of a [`ForwardedResponse`].
pub enum ForwardedBody {
    /// A complete body.
    Whole(String),
    /// A stream of events that is still arriving.
    Events(Box<EventStream>),
}

impl Endpoint {
    /// Sends `request`. It is retried only if the endpoint sets `retries`, because clients retry by themselves.
    ///
    /// Unlike the other methods, this must be called on a Tokio runtime.
    pub async fn forward(
        &self,
        request: ForwardedRequest<'_>,
    ) -> Result<ForwardedResponse, ProviderError> {
        let mut url = self.operation_url(request.operation, request.model);
        if request.is_beta && self.offers(Operation::CountTokens) {
            url.query_pairs_mut().append_pair("beta", "true");
        }
        let mut attempts = Attempts::new(self);
        loop {
            let result = self.with_timeout(Instant::now(), self.forward_once(&url, &request)).await;
            let result = result.map_err(|failure| failure.for_endpoint(self));
            let failure = result.as_ref().map_or_else(Some, |response| response.failure.as_ref());
            let Some(failure) = failure.filter(|_| self.retries.is_some()).cloned() else {
                return result;
            };
            if attempts.wait_for_retry(failure, |_, _| ()).await.is_err() {
                return result;
            }
        }
    }

    async fn forward_once(
        &self,
        url: &Url,
        request: &ForwardedRequest<'_>,
    ) -> Result<ForwardedResponse, ProviderError> {
        let mut response = self
            .post_with_headers(Network::get()?, url, &request.body, request.headers.clone())
            .await?;
        let status = response.status();
        if status.is_success() && EventStream::is_stream(&response) {
            let headers = response.headers().clone();
            let body = ForwardedBody::Events(Box::new(EventStream::new(self, response)));
            return Ok(ForwardedResponse { status, headers, body, failure: None });
        }
        let headers = std::mem::take(response.headers_mut());
        let body = self.redact_response(
            String::from_utf8_lossy(&transport::read_bytes(response).await?).into_owned(),
        );
        let failure = (!status.is_success()).then(|| {
            api_error::from_http_error(self.api, status.as_u16(), &headers, &body)
                .for_endpoint(self)
        });
        // A client would follow a redirect, and send its unmasked request and its key to the new address.
        if status.is_redirection()
            && let Some(failure) = failure
        {
            return Err(failure);
        }
        Ok(ForwardedResponse { status, headers, body: ForwardedBody::Whole(body), failure })
    }
}
