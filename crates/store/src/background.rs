//! The thread that serves a store's sockets and timers, so that its callers need no async runtime.

use std::io;

use tokio::runtime::{Builder, Handle, Runtime};

pub(crate) struct Background {
    handle: Handle,
    /// None only while it is dropped.
    runtime: Option<Runtime>,
}

impl Background {
    pub(crate) fn start() -> io::Result<Self> {
        let mut builder = Builder::new_multi_thread();
        let runtime =
            builder.worker_threads(1).thread_name("cuecard-store").enable_all().build()?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    /// Polls `future` on this thread. Unlike the runtime's own `block_on`, it may be called from a task.
    pub(crate) fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        let _within = self.handle.enter();
        pollster::block_on(tokio::task::coop::unconstrained(future))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        // An ordinary drop would panic inside another runtime.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
