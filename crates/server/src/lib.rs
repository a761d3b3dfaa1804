//! cuecard over HTTP: OpenAI's and Anthropic's APIs for prompts and models, a REST API and
//! a web console.
//!
//! This crate checks API keys, enforces limits and converts requests and responses. All other logic is in
//! the `cuecard` crate and all state is in the database, so any number of replicas can share one database.
//!
//! ```no_run
//! let server = cuecard_server::Server::bind(cuecard::Settings::default(), "127.0.0.1:8642", Default::default())?;
//! server.run()?;
//! # Ok::<(), cuecard::Error>(())
//! ```

mod admission;
mod console;
mod credentials;
mod demo;
mod error;
mod events;
mod gateway;
mod job;
mod listen;
mod log;
mod models;
mod monitoring;
mod openapi;
mod response;
mod rest;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use cuecard::keys::IssuedKey;
use cuecard::{Code, Diagnostic, Engine, Error, Result, Settings};
use cuecard_core::{MemoryBudget, MemoryLimit};
use cuecard_gateway::Gateway;

use self::admission::ConcurrencyLimiter;
use self::console::Uploads;
use self::demo::Demo;
use self::error::ApiError;
pub use self::log::log_to_stderr;
use self::monitoring::Metrics;
pub use self::openapi::document as openapi_document;
use self::response::json_response;

/// How long a request waits for memory held by other requests before the client is told to retry.
const MEMORY_WAIT: Duration = Duration::from_secs(5);

const PRUNE_INTERVAL: Duration = Duration::from_secs(3600);

/// The server's limits on requests.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// The maximum size of a request body, in bytes.
    pub body_bytes: usize,
    /// The maximum duration of a request, from its headers to the last byte of the response.
    pub time: Duration,
    /// The maximum number of concurrent requests.
    pub concurrency: usize,
}

impl Default for Limits {
    fn default() -> Self {
        // A file at the 64 MB limit fits when encoded as base64. A reasoning model may stream for many minutes.
        Self { body_bytes: 96 << 20, time: Duration::from_secs(3600), concurrency: 2048 }
    }
}

/// The state that all requests share.
struct App {
    engine: Engine,
    gateway: Gateway,
    limits: Limits,
    limiter: ConcurrencyLimiter,
    metrics: Metrics,
    uploads: Uploads,
    /// The sample data, if the server was started with `--demo`.
    demo: Option<Demo>,
}

/// A server that has bound its address and opened its database, but does not accept requests yet.
pub struct Server {
    listener: TcpListener,
    app: Arc<App>,
    /// The initial admin key, if this is the first server to use the database.
    pub first_key: Option<IssuedKey>,
}

fn io_error(what: &str, error: &std::io::Error) -> Error {
    Diagnostic::error(Code::Io, format!("cannot {what}: {error}")).into()
}

impl Server {
    /// Binds to `address` and opens the database named in `settings`.
    pub fn bind(settings: Settings, address: &str, limits: Limits) -> Result<Self> {
        Self::new(settings, None, address, limits)
    }

    /// Binds like [`Self::bind`], but uses a temporary database with the examples and a simulated history.
    pub fn demo(address: &str, limits: Limits) -> Result<Self> {
        let (demo, settings) = Demo::start()?;
        Self::new(settings, Some(demo), address, limits)
    }

    fn new(
        mut settings: Settings,
        demo: Option<Demo>,
        address: &str,
        limits: Limits,
    ) -> Result<Self> {
        let listener = TcpListener::bind(address)
            .map_err(|error| io_error(&format!("listen on {address}"), &error))?;
        settings.confined = true;
        settings.calls.batched = true;
        let engine = Engine::new(settings);
        let own_address =
            listener.local_addr().map_err(|error| io_error("find the address", &error))?;
        let gateway = Gateway::new(engine.as_ref().registry().clone(), own_address)?;
        let memory = MemoryBudget::process();
        memory.set(MemoryLimit { max_wait: MEMORY_WAIT, ..memory.limit() });
        let first_key = engine.first_key()?;
        if let Err(error) = engine.share_mask_key() {
            // The local masking key is just as secure, but its placeholders differ from those of other replicas.
            let warning = format!("cannot share the masking key: {}", error.first().message);
            tracing::warn!(warning);
        }
        // Load the API keys now so that they stay available if the database becomes unavailable.
        engine.authenticate("")?;
        // So does the key for hashing user IDs. If this fails, it is tried again when a request needs it.
        drop(engine.as_ref().registry().hashed_unit(""));
        Ok(Self {
            listener,
            first_key,
            app: Arc::new(App {
                engine,
                gateway,
                limits,
                limiter: ConcurrencyLimiter::new(limits),
                metrics: Metrics::default(),
                uploads: Uploads::new(limits),
                demo,
            }),
        })
    }

    /// Returns the address that the server listens on.
    pub fn address(&self) -> Result<SocketAddr> {
        self.listener.local_addr().map_err(|error| io_error("find the address", &error))
    }

    /// Serves until the process is interrupted or terminated, then lets in-flight requests finish and writes
    /// their call records.
    pub fn run(self) -> Result<()> {
        listen::raise_open_file_limit();
        let engine = self.app.engine.clone();
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        // Each request can get a blocking thread, so that a large file or a slow database delays no other request.
        runtime.max_blocking_threads(self.app.limits.concurrency + 8).enable_all();
        runtime.on_thread_start(cuecard::use_current_runtime);
        let runtime = runtime.build().map_err(|error| io_error("start", &error))?;
        runtime.spawn(prune_periodically(engine.clone()));
        let served = runtime.block_on(listen::serve(self.listener, router(self.app.clone())));
        // This cancels any work that is still running, which is then recorded as cancelled.
        runtime.shutdown_timeout(Duration::from_secs(2));
        engine.flush()?;
        engine.as_ref().registry().flush_meters()?;
        tracing::info!(event = "stopped");
        served.map_err(|error| io_error("serve", &error))
    }
}

/// Deletes the records that have outlived their retention period, now and then at every interval.
async fn prune_periodically(engine: Engine) {
    loop {
        let engine = engine.clone();
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || engine.prune()).await {
            let warning = format!("cannot delete old records: {}", error.first().message);
            tracing::warn!(warning);
        }
        tokio::time::sleep(PRUNE_INTERVAL).await;
    }
}

fn router(app: Arc<App>) -> Router {
    rest::routes()
        .merge(console::routes())
        .merge(gateway::routes())
        .route("/v1/models", get(models::models))
        .route("/v1/models/{*id}", get(models::model))
        .route("/openapi.json", get(async || json_response(openapi::document().to_string())))
        .route("/healthz", get(monitoring::health))
        .route("/metrics", get(monitoring::metrics))
        .fallback(async || {
            ApiError::new(Code::UnknownRoute, "there is no such route; /openapi.json lists them")
        })
        .method_not_allowed_fallback(async || {
            ApiError::new(Code::WrongMethod, "this route does not support that method")
        })
        .layer(axum::middleware::from_fn_with_state(app.clone(), log::log_request))
        .with_state(app)
}
