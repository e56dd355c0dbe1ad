//! The whole job: search, then shrink, explain and save each failure, on this thread or in several processes.

mod host_memory;
pub(crate) mod parallel;
pub(crate) mod side_by_side;
pub(crate) mod subprocess;
mod test_file;
mod worker;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use self::worker::{Diagnosed, Local, Saving};
use crate::report::schedule_file::{self, ScheduleFile};
use crate::search::planner::Planner;
use crate::search::results::Subject;
use crate::search::shard::Log;
use crate::search::task::{Message, Overview, Task};
use crate::{Error, Failure, Report, Result, Schedule, Search, Target};

/// Shrinking and explaining take runs of their own, so only the first failures get them.
const FAILURES_EXPLAINED: usize = 10;
const FAILED_TESTS_EXPLAINED: usize = 25;
/// Each lost run costs a new start of its process, so the search ends after this many.
const MOST_LOST: usize = 3;

/// Whoever has the program loaded.
trait Workers {
    fn load(&mut self) -> Result<Overview>;

    /// Hands over a round. Its runs may be made in advance, but none is begun after the deadline.
    fn begin(&mut self, round: Vec<Task>, deadline: Option<Instant>) -> Result<()>;

    /// What came of the round's next task.
    fn next(&mut self) -> Result<Message>;

    /// Shrinks, explains and saves. `on_progress` hears the number of runs so far, and the best schedule.
    fn diagnose(
        &mut self,
        failure: &Failure,
        saving: Saving,
        on_progress: &mut dyn FnMut(usize, Schedule),
    ) -> Result<Diagnosed>;

    fn save(&mut self, schedule: &Schedule, path: PathBuf) -> Result<PathBuf>;
}

/// What happens on the way to a report.
pub(crate) enum Event<'a> {
    /// `task` has just been done.
    Searching {
        report: &'a Report,
        planner: &'a Planner,
        task: &'a Task,
    },
    /// It has been saved as it was found, and not yet been shrunk.
    Found(&'a Failure),
    Shrinking {
        runs: usize,
        departures: usize,
    },
    Unsaved(Error),
}

/// What to keep of a search.
#[derive(Default)]
pub(crate) struct Keep {
    /// Whether failures are saved in the state folder.
    pub(crate) failures: bool,
    /// A folder for a schedule of each outcome and each failure.
    pub(crate) out: Option<PathBuf>,
    /// Whether a shard's log is wanted.
    pub(crate) log: bool,
}

pub(crate) struct Explored {
    pub(crate) report: Report,
    pub(crate) log: Log,
    /// How long shrinking, explaining and saving took. It does not count toward [`Search::time`].
    pub(crate) diagnosis_time: Duration,
    /// Why an outcome's schedule could not be saved.
    pub(crate) unsaved: Option<Error>,
}

impl Target {
    /// Searches on the calling thread, then shrinks and explains each failure. In a file of tests, each test
    /// is searched on its own, and has its result in [`Report::tests`].
    pub fn explore(&self, search: &Search) -> Result<Report> {
        let Explored { report, .. } = self.explore_here(search)?;
        report.first_error().cloned().filter(|_| report.failures.is_empty()).map_or(Ok(report), Err)
    }

    fn explore_here(&self, search: &Search) -> Result<Explored> {
        let workers = &mut Local::new(self, search)?;
        Exploration { target: self, search, keep: &Keep::default(), workers, on_event: &mut |_| () }.run()
    }
}

struct Exploration<'a> {
    target: &'a Target,
    search: &'a Search,
    keep: &'a Keep,
    workers: &'a mut dyn Workers,
    on_event: &'a mut dyn FnMut(Event),
}

