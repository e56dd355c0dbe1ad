//! Schedule files: a schedule with all that it takes to run it again, and to tell when it no longer fits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use everyorder_kernel::digest;
use everyorder_node::{NODE_VERSION, Printer, Run};
use serde::{Deserialize, Serialize};

use super::departures::describe_departure;
use super::replies::Replies;
use crate::project::{self, STATE_DIRECTORY, folder_of};
use crate::run::observer::Observer;
use crate::run::runner::Focus;
use crate::run::schedule::{Follower, Recorder};
use crate::{Departure, Error, Result, Schedule, Settings, Target, Verdict};

const VERSION: u32 = 2;
/// A search tries no more saved failures than this before its own runs.
const MOST_RETRIED: usize = 16;
/// Digests only tell a user which files have changed, so a few short ones are enough.
const MOST_FILES: usize = 12;
const DIGEST_DIGITS: usize = 12;

/// Paths are relative to the file's own folder, so a project can be moved or shared with it.
#[derive(Serialize, Deserialize)]
pub(crate) struct ScheduleFile {
    version: u32,
    /// The release of Node that was simulated.
    node: Option<String>,
    program: PathBuf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) failure: Option<SavedFailure>,
    settings: Settings,
    departures: Vec<SavedDeparture>,
    /// A digest of the run's output and exit code. A schedule that was saved in haste has none.
    outcome: Option<String>,
    /// The start of the SHA-256 of some of the project's own files.
    files: BTreeMap<String, String>,
    program_sha256: Option<String>,
    #[serde(default, skip_serializing_if = "Replies::is_empty")]
    replies: Replies,
    /// Where the file was read from.
    #[serde(skip)]
    folder: PathBuf,
    /// It holds an order of everyorder's own runner, from format version 1, which means nothing to the project's.
    #[serde(skip)]
    pub(crate) is_of_retired_runner: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedFailure {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) test: Option<String>,
    message: String,
}

#[derive(Serialize, Deserialize)]
struct SavedDeparture {
    /// The number of the choice at which it was made, from 1.
    step: usize,
    what: String,
    #[serde(flatten)]
    departure: Departure,
}

fn outcome_of(run: &Run) -> String {
    format!("{:016x}", digest(&(run.stdout_digest, run.ending.exit_code().map(i64::from))))
}

fn digest_of(file: &Path) -> Option<String> {
    project::sha256(file.is_file().then(|| std::fs::File::open(file))?.ok()?).ok()
}

/// Of the files outside packages that were read, first those that ran last.
fn some_digests(target: &Target, run: Option<&Run>) -> BTreeMap<String, String> {
    let entered = run.iter().flat_map(|run| &run.trace.callbacks).flat_map(|callback| &callback.entered);
    let last_ran: BTreeMap<_, _> = entered.map(|entry| entry.place.file.clone()).zip(0..).collect();
    let mut own: Vec<_> =
        target.digests().into_iter().filter(|(path, _)| !path.contains("node_modules/")).collect();
    own.sort_by_cached_key(|(path, _)| {
        std::cmp::Reverse(last_ran.get(&format!("{}/{path}", everyorder_kernel::disk::PROJECT)))
    });
    own.into_iter()
        .take(MOST_FILES)
        .map(|(path, digest)| (path, digest.chars().take(DIGEST_DIGITS).collect()))
        .collect()
}

fn name_prefix(target: &Target) -> String {
    format!("{}-", target.file.file_stem().unwrap_or_default().to_string_lossy())
}

/// Where a failure of this target is kept. Its name says what it holds, so saving it twice changes nothing.
pub(crate) fn failure_path(target: &Target, verdict: &Verdict) -> PathBuf {
    let id = verdict.test.as_ref().map_or(verdict.signature, digest);
    Path::new(STATE_DIRECTORY).join(file_name(target, id))
}

fn file_name(target: &Target, id: u64) -> String {
    format!("{}{:06x}.json", name_prefix(target), digest(&(target.name(), &target.settings.args, id)) >> 40)
}

/// The failures saved for this target in the current folder.
pub(crate) fn earlier_failures(target: &Target) -> Vec<Schedule> {
    let prefix = name_prefix(target);
    let mut paths: Vec<PathBuf> = std::fs::read_dir(STATE_DIRECTORY)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix))
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    let is_ours =
        |file: &ScheduleFile| file.program == target.file && file.settings.args == target.settings.args;
    let files = paths.iter().filter_map(|path| ScheduleFile::read(path).ok()).filter(is_ours);
    files.map(|file| file.schedule()).filter(|schedule| !schedule.0.is_empty()).take(MOST_RETRIED).collect()
}

