//! The machine's memory, and the C library's allocator.

/// The machine's memory in bytes, within its container's limit. `None` if the system does not say.
#[cfg(target_os = "linux")]
pub fn total_bytes() -> Option<u64> {
    let number = |text: &str| text.split_whitespace().next()?.parse::<u64>().ok();
    let total = number(std::fs::read_to_string("/proc/meminfo").ok()?.strip_prefix("MemTotal:")?)? * 1_024;
    let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|text| number(&text));
    Some(total.min(limit.unwrap_or(u64::MAX)))
}

#[cfg(not(target_os = "linux"))]
pub fn total_bytes() -> Option<u64> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory();
    Some(system.total_memory()).filter(|bytes| *bytes > 0)
}

/// Makes all threads allocate from one heap. Call it before any thread starts.
///
/// glibc gives threads up to eight heaps for each core, and each keeps the most that it has ever held. The server and the
/// console run large requests one at a time, but on any thread, so they would keep that much many times over.
pub fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: `mallopt` takes two integers, and sets a parameter of the allocator under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
