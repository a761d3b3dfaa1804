//! Sizes the process's memory budget and a runtime's cache from the available memory.

use std::sync::{LazyLock, Once};
use std::time::Duration;

use cuecard_core::{Limits, MemoryBudget, MemoryLimit};

/// How long to wait for memory. Outside a server, waiting for another thread's large file is better than failing.
const MAX_WAIT: Duration = Duration::from_secs(120);

/// The memory that the process may use.
#[derive(Clone, Copy)]
struct AvailableMemory {
    bytes: u64,
    /// Whether the limit comes from `ulimit`, which also counts memory that is mapped but never used.
    is_ulimit: bool,
}

static AVAILABLE: LazyLock<AvailableMemory> = LazyLock::new(detect_available_memory);

/// Returns the lowest of the machine's memory, the container's limit and the process's `ulimit`.
#[cfg(target_os = "linux")]
fn detect_available_memory() -> AvailableMemory {
    use rustix::process::{Resource, getrlimit};
    let system = rustix::system::sysinfo();
    let machine = (system.totalram as u64).saturating_mul(system.mem_unit.into());
    let container = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"]
        .into_iter()
        .find_map(|path| std::fs::read_to_string(path).ok())
        .and_then(|text| text.trim().parse().ok());
    let physical = container.map_or(machine, |container: u64| container.min(machine));
    let ulimit = [Resource::Data, Resource::As]
        .into_iter()
        .filter_map(|resource| getrlimit(resource).current)
        .min();
    match ulimit {
        Some(ulimit) if ulimit < physical => AvailableMemory { bytes: ulimit, is_ulimit: true },
        _ => AvailableMemory { bytes: physical, is_ulimit: false },
    }
}

/// Other systems swap instead of killing the process, so a generous fixed limit is enough.
#[cfg(not(target_os = "linux"))]
fn detect_available_memory() -> AvailableMemory {
    AvailableMemory { bytes: 16 << 30, is_ulimit: false }
}

/// Sets the process's memory budget if this is its first runtime, or if `limits` sets `memory_bytes`. Returns the
/// size of the runtime's cache in bytes.
///
/// Work in progress gets 3/8 of the memory, and the cache at most 1/8. The other half is for the program itself,
/// queued call records, errors in the estimates, and memory that the allocator has not returned.
pub(crate) fn configure(limits: &Limits) -> u64 {
    static FIRST: Once = Once::new();
    let total = limits.memory_bytes.unwrap_or(AVAILABLE.bytes);
    let set_budget = || {
        let bytes = usize::try_from(total / 8 * 3).unwrap_or(usize::MAX);
        MemoryBudget::process().set(MemoryLimit {
            bytes,
            max_wait: MAX_WAIT,
            is_ulimit: AVAILABLE.is_ulimit,
        });
    };
    FIRST.call_once(set_budget);
    if limits.memory_bytes.is_some() {
        set_budget();
    }
    limits.cache_bytes.min(total / 8)
}
