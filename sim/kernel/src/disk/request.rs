//! File requests and their replies: one request for each job that libuv gives its thread pool.

use super::Fd;

/// Flags of `open`, `access` and `copyfile`, as on Linux x64.
pub mod flags {
    pub const O_RDONLY: i32 = 0;
    pub const O_WRONLY: i32 = 1;
    pub const O_RDWR: i32 = 2;
    pub const O_ACCMODE: i32 = 3;
    pub const O_CREAT: i32 = 0o100;
    pub const O_EXCL: i32 = 0o200;
    pub const O_TRUNC: i32 = 0o1000;
    pub const O_APPEND: i32 = 0o2000;
    /// `O_SYNC` includes it.
    pub const O_DSYNC: i32 = 0o10000;
    pub const O_DIRECTORY: i32 = 0o200000;
    pub const O_NOFOLLOW: i32 = 0o400000;

    pub const X_OK: u32 = 1;
    pub const W_OK: u32 = 2;
    pub const R_OK: u32 = 4;

    pub const COPYFILE_EXCL: i32 = 1;
    pub const COPYFILE_FICLONE_FORCE: i32 = 4;
}

/// Nanoseconds since 1970.
pub type Timestamp = i128;

/// The file that a request about metadata concerns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Path(String),
    /// A path whose last symbolic link is not followed.
    Link(String),
    Descriptor(Fd),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Request {
    Open {
        path: String,
        flags: i32,
        mode: u32,
    },
    Close {
        fd: Fd,
    },
    /// Without a position, reads at the descriptor's offset and moves it.
    Read {
        fd: Fd,
        length: u64,
        position: Option<u64>,
    },
    Write {
        fd: Fd,
        data: Vec<u8>,
        position: Option<u64>,
    },
    Truncate {
        fd: Fd,
        length: u64,
    },
    Sync {
        fd: Fd,
        data_only: bool,
    },
    /// The disk performs its first call, which opens `from`, and the kernel goes on from there.
    CopyFile {
        from: String,
        to: String,
        flags: i32,
    },

    Access {
        path: String,
        mode: u32,
    },
    Stat(Target),
    StatFs {
        path: String,
    },
    Chmod {
        target: Target,
        mode: u32,
    },
    /// `u32::MAX` leaves an id as it is.
    Chown {
        target: Target,
        uid: u32,
        gid: u32,
    },
    SetTimes {
        target: Target,
        accessed: Timestamp,
        modified: Timestamp,
    },

    MakeDirectory {
        path: String,
        mode: u32,
    },
    /// The template ends in `XXXXXX`.
    MakeTemporaryDirectory {
        template: String,
    },
    RemoveDirectory {
        path: String,
    },
    ScanDirectory {
        path: String,
    },
    OpenDirectory {
        path: String,
    },
    /// The next `count` entries; none at the end.
    ReadDirectory {
        fd: Fd,
        count: usize,
    },
    CloseDirectory {
        fd: Fd,
    },

    Link {
        from: String,
        to: String,
    },
    Symlink {
        target: String,
        path: String,
    },
    ReadLink {
        path: String,
    },
    RealPath {
        path: String,
    },
    Rename {
        from: String,
        to: String,
    },
    Unlink {
        path: String,
    },

    /// Replies with the inode as a count.
    MakeSocket {
        path: String,
    },
    /// Replies with the watch's number as a count. See `Disk::take_notices`.
    Watch {
        path: String,
    },
    /// Has only a footprint: that of a look at the notices.
    ReadNotices,

    ChangeDirectory {
        path: String,
    },
    /// Replies with the previous mask as a count. Without a mask, it changes nothing.
    Umask {
        mask: Option<u32>,
    },
}

