//! Starting a child, and how it ends: `uv_spawn` and `uv__wait_children` of libuv's `src/unix/process.c`.
//!
//! A child ends in three steps. Its threads stop; a little later its descriptors close; then its parent is told.

use super::signal::SIGCHLD;
use super::{ExitStatus, ProcessId, Stage};
use crate::disk::{Fd, Request, flags};
use crate::event_loop::handle::Kind;
use crate::event_loop::wakeup::Caught;
use crate::{Errno, HandleId, Kernel, OpId, OpKind, Question, SharedStep, Subject, ThreadId, Time};

/// From a process's last step until Linux has freed its memory, which it does before it closes descriptors.
const EXIT_TIME: Time = Time::from_millis(1);

/// What a child gets as one of its descriptors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stdio {
    /// `/dev/null` for a standard stream, and otherwise nothing.
    Ignore,
    /// This descriptor of the parent.
    Inherit(Fd),
    /// One end of a new pair of sockets. This stream of the parent, which is still unused, gets the other.
    Pair(HandleId),
}

pub struct Spawn<'a> {
    /// What traces call the child.
    pub name: &'a str,
    /// Absolute, and without symbolic links.
    pub cwd: &'a str,
    /// For the descriptors from 0 on.
    pub stdio: &'a [Stdio],
    /// Whether it leads a group of its own.
    pub is_detached: bool,
    /// How long the program takes to start on a quiet machine.
    pub startup: Time,
}

impl Kernel {
    /// Starts a process, and returns its thread.
    pub fn spawn(&mut self, parent: ThreadId, spawn: &Spawn) -> Result<ThreadId, Errno> {
        let files = self.files(parent);
        files.require_free(2 * spawn.stdio.iter().filter(|stdio| matches!(stdio, Stdio::Pair(_))).count())?;
        if spawn.stdio.iter().any(|&stdio| matches!(stdio, Stdio::Inherit(fd) if !files.is_open(fd))) {
            return Err(Errno::EBADF);
        }
        let files = files.for_child(spawn.cwd);
        let id = self.processes.add(self.host_of(parent), files, Some(self.process_of(parent)));
        self.processes[id].name = spawn.name.into();
        if spawn.is_detached {
            self.processes[id].group = id.pid();
        }
        let op = self.name(parent, OpKind::ProcessStart, |kernel| Subject::Process(kernel.process_facts(id)));
        let start = self.launch(parent, op, spawn.startup).ready;
        let child = self.start_thread(id, op, start);
        for (fd, &stdio) in (0..).zip(spawn.stdio) {
            match stdio {
                Stdio::Ignore if fd > 2 => {}
                Stdio::Ignore => self.open_null(child, fd),
                Stdio::Inherit(own) => self.duplicate((parent, own), (child, Some(fd))).map(drop)?,
                Stdio::Pair(stream) => self.connect_child(stream, child, fd)?,
            }
        }
        Ok(child)
    }

    fn open_null(&mut self, thread: ThreadId, fd: Fd) {
        let flags = if fd == 0 { flags::O_RDONLY } else { flags::O_RDWR };
        let open = Request::Open { path: "/dev/null".into(), flags, mode: 0 };
        if let Ok(crate::disk::Reply::Descriptor(null)) = self.perform_on_disk(thread, &open) {
            self.duplicate((thread, null), (thread, Some(fd))).expect("it has just been opened");
            self.close_descriptor(thread, null).expect("it has just been opened");
        }
    }

    /// `dup2`, or without a number `dup`, from one process's table to another's or the same.
    pub fn duplicate(
        &mut self,
        (from, fd): (ThreadId, Fd),
        (to, number): (ThreadId, Option<Fd>),
    ) -> Result<Fd, Errno> {
        assert!(self.host_of(from) == self.host_of(to), "a descriptor stays on its host");
        let descriptor = self.files(from).descriptor(fd).ok_or(Errno::EBADF)?.clone();
        let number = number.map_or_else(|| self.files(to).lowest_free(), Ok)?;
        match self.files(from).endpoint(fd) {
            Some(endpoint) => self.endpoints[endpoint].holders += 1,
            None => self.disk(to).count_copy(&descriptor),
        }
        // The number need not be in use.
        let _ = self.close_descriptor(to, number);
        self.files(to).occupy(number, descriptor);
        Ok(number)
    }

