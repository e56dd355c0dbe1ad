//! Further stacks inside a machine, one for each simulated thread after the first.

use std::io;
use std::mem::ManuallyDrop;

use corosensei::Coroutine;

use super::machine;
use super::stack::{Frames, Header};

/// A function that can stop in mid-stack and go on later. Like a run, it is abandoned, never unwound.
pub struct Fiber {
    body: ManuallyDrop<Coroutine<(), (), (), Frames>>,
    header: *mut Header,
}

impl Fiber {
    /// Fails if the system has no address space for the stack. Panics outside a machine.
    pub fn new(stack_size: usize, start: impl FnOnce() + 'static) -> io::Result<Self> {
        let (frames, header) = machine::take_stack(stack_size)?;
        // A new stack counts as live only near its top, so what is put there has to be small.
        let start = Box::new(start);
        let body = Coroutine::with_stack(frames, move |yielder, ()| {
            // SAFETY: the header belongs to the stack that this runs on.
            unsafe { (*header).yielder = yielder };
            start()
        });
        Ok(Self { body: ManuallyDrop::new(body), header })
    }

    /// Runs until the fiber suspends. Returns whether it can be resumed again.
    pub fn resume(&mut self) -> bool {
        let caller = machine::leave_stack_for(self.header);
        let can_go_on = self.body.resume(()).as_yield().is_some();
        machine::return_to_stack(caller);
        can_go_on
    }

    /// Abandons the fiber where it is, and leaves its stack to the next one.
    pub fn discard(self) {
        machine::give_back_stack(self.header);
    }

    /// Hands control from the running fiber back to whoever resumed it. Panics if no fiber is running.
    pub fn suspend() {
        // SAFETY: this is the running stack's header, and a fiber's code runs below the frame that owns its yielder.
        unsafe {
            let header = &mut *machine::running_stack();
            let yielder = header.yielder.as_ref().expect("a fiber is running");
            header.note_depth();
            yielder.suspend(());
        }
    }
}
