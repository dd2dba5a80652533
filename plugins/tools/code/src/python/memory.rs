//! Counts what is allocated, so that the interpreter can raise MemoryError before the sandbox's own limit ends the call.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::Relaxed;

use geowarrant_kit::call;
use monty_types::{BASELINE_MEMORY, LIVE_MEMORY};

const MOST_BYTES: u64 = 256 << 20;

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: each method passes its arguments on to the system's allocator unchanged, and returns what that does.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_MEMORY.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_MEMORY.fetch_sub(layout.size(), Relaxed);
        // SAFETY: likewise.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        LIVE_MEMORY.fetch_add(size.wrapping_sub(layout.size()), Relaxed);
        // SAFETY: likewise.
        unsafe { System.realloc(block, layout, size) }
    }
}

/// Counts from here, and gives the limit. It leaves room for a list to double, and for saving the variables.
pub fn begin() -> usize {
    BASELINE_MEMORY.store(LIVE_MEMORY.load(Relaxed), Relaxed);
    call::limit("memory").map_or(MOST_BYTES, |bytes| MOST_BYTES.min(bytes / 4)) as usize
}
