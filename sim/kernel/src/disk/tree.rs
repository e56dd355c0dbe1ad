//! The inodes of a disk. Those of the lower tree appear here when their name is first looked up.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::file_bytes::FileBytes;
use super::lower::{BESIDE_PROJECT, clip, join};
use super::showing::Numbers;
use super::{Fd, FileKind, HOME, INSTALLED, Lower, LowerEntry, PROJECT, Stat, Times, Timestamp, USER};
use crate::digest;

pub(super) const ROOT: u64 = 2;
pub(super) const STANDARD_STREAMS: [(&str, u64); 3] = [("stdin", 3), ("stdout", 4), ("stderr", 5)];
/// What Linux shows for a descriptor of `epoll` and its like. It has no name.
pub(super) const ANONYMOUS: u64 = 1;

pub(super) enum Body {
    /// The bytes between the end of `data` and `size` are zeros.
    File {
        data: FileBytes,
        size: u64,
    },
    /// A file whose contents are still those of the lower tree.
    LowerFile {
        path: String,
        size: u64,
    },
    /// `entries` overrides the lower directory, if there is one.
    Directory {
        entries: BTreeMap<String, Entry>,
        lower: Option<String>,
    },
    Symlink(String),
    Device(Device),
    Socket,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Device {
    Null,
    Zero,
    Full,
    Output(Fd),
    Anonymous,
}

/// One name in a directory. It outlives its file, to hide the lower tree and to keep count.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub inode: Option<u64>,
    /// How often the name has been bound or unbound.
    pub generation: u32,
}

pub(super) struct Inode {
    pub body: Body,
    pub permissions: u32,
    pub owner: u32,
    pub links: u32,
    pub times: Times,
    /// Whether any request has changed it.
    pub is_changed: bool,
    /// How many descriptors are open on it, not counting those that a process starts with.
    pub descriptors: u32,
    /// The directory and the name that it was given last.
    pub home: (u64, String),
    /// Its place among the inodes that requests have made, from 1.
    pub ordinal: u64,
    /// The number that the program knows it by, once it has looked.
    pub shown_as: Option<u64>,
    /// A digest of the names that requests have bound or unbound in it.
    pub bindings: u64,
    /// What it adds to the tree's fingerprint, unless that has to be worked out again.
    pub share: Option<u64>,
}

impl Body {
    pub fn empty_file() -> Self {
        Self::File { data: FileBytes::default(), size: 0 }
    }

    pub fn empty_directory() -> Self {
        Self::Directory { entries: BTreeMap::new(), lower: None }
    }
}

impl Inode {
    pub fn new(body: Body, permissions: u32, now: Timestamp) -> Self {
        let times = Times { accessed: now, modified: now, changed: now, born: now, ..Times::default() };
        Self {
            body,
            permissions,
            owner: USER,
            links: 1,
            times,
            is_changed: false,
            descriptors: 0,
            home: (0, String::new()),
            ordinal: 0,
            shown_as: None,
            bindings: 0,
            share: None,
        }
    }

    pub fn kind(&self) -> FileKind {
        match self.body {
            Body::File { .. } | Body::LowerFile { .. } | Body::Device(Device::Output(_)) => FileKind::File,
            Body::Directory { .. } => FileKind::Directory,
            Body::Symlink(_) => FileKind::Symlink,
            Body::Socket => FileKind::Socket,
            Body::Device(Device::Anonymous) => FileKind::Anonymous,
            Body::Device(_) => FileKind::CharacterDevice,
        }
    }

    pub fn is_directory(&self) -> bool {
        matches!(self.body, Body::Directory { .. })
    }

    pub fn is_regular(&self) -> bool {
        matches!(self.body, Body::File { .. } | Body::LowerFile { .. })
    }

    pub fn size(&self) -> u64 {
        match &self.body {
            Body::File { size, .. } | Body::LowerFile { size, .. } => *size,
            Body::Directory { .. } => 4096,
            Body::Symlink(target) => target.len() as u64,
            Body::Device(_) | Body::Socket => 0,
        }
    }

    /// Whether the user has every right in `wanted`, a set of `R_OK`, `W_OK` and `X_OK`.
    pub fn allows(&self, wanted: u32) -> bool {
        let rights = if self.owner == USER { self.permissions >> 6 } else { self.permissions };
        rights & wanted == wanted
    }

    fn fingerprint(&mut self, number: u64) -> u64 {
        if !self.is_changed || self.owner != USER || self.links + self.descriptors == 0 {
            return 0;
        }
        let contents = match &mut self.body {
            Body::File { data, .. } => data.fingerprint(),
            Body::Symlink(target) => digest(target),
            _ => self.bindings,
        };
        digest(&(number, self.kind(), self.permissions, self.links, self.size(), contents))
    }

