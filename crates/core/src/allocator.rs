//! Keeps glibc's allocator from holding on to memory that large work has freed.
//!
//! It gives each thread one of many arenas, and what is freed in one cannot be used by another. After a few
//! large requests, the arenas together hold several times the memory budget. Other allocators need no help.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::ffi::c_int;

    pub(super) const M_ARENA_MAX: c_int = -8;

    // SAFETY: These are glibc's signatures. Both functions take only numbers, and lock what they change.
    #[expect(unsafe_code, reason = "the standard library has no way to call these")]
    unsafe extern "C" {
        pub(super) safe fn malloc_trim(pad: usize) -> c_int;
        pub(super) safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
    }
}

/// Returns free pages to the system, so that they no longer count toward a container's limit.
pub(crate) fn release_free_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::malloc_trim(0);
}

/// Makes new threads share the arenas that exist. `ulimit` counts an arena's free pages even once they have
/// been returned, so under it they must be used again.
pub(crate) fn add_no_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::mallopt(glibc::M_ARENA_MAX, 1);
}
