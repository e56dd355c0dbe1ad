//! What the disk keeps so that inode numbers and the order of listings can vary.

use super::tree::{ROOT, Tree};
use super::{Disk, Fd, FileKind, Files};
use crate::digest;

/// How many of the latest freed numbers can come back.
const FREED_KEPT: usize = 16;

/// The inodes that are gone and whose numbers the program has seen, each with how many had been made when it went.
#[derive(Default)]
pub(super) struct Numbers {
    pub made: u64,
    freed: Vec<(u64, u64)>,
}

impl Tree {
    /// The inode has lost its last link and its last descriptor.
    pub fn free_number(&mut self, number: u64) {
        if self.get(number).shown_as.is_some() {
            let Numbers { made, freed } = &mut self.numbers;
            freed.drain(..freed.len().saturating_sub(FREED_KEPT - 1));
            freed.push((number, *made));
        }
    }
}

/// Puts names that are sorted into the `order` that a choice has named: 0 keeps them, 1 turns them round, and any other is a hash.
pub(super) fn arrange(mut entries: Vec<(String, FileKind)>, order: u64) -> Vec<(String, FileKind)> {
    match order {
        0 => {}
        1 => entries.reverse(),
        _ => entries.sort_by_cached_key(|(name, _)| digest(&(order, name))),
    }
    entries
}

impl Disk {
    /// `None` until a choice has named it.
    pub(crate) fn listing_order(&mut self) -> &mut Option<u64> {
        &mut self.tree.listing_order
    }

    pub(crate) fn has_inode(&self, inode: u64) -> bool {
        self.tree.find(inode).is_some()
    }

    pub(crate) fn shown_number(&self, inode: u64) -> u64 {
        self.tree.get(inode).shown_as.unwrap_or(inode)
    }

    /// An inode that was gone when this one was made, unless its number has been seen. One of the same name comes first.
    pub(crate) fn predecessor(&self, inode: u64) -> Option<u64> {
        let heir = Some(self.tree.get(inode)).filter(|heir| heir.shown_as.is_none())?;
        let gone = self.tree.numbers.freed.iter().filter(|&&(_, made)| made < heir.ordinal);
        gone.map(|&(old, _)| old).max_by_key(|&old| self.tree.get(old).home == heir.home)
    }

    pub(crate) fn show_number(&mut self, inode: u64, predecessor: Option<u64>) {
        self.tree.numbers.freed.retain(|&(old, _)| Some(old) != predecessor);
        self.tree.get_mut(inode).shown_as = Some(self.shown_number(predecessor.unwrap_or(inode)));
    }

    /// By the names that the inode and its folders were given last.
    pub(crate) fn path_of(&self, inode: u64) -> String {
        let homes = std::iter::successors(Some(&self.tree.get(inode).home), |(folder, _)| {
            self.tree.find(*folder).filter(|_| *folder != ROOT).map(|folder| &folder.home)
        });
        // A loss of power can undo a move and leave these names in a circle.
        homes.take(256).fold(String::new(), |path, (_, name)| format!("/{name}{path}"))
    }

    pub(crate) fn count_entries(&mut self, files: &Files, fd: Fd) -> usize {
        files.get(fd).map_or(0, |folder| self.tree.list(folder.inode).len())
    }
}
