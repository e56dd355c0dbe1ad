//! Processes: each has a pid, a parent, a group, descriptors, a pool, threads, and in the end an exit status.
//!
//! Pids are never used twice, and no two hosts share one. All processes belong to one user.

pub(crate) mod child;
mod peer;
pub(crate) mod scheduler;
pub mod signal;
pub(crate) mod thread;

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};
use signal::Signals;

use crate::disk::{Fd, Files, Request};
use crate::pool::Pool;
use crate::{Errno, HostId, Kernel, ProcessFacts, ThreadId};

pub type Pid = i32;

const FIRST_PID: Pid = 4242;
/// Stands for the shell that has started the run's own processes.
const LAUNCHER: Pid = FIRST_PID - 1;
/// Takes over the children of a process that ends.
const INIT: Pid = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProcessId(usize);

impl ProcessId {
    pub fn pid(self) -> Pid {
        FIRST_PID + self.0 as Pid
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ExitStatus {
    Code(u8),
    Signal(i32),
}

impl ExitStatus {
    /// What a shell gives as `$?`.
    pub fn shell_code(self) -> i32 {
        match self {
            Self::Code(code) => code.into(),
            Self::Signal(signal) => 128 + signal,
        }
    }
}

/// The stages of a process, in the only order in which it can go through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Stage {
    Running,
    /// Its threads have stopped, and its descriptors are still open.
    Stopped,
    /// Its descriptors are closed, and its parent has not been told.
    Closed,
    Zombie,
    /// Its pid names nothing any more.
    Reaped,
}

pub(crate) struct Process {
    pub(crate) host: HostId,
    pub(crate) files: Files,
    pub(crate) pool: Pool,
    /// A fault has stopped it.
    pub(crate) is_down: bool,
    /// A scenario's client or canned service, which is not under test and never crashes.
    pub(crate) is_stand_in: bool,
    name: String,
    parent: Option<ProcessId>,
    group: Pid,
    threads: Vec<ThreadId>,
    signals: Signals,
    stage: Stage,
    status: Option<ExitStatus>,
    /// The thread that is blocked until this process ends.
    awaited_by: Option<ThreadId>,
}

impl Process {
    pub(crate) fn is_running(&self) -> bool {
        self.stage == Stage::Running
    }

