//! The arena's allocator: a bump pointer and a free list for each size class.
//!
//! A general allocator would fill holes all over the heap, and each page that a run writes has to
//! be restored. After [`Heap::seal`] this one never touches old pages: it ignores their frees and
//! allocates from new pages, which no checkpoint holds.

use std::alloc::Layout;
use std::ops::Range;
use std::ptr::null_mut;

pub(super) const RESERVE: usize = 4 << 20;
const GRAIN: usize = 16;
const SMALL: usize = 512;
const CLASSES: usize = SMALL / GRAIN + 1 + 4 * usize::BITS as usize;

/// Lives at the start of the memory that it manages, so it is rewound with it.
pub(super) struct Heap {
    top: usize,
    end: usize,
    sealed: usize,
    /// Gets the reserve past `end` when the rest is full.
    pub(super) last_words: Option<&'static dyn Fn()>,
    free: [*mut u8; CLASSES],
}

/// A size's class and block size: steps of 16 bytes, then four steps for each doubling.
#[inline]
fn class_of(size: usize) -> (usize, usize) {
    if size <= SMALL {
        let class = size.div_ceil(GRAIN);
        return (class, class * GRAIN);
    }
    let shift = (size - 1).ilog2() as usize - 2;
    let steps = ((size - 1) >> shift) + 1;
    (SMALL / GRAIN + 4 * shift + steps - 4, steps << shift)
}

impl Heap {
    pub(super) fn new(memory: Range<usize>) -> Self {
        let top = (memory.start + size_of::<Self>()).next_multiple_of(GRAIN);
        Self { top, end: memory.end - RESERVE, sealed: top, last_words: None, free: [null_mut(); CLASSES] }
    }

    pub(super) fn top(&self) -> usize {
        self.top
    }

    /// Returns the end of the memory in use, a multiple of `page`.
    pub(super) fn seal(&mut self, page: usize) -> usize {
        self.top = self.top.next_multiple_of(page);
        self.sealed = self.top;
        self.free = [null_mut(); CLASSES];
        self.top
    }

    pub(super) fn open_reserve(&mut self) -> Option<&'static dyn Fn()> {
        self.last_words.take().inspect(|_| self.end += RESERVE)
    }

    /// Null when the arena is full.
    #[inline]
    pub(super) fn allocate(&mut self, layout: Layout) -> *mut u8 {
        let (class, size) = class_of(layout.size());
        let block = self.free[class];
        if !block.is_null() && (layout.align() <= GRAIN || block.addr().is_multiple_of(layout.align())) {
            // SAFETY: `release` stored the next link in this free block.
            self.free[class] = unsafe { block.cast::<*mut u8>().read() };
            return block;
        }
        let start = (self.top + layout.align() - 1) & !(layout.align() - 1);
        if size > self.end.saturating_sub(start) {
            return null_mut();
        }
        self.top = start + size;
        start as *mut u8
    }

    /// # Safety
    /// `block` came from this heap with this size, and is not used again.
    #[inline]
    pub(super) unsafe fn release(&mut self, block: *mut u8, size: usize) {
        if (block as usize) < self.sealed {
            return;
        }
        let (class, _) = class_of(size);
        // SAFETY: every block is aligned and has room for a pointer.
        unsafe { block.cast::<*mut u8>().write(self.free[class]) };
        self.free[class] = block;
    }

    /// Whether `block` now holds `new` bytes without moving.
    #[inline]
    pub(super) fn resize(&mut self, block: *mut u8, old: usize, new: usize) -> bool {
        let (start, (_, old), (class, new)) = (block as usize, class_of(old), class_of(new));
        let is_last = start + old == self.top && start >= self.sealed && new <= self.end - start;
        // A free block comes first, or a loop that resizes and drops a list would take new memory each time.
        let stays = is_last && self.free[class].is_null();
        if stays {
            self.top = start + new;
        }
        stays || old == new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_has_one_block_size_that_fits_its_requests() {
        let mut previous = (0, 0);
        for size in 1..100_000 {
            let (class, block) = class_of(size);
            assert!(block >= size && block % GRAIN == 0 && block <= size + size / 4 + GRAIN);
            assert!((class, block) == previous || (class > previous.0 && block > previous.1));
            previous = (class, block);
        }
        assert!(class_of(isize::MAX as usize).0 < CLASSES);
    }
}
