//! What all threads of a run share, and the ways in which a run ends.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::BTreeMap;
use std::net::IpAddr;

use everyorder_engine::{Fiber, Js};
use everyorder_kernel::disk::{Disk, Files, Request, Target};
use everyorder_kernel::fault::{FaultKind, ScriptedResult};
use everyorder_kernel::{Config, ExitStatus, HostId, Kernel, ProcessId, ThreadId, Time};

use everyorder_peers::Response;

use super::boot::Extensions;
use super::boundary::{self, OutsideChooser, OutsideProject};
use super::children::Children;
use super::held_fixed;
use super::output::Output;
pub(crate) use super::output::print;
use super::process;
use crate::trace::{Place, Tracer};
use crate::{Awaited, Ending, Happening, Limit, LiveHandle, Process, Program, Run, Setup};

/// A garbage collection writes to most pages, which a restore must then copy back. So a short run should have none.
const HEAP_BETWEEN_COLLECTIONS: usize = 48 << 20;

pub(crate) struct World {
    pub(crate) kernel: RefCell<Kernel>,
    pub(crate) setup: Setup,
    pub(crate) extensions: Extensions,
    /// The thread on the machine's own stack.
    pub(crate) main: ThreadId,
    /// The first thread of the scenario's program, or of the one that has recovered after it.
    pub(crate) primary: Cell<ThreadId>,
    pub(crate) tracer: Option<RefCell<Tracer>>,
    pub(crate) chooser: OutsideChooser,
    pub(crate) remarks: RefCell<Vec<crate::Remark>>,
    pub(crate) touched: held_fixed::Touched,
    pub(crate) responses: Vec<RefCell<Response>>,
    pub(crate) shared: super::threads::SharedValues,
    /// One for each of the setup's databases.
    pub(crate) histories: Vec<RefCell<Vec<crate::database::Exchange>>>,
    /// The thread that runs, and the engine of each that has one.
    current: Cell<ThreadId>,
    engines: RefCell<BTreeMap<ThreadId, Js>>,
    fibers: RefCell<BTreeMap<ThreadId, Fiber>>,
    retired: RefCell<Vec<ThreadId>>,
    pub(super) output: Output,
    pub(crate) children: Children,
    /// The scenario's process that each process is, or descends from. The program's own are left out.
    pub(super) owners: RefCell<BTreeMap<ProcessId, &'static Process>>,
    /// Set once the main process has ended, while the clients read what it sent.
    ending: RefCell<Option<Ending>>,
    exit_cause: RefCell<Option<crate::ExitCause>>,
    /// The exit code of the first of the scenario's other processes that has failed. It becomes the run's.
    first_failure: Cell<Option<i32>>,
}

/// What one JavaScript runtime knows of its surroundings.
struct Surroundings {
    world: &'static World,
    thread: ThreadId,
    program: Program,
    /// How a thread other than the main one ends.
    on_exit: Option<Box<dyn Fn(Js, i32)>>,
}

