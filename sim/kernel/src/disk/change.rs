//! The few primitive changes that every request comes down to: what each touches, and what it does.

use std::rc::Rc;

use super::file_bytes::FileBytes;
use super::files::{Descriptor, OpenFile};
use super::plan::{entry_resource, permissions_resource};
use super::tree::{Body, Inode, Tree, Watch};
use super::{Disk, Fd, FileKind, Files, Times, Timestamp};
use crate::{Footprint, Resource};

/// The order of notices, under a number that no inode has.
pub(super) const NOTICE_QUEUE: Resource = Resource::Inode(0);

pub(super) enum Change<'a> {
    Create {
        inode: u64,
        body: Body,
        permissions: u32,
    },
    /// Points a name at an inode, or at nothing.
    Bind {
        directory: u64,
        name: String,
        inode: Option<u64>,
    },
    /// By 0 for a rename.
    CountLinks {
        inode: u64,
        by: i32,
    },
    Write {
        inode: u64,
        position: u64,
        data: &'a [u8],
    },
    Resize {
        inode: u64,
        size: u64,
    },
    SetPermissions {
        inode: u64,
        permissions: u32,
    },
    SetTimes {
        inode: u64,
        accessed: Timestamp,
        modified: Timestamp,
    },
    Print {
        inode: u64,
        stream: Fd,
        data: &'a [u8],
    },
    Open {
        fd: Fd,
        file: Rc<OpenFile>,
    },
    Close {
        fd: Fd,
        inode: u64,
    },
    Seek {
        fd: Fd,
        offset: u64,
    },
    SeekDirectory {
        fd: Fd,
        unread: Vec<(String, FileKind)>,
    },
    SetCwd(String),
    SetUmask(u32),
    Watch {
        inode: u64,
        number: u64,
    },
}

impl Change<'_> {
    pub fn record(&self, tree: &Tree, files: &Files, footprint: &mut Footprint) {
        // Closing and unlinking a watched file tell of its end in either order, but only together.
        let closes_watched = matches!(self, Self::Close { inode, .. } if tree.watches.contains_key(inode));
        if closes_watched || !self.notices(tree).is_empty() {
            footprint.write(NOTICE_QUEUE);
        }
        match *self {
            // Nothing can reach a new inode but through the entry that is bound with it.
            Self::Create { .. } => {}
            Self::Bind { directory, ref name, .. } => {
                footprint.write(entry_resource(directory, name));
                footprint.add(Resource::Listing(directory));
            }
            Self::SetPermissions { inode, .. } => {
                footprint.write(permissions_resource(inode));
                // Walking a path does not record the permissions of the directories on the way.
                if tree.get(inode).is_directory() {
                    footprint.everything();
                }
            }
            Self::CountLinks { inode, .. }
            | Self::Write { inode, .. }
            | Self::Resize { inode, .. }
            | Self::SetTimes { inode, .. }
            | Self::Print { inode, .. } => {
                footprint.write(Resource::Inode(inode));
            }
            Self::Open { fd, .. } | Self::Close { fd, .. } => {
                footprint.write(files.table_resource());
                footprint.write(files.resource(fd));
            }
            Self::Seek { fd, .. } | Self::SeekDirectory { fd, .. } => {
                footprint.write(files.resource(fd));
            }
            Self::Watch { .. } => footprint.everything(),
            Self::SetCwd(_) | Self::SetUmask(_) => {
                footprint.write(files.settings_resource());
            }
        }
    }

    pub fn apply(self, disk: &mut Disk, files: &mut Files, now: Timestamp) {
        let tree = &mut disk.tree;
        // A rename lets go of the file that it replaces only after it has told of the move.
        let is_move = matches!(self, Self::CountLinks { by: 0, .. });
        let endings = disk.notices.iter().rev().take_while(|notice| is_move && notice.is_ending()).count();
        let place = disk.notices.len() - endings;
        disk.notices.splice(place..place, self.notices(tree));
        match self {
            Self::Create { inode, body, permissions } => {
                tree.numbers.made += 1;
                tree.insert(
                    inode,
                    Inode {
                        is_changed: true,
                        ordinal: tree.numbers.made,
                        ..Inode::new(body, permissions, now)
                    },
                );
            }
            Self::Bind { directory, name, inode } => {
                if let Some(inode) = inode {
                    tree.get_mut(inode).home = (directory, name.clone());
                }
                tree.edit_entry(directory, name, |entry| {
                    entry.inode = inode;
                    entry.generation += 1;
                });
                modify(tree, directory, now);
            }
            Self::CountLinks { inode, by } => {
                let links = &mut touch(tree, inode, now).links;
                *links = links.saturating_add_signed(by);
                disk.free_if_unused(inode);
            }
            Self::Write { inode, position, data } => {
                let size = tree.get(inode).size().max(position + data.len() as u64);
                tree.resize(inode, size).write(position as usize, data);
                modify(tree, inode, now);
            }
            Self::Resize { inode, size } => {
                tree.resize(inode, size);
                modify(tree, inode, now);
            }
            Self::SetPermissions { inode, permissions } => touch(tree, inode, now).permissions = permissions,
            Self::SetTimes { inode, accessed, modified } => {
                let times = &mut touch(tree, inode, now).times;
                *times =
                    Times { accessed, modified, is_accessed_given: true, is_modified_given: true, ..*times };
            }
            Self::Print { stream, data, .. } => disk.output.push((stream, data.to_vec())),
            Self::Open { fd, file } => {
                tree.get_mut(file.inode).descriptors += 1;
                files.occupy(fd, Descriptor::File(file));
            }
            Self::Close { fd, inode } => {
                let descriptors = &mut tree.get_mut(inode).descriptors;
                *descriptors = descriptors.saturating_sub(1);
                disk.free_if_unused(inode);
                files.release(fd);
            }
            Self::Seek { fd, offset } => {
                files.get(fd).expect("a planned descriptor is open").offset.set(offset)
            }
            Self::SeekDirectory { fd, unread } => {
                files.get(fd).expect("a planned descriptor is open").unread.replace(Some(unread));
            }
            Self::Watch { inode, number } => {
                tree.watches.entry(inode).or_insert(Watch { number, users: 0 }).users += 1;
                tree.newest_watch = tree.newest_watch.max(number);
            }
            Self::SetCwd(path) => files.cwd = path,
            Self::SetUmask(mask) => files.umask = mask,
        }
    }
}

impl Disk {
    /// The inode has lost a link or a descriptor.
    fn free_if_unused(&mut self, number: u64) {
        let inode = self.tree.get_mut(number);
        if inode.links + inode.descriptors > 0 {
            return;
        }
        // A loss of power can bring the file back.
        if let (Body::File { data, .. }, None) = (&mut inode.body, &self.unsynced) {
            *data = FileBytes::default();
        }
        self.tree.free_number(number);
    }
}

fn touch(tree: &mut Tree, inode: u64, now: Timestamp) -> &mut Inode {
    let inode = tree.get_mut(inode);
    inode.times.changed = now;
    inode.is_changed = true;
    inode
}

fn modify(tree: &mut Tree, inode: u64, now: Timestamp) {
    let times = &mut touch(tree, inode, now).times;
    (times.modified, times.is_modified_given) = (now, false);
}
