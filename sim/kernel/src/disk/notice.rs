//! What inotify would report of each change, for the inodes that are watched.

use super::change::Change;
use super::tree::Tree;

/// The event, in inotify's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Happening {
    Modified,
    Attributes,
    DirectoryAttributes,
    Added,
    Removed,
    Moved,
    Deleted,
    /// The watch has ended with its file.
    Ignored,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Notice {
    /// The number of the watch.
    pub watch: u64,
    /// The entry concerned, if it is not the watched inode itself.
    pub name: Option<String>,
    pub happening: Happening,
}

impl Notice {
    pub(super) fn is_ending(&self) -> bool {
        matches!(self.happening, Happening::Deleted | Happening::Ignored)
    }
}

impl Change<'_> {
    /// Asked before the change is made.
    pub(super) fn notices(&self, tree: &Tree) -> Vec<Notice> {
        let mut notices = Vec::new();
        if tree.watches.is_empty() {
            return notices;
        }
        let mut tell = |inode, name: Option<&String>, happening| {
            if let Some(watch) = tree.watches.get(&inode) {
                notices.push(Notice { watch: watch.number, name: name.cloned(), happening });
            }
        };
        match *self {
            Self::Bind { directory, ref name, inode } => {
                tell(
                    directory,
                    Some(name),
                    if inode.is_some() { Happening::Added } else { Happening::Removed },
                );
            }
            Self::CountLinks { inode, by } => {
                let file = tree.get(inode);
                match by {
                    0 => tell(inode, None, Happening::Moved),
                    _ if file.is_directory() => {}
                    _ => tell(inode, None, Happening::Attributes),
                }
                if by < 0 && file.links == 1 && file.descriptors == 0 {
                    tell(inode, None, Happening::Deleted);
                    tell(inode, None, Happening::Ignored);
                }
            }
            Self::Close { inode, .. } if (tree.get(inode).links, tree.get(inode).descriptors) == (0, 1) => {
                tell(inode, None, Happening::Deleted);
                tell(inode, None, Happening::Ignored);
            }
            Self::Write { inode, .. }
            | Self::Resize { inode, .. }
            | Self::SetPermissions { inode, .. }
            | Self::SetTimes { inode, .. } => {
                let file = tree.get(inode);
                let happening = match self {
                    Self::Write { .. } | Self::Resize { .. } => Happening::Modified,
                    _ if file.is_directory() => Happening::DirectoryAttributes,
                    _ => Happening::Attributes,
                };
                tell(file.home.0, Some(&file.home.1), happening);
                tell(inode, None, happening);
            }
            _ => {}
        }
        notices
    }
}