impl Exploration<'_> {
    fn run(mut self) -> Result<Explored> {
        let deadline = self.search.time.and_then(|time| Instant::now().checked_add(time));
        let overview = self.workers.load()?;
        let (mut report, mut log) =
            (Report::new(Subject::new(self.target, overview.identity), self.search), Log::default());
        let ordinary = Message::Ran(overview.ordinary.clone());
        let mut planner = Planner::new(self.search, overview, !report.subject.wanted_outcomes.is_empty());
        let searched = self
            .count(&mut report, &mut log, 1, ordinary)
            .and_then(|()| self.search(&mut planner, &mut report, &mut log, deadline));
        report.error = planner.stray_error();
        searched.unwrap_or_else(|error| report.note_error(error));
        report.conclude(planner.coverage());
        report.tests = planner.test_results(&report);
        let searched = Instant::now();
        self.diagnose(&mut report);
        let unsaved = self.save_outcomes(&mut report).err();
        Ok(Explored { report, log, diagnosis_time: searched.elapsed(), unsaved })
    }

    fn search(
        &mut self,
        planner: &mut Planner,
        report: &mut Report,
        log: &mut Log,
        deadline: Option<Instant>,
    ) -> Result<()> {
        let (goes_on, mut lost) = (self.search.keep_going, 0);
        let has_tests = self.target.settings.tests.is_some();
        while (goes_on || report.failures.is_empty())
            && deadline.is_none_or(|deadline| Instant::now() < deadline)
        {
            let round = planner.next_round(report);
            if round.is_empty() {
                break;
            }
            self.workers.begin(round.iter().filter(|task| task.is_needed()).cloned().collect(), deadline)?;
            for task in &round {
                let mut message = if task.is_needed() { self.workers.next()? } else { Message::Absent };
                planner.take(task, &mut message);
                lost += usize::from(matches!(message, Message::Lost(_)));
                let is_last = match message {
                    Message::Lost(_) => lost >= MOST_LOST || self.search.exhaustive,
                    Message::Refused(_) => !has_tests || self.search.exhaustive,
                    Message::Exhausted { .. } => true,
                    _ => false,
                };
                if task.is_counted {
                    self.count(report, log, task.number, message)?;
                }
                if is_last || !(goes_on || report.failures.is_empty()) {
                    return Ok(());
                }
                (self.on_event)(Event::Searching { report, planner, task });
            }
        }
        Ok(())
    }

    /// Adds a run to the results. A new failure is saved at once, so that nothing that follows can lose it.
    fn count(&mut self, report: &mut Report, log: &mut Log, number: u64, message: Message) -> Result<()> {
        if !self.search.owns(number) {
            return Ok(());
        }
        if self.keep.log {
            log.add(&message);
        }
        let known = report.failures.len();
        report.add(number, message)?;
        for failure in &mut report.failures[known..] {
            self.save_as_found(failure);
            (self.on_event)(Event::Found(failure));
        }
        Ok(())
    }

    fn save_as_found(&self, failure: &mut Failure) {
        let path = self.keep.failures.then(|| schedule_file::failure_path(self.target, &failure.verdict));
        // If this fails, so will the next attempt, which says why.
        failure.saved =
            path.and_then(|path| ScheduleFile::write_unrun(path, self.target, &failure.schedule).ok());
    }

    fn diagnose(&mut self, report: &mut Report) {
        let most = if report.tests.is_empty() { FAILURES_EXPLAINED } else { FAILED_TESTS_EXPLAINED };
        for place in 0..report.failures.len() {
            let failure = &mut report.failures[place];
            let kept = self.keep.failures.then(|| schedule_file::failure_path(self.target, &failure.verdict));
            let out = self.keep.out.as_ref().map(|out| out.join(format!("f{}.json", place + 1)));
            let saving = Saving {
                shrinks: !self.search.no_shrink && place < most,
                paths: kept.into_iter().chain(out).collect(),
            };
            let mut best = None;
            let diagnosed = self.workers.diagnose(failure, saving, &mut |runs, schedule| {
                (self.on_event)(Event::Shrinking { runs, departures: schedule.0.len() });
                best = Some(schedule);
            });
            match diagnosed {
                Ok(Diagnosed { failure: diagnosed, unsaved }) => {
                    *failure = diagnosed;
                    unsaved.into_iter().for_each(|error| (self.on_event)(Event::Unsaved(error)));
                }
                Err(error) => {
                    if let Some(best) = best {
                        failure.schedule = best;
                        self.save_as_found(failure);
                    }
                    report.note_error(error);
                }
            }
        }
    }

    fn save_outcomes(&mut self, report: &mut Report) -> Result<()> {
        let Some(out) = self.keep.out.as_ref().filter(|_| !report.is_interrupted) else { return Ok(()) };
        for (outcome, number) in report.outcomes.iter_mut().zip(1..) {
            outcome.saved = Some(self.workers.save(&outcome.schedule, out.join(format!("{number}.json")))?);
        }
        Ok(())
    }
}

impl Report {
    fn note_error(&mut self, error: Error) {
        match error {
            Error::Interrupted => self.is_interrupted = true,
            error => _ = self.error.get_or_insert(error),
        }
    }
}
