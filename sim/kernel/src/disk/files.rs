//! What one process holds: its working directory, its umask, and its one table of descriptors for
//! files, pipes and sockets.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::FileKind;
use super::flags::{O_ACCMODE, O_APPEND, O_RDONLY, O_RDWR, O_WRONLY};
use super::tree::{ANONYMOUS, STANDARD_STREAMS, mix};
use crate::event_loop::endpoint::EndpointId;
use crate::{Errno, Pid, Resource, digest};

pub type Fd = i32;

/// Node holds every lower number by the time that a program starts.
const FIRST_FREE: Fd = 17;
const DESCRIPTORS_MAX: Fd = 65_536;

/// Copies of a descriptor share it, and so its offset.
pub(crate) struct OpenFile {
    pub inode: u64,
    pub flags: i32,
    pub offset: Cell<u64>,
    /// What a directory stream has yet to give. Like glibc, it lists the directory at its first read.
    pub unread: RefCell<Option<Vec<(String, FileKind)>>>,
    /// Where the file was when it was opened.
    pub path: String,
}

impl OpenFile {
    pub fn new(inode: u64, flags: i32, path: String) -> Self {
        Self { inode, flags, offset: Cell::new(0), unread: RefCell::default(), path }
    }

    pub fn is_readable(&self) -> bool {
        matches!(self.flags & O_ACCMODE, O_RDONLY | O_RDWR)
    }

    pub fn is_writable(&self) -> bool {
        matches!(self.flags & O_ACCMODE, O_WRONLY | O_RDWR)
    }
}

#[derive(Clone)]
pub(crate) enum Descriptor {
    File(Rc<OpenFile>),
    Endpoint(EndpointId),
}

pub struct Files {
    owner: Pid,
    table: BTreeMap<Fd, Descriptor>,
    /// The free numbers below `unused`, from which on all are free.
    gaps: BTreeSet<Fd>,
    unused: Fd,
    /// A bit for each number that Node holds for its own loops. They all lead to `anonymous`.
    held_by_node: u32,
    anonymous: Descriptor,
    pub(super) cwd: String,
    pub(super) umask: u32,
    limit: Fd,
}

impl Files {
    /// `cwd` is an absolute path without symbolic links.
    pub fn new(cwd: impl Into<String>) -> Self {
        let streams = (0..).zip(STANDARD_STREAMS).map(|(fd, (name, inode))| {
            let flags = if fd == 0 { O_RDONLY } else { O_WRONLY | O_APPEND };
            (fd, Descriptor::File(Rc::new(OpenFile::new(inode, flags, format!("/dev/{name}")))))
        });
        Self {
            owner: 0,
            table: streams.collect(),
            gaps: BTreeSet::new(),
            unused: FIRST_FREE,
            held_by_node: 0,
            anonymous: Descriptor::File(Rc::new(OpenFile::new(
                ANONYMOUS,
                O_RDWR,
                "anon_inode:[eventpoll]".into(),
            ))),
            cwd: cwd.into(),
            umask: 0o022,
            limit: DESCRIPTORS_MAX,
        }
    }

    /// What a child starts with: no descriptors, and this process's umask and limit.
    pub(crate) fn for_child(&self, cwd: &str) -> Self {
        Self { table: BTreeMap::new(), umask: self.umask, limit: self.limit, ..Self::new(cwd) }
    }

    /// The process becomes Node, which takes the low numbers that it was not given.
    pub fn hold_for_node(&mut self) {
        self.held_by_node = (3..FIRST_FREE).filter(|fd| !self.table.contains_key(fd)).map(|fd| 1 << fd).sum();
    }

    pub(crate) fn set_owner(&mut self, owner: Pid) {
        self.owner = owner;
    }

    pub(crate) fn limit_descriptors(&mut self, limit: Fd) {
        self.limit = limit;
    }

    pub fn cwd(&self) -> &str {
        &self.cwd
    }

    pub fn is_open(&self, fd: Fd) -> bool {
        self.descriptor(fd).is_some()
    }

    /// Which of the run's own standard streams the descriptor leads to.
    pub fn standard_stream(&self, fd: Fd) -> Option<Fd> {
        let inode = self.get(fd)?.inode;
        (0..).zip(STANDARD_STREAMS).find(|&(_, (_, number))| number == inode).map(|(stream, _)| stream)
    }

    /// Where the descriptor's file was when it was opened.
    pub fn path_of(&self, fd: Fd) -> Option<&str> {
        self.get(fd).map(|file| file.path.as_str())
    }

    pub fn numbers(&self) -> Vec<Fd> {
        self.table.keys().copied().collect()
    }

    pub(crate) fn descriptor(&self, fd: Fd) -> Option<&Descriptor> {
        let is_held = || (0..FIRST_FREE).contains(&fd) && self.held_by_node & 1 << fd != 0;
        self.table.get(&fd).or_else(|| is_held().then_some(&self.anonymous))
    }

    pub(crate) fn endpoint(&self, fd: Fd) -> Option<EndpointId> {
        if let Descriptor::Endpoint(endpoint) = *self.table.get(&fd)? { Some(endpoint) } else { None }
    }

    pub(super) fn get(&self, fd: Fd) -> Option<&OpenFile> {
        if let Descriptor::File(file) = self.descriptor(fd)? { Some(file) } else { None }
    }

    pub(crate) fn release(&mut self, fd: Fd) {
        assert!(self.is_open(fd), "descriptor {fd} is open");
        self.table.remove(&fd);
        if fd >= FIRST_FREE {
            self.gaps.insert(fd);
        } else {
            self.held_by_node &= !(1 << fd);
        }
    }

    pub(crate) fn occupy(&mut self, fd: Fd, descriptor: Descriptor) {
        assert!(self.table.insert(fd, descriptor).is_none(), "descriptor {fd} is free");
        self.gaps.remove(&fd);
        self.gaps.extend(self.unused..fd);
        self.unused = self.unused.max(fd + 1);
    }

    pub(crate) fn lowest_free(&self) -> Result<Fd, Errno> {
        let free = self.gaps.first().copied().unwrap_or(self.unused);
        if free < self.limit { Ok(free) } else { Err(Errno::EMFILE) }
    }

    pub(crate) fn require_free(&self, count: usize) -> Result<(), Errno> {
        let free = self.gaps.len() + (self.unused..self.limit).len();
        if free >= count { Ok(()) } else { Err(Errno::EMFILE) }
    }

    pub(super) fn resource(&self, fd: Fd) -> Resource {
        Resource::Descriptor(self.owner, fd)
    }

    pub(super) fn table_resource(&self) -> Resource {
        Resource::DescriptorTable(self.owner)
    }

    /// The working directory and the umask, under the number of `AT_FDCWD`.
    pub(super) fn settings_resource(&self) -> Resource {
        self.resource(-100)
    }

    /// A hash of which numbers are open, on which inode, with which flags and offset.
    pub fn fingerprint(&self) -> u64 {
        self.table.iter().fold(0, |hash, (&fd, descriptor)| {
            let hash = mix(hash, &fd.to_le_bytes());
            let Descriptor::File(file) = descriptor else { return hash };
            let hash = file.unread.borrow().as_ref().map_or(hash, |unread| digest(&(hash, unread)));
            [file.inode, file.flags as u64, file.offset.get()]
                .iter()
                .fold(hash, |hash, n| mix(hash, &n.to_le_bytes()))
        })
    }
}
