//! The process-wide Tokio runtime for sockets and timers, and its connection pools.
//!
//! Each request runs as a task on this runtime. Callers therefore need no runtime of their own, can block on a
//! request from inside another runtime, and share connections with all other callers.

use std::cell::Cell;
use std::net::IpAddr;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, Url};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use crate::{ProviderError, ProviderErrorKind};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The TCP keep-alive interval, which stops routers from dropping a connection during a slow response.
const KEEP_ALIVE: Duration = Duration::from_secs(30);

/// Some blocking work waits for a disk or an embeddings endpoint, so a small machine gets more threads than cores.
const MIN_BLOCKING_THREADS: usize = 4;

thread_local! {
    static USES_CURRENT_RUNTIME: Cell<bool> = const { Cell::new(false) };
}

/// Makes the requests that start on this thread run on its own Tokio runtime, which saves two thread switches
/// for each. That runtime must be multi-threaded and have I/O and timers enabled.
pub fn use_current_runtime() {
    USES_CURRENT_RUNTIME.set(true);
}

/// The runtime and the HTTP clients that all requests of a process share.
pub(crate) struct Network {
    /// The process that started the runtime, which differs from the current one after a fork.
    process_id: u32,
    runtime: Runtime,
    /// Limits the threads that compile at once, however many runs are waiting.
    blocking_slots: Semaphore,
    /// HTTP clients, indexed first by whether the host is local and then by whether redirects are followed.
    clients: [[OnceLock<Client>; 2]; 2],
}

impl Network {
    /// Returns the network for this process, starting it on first use. A forked process does not inherit its
    /// parent's threads, so it starts a new one.
    pub(crate) fn get() -> Result<&'static Self, ProviderError> {
        static CURRENT: Mutex<Option<&Network>> = Mutex::new(None);
        let mut current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
        let process_id = std::process::id();
        if let Some(network) = *current
            && network.process_id == process_id
        {
            return Ok(network);
        }
        let mut builder = Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).thread_name("cuecard-network").enable_all().build();
        let runtime =
            runtime.map_err(|error| ProviderError::new(ProviderErrorKind::Unreachable, error))?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let blocking_slots = Semaphore::new(cores.max(MIN_BLOCKING_THREADS));
        let network = Self { process_id, runtime, blocking_slots, clients: Default::default() };
        Ok(current.insert(Box::leak(Box::new(network))))
    }

    /// Spawns the future that `work` returns on the shared runtime. Dropping the returned future cancels it.
    pub(crate) fn spawn<T, F>(
        work: impl FnOnce(&'static Self) -> F,
    ) -> impl Future<Output = Result<T, ProviderError>>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, ProviderError>> + Send + 'static,
    {
        let task = Self::get().map(|network| {
            let future = work(network);
            let task = if USES_CURRENT_RUNTIME.get() {
                tokio::spawn(future)
            } else {
                network.runtime.spawn(future)
            };
            AbortOnDropHandle::new(task)
        });
        async {
            task?.await.unwrap_or_else(|panic| {
                Err(ProviderError::new(ProviderErrorKind::Malformed, panic))
            })
        }
    }

    /// Runs `work` on one of a few blocking threads.
    pub(crate) async fn run_blocking<T: Send + 'static>(
        &'static self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        // The slot is released here rather than on the thread, which is then idle in time for the next work.
        let _slot = self.blocking_slots.acquire().await;
        // The runtime is never shut down, so the task can only fail by panicking.
        self.runtime
            .spawn_blocking(work)
            .await
            .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }

    /// Returns the HTTP client for `url`. Only downloads may set `follow_redirects`, because a redirect
    /// would send a request's text and API key to a host that the user did not configure.
    pub(crate) fn client(
        &self,
        url: &Url,
        follow_redirects: bool,
    ) -> Result<&Client, ProviderError> {
        let is_local = is_loopback_http(url);
        let slot = &self.clients[usize::from(is_local)][usize::from(follow_redirects)];
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        let builder = Client::builder()
            .user_agent(concat!("cuecard/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .tcp_keepalive(KEEP_ALIVE)
            .redirect(if follow_redirects { Policy::default() } else { Policy::none() });
        // A proxy cannot reach a loopback address, and loading certificates takes longer than a local call.
        let builder = if is_local { builder.no_proxy().tls_certs_only([]) } else { builder };
        let client = builder.build()?;
        Ok(slot.get_or_init(|| client))
    }
}

/// Waits for `duration`. The returned future works on any executor.
pub async fn sleep(duration: Duration) {
    let timer = Network::spawn(|_| async move {
        tokio::time::sleep(duration).await;
        Ok(())
    });
    // This fails only if no runtime can be started, which the next request reports.
    drop(timer.await);
}

/// Returns whether `url` is on this machine and does not use TLS.
fn is_loopback_http(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    url.scheme() == "http" && is_loopback
}
