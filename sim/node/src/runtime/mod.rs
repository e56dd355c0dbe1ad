//! The core that every binding stands on: threads and processes, start-up, the loop's callbacks and the arena's boundary.
//!
//! It knows no binding, except the four whose state the loop itself reads: `async_wrap`, `errors`, `task_queue` and `timers`.

pub mod async_wrap;
pub mod boot;
pub mod boundary;
pub mod calendar;
pub(crate) mod children;
pub mod clock;
pub(crate) mod code_cache;
pub(crate) mod collector;
pub(crate) mod databases;
pub(crate) mod descriptors;
pub mod disk;
pub mod encoding;
pub mod environment;
pub mod errors;
pub mod event_loop;
pub mod half;
pub mod held_fixed;
mod idle_intervals;
pub mod lifecycle;
mod native_paths;
pub mod natives;
mod output;
pub mod process;
pub mod process_object;
pub mod realm;
pub(crate) mod remedy;
pub mod resource;
pub mod shape;
pub mod signals;
pub(crate) mod slow;
pub(crate) mod stacks;
pub mod standard_input;
pub mod task_queue;
pub mod test_runner;
pub mod threads;
pub mod timers;
pub mod variation;
pub mod watchdog;
pub mod world;
