//! Node 24's own library, unmodified, over bindings that call the simulated kernel.
//!
//! A [`Simulation`] is the view from outside: it stops at each choice, and can be rewound to one.

#![expect(clippy::unit_arg, reason = "`call.ok(action())` is how a native returns `undefined`")]

mod bindings;
mod boot;
mod client;
mod clone;
mod encoding;
mod event_loop;
mod library;
mod lifecycle;
mod outcome;
mod port;
mod process;
mod resource;
mod setup;
mod shape;
mod simulation;
mod standard_input;
pub mod trace;
mod watchdog;
mod world;

pub use outcome::{Ending, Limit, LiveHandle, Remark, Run, TestState};
pub use setup::{Client, Happening, Limits, MAIN_ADDRESS, Process, Program, REMOTE_PROGRAM, Setup};
pub use simulation::{Checkpoint, Printer, Progress, Simulation};