    /// `uv_process_t`. It yields [`HandleEvent::Exited`](crate::HandleEvent::Exited), and until then keeps the
    /// loop alive.
    pub fn watch_child(&mut self, thread: ThreadId, child: ProcessId) -> HandleId {
        assert!(self.processes[child].parent == Some(self.process_of(thread)), "only a parent can wait");
        let op = self.threads[self.processes[child].threads[0].0].id.named("handle");
        let parent = self.threads[self.processes[child].threads[0].0].id;
        self.note_began(op, parent, OpKind::ProcessStart, |kernel| {
            Subject::Process(kernel.process_facts(child))
        });
        let handle = self.add_handle(thread, op, Kind::Child { process: child, has_exited: false });
        self.threads[thread.0].wakeups.children.push(handle);
        handle
    }

    /// `waitpid`. If the child has not ended, the thread is parked until it has, or until it catches a signal.
    pub fn wait_for_child(&mut self, thread: ThreadId, child: ProcessId) -> Option<ExitStatus> {
        assert!(self.processes[child].parent == Some(self.process_of(thread)), "only a parent can wait");
        assert!(self.processes[child].stage < Stage::Reaped, "a child is waited for once");
        let status = self.processes.reap(child);
        if status.is_none() {
            self.processes[child].awaited_by = Some(thread);
            self.scheduler.wait_in_poll(thread, Time::NEVER);
        }
        status
    }

    /// A child is about to end by itself, and may lose the processor first. The caller switches threads next.
    pub fn hold_before_exit(&mut self, thread: ThreadId) {
        let process = self.process_of(thread);
        self.hold_before(thread, SharedStep::Exit, |kernel| Subject::Process(kernel.process_facts(process)));
    }

    /// The process stops running now. A child takes a moment more to end.
    pub fn exit_process(&mut self, process: ProcessId, status: ExitStatus) {
        if !self.is_child(process) {
            return self.end_process(process, status);
        }
        self.let_jobs_outrun_death(process);
        self.stop_process(process, status);
        let (thread, op) = self.ending_of(process);
        self.note_began(op, self.threads[thread.0].id, OpKind::ProcessEnd, |kernel| {
            Subject::Process(kernel.process_facts(process))
        });
        let at = self.launch(thread, op, EXIT_TIME).ready;
        self.scheduler.die_at(thread, at);
    }

    /// The thread in whose turns the process ends, and the operation that this is.
    fn ending_of(&self, process: ProcessId) -> (ThreadId, OpId) {
        let thread = self.processes[process].threads[0];
        (thread, self.threads[thread.0].id.named(OpKind::ProcessEnd.key()))
    }

    pub(super) fn continue_exit(&mut self, process: ProcessId) {
        let (thread, op) = self.ending_of(process);
        if self.processes[process].stage == Stage::Stopped {
            self.close_descriptors(process);
            let until = self.ask_hold(thread, op, Question::Linger, self.now(), self.asker.max_delay());
            if until > self.now() {
                return self.scheduler.die_at(thread, until);
            }
        }
        self.report_exit(process);
    }

    pub(super) fn report_exit(&mut self, process: ProcessId) {
        self.processes[process].threads.iter().for_each(|&thread| self.scheduler.exit(thread));
        self.processes.bury(process);
        let Some(parent) = self.processes[process].parent else { return };
        if let Some(waiter) = self.processes[process].awaited_by.take() {
            self.unpark(waiter);
        }
        // libuv gives the signal to each loop that has a child.
        for thread in self.processes[parent].threads.clone() {
            if !self.threads[thread.0].wakeups.children.is_empty() {
                self.catch(thread, Caught::Child);
            }
        }
        self.send_signal(parent, SIGCHLD);
    }

