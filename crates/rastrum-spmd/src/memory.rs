//! Large arrays on huge pages.
//!
//! Textures and meshes are read at scattered places, so small pages cost a TLB miss on most accesses, and a fault for
//! every 4 KiB when they are first written.

use std::alloc::{GlobalAlloc, Layout, System};

use bytemuck::Zeroable;
use rastrum_workers::{BudgetError, Reservation};

/// Allocates a zeroed array, on huge pages where the system has them, and adds its size to `reservation`.
///
/// # Errors
/// If the array does not fit in the reservation's budget, or the allocator refuses it.
pub fn allocate_zeroed<T: Zeroable>(
    count: usize,
    reservation: &mut Reservation,
    purpose: &'static str,
) -> Result<Vec<T>, BudgetError> {
    let bytes = (count as u64).saturating_mul(size_of::<T>() as u64);
    reservation.grow(bytes, purpose)?;
    let refused = |()| BudgetError::Allocation { purpose, bytes };
    let mut values = bytemuck::try_zeroed_vec::<T>(count).map_err(refused)?;
    advised(values.as_mut_ptr().cast(), size_of_val(values.as_slice()));
    Ok(values)
}

/// The system's allocator, with huge pages for large blocks. Loading a large model spends much of its time on page
/// faults, so a program that makes this its `#[global_allocator]` has its first picture sooner.
pub struct HugePageAllocator;

// SAFETY: every call goes to the system's allocator unchanged, and `advised` leaves blocks as they are.
unsafe impl GlobalAlloc for HugePageAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        advised(unsafe { System.realloc(block, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
#[allow(unused_variables, reason = "only Linux takes the advice")]
fn advised(block: *mut u8, bytes: usize) -> *mut u8 {
    #[cfg(target_os = "linux")]
    if bytes >= 2 << 20 && !block.is_null() {
        // SAFETY: neither call reads or changes what memory holds.
        unsafe {
            // Every page that it touches: advice on a part would split the mapping, which then could not grow in place.
            let before = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(block.wrapping_sub(before).cast(), before + bytes, libc::MADV_HUGEPAGE);
        }
    }
    block
}
