//! What is left to try in one scope, and what its runs have taught.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::rc::Rc;

use super::aim::Aim;
use super::random::mutates;
use super::results::Coverage;
use super::task::{Lesson, Message, Outline, Task, Work};
use crate::{Error, Schedule};

/// After the first random runs, one in so many is watched, up to a limit.
const RANDOM_RUNS_BETWEEN_WATCHED: u64 = 7;
const LAST_RANDOM_RUN_WATCHED: u64 = 1_000;
/// Watching a run takes up to four times as long as making it. So after the first aimed runs, only one in so many is watched
/// while many aims wait already, or after several that have taught nothing.
const FIRST_AIMED_RUNS: u64 = 16;
const AIMED_RUNS_BETWEEN_WATCHED: u64 = 6;
const MANY_AIMS: usize = 24;
const DULL_LESSONS: u64 = 6;
const SCHEDULES_KEPT: usize = 32;
const MOST_QUEUED: usize = 4_096;

/// How much a scope is searched.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    pub(super) most_runs: u64,
    /// With nothing else to try, it ends after this many random runs that showed nothing new.
    pub(super) patience: u64,
    /// How many other random streams it tries, at the least.
    pub(super) other_worlds: u64,
    /// How many pairs of a new run it takes up although it has queued them for another run.
    pub(super) repeated_pairs: usize,
    pub(super) random_runs_watched: u64,
}

/// Where runs come from. Of two that have had their share alike, the first goes first.
#[derive(Clone, Copy)]
enum Source {
    /// The pairs of the ordinary run.
    Pairs,
    Faults,
    Random,
    /// The pairs of runs that showed something new.
    Learned,
    Variations,
    OtherWorlds,
}

const SHARES: [(Source, u64); 6] = [
    (Source::Pairs, 12),
    (Source::Faults, 16),
    (Source::Random, 3),
    (Source::Learned, 4),
    (Source::Variations, 2),
    (Source::OtherWorlds, 2),
];

/// Each source has its share of runs in this much of the scale of turns.
const LAP: u64 = 48;

type Queued = (Rc<Schedule>, Aim);

pub(super) struct Agenda {
    pub(super) outline: Outline,
    effort: Effort,
    pub(super) coverage: Coverage,
    pub(super) is_closed: bool,
    pub(super) wants_far_survey: bool,
    /// Why it has no verdict.
    pub(super) error: Option<Error>,
    /// The number of the last run that was planned.
    pub(super) planned: u64,
    saved: VecDeque<usize>,
    pairs: VecDeque<Queued>,
    /// By rank within their run, and then the newest run first.
    learned: BTreeMap<(usize, Reverse<u64>), Queued>,
    /// How many runs each source has given.
    given: [u64; SHARES.len()],
    /// The source whose turn is next is the one that is furthest behind on this scale.
    turns: [u64; SHARES.len()],
    features: HashSet<u64>,
    outcomes: HashSet<u64>,
    /// The aims that have been queued.
    known: HashSet<u64>,
    /// Each two source positions that race, and whether they have been tried.
    sites: BTreeMap<u64, bool>,
    novel: VecDeque<Rc<Schedule>>,
    /// Random runs planned since the last run that showed something new.
    fruitless: u64,
    /// Watched runs since the last that showed something new.
    dull_lessons: u64,
}

impl Agenda {
    pub(super) fn new(outline: Outline, effort: Effort, ordinary_outcome: u64) -> Self {
        let Outline { has_one_order, fault_points, fault_ways, .. } = outline;
        let (pairs, learned, given, features, known, sites, novel) = Default::default();
        Self {
            effort,
            coverage: Coverage { runs: 1, has_one_order, fault_points, fault_ways, ..Coverage::default() },
            is_closed: has_one_order || outline.is_unrecorded,
            wants_far_survey: false,
            error: None,
            planned: 1,
            saved: outline.saved.iter().copied().collect(),
            outline,
            pairs,
            learned,
            given,
            turns: SHARES.map(|(source, share)| match source {
                Source::Pairs | Source::Faults | Source::Random => 0,
                Source::Learned | Source::Variations | Source::OtherWorlds => LAP / share,
            }),
            features,
            outcomes: HashSet::from([ordinary_outcome]),
            known,
            sites,
            novel,
            fruitless: 0,
            dull_lessons: 0,
        }
    }

    pub(super) fn has_room(&self) -> bool {
        !self.is_closed && self.planned < self.effort.most_runs
    }

    pub(super) fn next_saved(&mut self) -> Option<Work> {
        self.saved.pop_front().map(Work::Saved)
    }

    fn has_work(&self, source: Source) -> bool {
        let given = self.given[source as usize];
        let is_fruitful = self.fruitless < self.effort.patience;
        match source {
            Source::Pairs => !self.pairs.is_empty(),
            Source::Learned => !self.learned.is_empty(),
            Source::Faults => given < self.outline.faults.len() as u64,
            Source::Variations => given < self.outline.variations,
            Source::OtherWorlds => self.outline.has_other_worlds && given < self.effort.other_worlds,
            Source::Random => is_fruitful || self.outline.combines_faults,
        }
    }

