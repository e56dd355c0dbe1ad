//! Builds a [`Record`] as a run goes. It lives outside the arena, so no checkpoint holds it and no limit counts it.

use std::collections::{BTreeMap, VecDeque};

use everyorder_engine::{Gathering, Serial};
use everyorder_kernel::{Footprint, HandleId, OpId, Resource, Time, Use, digest};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Access, Detail, Location, LocationKind, Mode, Record, Site, Stretch, Turn, TurnKind};
use crate::runtime::test_runner;
use crate::trace::Place;

const MOST_ACCESSES: usize = 1_000_000;
const MOST_TURNS: usize = 500_000;
/// How many of the timers that fired last may have had to fire before the next.
const TIMERS_COMPARED: usize = 4;
const CAUSES_COMPARED: usize = 32;

/// Where a thread stands.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub(super) thread: usize,
    pub(super) serial: Serial,
    /// `None` while the kernel is busy.
    pub(super) now: Option<Time>,
    /// The thread's row in the trace.
    pub(super) callback: Option<usize>,
}

/// An access as the hooks see it.
pub(super) struct Touch {
    pub(super) location: Location,
    pub(super) mode: Mode,
    /// `None` if no function of the program is running.
    pub(super) site: Option<Site>,
    /// Hashes, or 0 where they are not known.
    pub(super) before: u64,
    pub(super) after: u64,
    pub(super) is_nodes: bool,
    pub(super) detail: Option<Detail>,
}

/// How an operation, a timer or an immediate came about.
#[derive(Clone, Default)]
struct Start {
    stretch: Option<usize>,
    site: Site,
    /// Those between that stretch and this one, nearest first.
    ops: Vec<OpId>,
    is_synchronous: bool,
    /// The watches that a file operation concerns: those on its path and on its folder, or the one that it sets.
    watches: Option<Watches>,
}

#[derive(Clone, Copy)]
enum Watches {
    Sets(u64),
    Notifies([u64; 2]),
}

#[derive(Clone, Copy)]
struct Timer {
    stretch: Option<usize>,
    site: Site,
    key: u64,
    /// How many were set before it.
    sequence: usize,
    /// `None` for an immediate.
    delay: Option<Time>,
}

#[derive(Default)]
struct Thread {
    stretch: usize,
    /// Each stretch, with the last serial number before it.
    beginnings: Vec<(Serial, usize)>,
    /// The running turn's reading and writing of each location, as places in the record.
    reads: FxHashMap<Location, usize>,
    /// With the value that the turn found there.
    writes: FxHashMap<Location, (usize, u64)>,
    reading_sites: FxHashSet<(Location, Site)>,
    timers_set: u64,
    /// The timer whose turn is running.
    firing: Option<Serial>,
    fired: VecDeque<(Timer, usize)>,
}

#[derive(Default)]
pub(crate) struct Recorder {
    pub(crate) is_on: bool,
    record: Record,
    /// Kept from run to run. Each says whether it lies in a test runner.
    places: FxHashMap<Site, (Place, bool)>,
    reached: FxHashSet<Site>,
    threads: BTreeMap<usize, Thread>,
    starts: FxHashMap<OpId, Start>,
    timers: FxHashMap<(usize, Serial), Timer>,
    timers_set: usize,
    /// The last stretch of each handle's last event.
    events: FxHashMap<HandleId, usize>,
    /// The stretch that sent the oldest message which waits at each port.
    senders: FxHashMap<HandleId, usize>,
    gatherings: FxHashMap<(usize, Serial), Vec<usize>>,
    now: Time,
    choices: usize,
}

impl Recorder {
    pub(crate) fn restart(&mut self) {
        *self = Self { is_on: true, places: std::mem::take(&mut self.places), ..Self::default() };
    }

    pub(crate) fn count_choice(&mut self, now: Time) {
        (self.choices, self.now) = (self.choices + 1, now);
    }

    pub(super) fn has_room(&mut self) -> bool {
        self.record.is_cut_short |=
            self.record.accesses.len() >= MOST_ACCESSES || self.record.turns.len() >= MOST_TURNS;
        self.is_on && !self.record.is_cut_short
    }

    pub(super) fn knows(&self, site: Site) -> bool {
        self.places.contains_key(&site)
    }

