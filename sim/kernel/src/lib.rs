//! A simulated operating system in virtual time: clock, event loop, thread pool, disk, DNS and network.
//!
//! It imitates Linux under libuv 1.52, knows no JavaScript and cannot reach the host. Wherever the
//! real thing could go more than one way, it asks a [`Chooser`].

mod choice;
mod clock;
pub mod disk;
pub mod dns;
mod errno;
mod event;
mod event_loop;
pub mod fault;
mod fingerprint;
mod footprint;
mod handle;
mod kernel;
pub mod net;
mod operation;
mod packet;
mod poll;
mod pool;
mod summary;
mod thread;
mod time;
mod wakeup;
mod watch;

pub use choice::{Bounds, Choice, Chooser, Note, Ordinary, Question};
pub use errno::Errno;
pub use event::{Event, HandleEvent, Phase};
pub use event_loop::{Program, run_loop};
pub use footprint::{Footprint, Resource};
pub use handle::HandleId;
pub use kernel::{HostId, Kernel, ProcessId};
pub use operation::{OpId, digest};
pub use pool::Work;
pub use thread::ThreadId;
pub use time::Time;
