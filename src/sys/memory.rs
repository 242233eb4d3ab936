//! The C library's allocator.

/// Makes all threads allocate from one heap. Call it before any thread starts.
///
/// glibc gives threads up to eight heaps for each core, and each keeps the most that it has ever held. A server runs
/// large requests one at a time, but on any thread, so it would keep that much many times over.
pub fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: `mallopt` takes two integers, and sets a parameter of the allocator under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
