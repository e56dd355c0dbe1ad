//! Many runs of one target. The ordinary run is made once, with checkpoints along the way; every other
//! run starts from the last checkpoint before its first departure.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use everyorder_kernel::{Choice, Chooser, OpId, Question};
use everyorder_node::{Checkpoint, Progress, Remark, Run, Simulation, TestState};

use super::baseline::{Asker, Baseline};
use super::schedule::{Follower, Recorder};
use super::verdict;
use crate::{Departure, Result, Schedule, Target, Verdict};

const MOST_CHECKPOINTS: usize = 64;
/// Less work than this between two checkpoints is cheaper to repeat than to skip.
const CHECKPOINT_SPACING: Duration = Duration::from_micros(400);
/// While a test runner loads, there is little to come back to.
const SPACING_WHILE_LOADING: Duration = Duration::from_millis(200);
/// How many more are added where runs keep replaying a stretch longer than this share of a typical run.
const MOST_SHORTCUTS: usize = 48;
const SHORTCUT_SHARE: u32 = 32;
/// A search this short would not win back their cost.
const RUNS_BEFORE_SHORTCUTS: u32 = 20;
/// Past this many, the checkpoint of the test that was begun first makes room.
const MOST_ANCHORS: usize = 512;

/// The part of a file of tests that runs are made for. By default, all of it.
#[derive(Clone, Default)]
pub(crate) struct Focus {
    /// A run stops once these tests have ended and nothing that it held back is still on its way.
    pub(crate) stop_after: Vec<String>,
    /// Only a failure of this test counts or, with `Some(None)`, one outside all tests.
    pub(crate) judged: Option<Option<String>>,
}

pub struct Runner {
    pub(crate) target: Target,
    pub(crate) baseline: Baseline,
    pub(crate) ordinary: Run,
    pub(crate) simulation: Simulation,
    pub(crate) focus: Focus,
    /// Each with the number of choices before it.
    checkpoints: Vec<(usize, Checkpoint)>,
    /// Checkpoints at the starts of tests, oldest first.
    anchors: VecDeque<(usize, Checkpoint)>,
    /// Checkpoints where runs often start. They lack the fingerprints that an exhaustive search builds up.
    shortcuts: Vec<(usize, Checkpoint)>,
    /// How many runs were made, and how long they took.
    spent: (u32, Duration),
    positions: HashMap<(OpId, Question, u32), usize>,
}

impl Runner {
    /// Makes the ordinary run. With `traces`, every run has a trace.
    pub fn new(target: &Target, traces: bool) -> Result<Self> {
        let (mut simulation, mut baseline) = (target.simulation(traces, None)?, Baseline::default());
        let has_tests = target.settings.tests.is_some();
        let needs_every_asker = has_tests || !target.setup.faults.kinds.is_empty();
        let mut progress = simulation.start(&mut baseline);
        // The host's clock only places checkpoints, and they change no run.
        let (mut start, mut last, mut checkpoints) = (Instant::now(), Instant::now(), Vec::new());
        let mut package_reads = 0;
        let ordinary = loop {
            let was_loading = has_tests && baseline.tests.is_empty();
            baseline.add_remarks(simulation.new_remarks());
            let choice = match progress {
                Progress::Asks(choice) => choice,
                Progress::Ended(run) => break target.simulated(*run)?,
            };
            let has_read = std::mem::replace(&mut package_reads, simulation.package_reads()) != package_reads;
            if has_read && (was_loading || !has_tests) {
                baseline.loaded = baseline.choices.len();
            }
            if !baseline.is_cut_short {
                let spacing = match (was_loading, baseline.tests.is_empty()) {
                    (true, true) => SPACING_WHILE_LOADING + start.elapsed() / 4,
                    (true, false) => {
                        start = Instant::now();
                        Duration::ZERO
                    }
                    (false, _) => CHECKPOINT_SPACING + start.elapsed() / 8,
                };
                if checkpoints.is_empty()
                    || (checkpoints.len() < MOST_CHECKPOINTS
                        && last.elapsed() >= spacing
                        && simulation.has_room_for_checkpoint())
                {
                    checkpoints.push((baseline.choices.len(), simulation.checkpoint(choice)));
                    last = Instant::now();
                }
                let needs_asker = !traces && (needs_every_asker || is_variation(choice.question));
                baseline.add_choice(choice, Asker::at(needs_asker.then(|| simulation.asker()).flatten()));
            }
            progress = simulation.answer(0, &mut baseline);
        };
        let keys = baseline.choices.iter().map(|choice| (choice.op, choice.question, choice.nth));
        let positions = keys.zip(0..baseline.choices.len()).rev().collect();
        let (focus, anchors, shortcuts, spent) = Default::default();
        let target = target.clone();
        Ok(Self {
            target,
            baseline,
            ordinary,
            simulation,
            focus,
            checkpoints,
            anchors,
            shortcuts,
            spent,
            positions,
        })
    }