/// What a replay found that does not fit.
#[derive(Default)]
pub(crate) struct Misfit {
    pub(crate) changed_files: Vec<String>,
    /// The first departure that the run did not make.
    pub(crate) missed: Option<String>,
    pub(crate) outcome_differs: bool,
}

impl ScheduleFile {
    /// Runs the schedule once more, to learn what its departures concern. In a file of tests, the failures of others
    /// than `test` are excused. Returns the path.
    pub(crate) fn write(
        path: PathBuf,
        observer: &mut Observer,
        schedule: &Schedule,
        test: Option<&String>,
    ) -> Result<PathBuf> {
        let (runner, mut recorder) = (observer.runner()?, Recorder::new(Follower::new(schedule)));
        // A replay goes to the end of the file.
        runner.focus = Focus::default();
        recorder.choices = runner.first_departure(schedule);
        let departed = (!schedule.0.is_empty()).then(|| runner.run_from(recorder.choices, &mut recorder));
        let departed = departed.transpose()?;
        let run = departed.as_ref().unwrap_or(&runner.ordinary);
        let mut target = runner.target.clone();
        if let Some(tests) = &mut target.settings.tests {
            let failed = runner.verdicts(run).into_iter().filter_map(|verdict| verdict.test);
            tests.excused.extend(failed.filter(|other| Some(other) != test));
        }
        let verdict = runner.verdicts(run).into_iter().find(|verdict| verdict.test.as_ref() == test);
        let failure = verdict.map(|Verdict { test, message, .. }| SavedFailure { test, message });
        Self::write_described(&path, &target, Some(run), failure, recorder.departures()).map(|()| path)
    }

    /// Saves a schedule at once, without its outcome or words for its departures.
    pub(crate) fn write_unrun(path: PathBuf, target: &Target, schedule: &Schedule) -> Result<PathBuf> {
        let departures = schedule.0.iter().map(|&departure| (departure, 0));
        Self::write_described(&path, target, None, None, departures.collect()).map(|()| path)
    }

    /// Saves a schedule that crashes the simulator. Later searches leave it alone.
    pub(crate) fn write_crash(target: &Target, schedule: &Schedule) -> Result<PathBuf> {
        let path = Path::new(STATE_DIRECTORY).join("crashes").join(file_name(target, digest(schedule)));
        Self::write_unrun(path, target, schedule)
    }

    fn write_described(
        path: &Path,
        target: &Target,
        run: Option<&Run>,
        failure: Option<SavedFailure>,
        departures: Vec<(Departure, usize)>,
    ) -> Result<()> {
        path.parent()
            .map(std::fs::create_dir_all)
            .transpose()
            .map_err(|error| Error::in_file(path, format!("cannot write: {error}")))?;
        let folder = folder_of(path)?;
        let relative = |path: &PathBuf| pathdiff::diff_paths(path, &folder).unwrap_or_else(|| path.clone());
        let saved = |(departure, step)| SavedDeparture {
            step,
            what: run.map_or("a departure".into(), |run| describe_departure(target, run, &departure)),
            departure,
        };
        let settings = &target.settings;
        let file = Self {
            version: VERSION,
            node: Some(NODE_VERSION.into()),
            program: relative(&target.file),
            failure,
            settings: Settings {
                root: settings.root.as_ref().map(relative),
                hidden: settings.hidden.iter().map(relative).collect(),
                tools_socket: None,
                ..settings.clone()
            },
            departures: departures.into_iter().map(saved).collect(),
            outcome: run.map(outcome_of),
            program_sha256: digest_of(&target.file),
            replies: run.map(|run| Replies::of(target, run)).unwrap_or_default(),
            folder: folder.clone(),
            is_of_retired_runner: false,
            files: some_digests(target, run),
        };
        let text = serde_json::to_string_pretty(&file).map_err(|error| Error::in_file(path, error))?;
        project::write_atomically(path, &(text + "\n"))
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let text = project::read_text(path)?;
        let damaged = |error| Error::in_file(path, format!("is not a whole schedule: {error}"));
        let Versioned { version } = serde_json::from_str(&text).map_err(damaged)?;
        if version > VERSION {
            return Err(Error::too_new(path, version.into(), VERSION));
        }
        let (mut file, folder): (Self, _) = (serde_json::from_str(&text).map_err(damaged)?, folder_of(path)?);
        file.settings.has_first_model |= version == 1;
        let Settings { root, hidden, tests, project_tools, tools_socket, .. } = &mut file.settings;
        file.is_of_retired_runner = project_tools.is_none() && tests.is_some();
        // A program that was saved without the project's tools repeats only without them.
        (*project_tools, *tools_socket) = (project_tools.or(Some(tests.is_some())), None);
        for path in [&mut file.program].into_iter().chain(root).chain(hidden) {
            *path = folder.join(&path).canonicalize().unwrap_or_else(|_| folder.join(&path));
        }
        Ok(Self { folder, ..file })
    }

