//! Accepts connections until a shutdown signal arrives, then lets in-flight requests finish.

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use futures_util::future::{Either, select};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;

/// How long in-flight requests have to finish after a shutdown signal. Kubernetes allows 30 seconds.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);

/// How long a connection may take to send complete headers. Load balancers drop idle ones after 60 seconds.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);

/// The most that a connection buffers, which also limits the size of its headers. By default, each connection would
/// keep up to 400 KB after it has read a large request.
const BUFFER_BYTES: usize = 64 << 10;

/// Lets the process open as many files as the system allows. Each stream needs two sockets, and the usual limit is 1,024.
pub(crate) fn raise_open_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        /// macOS reports no maximum, but rejects more than this.
        const FALLBACK: u64 = 10_240;
        let limit = getrlimit(Resource::Nofile);
        let current = limit.current.map(|current| current.max(limit.maximum.unwrap_or(FALLBACK)));
        // If this fails, the server still works within the old limit.
        setrlimit(Resource::Nofile, Rlimit { current, ..limit }).unwrap_or_default();
    }
}

/// Serves `router`. This replaces `axum::serve`, which has no timeout for request headers.
pub(crate) async fn serve(listener: std::net::TcpListener, router: Router) -> std::io::Result<()> {
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    let mut shutdown = pin!(shutdown_signal()?);
    let mut listener = TcpListener::from_std(listener)?;
    let connections = GracefulShutdown::new();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(BUFFER_BYTES);
    tracing::info!(event = "listening", url = format!("http://{address}"));
    while let Either::Left(((socket, _), _)) =
        select(pin!(Listener::accept(&mut listener)), &mut shutdown).await
    {
        drop(socket.set_nodelay(true));
        let service = TowerToHyperService::new(router.clone());
        let connection = http.serve_connection(TokioIo::new(socket), service);
        tokio::spawn(connections.watch(connection));
    }
    drop(listener);
    tracing::info!(event = "stopping");
    // Requests that are still running after this timeout are cancelled.
    tokio::time::timeout(DRAIN_TIMEOUT, connections.shutdown()).await.unwrap_or_default();
    Ok(())
}

/// Waits for SIGINT or SIGTERM. The handlers are installed by this call, before the future is awaited.
#[cfg(unix)]
fn shutdown_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move { drop(select(Box::pin(interrupt.recv()), Box::pin(terminate.recv())).await) })
}

#[cfg(not(unix))]
fn shutdown_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}
