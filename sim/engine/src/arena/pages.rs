//! Copies of the heap's pages, and the set of pages that may differ from them.
//!
//! A protection fault costs as much as copying some fifty pages, and most runs write the same ones.
//! So a page stays writable ("hot") after its first write, and every hot page is copied on a restore.

use std::ops::Range;
use std::rc::Rc;

use super::mapping::{Access, allow, page_size, prefer_large_pages};

/// The heap's pages at one moment. Images share the pages that are equal.
pub(super) type Image = Rc<[PageCopy]>;

/// A page within a block of copies.
#[derive(Clone)]
pub(super) struct PageCopy {
    block: Rc<[u8]>,
    offset: usize,
}

impl PageCopy {
    fn onwards(&self) -> &[u8] {
        &self.block[self.offset..]
    }
}

/// A large block gets large pages, or else their faults would take several times as long as the copying.
fn copy_block(bytes: &[u8]) -> Rc<[u8]> {
    let mut block = Rc::new_uninit_slice(bytes.len());
    let room = Rc::get_mut(&mut block).expect("it is new");
    prefer_large_pages(room.as_ptr() as usize..room.as_ptr() as usize + room.len());
    room.write_copy_of_slice(bytes);
    // SAFETY: all of it has just been written.
    unsafe { block.assume_init() }
}

/// Protect everything again once needless copies have cost a few times what the new faults will.
const COPIES_BEFORE_COOLING: usize = 200;
/// Until the same pages have been restored this often, a fault also heats those beside it, to save their faults.
const FEW_RESTORES: usize = 200;
const NEIGHBOURHOOD: usize = 8;
/// Each isolated hot page splits the mapping, and Linux allows a process 65,530 of those.
const MOST_SCATTERED: usize = 8_000;

pub(super) struct Pages {
    start: usize,
    size: usize,
    /// What the protected pages hold. Pages past its end are not protected.
    baseline: Image,
    /// The image last taken or restored.
    latest: Image,
    is_hot: Vec<bool>,
    /// Has room for every page, so that the fault handler never allocates.
    hot: Vec<usize>,
    /// The fewest pages that a run has needed restored.
    working_set: usize,
    needless_copies: usize,
    /// Since the pages were last protected.
    restores: usize,
    /// How many pages one fault heats.
    cluster: usize,
}

impl Pages {
    pub(super) fn new(start: usize) -> Self {
        Self {
            start,
            size: page_size(),
            baseline: Rc::new([]),
            latest: Rc::new([]),
            is_hot: Vec::new(),
            hot: Vec::new(),
            working_set: 1_000,
            needless_copies: 0,
            restores: 0,
            cluster: NEIGHBOURHOOD,
        }
    }

    pub(super) fn page_size(&self) -> usize {
        self.size
    }

    fn addresses(&self, pages: Range<usize>) -> Range<usize> {
        self.start + pages.start * self.size..self.start + pages.end * self.size
    }

    /// Called on a fault. Returns whether the address was in a page that we had protected.
    pub(super) fn written(&mut self, address: usize) -> bool {
        let page = address.wrapping_sub(self.start) / self.size;
        if self.is_hot.get(page) != Some(&false) {
            return false;
        }
        let first = page - page % self.cluster;
        self.heat(first..self.baseline.len().min(first + self.cluster));
        true
    }

    fn heat(&mut self, pages: Range<usize>) {
        let pages = if self.hot.len() < MOST_SCATTERED { pages } else { 0..self.baseline.len() };
        // SAFETY: these pages are ours, and writable pages do not fault.
        unsafe { allow(self.addresses(pages.clone()), Access::Write) };
        for page in pages {
            if !std::mem::replace(&mut self.is_hot[page], true) {
                self.hot.push(page);
            }
        }
    }

    /// Protects every page of `latest`, which memory must equal.
    fn cool(&mut self) {
        let count = self.latest.len();
        // SAFETY: these pages are ours, and `written` handles their faults.
        unsafe {
            allow(self.addresses(0..count), Access::Read);
            allow(self.addresses(count..self.baseline.len().max(count)), Access::Write);
        }
        self.baseline = self.latest.clone();
        self.is_hot = vec![false; count];
        self.hot = Vec::with_capacity(count);
        self.needless_copies = 0;
        self.cluster = if std::mem::take(&mut self.restores) < FEW_RESTORES { NEIGHBOURHOOD } else { 1 };
    }

    /// The most bytes that [`Self::take`] would copy.
    pub(super) fn bytes_to_take(&self, end: usize) -> usize {
        self.hot.len() * self.size + (end - self.start).saturating_sub(self.baseline.len() * self.size)
    }

    /// Copies the heap up to the address `end`. Also returns how many bytes no other image shares.
    pub(super) fn take(&mut self, end: usize) -> (Image, usize) {
        // SAFETY: the heap is mapped, and nothing writes to it while the machine is paused.
        let heap = unsafe { std::slice::from_raw_parts(self.start as *const u8, end - self.start) };
        // What the heap has grown by goes in one block. A changed page is copied alone, so that it can be freed alone.
        let known = self.latest.len().max(self.baseline.len()) * self.size;
        let growth = copy_block(heap.get(known..).unwrap_or_default());
        let mut new_bytes = growth.len();
        let copy = |(page, bytes): (usize, &[u8])| {
            if self.is_hot.get(page) == Some(&false) {
                self.baseline[page].clone()
            } else if let Some(offset) = (page * self.size).checked_sub(known) {
                PageCopy { block: growth.clone(), offset }
            } else if let Some(old) = self.latest.get(page).filter(|old| old.onwards().starts_with(bytes)) {
                old.clone()
            } else {
                new_bytes += bytes.len();
                PageCopy { block: bytes.into(), offset: 0 }
            }
        };
        self.latest = heap.chunks(self.size).enumerate().map(copy).collect();
        if self.latest.len() > self.baseline.len() + self.working_set / 4 {
            self.cool();
        }
        (self.latest.clone(), new_bytes + size_of_val(&*self.latest))
    }

    pub(super) fn restore(&mut self, image: &Image) {
        if !Rc::ptr_eq(image, &self.latest) {
            self.heat_differences(image);
            self.latest = image.clone();
        }
        let mut copies = 0;
        let hot = self.hot.iter().copied().filter(|&page| page < image.len());
        for page in hot.chain(self.baseline.len()..image.len()) {
            let address = self.addresses(page..page + 1).start as *mut u8;
            // SAFETY: the page is ours and writable, and the image lies outside the arena.
            unsafe { address.copy_from_nonoverlapping(image[page].onwards().as_ptr(), self.size) };
            copies += 1;
        }
        self.working_set = self.working_set.min(copies.max(200));
        self.needless_copies += copies.saturating_sub(self.working_set * 2);
        self.restores += 1;
        if self.needless_copies > COPIES_BEFORE_COOLING * self.working_set
            || (self.cluster > 1 && self.restores >= FEW_RESTORES)
        {
            self.cool();
            // Programs differ: learn anew how few pages this one needs, from a little above.
            self.working_set *= 2;
        }
    }

    fn heat_differences(&mut self, image: &Image) {
        let shared = image.len().min(self.baseline.len());
        let differs = |pages: &Self, page: usize| {
            !Rc::ptr_eq(&image[page].block, &pages.baseline[page].block) && !pages.is_hot[page]
        };
        let mut page = 0;
        while let Some(first) = (page..shared).find(|&page| differs(self, page)) {
            page = (first..shared).find(|&page| !differs(self, page)).unwrap_or(shared);
            self.heat(first..page);
        }
    }
}