    pub fn stat(&self, inode: u64) -> Stat {
        let Self { permissions, owner, links, times, .. } = *self;
        Stat { inode, kind: self.kind(), permissions, links, owner, size: self.size(), times }
    }
}

/// FNV-1a with a final stir, so that the result is the same on every machine and compiler.
pub(super) fn mix(seed: u64, bytes: &[u8]) -> u64 {
    let start = (seed ^ 0xcbf2_9ce4_8422_2325).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(31);
    let hash = bytes.iter().fold(start, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    (hash ^ (hash >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

/// All who watch one inode share a watch. Its number is never used again.
pub(super) struct Watch {
    pub number: u64,
    pub users: u32,
}

pub(super) struct Tree {
    /// Boxed, so that adding an inode rewrites little memory.
    inodes: BTreeMap<u64, Box<Inode>>,
    pub lower: Box<dyn Lower>,
    /// By inode.
    pub watches: BTreeMap<u64, Watch>,
    pub newest_watch: u64,
    /// For each prefix of `mkdtemp`, the hash behind the name that it made last.
    pub temporary_names: BTreeMap<String, u64>,
    pub numbers: Numbers,
    pub listing_order: Option<u64>,
    /// The inodes' shares in the fingerprint, combined.
    shares: u64,
    /// The inodes that have no share. Until a fingerprint is asked for, that is all of them.
    stale: Option<Vec<u64>>,
}

impl Tree {
    pub fn new(lower: Box<dyn Lower>) -> Self {
        let mut tree = Self {
            inodes: BTreeMap::new(),
            lower,
            watches: BTreeMap::new(),
            newest_watch: 0,
            temporary_names: BTreeMap::new(),
            numbers: Numbers::default(),
            listing_order: None,
            shares: 0,
            stale: None,
        };
        let root = Body::Directory { entries: BTreeMap::new(), lower: Some(BESIDE_PROJECT.into()) };
        tree.insert(ROOT, Inode { owner: 0, ..Inode::new(root, 0o755, INSTALLED.into()) });
        let anonymous = Inode::new(Body::Device(Device::Anonymous), 0o600, INSTALLED.into());
        tree.insert(ANONYMOUS, Inode { owner: 0, ..anonymous });
        let mut install = |directory, name: &str, number: Option<u64>, body, permissions, owner| {
            let number = number.unwrap_or_else(|| tree.fresh_number(directory, name, 0));
            tree.adopt(
                directory,
                name,
                number,
                Inode { owner, ..Inode::new(body, permissions, INSTALLED.into()) },
            );
            number
        };
        let project = Body::Directory { entries: BTreeMap::new(), lower: Some(String::new()) };
        install(ROOT, &PROJECT[1..], None, project, 0o755, USER);
        install(ROOT, "tmp", None, Body::empty_directory(), 0o1777, 0);
        let homes = install(ROOT, "home", None, Body::empty_directory(), 0o755, 0);
        install(homes, &HOME["/home/".len()..], None, Body::empty_directory(), 0o755, USER);
        let devices = install(ROOT, "dev", None, Body::empty_directory(), 0o755, 0);
        for (name, device) in [("null", Device::Null), ("zero", Device::Zero), ("full", Device::Full)] {
            install(devices, name, None, Body::Device(device), 0o666, 0);
        }
        for (fd, (name, number)) in (0..).zip(STANDARD_STREAMS) {
            let body = if fd == 0 { Body::empty_file() } else { Body::Device(Device::Output(fd)) };
            install(devices, name, Some(number), body, 0o644, USER);
        }
        tree
    }

    /// Adds something that belongs to the system, unless the name is taken. Returns what has the name.
    pub fn install(&mut self, directory: u64, name: &str, body: Body, permissions: u32) -> u64 {
        let Body::Directory { entries, .. } = &self.get(directory).body else { return directory };
        entries.get(name).and_then(|entry| entry.inode).unwrap_or_else(|| {
            let number = self.fresh_number(directory, name, 0);
            self.adopt(
                directory,
                name,
                number,
                Inode { owner: 0, ..Inode::new(body, permissions, INSTALLED.into()) },
            );
            number
        })
    }

    pub fn get(&self, number: u64) -> &Inode {
        &self.inodes[&number]
    }

    pub fn find(&self, number: u64) -> Option<&Inode> {
        self.inodes.get(&number).map(|inode| &**inode)
    }

    pub fn get_mut(&mut self, number: u64) -> &mut Inode {
        let inode = self.inodes.get_mut(&number).expect("inodes are never freed");
        if let Some((share, stale)) = inode.share.take().zip(self.stale.as_mut()) {
            self.shares ^= share;
            stale.push(number);
        }
        inode
    }

    pub fn insert(&mut self, number: u64, inode: Inode) {
        assert!(self.inodes.insert(number, Box::new(inode)).is_none(), "a number is used once");
        self.stale.iter_mut().for_each(|stale| stale.push(number));
    }

    pub fn bytes_used(&self) -> u64 {
        let held =
            self.inodes.values().filter(|inode| inode.owner == USER && inode.links + inode.descriptors > 0);
        held.map(|inode| if let Body::File { data, .. } = &inode.body { data.len() as u64 } else { 0 }).sum()
    }

    /// A digest of every changed inode that can still be reached, times aside.
    pub fn fingerprint(&mut self) -> u64 {
        let stale = self.stale.replace(Vec::new()).unwrap_or_else(|| self.inodes.keys().copied().collect());
        for number in stale {
            let inode = self.inodes.get_mut(&number).expect("inodes are never freed");
            inode.share = Some(inode.fingerprint(number));
            self.shares ^= inode.share.unwrap_or(0);
        }
        self.shares
    }

    /// A number that depends only on where a file is made, and that JavaScript can hold exactly.
    pub fn fresh_number(&self, directory: u64, name: &str, generation: u32) -> u64 {
        let first = mix(directory ^ u64::from(generation) << 48, name.as_bytes()) >> 16;
        (first..).find(|number| !self.inodes.contains_key(number)).expect("numbers outlast memory")
    }

    pub fn edit_entry(&mut self, directory: u64, name: String, edit: impl FnOnce(&mut Entry)) {
        let Inode { body: Body::Directory { entries, .. }, bindings, .. } = self.get_mut(directory) else {
            unreachable!("only directories have entries")
        };
        let key = digest(&name);
        let share = |entry: &Entry| if entry.generation > 0 { digest(&(key, entry.inode)) } else { 0 };
        let entry = entries.entry(name).or_default();
        *bindings ^= share(entry);
        edit(entry);
        *bindings ^= share(entry);
    }

    fn adopt(&mut self, directory: u64, name: &str, number: u64, inode: Inode) -> Entry {
        let entry = Entry { inode: Some(number), generation: 0 };
        self.insert(number, Inode { home: (directory, name.to_owned()), ..inode });
        self.edit_entry(directory, name.to_owned(), |old| *old = entry);
        entry
    }

    pub fn entry(&mut self, directory: u64, name: &str) -> Entry {
        let Body::Directory { entries, lower } = &self.get(directory).body else { return Entry::default() };
        if let Some(entry) = entries.get(name) {
            return *entry;
        }
        let Some(lower) = lower else { return Entry::default() };
        let path = join(lower, name);
        let (body, permissions) = match self.lower.entry(&path) {
            None => return Entry::default(),
            Some(LowerEntry::File { size, executable }) => {
                (Body::LowerFile { path, size }, if executable { 0o755 } else { 0o644 })
            }
            Some(LowerEntry::Directory) => {
                (Body::Directory { entries: BTreeMap::new(), lower: Some(path) }, 0o755)
            }
            Some(LowerEntry::Symlink { target }) => (Body::Symlink(target), 0o777),
        };
        let number = self.fresh_number(directory, name, 0);
        self.adopt(directory, name, number, Inode::new(body, permissions, INSTALLED.into()))
    }

    /// The names and inodes in a directory, sorted by name.
    pub fn list(&mut self, directory: u64) -> Vec<(String, u64)> {
        let Body::Directory { entries, lower } = &self.get(directory).body else { return Vec::new() };
        let mut names: BTreeSet<String> = entries.keys().cloned().collect();
        names.extend(lower.iter().flat_map(|path| self.lower.list(path)));
        names
            .into_iter()
            .filter_map(|name| self.entry(directory, &name).inode.map(|inode| (name, inode)))
            .collect()
    }

    /// The part of a regular file that lies within `range`.
    pub fn read(&self, number: u64, range: Range<u64>) -> Vec<u8> {
        let inode = self.get(number);
        let range = range.start.min(inode.size())..range.end.min(inode.size());
        let mut bytes = match &inode.body {
            Body::File { data, .. } => clip(data, range.clone()).to_vec(),
            Body::LowerFile { path, .. } if !range.is_empty() => self.lower.read(path, range.clone()),
            _ => Vec::new(),
        };
        bytes.resize((range.end - range.start) as usize, 0);
        bytes
    }

    /// Sets the size of a regular file, copying up what remains of it, and returns its stored bytes.
    pub fn resize(&mut self, number: u64, new_size: u64) -> &mut FileBytes {
        if let Body::LowerFile { size, .. } = self.get(number).body {
            self.get_mut(number).body = Body::File { data: self.read(number, 0..new_size).into(), size };
        }
        let Body::File { data, size } = &mut self.get_mut(number).body else {
            unreachable!("only regular files have a size to set")
        };
        *size = new_size;
        data.truncate(new_size as usize);
        data
    }
}
