//! Depth-first search of every order.
//!
//! Three things keep it small. The kernel asks about the order of two effects only if their footprints
//! conflict. A run that reaches a state seen before is cut short. And time is explored by the
//! comparisons that it decides (see `timing`), not by its amount.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap, HashSet};

use everyorder_kernel::{Bounds, Choice, Chooser, Note, OpId, Question, Time, digest};

use super::timing::{Constraint, Moment, Reading, Solver};
use crate::report::labels;
use crate::{Runner, Shard};

/// Shards share out the subtrees below this many turned steps.
const SHARED_TURNS: usize = 2;
/// Each new deadline is compared with all that are pending, so the search ends where there are more.
const MOST_PENDING: usize = 1_000;
const TOO_MANY_PENDING: &str = "over 1,000 deadlines are pending at once, which is too many to follow";

/// One decision on the path to the present run.
#[derive(Clone, Debug)]
enum Step {
    Choice {
        op: OpId,
        question: Question,
        answer: u64,
        most: u64,
    },
    Reading(Reading),
    /// How `left` compared with `right`, and the other results that are still to be tried.
    Comparison {
        left: Moment,
        right: Moment,
        result: Relation,
        untried: Vec<Relation>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Relation {
    Before,
    Same,
    After,
    NotAfter,
}

impl Relation {
    fn holds(self, ordering: Ordering) -> bool {
        match self {
            Self::Before => ordering.is_lt(),
            Self::Same => ordering.is_eq(),
            Self::After => ordering.is_gt(),
            Self::NotAfter => ordering.is_le(),
        }
    }

    fn constraints(self, left: Moment, right: Moment) -> impl Iterator<Item = Constraint> {
        let (rightward, leftward) = match self {
            Self::Before => (Some(1), None),
            Self::Same => (Some(0), Some(0)),
            Self::After => (None, Some(1)),
            Self::NotAfter => (Some(0), None),
        };
        let rightward = rightward.map(|by| Constraint { earlier: left, later: right, by });
        rightward.into_iter().chain(leftward.map(|by| Constraint { earlier: right, later: left, by }))
    }
}

#[derive(Clone)]
struct Deadline {
    moment: Moment,
    queue: Option<u64>,
    number: usize,
}

/// What is known of the run in progress.
#[derive(Clone, Default)]
pub(super) struct Position {
    /// How many steps of the path it has passed.
    depth: usize,
    /// It has reached a known state, or has left the path, and adds nothing more.
    is_spent: bool,
    /// The time of each reading so far.
    times: Vec<i64>,
    /// Deadlines that the clock has passed, and those that it has not.
    reached: Vec<Moment>,
    pending: Vec<Deadline>,
    deadlines: usize,
    starts: HashMap<OpId, Moment>,
    /// The comparisons' results, each with what the program had been told by then.
    facts: HashSet<u64>,
    facts_digest: u64,
    history: u64,
    /// Waiting changes nothing but the time, which no digest holds, so the poll after it is not looked up.
    has_waited: bool,
    last_state: u64,
    /// Series of clock readings that were not busy waits.
    clock_reads: i64,
}

pub(super) struct Exhaustive {
    bounds: Bounds,
    path: Vec<Step>,
    /// The time that each reading on the path is to show.
    solution: Vec<i64>,
    solver: Solver,
    /// For each step that the solver has been given, its mark before that.
    marks: Vec<usize>,
    run: Position,
    /// The states of runs that every shard makes, and those of this shard's own subtrees. The first kind
    /// of run must not be cut short by the second, or shards would disagree on what the subtrees are.
    visited: [HashSet<u64>; 2],
    shard: Shard,
    /// The places on the path of the steps that have been turned.
    turned: Vec<usize>,
    subtrees: u64,
    doubts: BTreeSet<&'static str>,
}

fn millis(time: Time) -> i64 {
    time.as_millis() as i64
}

impl Exhaustive {
    pub(super) fn new(runner: &Runner, shard: Shard) -> Self {
        let (path, solution, run, visited, doubts) = Default::default();
        let mut search = Self {
            bounds: runner.target.setup.bounds,
            path,
            solution,
            solver: Solver::new(runner.target.setup.bounds),
            marks: Vec::new(),
            run,
            visited,
            doubts,
            shard,
            turned: Vec::new(),
            subtrees: 0,
        };
        if runner.baseline.is_cut_short {
            search.doubts.insert("the ordinary run is too long to follow to its end");
        }
        search.follow_baseline(runner, usize::MAX);
        search
    }

    /// Starts a run, and takes it along the ordinary one for as long as the path does, up to `most`
    /// choices. Returns how many that was.
    pub(super) fn follow_baseline(&mut self, runner: &Runner, most: usize) -> usize {
        self.run = Position { times: vec![0], ..Position::default() };
        let mut notes = runner.baseline.notes.iter().peekable();
        for position in 0.. {
            while let Some((_, note)) = notes.next_if(|&&(before, _)| before == position) {
                self.take_note(note);
            }
            match runner.baseline.choices.get(position) {
                Some(choice) if position < most && self.planned_answer(choice) == 0 => self.choose(choice),
                _ => return position,
            };
        }
        unreachable!("the ordinary run ends")
    }

    /// Moves to the next path, and returns whether there is one.
    pub(super) fn advance(&mut self) -> bool {
        if self.doubts.contains(TOO_MANY_PENDING) {
            return false;
        }
        if self.run.clock_reads > 0 {
            self.doubts.insert("the program reads the clock, and not every reading is tried");
        }
        loop {
            while !self.turn_last_step() {
                if self.path.pop().is_none() {
                    return false;
                }
            }
            let last = self.path.len() - 1;
            self.turned.retain(|&place| place < last);
            self.turned.push(last);
            self.subtrees += u64::from(self.turned.len() == SHARED_TURNS);
            if self.turned.len() != SHARED_TURNS || self.shard.owns_subtree(self.subtrees) {
                return true;
            }
        }
    }

    /// Returns whether the state is new.
    fn visit(&mut self, state: u64) -> bool {
        let [shared, own] = &mut self.visited;
        if self.shard.is_whole() || self.turned.len() < SHARED_TURNS {
            shared.insert(state)
        } else {
            !shared.contains(&state) && own.insert(state)
        }
    }

    pub(super) fn is_spent(&self) -> bool {
        self.run.is_spent
    }

    /// Whether the run has yet to reach the step in which it differs from the last.
    pub(super) fn is_repeating(&self) -> bool {
        self.run.depth < self.path.len()
    }

    pub(super) fn position(&self) -> Position {
        self.run.clone()
    }

    /// Whether the path that `advance` has just made leads through a position of the one before.
    pub(super) fn passes_through(&self, position: &Position) -> bool {
        position.depth < self.path.len() && self.solution.starts_with(&position.times)
    }

    pub(super) fn resume(&mut self, position: &Position) {
        self.run.clone_from(position);
    }

    fn turn_last_step(&mut self) -> bool {
        loop {
            match self.path.last_mut() {
                Some(Step::Choice { answer, most, .. }) if *answer < *most => *answer += 1,
                Some(Step::Comparison { result, untried, .. }) if !untried.is_empty() => {
                    *result = untried.remove(0)
                }
                _ => return false,
            }
            if self.solve() {
                return true;
            }
        }
    }

    /// Finds times for the path, whose last step has just been turned. Returns whether there are any.
    fn solve(&mut self) -> bool {
        if let Some(mark) = self.marks.drain(self.marks.len().min(self.path.len() - 1)..).next() {
            self.solver.undo(mark);
        }
        for step in &self.path[self.marks.len()..] {
            let mark = self.solver.mark();
            let can_be_met = match *step {
                Step::Choice { .. } => true,
                Step::Reading(reading) => self.solver.add_reading(reading),
                Step::Comparison { left, right, result, .. } => {
                    result.constraints(left, right).all(|constraint| self.solver.require(constraint))
                }
            };
            if !can_be_met {
                self.solver.undo(mark);
                return false;
            }
            self.marks.push(mark);
        }
        self.solver.solution().map(|times| times.clone_into(&mut self.solution)).is_some()
    }

    pub(super) fn doubts(&self) -> Vec<String> {
        self.doubts.iter().map(|&doubt| doubt.into()).collect()
    }

    /// What `choose` would answer.
    fn planned_answer(&self, choice: &Choice) -> u64 {
        match (choice.question, self.path.get(self.run.depth)) {
            _ if self.run.is_spent => 0,
            (Question::Stall, _) => {
                let stall =
                    self.solution.get(self.run.times.len()).map_or(0, |&time| time - millis(choice.now));
                Time::from_millis(stall.max(0) as u64).as_micros()
            }
            (
                Question::Pass | Question::Overtake | Question::Fault | Question::Loss,
                Some(&Step::Choice { answer, .. }),
            ) => answer,
            _ => 0,
        }
    }

    /// Passes the next step of the path if it `fits`, or extends the path at its end.
    fn take_step(&mut self, new: Step, fits: impl FnOnce(&Step) -> bool) {
        match self.path.get(self.run.depth) {
            _ if self.run.is_spent => return,
            None => self.path.push(new),
            Some(step) if fits(step) => {}
            Some(_) => {
                self.doubts.insert("some timings could not be arranged");
                self.run.is_spent = true;
            }
        }
        self.run.depth += 1;
    }

    fn moment(&self, time: Time) -> Moment {
        let reading = self.run.times.len() - 1;
        Moment { reading, offset: millis(time) - self.run.times[reading] }
    }

    fn read(&mut self, now: Time, awaited: Option<Moment>, time: i64) {
        let reading = Reading { gap: self.moment(now).offset, awaited };
        self.take_step(Step::Reading(reading), |step| matches!(step, Step::Reading(_)));
        self.run.times.push(time);
    }

    /// Records which of `results` holds between two moments. `name` says what is being compared.
    fn compare(
        &mut self,
        left: Moment,
        right: Moment,
        results: &[Relation],
        name: impl std::hash::Hash,
    ) -> Relation {
        let difference = left.at(&self.run.times) - right.at(&self.run.times);
        let holds = |result: &Relation| result.holds(difference.cmp(&0));
        let result = *results.iter().find(|result| holds(result)).expect("the results cover every case");
        if left.reading != right.reading {
            let untried = results.iter().copied().filter(|&other| other != result).collect();
            let fits = |step: &Step| matches!(step, Step::Comparison { result, .. } if holds(result));
            self.take_step(Step::Comparison { left, right, result, untried }, fits);
        }
        // A deadline that no stall can bring near says nothing about the future.
        let fact = digest(&(self.run.history, name, result));
        if difference.abs() <= millis(self.bounds.delay_budget) && self.run.facts.insert(fact) {
            self.run.facts_digest ^= fact;
        }
        result
    }

    fn add_deadline(&mut self, at: Time, queue: Option<u64>) {
        if self.run.pending.len() >= MOST_PENDING {
            self.doubts.insert(TOO_MANY_PENDING);
            self.run.is_spent = true;
            return;
        }
        let (moment, number) = (self.moment(at), self.run.deadlines);
        let pending = std::mem::take(&mut self.run.pending);
        for other in pending.iter().filter(|other| queue.is_none() || other.queue != queue) {
            self.compare(
                moment,
                other.moment,
                &[Relation::Before, Relation::Same, Relation::After],
                (number, other.number),
            );
        }
        self.run.pending = pending;
        self.run.pending.push(Deadline { moment, queue, number });
        self.run.deadlines += 1;
    }

    fn check_deadlines(&mut self, now: Time) {
        let now = self.moment(now);
        for deadline in std::mem::take(&mut self.run.pending) {
            match self.compare(deadline.moment, now, &[Relation::NotAfter, Relation::After], deadline.number)
            {
                Relation::After => self.run.pending.push(deadline),
                _ => self.run.reached.push(deadline.moment),
            }
        }
    }

    fn deadline_at(&self, time: Time) -> Moment {
        let known = self
            .run
            .reached
            .iter()
            .rev()
            .take(64)
            .chain(self.run.pending.iter().map(|deadline| &deadline.moment));
        known
            .copied()
            .find(|moment| moment.at(&self.run.times) == millis(time))
            .unwrap_or_else(|| self.moment(time))
    }

    /// Whether an operation can be held that long is a comparison too, but only "yes" opens new orders.
    fn weigh(&mut self, op: OpId, now: Time, until: Option<Time>) {
        let Some(start) = self.run.starts.get(&op) else { return };
        let limit = Moment { offset: start.offset + millis(self.bounds.max_delay), ..*start };
        for end in [Some(self.moment(now)), until.map(|until| self.deadline_at(until))].into_iter().flatten()
        {
            let (facts, depth) =
                ((std::mem::take(&mut self.run.facts), self.run.facts_digest), self.path.len());
            let result = self.compare(end, limit, &[Relation::NotAfter, Relation::After], ());
            (self.run.facts, self.run.facts_digest) = facts;
            if let (Relation::NotAfter, Some(Step::Comparison { untried, .. })) =
                (result, self.path.get_mut(depth))
            {
                untried.clear();
            }
        }
    }

    fn take_note(&mut self, note: &Note) {
        match *note {
            _ if self.run.is_spent => {}
            Note::Beyond(reason) => _ = self.doubts.insert(labels::doubt(reason)),
            Note::ClockRead => self.run.clock_reads += 1,
            Note::ClockSpun => self.run.clock_reads -= 1,
            Note::Began { op, now, .. } => _ = self.run.starts.insert(op, self.moment(now)),
            Note::Deadline { at, queue } => self.add_deadline(at, queue),
            Note::DeadlinesChecked { now } => self.check_deadlines(now),
            Note::Waited { now, until } => {
                self.run.has_waited = true;
                self.read(now, Some(self.deadline_at(until)), millis(now.max(until)));
            }
            Note::Weighed { op, now, until } => self.weigh(op, now, until),
            Note::State { fingerprint, history } => {
                self.run.history = history;
                let pending: Vec<usize> = self.run.pending.iter().map(|deadline| deadline.number).collect();
                let state = digest(&(fingerprint, self.run.facts_digest, pending));
                let has_moved = std::mem::replace(&mut self.run.last_state, state) != state;
                if !std::mem::take(&mut self.run.has_waited) && has_moved && !self.is_repeating() {
                    self.run.is_spent = !self.visit(state);
                }
            }
            Note::Aim { .. }
            | Note::Mark { .. }
            | Note::Effect { .. }
            | Note::Callback { .. }
            | Note::Fault { .. } => {}
        }
    }
}

impl Chooser for Exhaustive {
    fn choose(&mut self, choice: &Choice) -> u64 {
        let (answer, &Choice { op, question, most, now, .. }) = (self.planned_answer(choice), choice);
        match question {
            // Passing over and stalling reach every order that a delay can.
            Question::Delay | Question::Linger => {}
            // A run that is asked these has noted a doubt.
            Question::Drift | Question::Cut | Question::Squeeze | Question::Tick | Question::Tear => {}
            Question::Random | Question::Phase | Question::Date => {}
            Question::FileClock | Question::Listing | Question::Reuse => {}
            Question::Stall => self.read(now, None, millis(now + Time::from_micros(answer.min(most)))),
            Question::Pass | Question::Overtake | Question::Fault | Question::Loss => {
                let fits = |step: &Step| matches!(*step, Step::Choice { op: planned, question: asked, .. } if (planned, asked) == (op, question));
                self.take_step(Step::Choice { op, question, answer, most }, fits);
            }
        }
        if self.run.is_spent { 0 } else { answer }
    }

    fn observes(&self) -> bool {
        !self.run.is_spent
    }

    fn note(&mut self, note: Note) {
        self.take_note(&note);
    }
}
