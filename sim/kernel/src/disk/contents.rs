//! Requests about descriptors and the bytes of files.

use std::rc::Rc;

use super::change::Change;
use super::files::OpenFile;
use super::flags::*;
use super::plan::{Location, Outcome, Plan};
use super::tree::{Body, Device};
use super::{Fd, FileKind, Reply};
use crate::{Errno, Resource};

/// How far into a file data can lie. Only the hole at a file's end is stored for free.
/// A write past it gives `ENOSYS`, which Linux never does, so that the caller can refuse it.
pub(super) const DATA_MAX: u64 = 256 << 20;
/// The largest file on ext4.
const SIZE_MAX: u64 = 16 << 40;

impl<'request> Plan<'_, 'request> {
    pub fn open(&mut self, path: &str, flags: i32, mode: u32) -> Outcome {
        if flags & O_CREAT != 0 && flags & O_DIRECTORY != 0 {
            return Err(Errno::EINVAL);
        }
        let fd =
            self.files.lowest_free().inspect_err(|_| self.depends_on_own(|files| files.table_resource()))?;
        let (location, inode) = self.open_inode(path, flags, mode)?;
        if flags & O_TRUNC != 0 && location.entry.inode.is_some() && self.tree.get(inode).is_regular() {
            self.changes.push(Change::Resize { inode, size: 0 });
        }
        self.changes
            .push(Change::Open { fd, file: Rc::new(OpenFile::new(inode, flags, location.into_path())) });
        Ok(Reply::Descriptor(fd))
    }

    /// The checks and the creation that `open` makes.
    fn open_inode(&mut self, path: &str, flags: i32, mode: u32) -> Result<(Location, u64), Errno> {
        let creates = flags & O_CREAT != 0;
        let is_exclusive = creates && flags & O_EXCL != 0;
        let follows = if path.ends_with('/') { !creates } else { !is_exclusive && flags & O_NOFOLLOW == 0 };
        let location = self.locate(path, follows)?;
        if creates && location.has_trailing_slash && !location.is_nameless {
            return Err(Errno::EISDIR);
        }
        if creates && location.entry.inode.is_none() {
            let permissions = mode & 0o7777 & !self.umask();
            let inode = self.create(&location, Body::empty_file(), permissions)?;
            return Ok((location, inode));
        }
        let inode = self.occupant(&location)?;
        let mut rights = [R_OK, W_OK, R_OK | W_OK, R_OK | W_OK][(flags & O_ACCMODE) as usize];
        if flags & O_TRUNC != 0 {
            rights |= W_OK;
        }
        match self.tree.get(inode).body {
            _ if is_exclusive => return Err(Errno::EEXIST),
            Body::Directory { .. } if creates || rights & W_OK != 0 => return Err(Errno::EISDIR),
            Body::Directory { .. } => {}
            _ if flags & O_DIRECTORY != 0 => return Err(Errno::ENOTDIR),
            Body::Socket => return Err(Errno::ENXIO),
            Body::Symlink(_) => return Err(Errno::ELOOP),
            _ => {}
        }
        self.require(inode, rights)?;
        Ok((location, inode))
    }

    pub fn close(&mut self, fd: Fd) -> Outcome {
        let inode = self.descriptor(fd)?.inode;
        self.finish(Change::Close { fd, inode })
    }

    pub fn read(&mut self, fd: Fd, length: u64, position: Option<u64>) -> Outcome {
        let file = self.descriptor(fd)?;
        if !file.is_readable() {
            return Err(Errno::EBADF);
        }
        let (inode, start) = (file.inode, position.unwrap_or(file.offset.get()));
        let end = start.checked_add(length).filter(|&end| end <= i64::MAX as u64).ok_or(Errno::EINVAL)?;
        match self.tree.get(inode).body {
            Body::Directory { .. } => return Err(Errno::EISDIR),
            Body::Device(Device::Anonymous) => return Err(Errno::EINVAL),
            Body::Device(Device::Zero | Device::Full) => {
                return Ok(Reply::Data(vec![0; length.min(DATA_MAX) as usize]));
            }
            _ => {}
        }
        self.depends_on(|| Resource::Inode(inode));
        let end = end.min(start + DATA_MAX).min(self.tree.get(inode).size()).max(start);
        if position.is_none() {
            self.changes.push(Change::Seek { fd, offset: end });
        }
        // A footprint does not depend on the bytes, so they are not copied for one.
        Ok(Reply::Data(if self.footprint.is_some() { Vec::new() } else { self.tree.read(inode, start..end) }))
    }

    pub fn write(&mut self, fd: Fd, data: &'request [u8], position: Option<u64>) -> Outcome {
        let file = self.descriptor(fd)?;
        if !file.is_writable() {
            return Err(Errno::EBADF);
        }
        let (inode, offset, appends) = (file.inode, file.offset.get(), file.flags & O_APPEND != 0);
        match self.tree.get(inode).body {
            Body::Device(Device::Anonymous) => return Err(Errno::EINVAL),
            Body::Device(Device::Full) => return Err(Errno::ENOSPC),
            Body::Device(Device::Output(stream)) => self.changes.push(Change::Print { inode, stream, data }),
            Body::Device(_) => {}
            _ if data.is_empty() => {}
            _ => {
                self.depends_on(|| Resource::Inode(inode));
                // On Linux, O_APPEND wins over an explicit position.
                let start = if appends { self.tree.get(inode).size() } else { position.unwrap_or(offset) };
                let end = start.saturating_add(data.len() as u64);
                if end > DATA_MAX {
                    return Err(if end > SIZE_MAX { Errno::EFBIG } else { Errno::ENOSYS });
                }
                self.changes.push(Change::Write { inode, position: start, data });
                if position.is_none() {
                    self.changes.push(Change::Seek { fd, offset: end });
                }
            }
        }
        Ok(Reply::Count(data.len() as u64))
    }

    pub fn sync(&mut self, fd: Fd) -> Outcome {
        let inode = self.descriptor(fd)?.inode;
        if matches!(self.tree.get(inode).kind(), FileKind::CharacterDevice | FileKind::Anonymous) {
            Err(Errno::EINVAL)
        } else {
            Ok(Reply::Unit)
        }
    }

    pub fn truncate(&mut self, fd: Fd, size: u64) -> Outcome {
        let file = self.descriptor(fd)?;
        let inode = file.inode;
        if !file.is_writable() || !self.tree.get(inode).is_regular() {
            return Err(Errno::EINVAL);
        }
        if size > SIZE_MAX {
            return Err(Errno::EFBIG);
        }
        self.finish(Change::Resize { inode, size })
    }
}
