//! Decides which runs to make. It runs no program itself.
//!
//! A search goes in rounds. Each is planned from the results of the earlier ones alone, so it does not matter
//! how many processes make its runs. Rounds begin with one run for each scope, and grow with the search.

use std::collections::HashSet;

use everyorder_node::{Remark, TestState};

use super::agenda::{Agenda, Effort};
use super::results::{Coverage, Report, TestResult, TestStatus};
use super::task::{Message, Overview, Ran, Task, Work};
use super::{DEFAULT_RUNS, Search};

/// A round adds this share to the runs that a scope has had.
const GROWTH: u64 = 8;
const LONGEST_ROUND: u64 = 1_024;
/// After the first round only so many scopes are searched at once, since going between far checkpoints copies much memory.
const SCOPES_IN_A_ROUND: usize = 32;

/// In one file, besides that of its start.
const MOST_FAR_SURVEYS: usize = 8;

const FOR_A_PROGRAM: Effort = Effort {
    most_runs: DEFAULT_RUNS,
    patience: 48,
    other_worlds: 300,
    repeated_pairs: 4,
    random_runs_watched: 8,
};
/// A file has many tests, and each is small.
const FOR_A_TEST: Effort =
    Effort { most_runs: 200, patience: 4, other_worlds: 24, repeated_pairs: 0, random_runs_watched: 2 };

/// Only the clock and random numbers can change what it does.
const FOR_A_SYNCHRONOUS_TEST: Effort = Effort { patience: 2, random_runs_watched: 0, ..FOR_A_TEST };

pub(crate) struct Planner {
    search: Search,
    agendas: Vec<Agenda>,
    tests: Vec<(String, TestState)>,
    /// Whether it ends when nothing promising is left, which then depends on every run.
    ends_early: bool,
    has_begun: bool,
    /// How many tests have runs in the latest round, or wait for a later one.
    open_tests: usize,
    /// The lines that a far survey has been made for. Many tests can share one.
    loose_sites: HashSet<u64>,
    far_surveys: usize,
}

impl Planner {
    /// `wants_outcomes` is whether a search that misses a rare outcome fails.
    pub(crate) fn new(search: &Search, overview: Overview, wants_outcomes: bool) -> Self {
        let Overview { ordinary, scopes, tests, .. } = overview;
        let sometimes = ordinary.details.iter().flat_map(|details| &details.sometimes);
        let is_wanting = wants_outcomes
            || sometimes.into_iter().any(|remark| matches!(remark, Remark::Sometimes { holds: false, .. }));
        let usual = if tests.is_empty() { FOR_A_PROGRAM } else { FOR_A_TEST };
        let ends_early = !search.has_budget() && !is_wanting;
        let most_runs = if search.has_budget() { search.most_runs() } else { usual.most_runs };
        let effort = if ends_early {
            usual
        } else {
            Effort { most_runs, patience: u64::MAX, other_worlds: u64::MAX, ..FOR_A_PROGRAM }
        };
        let agenda = |mut outline: super::task::Outline| {
            // An exhaustive search finds that out for itself, with its doubts.
            outline.has_one_order &= !search.exhaustive;
            outline.is_synchronous &= ends_early;
            let effort = if outline.is_synchronous { FOR_A_SYNCHRONOUS_TEST } else { effort };
            let most_runs = if ends_early {
                effort.most_runs.max(DEFAULT_RUNS.min(2 * outline.faults.len() as u64))
            } else {
                most_runs
            };
            Agenda::new(outline, Effort { most_runs, ..effort }, ordinary.key.outcome)
        };
        Self {
            search: search.clone(),
            agendas: scopes.into_iter().map(agenda).collect(),
            tests,
            ends_early,
            has_begun: false,
            open_tests: 0,
            loose_sites: HashSet::new(),
            far_surveys: 0,
        }
    }

