//! Runs an unmodified Node.js program in virtual time, in every order that Node 24 could produce.
//!
//! ```
//! use everyorder::{Search, Target};
//!
//! let target = Target::from_source("race.cjs", "
//!     setTimeout(() => console.log('timeout'));
//!     setImmediate(() => console.log('immediate'));
//! ")?;
//! let report = target.explore(&Search { exhaustive: true, ..Search::default() })?;
//! assert!(report.complete && report.failures.is_empty());
//! assert_eq!(report.outcomes.len(), 2);
//! # Ok::<(), everyorder::Error>(())
//! ```

pub mod cli;
mod confirm;
mod error;
mod explain;
mod observer;
mod project;
mod runner;
mod saved;
mod scenario;
mod schedule;
mod search;
mod settings;
mod shrink;
mod snapshot;
mod strategy;
mod target;
mod testing;
mod timeline;
mod verdict;
mod view;
mod words;

pub use error::{Error, Result};
pub use everyorder_kernel::fault::FaultKind;
pub use everyorder_kernel::{Bounds, Phase, Question, Time};
pub use everyorder_node::{Ending, Limit, Limits, Remark, Run, TestState, trace};
pub use runner::Runner;
pub use schedule::{Departure, Schedule};
pub use search::{Failure, Outcome, Report, Search, Shard};
pub use settings::Settings;
pub use target::Target;
pub use testing::{Framework, Tests};
pub use timeline::Timeline;
pub use verdict::{FailureKind, Verdict};
