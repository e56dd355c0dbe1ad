//! A function that runs on its own stack in the arena, and can be paused, copied and rewound.

use std::any::Any;
use std::cell::Cell;
use std::io;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr::NonNull;

use corosensei::{Coroutine, Yielder};

use super::fiber::StackRange;
use super::heap::Heap;
use super::mapping::{Access, Mapping, allow, page_size, prefer_large_pages};
use super::pages::{Image, Pages};
use super::{allocator, fault};

/// The size of the machine's own stack.
pub const STACK_SIZE: usize = 16 << 20;
/// More than the frames between [`suspend`]'s marker and the switch of stacks, with the red zone.
const STACK_MARGIN: usize = 1024;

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

type Suspension = (Pause, usize);
type Body = Coroutine<(), Suspension, (), StackRange>;

/// Lies on the machine's stack, above all its frames, and so is part of every snapshot.
#[repr(C, align(16))]
struct Control {
    body: ManuallyDrop<Body>,
    yielder: *const Yielder<(), Suspension>,
    /// The lowest live address of the stack.
    stack_pointer: usize,
    stack_limit: usize,
}

thread_local! {
    static CONTROL: Cell<*mut Control> = const { Cell::new(std::ptr::null_mut()) };
    static HOST: Cell<Option<NonNull<dyn Any>>> = const { Cell::new(None) };
}

/// A paused machine's whole state.
pub struct Snapshot {
    heap: Image,
    stack: Box<[u8]>,
    machine: usize,
}

/// `H` is the state outside the arena that the code inside may [`ask`].
pub struct Machine<H> {
    memory: Mapping,
    heap: Range<usize>,
    pages: Pages,
    _start: Box<dyn Fn()>,
    host: PhantomData<H>,
}

impl<H: Any> Machine<H> {
    /// `start` is called by reference, and clones into the arena what it wants to keep.
    pub fn new(heap_limit: usize, start: Box<dyn Fn()>) -> io::Result<Self> {
        let page = page_size();
        let memory =
            Mapping::new(STACK_SIZE + heap_limit.next_multiple_of(page) + page + super::heap::RESERVE)?;
        let stack = memory.range().start..memory.range().start + STACK_SIZE;
        let heap = stack.end..memory.range().end;
        prefer_large_pages(heap.clone());
        let control = (stack.end - size_of::<Control>()) as *mut Control;
        let entry: *const dyn Fn() = &*start;
        let body = Body::with_stack(StackRange(stack.start..control as usize), move |yielder, ()| {
            // SAFETY: the machine owns both the control block and `start` for as long as it can run.
            unsafe {
                (*control).yielder = yielder;
                (*entry)();
            }
        });
        // SAFETY: the mapping is new, so nothing else points to the guard page or the two headers.
        unsafe {
            allow(stack.start..stack.start + page, Access::None);
            (heap.start as *mut Heap).write(Heap::new(heap.clone()));
            control.write(Control {
                body: ManuallyDrop::new(body),
                yielder: std::ptr::null(),
                stack_pointer: control as usize - STACK_MARGIN,
                stack_limit: stack.start + page,
            });
        }
        Ok(Self { memory, pages: Pages::new(heap.start), heap, _start: start, host: PhantomData })
    }

    fn control(&self) -> *mut Control {
        (self.heap.start - size_of::<Control>()) as *mut Control
    }

    /// Runs until the next pause.
    pub fn run(&mut self, host: &mut H) -> Pause {
        let control = self.control();
        assert!(CONTROL.replace(control).is_null(), "machines do not nest");
        HOST.set(Some(NonNull::from(host as &mut dyn Any)));
        allocator::attach(self.heap.clone());
        let suspension = fault::watching(&mut self.pages, || {
            allocator::set_inside(true);
            // SAFETY: `new` wrote the control block, and the body is not running.
            let result = unsafe { (*control).body.resume(()) };
            allocator::set_inside(false);
            result.as_yield()
        });
        allocator::attach(0..0);
        HOST.set(None);
        CONTROL.set(std::ptr::null_mut());
        let Some((pause, marker)) = suspension else { return Pause::Returned };
        // SAFETY: as above.
        unsafe {
            // A marker in the heap comes from a fiber, whose `resume` has noted the depth of this stack.
            if marker < self.heap.start {
                (*control).stack_pointer = marker - STACK_MARGIN;
            }
        }
        pause
    }

    pub fn snapshot(&mut self) -> Snapshot {
        let (heap, page) = (self.heap.start as *mut Heap, self.pages.page_size());
        // SAFETY: the machine is paused, so we are the heap's only user.
        let end = fault::watching(&mut self.pages, || unsafe { (*heap).seal(page) });
        // SAFETY: the live part of the stack is mapped and at rest.
        let stack = unsafe {
            let low = (*self.control()).stack_pointer;
            std::slice::from_raw_parts(low as *const u8, self.heap.start - low)
        };
        Snapshot { heap: self.pages.take(end), stack: stack.into(), machine: self.memory.range().start }
    }

    pub fn restore(&mut self, snapshot: &Snapshot) {
        assert_eq!(snapshot.machine, self.memory.range().start, "the snapshot is of another machine");
        self.pages.restore(&snapshot.heap);
        let low = (self.heap.start - snapshot.stack.len()) as *mut u8;
        // SAFETY: these bytes go back to where they were copied from, and the stack is never protected.
        unsafe { low.copy_from_nonoverlapping(snapshot.stack.as_ptr(), snapshot.stack.len()) };
    }
}

#[inline(always)]
fn stack_marker() -> usize {
    let marker = 0u8;
    std::hint::black_box(&raw const marker) as usize
}

fn yielder() -> &'static Yielder<(), Suspension> {
    assert!(allocator::is_inside(), "not inside a machine");
    // SAFETY: code inside a machine runs below the frame that owns the yielder.
    unsafe { &*(*CONTROL.get()).yielder }
}

#[inline(never)]
fn suspend(reason: Pause) {
    yielder().suspend((reason, stack_marker()));
}

/// Notes how much of the machine's stack is live before control moves to another stack.
#[inline(never)]
pub(super) fn leaving_stack() {
    let marker = stack_marker();
    // SAFETY: the pointer is null or the running machine's control block, which nothing else borrows.
    if let Some(control) = unsafe { CONTROL.get().as_mut() }
        && (control.stack_limit..&raw const *control as usize).contains(&marker)
    {
        control.stack_pointer = marker - STACK_MARGIN;
    }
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
/// `R`'s `clone` must be deep. Outside a machine this is a plain call.
pub fn outside<R: Clone>(work: impl FnOnce() -> R) -> R {
    if !allocator::is_inside() {
        return work();
    }
    /// `on_parent_stack` asks for `Send`, though it stays on this thread.
    struct SameThread<F>(F);
    // SAFETY: the value never leaves this thread.
    unsafe impl<F> Send for SameThread<F> {}

    let (yielder, work) = (yielder(), SameThread(work));
    allocator::set_inside(false);
    let result = yielder.on_parent_stack(move || {
        let work = work;
        (work.0)()
    });
    allocator::set_inside(true);
    result.clone()
}

/// Like [`outside`], with the host that was passed to [`Machine::run`].
pub fn ask<H: Any, R: Clone>(question: impl FnOnce(&mut H) -> R) -> R {
    outside(|| with_host(question))
}

/// Like [`ask`], but stays on the caller's stack. For reading or writing a few fields.
#[inline]
pub fn glance<H: Any, R: Copy>(question: impl FnOnce(&mut H) -> R) -> R {
    let was_inside = allocator::set_inside(false);
    let answer = with_host(question);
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