    pub(super) fn learn(&mut self, site: Site, place: &Place) {
        let is_runners = test_runner::owns(&place.file) && !test_runner::makes_mocks(&place.file);
        self.places.insert(site, (place.clone(), is_runners));
    }

    fn thread(&mut self, at: Moment) -> &mut Thread {
        self.now = at.now.unwrap_or(self.now);
        if !self.threads.contains_key(&at.thread) {
            self.begin(at, TurnKind::Script);
        }
        self.threads.entry(at.thread).or_default()
    }

    /// Gives a site that is no line of its own the place of the running turn.
    pub(super) fn name_site(&mut self, at: Moment, site: Site) {
        let stretch = self.thread(at).stretch;
        if let Some((place, _)) = self.places.get(&self.turn_of(stretch).site).filter(|_| !self.knows(site)) {
            self.places.insert(site, (place.clone(), false));
        }
    }

    fn turn_of(&self, stretch: usize) -> &Turn {
        &self.record.turns[self.record.stretches[stretch].turn]
    }

    /// Returns its first stretch.
    fn add_turn(&mut self, at: Moment, kind: TurnKind, key: u64, start: Start) -> usize {
        let cause = start.stretch.map(|stretch| self.record.stretches[stretch].turn);
        self.record.stretches.push(Stretch {
            turn: self.record.turns.len(),
            after: Vec::from_iter(start.stretch),
            behind: None,
        });
        self.record.turns.push(Turn {
            key: digest(&(kind, key)),
            kind,
            thread: at.thread,
            time: at.now.unwrap_or(self.now),
            ops: start.ops,
            cause,
            choices: self.choices,
            site: start.site,
            delay: None,
            callback: at.callback,
        });
        self.record.stretches.len() - 1
    }

    fn enter(&mut self, at: Moment, stretch: usize) {
        let thread = self.threads.entry(at.thread).or_default();
        (thread.stretch, thread.timers_set, thread.firing) = (stretch, 0, None);
        // Clearing would take as long as the largest turn so far.
        (thread.reads, thread.writes, thread.reading_sites) = Default::default();
        thread.beginnings.push((at.serial, stretch));
        self.now = at.now.unwrap_or(self.now);
    }

    /// A turn that follows from the thread's last.
    pub(super) fn begin(&mut self, at: Moment, kind: TurnKind) {
        let last = self.threads.get(&at.thread).map(|thread| thread.stretch);
        // A worker's script follows from whatever its parent did before, which one cause cannot say.
        let (key, site) = last.map_or((at.thread as u64, Site::default()), |last| {
            (self.turn_of(last).key, self.turn_of(last).site)
        });
        let stretch = self.add_turn(at, kind, key, Start { stretch: last, site, ..Start::default() });
        self.enter(at, stretch);
    }

    fn start_of(&self, op: OpId) -> Start {
        self.starts.get(&op).cloned().unwrap_or_else(|| Start { ops: vec![op], ..Start::default() })
    }

    pub(super) fn begin_io(&mut self, at: Moment, op: OpId, handle: Option<HandleId>) {
        let (start, sent) = (self.start_of(op), handle.and_then(|handle| self.senders.remove(&handle)));
        let stretch =
            self.add_turn(at, TurnKind::Io, op.0, Start { stretch: sent.or(start.stretch), ..start });
        self.record.stretches[stretch].behind = handle.and_then(|handle| self.events.insert(handle, stretch));
        self.enter(at, stretch);
    }

    /// `site` is the line that asked, if the program did. Otherwise what the kernel starts between two callbacks follows from
    /// `parent`. `kind` tells apart the operations that one line starts.
    pub(super) fn operation(
        &mut self,
        at: Moment,
        op: OpId,
        parent: Option<OpId>,
        site: Option<Site>,
        kind: u64,
        is_synchronous: bool,
    ) {
        let stretch = self.thread(at).stretch;
        let running = self.turn_of(stretch);
        let start = match parent.filter(|parent| running.ops.first() != Some(parent)) {
            Some(parent) => self.start_of(parent),
            None => Start { stretch: Some(stretch), site: site.unwrap_or(running.site), ..Start::default() },
        };
        // A function's name can differ from one closure to the next, so it would depend on which was seen first.
        let position = self.places.get(&start.site).map(|(place, _)| (&place.file, place.line, place.column));
        let site = Site(digest(&(position, kind)));
        if let Some(place) = self.places.get(&start.site).filter(|_| !self.knows(site)).cloned() {
            self.places.insert(site, place);
        }
        let ops = [op].into_iter().chain(start.ops).take(CAUSES_COMPARED).collect();
        self.starts.insert(op, Start { stretch: start.stretch, site, ops, is_synchronous, watches: None });
    }

