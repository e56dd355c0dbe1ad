//! A function that runs on its own stack in the arena, and can be paused, copied and rewound.

use std::any::Any;
use std::cell::Cell;
use std::io;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::{NonNull, null_mut};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use corosensei::{Coroutine, Yielder};

use super::heap::{self, Heap};
use super::mapping::{Mapping, page_size, prefer_large_pages};
use super::pages::{Image, Pages};
use super::stack::{Frames, Header, Stack};
use super::{DeepClone, allocator, fault, strays};

/// The size of the machine's own stack.
pub const STACK_SIZE: usize = 16 << 20;

/// What checkpoints may take even of a small heap.
const ROOM_FOR_CHECKPOINTS: usize = 512 << 20;

/// Why [`Machine::run`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// The code called [`pause`], and can go on.
    Paused,
    /// The heap is full. Only a restore makes the machine usable again.
    OutOfMemory,
    /// The function returned.
    Returned,
}

type Body = Coroutine<(), Pause, (), Frames>;

/// Lies on the machine's own stack, above all its frames, and so is part of every checkpoint.
#[repr(C, align(16))]
struct Control {
    body: ManuallyDrop<Body>,
    yielder: *const Yielder<(), Pause>,
    running: *mut Header,
    /// The stacks that this run's fibers have taken, as places in [`Machine::stacks`].
    taken: ManuallyDrop<Vec<usize>>,
}

thread_local! {
    static CONTROL: Cell<*mut Control> = const { Cell::new(null_mut()) };
    static STACKS: Cell<*mut Vec<Stack>> = const { Cell::new(null_mut()) };
    static HOST: Cell<Option<NonNull<dyn Any>>> = const { Cell::new(None) };
}

/// A paused machine's whole state.
pub struct Checkpoint {
    heap: Image,
    /// The live part of each stack in use, with its place in [`Machine::stacks`].
    stacks: Vec<(usize, Box<[u8]>)>,
    machine: u64,
    /// What it added to [`Machine::checkpoint_bytes`].
    bytes: usize,
    total: Rc<Cell<usize>>,
}

impl Drop for Checkpoint {
    fn drop(&mut self) {
        self.total.update(|total| total - self.bytes);
    }
}

/// `H` is the state outside the arena that the code inside may [`ask`].
pub struct Machine<H> {
    /// Unlike an address, this is never that of an earlier machine.
    id: u64,
    heap: Mapping,
    pages: Pages,
    /// Its own stack, then those of fibers. One that a rewound run had taken waits for the next run.
    stacks: Vec<Stack>,
    restores: u64,
    checkpoint_bytes: Rc<Cell<usize>>,
    _start: Box<dyn Fn() + Sync>,
    host: PhantomData<H>,
}

impl<H: Any> Machine<H> {
    /// `start` clones into the arena what it wants to keep. It is `Fn + Sync` so that it can neither give away
    /// what it has captured nor count references to it.
    ///
    /// No type can keep the code from filling a static with arena memory, so a debug build looks for such
    /// pointers as the machine is restored and dropped, and panics on one.
    pub fn new(heap_limit: usize, start: Box<dyn Fn() + Sync>) -> io::Result<Self> {
        static MACHINES: AtomicU64 = AtomicU64::new(0);
        let page = page_size();
        let heap = Mapping::new(heap_limit.next_multiple_of(page) + page + heap::RESERVE)?;
        prefer_large_pages(heap.range());
        let stack = Stack::new(STACK_SIZE)?;
        let (control, entry): (_, *const dyn Fn()) = (control_on(&stack), &*start);
        // SAFETY: the mappings are new. The machine owns the control block and `start` for as long as it can run.
        unsafe {
            let body = Body::with_stack(stack.clear(size_of::<Control>()), move |yielder, ()| {
                (*control).yielder = yielder;
                (*entry)();
            });
            (heap.range().start as *mut Heap).write(Heap::new(heap.range()));
            control.write(Control {
                body: ManuallyDrop::new(body),
                yielder: std::ptr::null(),
                running: stack.header(),
                taken: ManuallyDrop::default(),
            });
        }
        Ok(Self {
            id: MACHINES.fetch_add(1, Ordering::Relaxed),
            pages: Pages::new(heap.range().start),
            heap,
            stacks: vec![stack],
            restores: 0,
            checkpoint_bytes: Rc::default(),
            _start: start,
            host: PhantomData,
        })
    }