impl World {
    pub(crate) fn new(setup: Setup, extensions: Extensions) -> &'static Self {
        let chooser = OutsideChooser::default();
        let config = Config {
            bounds: setup.bounds,
            random_seed: setup.random_seed,
            zone: setup.zone.clone(),
            faults: setup.faults.clone(),
            stop_at: setup.stop_at,
            epoch: setup.epoch,
            notes_states: setup.notes_states,
        };
        let mut kernel = Kernel::new(Box::new(chooser.clone()), config);
        let hosts = setup.processes().map(|process| process.address).collect::<Vec<_>>();
        for (_, &address) in
            hosts.iter().enumerate().filter(|&(place, address)| !hosts[..place].contains(address))
        {
            kernel.add_host(address, prepare_disk(&setup, address));
        }
        let host = kernel.host_at(setup.main.address).expect("it has just been added");
        let process = kernel.add_process(host, &setup.main.program.cwd);
        let main = kernel.add_thread(process, None);
        let world: &'static Self = Box::leak(Box::new(Self {
            kernel: RefCell::new(kernel),
            main,
            tracer: setup.traces.then(RefCell::default),
            chooser,
            touched: Default::default(),
            responses: vec![RefCell::new(Ok(Vec::new())); setup.clients.len()],
            shared: Default::default(),
            histories: vec![RefCell::default(); setup.databases.len()],
            primary: Cell::new(main),
            current: Cell::new(main),
            engines: RefCell::default(),
            remarks: RefCell::default(),
            fibers: RefCell::default(),
            retired: RefCell::default(),
            output: Output::new(),
            children: Children::default(),
            owners: RefCell::default(),
            ending: RefCell::default(),
            exit_cause: RefCell::default(),
            first_failure: Cell::default(),
            setup,
            extensions,
        }));
        world.chooser.connect(world);
        // Memory can run out in the middle of any change of state, so the report reads only the JavaScript stack.
        everyorder_engine::on_out_of_memory(|| {
            let js = world
                .engines
                .try_borrow()
                .ok()
                .and_then(|engines| engines.get(&world.current.get()).copied());
            boundary::finish(&Run::lost(Ending::Limited {
                limit: Limit::Memory,
                at: js.and_then(Place::here),
            }))
        });
        world
    }

    pub(crate) fn attach(
        &'static self,
        js: Js,
        thread: ThreadId,
        program: Program,
        on_exit: Option<Box<dyn Fn(Js, i32)>>,
    ) {
        js.set_state(Surroundings { world: self, thread, program, on_exit });
        self.engines.borrow_mut().entry(thread).or_insert(js);
        self.put_off_collection();
    }

    pub(crate) fn host(&self, address: IpAddr) -> HostId {
        self.kernel.borrow().host_at(address).expect("each process's host is added first")
    }

    pub(crate) fn running_js(&self) -> Option<Js> {
        self.engines.borrow().get(&self.current.get()).copied()
    }

    pub(crate) fn engines(&self) -> Vec<Js> {
        self.engines.borrow().values().copied().collect()
    }

    pub(crate) fn freeze_heaps(&self) {
        self.engines.borrow().values().for_each(|js| js.freeze_heap());
    }

    pub(crate) fn put_off_collection(&self) {
        for js in self.engines.borrow().values() {
            js.set_gc_threshold(js.heap_size() * 3 / 2 + HEAP_BETWEEN_COLLECTIONS);
        }
    }

    /// Gives a kernel thread a stack of its own. The thread ends when `body` returns.
    pub(crate) fn spawn(&'static self, thread: ThreadId, stack_size: usize, body: impl FnOnce() + 'static) {
        self.discard_ended_threads();
        let fiber = Fiber::new(stack_size, move || {
            body();
            self.end_thread(thread)
        });
        let Ok(fiber) = fiber else { self.finish(Ending::Limited { limit: Limit::Memory, at: None }) };
        self.fibers.borrow_mut().insert(thread, fiber);
    }

    /// A worker is about to end, and nothing refers to its runtime any more.
    pub(crate) fn retire(&self, worker: ThreadId) {
        self.retired.borrow_mut().push(worker);
    }

    /// Takes back the stacks and heaps of workers and children that will not run again.
    fn discard_ended_threads(&self) {
        let (kernel, retired) = (self.kernel.borrow(), self.retired.take());
        let has_ended = |&thread: &ThreadId| {
            let process = kernel.process_of(thread);
            // A process that has just been killed goes on until its next step that could be seen.
            let is_gone = process != kernel.process_of(self.current.get())
                && kernel.is_child(process)
                && kernel.exit_status(process).is_some();
            is_gone || retired.contains(&thread)
        };
        let (mut fibers, mut engines) = (self.fibers.borrow_mut(), self.engines.borrow_mut());
        fibers.extract_if(.., |thread, _| has_ended(thread)).for_each(|(_, fiber)| fiber.discard());
        for (thread, js) in engines.extract_if(.., |thread, _| has_ended(thread)) {
            self.touched.let_go_of(thread);
            js.discard();
        }
    }

    pub(crate) fn end_thread(&self, thread: ThreadId) -> ! {
        self.kernel.borrow_mut().exit_thread(thread);
        loop {
            self.switch(thread, false);
        }
    }

    /// Lets the kernel pick who runs, and returns when that is `thread` again.
    pub(crate) fn switch(&self, thread: ThreadId, wants_to_stay: bool) {
        let next = self.kernel.borrow_mut().next_thread(thread, wants_to_stay);
        let Some(next) = next else { self.run_dry() };
        if next == thread {
            return;
        }
        self.current.set(next);
        if thread != self.main {
            return Fiber::suspend();
        }
        // The main thread's stack is the one that all fibers return to.
        while self.current.get() != self.main {
            let next = self.current.get();
            let mut fiber = self.fibers.borrow_mut().remove(&next).expect("every other thread has a fiber");
            fiber.resume();
            self.fibers.borrow_mut().insert(next, fiber);
        }
    }

    fn keep_exit_cause(&self) {
        if self.first_failure.get().is_none() {
            self.exit_cause.replace(self.running_js().and_then(super::errors::exit_cause));
        }
    }

    /// One of the scenario's other processes has failed. The run goes on, so that the rest can react.
    pub(crate) fn record_failure(&self, code: i32) {
        self.keep_exit_cause();
        self.first_failure.set(self.first_failure.get().or(Some(code)));
    }

    /// Stops the run without a verdict, also from a thread that runs no JavaScript.
    pub(crate) fn refuse(&self, what: &str) -> ! {
        self.refuse_at(what, &self.running_js().map(async_stack).unwrap_or_default())
    }

    /// As [`World::refuse`], for what was asked for in `stack`. It blames the nearest line outside any package.
    pub(crate) fn refuse_at(&self, what: &str, stack: &[Place]) -> ! {
        let packages = stack.iter().take_while(|place| place.is_in_package()).count();
        let mut names = stack[..packages].iter().filter(|place| !super::test_runner::owns(&place.file));
        let package = names.next_back().and_then(Place::package).map(String::from);
        super::test_runner::blame_test(self);
        self.finish(Ending::NotSimulated {
            what: what.into(),
            package,
            at: stack.get(packages).or(stack.first()).cloned(),
        })
    }

    /// The run has its ending. Only a scenario's clients go on, to read what was sent to them.
    pub(crate) fn end_main(&self, thread: ThreadId, ending: Ending) -> ! {
        self.keep_exit_cause();
        if self.setup.clients.is_empty() {
            self.finish(ending)
        }
        self.ending.replace(Some(ending));
        for &thread in self.engines.borrow().keys() {
            self.kernel.borrow_mut().exit_thread(thread);
        }
        self.kernel.borrow_mut().end_children();
        self.end_thread(thread)
    }

    /// No thread will run again.
    fn run_dry(&self) -> ! {
        let ending = self.ending.take().unwrap_or_else(|| match self.setup.stop_at {
            Some(_) => Ending::Stopped,
            None => Ending::Hung { is_busy: false, handles: self.live_handles() },
        });
        self.finish(ending)
    }

    pub(crate) fn live_handles(&self) -> Vec<LiveHandle> {
        let handles = self.kernel.borrow().live_handles(self.primary.get());
        let tracer = self.tracer.as_ref().map(RefCell::borrow);
        let place = |op| tracer.as_ref().and_then(|tracer| tracer.place_of(op));
        let mut live: Vec<_> = handles
            .into_iter()
            .map(|(op, facts)| LiveHandle { what: Awaited::Handle(facts), made_at: place(op) })
            .collect();
        live.extend(tracer.iter().flat_map(|tracer| tracer.live_timer()));
        live
    }

    pub(crate) fn finish(&self, ending: Ending) -> ! {
        let mut run = Run::lost(match (self.first_failure.get(), ending) {
            (Some(code), Ending::Exited(_) | Ending::Stopped | Ending::Hung { .. }) => Ending::Exited(code),
            (_, ending) => ending,
        });
        // The kernel is busy only if a run is cut short in the middle of a call to it.
        if let Ok(mut kernel) = self.kernel.try_borrow_mut() {
            run.held_fixed.extend(kernel.has_overfull_queue().then_some(crate::HeldFixed::SocketQueues));
            (run.time, run.lateness) = (kernel.now(), kernel.lateness());
            run.has_shifted_wall_clock = kernel.has_shifted_wall_clock();
            run.undeclared = kernel.undeclared().iter().cloned().collect();
            run.refused_ports = kernel.refused_ports().iter().copied().collect();
            let disk = kernel.disk(self.main);
            if self.setup.changed_files {
                run.files = disk.changed_files();
            }
            run.files
                .extend(self.setup.final_files.iter().map(|path| (path.clone(), disk.read_file(path).ok())));
        }
        (run.remarks, run.exit_cause) = (self.remarks.take(), self.exit_cause.take());
        if run.ending == Ending::Stopped && self.tracer.is_none() {
            run.remarks = super::test_runner::without_passed_tests(run.remarks);
        }
        run.held_fixed.extend(self.touched.facts());
        ([run.stdout, run.stderr], run.stdout_digest) = self.output.take();
        run.responses = self.responses.iter().map(|response| response.replace(Ok(Vec::new()))).collect();
        run.node_children = self.children.nodes();
        if let Some(tracer) = &self.tracer {
            run.histories = self.histories.iter().map(|history| history.borrow().clone()).collect();
            run.trace = tracer.take().finish(self);
        }
        boundary::finish(&run)
    }
}

