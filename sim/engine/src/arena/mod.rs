//! One address range that holds everything a run owns, so that a snapshot is a copy of its pages.
//!
//! Code inside a [`Machine`] allocates from the arena and runs on a stack inside it. It may be
//! rewound to any [`Snapshot`] or abandoned at any [`pause`], so it must not leave pointers to its
//! memory in statics, nor keep memory that was allocated outside. [`ask`], [`glance`] and [`outside`] are the
//! only ways out, and both copy their answers in.

mod allocator;
mod fault;
mod fiber;
mod heap;
mod machine;
mod mapping;
mod pages;

pub use allocator::on_out_of_memory;
pub use fiber::{Fiber, Suspender};
pub use machine::{Machine, Pause, STACK_SIZE, Snapshot, ask, glance, outside, pause};
