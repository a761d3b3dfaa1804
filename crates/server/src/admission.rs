//! Lets a request in: its key, its share of the server, its body and its time.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, header};
use cuecard::front::{Reservation, format_count};
use cuecard::keys::{Key, KeyRole};
use cuecard::operations::{self, Caller};
use cuecard::{CancellationToken, Code, Engine, Options};
use futures_util::StreamExt as _;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};

use crate::console::session;
use crate::observe::Author;
use crate::refusal::ApiError;
use crate::{App, Limits};

/// A client that sends nothing of its body for so long has gone.
const BODY_SILENCE: Duration = Duration::from_secs(30);

/// The stack of the thread that a request's work runs on.
const STACK_BYTES: usize = 2 << 20;

/// How errors about memory name the request.
const THE_REQUEST: &str = "the request";

pub(crate) struct Capacity {
    requests: Arc<Semaphore>,
}

impl Capacity {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { requests: Arc::new(Semaphore::new(limits.concurrency)) }
    }

    pub(crate) fn free(&self) -> usize {
        self.requests.available_permits()
    }

    fn take(&self) -> Result<OwnedSemaphorePermit, ApiError> {
        self.requests.clone().try_acquire_owned().map_err(|_| {
            ApiError::new(
                Code::TooBusy,
                "the server has as much work as it takes at once; try again shortly",
            )
        })
    }
}

/// A request that has been let in.
pub(crate) struct Admitted {
    pub(crate) key: Arc<Key>,
    pub(crate) body: Vec<u8>,
    app: Arc<App>,
    deadline: Instant,
    /// Held until its work has really ended, and not only until its client has left.
    share: (OwnedSemaphorePermit, Reservation),
}

pub(crate) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

impl App {
    /// The key of `request`, which must have at least `role`: its own, or else that of its session.
    pub(crate) fn key(&self, request: &Request, role: KeyRole) -> Result<Arc<Key>, ApiError> {
        let key = match (bearer(request.headers()), session::token(request)?) {
            // This is from memory, but for one short read of the store twice a second.
            (Some(secret), _) => self.engine.authenticate(secret)?,
            (None, Some(token)) => tokio::task::block_in_place(|| self.engine.signed_in(token))?,
            (None, None) => None,
        };
        match key {
            Some(key) if key.role >= role => Ok(key),
            Some(key) => Err(ApiError::new(
                Code::Forbidden,
                format!("this needs an admin key, and `{}` is a {} key", key.name, key.role),
            )),
            None => Err(ApiError::new(
                Code::Unauthorized,
                "send a key that is in force, as `Authorization: Bearer KEY`",
            )),
        }
    }

    pub(crate) async fn admit(
        self: &Arc<Self>,
        request: Request,
        role: KeyRole,
    ) -> Result<Admitted, ApiError> {
        let (key, deadline) = (self.key(&request, role)?, Instant::now() + self.limits.time);
        request.extensions().get::<Author>().iter().for_each(|author| author.set(&key));
        let share = (self.capacity.take()?, Reservation::default());
        let announced = request
            .headers()
            .get(header::CONTENT_LENGTH)
            .and_then(|length| length.to_str().ok()?.parse().ok());
        self.check_size(announced.unwrap_or(0))?;
        let late = |_| ApiError::new(Code::BodyTimeout, "the body did not arrive in time");
        let body = timeout_at(deadline, self.read(request.into_body(), announced, &share.1))
            .await
            .map_err(late)??;
        Ok(Admitted { key, body, app: self.clone(), deadline, share })
    }

    fn check_size(&self, bytes: usize) -> Result<(), ApiError> {
        let message = || {
            format!("the body is over the limit of {} bytes", format_count(self.limits.body_bytes))
        };
        if bytes > self.limits.body_bytes {
            Err(ApiError::new(Code::BodyTooLarge, message()))
        } else {
            Ok(())
        }
    }

    /// Reads a body that is `announced` to have so many bytes, reserving `memory` for it as it arrives.
    async fn read(
        &self,
        body: Body,
        announced: Option<usize>,
        memory: &Reservation,
    ) -> Result<Vec<u8>, ApiError> {
        memory.try_grow(memory.stack_cost(STACK_BYTES), THE_REQUEST)?;
        let mut chunks = body.into_data_stream();
        let mut whole = Vec::new();
        while let Some(chunk) = timeout(BODY_SILENCE, chunks.next())
            .await
            .map_err(|_| ApiError::new(Code::BodyTimeout, "the body has stalled"))?
        {
            let chunk = chunk.map_err(|error| {
                ApiError::new(Code::InvalidRequest, format!("the body cannot be read: {error}"))
            })?;
            let needed = whole.len() + chunk.len();
            self.check_size(needed)?;
            if needed > whole.capacity() {
                let capacity =
                    (2 * needed).min(announced.unwrap_or(self.limits.body_bytes)).max(needed);
                if let Err(refusal) = memory.try_grow(capacity - whole.capacity(), THE_REQUEST) {
                    drop(whole);
                    // A client that is still sending would see a broken connection, and not the status.
                    let mut unread = self.limits.body_bytes;
                    while let Ok(Some(Ok(chunk))) = timeout(BODY_SILENCE, chunks.next()).await
                        && let Some(left) = unread.checked_sub(chunk.len())
                    {
                        unread = left;
                    }
                    return Err(refusal.into());
                }
                whole.reserve_exact(capacity - whole.len());
            }
            whole.extend_from_slice(&chunk);
        }
        Ok(whole)
    }
}

/// Work on a thread of its own, which is called off when this is dropped.
pub(crate) struct Job<T> {
    task: tokio::task::JoinHandle<Result<T, ApiError>>,
    cancel: CancellationToken,
    pub(crate) deadline: Instant,
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}

impl Admitted {
    /// Starts `work`, which is given the body. Its scopes and its author are those of the key.
    pub(crate) fn start<T: Send + 'static>(
        self,
        work: impl FnOnce(&Engine, Vec<u8>, Caller) -> Result<T, ApiError> + Send + 'static,
    ) -> Job<T> {
        let (Self { key, body, app, deadline, share }, cancel) = (self, CancellationToken::new());
        let options = Options {
            grants: key.scopes.clone(),
            cancel: Some(cancel.clone()),
            ..Options::default()
        };
        let caller = Caller { options, author: Some(key.name.clone()), ..Caller::default() };
        let task = tokio::task::spawn_blocking(move || {
            let (_permit, memory) = share;
            memory.grow(operations::memory_for(&body), THE_REQUEST)?;
            work(&app.engine, body, caller)
        });
        Job { task, cancel, deadline }
    }
}

impl<T> Job<T> {
    pub(crate) async fn finish(&mut self) -> Result<T, ApiError> {
        match timeout_at(self.deadline, &mut self.task).await {
            Ok(Ok(done)) => done,
            Ok(Err(_)) => Err(ApiError::new(Code::Io, "the server failed on this request")),
            Err(_) => Err(ApiError::new(
                Code::Cancelled,
                "the request took longer than the server's time limit",
            )),
        }
    }
}
