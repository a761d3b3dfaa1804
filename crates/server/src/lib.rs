//! cuecard over HTTP: OpenAI's chat completions, where the model is a prompt, a REST API for the rest, and a console.
//!
//! It checks keys, keeps to its limits, and converts. Every rule is the `cuecard` crate's, and all state is in
//! the store, so any number of replicas can share one.
//!
//! ```no_run
//! let server = cuecard_server::Server::bind(cuecard::Settings::default(), "127.0.0.1:8642", Default::default())?;
//! server.run()?;
//! # Ok::<(), cuecard::Error>(())
//! ```

mod admission;
mod chat;
mod console;
mod demo;
mod events;
mod listen;
mod observe;
mod openapi;
mod refusal;
mod rest;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::{get, post};
use cuecard::front::{MemoryBudget, MemoryLimit};
use cuecard::keys::IssuedKey;
use cuecard::{Code, Diagnostic, Engine, Error, Result, Settings};
use serde_json::json;

use self::admission::Capacity;
use self::console::Uploads;
use self::demo::Demo;
use self::observe::Metrics;

/// How long a request waits for memory that others hold, before it is told to try again.
const MEMORY_PATIENCE: Duration = Duration::from_secs(5);

/// What a server takes on.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// The bytes of one request's body.
    pub body_bytes: usize,
    /// The time of one request, from its head to its last byte.
    pub time: Duration,
    /// The requests that are under way at once.
    pub concurrency: usize,
}

impl Default for Limits {
    fn default() -> Self {
        // A file at its own limit of 64 MB fits as base64. Ten minutes is the time-out of OpenAI's clients.
        Self { body_bytes: 96 << 20, time: Duration::from_secs(600), concurrency: 512 }
    }
}

/// What every request shares.
struct App {
    engine: Engine,
    limits: Limits,
    capacity: Capacity,
    metrics: Metrics,
    uploads: Uploads,
    demo: Option<Demo>,
}

/// A server that has its address and its store, and takes no request yet.
pub struct Server {
    listener: TcpListener,
    app: Arc<App>,
    /// The admin key that was made, if this is the store's first server.
    pub first_key: Option<IssuedKey>,
}

fn failure(what: &str, error: &std::io::Error) -> Error {
    Diagnostic::error(Code::Io, format!("cannot {what}: {error}")).into()
}

impl Server {
    /// Listens at `address`, and opens the store of `settings`.
    pub fn bind(settings: Settings, address: &str, limits: Limits) -> Result<Self> {
        Self::new(settings, None, address, limits)
    }

    /// The like of [`Self::bind`] on a store that is thrown away, which has the examples and a simulated history.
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
            .map_err(|error| failure(&format!("listen at {address}"), &error))?;
        (settings.confined, settings.calls.batched) = (true, true);
        let engine = Engine::new(settings);
        let memory = MemoryBudget::process();
        memory.set(MemoryLimit { patience: MEMORY_PATIENCE, ..memory.limit() });
        let first_key = engine.first_key()?;
        if let Err(error) = engine.share_mask_key() {
            // The user's own key is as safe. Placeholders then only differ from those of other replicas.
            let warning = format!("cannot share the masking key: {}", error.first().message);
            observe::log(serde_json::json!({"warning": warning}));
        }
        // The keys are read now, so that they are known if the store goes away.
        engine.authenticate("")?;
        Ok(Self {
            listener,
            first_key,
            app: Arc::new(App {
                engine,
                limits,
                capacity: Capacity::new(limits),
                metrics: Metrics::default(),
                uploads: Uploads::new(limits),
                demo,
            }),
        })
    }

    /// Where it listens.
    pub fn address(&self) -> Result<SocketAddr> {
        self.listener.local_addr().map_err(|error| failure("find the address", &error))
    }

    /// Serves until the process is interrupted or terminated. It then lets the requests that are under way
    /// end, and writes the records of their calls.
    pub fn run(self) -> Result<()> {
        let (engine, mut runtime) =
            (self.app.engine.clone(), tokio::runtime::Builder::new_multi_thread());
        // Each request's work has a thread, so that a large file or a slow store holds no other up.
        runtime.max_blocking_threads(self.app.limits.concurrency + 8).enable_all();
        let runtime = runtime.build().map_err(|error| failure("start", &error))?;
        let served = runtime.block_on(listen::serve(self.listener, router(self.app.clone())));
        // This calls off what is still running, which is then recorded as cancelled.
        runtime.shutdown_timeout(Duration::from_secs(2));
        engine.flush()?;
        observe::log(json!({"event": "stopped"}));
        served.map_err(|error| failure("serve", &error))
    }
}

fn router(app: Arc<App>) -> Router {
    rest::routes()
        .merge(console::routes())
        .route("/v1/chat/completions", post(chat::completions))
        .route("/v1/models", get(chat::models))
        .route("/v1/models/{*id}", get(chat::model))
        .route("/openapi.json", get(async || rest::json(openapi::document().to_string())))
        .route("/healthz", get(observe::health))
        .route("/metrics", get(observe::metrics))
        .fallback(async || {
            refusal::ApiError::new(
                Code::UnknownRoute,
                "there is no such route; /openapi.json lists them",
            )
        })
        .method_not_allowed_fallback(async || {
            refusal::ApiError::new(Code::WrongMethod, "this route does not take that method")
        })
        .layer(axum::middleware::from_fn_with_state(app.clone(), observe::request))
        .with_state(app)
}
