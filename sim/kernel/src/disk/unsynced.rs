//! What a loss of power can take: every change since the `fsync` that covers it.
//!
//! Changes to names reach the disk in order, each call's as a whole, and an `fsync` of a folder forces
//! all up to its own last. Changes to a file's bytes reach it in any order, a sector at a time, and
//! independently of its names. Modes and times are never lost.

use std::collections::BTreeMap;

use super::Disk;
use super::change::Change;
use super::tree::{Body, Tree};
use crate::digest;

const SECTOR: usize = 512;

/// What one call did to names, with all that it takes to undo it.
#[derive(Default, Hash)]
struct Naming {
    what: String,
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
    path: String,
    synced: Vec<u8>,
    since: Vec<Edit>,
}

#[derive(Clone, Copy)]
enum Loss {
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
    fn losses(&self) -> Vec<Loss> {
        let Self::Write { position, data, extends } = self else { return vec![Loss::Whole] };
        let middle = ((position + data.len().div_ceil(2)) / SECTOR * SECTOR)
            .max((position + 1).next_multiple_of(SECTOR));
        let torn = (middle < position + data.len()).then(|| Loss::Torn(middle - position));
        [Some(Loss::Whole), torn, extends.then_some(Loss::Zeros)].into_iter().flatten().collect()
    }

    fn describe(&self, loss: Loss, path: &str) -> String {
        match (self, loss) {
            (Self::Resize(size), _) => format!("the change of {path} to {size} bytes is lost"),
            (Self::Write { data, .. }, Loss::Whole) => {
                format!("a write of {} bytes to {path} is lost", data.len())
            }
            (Self::Write { .. }, Loss::Torn(kept)) => format!("a write to {path} is torn after {kept} bytes"),
            (Self::Write { .. }, Loss::Zeros) => {
                format!("{path} gets its new size, but zeros for the bytes written")
            }
        }
    }

    fn apply(&self, loss: Option<Loss>, bytes: &mut Vec<u8>) {
        match (self, loss) {
            (_, Some(Loss::Whole)) => {}
            (Self::Resize(size), _) => bytes.resize(*size, 0),
            (Self::Write { position, data, .. }, Some(Loss::Zeros)) => {
                bytes.resize(bytes.len().max(position + data.len()), 0)
            }
            (Self::Write { position, data, .. }, _) => {
                let data = if let Some(Loss::Torn(kept)) = loss { &data[..kept] } else { data };
                bytes.resize(bytes.len().max(position + data.len()), 0);
                bytes[*position..][..data.len()].copy_from_slice(data);
            }
        }
    }
}

impl Unsynced {
    /// Notes one call's changes, before they are made.
    pub(super) fn record(&mut self, tree: &mut Tree, changes: &[Change], call: &str, path: &str) {
        let mut naming = Naming { what: format!("{call} {path}"), ..Naming::default() };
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
                .or_insert_with(|| Edits { path: path.into(), synced: synced(), since: Vec::new() })
                .since
                .push(edit);
        }
        if !naming.entries.is_empty() {
            self.namings.push(naming);
        }
    }

    pub(super) fn sync(&mut self, inode: u64) {
        self.files.remove(&inode);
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

    pub fn has_unsynced_changes(&self) -> bool {
        self.unsynced
            .as_ref()
            .is_some_and(|unsynced| !unsynced.namings.is_empty() || !unsynced.files.is_empty())
    }

    /// For the names, and then for each change to a file's bytes, the ways in which it can be lost.
    pub fn ways_to_lose(&self) -> Vec<Vec<String>> {
        let Some(Unsynced { namings, files }) = &self.unsynced else { return Vec::new() };
        let later =
            |count| if count == 0 { String::new() } else { format!(", with {count} later changes to names") };
        let names = namings
            .iter()
            .rev()
            .enumerate()
            .map(|(count, naming)| format!("{} is undone{}", naming.what, later(count)));
        let edits = files.values().flat_map(|file| {
            file.since
                .iter()
                .map(|edit| edit.losses().into_iter().map(|loss| edit.describe(loss, &file.path)).collect())
        });
        [names.collect()].into_iter().chain(edits).collect()
    }

    /// `losses` has a number for each list of [`Disk::ways_to_lose`]: 0 for none, else the way, from 1.
    pub fn lose_power(&mut self, losses: &[usize]) {
        let Some(Unsynced { namings, files }) = self.unsynced.as_mut().map(std::mem::take) else { return };
        let mut losses = losses.iter().copied();
        for naming in namings.into_iter().rev().take(losses.next().unwrap_or(0)) {
            for (directory, name, inode) in naming.entries.into_iter().rev() {
                self.tree.entries_mut(directory).entry(name).or_default().inode = inode;
            }
            for (inode, by) in naming.links {
                let links = &mut self.tree.get_mut(inode).links;
                *links = links.saturating_add_signed(-by);
            }
        }
        for (inode, Edits { synced: mut data, since, .. }) in files {
            for (edit, way) in since.iter().zip(&mut losses) {
                edit.apply(way.checked_sub(1).map(|way| edit.losses()[way]), &mut data);
            }
            self.tree.get_mut(inode).body = Body::File { size: data.len() as u64, data };
        }
    }
}
