//! The one door through which uncertainty enters a run.

pub(crate) mod asker;
pub(crate) mod fingerprint;
pub(crate) mod footprint;
mod holds;
pub(crate) mod label;
pub(crate) mod note;
pub(crate) mod operation;

use serde::{Deserialize, Serialize};

use crate::{Note, OpId, Time};

/// What the kernel asks. The answer is a number up to [`Choice::most`], and 0 is what a quiet machine does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    /// For how many microseconds is this operation held before it takes effect?
    Delay,
    /// For how many microseconds is this pool job held between its effect and its callback?
    Linger,
    /// This operation is next in line. Is it passed over (1), to be asked about again?
    Pass,
    /// Does this pool job get ahead (1) of a step that it conflicts with?
    Overtake,
    /// How many microseconds go by before the loop reads its clock?
    Stall,
    /// How many microseconds go by before the program reads the clock?
    Drift,
    /// After how many TCP segments is this write cut? 0 lets it arrive whole.
    Cut,
    /// How many times is this connection's buffer halved?
    Squeeze,
    /// In which of its ways does this step go wrong?
    Fault,
    /// In which way is this change lost with the power?
    Loss,
    /// Which stream do random numbers come from, from this draw on? 1 and 2 also make a fraction nearly 1 and nearly 0.
    Random,
    /// Does this reading come at the very end of one of the loop's milliseconds (1)?
    Tick,
    /// At which nanosecond of the run does a second end?
    Phase,
    /// Which change of date falls into the run, and at which nanosecond? It counts as a fault.
    Date,
    /// Are files stamped by a clock that only ticks, and at which nanosecond of its period, from 1?
    FileClock,
    /// In which order does the disk list a folder? 1 is the reverse of the sorted one.
    Listing,
    /// Does this file have the inode number of one that is gone (1)?
    Reuse,
    /// After how many of its pages is a large write seen by a call that this job races with?
    Tear,
}

impl Question {
    /// Whether an answer changes when things happen, so that two operations can be to blame.
    pub fn is_about_order(self) -> bool {
        use Question::*;
        matches!(self, Delay | Linger | Pass | Overtake | Stall | Drift | Cut | Squeeze)
    }

    /// Whether it holds for the whole run, so that only the answers of a [`Note::Aim`] are likely to show anything.
    pub fn is_aimed(self) -> bool {
        matches!(self, Self::Phase | Self::Date | Self::FileClock | Self::Listing)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub op: OpId,
    pub question: Question,
    /// How often this question was asked about this operation before.
    pub nth: u32,
    /// The largest legal answer; at least 1.
    pub most: u64,
    pub now: Time,
    /// When the thread's next timer is due.
    pub next_timer: Option<Time>,
    /// Whether an operation that has been made late is still on its way.
    pub is_holding: bool,
}

/// How late things may be. Without bounds, every time-out could fire and no program would be right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bounds {
    /// The longest that one operation is held, or one stall lasts.
    #[serde(rename = "max_delay_ms")]
    pub max_delay: Time,
    /// The sum of all delays in a run.
    #[serde(rename = "delay_budget_ms")]
    pub delay_budget: Time,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { max_delay: Time::from_millis(100), delay_budget: Time::from_millis(1_000) }
    }
}

/// Seeded search, exhaustive search, replay and shrinking are all implementations of this.
pub trait Chooser {
    fn choose(&mut self, choice: &Choice) -> u64;

    /// Whether notes are wanted. Making them takes time.
    fn observes(&self) -> bool {
        false
    }

    fn note(&mut self, _note: Note) {}

    /// An answer to [`Question::Phase`] for a run that is past that question. The wall clock jumps for it, which no
    /// schedule can say, so such a run is only a rehearsal.
    fn take_late_phase(&mut self) -> Option<u64> {
        None
    }
}

/// A quiet machine.
pub struct Ordinary;

impl Chooser for Ordinary {
    fn choose(&mut self, _: &Choice) -> u64 {
        0
    }
}

impl<C: Chooser + ?Sized> Chooser for &mut C {
    fn choose(&mut self, choice: &Choice) -> u64 {
        (**self).choose(choice)
    }

    fn observes(&self) -> bool {
        (**self).observes()
    }

    fn note(&mut self, note: Note) {
        (**self).note(note);
    }
}
