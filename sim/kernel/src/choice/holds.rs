//! The operations that the chooser has made late, until they come or nothing is left to receive them.

use crate::{OpId, Time};

#[derive(Default)]
pub(crate) struct Holds {
    all: Vec<(OpId, Time)>,
    until: Time,
}

impl Holds {
    /// When the last of them comes.
    pub(crate) fn until(&self) -> Time {
        self.until
    }

    pub(crate) fn add(&mut self, op: OpId, until: Time) {
        self.all.push((op, until));
        self.until = self.until.max(until);
    }

    /// `op` will never come.
    pub(crate) fn cancel(&mut self, op: OpId, now: Time) {
        if now < self.until {
            self.all.retain(|&(other, until)| other != op && now < until);
            self.until = self.all.iter().map(|&(_, until)| until).max().unwrap_or_default();
        }
    }
}