impl Request {
    /// The system call, as Node names it in errors.
    pub fn name(&self) -> &'static str {
        let by_target = |target: &Target, [path, link, descriptor]: [&'static str; 3]| match target {
            Target::Path(_) => path,
            Target::Link(_) => link,
            Target::Descriptor(_) => descriptor,
        };
        match self {
            Self::Open { .. } => "open",
            Self::Close { .. } => "close",
            Self::Read { .. } | Self::ReadNotices => "read",
            Self::Write { .. } => "write",
            Self::Truncate { .. } => "ftruncate",
            Self::Sync { data_only: false, .. } => "fsync",
            Self::Sync { data_only: true, .. } => "fdatasync",
            Self::CopyFile { .. } => "copyfile",
            Self::Access { .. } => "access",
            Self::Stat(target) => by_target(target, ["stat", "lstat", "fstat"]),
            Self::StatFs { .. } => "statfs",
            Self::Chmod { target, .. } => by_target(target, ["chmod", "lchmod", "fchmod"]),
            Self::Chown { target, .. } => by_target(target, ["chown", "lchown", "fchown"]),
            Self::SetTimes { target, .. } => by_target(target, ["utime", "lutime", "futime"]),
            Self::MakeDirectory { .. } => "mkdir",
            Self::MakeTemporaryDirectory { .. } => "mkdtemp",
            Self::RemoveDirectory { .. } => "rmdir",
            Self::ScanDirectory { .. } => "scandir",
            Self::OpenDirectory { .. } => "opendir",
            Self::ReadDirectory { .. } => "readdir",
            Self::CloseDirectory { .. } => "closedir",
            Self::Link { .. } => "link",
            Self::Symlink { .. } => "symlink",
            Self::ReadLink { .. } => "readlink",
            Self::RealPath { .. } => "realpath",
            Self::Rename { .. } => "rename",
            Self::Unlink { .. } => "unlink",
            Self::ChangeDirectory { .. } => "chdir",
            Self::MakeSocket { .. } => "bind",
            Self::Watch { .. } => "watch",
            Self::Umask { .. } => "umask",
        }
    }

    /// Whether the request leaves every file as it is. It may still open, close or move a descriptor.
    pub fn is_read_only(&self) -> bool {
        match self {
            Self::Open { flags, .. } => flags & (flags::O_CREAT | flags::O_TRUNC) == 0,
            Self::Write { .. }
            | Self::Truncate { .. }
            | Self::CopyFile { .. }
            | Self::Chmod { .. }
            | Self::Chown { .. }
            | Self::SetTimes { .. }
            | Self::MakeDirectory { .. }
            | Self::MakeTemporaryDirectory { .. }
            | Self::RemoveDirectory { .. }
            | Self::Link { .. }
            | Self::MakeSocket { .. }
            | Self::Symlink { .. }
            | Self::Rename { .. }
            | Self::Unlink { .. } => false,
            _ => true,
        }
    }

    /// Whether the request changes nothing, not even an offset or which descriptors are free.
    pub(crate) fn only_looks(&self) -> bool {
        matches!(
            self,
            Self::Access { .. }
                | Self::Stat(_)
                | Self::ScanDirectory { .. }
                | Self::RealPath { .. }
                | Self::ReadNotices
        )
    }

    /// The first path, as the program gave it.
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::Open { path, .. }
            | Self::Access { path, .. }
            | Self::StatFs { path }
            | Self::MakeDirectory { path, .. }
            | Self::MakeTemporaryDirectory { template: path }
            | Self::RemoveDirectory { path }
            | Self::ScanDirectory { path }
            | Self::OpenDirectory { path }
            | Self::ReadLink { path }
            | Self::RealPath { path }
            | Self::Unlink { path }
            | Self::MakeSocket { path }
            | Self::Watch { path }
            | Self::ChangeDirectory { path }
            | Self::Symlink { target: path, .. }
            | Self::CopyFile { from: path, .. }
            | Self::Link { from: path, .. }
            | Self::Rename { from: path, .. } => Some(path),
            _ => match self.target()? {
                Target::Path(path) | Target::Link(path) => Some(path),
                Target::Descriptor(_) => None,
            },
        }
    }

    /// The second path, for the requests that take two.
    pub fn destination(&self) -> Option<&str> {
        match self {
            Self::Symlink { path: to, .. }
            | Self::CopyFile { to, .. }
            | Self::Link { to, .. }
            | Self::Rename { to, .. } => Some(to),
            _ => None,
        }
    }

    pub fn descriptor(&self) -> Option<Fd> {
        match self {
            Self::Close { fd }
            | Self::Read { fd, .. }
            | Self::Write { fd, .. }
            | Self::Truncate { fd, .. }
            | Self::Sync { fd, .. }
            | Self::ReadDirectory { fd, .. }
            | Self::CloseDirectory { fd } => Some(*fd),
            _ => match self.target()? {
                Target::Descriptor(fd) => Some(*fd),
                Target::Path(_) | Target::Link(_) => None,
            },
        }
    }

    fn target(&self) -> Option<&Target> {
        match self {
            Self::Stat(target)
            | Self::Chmod { target, .. }
            | Self::Chown { target, .. }
            | Self::SetTimes { target, .. } => Some(target),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reply {
    Unit,
    Descriptor(Fd),
    Count(u64),
    Data(Vec<u8>),
    Path(String),
    Stat(Box<Stat>),
    /// Sorted by name, unless they come from a directory stream.
    Entries(Vec<(String, FileKind)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FileKind {
    File,
    Directory,
    Symlink,
    CharacterDevice,
    Socket,
    /// A pipe. The disk has none.
    Fifo,
    /// Of no type, as a descriptor of `epoll` is.
    Anonymous,
}

impl FileKind {
    /// The `S_IFMT` bits of a mode.
    pub fn mode_bits(self) -> u32 {
        match self {
            Self::File => 0o100000,
            Self::Directory => 0o040000,
            Self::Symlink => 0o120000,
            Self::CharacterDevice => 0o020000,
            Self::Socket => 0o140000,
            Self::Fifo => 0o010000,
            Self::Anonymous => 0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Times {
    pub accessed: Timestamp,
    pub modified: Timestamp,
    pub changed: Timestamp,
    pub born: Timestamp,
    /// Whether `utimes` has set the time, and no clock.
    pub is_accessed_given: bool,
    pub is_modified_given: bool,
}

impl Times {
    /// The times that the run's clock has given, with that of the last change first.
    pub(crate) fn stamps(&mut self) -> impl Iterator<Item = &mut Timestamp> {
        let times = [
            (&mut self.modified, self.is_modified_given),
            (&mut self.changed, false),
            (&mut self.born, false),
            (&mut self.accessed, self.is_accessed_given),
        ];
        // A disk is set up at one of these two times.
        let is_stamp = |time: Timestamp| time != 0 && time != super::INSTALLED.into();
        times.into_iter().filter(move |(time, is_given)| !is_given && is_stamp(**time)).map(|(time, _)| time)
    }
}

/// A stamp's nanoseconds are never shown, so they must not keep two states apart.
impl std::hash::Hash for Times {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        [self.accessed, self.modified, self.changed, self.born].map(|time| time / 1_000).hash(hasher);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stat {
    pub inode: u64,
    pub kind: FileKind,
    pub permissions: u32,
    pub links: u32,
    /// The id of both the user and the group.
    pub owner: u32,
    pub size: u64,
    pub times: Times,
}
