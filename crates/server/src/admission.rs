//! Admits a request: authenticates it, reads its body, and enforces the concurrency and size limits.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, BodyDataStream};
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use cuecard::keys::{Key, Permission};
use cuecard::{Code, Engine};
use cuecard_core::{Reservation, format_count};
use futures_util::StreamExt as _;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};

use crate::credentials::{api_keys, session_token};
use crate::error::ApiError;
use crate::log::LoggedKey;
use crate::{App, Limits};

/// A client that sends no part of its body for this long is treated as disconnected.
const BODY_IDLE_TIMEOUT: Duration = Duration::from_secs(30);

/// The stack size of the thread that runs a request's work.
const STACK_BYTES: usize = 2 << 20;

/// A body of a declared length gets up to this much memory at once. More is reserved only as its bytes arrive.
const FIRST_BUFFER_BYTES: usize = 1 << 20;

/// The name that out-of-memory errors use for the request.
pub(crate) const MEMORY_LABEL: &str = "the request";

/// Limits the number of concurrent requests.
pub(crate) struct ConcurrencyLimiter {
    requests: Arc<Semaphore>,
}

impl ConcurrencyLimiter {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { requests: Arc::new(Semaphore::new(limits.concurrency)) }
    }

    /// Returns how many more requests can start now.
    pub(crate) fn available(&self) -> usize {
        self.requests.available_permits()
    }

    fn try_acquire(&self) -> Result<OwnedSemaphorePermit, ApiError> {
        self.requests.clone().try_acquire_owned().map_err(|_| {
            ApiError::new(
                Code::TooBusy,
                "the server is at its limit of concurrent requests; try again shortly",
            )
        })
    }
}

/// An authenticated request that is within the server's limits, and whose body has been read.
pub(crate) struct AdmittedRequest {
    pub(crate) key: Arc<Key>,
    pub(crate) body: Vec<u8>,
    pub(crate) app: Arc<App>,
    /// When the request reaches the server's time limit.
    pub(crate) deadline: Instant,
    /// The permit and the memory are held until the work ends, even if the client disconnects first.
    pub(crate) permit: OwnedSemaphorePermit,
    pub(crate) memory: Arc<Reservation>,
}

impl App {
    /// Returns the valid key whose secret is `secret`, if there is one.
    pub(crate) async fn key_for_secret(&self, secret: &str) -> Result<Option<Arc<Key>>, ApiError> {
        // Keys are cached in memory and refreshed by a database read twice a second.
        if let Some(key) = self.engine.authenticate_cached(secret) {
            return Ok(key);
        }
        let secret = secret.to_owned();
        self.read_database(move |engine| engine.authenticate(&secret)).await
    }

    /// Returns the first valid API key in `headers`. Anthropic's SDKs send two if their environment has another.
    async fn first_valid_key(&self, headers: &HeaderMap) -> Result<Option<Arc<Key>>, ApiError> {
        for secret in api_keys(headers) {
            if let Some(key) = self.key_for_secret(secret).await? {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }

    /// Runs a short database read on a blocking thread.
    async fn read_database<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Engine) -> cuecard::Result<T> + Send + 'static,
    ) -> Result<T, ApiError> {
        let engine = self.engine.clone();
        let result = tokio::task::spawn_blocking(move || read(&engine)).await;
        Ok(result.map_err(|_| ApiError::internal())??)
    }

    /// Authenticates a request by its API key or session cookie, and requires `permission`.
    pub(crate) async fn authorize(
        &self,
        head: &Parts,
        permission: Permission,
    ) -> Result<Arc<Key>, ApiError> {
        let key =
            match (api_keys(&head.headers).next(), session_token(&head.method, &head.headers)?) {
                (Some(_), _) => self.first_valid_key(&head.headers).await?,
                (None, Some(token)) => {
                    let token = token.to_owned();
                    self.read_database(move |engine| engine.signed_in(&token)).await?
                }
                (None, None) => None,
            };
        match key {
            Some(key) => {
                key.require(permission, "this")?;
                Ok(key)
            }
            None => Err(ApiError::new(
                Code::Unauthorized,
                "missing, invalid, expired or revoked API key; send a valid key as `Authorization: Bearer KEY` or `x-api-key: KEY`",
            )),
        }
    }

