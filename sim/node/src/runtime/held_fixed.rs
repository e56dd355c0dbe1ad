//! What a run has touched that real machines vary and no search does.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use everyorder_engine::{Js, Value};
use everyorder_kernel::ThreadId;
use serde::{Deserialize, Serialize};

use super::{test_runner, world};

/// V8 takes some tens of milliseconds for this many steps, which a timer would notice.
const LONG_COMPUTATION: u64 = 20_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HeldFixed {
    /// The program set a timer or read a clock, so a delay past the bounds could change its result.
    DelayBounds,
    /// Computing takes no time, and the program read a clock, or computed for long after it set a timer.
    ComputingTime,
    /// It read the date.
    Date,
    /// It generated a key pair or a prime, or signed or encrypted in a way that is random on Node.
    Keys,
    /// It read how much memory is used or free.
    MemoryFigures,
    /// Threads share a buffer, and are never switched between two plain accesses to it.
    SharedMemory,
    /// It asked for the number of cores, the load or the host's name.
    Machine,
    /// It looked for one of the system's files, such as `/etc/hosts`. The simulated disk has none.
    SystemFiles,
    /// Its own code names a file's access time, which reading does not change.
    AccessTimes,
    /// A UDP socket's buffer or a listener's backlog held more than on Linux.
    SocketQueues,
    /// A mock or a fake has answered with a promise, and nothing is slow.
    Fakes,
}

impl HeldFixed {
    /// Whether it alone keeps a search from being complete. The clock's facts raise doubts of their own, unless the
    /// program only waits on it.
    pub fn withholds_complete(self) -> bool {
        !matches!(self, Self::DelayBounds | Self::ComputingTime | Self::Date)
    }
}

#[derive(Default)]
pub(crate) struct Touched {
    facts: RefCell<BTreeSet<HeldFixed>>,
    /// The thread that first depended on time, and how many steps it had made by then.
    timed_from: Cell<Option<(Js, u64)>>,
}

impl Touched {
    pub(crate) fn facts(&self) -> BTreeSet<HeldFixed> {
        let computed = self.timed_from.get().is_some_and(|(js, steps)| js.steps() - steps > LONG_COMPUTATION);
        self.facts.borrow().iter().copied().chain(computed.then_some(HeldFixed::ComputingTime)).collect()
    }

    /// Takes what there is to know from a thread whose runtime is about to be discarded.
    pub(super) fn let_go_of(&self, thread: ThreadId) {
        if self.timed_from.get().is_some_and(|(js, _)| world::thread(js) == thread) {
            self.facts.replace(self.facts());
            self.timed_from.set(None);
        }
    }
}

/// For a fact that is not the doing of the running code.
pub(crate) fn record(js: Js, fact: HeldFixed) {
    world::of(js).touched.facts.borrow_mut().insert(fact);
}

/// The running code depends on `fact`. That counts unless it is Node's start-up or a test runner.
pub(crate) fn touch(js: Js, fact: HeldFixed) {
    let world = world::of(js);
    let Touched { facts, timed_from } = &world.touched;
    if facts.borrow().contains(&fact)
        || !world.chooser.is_open()
        || test_runner::caller(js) == test_runner::Caller::Runner
    {
        return;
    }
    facts.borrow_mut().insert(fact);
    if fact == HeldFixed::DelayBounds {
        timed_from.set(Some((js, js.steps())));
    }
}

/// The shared buffers that Node makes for itself, and uses only through `Atomics`.
#[derive(Default)]
struct NodesBuffers(RefCell<Vec<Value>>);

pub(crate) fn note_nodes_buffer(buffer: &Value) {
    buffer.js().state::<NodesBuffers>().0.borrow_mut().push(buffer.clone());
}

/// A shared buffer is being put in a message.
pub(crate) fn share(buffer: &Value) {
    if !buffer.js().state::<NodesBuffers>().0.borrow().contains(buffer) {
        touch(buffer.js(), HeldFixed::SharedMemory);
    }
}
