//! The record of what each callback reads and writes, and the pairs of callbacks that conflict.
//!
//! It sees the program's variables, properties and collections, some of what Node keeps for the program, and files.
//! Natives and Node's library touch more than that, so the record can suggest a race but never rule one out.

mod hooks;
mod loose;
mod order;
mod pairs;
mod recorder;
pub(crate) mod statements;

use std::collections::BTreeMap;

use everyorder_kernel::{OpId, Time, digest};
pub(crate) use hooks::{begin, begin_io, note, print, send, start, stop, use_port};
pub use loose::LooseChange;
pub use pairs::Pair;
pub(crate) use recorder::Recorder;
use rustc_hash::FxHashMap;

use crate::trace::Place;

/// The key of a watch on a file or a folder.
const WATCH: u64 = 1;

#[derive(Clone, Debug, Default)]
pub struct Record {
    /// In the order in which they began.
    pub turns: Vec<Turn>,
    /// In the order of the run, and unless it is traced, only to what several turns touch and one changes. A turn has one reading
    /// of a location, from before it wrote there, and one writing.
    pub accesses: Vec<Access>,
    /// Whether the run went on past what a record can hold.
    pub is_cut_short: bool,
    pub loose_changes: Vec<LooseChange>,
    stretches: Vec<Stretch>,
    places: BTreeMap<Site, Place>,
    reached: Vec<Site>,
}

/// A callback from the loop with its ticks and microtasks, or a file operation taking effect.
#[derive(Clone, Debug)]
pub struct Turn {
    /// The same for the same callback in runs that began to watch at the same choice.
    pub key: u64,
    pub kind: TurnKind,
    pub thread: usize,
    /// For a cleared timer, when it was due.
    pub time: Time,
    /// The operations between its cause and itself, nearest first. Holding any of them holds the turn.
    pub ops: Vec<OpId>,
    /// The turn that started it, unless that came before the record.
    pub cause: Option<usize>,
    /// How many choices had been answered since the record began.
    pub choices: usize,
    /// The line that asked for it, or for the nearest of its causes.
    pub site: Site,
    /// How long a timer was set for.
    pub delay: Option<Time>,
    /// In a traced run, its first row among the trace's callbacks.
    pub callback: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TurnKind {
    /// A thread's first, or whatever it was doing as the record began.
    Script,
    Io,
    Timer,
    Immediate,
    Effect,
    /// It never ran: the timer was cleared or set anew before it was due.
    ClearedTimer,
    /// The loop has nothing left to do.
    Exit,
}

/// A part of a turn. A new one begins where a microtask goes on with what another turn had left waiting.
#[derive(Clone, Debug)]
struct Stretch {
    turn: usize,
    /// The stretches that have to come first.
    after: Vec<usize>,
    /// That of the last event on its handle, which has to come first too.
    behind: Option<usize>,
}

/// A hash of a position in the source, the same in every run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site(pub u64);

/// Runs agree on the location of whatever was made before they parted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub kind: LocationKind,
    pub object: u64,
    pub key: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LocationKind {
    Variable,
    Property,
    /// Of a `Map` or a `Set`.
    Entry,
    /// All properties or entries of an object.
    Contents,
    /// Those of one emitter for one event.
    Listeners,
    /// Whether a stream, socket or server is open, or the order of what is written to it.
    Stream,
    /// The key is its number.
    Port,
    /// Who settles it.
    Promise,
    /// Whether it fires.
    Timer,
    File,
    /// A table, key or channel of a database. A statement that could touch any has the database's `Contents`.
    Data,
    Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Read,
    Write,
    /// A change that commutes with others of its kind: counting up by one, or a new name in a folder.
    Add,
    Subtract,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub turn: usize,
    pub location: Location,
    pub mode: Mode,
    pub site: Site,
    /// A hash of what was read, or of what the turn left there. 0 if that is not known.
    pub value: u64,
    /// False for a reading, and for a turn that left the value as it found it.
    pub changes: bool,
    /// Node did it on its own. Two such accesses are no pair.
    pub is_nodes: bool,
    /// Only in a traced run.
    pub detail: Option<Box<Detail>>,
    stretch: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Detail {
    /// The variable, key or event. For contents and streams, the method or property that was used.
    pub name: Option<Glimpse>,
    /// For contents, their size.
    pub before: Option<Glimpse>,
    pub after: Option<Glimpse>,
    /// The program's frames, innermost first.
    pub stack: Vec<Site>,
    /// The row among the trace's callbacks, or `None` for a file operation on the pool.
    pub callback: Option<usize>,
    /// The file operation.
    pub op: Option<OpId>,
}

/// As much of a value as can be told without running code.
#[derive(Clone, Debug, PartialEq)]
pub enum Glimpse {
    /// `undefined`, `null`, a boolean or a number, as JavaScript writes it.
    Literal(String),
    /// Its start, if it is long.
    Text(String),
    /// Its description.
    Symbol(String),
    Array(usize),
    Function,
    Promise,
    Error,
    Object,
}

impl Record {
    pub fn place(&self, site: Site) -> Option<&Place> {
        self.places.get(&site)
    }

    /// Hashes of what the run has shown: each site that it reached, and each site with that of the write before it.
    pub fn features(&self) -> impl Iterator<Item = u64> {
        let mut writers = FxHashMap::default();
        let follows = self.accesses.iter().filter(|access| access.location.kind != LocationKind::Output);
        let follows = follows.map(move |access| {
            let writer = writers.get(&access.location).or(writers.get(&access.location.whole())).copied();
            if access.changes {
                writers.extend([(access.location, access.site), (access.location.whole(), access.site)]);
            }
            // The order of changes that commute shows nothing new.
            digest(&(access.site, writer.filter(|_| matches!(access.mode, Mode::Read | Mode::Write))))
        });
        self.reached.iter().map(|site| site.0).chain(follows)
    }

    /// The turn itself, its cause, and so on.
    pub fn ancestry(&self, turn: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(turn), |&turn| self.turns[turn].cause)
    }
}

impl Location {
    /// The contents that a property or an entry is part of. Anything else is a whole itself.
    fn whole(self) -> Self {
        match self.kind {
            LocationKind::Property | LocationKind::Entry | LocationKind::Data => {
                Self { kind: LocationKind::Contents, key: 0, ..self }
            }
            _ => self,
        }
    }

    /// Whether it stands for who watches a path, and not for a file itself.
    pub fn is_watch(self) -> bool {
        self.kind == LocationKind::File && self.key == WATCH
    }

    pub fn overlaps(self, other: Self) -> bool {
        self == other || self.whole() == other || self == other.whole()
    }
}

impl Access {
    /// Whether the order of the two can matter.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let commute = match (self.mode, other.mode) {
            (Mode::Write, Mode::Write) => self.value != 0 && self.value == other.value,
            (ours, theirs) => ours == theirs,
        };
        (self.changes || other.changes)
            && !(self.is_nodes && other.is_nodes)
            && !commute
            && self.location.overlaps(other.location)
    }
}