    /// For many runs: boots the runtimes of the program's children before the first checkpoint, so that no later
    /// run has to. That takes the ordinary run once more, and changes no run.
    pub(crate) fn with_spare_runtimes(self) -> Result<Self> {
        /// Each takes about 5 MiB.
        const MOST: usize = 32;
        let wanted = self.ordinary.node_children.min(MOST);
        if wanted == 0 {
            return Ok(self);
        }
        let mut target = self.target.clone();
        drop(self);
        target.setup.spare_runtimes = wanted;
        Self::new(&target, false)
    }

    /// The run that `schedule` describes.
    pub fn run(&mut self, schedule: &Schedule) -> Result<Run> {
        self.follow(schedule).map(|(run, _)| run)
    }

    /// What is wrong with a run, if anything.
    pub fn judge(&self, run: &Run) -> Option<Verdict> {
        let is_judged =
            |verdict: &Verdict| self.focus.judged.as_ref().is_none_or(|test| *test == verdict.test);
        self.verdicts(run).into_iter().find(is_judged)
    }

    /// All that is wrong with a run: in a file of tests, several can fail.
    pub(crate) fn verdicts(&self, run: &Run) -> Vec<Verdict> {
        verdict::judge(&self.target, run, &self.ordinary)
    }

    /// Also returns the record of its choices from the first departure on.
    pub(crate) fn follow(&mut self, schedule: &Schedule) -> Result<(Run, Recorder<Follower>)> {
        let mut recorder = Recorder::new(Follower::new(schedule));
        if schedule.0.is_empty() && self.focus.stop_after.is_empty() {
            return Ok((self.ordinary.clone(), recorder));
        }
        let run = self.run_from(self.first_departure(schedule), &mut recorder)?;
        Ok((run, recorder))
    }

    /// Where a run of the schedule can start: before all of its departures, and before the tests in focus end.
    pub(crate) fn first_departure(&self, schedule: &Schedule) -> usize {
        let ends = self.focus.stop_after.iter().filter_map(|test| self.baseline.end_of(test)?.checked_sub(1));
        let departures = schedule.0.iter().map(|departure| self.position(departure));
        departures.chain(ends.max()).min().unwrap_or(self.baseline.choices.len())
    }

    /// The number of ordinary choices before this departure: all of them, if the ordinary run never comes to it.
    pub(crate) fn position(&self, departure: &Departure) -> usize {
        let key = (departure.op, departure.question, departure.from);
        self.positions.get(&key).copied().unwrap_or(self.baseline.choices.len())
    }

    /// A run whose first `start` choices are ordinary. `chooser` is asked from there on.
    pub(crate) fn run_from(&mut self, start: usize, chooser: &mut dyn Chooser) -> Result<Run> {
        match self.rewind(start, chooser.observes()) {
            Some(progress) => self.finish(start, progress, chooser),
            None => Ok(self.ordinary.clone()),
        }
    }

