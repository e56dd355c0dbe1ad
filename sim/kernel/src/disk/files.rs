//! What one process holds of a disk: its descriptor table, working directory and umask.

use std::collections::{BTreeMap, BTreeSet};

use super::FileKind;
use super::flags::{O_ACCMODE, O_APPEND, O_RDONLY, O_RDWR, O_WRONLY};
use super::tree::{STANDARD_STREAMS, mix};
use crate::{Errno, digest};

pub type Fd = i32;

/// Node holds every lower number by the time that a program starts.
const FIRST_FREE: Fd = 17;
const DESCRIPTORS_MAX: Fd = 65_536;

pub(super) struct OpenFile {
    pub inode: u64,
    pub flags: i32,
    pub offset: u64,
    /// What a directory stream has yet to give. Like glibc, it lists the directory at its first read.
    pub unread: Option<Vec<(String, FileKind)>>,
    /// Where the file was when it was opened.
    pub path: String,
}

impl OpenFile {
    pub fn new(inode: u64, flags: i32, path: String) -> Self {
        Self { inode, flags, offset: 0, unread: None, path }
    }

    pub fn is_readable(&self) -> bool {
        matches!(self.flags & O_ACCMODE, O_RDONLY | O_RDWR)
    }

    pub fn is_writable(&self) -> bool {
        matches!(self.flags & O_ACCMODE, O_WRONLY | O_RDWR)
    }
}

pub struct Files {
    /// `None` is a number that something other than a file holds.
    table: BTreeMap<Fd, Option<Box<OpenFile>>>,
    /// The free numbers below `unused`, from which on all are free.
    gaps: BTreeSet<Fd>,
    unused: Fd,
    pub(super) cwd: String,
    pub(super) umask: u32,
    limit: Fd,
}

impl Files {
    /// `cwd` is an absolute path without symbolic links.
    pub fn new(cwd: impl Into<String>) -> Self {
        let streams = (0..).zip(STANDARD_STREAMS).map(|(fd, (name, inode))| {
            let flags = if fd == 0 { O_RDONLY } else { O_WRONLY | O_APPEND };
            (fd, Some(Box::new(OpenFile::new(inode, flags, format!("/dev/{name}")))))
        });
        Self {
            table: streams.collect(),
            gaps: BTreeSet::new(),
            unused: FIRST_FREE,
            cwd: cwd.into(),
            umask: 0o022,
            limit: DESCRIPTORS_MAX,
        }
    }

    pub fn limit_descriptors(&mut self, limit: Fd) {
        self.limit = limit;
    }

    pub fn cwd(&self) -> &str {
        &self.cwd
    }

    /// Takes the lowest free number for a socket.
    pub fn reserve(&mut self) -> Result<Fd, Errno> {
        let fd = self.lowest_free()?;
        self.occupy(fd, None);
        Ok(fd)
    }

    pub fn is_reserved(&self, fd: Fd) -> bool {
        matches!(self.table.get(&fd), Some(None))
    }

    pub fn release(&mut self, fd: Fd) {
        if self.table.remove(&fd).is_some() && fd >= FIRST_FREE {
            self.gaps.insert(fd);
        }
    }

    /// `fd` is the lowest free number.
    pub(super) fn occupy(&mut self, fd: Fd, file: Option<Box<OpenFile>>) {
        self.gaps.remove(&fd);
        self.unused = self.unused.max(fd + 1);
        self.table.insert(fd, file);
    }

    /// A hash of which numbers are open, on which inode, with which flags and offset.
    pub fn fingerprint(&self) -> u64 {
        self.table.iter().fold(0, |hash, (&fd, file)| {
            let hash = mix(hash, &fd.to_le_bytes());
            let Some(file) = file else { return hash };
            let hash = file.unread.as_ref().map_or(hash, |unread| digest(&(hash, unread)));
            [file.inode, file.flags as u64, file.offset]
                .iter()
                .fold(hash, |hash, n| mix(hash, &n.to_le_bytes()))
        })
    }

    pub(super) fn lowest_free(&self) -> Result<Fd, Errno> {
        let free = self.gaps.first().copied().unwrap_or(self.unused);
        if free < self.limit { Ok(free) } else { Err(Errno::EMFILE) }
    }

    pub(super) fn get(&self, fd: Fd) -> Option<&OpenFile> {
        self.table.get(&fd)?.as_deref()
    }

    pub(super) fn get_mut(&mut self, fd: Fd) -> &mut OpenFile {
        self.table.get_mut(&fd).and_then(Option::as_deref_mut).expect("a planned descriptor is open")
    }
}
