//! The life of a child process: its stack, what the shell's programs need of the run, and how it becomes Node.

use std::cell::{Cell, OnceCell, RefCell};

use everyorder_engine::{Js, Result};
use everyorder_kernel::disk::Request;
use everyorder_kernel::{Errno, ExitStatus, Kernel, Pid, ThreadId, Time};
use everyorder_shell::{Invocation, StandIns, System};

use super::descriptors;
use super::disk::Outcome;
use super::stacks::Depth;
use super::world::{self, World};
use super::{boot, clock, environment, lifecycle, process, process_object, realm, signals, threads};
use crate::trace::{self, Place};
use crate::version::internals;
use crate::{Ending, Program};

/// From the start of Node until that of its script, on a quiet machine.
const NODE_START_TIME: Time = Time::from_millis(24);
/// Children that start together begin their scripts this far apart, up to a limit. No real ones keep in step for ever.
const STAGGER: Time = Time::from_millis(1);
const LONGEST_STAGGER: Time = Time::from_millis(8);

/// What a run keeps about its children.
#[derive(Default)]
pub(crate) struct Children {
    exist: Cell<bool>,
    stand_ins: OnceCell<StandIns>,
    /// Runtimes that have booted, and wait for a child to be.
    spares: RefCell<Vec<Js>>,
    /// How many children have become Node.
    nodes: Cell<usize>,
    /// When the latest of them begins its script.
    last_script: Cell<Time>,
}

impl Children {
    pub(crate) fn exist(&self) -> bool {
        self.exist.get()
    }

    pub(crate) fn nodes(&self) -> usize {
        self.nodes.get()
    }

    /// When a Node that starts `now` begins its script.
    fn book_script(&self, now: Time) -> Time {
        let earliest = now + NODE_START_TIME;
        self.last_script.update(|last| (last + STAGGER).clamp(earliest, earliest + LONGEST_STAGGER));
        self.last_script.get()
    }
}

/// Boots runtimes ahead of the run's first choice, so that they are in every checkpoint and no run boots them again.
pub(crate) fn boot_spares(world: &'static World) {
    let spares = (0..world.setup.spare_runtimes).map(|_| boot_blank(world, world.main, true)).collect();
    world.children.spares.replace(spares);
}

/// A runtime with all that does not depend on its program, as in Node's own snapshot.
fn boot_blank(world: &'static World, thread: ThreadId, loads_ahead: bool) -> Js {
    let (js, was_open) =
        (lifecycle::new_runtime(world, thread, Program::default(), Depth::BOOT), world.chooser.is_open());
    world.chooser.close();
    let modules = internals::CHILD_MODULES.iter().filter(|_| loads_ahead);
    let booted = boot::bootstrap(js)
        .and_then(|()| modules.copied().try_for_each(|id| realm::require_builtin(js, id).map(drop)));
    check_start(js, booted);
    js.freeze_heap();
    if was_open {
        world.chooser.open();
    }
    js
}

fn check_start<T>(js: Js, result: Result<T>) -> T {
    let crash =
        |_| world::of(js).finish(Ending::Crashed(format!("A child did not start: {}", js.catch_text())));
    result.unwrap_or_else(crash)
}

/// Tells Node's options from the script and its arguments: how many of these words are options.
pub(crate) type CountOptions = fn(Js, &[String]) -> Result<usize>;

/// Serves one call of `spawn`, and all the processes that follow from it.
pub(crate) struct Launch {
    world: &'static World,
    count_options: CountOptions,
    /// The program's frames at that call.
    asked_at: Vec<Place>,
}

impl Launch {
    pub(crate) fn here(js: Js, count_options: CountOptions) -> &'static Self {
        let world = world::of(js);
        world.children.exist.set(true);
        threads::share_time(js);
        Box::leak(Box::new(Self { world, count_options, asked_at: world::async_stack(js) }))
    }

    fn adopt(&self, js: Js, thread: ThreadId, Invocation { mut args, env }: Invocation) -> Result<()> {
        let cwd = self.world.kernel.borrow_mut().files(thread).cwd().to_owned();
        process_object::set_argv0(js, args.remove(0));
        let mut words = args.split_off((self.count_options)(js, &args)?).into_iter().peekable();
        words.next_if(|word| word == "--");
        let program = Program {
            entry: words.next().unwrap_or_default(),
            args: words.collect(),
            exec_args: args,
            env,
            cwd,
        };
        self.world.attach(js, thread, program, None);
        environment::fill(js)?;
        realm::require_builtin(js, "internal/options")?.call_method("refreshOptions", ())?;
        clock::restart(js, NODE_START_TIME)?;
        trace::install(js)
    }
}

impl System for Launch {
    fn kernel(&self) -> &RefCell<Kernel> {
        &self.world.kernel
    }

    fn switch(&self, thread: ThreadId) {
        self.world.switch(thread, false);
        process::stop_child_if_down(self.world, thread);
    }

    fn call(&self, thread: ThreadId, request: &Request) -> Outcome {
        // The parent itself only looks for the program.
        if self.world.running_js().is_some() {
            return self.world.kernel.borrow_mut().call(thread, request);
        }
        let outcome = descriptors::call(self.world, thread, request);
        process::stop_child_if_down(self.world, thread);
        outcome
    }

    fn start(&self, parent: ThreadId, child: ThreadId, body: Box<dyn FnOnce()>) {
        process::set_owner(self.world, child, process::owner(self.world, parent));
        self.world.spawn(child, Depth::PROCESS.stack_size(), body);
    }

    fn exit(&self, thread: ThreadId, status: ExitStatus) -> ! {
        process::end_own(self.world, thread, status)
    }

    fn kill(&self, thread: ThreadId, pid: Pid, signal: i32) -> std::result::Result<(), Errno> {
        signals::send(self.world, thread, pid, signal)
    }

    fn run_node(&self, thread: ThreadId, invocation: Invocation) -> ! {
        let (world, awake) = (self.world, self.world.children.book_script(self.world.kernel.borrow().now()));
        while world.kernel.borrow().now() < awake {
            world.kernel.borrow_mut().park(thread, awake);
            self.switch(thread);
        }
        let mut words = invocation.args.iter().map(String::as_str).chain(invocation.variable("NODE_OPTIONS"));
        let loads_ahead = !words.any(internals::is_read_by_child_modules);
        world.children.nodes.update(|count| count + usize::from(loads_ahead));
        let spare = loads_ahead.then(|| world.children.spares.borrow_mut().pop()).flatten();
        let js = spare.unwrap_or_else(|| boot_blank(world, thread, loads_ahead));
        js.set_stack_size(Depth::PROCESS.0);
        check_start(js, self.adopt(js, thread, invocation));
        let process = world.kernel.borrow().process_of(thread);
        signals::prepare(&mut world.kernel.borrow_mut(), process);
        world.kernel.borrow_mut().files(thread).hold_for_node();
        threads::share_time(js);
        lifecycle::run_to_exit(js, boot::run_main)
    }

    fn refuse(&self, what: &str) -> ! {
        self.world.refuse_at(what, &self.asked_at)
    }

    fn outside(&self, work: &(dyn Fn() -> String + Sync)) -> String {
        everyorder_engine::outside(work)
    }

    fn stand_ins(&self) -> &StandIns {
        let world = self.world;
        world.children.stand_ins.get_or_init(|| StandIns::new(&world.setup.stand_ins))
    }

    /// It only looks. The answer decides between `ENOENT` and no verdict, never between two verdicts.
    fn is_installed(&self, name: &str) -> bool {
        everyorder_engine::outside(|| {
            std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
                .any(|folder| folder.join(name).is_file())
        })
    }
}