    /// Whether a child of the loop could still end between the poll and the question which have.
    pub(crate) fn has_unfinished_child(&self, thread: ThreadId) -> bool {
        self.threads[thread.0].wakeups.children.iter().any(|&handle| {
            matches!(self.handles[handle].kind, Kind::Child { process, .. } if self.processes[process].stage < Stage::Zombie)
        })
    }

    /// Reaps every child of the loop that has ended, oldest first, whichever of them the signal was for.
    pub(crate) fn reap_children(&mut self, thread: ThreadId) -> Vec<(HandleId, ExitStatus)> {
        let mut reaped = Vec::new();
        for handle in self.threads[thread.0].wakeups.children.clone() {
            if let Kind::Child { process, has_exited } = &mut self.handles[handle].kind
                && let Some(status) = self.processes.reap(*process)
            {
                *has_exited = true;
                reaped.push((handle, status));
                self.threads[thread.0].wakeups.children.retain(|&other| other != handle);
                self.review(handle);
            }
        }
        reaped
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::signal::SIGTERM;
    use crate::testing::Machine;

    fn spawn(machine: &mut Machine, parent: ThreadId, stdio: &[Stdio]) -> ThreadId {
        let startup = Time::from_millis(5);
        machine.spawn(parent, &Spawn { name: "child", cwd: "/", stdio, is_detached: false, startup }).unwrap()
    }

    #[test]
    fn a_killed_child_ends_a_moment_later() {
        let mut machine = Machine::quiet();
        let main = machine.main;
        let child = spawn(&mut machine, main, &[]);
        let child = machine.process_of(child);
        machine.send_signal(child, SIGTERM);
        assert_eq!(machine.wait_for_child(main, child), None);
        assert_eq!(machine.next_thread(main, false), Some(main));
        assert_eq!(machine.now(), EXIT_TIME);
        assert_eq!(machine.wait_for_child(main, child), Some(ExitStatus::Signal(SIGTERM)));
    }

    #[test]
    fn a_pipe_ends_when_its_last_writer_does() {
        let mut machine = Machine::quiet();
        let main = machine.main;
        let stream = machine.add_stream(main);
        let child = spawn(&mut machine, main, &[Stdio::Ignore, Stdio::Pair(stream)]);
        let grandchild = spawn(&mut machine, child, &[Stdio::Ignore, Stdio::Inherit(1)]);
        let [child_process, grandchild_process] =
            [child, grandchild].map(|thread| machine.process_of(thread));
        let fd = machine.descriptor(stream).unwrap();
        machine.end_process(child_process, ExitStatus::Code(0));
        assert_eq!(machine.read_descriptor(main, fd, 10).unwrap_err(), Errno::EAGAIN);
        assert_eq!(machine.write_descriptor(grandchild, 1, b"late"), Ok(4));
        machine.end_process(grandchild_process, ExitStatus::Code(0));
        assert_eq!(*machine.read_descriptor(main, fd, 10).unwrap(), *b"late");
        assert!(machine.read_descriptor(main, fd, 10).unwrap().is_empty());
    }

    #[test]
    fn an_inherited_file_shares_its_offset() {
        let mut machine = Machine::quiet();
        let main = machine.main;
        let fd = machine.create("/tmp/log");
        let child = spawn(&mut machine, main, &[Stdio::Ignore, Stdio::Inherit(fd)]);
        for (thread, fd, text) in [(main, fd, "a"), (child, 1, "b"), (main, fd, "c")] {
            machine.call(thread, &Request::Write { fd, data: text.into(), position: None }).unwrap();
        }
        assert_eq!(machine.disk(main).read_file("/tmp/log").unwrap(), b"abc");
    }
}
