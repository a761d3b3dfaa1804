//! A background thread that drives a store's sockets and timers, so that callers do not need an
//! async runtime.

use std::io;

use tokio::runtime::{Builder, Handle, Runtime};

/// A store's own Tokio runtime, which has one worker thread.
pub(crate) struct Background {
    handle: Handle,
    /// This is `None` only during `drop`.
    runtime: Option<Runtime>,
}

impl Background {
    pub(crate) fn start() -> io::Result<Self> {
        let mut builder = Builder::new_multi_thread();
        let runtime =
            builder.worker_threads(1).thread_name("cuecard-store").enable_all().build()?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    /// Polls `future` on the calling thread. Unlike `Runtime::block_on`, this can be called from an
    /// async task.
    pub(crate) fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        let _runtime_guard = self.handle.enter();
        pollster::block_on(tokio::task::coop::unconstrained(future))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        // Dropping a runtime normally would panic inside another runtime.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