    /// Names the file of an operation that has just begun.
    pub(super) fn concerns(&mut self, op: OpId, path: &str, is_watch: bool) {
        let [own, folder] =
            [path, path.rsplit_once('/').map_or(path, |(folder, _)| folder)].map(|path| digest(&path));
        if let Some(start) = self.starts.get_mut(&op) {
            start.watches =
                Some(if is_watch { Watches::Sets(own) } else { Watches::Notifies([own, folder]) });
        }
    }

    /// A message is on its way to a port.
    pub(super) fn wake(&mut self, at: Moment, handle: HandleId) {
        let stretch = self.thread(at).stretch;
        self.senders.entry(handle).or_insert(stretch);
    }

    pub(super) fn effect(&mut self, at: Moment, op: OpId, footprint: &Footprint, detail: Option<&Detail>) {
        let (start, running) = (self.start_of(op), self.thread(at).stretch);
        let mut detail = detail.map(|detail| Detail { op: Some(op), ..detail.clone() });
        let stretch = if start.is_synchronous {
            running
        } else {
            detail = detail.map(|_| Detail { op: Some(op), ..Detail::default() });
            let stretch =
                self.add_turn(Moment { callback: None, ..at }, TurnKind::Effect, op.0, start.clone());
            self.starts.insert(op, Start { stretch: Some(stretch), ..start.clone() });
            stretch
        };
        let (mut seen, mut is_change) = (FxHashSet::default(), false);
        for (resource, usage) in footprint.touches().filter(|&touch| seen.insert(touch)) {
            let mode = match (resource, usage) {
                (Resource::Descriptor(..) | Resource::DescriptorTable(_), _) => continue,
                (_, Use::Read) => Mode::Read,
                (_, Use::Add) => Mode::Add,
                (_, Use::Write) => Mode::Write,
            };
            let location = Location { kind: LocationKind::File, object: digest(&resource), key: 0 };
            is_change |= mode != Mode::Read;
            self.add_access(stretch, location, mode, start.site, detail.clone());
        }
        let watches: &[_] = match &start.watches {
            Some(Watches::Sets(path)) => &[(*path, Mode::Read)],
            Some(Watches::Notifies([own, folder])) if is_change => &[(*own, Mode::Add), (*folder, Mode::Add)],
            _ => &[],
        };
        for &(object, mode) in watches {
            let location = Location { kind: LocationKind::File, object, key: super::WATCH };
            self.add_access(stretch, location, mode, start.site, detail.clone());
        }
    }

    fn add_access(
        &mut self,
        stretch: usize,
        location: Location,
        mode: Mode,
        site: Site,
        detail: Option<Detail>,
    ) -> &mut Access {
        let (turn, changes, detail) =
            (self.record.stretches[stretch].turn, mode != Mode::Read, detail.map(Box::new));
        self.record.accesses.push_mut(Access {
            turn,
            location,
            mode,
            site,
            value: 0,
            changes,
            is_nodes: false,
            detail,
            stretch,
        })
    }

