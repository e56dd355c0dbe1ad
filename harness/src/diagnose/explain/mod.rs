//! Says why a shrunk schedule fails, by comparing its run with the nearest one that passes.

mod check;
pub(crate) mod pair;
pub(crate) mod places;
pub(crate) mod timing;

use everyorder_kernel::{OpId, Question};
use everyorder_node::access::TurnKind;
use everyorder_node::trace::Place;

use self::pair::{Race, Runs};
use self::places::Frames;
use self::timing::Deadline;
use super::Diagnosis;
use crate::diagnose::shrink::{Shrunk, shrink};
use crate::report::{departures, explanation};
use crate::run::observer::Observer;
use crate::run::schedule::Follower;
use crate::{Error, Result, Run, Runner, Schedule, Target, Verdict};

/// The record begins this many choices before the first departure, to hold the causes of what it moves.
const CHOICES_BEFORE: usize = 300;

/// What decides between the two runs.
pub(crate) enum Cause {
    Race(Race),
    /// The early access comes with a timer of the test's own.
    Deadline(Race, Deadline),
    /// Time passes between these two readings of the clock.
    Clock([OpId; 2]),
    /// No conflict was seen. These are the first turns that differ, in the failing and in the passing run.
    Unseen([Option<usize>; 2]),
}

pub(crate) struct Explained {
    /// The verdict again, now with source lines.
    pub(crate) verdict: Verdict,
    pub(crate) text: String,
    /// The line of the sleep, time-out or measurement, if the failure is a timing assumption.
    pub(crate) assumption: Option<String>,
    /// The traced runs that the text compares.
    pub(crate) failing: Run,
    pub(crate) passing: Option<Run>,
    racing_lines: Vec<Place>,
    /// The rows of the deciding callbacks in each of the two traces.
    rows: [Vec<usize>; 2],
}

impl Explained {
    fn alone(verdict: Verdict, text: String, failing: Run) -> Self {
        let (assumption, passing, racing_lines, rows) = Default::default();
        Self { verdict, text, assumption, failing, passing, racing_lines, rows }
    }

    /// The places of the deciding pair in the trace of one of the two runs.
    pub(crate) fn deciding_in(&self, run: &Run) -> Vec<usize> {
        self.rows[usize::from(!std::ptr::eq(run, &self.failing))].clone()
    }

    /// The lines of the deciding pair, in the failing order.
    pub(crate) fn racing_lines(&self) -> Vec<Place> {
        self.racing_lines.clone()
    }
}

pub(crate) fn explain(observer: &mut Observer, diagnosis: &Diagnosis) -> Result<Explained> {
    let Shrunk { smallest, just_short, is_minimal } = &diagnosis.failure;
    let escape = diagnosis.escape.as_ref().filter(|_| smallest.0.is_empty());
    let passes =
        escape.map(|escape| &escape.smallest).or(just_short.as_ref().filter(|_| !smallest.0.is_empty()));
    let runner = observer.runner()?;
    let judge = |runner: &Runner, run: &Run| {
        let verdict = runner.judge(run);
        verdict.ok_or_else(|| Error::Internal("a failing schedule passed when it was run again".into()))
    };
    // With nothing to compare it to, the run need not be watched, and it may be a long one.
    if smallest.0.is_empty() && passes.is_none() {
        let failing = runner.run(smallest)?;
        return Ok(Explained::alone(judge(runner, &failing)?, explanation::ORDINARY_FAILURE.into(), failing));
    }
    let first = [smallest].into_iter().chain(passes).map(|schedule| runner.first_departure(schedule)).min();
    let start = first.unwrap_or(0).saturating_sub(CHOICES_BEFORE);
    let mut failing = observer.watch(start, Follower::new(smallest))?;
    let verdict = judge(observer.runner()?, &failing.run)?;
    let mut departures = smallest.0.iter().chain(passes.into_iter().flat_map(|passes| &passes.0));
    let is_about_order = departures.any(|departure| departure.question.is_about_order());
    let passes = passes.filter(|_| is_about_order || escape.is_some());
    let passing = passes.map(|passes| observer.watch(start, Follower::new(passes))).transpose()?;
    let target = observer.target.clone();
    let ordinary: Vec<_> = observer.runner()?.baseline.notes.iter().map(|(_, note)| note.clone()).collect();
    let takes = match (escape, &passing) {
        (Some(escape), Some(passing)) => {
            explanation::ordinary_race(&target, passing, &ordinary, &escape.smallest)
        }
        _ => explanation::what_it_takes(&target, &failing, &ordinary, smallest, *is_minimal),
    };
    // Where no order is to blame, there is no pair to name.
    let Some(passing) = passing.filter(|_| is_about_order) else {
        return Ok(Explained::alone(verdict, takes, failing.run));
    };
    let mut schedule = smallest;
    // The ordinary order may be far from the run that passes.
    if let Some(nearest) = escape.and_then(|escape| escape.just_short.as_ref()) {
        let run = observer.watch(start, Follower::new(nearest))?;
        if observer.runner()?.judge(&run.run).is_some_and(|other| other.signature == verdict.signature) {
            (schedule, failing) = (nearest, run);
        }
    }
    let (mut race, mut passing) = check::deciding_pair(observer, schedule, &failing, passing)?;
    // A hold may have to outlast both a rival and a tick of the clock, and the nearest run shows only the later.
    if let Some((last, fewer)) = schedule.0.split_last().filter(|_| race.is_none())
        && last.question != Question::Drift
        && let Cause::Clock(readings) =
            cause(&target, Runs { failing: &failing, passing: &passing }, None, schedule)
        && !explanation::is_measurement(&target, &failing, readings)
    {
        let further = observer.watch(start, Follower::new(&Schedule(fewer.to_vec())))?;
        if observer.runner()?.judge(&further.run).is_none()
            && let (Some(wider), further) = check::deciding_pair(observer, schedule, &failing, further)?
        {
            (race, passing) = (Some(wider), further);
        }
    }
    let runs = Runs { failing: &failing, passing: &passing };
    let cause = cause(&target, runs, race, schedule);
    let text = explanation::cause(&target, runs, &cause, verdict.test.as_deref()) + &takes;
    let (racing_lines, rows) = (racing_lines(&target, runs, &cause), rows(runs, &cause));
    let assumption = match &cause {
        Cause::Deadline(_, deadline) => Some(&deadline.place),
        Cause::Clock(readings) if explanation::is_measurement(&target, &failing, *readings) => {
            racing_lines.last()
        }
        _ => None,
    };
    let assumption = assumption.map(|place| target.show_place(place));
    Ok(Explained {
        verdict,
        text,
        assumption,
        failing: failing.run,
        passing: Some(passing.run),
        racing_lines,
        rows,
    })
}

