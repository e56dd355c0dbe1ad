//! Signals. One that has listeners reaches them last in the next poll; any other takes its default action at once.

use std::cell::RefCell;
use std::collections::BTreeMap;

use everyorder_engine::{Call, Js, Result, Value};
use everyorder_kernel::{Errno, HandleEvent, HandleId};

use super::process_methods::PID;
use super::worker;
use crate::resource::{self, Handle};
use crate::{Ending, shape, trace, world};

const SIGKILL: i32 = 9;
const SIGUSR1: i32 = 10;
const SIGSTOP: i32 = 19;
const LAST_SIGNAL: i32 = 64;
/// `SIGCHLD`, `SIGCONT`, `SIGURG` and `SIGWINCH` do nothing by default, and Node ignores `SIGPIPE` and `SIGXFSZ`.
const IGNORED: [i32; 6] = [17, 18, 23, 28, 13, 25];
/// A shell adds this to the number of the signal that ended a process.
const KILLED: i32 = 128;

/// The signal that each handle waits for.
pub type Watchers = RefCell<BTreeMap<HandleId, i32>>;

pub fn create(js: Js) -> Result<Value> {
    let class = resource::handle_class(js, "Signal", construct, &[("start", start), ("stop", stop)])?;
    js.object().with("Signal", class)
}

fn construct(call: &Call) -> Result<Value> {
    let (js, watchers) = (call.js, &worker::process(call.js).signal_watchers);
    let id = world::kernel(js).add_wakeup(world::thread(js));
    Handle::attach(call.this(), id, "SIGNALWRAP", move |handle, event| {
        if let HandleEvent::Closed = event {
            trace::rename(js, "close", || "a signal's listener".into());
            watchers.borrow_mut().remove(&id);
        }
        let signal = watchers.borrow().get(&id).copied();
        if let Some(signal) = signal {
            trace::rename(js, "signal", || name_of(signal));
            handle.resource.call("onsignal", (signal,));
        }
    })?;
    call.ok(())
}

fn name_of(signal: i32) -> String {
    shape::constant_name(&["os", "signals"], signal.into()).map_or_else(|| signal.to_string(), str::to_owned)
}

fn start(call: &Call) -> Result<Value> {
    let (signal, watchers) = (call.arg(0).to_i32()?, &worker::process(call.js).signal_watchers);
    resource::with_handle(call, |id| match signal {
        SIGKILL | SIGSTOP => Err(Errno::EINVAL),
        _ => Ok(watchers.borrow_mut().insert(id, signal)),
    })
}

fn stop(call: &Call) -> Result<Value> {
    resource::with_handle(call, |id| Ok(worker::process(call.js).signal_watchers.borrow_mut().remove(&id)))
}

/// `process._kill`. The only other processes are the parent and `init`, which may be probed with signal 0.
pub fn kill(call: &Call) -> Result<Value> {
    let (js, pid, signal) = (call.js, call.arg(0).to_i32()?, call.arg(1).to_i32()?);
    call.ok(resource::status(match pid {
        _ if !(0..=LAST_SIGNAL).contains(&signal) => Err(Errno::EINVAL),
        1 => Err(Errno::EPERM),
        _ if ![0, -1, PID, -PID, PID - 1].contains(&pid) => Err(Errno::ESRCH),
        _ if signal == 0 => Ok(()),
        _ if pid == PID - 1 || pid == -1 => world::not_simulated(js, "a signal to another process"),
        _ => Ok(raise(js, signal)),
    }))
}

/// Sends a signal to the process that `js` belongs to.
pub fn raise(js: Js, signal: i32) {
    let mut is_handled = IGNORED.contains(&signal);
    for (&id, &watched) in worker::process(js).signal_watchers.borrow().iter() {
        if watched == signal && world::kernel(js).is_open(id) {
            is_handled = true;
            world::kernel(js).catch_signal(id);
        }
    }
    match signal {
        _ if is_handled => {}
        SIGUSR1 => world::not_simulated(js, "the inspector, which SIGUSR1 starts"),
        SIGSTOP..=22 => world::not_simulated(js, "a signal that suspends the process"),
        _ if worker::is_main_thread(js) => world::exit(js, KILLED + signal),
        _ => world::of(js).finish(Ending::Exited(KILLED + signal)),
    }
}