fn prepare_disk(setup: &Setup, address: IpAddr) -> Disk {
    let (mut disk, mut files) = (Disk::new(Box::new(OutsideProject)), Files::new("/"));
    let refuse = |path: &str, errno: everyorder_kernel::Errno| {
        let what = format!("a disk with the file {path:?} ({})", errno.message());
        boundary::finish(&Run::lost(Ending::NotSimulated { what, package: None, at: None }))
    };
    for (path, contents) in
        setup.processes().filter(|process| process.address == address).flat_map(|process| &process.disk)
    {
        disk.write_file(path, contents.clone()).unwrap_or_else(|errno| refuse(path, errno));
    }
    for (path, mode) in setup.permissions.iter().filter(|_| address == setup.main.address) {
        let request = Request::Chmod { target: Target::Path(path.clone()), mode: *mode };
        disk.perform(&mut files, &request, 0).map(drop).unwrap_or_else(|errno| refuse(path, errno));
    }
    everyorder_shell::install(&mut disk, &setup.stand_ins);
    let mut happenings = setup.processes().flat_map(|process| &process.happenings);
    if setup.faults.kinds.contains(&FaultKind::Power)
        || setup.faults.scripted.iter().any(|rule| rule.result == ScriptedResult::Power)
        || happenings.any(|(_, happening)| matches!(happening, Happening::Kill { cuts_power: true, .. }))
    {
        disk.track_unsynced();
    }
    disk
}

