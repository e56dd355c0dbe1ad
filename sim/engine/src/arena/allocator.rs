//! The global allocator: the arena while a machine's code runs on this thread, else the system's.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ops::Range;

use super::heap::Heap;
use super::machine;

struct Routing {
    start: Cell<usize>,
    len: Cell<usize>,
    inside: Cell<bool>,
}

thread_local! {
    static ROUTING: Routing = const { Routing { start: Cell::new(0), len: Cell::new(0), inside: Cell::new(false) } };
}

/// Names the heap of the machine that runs on this thread, or none with an empty range.
pub(super) fn attach(heap: Range<usize>) {
    ROUTING.with(|routing| {
        routing.start.set(heap.start);
        routing.len.set(heap.len());
    });
}

/// Sets where new memory comes from, and returns the previous setting.
pub(super) fn set_inside(inside: bool) -> bool {
    ROUTING.with(|routing| routing.inside.replace(inside))
}

pub(super) fn is_inside() -> bool {
    ROUTING.with(|routing| routing.inside.get())
}

#[inline]
fn current() -> Option<*mut Heap> {
    ROUTING.with(|routing| routing.inside.get().then(|| routing.start.get() as *mut Heap))
}

#[inline]
fn owner(block: *mut u8) -> Option<*mut Heap> {
    ROUTING.with(|routing| {
        let start = routing.start.get();
        ((block as usize).wrapping_sub(start) < routing.len.get()).then_some(start as *mut Heap)
    })
}

/// # Safety
/// `heap` is the attached heap.
#[inline(always)]
unsafe fn allocate(heap: *mut Heap, layout: Layout) -> *mut u8 {
    // SAFETY: only this thread uses the attached heap, one call at a time.
    let block = unsafe { (*heap).allocate(layout) };
    if block.is_null() {
        // SAFETY: the caller's promise.
        unsafe { end_if_inside(heap) };
    }
    block
}

/// # Safety
/// `heap` is the attached heap, which is full.
#[cold]
unsafe fn end_if_inside(heap: *mut Heap) {
    if is_inside() {
        // SAFETY: only this thread uses the heap. The borrow ends before the call, which may allocate.
        if let Some(last_words) = unsafe { (*heap).open_reserve() } {
            last_words();
        }
        machine::out_of_memory();
    }
}

/// Has the running machine call `last_words` when its heap is full, with a little memory to spare.
pub fn on_out_of_memory(last_words: impl Fn() + 'static) {
    let last_words: &'static dyn Fn() = Box::leak(Box::new(last_words));
    // SAFETY: only this thread uses the attached heap, and nothing is being allocated.
    current().inspect(|&heap| unsafe { (*heap).last_words = Some(last_words) });
}

struct Router;

#[global_allocator]
static ROUTER: Router = Router;

// SAFETY: each block goes back to the allocator that it came from, which its address tells.
unsafe impl GlobalAlloc for Router {
    #[inline(always)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match current() {
            // SAFETY: this is the attached heap.
            Some(heap) => unsafe { allocate(heap, layout) },
            // SAFETY: the caller's layout is passed on as it is.
            None => unsafe { System.alloc(layout) },
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match owner(block) {
            // SAFETY: the block lies in this heap, and the caller is done with it.
            Some(heap) => unsafe { (*heap).release(block, layout.size()) },
            // SAFETY: a block outside the arena came from the system.
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let Some(heap) = owner(block) else {
            // SAFETY: a block outside the arena came from the system.
            return unsafe { System.realloc(block, layout, size) };
        };
        // SAFETY: the block lies in this heap with this layout, and the caller vouches for `size`.
        unsafe {
            if (*heap).resize(block, layout.size(), size) {
                return block;
            }
            let moved = allocate(heap, Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                (*heap).release(block, layout.size());
            }
            moved
        }
    }
}