    /// Goes on with a run that was rewound to `start`, to its end or that of the tests in focus.
    pub(crate) fn finish(
        &mut self,
        start: usize,
        mut progress: Progress,
        chooser: &mut dyn Chooser,
    ) -> Result<Run> {
        let began = Instant::now();
        let is_ahead = |test: &&String| self.baseline.end_of(test).is_none_or(|end| end > start);
        let mut awaited: Vec<&String> = self.focus.stop_after.iter().filter(is_ahead).collect();
        let (stops, mut a_test_ended) = (!awaited.is_empty(), false);
        let run = loop {
            let choice = match progress {
                Progress::Asks(choice) => choice,
                Progress::Ended(run) => break *run,
            };
            let is_over = stops && awaited.is_empty();
            if is_over && a_test_ended && !choice.is_holding {
                break Run { time: choice.now, ..self.simulation.stop() };
            }
            let answer = if is_over { 0 } else { chooser.choose(&choice) };
            progress = self.simulation.answer(answer, chooser);
            a_test_ended = false;
            for remark in self.simulation.new_remarks() {
                if let Remark::Test { name, state } = remark
                    && *state != TestState::Began
                {
                    a_test_ended = true;
                    awaited.retain(|&test| test != name);
                }
            }
        };
        self.spent = (self.spent.0.saturating_add(1), self.spent.1 + began.elapsed());
        self.target.simulated(run)
    }

    /// Keeps a checkpoint at `position`, where many runs are about to start.
    pub(crate) fn anchor(&mut self, position: usize) {
        if self.checkpoints.iter().chain(&self.anchors).all(|&(kept, _)| kept != position)
            && let Some(Progress::Asks(choice)) = self.rewind(position, true)
        {
            if self.anchors.len() == MOST_ANCHORS {
                self.anchors.pop_front();
            }
            while !self.simulation.has_room_for_checkpoint() {
                if self.anchors.pop_front().is_none() {
                    return;
                }
            }
            self.anchors.push_back((position, self.simulation.checkpoint(choice)));
        }
    }

    /// Goes back to where the ordinary run had made `start` choices. `None` if it had none to make.
    pub(crate) fn rewind(&mut self, start: usize, observes: bool) -> Option<Progress> {
        let shortcuts = if observes { &[] } else { self.shortcuts.as_slice() };
        let all = self.checkpoints.iter().chain(&self.anchors).chain(shortcuts);
        let (position, checkpoint) =
            all.filter(|(position, _)| *position <= start).max_by_key(|(position, _)| *position)?;
        let (progress, began) = (self.simulation.rewind(checkpoint), Instant::now());
        let progress =
            (*position..start).fold(progress, |_, _| self.simulation.answer(0, &mut Quiet { observes }));
        let (runs, spent) = self.spent;
        if let Progress::Asks(choice) = progress
            && !observes
            && *position < start
            && runs >= RUNS_BEFORE_SHORTCUTS
            && self.baseline.tests.is_empty()
            && self.shortcuts.len() < MOST_SHORTCUTS
            && self.simulation.has_room_for_checkpoint()
            && began.elapsed() > spent / runs / SHORTCUT_SHARE
        {
            self.shortcuts.push((start, self.simulation.checkpoint(choice)));
        }
        Some(progress)
    }
}

/// Whether the question is about what the world is like, and not about timing or faults.
pub(crate) fn is_variation(question: Question) -> bool {
    !question.is_about_order() && !matches!(question, Question::Fault | Question::Loss)
}

/// Drops notes, but has them made if they will be wanted later: fingerprints build up as a run goes.
struct Quiet {
    observes: bool,
}

impl Chooser for Quiet {
    fn choose(&mut self, _: &Choice) -> u64 {
        0
    }

    fn observes(&self) -> bool {
        self.observes
    }
}