    pub(super) fn touch(&mut self, at: Moment, touch: &Touch) {
        let &Touch { location, mut mode, before, after, is_nodes, .. } = touch;
        let stretch = self.thread(at).stretch;
        let site = touch.site.unwrap_or(self.turn_of(stretch).site);
        let is_runners = self.places.get(&site).is_some_and(|&(_, is_runners)| is_runners);
        if is_runners && mode != Mode::Read {
            return;
        }
        if !is_runners {
            self.reached.insert(site);
        }
        let (accesses, thread) =
            (&mut self.record.accesses, self.threads.get_mut(&at.thread).expect("it has just been added"));
        let next = accesses.len();
        if let Some(&(place, found)) = thread.writes.get(&location) {
            // Others see only what the turn leaves behind.
            let written = &mut accesses[place];
            if mode != Mode::Read && after != 0 {
                (written.value, written.changes, written.site) = (after, after != found, site);
                written.mode = if written.mode == mode { mode } else { Mode::Write };
                if let (Some(first), Some(last)) = (&mut written.detail, &touch.detail) {
                    **first = Detail { before: first.before.take(), ..last.clone() };
                }
            }
            return;
        }
        if mode == Mode::Read {
            // An explanation picks the reading that a branch depends on, so a traced run keeps each line's.
            let is_new = touch.detail.is_some() && thread.reading_sites.insert((location, site));
            if thread.reads.contains_key(&location) && !is_new {
                return;
            }
            thread.reads.insert(location, next);
        } else {
            // A count is a step only if it comes straight from reading the counter, and then that reading is part of it.
            let follows_reading = thread.reads.get(&location).is_some_and(|&read| read + 1 == next);
            if mode != Mode::Write && follows_reading {
                accesses.pop();
                thread.reads.remove(&location);
            } else if !thread.reads.contains_key(&location) {
                mode = Mode::Write;
            }
            thread.writes.insert(location, (accesses.len(), before));
        }
        let access = self.add_access(stretch, location, mode, site, touch.detail.clone());
        (access.value, access.is_nodes) = (after, is_nodes);
        access.changes &= after == 0 || after != before;
    }

    pub(super) fn set_timer(&mut self, at: Moment, timer: Serial, delay: Option<Time>, site: Option<Site>) {
        let thread = self.thread(at);
        thread.timers_set += 1;
        let (stretch, nth) = (thread.stretch, thread.timers_set);
        let running = self.turn_of(stretch);
        let (key, site) = (digest(&(running.key, nth)), site.unwrap_or(running.site));
        self.timers_set += 1;
        self.timers.insert(
            (at.thread, timer),
            Timer { stretch: Some(stretch), site, key, sequence: self.timers_set, delay },
        );
    }

    /// Returns its first stretch.
    fn add_timers_turn(
        &mut self,
        at: Moment,
        kind: TurnKind,
        serial: Serial,
        delay: Option<Time>,
    ) -> (Timer, usize) {
        let unknown = Timer { stretch: None, site: Site::default(), key: serial.into(), sequence: 0, delay };
        let timer = self.timers.remove(&(at.thread, serial)).unwrap_or(unknown);
        let stretch = self.add_turn(
            at,
            kind,
            timer.key,
            Start { stretch: timer.stretch, site: timer.site, ..Start::default() },
        );
        let turn = &mut self.record.turns[self.record.stretches[stretch].turn];
        // It is the same timer whether or not it fires.
        (turn.key, turn.delay) = (timer.key, delay);
        (timer, stretch)
    }

    /// Node fires a timer after one that was set before it for no longer, and immediates in their order.
    fn keeps_behind(&self, earlier: &Timer, later: &Timer) -> bool {
        let turn = |timer: &Timer| timer.stretch.map(|stretch| self.record.stretches[stretch].turn);
        let is_set_first =
            |(earlier, later)| self.record.ancestry(later).take(CAUSES_COMPARED).any(|turn| turn == earlier);
        earlier.delay.is_some() == later.delay.is_some()
            && earlier.delay <= later.delay
            && earlier.sequence < later.sequence
            && turn(earlier).zip(turn(later)).is_some_and(is_set_first)
    }

    pub(super) fn fire_timer(
        &mut self,
        at: Moment,
        serial: Serial,
        delay: Option<Time>,
        detail: Option<&Detail>,
    ) {
        let kind = if delay.is_some() { TurnKind::Timer } else { TurnKind::Immediate };
        let mut fired = std::mem::take(&mut self.thread(at).fired);
        let (timer, stretch) = self.add_timers_turn(at, kind, serial, delay);
        let ahead = fired.iter().filter(|(earlier, _)| self.keeps_behind(earlier, &timer));
        let ahead: Vec<_> = ahead.map(|&(_, stretch)| stretch).collect();
        self.record.stretches[stretch].after.extend(ahead);
        fired.truncate(TIMERS_COMPARED - 1);
        fired.push_front((timer, stretch));
        self.enter(at, stretch);
        let thread = self.thread(at);
        (thread.fired, thread.firing) = (fired, Some(serial));
        self.add_access(stretch, timer_location(at, serial), Mode::Read, timer.site, detail.cloned());
    }

