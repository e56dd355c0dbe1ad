//! What the planner asks of a searcher, and what it hears back. All of it can cross between processes.

use std::collections::BTreeSet;
use std::rc::Rc;

use everyorder_node::{HeldFixed, Remark, TestState};
use serde::{Deserialize, Serialize};

use super::aim::Aim;
use crate::{Error, Schedule, Verdict};

/// One run to make. What comes of it depends on nothing but this and the ordinary run.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Task {
    pub(super) scope: usize,
    /// Its place among the runs of its scope, of which the ordinary one is the first.
    pub(crate) number: u64,
    pub(super) work: Work,
    /// Whether its accesses to memory are recorded, to learn from.
    pub(super) watches: bool,
    /// False for a run that is another shard's, or that only repeats the ordinary one.
    pub(crate) is_counted: bool,
    /// Whether later plans depend on it, so that every shard must make it.
    pub(super) steers: bool,
}

impl Task {
    pub(crate) fn is_needed(&self) -> bool {
        self.is_counted || self.steers
    }

    pub(crate) fn scope(&self) -> usize {
        self.scope
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Work {
    /// The ordinary order again, to find its pairs.
    Survey,
    /// The same through the tests that follow, for a scope with a change that nothing waits for.
    FarSurvey,
    /// One of [`Search::first`](crate::Search::first).
    Saved(usize),
    /// The run of `base`, with a pair of it reversed.
    Aimed {
        base: Rc<Schedule>,
        aim: Aim,
    },
    /// These four count the runs of their kind.
    Fault(u64),
    Variation(u64),
    AnotherWorld(u64),
    Random {
        nth: u64,
        novel: Option<Rc<Schedule>>,
    },
    /// The exhaustive search's next path.
    Descend,
}

impl Work {
    pub(super) fn is_survey(&self) -> bool {
        matches!(self, Self::Survey | Self::FarSurvey)
    }
}

/// What the ordinary run has shown.
#[derive(Serialize, Deserialize)]
pub(crate) struct Overview {
    pub(crate) ordinary: Ran,
    pub(super) scopes: Vec<Outline>,
    /// Each test in the order of the file, and how it ended in the ordinary order.
    pub(super) tests: Vec<(String, TestState)>,
    /// A digest of the files that it read and the choices that it made.
    pub(crate) identity: u64,
}

/// What the planner needs to know of a scope.
#[derive(Serialize, Deserialize)]
pub(super) struct Outline {
    pub(super) tests: Vec<String>,
    pub(super) has_one_order: bool,
    pub(super) is_synchronous: bool,
    pub(super) is_unrecorded: bool,
    pub(super) saved: Vec<usize>,
    pub(super) fault_points: u64,
    pub(super) fault_ways: u64,
    /// Whether a fault can be followed by another or by losses, which only random runs combine.
    pub(super) combines_faults: bool,
    /// For each fault to try, whether it is the last of its point.
    pub(super) faults: Vec<bool>,
    pub(super) variations: u64,
    pub(super) has_other_worlds: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Message {
    Ran(Ran),
    /// It was cut short: at a state that another run of an exhaustive search had reached, or after its rehearsal passed.
    Pruned,
    /// No order is left to try. `doubts` are the reasons why other outcomes could still exist.
    Exhausted {
        doubts: Vec<String>,
    },
    /// The run gave no verdict.
    Refused(Error),
    /// The run took its process down.
    Lost(Error),
    /// The time was up before it began.
    TooLate,
    /// It is another shard's.
    Absent,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Ran {
    pub(super) key: Key,
    /// Present the first time that a searcher counts a run with this key.
    pub(super) details: Option<Box<Details>>,
    pub(super) lesson: Option<Box<Lesson>>,
}

impl Ran {
    pub(crate) fn has_failed(&self) -> bool {
        self.key.failures.is_some()
    }
}

/// Digests of what a run adds to the results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Key {
    pub(super) outcome: u64,
    pub(super) failures: Option<u64>,
    pub(super) facts: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Details {
    /// Empty for a file of tests.
    pub(super) stdout: String,
    pub(super) exit_code: Option<i32>,
    pub(super) error: Option<String>,
    pub(super) verdicts: Vec<Verdict>,
    pub(super) sometimes: Vec<Remark>,
    pub(super) held_fixed: BTreeSet<HeldFixed>,
    pub(super) schedule: Schedule,
}

/// What a watched run has shown.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Lesson {
    pub(super) schedule: Schedule,
    /// Digests of what it did, less those that its searcher has reported before.
    pub(super) features: Vec<u64>,
    /// Ways to reverse its pairs, the most promising first. Empty if it has no new feature.
    pub(super) aims: Vec<Aim>,
    /// In the survey of a test, the lines that make a change which neither it nor the next test waits for.
    pub(super) loose_sites: Vec<u64>,
}
