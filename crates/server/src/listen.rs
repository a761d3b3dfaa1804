//! Takes connections until the process is told to stop, and then lets their requests end.

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use futures_util::future::{Either, select};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use serde_json::json;
use tokio::net::TcpListener;

use crate::observe;

/// The requests that are under way have so long to end, once the server is told to stop. Kubernetes allows 30.
const DRAINING: Duration = Duration::from_secs(20);

/// A connection is closed if no whole head comes for so long. Load balancers give up an idle one after 60.
const IDLE: Duration = Duration::from_secs(75);

/// The like of `axum::serve`, which has no time-out for a request's head.
pub(crate) async fn serve(listener: std::net::TcpListener, router: Router) -> std::io::Result<()> {
    listener.set_nonblocking(true)?;
    let (address, mut told) = (listener.local_addr()?, pin!(told_to_stop()?));
    let (mut listener, open, mut http) =
        (TcpListener::from_std(listener)?, GracefulShutdown::new(), http1::Builder::new());
    http.timer(TokioTimer::new()).header_read_timeout(IDLE);
    observe::log(json!({"event": "listening", "url": format!("http://{address}")}));
    while let Either::Left(((socket, _), _)) =
        select(pin!(Listener::accept(&mut listener)), &mut told).await
    {
        drop(socket.set_nodelay(true));
        tokio::spawn(open.watch(
            http.serve_connection(TokioIo::new(socket), TowerToHyperService::new(router.clone())),
        ));
    }
    drop(listener);
    observe::log(json!({"event": "stopping"}));
    // What has not ended by then is called off.
    tokio::time::timeout(DRAINING, open.shutdown()).await.unwrap_or_default();
    Ok(())
}

/// The signals are caught from this call on, and not only once its result is awaited.
#[cfg(unix)]
fn told_to_stop() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move { drop(select(Box::pin(interrupt.recv()), Box::pin(terminate.recv())).await) })
}

#[cfg(not(unix))]
fn told_to_stop() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}
