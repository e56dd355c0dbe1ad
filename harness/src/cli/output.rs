//! How `explore` and `merge` print a report: as text or as JSON.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::progress::exit_status;
use super::results::{Case, ResultArgs, Status};
use super::{write_out, write_report};
use crate::search::shard::Share;
use crate::{Bounds, Error, FailureKind, Report, Result};

const REPORT_VERSION: u32 = 1;

#[derive(Args)]
pub(super) struct OutputArgs {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    results: ResultArgs,
}

/// Where the schedules of a report's outcomes and failures are.
#[derive(Default)]
pub(super) struct Paths {
    pub(super) outcomes: Vec<Option<PathBuf>>,
    pub(super) failures: Vec<Option<PathBuf>>,
}

#[derive(Serialize)]
struct JsonReport<'a> {
    version: u32,
    runs: u64,
    pruned: u64,
    complete: bool,
    doubts: &'a [String],
    bounds: Bounds,
    fault_points: u64,
    fault_points_tried: Option<u64>,
    outcomes: Vec<JsonOutcome<'a>>,
    failures: Vec<JsonFailure<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shard: Option<Share>,
}

#[derive(Serialize)]
struct JsonOutcome<'a> {
    stdout: &'a str,
    exit_code: Option<i32>,
    count: u64,
    first_run: u64,
    schedule: Option<&'a PathBuf>,
}

#[derive(Serialize)]
struct JsonFailure<'a> {
    kind: FailureKind,
    message: &'a str,
    first_run: u64,
    schedule: Option<&'a PathBuf>,
    departures: usize,
    explanation: &'a str,
}

pub(super) fn describe_failures(report: &Report, paths: &[Option<PathBuf>]) -> Vec<String> {
    let command = |path: &PathBuf| {
        let path = path.to_string_lossy();
        format!("Replay: everyorder replay {}\n", shlex::try_quote(&path).unwrap_or_default())
    };
    let described = report.failures.iter().zip(paths);
    described
        .map(|(failure, path)| report.describe(failure) + &path.as_ref().map(command).unwrap_or_default())
        .collect()
}

fn to_json(report: &Report, paths: &Paths, shard: Option<Share>) -> Result<String> {
    let outcomes = report.outcomes.iter().zip(&paths.outcomes).map(|(outcome, path)| {
        let crate::Outcome { exit_code, count, first_run, ref stdout, .. } = *outcome;
        JsonOutcome { stdout, exit_code, count, first_run, schedule: path.as_ref() }
    });
    let failures = report.failures.iter().zip(&paths.failures).map(|(failure, path)| JsonFailure {
        kind: failure.verdict.kind,
        message: &failure.verdict.message,
        first_run: failure.first_run,
        schedule: path.as_ref(),
        departures: failure.schedule.0.len(),
        explanation: &failure.explanation,
    });
    let Report { runs, pruned, complete, bounds, fault_points, ref doubts, .. } = *report;
    let json = JsonReport {
        version: REPORT_VERSION,
        runs,
        pruned,
        complete,
        doubts,
        bounds,
        fault_points,
        fault_points_tried: report.fault_points_tried(),
        outcomes: outcomes.collect(),
        failures: failures.collect(),
        shard,
    };
    serde_json::to_string_pretty(&json)
        .map(|text| text + "\n")
        .map_err(|error| Error::Input(error.to_string()))
}

impl OutputArgs {
    /// Prints the report, and returns the exit status.
    pub(super) fn conclude(
        &self,
        report: &Report,
        paths: &Paths,
        share: Option<Share>,
        crash: Option<Error>,
    ) -> Result<u8> {
        let failures = describe_failures(report, &paths.failures);
        if self.json {
            write_out(&to_json(report, paths, share)?);
        } else if !failures.is_empty() {
            let coverage =
                if report.search.keep_going { format!("{}\n", report.coverage()) } else { String::new() };
            write_report(&(coverage + &failures.concat()));
        } else if crash.is_none() {
            write_report(&report.to_string());
        }
        let problems = failures
            .into_iter()
            .map(Status::Failed)
            .chain(crash.iter().map(|crash| Status::Refused(crash.to_string())));
        let mut statuses: Vec<_> = problems.collect();
        statuses.extend(statuses.is_empty().then_some(Status::Passed));
        let cases: Vec<_> =
            statuses.into_iter().map(|status| Case::of_file(report.subject.name.clone(), status)).collect();
        self.results.publish(&cases)?;
        crash.map_or(Ok(()), Err)?;
        Ok(exit_status((!report.failures.is_empty()).into()))
    }
}
