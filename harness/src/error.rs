//! Why there is no verdict.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub enum Error {
    /// A wrong command line, scenario or schedule.
    Input(String),
    /// The program needs something that is not simulated, or the simulator itself failed.
    NotSimulated(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn in_file(path: &Path, problem: impl fmt::Display) -> Self {
        Self::Input(format!("{}: {problem}", path.display()))
    }

    pub(crate) fn too_new(path: &Path, version: i64, known: u32) -> Self {
        Self::in_file(path, format!("is of version {version}, and this everyorder reads {known}; upgrade it"))
    }

    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Input(_) => 2,
            Self::NotSimulated(_) => 125,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Input(message) | Self::NotSimulated(message)) = self;
        out.write_str(message.trim_end())
    }
}

/// As `Display`, so that `unwrap` and `?` in a test show the message as written.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {}
