//! Makes the runs that a planner asks for.

use std::collections::{HashMap, HashSet};

use everyorder_kernel::{Chooser, Ordinary, Question, digest};
use everyorder_node::{Remark, Run, TestState};

use super::exhaustive::{Attempt, Descent};
use super::lesson::{self, Watched};
use super::random::Random;
use super::scope::Scope;
use super::task::{Details, Key, Lesson, Message, Outline, Overview, Ran, Task, Work};
use super::variation::{Faults, Variations};
use crate::report::problems;
use crate::run::runner::Focus;
use crate::run::schedule::{Follower, Recorder};
use crate::run::verdict::identity_of;
use crate::{Error, Result, Runner, Schedule, Search, Target};

/// A search checks its own repeatability on this sample of its runs.
const RUNS_BETWEEN_AUDITS: u64 = 101;
const TESTS_IN_A_FAR_SURVEY: usize = 64;

/// What is worked out about a scope when it is first searched.
struct Prepared {
    random: Random,
    faults: Faults,
    variations: Variations,
}

pub(crate) struct Searcher {
    pub(crate) runner: Runner,
    search: Search,
    scopes: Vec<Scope>,
    prepared: HashMap<usize, Prepared>,
    descent: Option<Box<Descent>>,
    /// What the planner has been told already: the keys of runs, and each scope's features.
    keys: HashSet<Key>,
    features: HashSet<(usize, u64)>,
}

type Made = (Run, Schedule, Option<Watched>);

impl Searcher {
    /// Makes the ordinary run.
    pub(crate) fn new(target: &Target, search: &Search) -> Result<Self> {
        let mut target = target.clone();
        target.setup.notes_states = search.exhaustive;
        let runner = Runner::new(&target, false)?;
        let runner = if search.runs == Some(1) { runner } else { runner.with_spare_runtimes()? };
        let scopes = if search.exhaustive {
            vec![Scope::whole(&runner.baseline)]
        } else {
            Scope::split(&runner.baseline)
        };
        let descent = search.exhaustive.then(|| Box::new(Descent::new(&runner, search.shard)));
        let (prepared, keys, features) = Default::default();
        Ok(Self { runner, search: search.clone(), scopes, prepared, descent, keys, features })
    }

    pub(crate) fn overview(&self) -> Overview {
        let Runner { baseline, ordinary, target, .. } = &self.runner;
        let mut seen = HashSet::new();
        let ends =
            baseline.tests.iter().filter(|event| event.state != TestState::Began && seen.insert(&event.name));
        let mut tests: Vec<_> = ends.map(|event| (event.name.clone(), event.state.clone())).collect();
        let unfinished = baseline.tests.iter().filter(|event| seen.insert(&event.name));
        tests.extend(unfinished.map(|event| (event.name.clone(), TestState::Began)));
        let files = target.digests();
        let (key, details) = self.summary(ordinary);
        Overview {
            ordinary: Ran { key, details: Some(details(Schedule::default())), lesson: None },
            scopes: self.scopes.iter().map(|scope| self.outline(scope)).collect(),
            tests,
            identity: digest(&(files, baseline.choices.len(), ordinary.stdout_digest)),
        }
    }

    fn outline(&self, scope: &Scope) -> Outline {
        let (baseline, wanted) = (&self.runner.baseline, &self.runner.target.setup.faults);
        let (faults, variations) = (Faults::of(baseline, scope), Variations::of(baseline, scope));
        // A departure about the whole run can come long before the test that it makes fail.
        let is_here = |schedule: &Schedule| {
            let positions = schedule.0.iter().map(|departure| self.runner.position(departure));
            let last = positions.filter(|&position| position < baseline.choices.len()).max();
            self.scopes.len() == 1 || last.is_some_and(|last| (scope.start..scope.end).contains(&last))
        };
        Outline {
            tests: scope.tests.clone(),
            has_one_order: scope.has_one_order(baseline) && variations.in_turn.is_empty(),
            is_synchronous: scope.is_synchronous(baseline),
            is_unrecorded: scope.is_unrecorded(baseline) && scope.start == scope.end,
            saved: (0..self.search.first.len()).filter(|&place| is_here(&self.search.first[place])).collect(),
            fault_points: faults.points.len() as u64,
            fault_ways: faults.points.iter().map(|point| point.most).sum(),
            combines_faults: !faults.points.is_empty()
                && (wanted.budget > 1 || wanted.kinds.contains(&crate::FaultKind::Power)),
            faults: faults.completions(),
            variations: variations.in_turn.len() as u64,
            has_other_worlds: !variations.endless.is_empty(),
        }
    }