fn cause(target: &Target, runs: Runs, race: Option<Race>, schedule: &Schedule) -> Cause {
    let [ours, theirs] = [runs.failing, runs.passing].map(|run| {
        let turns = run.record.turns.iter().enumerate();
        turns
            .filter(|(_, turn)| turn.kind != TurnKind::ClearedTimer)
            .map(|(place, turn)| (place, turn.key))
            .collect::<Vec<_>>()
    });
    let same = ours.iter().zip(&theirs).take_while(|(ours, theirs)| ours.1 == theirs.1).count();
    // If neither run has the other's next turn at all, the program has taken another branch with no change of order.
    let is_postponed = |next: &[(usize, u64)], others: &[(usize, u64)]| {
        next.get(same).is_some_and(|next| others.iter().skip(same + 1).any(|other| other.1 == next.1))
    };
    let has_moved = is_postponed(&ours, &theirs) || is_postponed(&theirs, &ours);
    let readings = timing::stretched_readings(runs, schedule).filter(|_| !has_moved);
    match (race, readings) {
        (Some(race), None) => timing::deadline(target, runs, race)
            .map_or(Cause::Race(race), |deadline| Cause::Deadline(race, deadline)),
        (_, Some(readings)) => Cause::Clock(readings),
        _ => Cause::Unseen([ours, theirs].map(|turns| turns.get(same).map(|&(place, _)| place))),
    }
}

fn racing_lines(target: &Target, runs: Runs, cause: &Cause) -> Vec<Place> {
    let trace = &runs.failing.run.trace;
    let frames = match cause {
        Cause::Race(race) | Cause::Deadline(race, _) => [race.early, race.late].map(|party| {
            let (run, access) = runs.view(party);
            Frames::of(target, run, access)
        }),
        Cause::Clock(readings) => readings.map(|op| Frames::of_origin(target, trace, &trace.operations[&op])),
        Cause::Unseen(_) => return Vec::new(),
    };
    frames.iter().filter_map(|frames| frames.lead).cloned().collect()
}

fn rows(runs: Runs, cause: &Cause) -> [Vec<usize>; 2] {
    let Runs { failing, passing } = runs;
    match cause {
        Cause::Race(Race { early, late }) | Cause::Deadline(Race { early, late }, _) => {
            [(failing, [early.failing, late.failing]), (passing, [early.passing, late.passing])].map(
                |(run, places)| {
                    places.into_iter().filter_map(|place| run.row_of(&run.record.accesses[place?])).collect()
                },
            )
        }
        Cause::Clock(readings) => [failing, passing]
            .map(|run| readings.iter().filter_map(|op| run.run.trace.operations.get(op)?.cause).collect()),
        Cause::Unseen([ours, theirs]) => [(failing, ours), (passing, theirs)]
            .map(|(run, turn)| turn.and_then(|turn| run.record.turns[turn].callback).into_iter().collect()),
    }
}

/// What it takes, at the least, for a run to exit as the one of `schedule` does. Empty for an exit code of 0.
pub(crate) fn cause_of_exit(target: &Target, schedule: &Schedule) -> Result<String> {
    let mut runner = Runner::new(&Target { expect: Default::default(), ..target.clone() }, false)?;
    let run = runner.run(schedule)?;
    let Some(verdict) = runner.judge(&run) else { return Ok(String::new()) };
    let Some(Shrunk { smallest, .. }) =
        shrink(&mut runner, schedule, Some(verdict.signature), &mut |_, _| {})?
    else {
        return Ok(String::new());
    };
    Ok(departures::what_it_takes(target, &target.run(&smallest)?, &smallest))
}
