//! Stops glibc's allocator from retaining memory that large requests have freed.
//!
//! glibc assigns each thread to one of many arenas, and memory freed in one arena cannot be reused by
//! another. After a few large requests, the arenas together hold several times the memory budget. With
//! other allocators, these functions do nothing.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::ffi::c_int;

    pub(super) const M_ARENA_MAX: c_int = -8;

    // SAFETY: These match glibc's signatures. Both functions take only integers and are thread-safe.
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

/// Makes new threads share the existing arenas. `ulimit` counts an arena's free pages even after they
/// are returned to the system, so a process under `ulimit` must reuse them.
pub(crate) fn disable_new_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::mallopt(glibc::M_ARENA_MAX, 1);
}