    fn advance_to(&mut self, stage: Stage) {
        assert!(stage > self.stage, "a process cannot go from {:?} to {stage:?}", self.stage);
        self.stage = stage;
    }
}

#[derive(Default)]
pub(crate) struct Processes(Vec<Process>);

impl Processes {
    /// A child joins its parent's group, and any other process leads one of its own.
    fn add(&mut self, host: HostId, mut files: Files, parent: Option<ProcessId>) -> ProcessId {
        let id = ProcessId(self.0.len());
        files.set_owner(id.pid());
        self.0.push(Process {
            host,
            files,
            pool: Pool::default(),
            is_down: false,
            is_stand_in: parent.is_some_and(|parent| self[parent].is_stand_in),
            name: String::new(),
            parent,
            group: parent.map_or(id.pid(), |parent| self[parent].group),
            threads: Vec::new(),
            signals: Signals::default(),
            stage: Stage::Running,
            status: None,
            awaited_by: None,
        });
        id
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (ProcessId, &Process)> {
        self.0.iter().enumerate().map(|(index, process)| (ProcessId(index), process))
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (ProcessId, &mut Process)> {
        self.0.iter_mut().enumerate().map(|(index, process)| (ProcessId(index), process))
    }

    fn parent_pid(&self, id: ProcessId) -> Pid {
        self[id]
            .parent
            .map_or(LAUNCHER, |parent| if self[parent].stage < Stage::Zombie { parent.pid() } else { INIT })
    }

    /// The processes that `kill(pid)` of `sender` reaches.
    fn select(&self, sender: ProcessId, pid: Pid) -> Vec<ProcessId> {
        let is_meant = |(id, process): &(ProcessId, &Process)| match pid {
            1.. => id.pid() == pid,
            0 => process.group == self[sender].group,
            -1 => *id != sender,
            _ => -process.group == pid,
        };
        let is_visible = |(_, process): &(ProcessId, &Process)| {
            process.host == self[sender].host && !process.is_stand_in && process.stage < Stage::Reaped
        };
        self.iter().filter(is_visible).filter(is_meant).map(|(id, _)| id).collect()
    }

    /// Makes the process a zombie. Those that nobody here can wait for any more are reaped at once.
    fn bury(&mut self, id: ProcessId) {
        let has_parent = self[id].parent.is_some_and(|parent| self[parent].stage < Stage::Zombie);
        self[id].advance_to(if has_parent { Stage::Zombie } else { Stage::Reaped });
        for child in
            self.0.iter_mut().filter(|child| child.parent == Some(id) && child.stage == Stage::Zombie)
        {
            child.advance_to(Stage::Reaped);
        }
    }

    /// `waitpid` with `WNOHANG`.
    fn reap(&mut self, id: ProcessId) -> Option<ExitStatus> {
        (self[id].stage == Stage::Zombie).then(|| self[id].advance_to(Stage::Reaped))?;
        self[id].status
    }

    pub(crate) fn facts(&self, id: ProcessId) -> ProcessFacts {
        ProcessFacts { pid: id.pid(), name: self[id].name.clone() }
    }

    pub(crate) fn fingerprint(&self) -> u64 {
        self.0.iter().fold(0, |hash, Process { files, pool, stage, status, .. }| {
            crate::digest(&(hash, files.fingerprint(), pool.fingerprint(), stage, status))
        })
    }
}

impl Index<ProcessId> for Processes {
    type Output = Process;

    fn index(&self, id: ProcessId) -> &Process {
        &self.0[id.0]
    }
}

impl IndexMut<ProcessId> for Processes {
    fn index_mut(&mut self, id: ProcessId) -> &mut Process {
        &mut self.0[id.0]
    }
}

impl Kernel {
    /// One of the run's own processes, which writes to the run's output. `cwd` is absolute, without symbolic links.
    pub fn add_process(&mut self, host: HostId, cwd: &str) -> ProcessId {
        let mut files = Files::new(cwd);
        files.hold_for_node();
        if let Some(limit) = self.faults.storage.descriptors {
            files.limit_descriptors(limit);
        }
        self.processes.add(host, files, None)
    }

    pub fn mark_stand_in(&mut self, process: ProcessId) {
        self.processes[process].is_stand_in = true;
    }

    pub fn pid(&self, thread: ThreadId) -> Pid {
        self.process_of(thread).pid()
    }

    pub fn parent_pid(&self, thread: ThreadId) -> Pid {
        self.processes.parent_pid(self.process_of(thread))
    }

    /// Whether another of the run's processes has started it.
    pub fn is_child(&self, process: ProcessId) -> bool {
        self.processes[process].parent.is_some()
    }

    /// The children of the process with this pid that have not been reaped.
    pub fn children_of(&self, pid: Pid) -> Vec<Pid> {
        let is_child = |child: &Process| child.stage < Stage::Reaped && child.parent.is_some();
        let children = self
            .processes
            .iter()
            .filter(|&(id, child)| is_child(child) && self.processes.parent_pid(id) == pid);
        children.map(|(id, _)| id.pid()).collect()
    }

    pub fn process_facts(&self, process: ProcessId) -> ProcessFacts {
        self.processes.facts(process)
    }

    /// Known from the moment that the process stops running.
    pub fn exit_status(&self, process: ProcessId) -> Option<ExitStatus> {
        self.processes[process].status
    }

    /// Whether another process of the program runs on the thread's host.
    pub fn has_neighbours(&self, thread: ThreadId) -> bool {
        let (own, host) = (self.process_of(thread), self.host_of(thread));
        let mut others = self.processes.iter().filter(|&(id, _)| id != own);
        others.any(|(_, other)| other.host == host && other.stage < Stage::Zombie && !other.is_stand_in)
    }

    /// Ends the process on the spot. Jobs that have not taken effect never do.
    pub fn end_process(&mut self, process: ProcessId, status: ExitStatus) {
        if self.processes[process].is_running() {
            self.stop_process(process, status);
        }
        if self.processes[process].stage == Stage::Stopped {
            self.close_descriptors(process);
        }
        if self.processes[process].stage == Stage::Closed {
            self.report_exit(process);
        }
    }

    /// Kills every child of every process, on the spot.
    pub fn end_children(&mut self) {
        let children = self.processes.iter().filter(|(_, process)| process.parent.is_some());
        for child in children.map(|(id, _)| id).collect::<Vec<_>>() {
            self.end_process(child, ExitStatus::Signal(signal::SIGKILL));
        }
    }

    fn stop_process(&mut self, id: ProcessId, status: ExitStatus) {
        let process = &mut self.processes[id];
        process.advance_to(Stage::Stopped);
        process.status = Some(status);
        process.threads.iter().for_each(|&thread| self.scheduler.exit(thread));
    }

    fn close_descriptors(&mut self, process: ProcessId) {
        self.processes[process].advance_to(Stage::Closed);
        let threads = self.processes[process].threads.clone();
        threads.iter().for_each(|&thread| self.abandon_handles(thread));
        for fd in self.processes[process].files.numbers() {
            self.close_descriptor(threads[0], fd).expect("it is open");
        }
    }

    /// `close`, of a file, a pipe or a socket. No job gets ahead of it, and no fault strikes it.
    pub fn close_descriptor(&mut self, thread: ThreadId, fd: Fd) -> Result<(), Errno> {
        let Some(endpoint) = self.files(thread).endpoint(fd) else {
            return self.perform_on_disk(thread, &Request::Close { fd }).map(drop);
        };
        self.files(thread).release(fd);
        self.let_go(thread, endpoint);
        Ok(())
    }

    /// The processes that `kill` reaches with this `pid`, which may stand for a group.
    /// Empty for a process outside the run, such as the one that has started it.
    pub fn recipients(&self, sender: ThreadId, pid: Pid) -> Result<Vec<ProcessId>, Errno> {
        match (pid, self.processes.select(self.process_of(sender), pid)) {
            (INIT, _) => Err(Errno::EPERM),
            (LAUNCHER | -1, _) => Ok(Vec::new()),
            (_, none) if none.is_empty() => Err(Errno::ESRCH),
            (_, processes) => Ok(processes),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn family() -> (Processes, [ProcessId; 3]) {
        let mut processes = Processes::default();
        let mut add = |parent| processes.add(HostId(0), Files::new("/"), parent);
        let first = add(None);
        let child = add(Some(first));
        let grandchild = add(Some(child));
        (processes, [first, child, grandchild])
    }

    #[test]
    fn init_takes_over_orphans() {
        let (mut processes, [first, child, grandchild]) = family();
        assert_eq!([first, child, grandchild].map(|id| processes.parent_pid(id)), [4241, 4242, 4243]);
        processes.bury(child);
        assert_eq!(processes.parent_pid(grandchild), INIT);
        processes.bury(grandchild);
        assert_eq!(processes.select(first, grandchild.pid()), []);
    }

    #[test]
    fn a_zombie_keeps_its_pid_until_it_is_reaped() {
        let (mut processes, [first, child, _]) = family();
        assert_eq!(processes.reap(child), None);
        processes[child].status = Some(ExitStatus::Code(3));
        processes.bury(child);
        assert_eq!(processes.select(first, child.pid()), [child]);
        assert_eq!(processes.reap(child), Some(ExitStatus::Code(3)));
        assert_eq!(processes.select(first, child.pid()), []);
    }

    #[test]
    fn a_negative_pid_names_a_group_on_the_same_host() {
        let (mut processes, [first, child, grandchild]) = family();
        let stranger = processes.add(HostId(1), Files::new("/"), None);
        processes[grandchild].group = grandchild.pid();
        assert_eq!(processes.select(child, 0), [first, child]);
        assert_eq!(processes.select(first, -grandchild.pid()), [grandchild]);
        assert_eq!(processes.select(first, stranger.pid()), []);
    }

    #[test]
    #[should_panic(expected = "cannot go from")]
    fn a_process_ends_once() {
        let (mut processes, [first, ..]) = family();
        processes.bury(first);
        processes.bury(first);
    }
}
