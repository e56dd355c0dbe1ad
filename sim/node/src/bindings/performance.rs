//! The clock of `performance`, and the moments of start-up. Start-up takes no virtual time.
//! No garbage collection is ever reported.

use everyorder_engine::{Js, Result, Value};
use everyorder_kernel::Time;

use super::inert::ignore;
use super::process_methods::nanoseconds;
use super::worker;
use crate::{library, world};

/// Indices into `milestones`.
#[derive(Clone, Copy)]
pub enum Milestone {
    LoopStart = 5,
    LoopExit = 6,
}

struct Milestones(Value);

pub fn create(js: Js) -> Result<Value> {
    let (origin, now) = (process_start(js), world::kernel(js).now().as_nanos() as f64);
    let (wall_clock, start) =
        (world::kernel(js).wall_clock(origin).as_micros() as f64, origin.as_nanos() as f64);
    let milestones = js.typed_array_from(&[wall_clock, start, now, start, start, -1.0, -1.0, now])?;
    js.set_state(Milestones(milestones.clone()));
    js.functions(&[
        ("now", |call| call.ok(uptime_nanoseconds(call.js) / 1e6)),
        ("markBootstrapComplete", ignore),
        ("setupObservers", ignore),
        ("installGarbageCollectionTracking", ignore),
        ("removeGarbageCollectionTracking", ignore),
        ("loopIdleTime", |call| call.ok(idle_milliseconds(call.js, call.js))),
        ("createELDHistogram", |call| library::forward(call, "histogram", "createELDHistogram")),
    ])?
    .with(
        "Histogram",
        js.class("Histogram", |call| library::forward(call, "histogram", "createHistogram"), &[])?,
    )?
    .with("milestones", milestones)
}

/// All threads of a process measure from this moment.
fn process_start(js: Js) -> Time {
    *worker::process(js).started.get_or_init(|| world::kernel(js).now())
}

/// Reads the clock on the program's behalf.
pub fn uptime_nanoseconds(js: Js) -> f64 {
    (nanoseconds(js) - process_start(js).as_nanos()) as f64
}

pub fn mark(js: Js, milestone: Milestone) {
    if let Some(Milestones(milestones)) = js.try_state() {
        // To the library, zero means not yet.
        milestones.set_element(milestone as usize, world::kernel(js).now().as_nanos().max(1) as f64);
    }
}

/// When the thread's loop started, in milliseconds on the monotonic clock.
pub fn loop_start(js: Js) -> Option<f64> {
    let Milestones(milestones) = js.try_state()?;
    Some(milestones.element::<f64>(Milestone::LoopStart as usize).filter(|started| *started > 0.0)? / 1e6)
}

/// How long the loop of `js` has waited for events. To `reader`, that is a reading of the clock.
pub fn idle_milliseconds(js: Js, reader: Js) -> f64 {
    nanoseconds(reader);
    world::kernel(reader).idle_time(world::thread(js)).as_nanos() as f64 / 1e6
}