    fn watches_aimed_run(&self) -> bool {
        let aimed = self.given[Source::Pairs as usize] + self.given[Source::Learned as usize];
        let is_instructive =
            self.pairs.len() + self.learned.len() < MANY_AIMS && self.dull_lessons < DULL_LESSONS;
        aimed <= FIRST_AIMED_RUNS || is_instructive || aimed.is_multiple_of(AIMED_RUNS_BETWEEN_WATCHED)
    }

    /// The next run, and whether to watch it. `None` if nothing promising is left.
    pub(super) fn next(&mut self) -> Option<(Work, bool)> {
        let open = SHARES.into_iter().filter(|&(source, _)| self.has_work(source));
        let (source, share) = open.min_by_key(|&(source, _)| self.turns[source as usize])?;
        let (now, nth) = (self.turns[source as usize], self.given[source as usize]);
        // A source that had nothing to give does not make up for it later.
        self.turns = self.turns.map(|turn| turn.max(now));
        self.turns[source as usize] += LAP / share;
        self.given[source as usize] += 1;
        let watches = self.watches_aimed_run();
        let aimed = |(base, aim)| (Work::Aimed { base, aim }, watches);
        Some(match source {
            Source::Pairs => aimed(self.pairs.pop_front()?),
            Source::Learned => aimed(self.learned.pop_first()?.1),
            Source::Faults => (Work::Fault(nth), false),
            Source::Variations => (Work::Variation(nth), false),
            Source::OtherWorlds => (Work::AnotherWorld(nth), false),
            Source::Random => {
                self.fruitless += 1;
                let novel =
                    self.novel.get(nth as usize % self.novel.len().max(1)).filter(|_| mutates(nth)).cloned();
                let is_sampled = nth < LAST_RANDOM_RUN_WATCHED
                    && nth.is_multiple_of(RANDOM_RUNS_BETWEEN_WATCHED)
                    && !self.outline.is_synchronous;
                (Work::Random { nth, novel }, nth < self.effort.random_runs_watched || is_sampled)
            }
        })
    }

    pub(super) fn take(&mut self, task: &Task, message: &mut Message) {
        let lesson = match message {
            Message::Ran(ran) => {
                let is_new = task.steers && self.outcomes.insert(ran.key.outcome);
                self.fruitless *= u64::from(!is_new);
                ran.lesson.take().map(|lesson| (lesson, is_new))
            }
            Message::Absent => None,
            Message::Refused(error) => return (self.is_closed, self.error) = (true, Some(error.clone())),
            Message::Lost(error) => {
                self.error.get_or_insert_with(|| error.clone());
                return;
            }
            Message::Exhausted { .. } => return self.is_closed = true,
            Message::Pruned | Message::TooLate => return,
        };
        self.coverage.runs += u64::from(!task.work.is_survey());
        match &task.work {
            Work::Aimed { aim, .. } => self.sites.extend(aim.sites.iter().map(|&sites| (sites, true))),
            &Work::Fault(nth) => {
                self.coverage.fault_ways_tried += 1;
                self.coverage.fault_points_tried += u64::from(self.outline.faults[nth as usize]);
            }
            _ => {}
        }
        if let Some((lesson, is_new_outcome)) = lesson {
            self.learn(task, *lesson, is_new_outcome);
        }
        if task.watches || matches!(task.work, Work::Aimed { .. }) {
            self.coverage.pairs = self.sites.len() as u64;
            self.coverage.pairs_tried = self.sites.values().filter(|&&is_tried| is_tried).count() as u64;
        }
    }

    fn learn(&mut self, task: &Task, Lesson { schedule, features, aims, .. }: Lesson, is_new_outcome: bool) {
        let (base, known_features) = (Rc::new(schedule), self.features.len());
        if is_new_outcome {
            self.novel.push_front(base.clone());
            self.novel.truncate(SCHEDULES_KEPT);
        }
        self.features.extend(features);
        let is_survey = task.work.is_survey();
        if self.features.len() == known_features && !is_survey {
            self.dull_lessons += 1;
            return;
        }
        self.dull_lessons = 0;
        self.fruitless *= u64::from(is_survey);
        // To reverse a pair back again would only lead to where the search has been.
        let aims =
            aims.into_iter().filter(|aim| !self.known.contains(&aim.inverse) || self.known.contains(&aim.id));
        let (repeated, fresh): (Vec<_>, Vec<_>) = aims.partition(|aim| self.known.contains(&aim.id));
        for (rank, aim) in
            fresh.into_iter().chain(repeated.into_iter().take(self.effort.repeated_pairs)).enumerate()
        {
            self.known.insert(aim.id);
            aim.sites.iter().for_each(|&sites| _ = self.sites.entry(sites).or_default());
            if is_survey {
                self.pairs.push_back((base.clone(), aim));
            } else {
                self.learned.insert((rank, Reverse(task.number)), (base.clone(), aim));
            }
        }
        while self.learned.len() > MOST_QUEUED {
            self.learned.pop_last();
        }
    }
}