    /// Authorizes `request` for `permission`, counts it towards its key's rate limit, takes a concurrency permit and reads the body.
    pub(crate) async fn admit(
        self: &Arc<Self>,
        request: Request,
        permission: Permission,
    ) -> Result<AdmittedRequest, ApiError> {
        let (head, body) = request.into_parts();
        let key = self.authorize(&head, permission).await?;
        let deadline = Instant::now() + self.limits.time;
        if let Some(logged_key) = head.extensions.get::<LoggedKey>() {
            logged_key.set(&key);
        }
        self.count_request(&key).await?;
        let permit = self.limiter.try_acquire()?;
        let memory = Reservation::default();
        let content_length = head
            .headers
            .get(header::CONTENT_LENGTH)
            .and_then(|length| length.to_str().ok()?.parse().ok());
        self.check_size(content_length.unwrap_or(0))?;
        let timed_out = |_| ApiError::new(Code::BodyTimeout, "the body did not arrive in time");
        let body = timeout_at(deadline, self.read_body(body, content_length, &memory))
            .await
            .map_err(timed_out)??;
        Ok(AdmittedRequest {
            key,
            body,
            app: self.clone(),
            deadline,
            permit,
            memory: memory.into(),
        })
    }

    /// Counts a request towards the rate limit of `key`, or rejects it.
    async fn count_request(&self, key: &Key) -> Result<(), ApiError> {
        let registry = self.engine.as_ref().registry();
        if registry.needs_meter_sync(key) && !registry.is_store_unavailable() {
            // If the store cannot be read, the limits still hold for this replica alone.
            drop(self.read_database(|engine| engine.as_ref().registry().sync_meters()).await);
        }
        registry
            .count_request(key)
            .map_err(|limited| ApiError::from(limited.error).retry_after(limited.retry_after))
    }

    fn check_size(&self, bytes: usize) -> Result<(), ApiError> {
        if bytes > self.limits.body_bytes {
            let limit = format_count(self.limits.body_bytes);
            return Err(ApiError::new(
                Code::BodyTooLarge,
                format!("the body is over the limit of {limit} bytes"),
            ));
        }
        Ok(())
    }

    /// Reads a request body, reserving `memory` for it as it arrives.
    async fn read_body(
        &self,
        body: Body,
        content_length: Option<usize>,
        memory: &Reservation,
    ) -> Result<Vec<u8>, ApiError> {
        memory.try_acquire(memory.stack_cost(STACK_BYTES), MEMORY_LABEL)?;
        let mut chunks = body.into_data_stream();
        let mut buffer = Vec::new();
        while let Some(chunk) = timeout(BODY_IDLE_TIMEOUT, chunks.next())
            .await
            .map_err(|_| ApiError::new(Code::BodyTimeout, "the body has stalled"))?
        {
            let chunk = chunk.map_err(|error| {
                ApiError::new(Code::InvalidRequest, format!("the body cannot be read: {error}"))
            })?;
            let needed = buffer.len() + chunk.len();
            self.check_size(needed)?;
            if needed > buffer.capacity() {
                let capacity = (2 * needed)
                    .max(content_length.map_or(0, |_| FIRST_BUFFER_BYTES))
                    .min(content_length.unwrap_or(self.limits.body_bytes))
                    .max(needed);
                if let Err(error) = memory.try_acquire(capacity - buffer.capacity(), MEMORY_LABEL) {
                    drop(buffer);
                    drain(&mut chunks, self.limits.body_bytes).await;
                    return Err(error.into());
                }
                buffer.reserve_exact(capacity - buffer.len());
            }
            buffer.extend_from_slice(&chunk);
        }
        Ok(buffer)
    }
}

/// Discards up to `max_bytes` of a rejected body. Otherwise a client that is still sending would see a connection
/// reset instead of the response's status.
async fn drain(chunks: &mut BodyDataStream, max_bytes: usize) {
    let mut remaining = max_bytes;
    while let Ok(Some(Ok(chunk))) = timeout(BODY_IDLE_TIMEOUT, chunks.next()).await {
        if chunk.len() > remaining {
            break;
        }
        remaining -= chunk.len();
    }
}
