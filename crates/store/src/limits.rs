//! Limits that apply to both databases.

use std::time::Duration;

/// How long a write waits for other writers, such as an import, before it fails.
pub(crate) const LOCK_TIMEOUT: Duration = Duration::from_secs(120);

/// The number of connections in a pool. Readers and writers have separate pools, so that writers
/// waiting for a lock cannot starve readers of connections.
pub(crate) const POOL_SIZE: u8 = 8;
