//! One HTTP exchange, bounded in time and size.

use bytes::Bytes;
use reqwest::header::CONTENT_TYPE;
use reqwest::{RequestBuilder, Response, Url};
use tokio::time::Instant;

use crate::network::Network;
use crate::{Cause, Endpoint, Failure, refusal};

/// Several times a stream of 400,000 tokens, or the largest `tokenizer.json`.
pub(crate) const MOST_BYTES: usize = 256 << 20;

pub(crate) fn too_large() -> Failure {
    Failure::new(Cause::Malformed, format!("it is over {} MB", MOST_BYTES >> 20))
}

impl Endpoint {
    /// What `work` gives, unless the time-out has passed `since` the last sign of progress.
    pub(crate) async fn in_time<T>(
        &self,
        since: Instant,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let late = |_| Err(Failure::new(Cause::Timeout(self.timeout), ""));
        let left = self.timeout.saturating_sub(since.elapsed());
        tokio::time::timeout(left, work).await.unwrap_or_else(late)
    }

    pub(crate) async fn post(
        &self,
        network: &Network,
        url: &Url,
        body: &Bytes,
    ) -> Result<Response, Failure> {
        let request = network.client(url, false)?.post(url.clone());
        self.send(request.header(CONTENT_TYPE, "application/json").body(body.clone())).await
    }

    /// The answer to `request`, if its status is a success.
    pub(crate) async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = request.headers(self.headers.clone()).send().await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        // The status says enough if the body cannot be had.
        let body = text(response).await.unwrap_or_default();
        Err(refusal::in_answer(self.api, status, &headers, &body))
    }
}

/// The whole body of `response`.
pub(crate) async fn text(mut response: Response) -> Result<String, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MOST_BYTES {
            return Err(too_large());
        }
        body.extend_from_slice(&chunk);
    }
    String::from_utf8(body).map_err(|error| Failure::new(Cause::Malformed, error))
}
