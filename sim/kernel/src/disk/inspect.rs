//! Whole files, for setting a disk up before a run and for judging it afterwards.

use std::collections::BTreeMap;

use super::contents::DATA_MAX;
use super::flags::{O_CREAT, O_RDONLY, O_TRUNC, O_WRONLY};
use super::lower::{in_lower, join};
use super::tree::{Body, ROOT};
use super::{Disk, Files, INSTALLED, LowerEntry, PROJECT, Reply, Request, USER};
use crate::Errno;

type ChangedFiles = BTreeMap<String, Option<Vec<u8>>>;

impl Disk {
    /// Writes a file anywhere, making its parents. A relative path starts at the project's root.
    pub fn write_file(&mut self, path: &str, contents: impl Into<Vec<u8>>) -> Result<(), Errno> {
        let root_owner = std::mem::replace(&mut self.tree.get_mut(ROOT).owner, USER);
        let mut files = Files::new(PROJECT);
        for (end, _) in path.match_indices('/') {
            // A parent that could not be made shows when the file is opened.
            let _ = self.perform(
                &mut files,
                &Request::MakeDirectory { path: path[..end].into(), mode: 0o777 },
                INSTALLED,
            );
        }
        let written = self.with_file(path, O_WRONLY | O_CREAT | O_TRUNC, |fd| Request::Write {
            fd,
            data: contents.into(),
            position: None,
        });
        self.tree.get_mut(ROOT).owner = root_owner;
        written.map(drop)
    }

    /// Adds a file that belongs to the system, and its folders, unless a file is there already.
    pub fn install(&mut self, path: &str, contents: Vec<u8>, permissions: u32) {
        let (folders, name) =
            path.trim_start_matches('/').rsplit_once('/').expect("such a file is in a folder");
        let folder = folders
            .split('/')
            .fold(ROOT, |above, name| self.tree.install(above, name, Body::empty_directory(), 0o755));
        self.tree.install(
            folder,
            name,
            Body::File { size: contents.len() as u64, data: contents.into() },
            permissions,
        );
    }

    /// A relative path starts at the project's root.
    pub fn read_file(&mut self, path: &str) -> Result<Vec<u8>, Errno> {
        match self.with_file(path, O_RDONLY, |fd| Request::Read { fd, length: DATA_MAX, position: None })? {
            Reply::Data(data) => Ok(data),
            reply => unreachable!("read replied {reply:?}"),
        }
    }

    fn with_file(
        &mut self,
        path: &str,
        flags: i32,
        request: impl FnOnce(i32) -> Request,
    ) -> Result<Reply, Errno> {
        let mut files = Files::new(PROJECT);
        let fd = files.lowest_free()?;
        self.perform(&mut files, &Request::Open { path: path.into(), flags, mode: 0o666 }, INSTALLED)?;
        let outcome = self.perform(&mut files, &request(fd), INSTALLED);
        self.perform(&mut files, &Request::Close { fd }, INSTALLED)?;
        outcome
    }

    /// The regular files that were written or moved, and as `None` the project's files that are gone.
    pub fn changed_files(&mut self) -> ChangedFiles {
        let mut changed = ChangedFiles::new();
        for (name, inode) in self.tree.list(ROOT).into_iter().filter(|(name, _)| name != "dev") {
            self.collect_changes(inode, format!("/{name}"), &mut changed);
        }
        changed
    }

    fn collect_changes(&mut self, inode: u64, path: String, changed: &mut ChangedFiles) {
        let path_in_lower = in_lower(&path);
        match &self.tree.get(inode).body {
            Body::LowerFile { path: origin, .. } if *origin == path_in_lower => {
                changed.remove(&path);
            }
            Body::File { .. } | Body::LowerFile { .. } => {
                changed.insert(path, Some(self.tree.read(inode, 0..DATA_MAX)));
            }
            // Only the names that were looked up can differ from the lower tree.
            Body::Directory { entries, lower: Some(origin) }
                if *origin == path_in_lower && !has_files_below(changed, &path) =>
            {
                let (origin, entries) = (origin.clone(), entries.clone());
                for (name, entry) in entries {
                    if entry.generation > 0 {
                        self.mark_removed(&join(&origin, &name), changed);
                    }
                    if let Some(child) = entry.inode {
                        self.collect_changes(child, join(&path, &name), changed);
                    }
                }
            }
            Body::Directory { .. } => {
                for (name, child) in self.tree.list(inode) {
                    self.collect_changes(child, join(&path, &name), changed);
                }
            }
            Body::Symlink(_) | Body::Device(_) | Body::Socket => {}
        }
    }

    fn mark_removed(&self, path_in_lower: &str, changed: &mut ChangedFiles) {
        match self.tree.lower.entry(path_in_lower) {
            Some(LowerEntry::File { .. }) => {
                changed.insert(join(PROJECT, path_in_lower), None);
            }
            Some(LowerEntry::Directory) => {
                for name in self.tree.lower.list(path_in_lower) {
                    self.mark_removed(&join(path_in_lower, &name), changed);
                }
            }
            Some(LowerEntry::Symlink { .. }) | None => {}
        }
    }
}

/// True of a directory that was moved away and back, whose files have been marked as removed.
fn has_files_below(changed: &ChangedFiles, directory: &str) -> bool {
    let prefix = join(directory, "");
    changed.range(prefix.clone()..).next().is_some_and(|(path, _)| path.starts_with(&prefix))
}
