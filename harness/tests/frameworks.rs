//! `test` on files of node:test, Mocha, Jest and Vitest, with the real frameworks installed.

mod support;

use std::process::Command;
use std::sync::Once;

use support::{Project, repository};

/// The racy test starts at line 8, and its two calls are at lines 10 and 11.
const SUITE: &str = "import assert from 'node:assert';
import { readFile, writeFile } from 'node:fs/promises';
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const add = async (file) => writeFile(file, String(Number(await readFile(file, 'utf8')) + 1));
describe('visits', () => {
  beforeEach(() => writeFile('/tmp/n', '0'));
  it('counts one', async () => { await add('/tmp/n'); assert.equal(await readFile('/tmp/n', 'utf8'), '1'); });
  it('counts two at once', async () => {
    await Promise.all([
      add('/tmp/n'),
      sleep(20).then(() => add('/tmp/n')),
    ]);
    assert.equal(await readFile('/tmp/n', 'utf8'), '2');
  });
  it('counts two in turn', async () => { await add('/tmp/n'); await add('/tmp/n'); });
  it.skip('is skipped', () => assert.fail());
});
";

fn project(framework: &str, files: &[(&str, &str)]) -> Project {
    static INSTALL: Once = Once::new();
    let packages = repository().join("harness/tests/packages");
    INSTALL.call_once(|| {
        let install = || Command::new("npm").args(["ci", "--ignore-scripts"]).current_dir(&packages).status();
        assert!(packages.join("node_modules").exists() || install().unwrap().success());
    });
    let project = Project::within(&packages, files);
    project.write("package.json", &format!(r#"{{ "scripts": {{ "test": "{framework}" }} }}"#));
    project
}

#[test]
fn the_one_racy_test_is_named_with_its_lines_in_every_framework() {
    for (framework, import) in [
        ("node", "import { beforeEach, describe, it } from 'node:test';"),
        ("mocha", ""),
        ("jest", ""),
        ("vitest", "import { beforeEach, describe, it } from 'vitest';"),
    ] {
        let project = project(framework, &[("a.test.mjs", &format!("{import}{SUITE}"))]);
        let report = project
            .run("test --runs 40 --junit junit.xml")
            .expect(1, "FAIL a.test.mjs > visits > counts two at once, run ")
            .expect(1, " at a.test.mjs:13\n")
            .expect(1, "from a.test.mjs:10")
            .expect(1, "from a.test.mjs:11")
            .expect(1, "ok   a.test.mjs > visits > counts one: passed in 40 orders")
            .expect(1, "ok   a.test.mjs > visits > counts two in turn: passed in 40 orders")
            .expect(1, "2 passed, 1 failed, 1 skipped");
        let replay = report.stdout.lines().find_map(|line| line.strip_prefix("Replay: everyorder ")).unwrap();
        project.run(replay).expect(1, "not ok visits > counts two at once");
        assert!(project.read("junit.xml").contains(r#"tests="4" failures="1" errors="0" skipped="1""#));
        project.run("test --runs 10 -t turn").expect(0, "1 passed, 0 failed");
    }
}

#[test]
fn a_test_that_always_fails_does_not_hide_a_racy_one() {
    let source = SUITE.replace("'utf8'), '1')", "'utf8'), 'never')");
    project("mocha", &[("a.test.mjs", &source)])
        .run("test --runs 40")
        .expect(1, "FAIL a.test.mjs > visits > counts one, run 1 ")
        .expect(1, "FAIL a.test.mjs > visits > counts two at once")
        .expect(1, "1 passed, 2 failed");
}

#[test]
fn a_test_that_ends_the_process_is_no_pass() {
    let source = "const { it } = require('@jest/globals'); it('waits', (done) => { setTimeout(done, 9); }); it('quits', () => process.exit(0));";
    project("jest", &[("a.test.cjs", source)])
        .run("test")
        .expect(1, "the process ended early (in the test \"quits\")");
}

#[test]
fn a_retry_of_mochas_hides_no_failure() {
    let source =
        "let tries = 0;\nit('wobbles', function () { this.retries(2); require('assert').ok(tries++); });";
    project("mocha", &[("a.test.cjs", source)])
        .run("test --runs 3")
        .expect(1, " at a.test.cjs:2\n")
        .expect(1, "0 passed, 1 failed");
}

const FEATURES: &str = "import { double } from './double';
const log = [];
beforeAll(() => { log.push('all'); });
describe('outer', () => {
  beforeEach(() => { log.push('each'); });
  afterEach(() => { log.push('after'); MOCK.useRealTimers(); });
  test('spies', () => {
    const spy = MOCK.spyOn(Math, 'max');
    Math.max(1, 2);
    expect(spy).toHaveBeenCalledWith(1, 2);
    expect(log).toEqual(['all', 'each']);
  });
  test('fake timers', async () => {
    MOCK.useFakeTimers();
    const ring = MOCK.fn();
    setTimeout(ring, 60_000);
    await MOCK.advanceTimersByTimeAsync(60_000);
    expect(ring).toHaveBeenCalledTimes(1);
    expect(log).toEqual(['all', 'each', 'after', 'each']);
  });
  test.each([[1, 2], [2, 4]])('doubles %i', (n, twice) => expect(double(n)).toBe(twice));
  test('rejects', () => expect(Promise.reject(new Error('no'))).rejects.toThrow('no'));
  test('counts assertions', () => { expect.assertions(1); });
  test('times out', () => new Promise(() => {}), 50);
});
";

#[test]
fn jest_and_vitest_files_have_hooks_spies_tables_and_fake_timers() {
    for (framework, mock, import) in [
        ("jest", "jest", "import { jest } from '@jest/globals';"),
        (
            "vitest",
            "vi",
            "import { afterEach, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';",
        ),
    ] {
        let source = format!("{import}{}", FEATURES.replace("MOCK", mock));
        project(
            framework,
            &[("a.spec.ts", &source), ("double.ts", "export const double = (n: number) => 2 * n;")],
        )
        .run("test --runs 5")
        .expect(1, "ok   a.spec.ts > outer > doubles 2")
        .expect(1, "FAIL a.spec.ts > outer > counts assertions")
        .expect(1, "timed out after 50 ms at a.spec.ts:24")
        .expect(1, "5 passed, 2 failed");
    }
}

#[test]
fn what_needs_a_transform_or_module_mocking_is_refused_by_name() {
    for (framework, source, message) in [
        ("jest", "\njest.mock('fs');", "jest.mock (module mocking) at a.test.js:2"),
        ("jest", "test('a', () => expect(1).toMatchSnapshot());", "toMatchSnapshot (snapshots)"),
        ("jest", "const page = <p />;", "needs the framework's transforms"),
        ("vitest", "import { vi } from 'vitest';\nvi.mock('fs');", "vi.mock (module mocking) at a.test.js:2"),
    ] {
        project(framework, &[("a.test.js", source)]).run("test").expect(125, message);
    }
}

#[test]
fn the_frameworks_own_configuration_is_read() {
    let set_up = ("set-up.cjs", "globalThis.isSetUp = true;");
    let test = ("a.test.js", "it('is set up', () => { if (!isSetUp) throw 1; });");
    for (framework, config) in [
        ("mocha", (".mocharc.json", r#"{ "require": "./set-up.cjs" }"#)),
        ("jest", ("jest.config.js", "module.exports = { setupFiles: ['<rootDir>/set-up.cjs'] };")),
        (
            "vitest",
            (
                "vitest.config.ts",
                "import { defineConfig } from 'vitest/config';
                 export default defineConfig({ test: { globals: true, setupFiles: 'set-up.cjs' } });",
            ),
        ),
    ] {
        project(framework, &[set_up, test, config]).run("test --runs 5").expect(0, "1 passed, 0 failed");
    }
}