    /// Runs until the next pause.
    pub fn run(&mut self, host: &mut H) -> Pause {
        let control = control_on(&self.stacks[0]);
        assert!(CONTROL.replace(control).is_null(), "machines do not nest");
        HOST.set(Some(NonNull::from(host as &mut dyn Any)));
        STACKS.set(&mut self.stacks);
        allocator::attach(self.heap.range());
        let pause = fault::watching(&mut self.pages, || {
            allocator::set_inside(true);
            // SAFETY: `new` wrote the control block, and the body is not running.
            let result = unsafe { (*control).body.resume(()) };
            allocator::set_inside(false);
            result.as_yield()
        });
        allocator::attach(0..0);
        STACKS.set(null_mut());
        HOST.set(None);
        CONTROL.set(null_mut());
        pause.unwrap_or(Pause::Returned)
    }

    pub fn checkpoint(&mut self) -> Checkpoint {
        let (heap, page) = (self.heap.range().start as *mut Heap, self.pages.page_size());
        // SAFETY: the machine is paused, so we are the heap's only user.
        let end = fault::watching(&mut self.pages, || unsafe { (*heap).seal(page) });
        // SAFETY: the machine is paused, and each stack was cleared as it was taken.
        let stacks = unsafe {
            let taken = &(*control_on(&self.stacks[0])).taken;
            [0].iter().chain(taken.iter()).map(|&place| (place, self.stacks[place].live().into())).collect()
        };
        let (heap, bytes) = self.pages.take(end);
        self.checkpoint_bytes.update(|total| total + bytes);
        Checkpoint { heap, stacks, machine: self.id, bytes, total: self.checkpoint_bytes.clone() }
    }

    /// Whether one more checkpoint would leave the heap and all checkpoints within the heap's limit, and the checkpoints
    /// in proportion to the heap.
    pub fn has_room_for_checkpoint(&self) -> bool {
        let memory = self.heap.range();
        // SAFETY: the machine is paused, so we are the heap's only user.
        let top = unsafe { (*(memory.start as *const Heap)).top() };
        let (used, free) = (top - memory.start, (memory.end - heap::RESERVE).saturating_sub(top));
        self.checkpoint_bytes.get() + self.pages.bytes_to_take(top)
            <= free.min(ROOM_FOR_CHECKPOINTS.max(used + used / 2))
    }

    pub fn restore(&mut self, checkpoint: &Checkpoint) {
        assert_eq!(checkpoint.machine, self.id, "the checkpoint is of another machine");
        self.restores += 1;
        // A stray pointer stays, so looking ever less often still finds it.
        if self.restores.is_power_of_two() {
            self.refuse_strays();
        }
        self.pages.restore(&checkpoint.heap);
        for (place, live) in &checkpoint.stacks {
            // SAFETY: the machine is paused, and the checkpoint is its own.
            unsafe { self.stacks[*place].put_back(live) };
        }
    }
}

impl<H> Machine<H> {
    fn refuse_strays(&self) {
        if cfg!(debug_assertions) && !std::thread::panicking() {
            let ranges: Vec<_> = self.stacks.iter().map(Stack::range).chain([self.heap.range()]).collect();
            let strays = strays::find(&ranges);
            assert!(strays.is_empty(), "a static or thread-local points into the arena, at {strays:x?}");
        }
    }
}

impl<H> Drop for Machine<H> {
    fn drop(&mut self) {
        self.refuse_strays();
    }
}

fn control_on(stack: &Stack) -> *mut Control {
    (stack.header() as usize - size_of::<Control>()) as *mut Control
}

/// The running machine's control block, which is valid for as long as the caller can run.
fn control() -> *mut Control {
    assert!(allocator::is_inside(), "not inside a machine");
    CONTROL.get()
}

