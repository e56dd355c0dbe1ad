//! What a loss of power can take: every change since the `fsync` that covers it.
//!
//! Changes to names reach the disk in order, each call's as a whole, and an `fsync` of a folder forces
//! all up to its own last. Changes to a file's bytes reach it in any order, a sector at a time, and
//! independently of its names. Modes and times are never lost.
//!
//! An `fsync` that fails marks the file's pages clean without having written them, so no later one covers them
//! unless they are written to again.

use std::collections::BTreeMap;
use std::ops::Range;

use super::change::Change;
use super::tree::{Body, Tree};
use super::{Disk, Fd, Files};
use crate::{Label, OpKind, Subject, digest};

const SECTOR: usize = 512;
const PAGE: usize = 4096;

/// What one call did to names, with all that it takes to undo it.
#[derive(Hash)]
struct Naming {
    call: Label,
    /// Each entry that changed, and the inode that it had.
    entries: Vec<(u64, String, Option<u64>)>,
    links: Vec<(u64, i32)>,
}

#[derive(Hash)]
enum Edit {
    Write { position: usize, data: Vec<u8>, extends: bool },
    Resize(usize),
}

#[derive(Hash)]
struct Edits {
    file: Subject,
    synced: Vec<u8>,
    has_failed: bool,
    since: Vec<(Edit, Standing)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Standing {
    Dirty,
    /// By an `fsync` that failed.
    Dropped,
    /// It is on the disk, and is listed only because an earlier edit is not.
    Safe,
}

/// One way in which a loss of power can take a change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Loss {
    /// A call that changed names is undone, with this many `later` ones.
    Names {
        call: Label,
        later: usize,
    },
    Resize {
        file: Subject,
        size: usize,
    },
    Write {
        file: Subject,
        length: usize,
        how: EditLoss,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditLoss {
    Whole,
    /// Only the sectors before this offset of the write land.
    Torn(usize),
    /// The file's new size lands, but not the bytes.
    Zeros,
}

#[derive(Default, Hash)]
pub(super) struct Unsynced {
    namings: Vec<Naming>,
    files: BTreeMap<u64, Edits>,
}

impl Edit {
    fn pages(&self) -> Option<Range<usize>> {
        let Self::Write { position, data, .. } = self else { return None };
        Some(position / PAGE..(position + data.len()).div_ceil(PAGE))
    }

    fn losses(&self) -> Vec<EditLoss> {
        let Self::Write { position, data, extends } = self else { return vec![EditLoss::Whole] };
        let middle = ((position + data.len().div_ceil(2)) / SECTOR * SECTOR)
            .max((position + 1).next_multiple_of(SECTOR));
        let torn = (middle < position + data.len()).then(|| EditLoss::Torn(middle - position));
        [Some(EditLoss::Whole), torn, extends.then_some(EditLoss::Zeros)].into_iter().flatten().collect()
    }

    fn loss(&self, how: EditLoss, file: Subject) -> Loss {
        match self {
            &Self::Resize(size) => Loss::Resize { file, size },
            Self::Write { data, .. } => Loss::Write { file, length: data.len(), how },
        }
    }

    fn apply(&self, loss: Option<EditLoss>, bytes: &mut Vec<u8>) {
        match (self, loss) {
            (_, Some(EditLoss::Whole)) => {}
            (Self::Resize(size), _) => bytes.resize(*size, 0),
            (Self::Write { position, data, .. }, Some(EditLoss::Zeros)) => {
                bytes.resize(bytes.len().max(position + data.len()), 0)
            }
            (Self::Write { position, data, .. }, _) => {
                let data = if let Some(EditLoss::Torn(kept)) = loss { &data[..kept] } else { data };
                bytes.resize(bytes.len().max(position + data.len()), 0);
                bytes[*position..][..data.len()].copy_from_slice(data);
            }
        }
    }
}

impl Edits {
    fn add(&mut self, edit: Edit) {
        if let Some(pages) = edit.pages().filter(|_| self.has_failed) {
            let is_rewritten = |earlier: Range<usize>| earlier.start < pages.end && pages.start < earlier.end;
            for (earlier, standing) in &mut self.since {
                if *standing == Standing::Dropped && earlier.pages().is_some_and(is_rewritten) {
                    *standing = Standing::Dirty;
                }
            }
        }
        self.since.push((edit, Standing::Dirty));
    }

    /// Returns whether any edit can still be lost.
    fn sync(&mut self) -> bool {
        let dirty = self.since.iter_mut().filter(|(_, standing)| *standing == Standing::Dirty);
        dirty.for_each(|(_, standing)| *standing = Standing::Safe);
        self.since.iter().any(|(_, standing)| *standing == Standing::Dropped)
    }
}

impl Unsynced {
    /// Notes one call's changes, before they are made.
    pub(super) fn record(
        &mut self,
        tree: &mut Tree,
        changes: &[Change],
        call: &'static str,
        subject: &Subject,
    ) {
        let call = Label { kind: OpKind::File(call), subject: subject.clone() };
        let mut naming = Naming { call, entries: Vec::new(), links: Vec::new() };
        for change in changes {
            let size = |inode| tree.find(inode).map_or(0, |inode| inode.size());
            let (inode, edit) = match *change {
                Change::Write { inode, position, data } => {
                    let extends = position + data.len() as u64 > size(inode);
                    (inode, Edit::Write { position: position as usize, data: data.to_vec(), extends })
                }
                Change::Resize { inode, size: new } if new != size(inode) => {
                    (inode, Edit::Resize(new as usize))
                }
                Change::Bind { directory, ref name, .. } => {
                    naming.entries.push((directory, name.clone(), tree.entry(directory, name).inode));
                    continue;
                }
                Change::CountLinks { inode, by } => {
                    naming.links.push((inode, by));
                    continue;
                }
                _ => continue,
            };
            let synced = || tree.find(inode).map(|_| tree.read(inode, 0..u64::MAX)).unwrap_or_default();
            self.files
                .entry(inode)
                .or_insert_with(|| Edits {
                    file: subject.clone(),
                    synced: synced(),
                    has_failed: false,
                    since: Vec::new(),
                })
                .add(edit);
        }
        if !naming.entries.is_empty() {
            self.namings.push(naming);
        }
    }

    pub(super) fn sync(&mut self, inode: u64) {
        if !self.files.get_mut(&inode).is_some_and(Edits::sync) {
            self.files.remove(&inode);
        }
        let last = self
            .namings
            .iter()
            .rposition(|naming| naming.entries.iter().any(|&(directory, ..)| directory == inode));
        self.namings.drain(..last.map_or(0, |last| last + 1));
    }

    pub(super) fn fingerprint(&self) -> u64 {
        digest(self)
    }
}

impl Disk {
    /// From now on, changes are not safe until they are synced.
    pub fn track_unsynced(&mut self) {
        self.unsynced = Some(Unsynced::default());
    }

    pub(crate) fn fail_sync(&mut self, files: &Files, fd: Fd) {
        let edits =
            self.unsynced.as_mut().zip(files.get(fd)).and_then(|(all, file)| all.files.get_mut(&file.inode));
        let Some(edits) = edits else { return };
        edits.has_failed = true;
        for (edit, standing) in &mut edits.since {
            if *standing == Standing::Dirty && edit.pages().is_some() {
                *standing = Standing::Dropped;
            }
        }
    }

    pub fn has_unsynced_changes(&self) -> bool {
        self.unsynced
            .as_ref()
            .is_some_and(|unsynced| !unsynced.namings.is_empty() || !unsynced.files.is_empty())
    }

    /// For the names, and then for each change to a file's bytes, the ways in which it can be lost.
    pub fn ways_to_lose(&self) -> Vec<Vec<Loss>> {
        let Some(Unsynced { namings, files }) = &self.unsynced else { return Vec::new() };
        let names = namings
            .iter()
            .rev()
            .enumerate()
            .map(|(later, naming)| Loss::Names { call: naming.call.clone(), later });
        let edits = files.values().flat_map(|file| {
            file.since.iter().map(|(edit, standing)| {
                edit.losses()
                    .into_iter()
                    .filter(|_| *standing != Standing::Safe)
                    .map(|how| edit.loss(how, file.file.clone()))
                    .collect()
            })
        });
        [names.collect()].into_iter().chain(edits).collect()
    }

    /// `losses` has a number for each list of [`Disk::ways_to_lose`]: 0 for none, else the way, from 1.
    pub fn lose_power(&mut self, losses: &[usize]) {
        let Some(Unsynced { namings, files }) = self.unsynced.as_mut().map(std::mem::take) else { return };
        let mut losses = losses.iter().copied();
        for naming in namings.into_iter().rev().take(losses.next().unwrap_or(0)) {
            for (directory, name, inode) in naming.entries.into_iter().rev() {
                self.tree.edit_entry(directory, name, |entry| entry.inode = inode);
            }
            for (inode, by) in naming.links {
                let links = &mut self.tree.get_mut(inode).links;
                *links = links.saturating_add_signed(-by);
            }
        }
        for (inode, Edits { synced: mut data, since, .. }) in files {
            for ((edit, _), way) in since.iter().zip(&mut losses) {
                edit.apply(way.checked_sub(1).map(|way| edit.losses()[way]), &mut data);
            }
            self.tree.get_mut(inode).body = Body::File { size: data.len() as u64, data: data.into() };
        }
    }
}