#[inline]
fn surroundings(js: Js) -> &'static Surroundings {
    js.try_state().expect("every runtime is attached to the world")
}

pub(crate) fn of(js: Js) -> &'static World {
    surroundings(js).world
}

/// Never hold it across a call into JavaScript.
#[inline]
pub(crate) fn kernel(js: Js) -> RefMut<'static, Kernel> {
    stop_if_down(js);
    of(js).kernel.borrow_mut()
}

/// A process is killed in the middle of a call to the kernel. It stops at its next step that could be seen.
#[inline]
pub(crate) fn stop_if_down(js: Js) {
    let Surroundings { world, thread, .. } = surroundings(js);
    if world.kernel.borrow().is_down(*thread) {
        let restart_at = world.kernel.borrow().power_returns_at(*thread);
        process::die(js, restart_at);
    }
}

pub(crate) fn thread(js: Js) -> ThreadId {
    surroundings(js).thread
}

pub(crate) fn program(js: Js) -> &'static Program {
    &surroundings(js).program
}

/// Lets other threads of the process run, at a call whose order they can observe. After
/// `Kernel::park` this is how the thread blocks.
pub(crate) fn yield_thread(js: Js) {
    of(js).switch(thread(js), true);
}

/// Blocks the thread in mid-callback, for `duration` or until `Kernel::unpark`.
pub(crate) fn sleep(js: Js, duration: Time) {
    let until = kernel(js).now() + duration;
    kernel(js).park(thread(js), until);
    yield_thread(js);
}

/// Ends the process, or the worker, on the spot.
pub(crate) fn exit(js: Js, code: i32) -> ! {
    let Surroundings { world, thread, on_exit, .. } = surroundings(js);
    if let Some(on_exit) = on_exit {
        let step = everyorder_kernel::SharedStep::WorkerEnd;
        if kernel(js).hold_among_threads(*thread, step, |_| Default::default()) {
            yield_thread(js);
        }
        on_exit(js, code);
        world.end_thread(*thread)
    }
    process::exit(js, ExitStatus::Code(code as u8))
}

/// Stops the run without a verdict. The program cannot catch this.
pub(crate) fn not_simulated(js: Js, what: &str) -> ! {
    not_simulated_in(js, what, Place::stack(js))
}

/// As [`not_simulated`], for what was asked for in `stack`.
pub(crate) fn not_simulated_in(js: Js, what: &str, stack: Vec<Place>) -> ! {
    of(js).refuse_at(what, &with_causes(js, stack))
}

/// The program's frames, and in a traced run those at each step that led to the running callback.
pub(crate) fn async_stack(js: Js) -> Vec<Place> {
    with_causes(js, Place::stack(js))
}

fn with_causes(js: Js, mut stack: Vec<Place>) -> Vec<Place> {
    let tracer = of(js).tracer.as_ref().and_then(|tracer| tracer.try_borrow().ok());
    stack.extend(tracer.into_iter().flat_map(|tracer| tracer.async_stack(js)));
    stack
}

pub(crate) fn exceed(js: Js, limit: Limit) -> ! {
    of(js).finish(Ending::Limited { limit, at: Place::here(js) })
}
