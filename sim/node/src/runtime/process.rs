//! The Node processes of a run: starting them, and starting them again when they have been killed.

use everyorder_engine::Js;
use everyorder_kernel::signal::SIGKILL;
use everyorder_kernel::{ExitStatus, HandleEvent, HostId, ProcessId, Source, Subject, ThreadId, Time};
use everyorder_peers::ClientLoop;

use super::stacks::Depth;
use super::world::{self, World};
use super::{boot, disk, event_loop, lifecycle, signals};
use crate::Ending;
use crate::setup::{Happening, Process};

const CLIENT_STACK: usize = 128 << 10;
/// Enough for a server to look up its address and listen.
const TURNS_OF_HEAD_START: usize = 16;

/// What a process's runtime knows of its place in the scenario.
pub(crate) struct Role {
    pub(crate) process: &'static Process,
    /// Whether it is the scenario's program, or the one that recovers after it.
    pub(crate) is_main: bool,
}

pub(crate) fn role(js: Js) -> Option<&'static Role> {
    js.try_state()
}

/// The scenario's process that the thread's is, or descends from.
pub(crate) fn owner(world: &World, thread: ThreadId) -> &Process {
    let owners = world.owners.borrow();
    let listed = (!owners.is_empty()).then(|| owners.get(&world.kernel.borrow().process_of(thread)).copied());
    listed.flatten().unwrap_or(&world.setup.main)
}

pub(crate) fn set_owner(world: &World, thread: ThreadId, owner: &'static Process) {
    world.owners.borrow_mut().insert(world.kernel.borrow().process_of(thread), owner);
}

/// Boots the scenario's other processes, and lets them run until they wait.
pub(crate) fn start_others(world: &'static World) {
    for process in &world.setup.others {
        start(world, process, world.host(process.address), Time::ZERO, false);
    }
    for _ in (0..TURNS_OF_HEAD_START).take_while(|_| !world.setup.others.is_empty()) {
        world.switch(world.main, false);
    }
}

pub(crate) fn start_clients(world: &'static World) {
    let host = world.kernel.borrow().host_of(world.main);
    for (client, response) in world.setup.clients.iter().zip(&world.responses) {
        let switch = Box::new(move |thread| world.switch(thread, false));
        let client = ClientLoop::new(client, &world.kernel, host, response, switch);
        world.spawn(client.thread, CLIENT_STACK, move || client.run());
    }
}

/// Boots on the caller's stack, so that one checkpoint serves every order of what follows.
fn start(world: &'static World, process: &'static Process, host: HostId, at: Time, is_main: bool) {
    let program = process.recover.as_ref().filter(|_| is_main).unwrap_or(&process.program);
    let thread = {
        let mut kernel = world.kernel.borrow_mut();
        let id = kernel.add_process(host, &program.cwd);
        if process.is_stand_in {
            kernel.mark_stand_in(id);
        }
        let thread = kernel.add_thread(id, None);
        kernel.park(thread, at);
        thread
    };
    set_owner(world, thread, process);
    let js = lifecycle::boot_runtime(world, thread, program.clone(), Depth::BOOT, Role { process, is_main });
    if is_main {
        world.primary.set(thread);
    }
    world.spawn(thread, Depth::PROCESS.stack_size(), move || {
        js.set_stack_size(Depth::PROCESS.0);
        run(js)
    });
}

pub(crate) fn run(js: Js) -> ! {
    let (thread, now) = (world::thread(js), world::kernel(js).now().floor());
    let process = world::kernel(js).process_of(thread);
    signals::prepare(&mut world::kernel(js), process);
    for &(at, happening) in role(js)
        .iter()
        .flat_map(|role| &role.process.happenings)
        .filter(|&&(at, _)| at > now || now == Time::ZERO)
    {
        let mut kernel = world::kernel(js);
        let alarm = kernel.add_source(thread, Source::ScenarioEvent, Subject::None);
        kernel.set_referenced(alarm, false);
        kernel.post(thread, alarm, 0, at - now);
        event_loop::listen(js, alarm, move |js, event| match (event, happening) {
            (HandleEvent::Posted(_), Happening::Signal(signal)) => {
                signals::deliver(world::of(js), thread, process, signal)
            }
            (HandleEvent::Posted(_), Happening::Kill { cuts_power, restart_at }) => {
                world::kernel(js).kill(thread, cuts_power, restart_at);
                die(js, restart_at)
            }
            _ => {}
        });
    }
    // Until its script starts, a process does only what Node does, which goes the ordinary way.
    world::of(js).chooser.close();
    lifecycle::run_to_exit(js, boot::run_main)
}

/// Ends a process that the kernel has stopped, and starts it again at `restart_at`.
pub(crate) fn die(js: Js, restart_at: Option<Time>) -> ! {
    let (world, thread) = (world::of(js), world::thread(js));
    stop_child_if_down(world, thread);
    // A worker leaves this to its process's first thread.
    if let Some(role) = role(js) {
        let (id, host) = (world.kernel.borrow().process_of(thread), world.kernel.borrow().host_of(thread));
        world.kernel.borrow_mut().end_process(id, KILLED);
        match restart_at {
            Some(at) => start(world, role.process, host, at, role.is_main),
            None if role.is_main => world.end_main(thread, Ending::Exited(KILLED.shell_code())),
            None => {}
        }
    }
    world.end_thread(thread)
}

/// A child that a fault has stopped stays down.
pub(crate) fn stop_child_if_down(world: &World, thread: ThreadId) {
    let process = world.kernel.borrow().process_of(thread);
    if world.kernel.borrow().is_down(thread) && world.kernel.borrow().is_child(process) {
        end_now(world, thread, KILLED)
    }
}

const KILLED: ExitStatus = ExitStatus::Signal(SIGKILL);

/// The process ends by itself.
pub(crate) fn exit(js: Js, status: ExitStatus) -> ! {
    let (world, thread) = (world::of(js), world::thread(js));
    world::kernel(js).finish_all_jobs(thread);
    disk::flush_output(js);
    if role(js).is_some_and(|role| role.is_main) {
        world::kernel(js).before_exit(thread);
        // If the power has just failed, the program starts again.
        world::stop_if_down(js);
    }
    end_own(world, thread, status)
}

pub(crate) fn end_own(world: &World, thread: ThreadId, status: ExitStatus) -> ! {
    let process = world.kernel.borrow().process_of(thread);
    if world.kernel.borrow().is_child(process) {
        world.kernel.borrow_mut().hold_before_exit(thread);
        world.switch(thread, true);
    }
    end_now(world, thread, status)
}

fn end_now(world: &World, thread: ThreadId, status: ExitStatus) -> ! {
    let process = world.kernel.borrow().process_of(thread);
    end(world, thread, process, status);
    unreachable!("a process that has ended does not run")
}

/// Ends a process, and with the scenario's program the run. It does not return if that is the process of `thread`.
pub(crate) fn end(world: &World, thread: ThreadId, process: ProcessId, status: ExitStatus) {
    let process_of = |thread| world.kernel.borrow().process_of(thread);
    if process == process_of(world.primary.get()) {
        world.end_main(thread, Ending::Exited(status.shell_code()));
    }
    if status != ExitStatus::Code(0) && !world.kernel.borrow().is_child(process) {
        world.record_failure(status.shell_code());
    }
    world.kernel.borrow_mut().exit_process(process, status);
    if process == process_of(thread) {
        world.end_thread(thread)
    }
}
