//! Sending a signal. The kernel delivers it; here are the cases that end the run or are not simulated.

use everyorder_kernel::signal::{self, Disposition, SIGPIPE, SIGUSR1, SIGXFSZ};
use everyorder_kernel::{Errno, ExitStatus, Kernel, Pid, ProcessId, SharedStep, Subject, ThreadId};

use super::process;
use super::world::World;

/// What Node does about signals as it starts.
pub(crate) fn prepare(kernel: &mut Kernel, process: ProcessId) {
    kernel.reset_signals(process);
    [SIGPIPE, SIGXFSZ].into_iter().for_each(|signal| kernel.ignore_signal(process, signal));
}

/// The `kill` system call. It does not return if it ends the sender.
pub(crate) fn send(world: &World, sender: ThreadId, pid: Pid, signal: i32) -> Result<(), Errno> {
    if !(0..=signal::LAST).contains(&signal) {
        return Err(Errno::EINVAL);
    }
    let own = world.kernel.borrow().process_of(sender);
    let can_be_noticed = pid != own.pid() || world.kernel.borrow().is_child(own);
    if can_be_noticed && world.kernel.borrow().has_neighbours(sender) {
        world.kernel.borrow_mut().hold_before(sender, SharedStep::Signal, |_| Subject::Signal(signal));
        world.switch(sender, true);
    }
    let mut recipients = world.kernel.borrow().recipients(sender, pid)?;
    if recipients.is_empty() && signal != 0 {
        world.refuse("a signal to a process outside the program");
    }
    recipients.sort_by_key(|&process| process == own);
    recipients.into_iter().for_each(|process| deliver(world, sender, process, signal));
    Ok(())
}

pub(crate) fn deliver(world: &World, sender: ThreadId, process: ProcessId, signal: i32) {
    let kernel = world.kernel.borrow();
    let (disposition, is_child) = (kernel.disposition(process, signal), kernel.is_child(process));
    let is_own = kernel.process_of(sender) == process;
    // Node's handler for `SIGUSR1` is there from the moment that it ignores `SIGXFSZ`.
    let is_node = kernel.disposition(process, SIGXFSZ) != Disposition::End;
    drop(kernel);
    match disposition {
        Disposition::End if signal == SIGUSR1 && is_node => {
            world.refuse("the inspector, which SIGUSR1 starts")
        }
        Disposition::Suspend if !is_child => world.refuse("a signal that suspends the process"),
        Disposition::End => process::end(world, sender, process, ExitStatus::Signal(signal)),
        _ => world.kernel.borrow_mut().send_signal(process, signal),
    }
    if is_own && disposition == Disposition::Suspend {
        world.switch(sender, false);
    }
}
