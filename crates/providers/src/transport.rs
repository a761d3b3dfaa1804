//! Sends one HTTP request, with limits on time and response size.

use bytes::Bytes;
use cuecard_core::Api;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Response, Url};
use tokio::time::Instant;

use crate::endpoint::ANTHROPIC_VERSION;
use crate::network::Network;
use crate::{Endpoint, ProviderError, ProviderErrorKind, api_error};

/// The maximum response size: several times a stream of 400,000 tokens or the largest `tokenizer.json`.
pub(crate) const MAX_RESPONSE_BYTES: usize = 256 << 20;

/// Returns the error for a response that exceeds [`MAX_RESPONSE_BYTES`].
pub(crate) fn too_large() -> ProviderError {
    ProviderError::new(
        ProviderErrorKind::Malformed,
        format!("the body is larger than {} MB", MAX_RESPONSE_BYTES >> 20),
    )
}

impl Endpoint {
    /// Awaits `work`, and fails if the endpoint's timeout elapses first. The timeout is measured from `since`.
    pub(crate) async fn with_timeout<T>(
        &self,
        since: Instant,
        work: impl Future<Output = Result<T, ProviderError>>,
    ) -> Result<T, ProviderError> {
        let timed_out = |_| Err(ProviderError::new(ProviderErrorKind::Timeout(self.timeout), ""));
        let remaining = self.timeout.saturating_sub(since.elapsed());
        tokio::time::timeout(remaining, work).await.unwrap_or_else(timed_out)
    }

    /// Posts the JSON `body` to `url`, without following redirects. A non-2xx status becomes a [`ProviderError`].
    pub(crate) async fn post(
        &self,
        network: &Network,
        url: &Url,
        body: &Bytes,
    ) -> Result<Response, ProviderError> {
        self.check_status(self.post_with_headers(network, url, body, HeaderMap::new()).await?).await
    }

    /// Posts the JSON `body` to `url` with `headers` and the endpoint's own, and returns any response.
    pub(crate) async fn post_with_headers(
        &self,
        network: &Network,
        url: &Url,
        body: &Bytes,
        mut headers: HeaderMap,
    ) -> Result<Response, ProviderError> {
        headers.extend(self.headers.clone());
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if self.api == Api::Anthropic {
            headers
                .entry("anthropic-version")
                .or_insert(HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        let body = self.adapt_to_host(body, &mut headers)?;
        let client = network.client(url, false)?;
        let mut request = client.post(url.clone()).headers(headers).body(body).build()?;
        if let Some(cloud) = &self.cloud {
            request = cloud
                .authorize(request)
                .await
                .map_err(|reason| ProviderError::new(ProviderErrorKind::NoCredentials, reason))?;
        }
        Ok(client.execute(request).await?)
    }

    /// Returns `response` if its status is 2xx, and otherwise the error that it reports.
    pub(crate) async fn check_status(&self, response: Response) -> Result<Response, ProviderError> {
        if response.status().is_success() {
            return Ok(response);
        }
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        // If the body cannot be read, the status alone is enough to classify the error.
        let body = read_text(response).await.unwrap_or_default();
        Err(api_error::from_http_error(self.api, status, &headers, &body))
    }
}

/// Reads the whole body of `response` as UTF-8.
pub(crate) async fn read_text(response: Response) -> Result<String, ProviderError> {
    String::from_utf8(read_bytes(response).await?)
        .map_err(|error| ProviderError::new(ProviderErrorKind::Malformed, error))
}

/// Reads the whole body of `response`.
pub(crate) async fn read_bytes(mut response: Response) -> Result<Vec<u8>, ProviderError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_RESPONSE_BYTES {
            return Err(too_large());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
