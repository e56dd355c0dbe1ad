//! Gives QuickJS its memory from Rust's global allocator. `c/memory.c` remembers each slab's size.

use std::alloc::{self, Layout};
use std::ptr;

fn layout(size: usize) -> Option<Layout> {
    Layout::from_size_align(size, 8).ok().filter(|layout| layout.size() > 0)
}

#[unsafe(no_mangle)]
extern "C" fn eo_host_alloc(size: usize) -> *mut u8 {
    // SAFETY: the layout is not empty.
    layout(size).map_or(ptr::null_mut(), |layout| unsafe { alloc::alloc(layout) })
}

#[unsafe(no_mangle)]
extern "C" fn eo_host_alloc_zeroed(size: usize) -> *mut u8 {
    // SAFETY: the layout is not empty.
    layout(size).map_or(ptr::null_mut(), |layout| unsafe { alloc::alloc_zeroed(layout) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn eo_host_free(block: *mut u8, size: usize) {
    // SAFETY: the caller passes a block from this module with the size that it asked for.
    unsafe { alloc::dealloc(block, Layout::from_size_align_unchecked(size, 8)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn eo_host_realloc(block: *mut u8, size: usize, new_size: usize) -> *mut u8 {
    if layout(new_size).is_none() {
        return ptr::null_mut();
    }
    // SAFETY: as for `eo_host_free`, and the new size makes a valid layout.
    unsafe { alloc::realloc(block, Layout::from_size_align_unchecked(size, 8), new_size) }
}