    /// Empty when the search is over. A scope whose tests have all failed in `report` gets no more runs.
    pub(crate) fn next_round(&mut self, report: &Report) -> Vec<Task> {
        let failed: HashSet<_> =
            report.failures.iter().filter_map(|failure| failure.verdict.test.as_ref()).collect();
        let (search, is_first) = (&self.search, !std::mem::replace(&mut self.has_begun, true));
        // With a limit on time, no test may wait for the others to end.
        let mut room = if is_first || search.time.is_some() { usize::MAX } else { SCOPES_IN_A_ROUND };
        let mut round = Vec::new();
        self.open_tests = 0;
        for (scope, agenda) in self.agendas.iter_mut().enumerate() {
            let tests = &agenda.outline.tests;
            agenda.is_closed |= !tests.is_empty() && tests.iter().all(|test| failed.contains(test));
            agenda.is_closed |= search.only_test.as_ref().is_some_and(|test| !tests.contains(test));
            if room == 0 {
                self.open_tests += if agenda.has_room() { tests.len() } else { 0 };
                continue;
            }
            let surveys =
                is_first && !search.exhaustive && agenda.has_room() && !agenda.outline.is_synchronous;
            if surveys || (std::mem::take(&mut agenda.wants_far_survey) && agenda.has_room()) {
                round.push(Task {
                    scope,
                    number: 1,
                    work: if surveys { Work::Survey } else { Work::FarSurvey },
                    watches: true,
                    is_counted: false,
                    steers: true,
                });
            }
            // A program's first run waits for its pairs. A test's does not, so that all are searched before time is up.
            let length = if surveys && self.tests.is_empty() {
                0
            } else {
                (agenda.planned / GROWTH).clamp(1, LONGEST_ROUND)
            };
            for _ in 0..length {
                let saved = agenda.has_room().then(|| agenda.next_saved());
                let next = match saved {
                    None => None,
                    Some(Some(saved)) => Some((saved, false)),
                    Some(None) if search.exhaustive => Some((Work::Descend, false)),
                    Some(None) => agenda.next(),
                };
                let Some((work, watches)) = next else { break };
                agenda.planned += 1;
                let (number, steers) = (agenda.planned, watches || self.ends_early);
                round.push(Task { scope, number, work, watches, is_counted: search.owns(number), steers });
            }
            if round.last().is_some_and(|task| task.scope == scope) {
                room -= 1;
                self.open_tests += agenda.outline.tests.len();
            }
        }
        round
    }

    pub(crate) fn take(&mut self, task: &Task, message: &mut Message) {
        if let Message::Ran(Ran { lesson: Some(lesson), .. }) = message
            && (self.far_surveys < MOST_FAR_SURVEYS || self.agendas[task.scope].outline.tests.is_empty())
            && lesson.loose_sites.iter().any(|site| !self.loose_sites.contains(site))
        {
            self.loose_sites.extend(&lesson.loose_sites);
            self.far_surveys += 1;
            self.agendas[task.scope].wants_far_survey = true;
        }
        self.agendas[task.scope].take(task, message);
    }

    /// The test that `task` is for, how many tests need no more runs, and how many there are.
    pub(crate) fn standing(&self, task: &Task) -> Option<(&str, usize, usize)> {
        let test = self.agendas[task.scope].outline.tests.last()?;
        Some((test, self.tests.len().saturating_sub(self.open_tests), self.tests.len()))
    }

    pub(crate) fn coverage(&self) -> Coverage {
        let mut all = Coverage { runs: 1, has_one_order: true, ..Coverage::default() };
        self.agendas.iter().for_each(|agenda| all.add(&agenda.coverage));
        all
    }

    /// The first error in a scope that no test answers for.
    pub(crate) fn stray_error(&self) -> Option<crate::Error> {
        self.agendas
            .iter()
            .filter(|agenda| agenda.outline.tests.is_empty())
            .find_map(|agenda| agenda.error.clone())
    }

    pub(crate) fn test_results(&self, report: &Report) -> Vec<TestResult> {
        let agendas: std::collections::HashMap<_, _> = self
            .agendas
            .iter()
            .flat_map(|agenda| agenda.outline.tests.iter().map(move |test| (test, agenda)))
            .collect();
        let result = |(name, state): &(String, TestState)| {
            let has_failed =
                report.failures.iter().any(|failure| failure.verdict.test.as_ref() == Some(name));
            let status = match (state, agendas.get(name)) {
                _ if has_failed => TestStatus::Failed,
                (TestState::LeftOut { cause }, _) => {
                    TestStatus::NoVerdict(crate::Error::NotSimulated(cause.clone()))
                }
                (TestState::Skipped, _) => TestStatus::Skipped,
                (_, Some(Agenda { error: Some(error), .. })) => TestStatus::NoVerdict(error.clone()),
                (TestState::Passed, Some(Agenda { coverage, .. }))
                    if coverage.runs > 1
                        || coverage.has_one_order
                        || report.complete
                        || self.search.runs == Some(1) =>
                {
                    TestStatus::Passed(coverage.clone())
                }
                _ => TestStatus::NotSearched,
            };
            TestResult { name: name.clone(), status }
        };
        self.tests.iter().map(result).collect()
    }
}