    pub(crate) fn perform(&mut self, task: &Task) -> Message {
        if self.passes_rehearsal(task) {
            return Message::Pruned;
        }
        let made = match &mut self.descent {
            Some(descent) if matches!(task.work, Work::Descend) => match descent.next(&mut self.runner) {
                Ok(Attempt::Finished(run, schedule)) => Ok((*run, schedule, None)),
                Ok(Attempt::Pruned) => return Message::Pruned,
                Ok(Attempt::Exhausted(doubts)) => return Message::Exhausted { doubts },
                Err(error) => Err(error),
            },
            _ => self.make(task).and_then(|made| self.audit(task, made)),
        };
        made.map_or_else(Message::Refused, |made| Message::Ran(self.tell(task, made)))
    }

    fn prepare(&mut self, task: &Task) -> (&mut Runner, &Scope, &Prepared) {
        let (runner, scope) = (&mut self.runner, &self.scopes[task.scope]);
        runner.focus = Focus { stop_after: scope.stop_after.clone(), judged: None };
        let prepared = self.prepared.entry(task.scope).or_insert_with(|| Prepared {
            random: Random::new(runner, scope, self.search.seed),
            faults: Faults::of(&runner.baseline, scope),
            variations: Variations::of(&runner.baseline, scope),
        });
        (runner, scope, prepared)
    }

    /// For a second to end inside a test, the run has to start at the file's first look at the clock, which is often
    /// among its packages. So the clock is first moved just before the test, and only a failure gets the whole run.
    fn passes_rehearsal(&mut self, task: &Task) -> bool {
        let (Work::Variation(nth), false) = (&task.work, self.search.has_budget()) else { return false };
        let (runner, scope, prepared) = self.prepare(task);
        let departure = prepared.variations.in_turn[*nth as usize];
        if departure.question != Question::Phase || runner.position(&departure) >= scope.start {
            return false;
        }
        runner.anchor(scope.start);
        let Some(progress) = runner.rewind(scope.start, false) else { return false };
        runner.simulation.set_late_phase(departure.answer);
        let Ok(run) = runner.finish(scope.start, progress, &mut Ordinary) else { return false };
        let known = runner.verdicts(&runner.ordinary);
        runner.verdicts(&run).iter().all(|ours| known.iter().any(|known| known.signature == ours.signature))
    }

    fn make(&mut self, task: &Task) -> Result<Made> {
        let saved = if let Work::Saved(place) = task.work {
            self.search.first[place].clone()
        } else {
            Schedule::default()
        };
        let next_tests = self.scopes.get(task.scope + 1).map(|next| next.stop_after.clone());
        let (runner, scope, Prepared { random, faults, variations }) = self.prepare(task);
        // These streams are apart from those of the random runs.
        let mut dice = random.dice(!task.number);
        let stock = if let Work::AnotherWorld(nth) = task.work {
            variations.another_stock(nth, &mut dice)
        } else {
            None
        };
        if stock.is_some() {
            runner.focus.stop_after.clear();
        }
        let following = |schedule: &Schedule| -> (usize, Box<dyn Chooser>) {
            (runner.first_departure(schedule), Box::new(Follower::new(schedule)))
        };
        let alone = |departure, dice| -> (usize, Box<dyn Chooser>) {
            (runner.position(&departure), Box::new(random.alone(departure, dice)))
        };
        let (start, mut chooser) = match &task.work {
            Work::Survey | Work::FarSurvey | Work::Descend | Work::Saved(_) => following(&saved),
            Work::Aimed { base, aim } => (
                runner.first_departure(&aim.departures(base)),
                Box::new(aim.chooser(base)) as Box<dyn Chooser>,
            ),
            Work::Fault(nth) => alone(faults.in_turn[*nth as usize], dice),
            Work::Variation(nth) => alone(variations.in_turn[*nth as usize], dice),
            Work::AnotherWorld(_) => alone(stock.unwrap_or_else(|| variations.another(&mut dice)), dice),
            Work::Random { nth, novel } => {
                let (start, plan) = random.plan(runner, faults, *nth, novel.as_deref());
                (start, Box::new(plan) as Box<dyn Chooser>)
            }
        };
        if task.watches {
            let is_survey = task.work.is_survey();
            if is_survey {
                // What a test leaves behind races with the next.
                runner.focus.stop_after.extend(next_tests.into_iter().flatten());
            }
            if matches!(task.work, Work::FarSurvey) {
                let later = runner.baseline.tests_within(scope.end, runner.target.setup.bounds.max_delay);
                runner.focus.stop_after.extend(later.take(TESTS_IN_A_FAR_SURVEY).cloned());
            }
            let (run, watched) = lesson::watch(runner, scope, (!is_survey).then_some(start), &mut *chooser)?;
            return Ok((run, watched.schedule.clone(), Some(watched)));
        }
        if !runner.baseline.tests.is_empty() {
            runner.anchor(scope.start);
        }
        let mut recorder = Recorder::new(&mut *chooser);
        Ok((runner.run_from(start, &mut recorder)?, recorder.schedule(), None))
    }

