//! What the simulation knows of a test runner inside it: which code is the runner's, and which test is running.

use std::cell::RefCell;

use everyorder_engine::{Js, Value};

use super::world;
use crate::{Remark, TestState};

/// A name that ends with `/` or `-` stands for all the packages that begin with it.
const PACKAGES: [&str; 10] =
    ["everyorder", "@jest/", "jest-", "vitest", "@vitest/", "vite", "vite-node", "mocha", "ava", "@tapjs/"];
/// Like the makers of mocks, these also do what a test asks of them, such as starting fake timers.
const SERVE_TESTS: [&str; 1] = ["vitest"];
/// Tests see what it reads: fake timers start from the real clock.
const JEST_TIMERS: [&str; 1] = ["@jest/fake-timers"];
/// Runners number their tests with this, so what counts is who calls it.
const MAKES_IDS: [&str; 1] = ["nanoid"];
/// They draw random numbers for pivots and placeholders, which never show in a result.
const HIDE_THEIR_DRAWS: [&str; 2] = ["source-map", "brace-expansion"];
/// The runners reach the disk through these, as other packages do.
const FS_WRAPPERS: [&str; 3] = ["graceful-fs", "write-file-atomic", "source-map-support"];

fn is_in_any(file: &str, packages: &[&str]) -> bool {
    let Some((_, inside)) = file.rsplit_once("/node_modules/") else { return false };
    packages.iter().any(|name| {
        inside.strip_prefix(name).is_some_and(|rest| name.ends_with(['/', '-']) || rest.starts_with('/'))
    })
}

/// Whether a file or URL is part of a test runner or of our drivers, so that what it does is not under test.
pub fn owns(file: &str) -> bool {
    file.starts_with("node:internal/test_runner/") || is_in_any(file, &PACKAGES)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caller {
    Program,
    /// A runner's own bookkeeping.
    Runner,
    /// Only Node's library is on the stack.
    Node,
}

/// For whom the running native was called.
pub(crate) fn caller(js: Js) -> Caller {
    let mut outermost = Caller::Node;
    for frame in (0..).map_while(|depth| js.caller(depth)) {
        let kinds = frame.file.with_str(|file| {
            let serves_tests = is_in_any(file, &SERVE_TESTS) || (makes_mocks(file) && owns(file));
            let is_runners =
                (owns(file) && !is_in_any(file, &JEST_TIMERS)) || is_in_any(file, &HIDE_THEIR_DRAWS);
            (serves_tests, is_runners, is_library(file) || is_in_any(file, &MAKES_IDS))
        });
        match kinds.unwrap_or_default() {
            (true, ..) => outermost = Caller::Runner,
            (_, true, _) => return Caller::Runner,
            (_, _, true) => {}
            _ => return Caller::Program,
        }
    }
    outermost
}

/// Node's own JavaScript, or that of our bindings.
pub(crate) fn is_library(file: &str) -> bool {
    file.starts_with("node:") || file.starts_with("everyorder:")
}

/// Whether a file makes mock functions, which keep state for the program.
pub(crate) fn makes_mocks(file: &str) -> bool {
    file == "node:internal/test_runner/mock/mock"
        || file.contains("/node_modules/vitest/dist/chunks/spy.")
        || is_in_any(file, &["jest-mock", "@vitest/spy", "tinyspy", "sinon"])
}

/// Whether a package is on the stack with which tests call the server under test.
pub(crate) fn is_test_client(js: Js) -> bool {
    !js.innermost_frames(1, |frame| is_in_any(&frame.file, &["supertest", "chai-http"])).is_empty()
}

pub(crate) fn wraps_fs(file: &str) -> bool {
    is_in_any(file, &FS_WRAPPERS)
}

/// A driver's function that names the test or suite whose code is running.
#[derive(Default)]
struct Attribution(RefCell<Option<Value>>);

pub(crate) fn set_attribution(js: Js, function: Value) {
    js.state::<Attribution>().0.replace(Some(function));
}

/// Notes which test made the call that is about to end the run, so that the others can still get verdicts.
pub(crate) fn blame_test(world: &world::World) {
    let function = world.running_js().and_then(|js| js.state::<Attribution>().0.take());
    let named = function.map(|function| function.call((), ()).ok().and_then(|name| name.as_string()));
    let mut remarks = world.remarks.borrow_mut();
    // A worker or a child process has no driver, and is taken to belong to the test that began last.
    let latest = || match remarks.iter().rfind(|remark| matches!(remark, Remark::Test { .. }))? {
        Remark::Test { name, state: TestState::Began } => Some(name.clone()),
        _ => None,
    };
    let test = named.unwrap_or_else(latest);
    remarks.extend(test.map(|test| Remark::Unsimulated { test }));
}

/// A search stops a run after one test, and would otherwise copy out the remarks of all earlier ones each time.
pub(super) fn without_passed_tests(remarks: Vec<Remark>) -> Vec<Remark> {
    let mut kept = Vec::new();
    for remark in remarks {
        match (kept.last(), &remark) {
            (
                Some(Remark::Test { name: began, state: TestState::Began }),
                Remark::Test { name, state: TestState::Passed },
            ) if began == name => drop(kept.pop()),
            _ => kept.push(remark),
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::owns;

    #[test]
    fn a_runner_is_known_by_its_innermost_package() {
        assert!(owns(
            "/project/node_modules/.pnpm/jest-runtime@29.7.0/node_modules/jest-runtime/build/index.js"
        ));
        assert!(owns("file:///project/node_modules/@vitest/runner/dist/index.js"));
        assert!(!owns("/project/node_modules/avatar/index.js"));
        assert!(!owns("/project/node_modules/mocha/node_modules/ms/index.js"));
        assert!(!owns("/project/vitest/a.test.js"));
    }
}
