//! The process's one runtime for sockets and timers, and its connection pools.
//!
//! Each request is a task on that runtime. So its caller needs no runtime, may block on it from inside
//! another, and shares connections with all other callers.

use std::io;
use std::net::IpAddr;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, Url};
use tokio::runtime::{Builder, Runtime};
use tokio_util::task::AbortOnDropHandle;

use crate::{Cause, Failure};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Keeps routers from dropping a connection on which a long reply is awaited.
const KEEP_ALIVE: Duration = Duration::from_secs(30);

pub(crate) struct Network {
    process: u32,
    runtime: Runtime,
    /// By whether a client is for this machine, and whether it follows redirects.
    clients: [[OnceLock<Client>; 2]; 2],
}

impl Network {
    /// A forked process has none of its parent's threads, and so starts a network of its own.
    fn get() -> io::Result<&'static Self> {
        static CURRENT: Mutex<Option<&Network>> = Mutex::new(None);
        let (mut current, process) =
            (CURRENT.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
        if let Some(network) = current.filter(|network| network.process == process) {
            return Ok(network);
        }
        let mut builder = Builder::new_multi_thread();
        let runtime =
            builder.worker_threads(1).thread_name("cuecard-network").enable_all().build()?;
        Ok(current.insert(Box::leak(Box::new(Self {
            process,
            runtime,
            clients: Default::default(),
        }))))
    }

    /// Starts what `work` makes on the process's network. Dropping the result calls it off.
    pub(crate) fn spawn<T, F>(
        work: impl FnOnce(&'static Self) -> F,
    ) -> impl Future<Output = Result<T, Failure>>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        let task =
            Self::get().map(|network| AbortOnDropHandle::new(network.runtime.spawn(work(network))));
        async {
            let task = task.map_err(|error| Failure::new(Cause::Unreachable, error))?;
            task.await.unwrap_or_else(|panic| Err(Failure::new(Cause::Malformed, panic)))
        }
    }

    /// The client for `url`. Only a download `follows` a redirect, which would take a request's text
    /// and key to a host that the user did not name.
    pub(crate) fn client(&self, url: &Url, follows: bool) -> Result<&Client, Failure> {
        let is_local = is_plain_loopback(url);
        let slot = &self.clients[usize::from(is_local)][usize::from(follows)];
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        let builder = Client::builder()
            .user_agent(concat!("cuecard/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .tcp_keepalive(KEEP_ALIVE)
            .redirect(if follows { Policy::default() } else { Policy::none() });
        // A proxy cannot reach this machine, and reading the certificates takes longer than a local call.
        let builder = if is_local { builder.no_proxy().tls_certs_only([]) } else { builder };
        let client = builder.build()?;
        Ok(slot.get_or_init(|| client))
    }
}

fn is_plain_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    url.scheme() == "http" && is_loopback
}

/// Waits on this thread for a future of this crate. It may be called from inside an async runtime.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    // Inside a Tokio task, a spent budget would wait for a scheduler that this thread is blocking.
    pollster::block_on(tokio::task::coop::unconstrained(future))
}
