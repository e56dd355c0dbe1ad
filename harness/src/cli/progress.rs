//! A search as the user sees it while it goes: its progress, and Ctrl-C.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use nix::sys::signal::{SigSet, Signal};

use super::write_err;
use crate::explore::{Event, Explored, Keep, parallel};
use crate::report::words::{count, printable};
use crate::{Coverage, Failure, Report, Result, Search, Target};

const INTERRUPTED_STATUS: u8 = 130;
const REDRAW_INTERVAL: Duration = Duration::from_millis(200);
const PLAIN_LINE_INTERVAL: Duration = Duration::from_secs(10);
const ECHO: Duration = Duration::from_millis(500);
const BAR_STEPS: u64 = 1_000;

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// How many of a suite's files are done, and how many it has.
static FILES: Mutex<(usize, usize)> = Mutex::new((0, 0));

pub(super) fn count_files(done: usize, all: usize) {
    *FILES.lock().expect("no thread panics with it") = (done, all);
}

pub(super) fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Ordering::Relaxed)
}

/// A command that found nothing wrong has not passed if it was interrupted.
pub(super) fn exit_status(status: u8) -> u8 {
    if status == 0 && is_interrupted() { INTERRUPTED_STATUS } else { status }
}

/// The signal is blocked and waited for, because a handler could land on a run's write-protected stack.
/// Jobs inherit the block, so they outlive the Ctrl-C that the terminal sends them too.
pub(super) fn catch_interrupts() {
    static IS_CAUGHT: AtomicBool = AtomicBool::new(false);
    let signals = SigSet::from_iter([Signal::SIGINT]);
    if !IS_CAUGHT.swap(true, Ordering::Relaxed) && signals.thread_block().is_ok() {
        std::thread::spawn(move || {
            let _ = signals.wait();
            IS_INTERRUPTED.store(true, Ordering::Relaxed);
            write_err("\neveryorder: interrupted; reporting what was found (Ctrl-C again quits)\n");
            // A launcher such as npx passes on the signal that the terminal has sent to both.
            let first = Instant::now();
            while signals.wait().is_ok() && first.elapsed() < ECHO {}
            std::process::exit(INTERRUPTED_STATUS.into());
        });
    }
}

/// The share that is done, if the search knows its end, and a line about it.
fn status(
    report: &Report,
    tried: &Coverage,
    test: Option<(&str, usize, usize)>,
    elapsed: Duration,
) -> (Option<f64>, String) {
    let (search, runs) = (&report.search, (report.runs + report.pruned) as f64);
    let shards = if search.exhaustive { 1 } else { search.shard.count };
    let open = test.map_or(1, |(_, done, all)| (all - done).max(1));
    let by_runs =
        search.runs.map(|most| runs * shards as f64 / most as f64 / open as f64).filter(|&done| done <= 1.0);
    let by_time = search.time.map(|time| elapsed.div_duration_f64(time));
    let done = by_runs.into_iter().chain(by_time).reduce(f64::max).map(|done| done.min(1.0));
    let left =
        done.and_then(|done| Duration::try_from_secs_f64(elapsed.as_secs_f64() * (1.0 - done) / done).ok());
    let left = left.map(|left| format!(", {} left", HumanDuration(left))).unwrap_or_default();
    let tests = test.map(|(_, done, all)| format!("{done} of {all} tests done"));
    let pairs =
        (tried.pairs > 0).then(|| format!("{} of {} tried", tried.pairs_tried, count(tried.pairs, "pair")));
    let outcomes = test.is_none().then(|| count(report.outcomes.len() as u64, "outcome"));
    let runs = format!("{} in {} s{left}", count(runs as u64, "run"), elapsed.as_secs());
    let now = test.map(|(name, ..)| format!("now {name:?}"));
    let parts: Vec<_> = [tests, pairs, outcomes, Some(runs), now].into_iter().flatten().collect();
    (done.or(test.map(|(_, done, all)| done as f64 / all as f64)), parts.join(", "))
}

/// A bar on a terminal, and a line now and then elsewhere.
struct Progress {
    name: String,
    bar: Option<ProgressBar>,
    start: Instant,
    shown: Instant,
}

impl Progress {
    fn show(&mut self, status: impl FnOnce(Duration) -> (Option<f64>, String)) {
        if self.shown.elapsed() < if self.bar.is_some() { REDRAW_INTERVAL } else { PLAIN_LINE_INTERVAL } {
            return;
        }
        self.shown = Instant::now();
        let (done, line) = status(self.start.elapsed());
        let (files_done, files) = *FILES.lock().expect("no thread panics with it");
        let files = if files > 1 { format!("[{files_done} of {files} files done] ") } else { String::new() };
        let line = printable(&format!("{files}{}: {line}", self.name));
        let Some(bar) = &self.bar else { return write_err(&format!("{line}\n")) };
        let template = if done.is_some() { "{bar:20} {wide_msg}" } else { "{wide_msg}" };
        bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
        bar.set_message(line);
        bar.set_position((done.unwrap_or(0.0) * BAR_STEPS as f64) as u64);
    }

    fn say(&self, line: &str) {
        let write = || write_err(&format!("everyorder: {}\n", printable(line)));
        self.bar.as_ref().map_or_else(write, |bar| bar.suspend(write));
    }

    fn take(&mut self, event: Event, search: &Search) {
        match event {
            Event::Searching { report, planner, task } => {
                self.show(|elapsed| status(report, &planner.coverage(), planner.standing(task), elapsed))
            }
            Event::Shrinking { runs, departures } => self.show(|_| {
                let work = match departures {
                    0 => "looking for an order that passes,".into(),
                    _ => format!("shrinking, {} left", count(departures as u64, "departure")),
                };
                (None, format!("{work} after {}", count(runs as u64, "run")))
            }),
            // Its report follows at once.
            Event::Found(_) if search.no_shrink && !search.keep_going => {}
            Event::Found(Failure { verdict, first_run, saved, .. }) => {
                let test = verdict.test.as_ref().map(|test| format!(" > {test}")).unwrap_or_default();
                let saved =
                    saved.as_ref().map(|path| format!(" (saved as {})", path.display())).unwrap_or_default();
                self.say(&format!(
                    "run {first_run} of {}{test} failed{saved}: {}",
                    self.name, verdict.message
                ));
            }
            Event::Unsaved(error) => self.say(&error.to_string()),
        }
    }
}

pub(super) fn explore_in_jobs(target: &Target, search: &Search, keep: &Keep, jobs: u64) -> Result<Explored> {
    explore_showing(target, search, keep, jobs, std::io::stderr().is_terminal())
}

/// For a search that shares the terminal with others, and so has one job and no bar.
pub(super) fn explore_beside_others(target: &Target, search: &Search, keep: &Keep) -> Result<Explored> {
    explore_showing(target, search, keep, 1, false)
}

fn explore_showing(
    target: &Target,
    search: &Search,
    keep: &Keep,
    jobs: u64,
    has_bar: bool,
) -> Result<Explored> {
    catch_interrupts();
    let bar = || ProgressBar::with_draw_target(Some(BAR_STEPS), ProgressDrawTarget::stderr());
    let (start, bar) = (Instant::now(), has_bar.then(bar));
    let mut progress = Progress { name: target.name(), bar, start, shown: start };
    let explored = parallel::explore(target, search, keep, jobs, is_interrupted, &mut |event| {
        progress.take(event, search)
    });
    progress.bar.iter().for_each(ProgressBar::finish_and_clear);
    explored
}
