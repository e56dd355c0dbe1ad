//! Requests about a file's permissions, owner and times.

use super::change::Change;
use super::flags::R_OK;
use super::plan::{Outcome, Plan, permissions_resource};
use super::{Reply, Target, Timestamp, USER};
use crate::{Errno, Resource};

const SET_USER: u32 = 0o4000;
pub(super) const SET_GROUP: u32 = 0o2000;
const GROUP_EXECUTE: u32 = 0o010;

impl Plan<'_, '_> {
    pub fn access(&mut self, path: &str, rights: u32) -> Outcome {
        let (_, inode) = self.find(path, true)?;
        self.require(inode, rights).map(|()| Reply::Unit)
    }

    pub fn stat(&mut self, target: &Target) -> Outcome {
        let inode = self.target(target)?;
        self.depends_on(|| Resource::Inode(inode));
        self.depends_on(|| permissions_resource(inode));
        Ok(Reply::Stat(Box::new(self.tree.get(inode).stat(inode))))
    }

    pub fn chmod(&mut self, target: &Target, mode: u32) -> Outcome {
        let inode = self.own_target(target)?;
        self.finish(Change::SetPermissions { inode, permissions: mode & 0o7777 })
    }

    /// A user without privileges and with one group can only confirm the ids that a file has.
    pub fn chown(&mut self, target: &Target, ids: [u32; 2]) -> Outcome {
        let inode = self.target(target)?;
        let is_own = self.tree.get(inode).owner == USER;
        let is_allowed = ids.iter().all(|&id| id == u32::MAX || (is_own && id == USER));
        if !is_allowed {
            return Err(Errno::EPERM);
        }
        let file = self.tree.get(inode);
        let cleared = match file.permissions & GROUP_EXECUTE {
            _ if file.is_directory() => 0,
            0 => SET_USER,
            _ => SET_USER | SET_GROUP,
        };
        let (before, permissions) = (file.permissions, file.permissions & !cleared);
        if ids == [u32::MAX; 2] && permissions == before {
            self.depends_on(|| permissions_resource(inode));
            return Ok(Reply::Unit);
        }
        self.finish(Change::SetPermissions { inode, permissions })
    }

    pub fn set_times(&mut self, target: &Target, accessed: Timestamp, modified: Timestamp) -> Outcome {
        let inode = self.own_target(target)?;
        self.finish(Change::SetTimes { inode, accessed, modified })
    }

    pub fn watch(&mut self, path: &str) -> Outcome {
        let (_, inode) = self.find(path, true)?;
        self.require(inode, R_OK)?;
        let number = self.tree.watches.get(&inode).map_or(self.tree.newest_watch + 1, |watch| watch.number);
        self.changes.push(Change::Watch { inode, number });
        Ok(Reply::Count(number))
    }

    fn own_target(&mut self, target: &Target) -> Result<u64, Errno> {
        let inode = self.target(target)?;
        if self.tree.get(inode).owner == USER { Ok(inode) } else { Err(Errno::EPERM) }
    }
}
