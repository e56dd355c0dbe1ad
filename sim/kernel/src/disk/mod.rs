//! A POSIX disk in memory, copy-on-write over a read-only tree that is mounted at `/project`.
//!
//! It imitates Linux as seen by one user without privileges. Every request is one atomic step,
//! and a `copyFile` is a series of them.
//! A program can tell it from ext4 in these ways: names are UTF-8, reading does not
//! update access times, a directory has one link, data lies within a file's first 256 MiB, writing leaves
//! the set-user-id bit, and the working directory is a path, which follows only its own process's renames.

mod change;
mod contents;
mod copy;
mod file_bytes;
mod files;
mod inspect;
mod lower;
mod metadata;
mod names;
mod notice;
mod plan;
mod request;
mod showing;
#[cfg(test)]
mod tests;
mod tree;
mod unsynced;

pub(crate) use copy::FileCopy;
pub(crate) use files::Descriptor;
pub use files::{Fd, Files};
pub use lower::{BESIDE_PROJECT, Lower, LowerEntry, MemoryLower, clip, in_lower};
pub use notice::{Happening, Notice};
pub use request::{FileKind, Reply, Request, Stat, Target, Times, Timestamp, flags};
pub use unsynced::{EditLoss, Loss};

use crate::{Errno, Footprint, Subject};
use plan::Plan;
use tree::Tree;

/// Where the lower tree is mounted.
pub const PROJECT: &str = "/project";
/// Where it has the packages from outside the project.
pub const OUTSIDE: &str = "/outside";
pub const HOME: &str = "/home/user";
/// The id of the user and of the group that every process runs as.
pub const USER: u32 = 1000;
/// The time of every file that exists before the program starts: 2024-01-01T00:00:00Z, in nanoseconds.
const INSTALLED: u64 = 1_704_067_200 * 1_000_000_000;

pub struct Disk {
    tree: Tree,
    output: Vec<(Fd, Vec<u8>)>,
    notices: Vec<Notice>,
    /// Kept only where power can fail.
    unsynced: Option<unsynced::Unsynced>,
}

impl Disk {
    pub fn new(lower: Box<dyn Lower>) -> Self {
        Self { tree: Tree::new(lower), output: Vec::new(), notices: Vec::new(), unsynced: None }
    }

    pub fn perform(
        &mut self,
        files: &mut Files,
        request: &Request,
        wall_clock_nanos: u64,
    ) -> Result<Reply, Errno> {
        let subject = if self.unsynced.is_some() { self.subject(files, request) } else { Subject::None };
        let mut plan = Plan { tree: &mut self.tree, files, footprint: None, changes: Vec::new() };
        let (outcome, changes) = (plan.request(request), plan.changes);
        if let Some(unsynced) = &mut self.unsynced {
            unsynced.record(&mut self.tree, &changes, request.name(), &subject);
            let syncs = |file: &&files::OpenFile| match request {
                Request::Write { .. } => file.flags & flags::O_DSYNC != 0,
                _ => matches!(request, Request::Sync { .. }),
            };
            if let Some(file) = request.descriptor().and_then(|fd| files.get(fd)).filter(syncs) {
                unsynced.sync(file.inode);
            }
        }
        for change in changes {
            change.apply(self, files, wall_clock_nanos.into());
        }
        outcome
    }

    /// What the request would read and write if it were performed now.
    ///
    /// Two requests whose footprints do not conflict give the same replies and leave the same disk in either
    /// order, timestamps aside.
    pub fn footprint(&mut self, files: &Files, request: &Request) -> Footprint {
        let mut footprint = Footprint::default();
        let mut plan =
            Plan { tree: &mut self.tree, files, footprint: Some(&mut footprint), changes: Vec::new() };
        let _ = plan.request(request);
        for change in plan.changes {
            change.record(&self.tree, files, &mut footprint);
        }
        footprint
    }

    /// What a request that changes files could touch, were other requests to change its circumstances first.
    pub fn reach(&mut self, files: &Files, request: &Request) -> Footprint {
        let mut footprint = self.footprint(files, request);
        Plan { tree: &mut self.tree, files, footprint: Some(&mut footprint), changes: Vec::new() }
            .reach(request);
        footprint
    }

    /// Whether the request would succeed now, and how many more bytes the disk would then hold.
    pub fn rehearse(&mut self, files: &Files, request: &Request) -> Result<u64, Errno> {
        let mut plan = Plan { tree: &mut self.tree, files, footprint: None, changes: Vec::new() };
        plan.request(request)?;
        let growth = |change: &change::Change| match *change {
            change::Change::Write { inode, position, data } => (position + data.len() as u64)
                .saturating_sub(plan.tree.find(inode).map_or(0, |inode| inode.size())),
            _ => 0,
        };
        Ok(plan.changes.iter().map(growth).sum())
    }

    /// The bytes of a regular file that a write would change.
    pub(crate) fn written_range(&mut self, files: &Files, write: &Request) -> Option<std::ops::Range<u64>> {
        let mut plan = Plan { tree: &mut self.tree, files, footprint: None, changes: Vec::new() };
        plan.request(write).ok()?;
        match *plan.changes.first()? {
            change::Change::Write { position, data, .. } => Some(position..position + data.len() as u64),
            _ => None,
        }
    }

    /// The bytes in the files that have been written, which the project's own do not count among.
    pub fn bytes_used(&self) -> u64 {
        self.tree.bytes_used()
    }

    /// A digest of all that requests have changed, times aside.
    pub fn fingerprint(&mut self) -> u64 {
        self.tree.fingerprint() ^ self.unsynced.as_ref().map_or(0, unsynced::Unsynced::fingerprint)
    }

    /// The file that a request concerns.
    pub fn subject(&self, files: &Files, request: &Request) -> Subject {
        if let Some(fd) = request.descriptor() {
            return files.path_of(fd).map_or(Subject::Descriptor(fd), |path| Subject::Path(path.into()));
        }
        match request.destination().or(request.path()) {
            Some(path) if path.starts_with('/') => Subject::Path(path.into()),
            Some(path) => Subject::Path(lower::join(files.cwd(), path.trim_start_matches("./"))),
            None => Subject::None,
        }
    }

    /// The descriptor is being copied, so its file has one more.
    pub(crate) fn count_copy(&mut self, descriptor: &Descriptor) {
        if let Descriptor::File(file) = descriptor {
            self.tree.get_mut(file.inode).descriptors += 1;
        }
    }

    /// What has happened to the watched inodes since the last call.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }

    /// Undoes one `Request::Watch`.
    pub fn unwatch(&mut self, number: u64) {
        self.tree.watches.retain(|_, watch| {
            watch.users -= u32::from(watch.number == number);
            watch.users > 0
        });
    }

    /// What requests have written to standard output (1) and standard error (2) since the last call.
    pub fn take_output(&mut self) -> Vec<(Fd, Vec<u8>)> {
        std::mem::take(&mut self.output)
    }
}
