//! Keeps slow synchronous work, such as parsing a file, off the threads that poll futures.
//!
//! Handing work to another thread costs tens of microseconds, so it is skipped when the future is polled by
//! a thread that is allowed to block anyway.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use crate::network::Network;

thread_local! {
    static MAY_BLOCK: Cell<bool> = const { Cell::new(false) };
}

/// Allows the current thread to block until this value is dropped.
struct BlockingScope {
    previous: bool,
}

impl BlockingScope {
    fn enter() -> Self {
        Self { previous: MAY_BLOCK.replace(true) }
    }
}

impl Drop for BlockingScope {
    fn drop(&mut self) {
        MAY_BLOCK.set(self.previous);
    }
}

/// Returns whether the current future is being polled by [`block_on`] or [`poll_blocking`].
pub fn may_block() -> bool {
    MAY_BLOCK.get()
}

/// Blocks the current thread on a future from this crate. It is safe to call from inside an async runtime.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let _scope = BlockingScope::enter();
    // Disable Tokio's cooperative scheduling. Inside a task that has used up its budget, the future would
    // otherwise yield to the scheduler that this thread is blocking.
    pollster::block_on(tokio::task::coop::unconstrained(future))
}

/// Polls `future` once, letting it block the current thread. A run then compiles and sends its request on
/// this thread, and an executor can take it over to wait for the response.
pub fn poll_blocking<T>(future: Pin<&mut impl Future<Output = T>>) -> Poll<T> {
    let _scope = BlockingScope::enter();
    future.poll(&mut Context::from_waker(Waker::noop()))
}

/// Runs `work` on a blocking thread. The returned future works on any executor.
pub async fn unblock<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match Network::get() {
        Ok(network) => network.run_blocking(work).await,
        Err(_) => work(),
    }
}
