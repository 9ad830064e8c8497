//! How much memory and how many threads the operating system lets this process use.

use std::num::NonZeroUsize;

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

/// The share of the available memory that a default budget may reserve. The rest covers small allocations, thread
/// stacks and fragmentation, which no reservation counts.
const DEFAULT_BUDGET_PERCENT: u64 = 75;
/// The limit where the system reports none.
const MAX_ALLOCATION_BYTES: u64 = isize::MAX as u64;
/// A pool may have this many threads even on a machine with fewer cores.
const MIN_THREAD_LIMIT: usize = 8;
/// glibc maps 64 MiB of address space for each thread's heap, and a job has two pools. With this much for each thread,
/// they take at most a quarter of an address-space limit.
const ADDRESS_SPACE_PER_THREAD: u64 = 512 << 20;

/// The process's resource limits in bytes, as `ulimit -v` and `ulimit -d` set them.
#[derive(Default)]
struct ResourceLimits {
    address_space: Option<u64>,
    data: Option<u64>,
}

impl ResourceLimits {
    #[cfg(target_os = "linux")]
    fn query() -> ResourceLimits {
        use rustix::process::{Resource, getrlimit};
        ResourceLimits { address_space: getrlimit(Resource::As).current, data: getrlimit(Resource::Data).current }
    }

    #[cfg(not(target_os = "linux"))]
    fn query() -> ResourceLimits {
        ResourceLimits::default()
    }
}

/// Returns the default memory limit in bytes: most of what the machine, the cgroup and the process's resource limits
/// leave available now.
pub fn query_default_memory_limit() -> u64 {
    let Ok(mut system) = System::new() else { return MAX_ALLOCATION_BYTES };
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    // The total is zero on a system that reports nothing.
    let machine_bytes = (system.total_memory() > 0).then(|| system.available_memory());
    let process_bytes = sysinfo::get_current_pid().ok().and_then(|pid| {
        let details = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, details);
        let process = system.process(pid)?;
        let limits = ResourceLimits::query();
        let remaining_bytes = [
            // The page cache is left out of the cgroup's usage, because the kernel reclaims it.
            process.cgroup_limits().map(|cgroup| cgroup.total_memory.saturating_sub(cgroup.rss)),
            limits.address_space.map(|limit| limit.saturating_sub(process.virtual_memory())),
            limits.data.map(|limit| limit.saturating_sub(process.memory())),
        ];
        remaining_bytes.into_iter().flatten().min()
    });
    let available_bytes = [machine_bytes, process_bytes].into_iter().flatten().fold(MAX_ALLOCATION_BYTES, u64::min);
    available_bytes / 100 * DEFAULT_BUDGET_PERCENT
}

/// Returns the size of a pool for which `requested` threads were asked, or one for each core.
pub(crate) fn choose_thread_count(requested: Option<NonZeroUsize>) -> usize {
    let count_cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let thread_count = match requested.map(usize::from) {
        None => count_cores(),
        Some(count @ ..=MIN_THREAD_LIMIT) => count,
        Some(count) => count.min(count_cores().max(MIN_THREAD_LIMIT)),
    };
    let address_space = ResourceLimits::query().address_space.unwrap_or(u64::MAX);
    (address_space / ADDRESS_SPACE_PER_THREAD).clamp(1, thread_count as u64) as usize
}