    fn audit(&mut self, task: &Task, made: Made) -> Result<Made> {
        if task.number.is_multiple_of(RUNS_BETWEEN_AUDITS) {
            let (run, again) = (&made.0, self.runner.run(&made.1)?);
            if (&again.stdout, &again.ending, again.time) != (&run.stdout, &run.ending, run.time) {
                return Err(Error::Internal(format!("run {} did not repeat from its schedule", task.number)));
            }
        }
        Ok(made)
    }

    fn tell(&mut self, task: &Task, (run, schedule, watched): Made) -> Ran {
        let lesson = watched.map(|watched| {
            let features: Vec<_> =
                watched.features().filter(|&feature| self.features.insert((task.scope, feature))).collect();
            let is_new = !features.is_empty() || task.work.is_survey();
            let (runner, scope) = (&self.runner, &self.scopes[task.scope]);
            let aims = if is_new { watched.aims(runner, scope) } else { Vec::new() };
            let is_followed = matches!(task.work, Work::Survey) && !scope.stop_after.is_empty();
            let loose_sites = if is_followed { watched.loose_sites(runner, scope) } else { Vec::new() };
            Box::new(Lesson { schedule: watched.schedule, features, aims, loose_sites })
        });
        let (key, details) = self.summary(&run);
        let details = (task.is_counted && !self.keys.contains(&key)).then(|| details(schedule));
        self.keys.extend(details.is_some().then_some(key));
        Ran { key, details, lesson }
    }

    /// A run's key, and the means to make its details.
    fn summary<'a>(&'a self, run: &'a Run) -> (Key, impl FnOnce(Schedule) -> Box<Details> + 'a) {
        let verdicts = self.runner.verdicts(run);
        let failures: Vec<_> = verdicts.iter().map(|verdict| (&verdict.test, verdict.signature)).collect();
        let sometimes: Vec<_> =
            run.remarks.iter().filter(|remark| matches!(remark, Remark::Sometimes { .. })).collect();
        // Runs of tests stop at different places, and what they print is the runner's own report.
        let stdout = if self.runner.baseline.tests.is_empty() { &run.stdout[..] } else { &[] };
        let (exit_code, cause) = (run.ending.exit_code(), run.exit_cause.as_ref());
        let key = Key {
            outcome: digest(&(stdout, exit_code, cause.map(identity_of))),
            failures: (!failures.is_empty()).then(|| digest(&failures)),
            facts: digest(&(&sometimes, &run.held_fixed)),
        };
        let details = move |schedule| {
            Box::new(Details {
                stdout: String::from_utf8_lossy(stdout).into_owned(),
                exit_code,
                error: cause.map(|cause| problems::exit_cause(&self.runner.target, cause)),
                verdicts,
                sometimes: sometimes.into_iter().cloned().collect(),
                held_fixed: run.held_fixed.clone(),
                schedule,
            })
        };
        (key, details)
    }
}