/// A stack that no fiber of this run has.
pub(super) fn take_stack(size: usize) -> io::Result<(Frames, *mut Header)> {
    let control = control();
    // The list of stacks is the host's, and so is its memory.
    allocator::set_inside(false);
    // SAFETY: `run` lends us the list, and nothing else borrows either.
    let (stacks, taken) = unsafe { (&mut *STACKS.get(), &mut (*control).taken) };
    let spare = (1..stacks.len()).find(|place| stacks[*place].has_size(size) && !taken.contains(place));
    let place = spare.unwrap_or(stacks.len());
    let added = if spare.is_none() { Stack::new(size).map(|stack| stacks.push(stack)) } else { Ok(()) };
    allocator::set_inside(true);
    added?;
    taken.push(place);
    // SAFETY: the stack was not taken.
    Ok((unsafe { stacks[place].clear(0) }, stacks[place].header()))
}

pub(super) fn give_back_stack(header: *mut Header) {
    // SAFETY: as in `take_stack`.
    let (stacks, taken) = unsafe { (&*STACKS.get(), &mut (*control()).taken) };
    taken.retain(|&place| stacks[place].header() != header);
}

pub(super) fn running_stack() -> *mut Header {
    // SAFETY: see `control`.
    unsafe { (*control()).running }
}

/// Notes how much of the running stack is live, and returns it.
pub(super) fn leave_stack_for(next: *mut Header) -> *mut Header {
    // SAFETY: see `control`. A stack's header lasts as long as the machine.
    unsafe {
        let running = std::mem::replace(&mut (*control()).running, next);
        (*running).note_depth();
        running
    }
}

pub(super) fn return_to_stack(header: *mut Header) {
    // SAFETY: see `control`.
    unsafe { (*control()).running = header };
}

fn yielder() -> &'static Yielder<(), Pause> {
    // SAFETY: code inside a machine runs below the frame that owns the yielder.
    unsafe { &*(*control()).yielder }
}

#[inline(never)]
fn suspend(reason: Pause) {
    // SAFETY: nothing else borrows the running stack's header.
    unsafe { (*running_stack()).note_depth() };
    yielder().suspend(reason);
}

/// Makes [`Machine::run`] return. The call returns once for each time that this state is resumed.
pub fn pause() {
    suspend(Pause::Paused);
}

pub(super) fn out_of_memory() -> ! {
    loop {
        suspend(Pause::OutOfMemory);
    }
}

/// Runs `work` on the host's stack with the system's allocator, and copies its result into the arena.
/// Outside a machine this is a plain call.
///
/// `work` is `Fn + Sync`, so it can only read what it captures: it can neither move arena memory out, nor store
/// the system's memory in the arena.
///
/// ```compile_fail
/// let mut inside = String::new();
/// everyorder_engine::outside(|| inside = "from outside".to_owned());
/// ```
pub fn outside<R: DeepClone>(work: impl Fn() -> R + Sync) -> R {
    if !allocator::is_inside() {
        return work();
    }
    let yielder = yielder();
    allocator::set_inside(false);
    let result = yielder.on_parent_stack(&work);
    allocator::set_inside(true);
    result.clone()
}

/// Like [`outside`], with the host that was passed to [`Machine::run`].
pub fn ask<H: Any, R: DeepClone>(question: impl Fn(&mut H) -> R + Sync) -> R {
    outside(|| with_host(&question))
}

/// Like [`ask`], but stays on the caller's stack. For reading or writing a few fields.
#[inline]
pub fn glance<H: Any, R: Copy>(question: impl Fn(&mut H) -> R + Sync) -> R {
    let was_inside = allocator::set_inside(false);
    let answer = with_host(&question);
    allocator::set_inside(was_inside);
    answer
}

#[inline]
fn with_host<H: Any, R>(question: impl FnOnce(&mut H) -> R) -> R {
    let mut host = HOST.take().expect("a machine is running, and is not asking already");
    // SAFETY: `run` holds the host's borrow, and taking the pointer keeps this use exclusive.
    let answer = question(unsafe { host.as_mut() }.downcast_mut().expect("the machine's host type"));
    HOST.set(Some(host));
    answer
}