    /// `due` is when it would have fired, if it has not and a delay could have let it.
    pub(super) fn clear_timer(
        &mut self,
        at: Moment,
        serial: Serial,
        due: Option<(Time, Time)>,
        touch: &Touch,
    ) {
        if self.thread(at).firing == Some(serial) {
            return;
        }
        self.touch(at, touch);
        if let Some((due, delay)) = due {
            let at = Moment { now: Some(due), callback: None, ..at };
            let (timer, stretch) = self.add_timers_turn(at, TurnKind::ClearedTimer, serial, Some(delay));
            let detail = touch.detail.as_ref().map(|_| Detail::default());
            self.add_access(stretch, touch.location, Mode::Read, timer.site, detail);
        }
    }

    /// A microtask goes on with what was left waiting when the thread's serial number was `after`.
    pub(super) fn resume(&mut self, at: Moment, after: Serial, gathering: Option<Gathering>) {
        let thread = self.thread(at);
        let place = thread.beginnings.partition_point(|&(serial, _)| serial < after);
        let (waiting, running) =
            (place.checked_sub(1).map(|place| thread.beginnings[place].1), thread.stretch);
        let mut joined = Vec::from_iter(waiting);
        if let Some(Gathering { group, is_last }) = gathering {
            let gathered = self.gatherings.entry((at.thread, group)).or_default();
            gathered.extend(joined.drain(..).chain([running]));
            if is_last {
                joined = self.gatherings.remove(&(at.thread, group)).unwrap_or_default();
            }
        }
        let Stretch { turn, after: known, .. } = &self.record.stretches[running];
        joined.retain(|other| self.record.stretches[*other].turn != *turn && !known.contains(other));
        if !joined.is_empty() {
            joined.push(running);
            let (stretch, turn) = (self.record.stretches.len(), *turn);
            self.record.stretches.push(Stretch { turn, after: joined, behind: None });
            let thread = self.thread(at);
            thread.stretch = stretch;
            thread.beginnings.push((at.serial, stretch));
        }
    }

    /// Whether it was there before the record began. What lies in no thread, such as a file, counts as that.
    fn is_lasting(&self, Location { object, .. }: Location) -> bool {
        let thread = self.threads.get(&((object >> Serial::BITS) as usize));
        thread.is_none_or(|thread| object as Serial <= thread.beginnings[0].0)
    }

    pub(crate) fn finish(&mut self) -> Record {
        self.is_on = false;
        let mut record = std::mem::take(&mut self.record);
        let ends = self.threads.values().map(|thread| thread.stretch);
        record.loose_changes = record.find_loose_changes(ends, |location| self.is_lasting(location));
        self.threads.clear();
        // For each location: the first turn to touch it, whether another did, and whether any changed it.
        let mut uses = FxHashMap::<Location, (usize, bool, bool)>::default();
        let mut contents = FxHashSet::default();
        contents.extend(
            record
                .accesses
                .iter()
                .map(|access| access.location)
                .filter(|at| at.kind == LocationKind::Contents),
        );
        let unit = |at: Location| if contents.contains(&at.whole()) { at.whole() } else { at };
        for access in &record.accesses {
            let (first, is_shared, is_changed) =
                uses.entry(unit(access.location)).or_insert((access.turn, false, false));
            *is_shared |= *first != access.turn;
            *is_changed |= access.changes;
        }
        // An explanation also looks for what a run has in place of another run's conflict.
        record.accesses.retain(|access| {
            access.detail.is_some() || matches!(uses[&unit(access.location)], (_, true, true))
        });
        let stacks =
            record.accesses.iter().flat_map(|access| access.detail.iter().flat_map(|detail| &detail.stack));
        let sites = record
            .accesses
            .iter()
            .map(|access| &access.site)
            .chain(record.turns.iter().map(|turn| &turn.site));
        let sites: FxHashSet<Site> = sites.chain(stacks).copied().collect();
        record.places =
            sites.into_iter().filter_map(|site| Some((site, self.places.get(&site)?.0.clone()))).collect();
        record.reached = self.reached.drain().collect();
        record.reached.sort_unstable();
        record
    }
}

pub(super) fn object(at: Moment, serial: Serial) -> u64 {
    (at.thread as u64) << Serial::BITS | u64::from(serial)
}

pub(super) fn timer_location(at: Moment, serial: Serial) -> Location {
    Location { kind: LocationKind::Timer, object: object(at, serial), key: 0 }
}
