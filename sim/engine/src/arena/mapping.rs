//! Address space from the operating system. Pages cost nothing until they are written.

use std::io;
use std::ops::Range;

pub(super) struct Mapping {
    start: usize,
    len: usize,
}

impl Mapping {
    pub(super) fn new(len: usize) -> io::Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE;
        // SAFETY: an anonymous mapping at an address of the system's choosing aliases nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), len, access, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { start: start as usize, len })
    }

    pub(super) fn range(&self) -> Range<usize> {
        self.start..self.start + self.len
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range came from `mmap`, and its owner is going away with it.
        unsafe { libc::munmap(self.start as *mut _, self.len) };
    }
}

#[derive(Clone, Copy)]
pub(super) enum Access {
    None = libc::PROT_NONE as isize,
    Read = libc::PROT_READ as isize,
    Write = (libc::PROT_READ | libc::PROT_WRITE) as isize,
}

/// # Safety
/// `range` is whole pages of a [`Mapping`], and a fault on them is expected by their owner.
pub(super) unsafe fn allow(range: Range<usize>, access: Access) {
    // SAFETY: the caller's promise.
    let status = unsafe { libc::mprotect(range.start as *mut _, range.len(), access as i32) };
    assert_eq!(status, 0, "cannot change the protection of the arena");
}

/// Filling a large page costs less than the 512 faults of its small ones. The system is free to decline.
pub(super) fn prefer_large_pages(range: Range<usize>) {
    const LARGE_PAGE: usize = 2 << 20;
    let whole = range.start.next_multiple_of(LARGE_PAGE)..range.end - range.end % LARGE_PAGE;
    if !whole.is_empty() {
        #[cfg(target_os = "linux")]
        // SAFETY: the advice changes no contents.
        unsafe {
            libc::madvise(whole.start as *mut _, whole.len(), libc::MADV_HUGEPAGE)
        };
    }
}

pub(super) fn page_size() -> usize {
    // SAFETY: `sysconf` reads a constant of the system.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}
