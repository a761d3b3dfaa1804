//! Sizes the memory budget of the process, and an engine's cache, from the memory that there is.

use std::sync::{LazyLock, Once};
use std::time::Duration;

use cuecard_core::{Limits, MemoryBudget, MemoryLimit};

/// Outside a server, waiting for another thread's large file is better than failing.
const PATIENCE: Duration = Duration::from_secs(120);

/// The memory that the process may use.
#[derive(Clone, Copy)]
struct Available {
    bytes: u64,
    /// Whether the limit is `ulimit`'s, which counts memory that is mapped and never used.
    is_ulimit: bool,
}

static AVAILABLE: LazyLock<Available> = LazyLock::new(detect);

#[cfg(target_os = "linux")]
fn detect() -> Available {
    use rustix::process::{Resource, getrlimit};
    let machine = rustix::system::sysinfo();
    let machine = (machine.totalram as u64).saturating_mul(machine.mem_unit.into());
    let container = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"]
        .into_iter()
        .find_map(|path| std::fs::read_to_string(path).ok())
        .and_then(|text| text.trim().parse().ok());
    let physical = container.map_or(machine, |container: u64| container.min(machine));
    match [Resource::Data, Resource::As]
        .into_iter()
        .filter_map(|resource| getrlimit(resource).current)
        .min()
    {
        Some(ulimit) if ulimit < physical => Available { bytes: ulimit, is_ulimit: true },
        _ => Available { bytes: physical, is_ulimit: false },
    }
}

/// Other systems swap instead of ending a process, so a generous fixed limit serves.
#[cfg(not(target_os = "linux"))]
fn detect() -> Available {
    Available { bytes: 16 << 30, is_ulimit: false }
}

/// Sets the budget of the process if this is its first engine, or if `limits` name one. Returns the size of
/// the engine's cache.
///
/// Work in progress gets three eighths of the memory, and the cache at most one. The other half is for the
/// program itself, for records that wait, for errors in the estimates and for what the allocator holds back.
pub(crate) fn configure(limits: &Limits) -> u64 {
    static FIRST: Once = Once::new();
    let total = limits.memory_bytes.unwrap_or(AVAILABLE.bytes);
    let set = || {
        let bytes = usize::try_from(total / 8 * 3).unwrap_or(usize::MAX);
        MemoryBudget::process().set(MemoryLimit {
            bytes,
            patience: PATIENCE,
            is_ulimit: AVAILABLE.is_ulimit,
        });
    };
    FIRST.call_once(set);
    if limits.memory_bytes.is_some() {
        set();
    }
    limits.cache_bytes.min(total / 8)
}