    pub(crate) fn schedule(&self) -> Schedule {
        Schedule(self.departures.iter().map(|saved| saved.departure).collect())
    }

    pub(crate) fn described_departures(&self) -> Vec<(Departure, &str)> {
        self.departures.iter().map(|saved| (saved.departure, saved.what.as_str())).collect()
    }

    pub(crate) fn set_variables(&mut self, variables: Vec<(String, String)>) {
        self.settings.env.extend(variables);
    }

    /// Whether `project` is the schedule's own: the file is in it, the user is in or just above it, or the
    /// schedule's author has the very same program, and not just a package that anyone has.
    fn belongs_to(&self, project: &Path) -> bool {
        let is_at_hand = |here: PathBuf| {
            here.starts_with(project) || (project.starts_with(&here) && !project::is_too_wide(&here))
        };
        let is_in_package = self.program.iter().any(|name| name == "node_modules");
        self.folder.starts_with(project)
            || std::env::current_dir().is_ok_and(is_at_hand)
            || (!is_in_package
                && self.program_sha256.is_some()
                && self.program_sha256 == digest_of(&self.program))
    }

    /// A schedule may come from someone else, so only the user's own `root` can show more than its project.
    pub(crate) fn target(&self, root: Option<PathBuf>) -> Result<Target> {
        if root.is_none() {
            let project = project::default_root(&project::canonical(&self.program)?)?;
            let wanted = self.settings.root.as_ref().unwrap_or(&project);
            if !wanted.starts_with(&project) || !self.belongs_to(&project) {
                let wanted = wanted.display();
                return Err(Error::Input(format!(
                    "the schedule lets the program read all of {wanted}; pass --root to allow that"
                )));
            }
        }
        if let Some(tests) = &self.settings.tests
            && !tests.is_projects_own(&self.program)
            && !self.folder.ends_with(STATE_DIRECTORY)
        {
            return Err(Error::Input(format!(
                "the schedule would start `{}` on your machine, and no script of the project's does; to allow that, move it into {STATE_DIRECTORY}/",
                crate::report::words::printable(tests.command.as_deref().unwrap_or_default())
            )));
        }
        let mut settings = Settings { root: root.or(self.settings.root.clone()), ..self.settings.clone() };
        if !self.folder.ends_with(STATE_DIRECTORY) {
            settings.with.iter_mut().for_each(|with| with.binary = None);
        }
        Target::with_settings(&self.program, settings).map(|target| self.replies.give_to(target))
    }

    pub(crate) fn replay(&self, target: &Target, traces: bool, printer: Printer) -> Result<(Run, Misfit)> {
        let mut recorder = Recorder::new(Follower::new(&self.schedule()));
        let run = target.run_with(&mut recorder, traces, Some(printer))?;
        let made: std::collections::BTreeSet<_> =
            recorder.schedule().0.iter().map(|made| (made.op, made.question, made.from)).collect();
        let missed = self.departures.iter().find(|SavedDeparture { departure, .. }| {
            !made.contains(&(departure.op, departure.question, departure.from))
        });
        let hashes = target.digests();
        let changed = hashes.iter().filter(|&(path, hash)| {
            self.files.get(path).is_some_and(|saved| !hash.starts_with(saved.as_str()))
        });
        let other_node = self.node.as_ref().filter(|&node| node != NODE_VERSION);
        let misfit = Misfit {
            changed_files: changed
                .map(|(path, _)| path.clone())
                .chain(other_node.map(|node| format!("Node (was {node})")))
                .collect(),
            missed: missed.map(|saved| format!("at step {}, {}", saved.step, saved.what)),
            outcome_differs: self.outcome.as_ref().is_some_and(|saved| *saved != outcome_of(&run)),
        };
        Ok((run, misfit))
    }
}
